"""Clicks, words and passes: which rows are likes, and which of several rows counts."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.data.reader import inspect_interactions, read_interactions
from abm.errors import InputError
from abm.settings.data_keys import DataSettings
from tests.abm.data.rows import read
from tests.abm.data.test_misreadings import rated, seeded, table


def likes(path, **settings):
    return [liked for _, _, liked in read(path, **settings)]


@pytest.mark.parametrize(
    ("cells", "settings", "count"),
    [
        ([0] * 900 + [1] * 7, {}, 7),
        ([""] * 900 + ["x"] * 7, {"like_values": ["x"], "dislike_values": [""]}, 7),
        (["t", "f", "f"] * 9, {}, 9),
        (["Like", "hide", "like"] * 9, {"like_values": "like", "dislike_values": "hide"}, 18),
        ([at / 7 for at in range(100)], {"like_threshold": 2}, 86),
    ],
)
@pytest.mark.parametrize("header", ["user,item,outcome", "user,item,outcome,plays"])
def test_an_unknown_column_is_asked_about_and_then_read(saved, cells, settings, count, header):
    path = saved(rated([f"{cell},3" if "plays" in header else cell for cell in cells], header))
    with pytest.raises(InputError, match=r'data\.columns to \["user", "item", "outcome"\]'):
        read(path)
    assert sum(likes(path, columns=[1, 2, 3], **settings)) == count
    assert likes(path, columns=[1, 2]) == [True] * len(cells)


@pytest.mark.parametrize("cells", [[f"review number {at}" for at in range(50)], ["web"] * 50, [""] * 50])
def test_free_text_and_a_constant_are_not_asked_about(saved, cells):
    assert likes(saved(rated(cells, "user,item,remark"))) == [True] * 50


def test_a_json_key_that_comes_late_is_asked_about(saved):
    records = [{"user": at, "item": 1} for at in range(600)] + [{"user": 1, "item": 2, "is_click": True}]
    with pytest.raises(InputError, match="is_click"):
        read(saved("\n".join(map(json.dumps, records)), "log.jsonl"))


def test_every_word_must_be_named(saved):
    path = saved(rated(["like"] * 6 + ["hide", "view", "view"], "user,item,feedback"))
    for settings in ({}, {"like_values": ["like"], "dislike_values": ["hide"]}):
        with pytest.raises(InputError, match=r"'view'.*data\.neutral_values"):
            read(path, **settings)
    named = {"like_values": ["like"], "dislike_values": ["hide"], "neutral_values": ["view"]}
    assert likes(path, **named) == [True] * 6 + [False]


@pytest.mark.parametrize(
    "settings",
    [
        {"like_values": [1], "like_threshold": 1},
        {"dislike_values": [0]},
        {"like_values": [1], "dislike_values": [0, 1.0]},
        {"like_values": [1], "columns": [1, 2]},
    ],
)
def test_values_that_contradict_each_other_are_refused(saved, settings):
    with pytest.raises(InputError):
        read_interactions(saved(rated([0, 1])), abm.Scenario(data=settings).data)


def test_a_pass_in_polis_is_no_dislike_and_a_vote_can_be_changed(saved):
    rows = [(at, 7, at, vote) for at, vote in enumerate([1, -1, 0, 1])] + [(9, 7, 3, -1)]
    path = saved(table(rows, "timestamp,comment-id,voter-id,vote"))
    expected = [("0", "7", True), ("1", "7", False), ("3", "7", False)]
    assert read(path) == read(path, like_threshold=1) == expected
    assert likes(path, like_values=1, dislike_values=[-1, 0], repeats="latest") == [True] + [False] * 3


@pytest.mark.parametrize("against", ["(1)", "1-"])
def test_negatives_as_accountants_write_them_are_not_dropped(saved, against):
    path = saved(rated([1, 0, against]))
    with pytest.raises(InputError, match=r"data\.dislike_values"):
        read(path)
    assert likes(path, like_values=1, dislike_values=against, neutral_values=0) == [True, False]


@pytest.mark.parametrize("start", ["2024-01-01T10:00:0", "170000000"])
def test_times_in_the_second_column_are_not_items(saved, start):
    path = saved(table([(at // 3, f"{start}{at}", 50_000_000 + at % 2, 0) for at in range(9)], ""))
    with pytest.raises(InputError, match=r"data\.columns"):
        read(path)
    assert len(read_interactions(path, DataSettings(columns=[1, 3, "-", 2])).item_ids) == 2


def test_fractions_with_no_header_are_not_counts(saved):
    with pytest.raises(InputError, match=r"data\.like_threshold"):
        read(saved(rated([0.25, 0.5, 1] * 20 + [11.5, 12, 13, 14, 15, 16], "")))


@seeded
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 2, st.integers(0, 1), st.integers(0, 3)), min_size=1))
def test_a_later_impression_does_not_undo_a_click(saved, rows):
    best = {}
    for user, item, click, time in rows:
        best[str(user), str(item)] = max(best.get((str(user), str(item)), (0, 0)), (click, time))
    reading = inspect_interactions(saved(table(rows, "user,item,click,time")))
    data = reading.interactions
    found = zip(data.users, data.items, data.liked, data.times, strict=True)
    assert {(data.user_ids[u], data.item_ids[i]): (liked, time) for u, i, liked, time in found} == best
    assert reading.rows == len(best) + sum(reading.left_out.values())


@pytest.mark.parametrize("cells", [(5, 1), ("like", "dislike"), (1, -1)])
def test_a_later_verdict_replaces_an_earlier_one(saved, cells):
    path = saved(table([("u", "i", cell) for cell in cells]))
    assert (likes(path), likes(path, repeats="any_like")) == ([False], [True])


def test_named_values_do_not_show_whether_a_like_is_taken_back(saved):
    path = saved(table([("u", "i", "tap"), ("u", "i", "show")]))
    with pytest.raises(InputError, match=r"data\.repeats"):
        read(path, like_values="tap", dislike_values="show")
    assert likes(path, like_values="tap", dislike_values="show", repeats="any_like") == [True]


@pytest.mark.torch
@pytest.mark.parametrize(("users", "clicks"), [(8, 9), (60, 40)])
def test_too_few_likes_are_refused_by_a_run_and_a_fit(saved, users, clicks):
    rows = [(at % users, at // users, int(at < clicks), at % 7) for at in range(600)]
    path = saved(table(rows, "user,item,click,time"))
    with pytest.raises(InputError, match=f"has {clicks} likes"):
        abm.Model(abm.Scenario(data={"interactions": path}))
    with pytest.raises(InputError, match=f"has {clicks} likes"):
        abm.fit(path)


@pytest.mark.parametrize("name", ["click", "clicks", "Clicked"])
@pytest.mark.parametrize("cells", [[0, 1, 0, 1, 2], [0] * 30 + [1, 1, 12], [-1, 1]])
def test_any_number_of_clicks_is_a_like_and_none_is_not(saved, name, cells):
    assert likes(saved(rated(cells * 9, f"user,item,{name}"))) == [cell > 0 for cell in cells] * 9


def test_a_later_impression_written_as_minus_one_does_not_undo_a_click(saved):
    assert likes(saved(table([("u", "i", 1), ("u", "i", -1)], "user,item,click"))) == [True]


def test_an_unknown_measure_does_not_show_whether_a_like_is_taken_back(saved):
    path = saved(table([("u", "i", 1.5), ("u", "i", 0.1)], "user,item,watch_ratio"))
    settings = {"columns": [1, 2, 3], "like_threshold": 1}
    with pytest.raises(InputError, match=r"data\.repeats"):
        read(path, **settings)
    assert likes(path, repeats="any_like", **settings) == [True]
    assert likes(path, repeats="latest", **settings) == [False]


@pytest.mark.parametrize("top", ["5 - great", "Excellent"])
def test_a_top_rating_in_words_does_not_shorten_the_scale(saved, top):
    path = saved(rated([1, 2, 3, 4, top] * 9))
    with pytest.raises(InputError, match=r"data\.like_values"):
        read(path)
    assert likes(path, like_values=[4, top], dislike_values=[1, 2, 3]) == ([False] * 3 + [True] * 2) * 9
    assert len(likes(path, neutral_values=[top])) == 36


@pytest.mark.parametrize(("mark", "blank"), [("1", ""), ("TRUE", "NULL")])
def test_a_column_of_marks_and_blanks_is_asked_about(saved, mark, blank):
    path = saved(rated([mark, mark, blank] * 9, "user,item,clicked"))
    with pytest.raises(InputError, match=r"data\.dislike_values"):
        read(path)
    assert likes(path, like_values=[mark], dislike_values=[blank]) == [True, True, False] * 9
    assert likes(path, neutral_values=[blank]) == [True] * 18
