"""Files that invite a wrong reading are read as they are meant, or refused with the key that settles it."""

import gzip
import json

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from abm.data.attributes import read_attributes
from abm.data.edges import read_edges
from abm.data.reader import inspect_interactions, read_interactions
from abm.data.tables import text
from abm.errors import InputError
from abm.settings.data_keys import DataSettings
from tests.abm.data.rows import read, rows_of

RATINGS = [(f"{20 + row // 8}", f"{700 + row % 11}", 1 + row * 3 % 5) for row in range(40)]
ROWS = [(user, item, rating >= 4) for user, item, rating in RATINGS]
FRAME = pd.DataFrame(RATINGS)
seeded = settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])


def table(rows, header="user,item,rating", separator=","):
    lines = [header.split(",")] * bool(header) + list(rows)
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("closing", ['the 7"', 'a "classic" one', "good"])
@pytest.mark.parametrize("block", [30, 1 << 19])
def test_a_stray_quote_swallows_no_rows(saved, monkeypatch, separator, closing, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    reviews = {6: '"Loud', 25: closing}
    rows = [(*row, reviews.get(at, "good")) for at, row in enumerate(RATINGS)]
    path = saved(table(rows, "user,item,rating,review", separator))
    with pytest.raises(InputError, match=r"opens on line 8 .*data\.multiline_fields"):
        read(path)
    assert read(path, multiline_fields=False) == ROWS


def test_a_field_of_several_lines_is_one_field_and_later_lines_keep_their_numbers(saved):
    path = saved('user,item,rating,review\n1,a,5,"Good.\n\nOne, two, three, four"\n2,,5,x\n2,b,1,x\n')
    data = read_interactions(path)
    assert rows_of(data) == [("1", "a", True), ("2", "b", False)]
    assert "no item (the first is line 5)" in data.notes[1]
    rowlike = saved('user,item,rating,review\n1,a,5,"Like\n2,b,1,this"\n')
    assert read(rowlike, multiline_fields=True) == [("1", "a", True)]


def test_a_stray_quote_in_an_attribute_file(saved):
    path = saved('id\tgroup\n1\t"left\n2\tright\n3\t7"\n')
    with pytest.raises(InputError, match=r"data\.multiline_fields"):
        read_attributes(path)
    assert read_attributes(path, multiline_fields=False).values == {"1": '"left', "2": "right", "3": '7"'}


@seeded
@given(
    rows=st.lists(st.lists(st.text("ab\\\x1b\0é'", max_size=3).map("x{}y".format), min_size=1, max_size=3)),
    separator=st.sampled_from([",", "\t", " ", "::", "¦"]),
    block=st.sampled_from([10, 1000]),
)
def test_short_rows_keep_their_place_and_their_line(saved, monkeypatch, rows, separator, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    rows = [[f"{at}{row[0]}", *row[1:]] for at, row in enumerate(rows + [["u", "i"]] * (len(rows) + 1))]
    path = saved(table(rows, "user,item,note", separator))
    data = read_interactions(path, DataSettings(separator=separator, columns=["user", "item"]))
    assert rows_of(data) == [(*row[:2], True) for row in rows if len(row) > 1]
    if short := [at + 2 for at, row in enumerate(rows) if len(row) == 1]:
        assert f"with no item (the first is line {short[0]})" in data.notes[1]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_spaces_in_a_header_and_in_names_do_not_separate(saved, separator):
    rows = [(f"Fan {user}", f"Tune {item}") for user, item, _ in RATINGS]
    assert read(saved(table(rows, "User Handle,Song Title", separator))) == [(*row, True) for row in rows]
    other = saved(table(rows, "Listener Alias,Track Heading", separator))
    assert read(other, columns=["Listener Alias", "Track Heading"]) == [(*row, True) for row in rows]


def test_a_title_that_holds_column_names_is_not_a_header(saved):
    assert read(saved("Each user and item\n" + table(RATINGS, ""))) == ROWS


@pytest.mark.parametrize("frame", [FRAME, FRAME.set_axis(range(80, 0, -2))])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_the_index_that_pandas_writes_is_no_column(saved, frame, separator):
    assert read(saved(frame.to_csv(sep=separator))) == ROWS
    assert read_edges(saved(frame.to_csv(sep=separator))).pairs == [row[:2] for row in ROWS]


@pytest.mark.parametrize(
    ("content", "key", "value"),
    [
        (FRAME.to_csv(index=False), "header", True),
        (FRAME.to_csv(header=False), "columns", [2, 3, 4]),
        (table(RATINGS, "user,item,Bewertung"), "columns", ["user", "item", "Bewertung"]),
        (table([(*row, 1) for row in RATINGS], "user,item,given_score,plays"), "columns", [1, 2, 3]),
    ],
)
def test_columns_that_could_be_taken_in_two_ways(saved, content, key, value):
    with pytest.raises(InputError, match=rf"data\.{key}"):
        read(saved(content))
    assert read(saved(content), **{key: value}) == ROWS


def test_zero_and_one_are_a_header_only_above_other_ids(saved):
    assert read_edges(saved("0,1\n1,2\n")).pairs == [("0", "1"), ("1", "2")]
    assert read_edges(saved("0,1\nann,bob\n")).pairs == [("ann", "bob")]


@pytest.mark.parametrize("quote", ['"', ""])
def test_the_row_names_that_r_writes_are_no_column(saved, quote):
    rows = [(f"{quote}{at + 1}{quote}", *row) for at, row in enumerate(RATINGS)]
    assert read(saved(table(rows, '"user","item","rating"'.replace('"', quote), " "))) == ROWS


@pytest.mark.parametrize(
    "name", ["star_rating", "Rating (1-5)", "Stars [1 to 5]", "Score out of 5", "My Rating"]
)
def test_ratings_under_other_names(saved, name):
    assert read(saved(table(RATINGS, f"user,item,{name}"))) == ROWS


def test_a_parquet_column_that_could_hold_ratings(tmp_path):
    FRAME.set_axis(["user", "item", "Note"], axis=1).to_parquet(path := tmp_path / "log.parquet")
    with pytest.raises(InputError, match=r'data\.columns to \["user", "item", "Note"\]'):
        read(path)
    assert read(path, columns=["user", "item", "-"]) == [(*row[:2], True) for row in ROWS]


def test_other_extra_columns_make_no_difference(saved):
    rows = [(user, item, f"PG-{rating}", 1990 + rating) for user, item, rating in RATINGS]
    assert read(saved(table(rows, "user,item,genre,year"))) == [(*row[:2], True) for row in ROWS]


@pytest.mark.parametrize("header", ["user,item,rating", ""])
@pytest.mark.parametrize(
    "odd", [[6], [10], [99], [99] * 9, [-1], [-1] * 20, [-99] * 5, [0] * 20, [0] * 900, [-1, 99]]
)
def test_values_off_the_scale_do_not_change_the_likes(saved, header, odd):
    path = saved(table(RATINGS + [("20", 900 + at, value) for at, value in enumerate(odd)], header))
    with pytest.raises(InputError, match=rf"line {41 + bool(header)}\).*data\.rating_scale to \[1, 5\]"):
        read(path)
    reading = inspect_interactions(path, DataSettings(rating_scale="1,5"))
    assert rows_of(reading.interactions) == ROWS
    assert reading.left_out == {"outside data.rating_scale": len(odd)}
    kept = read_interactions(path, DataSettings(like_threshold=4))
    assert kept.liked.tolist() == [row[2] for row in ROWS] + [value >= 4 for value in odd]
    assert "data.rating_scale" in kept.notes[1]


def test_a_rare_zero_is_a_rating_and_a_given_scale_sets_the_threshold(saved):
    path = saved(table([*RATINGS, ("20", "900", 0)]))
    data = read_interactions(path)
    assert rows_of(data) == [*ROWS, ("20", "900", False)]
    assert "0 is read as the lowest rating" in data.notes[1]
    assert inspect_interactions(path, DataSettings(rating_scale=[0, 7])).like_rule.threshold == 4.9


def test_counts_with_no_header_may_have_a_long_tail(saved):
    counts = [1] * 150 + [2] * 40 + [3] * 9 + [7, 12, 30, 400]
    assert read(saved(table([(at // 9, at, count) for at, count in enumerate(counts)], ""))) == [
        (str(at // 9), str(at), True) for at in range(len(counts))
    ]


def rated(values, header="user,item,rating"):
    return table([(at // 9, at, value) for at, value in enumerate(values)], header)


@pytest.mark.parametrize(
    ("values", "header", "likes"),
    [
        ([1, 2, 3, 4] * 200 + [5], "user,item,rating", 201),
        ([0, 0, 0, 1, 2, 4, 5], "user,item,rating", 2),
        ([*range(2, 40), *[5] * 20, 150], "", 59),
        ([0, 1, 2, 3, 4, 5, 6], "user,item,weekday", 7),
        ([1, 2, 3], "user,item,device_id", 3),
    ],
)
def test_ordinary_files_are_not_refused(saved, values, header, likes):
    assert read_interactions(saved(rated(values, header))).liked.sum() == likes


@pytest.mark.parametrize(("levels", "stray"), [([2.5, 3, 3.5, 4], 5), (range(1, 8), 8)])
def test_a_rare_highest_value_that_ends_no_usual_scale_is_refused(saved, levels, stray):
    with pytest.raises(InputError, match=f"reaches {stray} in 1 row"):
        read(saved(rated([*levels] * 200 + [stray])))


def test_a_field_that_ends_in_a_line_break_does_not_shift_later_lines(saved):
    data = read_interactions(saved('user,item,review\n1,a,"Good\n"\n2,,x\n2,b,x\n'))
    assert "no item (the first is line 4)" in data.notes[1]


def test_movietweetings_keeps_its_zeros(real_data):
    reading = inspect_interactions(real_data / "movietweetings/ratings.dat")
    assert (len(reading.interactions.users), reading.like_rule.threshold) == (100_000, 7)


@pytest.mark.parametrize("lost", ["9.78E+12", "9,78031E+12", "1E+15", "9.78e+12", "1.2345678901234568e+18"])
def test_rounded_ids_are_refused(saved, lost):
    with pytest.raises(InputError, match=r"item .* on line 3 is a long id"):
        read(saved(f"user;item\n1;5\n1;{lost}\n"))
    with pytest.raises(InputError, match="on line 2 is a long id"):
        read_attributes(saved(f"id;group\n{lost};left\n"))


def test_ids_that_only_resemble_rounded_ones_are_kept(saved):
    assert read(saved("user,item\n1e+05,12e45\n")) == [("1e+05", "12e45", True)]


def test_the_netflix_prize_form_is_named(saved):
    with pytest.raises(InputError, match="Netflix Prize"):
        read(saved("8:\n31,4,2004-01-15\n32,2,2004-01-16\n9:\n31,5,2004-01-17\n"))


@pytest.mark.parametrize(
    ("keys", "others"),
    [
        (
            "reviewerID asin overall unixReviewTime",
            {"vote": "3", "reviewTime": "05 3, 2014", "style": {"a": 1}},
        ),
        ("user_id parent_asin rating timestamp", {"asin": "B0", "title": 'A "b"\nc', "images": []}),
        ("user_id business_id stars date", {"review_id": "r", "useful": 0, "text": None}),
    ],
)
@pytest.mark.parametrize("name", ["reviews.jsonl", "reviews.json", "reviews.json.gz", "reviews.txt"])
def test_json_lines(saved, keys, others, name):
    times = [f"1970-01-01 00:00:{at:02}" if keys.endswith("date") else at for at in range(40)]
    records = [
        dict(zip(keys.split(), (*row, at), strict=True)) for row, at in zip(RATINGS, times, strict=True)
    ]
    content = "\n".join(json.dumps(others | record) for record in records).encode()
    data = read_interactions(saved(gzip.compress(content, mtime=0) if name.endswith("gz") else content, name))
    assert (rows_of(data), data.times.tolist()) == (ROWS, list(range(40)))


def test_json_values_are_read_as_written_and_faults_get_their_line(saved):
    lines = '{"user": 12345678901234567890, "item": 7}\n\n{"item": "7", "user": "a"}\n{"user": "b"}\n'
    data = read_interactions(saved(lines, "log.jsonl"))
    assert rows_of(data) == [("12345678901234567890", "7", True), ("a", "7", True)]
    assert "no item (the first is line 4)" in data.notes[1]
    with pytest.raises(InputError, match="line 801 is not one whole JSON object"):
        read(saved(lines * 200 + '{"user": ', "log.jsonl"))
    with pytest.raises(InputError, match="'stars' is only on later lines"):
        read(saved(lines * 200 + '{"user": 1, "item": 1, "stars": 1}', "log.jsonl"))


def test_a_missing_column_is_not_made_up(saved):
    with pytest.raises(InputError, match="one column"):
        read_attributes(saved("group\nfar left\ncentre\nfar right\nleft\n"))
    with pytest.raises(InputError, match="user,friend"):
        read_edges(saved("friend,weight\nann,0.5\n"))
    with pytest.raises(InputError, match="user,friend"):
        read_edges(saved("user,artist,weight\nann,x,5\n"))
