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
