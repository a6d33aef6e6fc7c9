"""Every measure against its plain version."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from abm.run.catalogue import MEASURES, family
from tests.abm import plain
from tests.abm.runs import MODES, Arbitrary, around, edges, finished, placed, small

POLICIES = [{}, {"beta": 5, "top_k": 3, "uniform_traffic": 0.2}, {"threshold": 0.7, "fallback": "nothing"}]


def assert_measured(found, expected, tolerance=1e-7):
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=tolerance)


def feeds_of(model, tastes, styles):
    return np.array([plain.probabilities(taste, styles, model.settings.policy) for taste in tastes])


@examples(max_examples=25)
@given(st.integers(0, 60), st.sampled_from(POLICIES), st.sampled_from([0.05, 0.3, 0.5]), st.booleans())
def test_measures_of_one_instant(time, policy, radius, some_left):
    model = small(seed=time, policy=policy, record={"radius": radius, "every": 100})
    model.run_until(time)
    if some_left:
        model.user(2).remove(), model.creator(0).remove()
    tastes, styles = np.array(model.users.get("taste")), np.array(model.creators.get("style"))
    found = model.measures()
    assert_measured(found, plain.cloud_measures(tastes, styles, radius) | {"agreement": 1, "sampled": 0})
    assert_measured(found, plain.feed_measures(tastes, styles, feeds_of(model, tastes, styles)))


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_learned_recommender_ranks_by_its_scores_but_is_measured_by_the_true_vectors(share):
    model = small(policy={"beta": 4})
    model.set({"recommender.kind": Arbitrary}, who=share)
    model.run()
    tastes, styles = model.tastes, model.styles
    users, creators = model.platform.recommender.scaled()
    learned = np.array([[user.settings.recommender.kind is Arbitrary] for user in model.users])
    assert learned.any() and learned.all() == (share == 1)
    scores = np.where(learned, users @ creators.T, tastes @ styles.T)
    chances = np.where(learned, feeds_of(model, users, creators), feeds_of(model, tastes, styles))
    agreement = np.corrcoef(scores.ravel(), (tastes @ styles.T).ravel())[0, 1]
    expected = plain.feed_measures(tastes, styles, chances) | {"agreement": agreement}
    assert_measured(model.history.iloc[-1], expected)


@pytest.mark.parametrize("mode", MODES)
def test_measures_of_the_visits_cover_the_time_since_the_previous_record(mode):
    model = small(mode=mode, policy={"beta": 6}, creators={"count": 30}, record={"every": 8, "graphs": 8})
    history = model.run().set_index("time")
    assert (
        history.loc[0, ["like_rate", "fallback_share", "exposure_gini", "active_creator_share"]].isna().all()
    )
    for start, end in ((0, 8), (8, 16), (16, 20)):
        shown, liked = edges(model, start, end)
        expected = {
            "like_rate": liked.sum() / shown.sum(),
            "exposure_gini": plain.gini(shown.sum(0)),
            "active_creator_share": shown.any(0).mean(),
            "fallback_share": 0,
        }
        assert_measured(history.loc[end], expected)
    assert model.measures() == history.loc[20].to_dict()


@pytest.mark.parametrize("fallback", ["uniform", "best", "nothing"])
def test_fallback_share_counts_the_visits_with_no_candidate(fallback):
    policy, frozen = {"threshold": 0.6, "fallback": fallback}, {"rate": 0}
    model = finished(small(policy=policy, users=frozen, creators=frozen))
    stranded = (model.tastes @ model.styles.T).max(1) < 0.6
    assert 0 < stranded.mean() < 1
    assert model.measures()["fallback_share"] == pytest.approx(stranded.mean())


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("spread", [0.099, 0.101])
def test_a_state_is_decided_by_the_smallest_ball_wherever_its_centre_is(mirrored, spread):
    """Three corners of a triangle lie `spread` from its middle, and the crowd leans to one corner."""
    angles = 2 * math.pi / 3 * np.array([0, 0, 0, 0, 0, 0, 1, 2])
    points = np.stack([spread * np.cos(angles), spread * np.sin(angles), [math.sqrt(1 - spread**2)] * 8], 1)
    points[[1, 6]] *= -1 if mirrored else 1
    model = placed(points[:7], points[7:])
    assert model.state == ("neither" if spread > 0.1 else "bi-polarized" if mirrored else "consensus")
    assert model.measures()["clusters"] == 1 + mirrored


def test_two_camps_that_are_not_opposite_are_clusters_but_not_bipolarized():
    model = placed([[1, 0], [-1, 0.5]], [[1, 0], [-1, 0.5]])
    assert (model.state, model.measures()["clusters"]) == ("neither", 2)


def test_four_million_pairs_are_measured_exactly():
    model = small(users={"count": 2000}, creators={"count": 2000}, record={"radius": 0.05})
    tastes, styles = model.tastes, model.styles
    weights = np.exp(tastes @ styles.T)
    expected = plain.feed_measures(tastes, styles, weights / weights.sum(1, keepdims=True))
    assert_measured(
        model.history.iloc[0], expected | plain.cloud_measures(tastes, styles, 0.05) | {"sampled": 0}
    )


def test_above_that_a_fixed_sample_comes_close_and_says_so():
    # Sorted by camp and by distance from its centre, so that taking the first rows would be far out.
    rng, centres = np.random.default_rng(0), np.repeat([[1, 0, 0], [-0.6, 0.8, 0]], [1900, 1100], axis=0)
    tastes, styles = (around(centres, np.linspace(0, reach, 3000), rng) for reach in (1.2, 0.8))
    model = placed(tastes, styles)
    weights = np.exp(tastes @ styles.T)
    expected = plain.feed_measures(tastes, styles, weights / weights.sum(1, keepdims=True)) | {
        "creator_diversity": plain.diversity(styles),
        "polarization": plain.polarization(styles),
        "user_diversity": plain.diversity(tastes),
        "user_polarization": plain.polarization(tastes),
        "sampled": 1,
    }
    found, again = model.measures(), model.fork().measures()
    assert_measured(found, expected, tolerance=0.025)
    assert_measured(again, {name: found[name] for name in expected}, tolerance=0)


def test_every_column_is_described_and_every_description_is_a_column():
    record = {
        "targets": True,
        "churn": True,
        "quality": True,
        "slates": True,
        "follows": True,
        "lowest_exposure": True,
        "defence": True,
        "items": True,
        "reshares": True,
    }
    halves = {"groups": {"a": {}, "b": {}}}
    model = small(
        record=record, friends={"network": "small_world"}, users=halves, creators=halves, axes=["x"]
    )
    assert set(map(family, model.history)) == {"time", *MEASURES} - {"tag_exposure"}
