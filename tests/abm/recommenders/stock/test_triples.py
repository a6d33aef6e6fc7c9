from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm.recommenders.stock.pair_counts import count_pairs
from abm.recommenders.stock.triples import LikedPairs
from tests.abm.recommenders.logs import log_of

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans()), max_size=40)


@given(ROWS)
def test_each_pair_is_counted(rows):
    pairs, counts = count_pairs(log_of(rows, 5, 4)), Counter(rows)
    distinct = sorted({row[:2] for row in rows})
    assert list(zip(*pairs[1:], strict=True)) == [
        (*pair, counts[*pair, True], counts[*pair, False]) for pair in distinct
    ]
    assert np.diff(pairs.starts).tolist() == [sum(u == user for u, _ in distinct) for user in range(5)]


@given(ROWS)
def test_every_possible_triple_is_drawn_and_no_other(rows):
    liked = {row[:2] for row in rows if row[2]}
    possible = {
        (user, like, other) for user, like in liked for other in range(4) if (user, other) not in liked
    }
    likes = LikedPairs(log_of(rows, 5, 4))
    assert set(likes.trainable_users) == {triple[0] for triple in possible}
    if possible:
        assert set(map(tuple, likes.triples(4000, np.random.default_rng(0)).T.tolist())) == possible


def test_users_are_drawn_evenly_and_likes_by_their_repeats():
    likes = LikedPairs(log_of([(0, 1, 1), (0, 1, 1), (0, 1, 1), (0, 3, 1), (0, 0, 0), (1, 0, 1)], 2, 4))
    found = Counter(map(tuple, likes.triples(60_000, np.random.default_rng(0)).T.tolist()))
    expected = {(0, like, other): share / 4 for like, share in ((1, 0.75), (3, 0.25)) for other in (0, 2)}
    expected |= {(1, 0, other): 1 / 6 for other in (1, 2, 3)}
    assert {triple: count / 60_000 for triple, count in found.items()} == pytest.approx(expected, abs=0.006)


def test_users_who_liked_everything_or_nothing_are_never_drawn():
    everything, all_but_one = [(0, c, 1) for c in range(5000)], [(2, c, 1) for c in range(5000) if c != 77]
    likes = LikedPairs(log_of([*everything, (1, 3, 0), *all_but_one], 4, 5000))
    users, _, others = likes.triples(1000, np.random.default_rng(0))
    assert (set(users), set(others)) == ({2}, {77})
