import numpy as np
import pytest
from scipy import special, stats

from tests.abm.runs import MODES, edges, exposures, finished, small

FROZEN = {"users.rate": 0, "creators.rate": 0}


@pytest.mark.parametrize("mode", MODES)
def test_quality_adds_to_the_log_odds_of_a_like(mode):
    settings = {"creators.quality": 1, "creators.quality_spread": 2, "users.like_sharpness": 2, **FROZEN}
    model = finished(small(mode=mode, duration=3000, record={"graphs": 3000, "every": 3000}, **settings))
    (shown, liked), quality = edges(model), np.array(model.creators.get("quality"))
    chances = special.expit(2 * model.tastes @ model.styles.T + quality)
    tails = np.minimum(stats.binom.cdf(liked, shown, chances), stats.binom.sf(liked - 1, shown, chances))
    assert tails.min() > 1e-6
    expected = np.average(quality, weights=exposures(model.creators))
    assert model.history["shown_quality"].iloc[-1] == pytest.approx(expected)


def test_qualities_are_normal():
    model = small(creators={"count": 3000, "quality": -1, "quality_spread": 2})
    assert stats.kstest(model.creators.get("quality"), "norm", (-1, 2)).pvalue > 0.001


@pytest.mark.parametrize(
    "kind",
    ["oracle", "popularity", *(pytest.param(k, marks=pytest.mark.torch) for k in ("two_tower", "pamacf"))],
)
def test_a_learned_recommender_discovers_quality_and_the_oracle_does_not(kind):
    creators = {"count": 50, "groups": {"good": {"quality": 3}, "poor": {"quality": -3}}}
    settings = {"users.count": 100, "dimensions": 10, "policy.top_k": 10, "recommender.kind": kind, **FROZEN}
    share = small(creators=creators, **settings).run()["exposure_share[good]"].iloc[-1]
    assert abs(share - 0.5) < 0.07 if kind == "oracle" else share > 0.75
