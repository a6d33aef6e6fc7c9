"""Attribute files and edge lists."""

import gzip
import zipfile

import pytest

from abm.data.attributes import read_attributes
from abm.data.edges import read_edges
from abm.errors import InputError


@pytest.mark.parametrize(
    "content",
    [
        "id,group\n007,NA\n7,Süd\n",
        "007\tNA\n7\tSüd\n",
        "\ufeffMembers;\r\n\r\nGroup ; User ID\r\nNA;007\r\nSüd;7\r\nSüd;7\r\n",
        "Nummer,Region\n007,NA\n7,Süd\n",
        ",user,region\n0,007,NA\n1,7,Süd\n",
        "age,id,group\n30,007,NA\n40,7,Süd\n",
    ],
)
def test_attribute_files(saved, content):
    assert read_attributes(saved(content)).values == {"007": "NA", "7": "Süd"}


def test_a_choice_of_attributes_needs_the_column(saved):
    path = saved("user,age,party\nann,30,left\nbob,40,\ncy,50,right\n")
    with pytest.raises(InputError, match="age, party"):
        read_attributes(path)
    with pytest.raises(InputError, match="Did you mean 'party'"):
        read_attributes(path, column="partie")
    attributes = read_attributes(path, column="Party")
    assert attributes.values == {"ann": "left", "cy": "right"}
    assert "left out 1 row with no group" in attributes.notes[-1]
    assert read_attributes(saved("1|24|M\n2|53|F\n"), column="3").values == {"1": "M", "2": "F"}


def test_an_id_in_two_groups_is_refused(saved):
    with pytest.raises(InputError, match="line 3 gives 'ann' the group 'right'"):
        read_attributes(saved("id,group\nann,left\nann,right\n"))


@pytest.mark.parametrize(
    "content",
    [
        "userID\tfriendID\n007\t7\n7\t2\n",
        "007 7 1\r\n7 2 1\r\n",
        "weight;Target;Source\n0,5;7;007\n1;2;7\n",
        "# Directed graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n007\t7\n7\t2\n",
        "a,b\n007,7\n7,2\n",
    ],
)
def test_edge_lists(saved, content):
    assert read_edges(saved(content)).pairs == [("007", "7"), ("7", "2")]


def test_loops_and_repeats_are_counted(saved):
    edges = read_edges(saved("ann,bob\nann,ann\nann,bob\nbob,ann\n"))
    assert edges.pairs == [("ann", "bob"), ("bob", "ann")]
    assert "1 row repeating an earlier one (the first is line 3)" in edges.notes[1]
    assert "1 row tying a user to themselves (the first is line 2)" in edges.notes[2]


@pytest.mark.parametrize("content", ["ann,bob\ncy,dee\n", "x,y,z\n1,2,3\n", "1\n2\n"])
def test_an_unclear_edge_list_is_told_which_header_to_use(saved, content):
    with pytest.raises(InputError, match=r"user.*friend"):
        read_edges(saved(content))


def test_public_edge_lists_have_their_published_sizes(real_data):
    assert len(read_edges(real_data / "lastfm-2k/user_friends.dat").pairs) == 25_434
    assert len(read_edges(real_data / "filmtrust/trust.txt").pairs) == 1_853


def test_groups_that_look_alike_are_pointed_out(saved):
    attributes = read_attributes(saved("id,group\n1,left\n2,Left.\n3,right\n"))
    assert "'left' and 'Left.' are two groups" in attributes.notes[-1]


QUIRKS = {
    "semicolons and decimal commas": "{0};{1};weight\n007;Zoë;0,5\nNA;7;1,5\n",
    "tabs, a byte-order mark and CRLF": "\ufeff{0}\t{1}\r\n007\tZoë\r\nNA\t7\r\n",
    "another order and extra columns": "since, {1} ,note,{0}\n1 May 2024,Zoë,,007\n2024-05-02,7,x,NA\n",
    "a title and empty rows": "Members, 2024\n\n{0},{1}\n,\n007,Zoë\n\nNA,7\n,\n",
    "quotes and separate accents": '"{0}","{1}"\n"007","Zoe\u0308"\n"NA","7"\n',
}


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "zip"])
def test_both_give_the_clean_result(tmp_path, quirk, suffix):
    def save(*header):
        path, content = tmp_path / f"file.{suffix}", QUIRKS[quirk].format(*header).encode()
        if suffix == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("file.csv", content)
        else:
            path.write_bytes(content if suffix == "csv" else gzip.compress(content, mtime=0))
        return path

    assert read_attributes(save("User ID", "GROUP")).values == {"007": "Zoë", "NA": "7"}
    assert read_edges(save("User ID", "FRIEND")).pairs == [("007", "Zoë"), ("NA", "7")]
