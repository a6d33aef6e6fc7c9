import pytest

from abm.data.counted_files import load_counted
from abm.data.loading import load_interactions
from abm.errors import InputError
from abm.settings.data_keys import DataSettings
from tests.abm.data.rows import rows_of

RATINGS = """user,item,rating,time
dee,30,5,1
bob,20,5,2
bob,10,1,3
ann,10,1,4
ann,20,2,5
ann,40,5,6
cy,50,4,7
"""


@pytest.fixture
def load(saved):
    def run(users=None, creators=None, **settings):
        return load_interactions(DataSettings(interactions=saved(RATINGS), **settings), users, creators)

    return run


def test_the_most_active_keep_their_own_ids(load):
    data = load(users=2, creators=2)
    assert (data.user_ids, data.item_ids) == (("bob", "ann"), ("20", "10"))
    assert rows_of(data) == [("bob", "20", 1), ("bob", "10", 0), ("ann", "10", 0), ("ann", "20", 0)]
    assert data.times.tolist() == [2, 3, 4, 5]
    assert "leaves out 3 of 7 interactions" in data.notes[-1]


def test_limits_above_the_file_keep_everyone(load):
    assert rows_of(load(users=99, creators=99)) == rows_of(load())


def test_a_creator_is_liked_if_half_of_its_items_are(load, saved):
    data = load(item_creators=saved("artist,track\nX,10\nX,20\nX,40\nY,40\nY,30\nZ,99\n", "map.csv"))
    assert rows_of(data) == [("dee", "Y", 1), ("bob", "X", 1), ("ann", "X", 0), ("ann", "Y", 1)]
    assert data.times.tolist() == [1, 3, 6, 6]
    assert (data.user_ids, data.item_ids) == (("dee", "bob", "ann"), ("X", "Y"))
    assert any("left out 1 interaction with items that it does not list" in note for note in data.notes)


@pytest.mark.parametrize(
    "names",
    [
        "20|Misérables, Les (1995)|01-Jan-1995||0|1\n10|<b>|01-Jan-1995||1|0\n",
        "20::Misérables, Les (1995)::Drama|Musical\n10::<b>::Comedy\n",
        'genres,title,movieId\nDrama|Musical,"Misérables, Les (1995)",20\nComedy,<b>,10\n',
    ],
)
def test_a_latin_1_names_file(load, saved, names):
    path = saved(names, "u.item", "latin-1")
    with pytest.raises(InputError, match=r"u\.item.*data\.encoding"):
        load(names=path)
    assert load(users=2, names=path, encoding="latin-1").item_names == ("Misérables, Les (1995)", "<b>", "40")


@pytest.mark.parametrize("key", ["names", "item_creators"])
def test_a_file_with_other_ids_is_refused(load, saved, key):
    with pytest.raises(InputError, match=rf"data\.{key}: no id.*'010'"):
        load(**{key: saved("010,X\n020,Y\n", "other.csv")})


@pytest.mark.parametrize(("key", "header"), [("names", "id,name"), ("item_creators", "item,creator")])
def test_a_choice_of_columns_is_not_guessed_at(load, saved, key, header):
    with pytest.raises(InputError, match=f"Jahr, Regie.*{header}"):
        load(**{key: saved("movieId,Jahr,Regie\n10,1995,X\n20,1996,Y\n", "other.csv")})


def test_last_fm_artists_get_their_names(real_data):
    folder = real_data / "lastfm-2k"
    settings = DataSettings(interactions=folder / "user_artists.dat", names=folder / "artists.dat")
    assert load_interactions(settings, None, 1).item_names == ("Lady Gaga",)


@pytest.mark.parametrize("columns", [["Film", "Regie"], "2,3"])
def test_the_columns_of_both_files_can_be_chosen(load, saved, columns):
    path = saved("Jahr,Film,Regie,title\n1995,10,X,a\n1996,20,Y,b\n", "films.csv")
    assert load(item_creators=path, item_creator_columns=columns).item_ids == ("X", "Y")
    assert load(names=path, name_columns=columns).item_names == ("30", "Y", "X", "40", "50")


@pytest.mark.parametrize(
    ("file", "key"), [("names", "name_columns"), ("item_creators", "item_creator_columns")]
)
@pytest.mark.parametrize("columns", [None, ["movieId", "Regi"], [1, 1], ["Jahr", "Regie"]])
def test_wrong_columns_of_either_file_name_their_key(load, saved, file, key, columns):
    with pytest.raises(InputError, match=rf"data\.{key}"):
        load(**{file: saved("movieId,Jahr,Regie\n10,1995,X\n", "other.csv"), key: columns})


@pytest.fixture
def one_click_in_three(saved):
    def run(**settings):
        log = saved("user,item,click\nann,1,0\nann,2,1\nann,3,0\nann,4,0\n", "clicks.csv")
        creators = saved("item,creator\n1,X\n2,X\n3,X\n4,Y\n", "creators.csv")
        data = load_interactions(DataSettings(interactions=log, item_creators=creators, **settings))
        return data.liked.tolist()

    return run


def test_impressions_of_a_creator_s_other_items_do_not_undo_a_click(one_click_in_three):
    assert one_click_in_three() == [True, False]
    assert one_click_in_three(repeats="latest") == [False, False]


def test_named_values_do_not_show_whether_one_like_is_enough_for_a_creator(one_click_in_three):
    with pytest.raises(InputError, match=r"data\.repeats"):
        one_click_in_three(like_values=1, dislike_values=0)
    assert one_click_in_three(like_values=1, dislike_values=0, repeats="any_like") == [True, False]


def test_the_counts_take_in_every_row_of_a_pair_even_one_with_no_time(saved):
    settings = DataSettings(interactions=saved(RATINGS + "ann,40,5,8\nann,40,4,\nbob,10,1,9\n"))
    kept, counts = load_counted(settings, None, 10)
    assert dict(zip(kept.user_ids, counts.of_users, strict=True)) == {"dee": 1, "bob": 3, "ann": 5, "cy": 1}
    assert (len(kept.users), counts.repeat_share) == (7, pytest.approx(0.3))
