import numpy as np
import pytest

import abm
from tests.abm.runs import FROZEN, LOGGED, MODES, assert_same_run, finished, impressions, slates, small


def unchanged(candidates):
    return candidates.scores


def no_odd_rows(candidates):
    return np.where(candidates.creators % 2, -np.inf, candidates.scores)


class Reverse:
    def __call__(self, candidates):
        return -candidates.scores


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "policy",
    [
        {},
        {"slate": 3},
        {"top_k": 3, "slate": 2},
        {"threshold": 0.9, "fallback": "best"},
    ],
)
def test_one_that_changes_nothing_gives_the_same_run(mode, policy):
    assert_same_run(
        *(finished(small(mode=mode, policy=policy | more)) for more in ({}, {"rerankers": unchanged}))
    )


def test_one_that_changes_nothing_keeps_the_chances_under_bridging_and_diversity():
    """The sampler then has another bound on the utilities, so the draws themselves differ."""
    model = finished(small(policy={"bridging": 1, "diversity": 0.2}))
    before = model.platform.probabilities(np.arange(12))
    model.set({"policy.rerankers": unchanged})
    np.testing.assert_allclose(model.platform.probabilities(np.arange(12)), before)


def test_a_chain_runs_in_order_on_the_candidates_and_cannot_bring_one_back():
    policy = {"top_k": 4, "slate": 7, "beta": np.inf, "rerankers": [no_odd_rows, Reverse]}
    model = finished(small(policy=policy | {"fallback": "nothing"}, **FROZEN, **LOGGED))
    for (_, user), slate in slates(model).items():
        best = np.argsort(-model.styles @ model.tastes[user])[:4]
        assert slate == tuple(row for row in best[::-1] if row % 2 == 0)


def test_it_governs_the_probabilities_and_the_propensities():
    model = small(policy={"rerankers": Reverse(), "beta": 2}, **FROZEN, **LOGGED)
    weights = np.exp(-2 * model.tastes @ model.styles.T)
    np.testing.assert_allclose(
        chances := model.platform.probabilities(range(12)), weights / weights.sum(1)[:, None]
    )
    log = impressions(finished(model))
    np.testing.assert_allclose(log["propensity"], chances[log["user"], log["creator"]])


def test_it_can_be_aimed_and_goes_into_checkpoints(tmp_path):
    model = small(abm.at(5, {"policy.rerankers": [no_odd_rows]}, who=[0, 1]), **LOGGED)
    model.run_until(8)
    model.save(tmp_path / "run")
    assert_same_run(finished(model), finished(abm.Model.load(tmp_path / "run", code=[no_odd_rows])))
    odd = impressions(model).query("time >= 5 and creator % 2 == 1")
    assert set(odd["user"]) == set(range(2, 12))


def test_a_study_compares_them():
    arms = {"usual": [], "even": {"policy.rerankers": [no_odd_rows]}}
    means = abm.Study(abm.Scenario(duration=5), arms=arms).run(workers=1).measures().query("time == 5")
    assert means["expected_exposure_gini"].diff().iloc[-1] > 0.4


@pytest.mark.parametrize(
    ("reranker", "message"),
    [
        (lambda candidates: None, "not nothing"),
        (lambda candidates: candidates.scores[:, :2], r"in the shape \(12, 7\)"),
        (lambda candidates: candidates.scores * np.nan, "NaN"),
        (lambda candidates: "best", "array of numbers"),
    ],
)
def test_a_faulty_result_is_refused(reranker, message):
    with pytest.raises(abm.InputError, match=message):
        small(policy={"rerankers": reranker})
