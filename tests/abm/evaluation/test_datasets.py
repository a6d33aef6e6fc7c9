"""How an evaluation splits its file."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import abm
from abm.evaluation.datasets import read_train_and_test
from abm.settings.data_keys import DataSettings

START = 1_700_000_000


def written(folder, rows):
    lines = [f"u{user},i{item},{START + 86400 * day}" for (user, item), day in rows.items()]
    (folder / "plays.csv").write_text("\n".join(["user,item,timestamp", *lines]))
    return folder / "plays.csv"


def pairs(part):
    return {
        (int(part.user_ids[user][1:]), int(part.item_ids[item][1:]))
        for user, item in zip(part.users, part.items, strict=True)
    }


@given(st.dictionaries(st.tuples(st.integers(0, 9), st.integers(0, 9)), st.integers(0, 20), min_size=15))
def test_a_cut_in_time_trains_on_nothing_later_than_it_tests(tmp_path_factory, rows):
    days = sorted(rows.values())
    cut = days[-(-4 * (len(days) - 1) // 5)]
    early = {pair for pair, day in rows.items() if day < cut}
    late = {(user, item) for user, item in rows.keys() - early if user in dict(early)}
    assume(late)
    path = written(tmp_path_factory.mktemp("split"), rows)
    parts = read_train_and_test(path, None, DataSettings(), validation=False, split="time")
    assert (pairs(parts.training), pairs(parts.held_out)) == (early, late)
    assert len(parts.training.user_ids) == len(dict(early))


@pytest.mark.parametrize("split", ["user", "time"])
def test_every_result_names_its_split(split, tmp_path):
    path = written(tmp_path, {(user, (user + day) % 70): day for user in range(40) for day in range(10)})
    assert abm.evaluate(path, recommenders=["popularity"], split=split)["split"].tolist() == [split]
    validated = abm.evaluate(path, recommenders=["popularity"], split=split, validation=True)
    assert validated["split"].tolist() == [split]


def test_a_file_without_times_is_split_at_random_and_cannot_be_cut(tmp_path):
    path = tmp_path / "plays.csv"
    path.write_text("user,item\n" + "".join(f"u{n // 8},i{n * 7 % 60}\n" for n in range(240)))
    assert abm.evaluate(path, recommenders=["popularity"])["split"].tolist() == ["random"]
    with pytest.raises(abm.InputError, match="needs a time"):
        abm.evaluate(path, split="time")


def held_out_likes(folder, column, training, test):
    """`test` holds pairs of an item and a value, for the user who gave all the `training` values."""
    header = f"user,item,{column}\n"
    rows = "".join(f"ann,{item},{value}\n" for item, value in enumerate(training))
    (folder / "train.csv").write_text(
        header + rows + "".join(f"bob,{item},{training[0]}\n" for item in "xyz")
    )
    (folder / "test.csv").write_text(header + "".join(f"ann,{item},{value}\n" for item, value in test))
    part = read_train_and_test(folder / "train.csv", folder / "test.csv", DataSettings(), False).held_out
    return {part.item_ids[item]: liked for item, liked in zip(part.items, part.liked, strict=True)}


@pytest.mark.parametrize(
    ("column", "training", "test", "expected"),
    [
        ("vote", [1, 0, -1], [("x", 1), ("y", 0)], {"x": True}),
        ("vote", [1, -1], [("x", 1), ("y", 1), ("y", 0)], {"x": True, "y": True}),
        ("plays", [9, 0, 3], [("x", 2), ("y", 0)], {"x": True}),
        ("rating", [1, 0], [("x", 1), ("y", 0), ("z", -1)], {"x": True, "y": False, "z": False}),
        ("liked", ["like", "dislike"], [("x", 1), ("y", 1), ("y", 0)], {"x": True, "y": False}),
    ],
)
def test_a_value_means_in_the_test_file_what_it_does_in_training(tmp_path, column, training, test, expected):
    assert held_out_likes(tmp_path, column, training, test) == expected


def test_a_code_for_no_answer_in_the_test_file_is_no_like(tmp_path):
    with pytest.raises(abm.InputError, match=r"test\.csv.*data\.rating_scale"):
        held_out_likes(tmp_path, "rating", [5, 3, 1], zip("xyzvw", [5, 4, 3, 2, 99], strict=True))


def test_too_few_likes_to_train_on_are_refused(tmp_path):
    rows = [f"u{at % 20},i{at // 20},{int(at < 9 or at == 599)},{at}" for at in range(600)]
    (tmp_path / "clicks.csv").write_text("\n".join(["user,item,click,time", *rows]))
    with pytest.raises(abm.InputError, match="has 9 likes"):
        abm.evaluate(tmp_path / "clicks.csv", recommenders=["popularity"])


@pytest.mark.parametrize("validation", [False, True])
def test_a_row_after_the_cut_changes_nothing_in_the_training_part(tmp_path, validation):
    rows = [f"u{user},i{day},5,{day}" for user in range(4) for day in range(10)]
    path = tmp_path / "ratings.csv"
    path.write_text("\n".join(["user,item,rating,time", *rows, "u0,i0,1,9"]))
    parts = read_train_and_test(path, None, DataSettings(), validation, split="time")
    cut, end = (6, 8) if validation else (8, 10)
    assert pairs(parts.training) == {(user, day) for user in range(4) for day in range(cut)}
    assert parts.training.liked.all()
    assert pairs(parts.held_out) == {(user, day) for user in range(4) for day in range(cut, end)}
