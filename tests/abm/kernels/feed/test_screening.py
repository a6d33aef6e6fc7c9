"""Single precision only makes the short list: the top k is that of the exact scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from tests.abm import plain
from tests.abm.runs import MODES, Arbitrary, edges, placed, small


@given(
    st.integers(64, 400),
    st.integers(1, 50),
    st.sampled_from([1, 1e-3, 1e-6, 0]),
    st.sampled_from([0, 0.5, 0.99]),
)
def test_top_k_is_exact_among_near_ties_and_bans(creators, k, scatter, banned_share):
    rng = np.random.default_rng(creators)
    taste, centre = plain.unit(rng.normal(size=(2, 7)))
    model = placed([taste], centre + scatter * rng.normal(size=(creators, 7)), policy={"top_k": k})
    banned = set(np.flatnonzero(rng.random(creators) < banned_share))
    model.set({"creators.banned": True}, who=banned)
    expected = plain.probabilities(model.tastes[0], model.styles, model.settings.policy, banned=banned)
    np.testing.assert_allclose(model.platform.probabilities(model.user(0)), expected, atol=1e-14)


@given(st.integers(64, 400), st.integers(1, 30), st.sampled_from([2, 50, 10**6]), st.sampled_from([0, 0.97]))
def test_the_top_k_of_a_platforms_own_scores_is_exact_among_ties_and_refusals(creators, k, levels, refused):
    rng = np.random.default_rng(creators)
    own = np.where(rng.random(creators) < refused, -np.inf, rng.integers(levels, size=creators))
    own[-1] = levels

    class Given(abm.Platform):
        def scores(self, users):
            return np.tile(own, (len(users), 1))

    model = small(creators={"count": creators}, policy={"top_k": k, "beta": 0}, platform={"agent": Given})
    best = [creator for creator in np.argsort(-own, kind="stable")[:k] if own[creator] > -np.inf]
    assert np.flatnonzero(model.platform.probabilities(model.user(0))).tolist() == sorted(best)


def test_users_of_one_tile_may_have_different_recommenders():
    model = small(policy={"top_k": 1}, record={"graphs": 1}, **{"users.count": 37, "creators.count": 70})
    model.set({"recommender.kind": Arbitrary}, who=0.5)
    for _ in range(3):
        best = [model.platform.scores(user).argmax() for user in model.users]
        model.step()
        assert edges(model)[0].argmax(1).tolist() == best


@pytest.mark.parametrize("mode", MODES)
def test_a_screened_run_equals_one_that_scores_whole_rows(mode):
    """Top-1 is screened. An infinite β picks the same creator, from the whole row."""
    sizes = {"users.count": 30, "creators.count": 90, "creators.rate": 0.5}
    screened, whole = (
        small(mode=mode, policy=policy, **sizes) for policy in ({"top_k": 1}, {"beta": np.inf})
    )
    for model in (screened, whole):
        model.run_until(10)
        model.creator(80).style = model.tastes[0]
        model.run()
    assert screened.tastes.tobytes() == whole.tastes.tobytes()
