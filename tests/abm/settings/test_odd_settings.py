"""Settings at the edge of what is allowed run, and give what they should."""

import numpy as np
import pytest

from abm.run.catalogue import FOUR
from tests.abm.runs import MODES, assert_same_run, everybody, exposures, finished, small

pytestmark = [pytest.mark.parametrize("mode", MODES), pytest.mark.filterwarnings("error::RuntimeWarning")]


@pytest.mark.parametrize("kind", ["oracle", "popularity"])
@pytest.mark.parametrize(
    "settings",
    [
        {"users.count": 1},
        {"creators.count": 1},
        {"users.count": 1, "creators.count": 1, "dimensions": 1},
        {"dimensions": 1, "users.rate": 1, "creators.rate": 1, "users.dislike_weight": -1},
        {"dimensions": 64, "users.count": 2},
        {"policy.beta": 1e6, "policy.diversity": 1000, "policy.diversity_memory": 1024},
        {"policy.beta": 1.7e308, "creators.boost": -1000},
        {"users.like_sharpness": 1e6},
        {"users.activity": 0, "creators.activity": 0, "recommender.window": 1},
    ],
    ids=str,
)
def test_the_run_ends_with_unit_vectors_and_finite_measures(mode, kind, settings):
    model = small(mode=mode, **{"recommender.kind": kind}, **settings)
    assert np.isfinite(model.run()[list(FOUR)].to_numpy()).all()
    np.testing.assert_allclose(np.linalg.norm(everybody(model), axis=1), 1)
    assert exposures(model.users).sum() == exposures(model.creators).sum()
    assert model.platform.probabilities(model.user(0)).sum() == pytest.approx(1)


def test_one_creator_is_everybodys_whole_feed(mode):
    found = finished(small(mode=mode, creators={"count": 1})).measures()
    names = ("creator_diversity", "recommendation_diversity", "feed_entropy", "exposure_gini", "polarization")
    assert [found[name] for name in names] == pytest.approx([0, 0, 0, 0, 1], abs=1e-12)


@pytest.mark.parametrize("top_k", [7, 8, 10**9])
def test_top_k_of_all_the_creators_or_more_is_no_limit(mode, top_k):
    assert_same_run(finished(small(mode=mode, policy={"top_k": top_k})), finished(small(mode=mode)))


def test_with_every_dimension_fixed_only_the_creators_move(mode):
    model, start = finished(small(mode=mode, users={"fixed_dimensions": 4})), small()
    np.testing.assert_array_equal(model.tastes, start.tastes)
    assert (model.styles != start.styles).all()


def test_a_huge_beta_takes_the_best(mode):
    huge, best = (finished(small(mode=mode, policy=policy)) for policy in ({"beta": 1e6}, {"top_k": 1}))
    np.testing.assert_array_equal(everybody(huge), everybody(best))


def test_duration_zero_gives_the_start(mode):
    model = small(mode=mode, duration=0, record={"every": None})
    assert not model.running
    assert model.run()["time"].tolist() == [0]
    assert len(model.snapshots) == 19


def test_in_one_dimension_nobody_can_move(mode):
    model = finished(small(mode=mode, dimensions=1))
    np.testing.assert_allclose(everybody(model), everybody(small(dimensions=1)))
    assert model.state == "bi-polarized"


def test_a_platform_that_everybody_has_left_ends_with_no_measures(mode):
    model = small(mode=mode, recommender={"kind": "popularity", "window": 3})
    model.creators.do("remove")
    model.users.do("remove")
    with pytest.warns(UserWarning, match="ends at time 1"):
        model.run()
    assert model.history.iloc[-1][list(FOUR)].isna().all()
