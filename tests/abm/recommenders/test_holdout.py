import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm.errors import InputError
from abm.recommenders.holdout import hold_out
from tests.abm.recommenders.logs import interactions_of


def rows(part):
    return list(zip(part.users.tolist(), part.items.tolist(), part.liked.tolist(), strict=True))


@given(st.lists(st.integers(0, 12), min_size=1, max_size=6), st.floats(0.01, 0.99), st.integers(0, 99))
def test_the_parts_divide_the_rows_and_every_user_keeps_one(counts, share, seed):
    given_rows = [(user, item, item % 2) for user, count in enumerate(counts) for item in range(count)]
    data = interactions_of(given_rows, len(counts), 12)
    train, held = hold_out(data, share, seed)
    assert sorted(rows(train) + rows(held)) == rows(data)
    assert (held.user_ids, held.item_ids) == (data.user_ids, data.item_ids)
    for user, count in enumerate(counts):
        wanted = min(share * count, max(count - 1, 0))
        assert abs((held.users == user).sum() - wanted) <= 0.5


def test_the_latest_rows_are_held_out():
    times = np.array([5.0, 9, 1, 2, 3, 30, 20, 10])
    data = interactions_of([(row // 5, row, 1) for row in range(8)], 2, 8, times)
    train, held = hold_out(data, 0.4)
    assert held.times.tolist() == [5, 9, 30]
    assert train.items.tolist() == [2, 3, 4, 6, 7]


@pytest.mark.parametrize("times", [None, np.zeros(50)])
def test_the_seed_decides_where_times_do_not(times):
    data = interactions_of([(0, item, 1) for item in range(50)], 1, 50, times)
    first, again, other = (rows(hold_out(data, 0.2, seed)[1]) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("share", [0, 1, float("nan")])
def test_an_impossible_share_is_refused(share):
    with pytest.raises(InputError, match="above 0 and below 1"):
        hold_out(interactions_of([(0, 0, 1)], 1, 1), share)
