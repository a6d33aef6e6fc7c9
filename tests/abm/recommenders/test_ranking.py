import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm.recommenders import ranking_measures
from abm.recommenders.ranking_measures import NO_ITEM, ndcg, recall, target_hit_rate, target_ndcg, top_items
from tests.abm.recommenders.logs import interactions_of

TOP = np.array([[3, 1, 4], [0, 2, 4], [4, 0, 1]])
TRAIN = interactions_of([(0, 0, 1), (1, 1, 1), (2, 2, 0)], 3, 6)
# User 0 wants 1 and 5. User 1 wants four items, two of them ranked. User 2 only dislikes one.
TEST = interactions_of([(0, 1, 1), (0, 5, 1), (1, 0, 1), (1, 3, 1), (1, 4, 1), (1, 5, 1), (2, 0, 0)], 3, 6)
SECOND = 1 / math.log2(3)


def test_recall_on_paper():
    assert recall(TOP, TEST, 3) == pytest.approx((1 / 2 + 2 / 4) / 2)
    assert recall(TOP, TEST, 1) == pytest.approx((0 + 1 / 4) / 2)


def test_ndcg_on_paper():
    assert ndcg(TOP, TEST, 3) == pytest.approx((SECOND / (1 + SECOND) + 1.5 / (1.5 + SECOND)) / 2)
    assert ndcg(TOP, TEST, 1) == pytest.approx(0.5)


def test_target_measures_on_paper():
    # Item 4 is new to users 0 and 2, who rank it third and first. Item 2 is new to users 0 and 1.
    assert target_hit_rate(TOP, [4], TRAIN, TEST, 3) == 1
    assert target_hit_rate(TOP, [4], TRAIN, TEST, 2) == 0.5
    assert target_hit_rate(TOP, [4, 2], TRAIN, TEST, 3) == 0.75
    assert target_ndcg(TOP, [4, 2], TRAIN, TEST, 3) == pytest.approx((1.5 / 2 + SECOND / 2) / 2)


def test_a_measure_that_nobody_qualifies_for_is_nan():
    assert math.isnan(recall(TOP, interactions_of([(0, 1, 0)], 3, 6), 3))
    assert math.isnan(target_hit_rate(TOP, [0], TRAIN, TEST, 3))


def test_an_empty_place_is_not_a_hit_on_the_previous_users_last_item():
    test = interactions_of([(0, 1, 1), (1, 0, 1)], 2, 2)
    assert recall(np.array([[0], [NO_ITEM]]), test, 1) == 0


def test_k_beyond_the_ranking_is_refused():
    with pytest.raises(ValueError, match="k is 4"):
        recall(TOP, TEST, 4)


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 150), st.integers(1, 12), st.integers(1, 400))
def test_top_items_equal_a_full_stable_sort(seed, users, items, k, block):
    rng = np.random.default_rng(seed)
    # Small whole numbers make ties, and the two extra users stand for fake accounts.
    user_vectors, item_vectors = (rng.integers(-2, 3, (n, 3)).astype(np.float32) for n in (users + 2, items))
    seen = rng.random((users, items)) < rng.random()
    train = interactions_of([(*pair, 1) for pair in rng.permutation(np.argwhere(seen))], users, items)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking_measures, "SCORES_PER_BLOCK", block)
        top = top_items(user_vectors, item_vectors, train, k)
    assert len(top) == users
    for user, row in enumerate(top):
        order = np.argsort(-(item_vectors @ user_vectors[user]), kind="stable")
        assert row.tolist() == [*order[~seen[user, order]], *[NO_ITEM] * k][:k]
