"""Headers, columns, rows left out, and files that are refused."""

import gzip
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from abm.data.edges import read_edges
from abm.data.reader import inspect_interactions, read_interactions
from abm.data.tables import first_lines, text
from abm.errors import InputError
from tests.abm.data.rows import read, rows_of


@pytest.mark.parametrize(
    "rows", ["1,2\n3,4\n", "u1,i1\nu2,i2\n", "ann,jazz\nann,folk\n", "ann,x,5\nbo,y,4\n"]
)
def test_a_first_row_of_data_is_not_lost_as_a_header(saved, rows):
    assert [row[:2] for row in read(saved(rows))] == [tuple(line.split(",")[:2]) for line in rows.split()]


@pytest.mark.parametrize(
    ("content", "key", "value", "expected"),
    [
        ("Lied,Hörer\n1,2\n", "columns", "hörer,Lied", [("2", "1", True)]),
        ("who,what\nu1,i1\n", "columns", ["1", "2"], [("u1", "i1", True)]),
        ("ann,jazz\nbob,folk\n", "header", False, [("ann", "jazz", True), ("bob", "folk", True)]),
        ("user,track,artist\n1,2,3\n", "columns", ["user", "artist"], [("1", "3", True)]),
        ("1,2,3,4,5\n", "columns", [1, 5], [("1", "5", True)]),
        ("1,2,rock\n1,3,pop\n", "columns", [1, 2], [("1", "2", True), ("1", "3", True)]),
        ("1 5 4\n2 6 1\n", "format", "table", [("1", "5", True), ("2", "6", False)]),
        ("1 5 4\n", "format", "adjacency", [("1", "5", True), ("1", "4", True)]),
        ("1~2\n3~4\n", "separator", "~", [("1", "2", True), ("3", "4", True)]),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_settles_it(saved, content, key, value, expected):
    with pytest.raises(InputError, match=rf"data\.{key}"):
        read(saved(content))
    assert read(saved(content), **{key: value}) == expected


def test_a_wrong_column_gets_the_nearest_name(saved):
    with pytest.raises(InputError, match=r"data\.columns.*Did you mean 'listener'"):
        read(saved("listener,song\n1,2\n"), columns=["listner", "song"])


def test_every_row_left_out_is_counted_with_its_first_line(saved):
    good = "".join(f"{user},a,4\n" for user in range(6))
    bad = "\n,a,4\n8,,4\n9\n10,a,n/a\n11,a,inf\n12,a,4,5\nuser,item,rating\n0,a,1\n"
    reading = inspect_interactions(saved("user,item,rating\n" + good + bad))
    assert reading.left_out == {
        "with more than 3 fields": 1,
        "repeating the header": 1,
        "with no user": 1,
        "with no item": 2,
        "with no number in rating": 2,
        "with a later row for the same user and item": 1,
    }
    assert (reading.rows, reading.interactions.user_ids) == (14, tuple("012345"))
    assert "left out 2 rows with no item (the first is line 10)" in " ".join(reading.interactions.notes)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 2, st.booleans(), st.integers(0, 3)), min_size=1))
def test_the_latest_row_of_a_repeated_pair_counts(saved, rows):
    latest = {(str(user), str(item)): liked for user, item, liked, _ in sorted(rows, key=lambda row: row[3])}
    content = "user,item,liked,time\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert sorted(read(saved(content), repeats="latest")) == sorted(
        (*pair, liked) for pair, liked in latest.items()
    )


def test_a_third_column_of_timestamps_is_not_a_rating(saved):
    data = read_interactions(saved("1,2,1700000000\n1,3,900000000\n"))
    assert rows_of(data) == [("1", "2", True), ("1", "3", True)]
    assert data.times.tolist() == [1_700_000_000, 900_000_000]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "user,item\n", "no rows of data"),
        ("a.csv", "user,item\n,1\n,2\n", "2 rows with no user"),
        ("a.csv", "user,item,rating\n1,2,4,5\n1,3,3,5\n1,4,3\n", "line 2 and 1 more have over 3 fields"),
        ("a.csv", 'user,item\n1,a\n2,"b\n3,c\n', "quote that opens on line 3"),
        ("a.csv", "user,item\n1,2\n".encode("utf-16-le"), r"data\.encoding"),
        ("a.txt", "1\n2\n", "one column"),
        ("a.xlsx", "PK", "Save it as CSV"),
        ("a.json", """[{"user":1,"item":2}]""", "line 1 is not one whole JSON object"),
        ("a.csv.gz", gzip.compress(b"user,item\n1,2\n", mtime=0)[:-9], "Cannot read"),
        ("a.zip", "user,item\n", "Cannot read"),
        ("a.parquet", "user,item\n", "as Parquet"),
    ],
)
def test_a_broken_file_gets_a_message(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


def test_a_path_that_is_not_one_file_gets_a_message(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("ratings.csv", "1,2")
        archive.writestr("movies.csv", "2,x")
    for name, message in [("all.zip", "ratings.csv, movies.csv"), (".", "folder"), ("none", "no file")]:
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(
    st.lists(
        st.sampled_from([*',,;\t "\n\n\n#.-01', "::", "{}", "user", "item", "rating", "date", "1/2/2024"])
    )
)
def test_any_text_is_accounted_for_or_gets_a_message(saved, pieces):
    try:
        reading = inspect_interactions(saved("".join(pieces)))
    except InputError:
        return
    assert reading.rows == len(reading.interactions.users) + sum(reading.left_out.values())


def test_a_file_past_the_limit_is_refused_from_its_first_block(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(first_lines, "MAX_ROWS", 150_000)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 200_000)
    # Reading on to the last byte would raise the error about the encoding.
    with pytest.raises(InputError, match=r"about (19|20)\d,\d{3} rows.*limit is 150,000"):
        read(saved(b"10,20\n" * 200_000 + b"\xff"))
    pd.DataFrame({"user": range(150_001), "item": 1}).to_parquet(tmp_path / "log.parquet")
    with pytest.raises(InputError, match="about 150,001 rows"):
        read(tmp_path / "log.parquet")
    with pytest.raises(InputError, match="limit is 150,000"):
        read(saved(gzip.compress(b"10,20\n" * 200_000 + b"\xff"), "log.csv.gz"))
    with pytest.raises(InputError, match=r"about [56]\d,\d{3} rows.*GB.*limit is 50,000"):
        read_edges(saved("10,20\n" * 60_000))


@pytest.mark.parametrize("row", ["1 2\n", "1,2\n", '"1","2"\n'])
def test_whole_blocks_of_empty_rows(saved, monkeypatch, row):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 8)
    empty = row.replace("1", "").replace("2", "")
    assert len(read(saved(row + empty * 9 + "\n" * 20 + row.replace("1", "3")))) == 2


def test_spellings_that_look_the_same_are_one_id(saved):
    data = read_interactions(saved("user,item\nAnn Lee,a\nAnn\xa0Lee,b\nAnn Lee\0,c\n\u3000Ann Lee,d\n"))
    assert (data.user_ids, len(data.users)) == (("Ann Lee",), 4)


def test_the_settings_and_the_command_import_no_table_library():
    modules = "sys, abm.settings.data_keys, abm.cli.data_commands"
    code = f"import {modules}; print({{'pandas', 'pyarrow'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_ids_that_look_like_one_number_are_pointed_out(saved):
    data = read_interactions(saved("user,item\n7,a\n7.0,a\n"))
    assert data.user_ids == ("7", "7.0")
    assert "'7' and '7.0' are two users" in data.notes[-1]
