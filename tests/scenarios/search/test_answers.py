"""A search's answer, against models that are run one by one."""

import numpy as np
import pytest
from scipy import stats

import abm
from abm.visualizations.report import search_findings as findings
from benchmarks.search import StillPlatform
from tests.scenarios.search.searches import SMALL, run, search

pytest.importorskip("optuna")


def by_hand(scenario, settings, replicates):
    """Each run's final division, and its like rate over the run."""
    runs = [abm.Model(scenario.with_settings(settings), replicate=n).run() for n in range(replicates)]
    return np.array([[each["user_division"].iloc[-1], each["like_rate"].mean()] for each in runs])


def test_the_winner_is_the_best_feasible_trial_and_its_figures_are_from_fresh_seeds(tmp_path):
    constraints = {"like_rate": {"at_most": 1.12, "of": "control"}}
    given = {"ranges": {"policy.top_k": [1, 7]}, "constraints": constraints, "fresh_replicates": 4}
    results = run(search(maximize="user_division", trials=50, replicates=2, **given), tmp_path)
    trials = results.trials().set_index("policy.top_k").sort_index()
    assert trials.index.tolist() == [1, 2, 3, 4, 5, 6, 7]  # each of the few candidates, and each once
    means = np.array([by_hand(SMALL, {"policy.top_k": k}, 2).mean(0) for k in range(1, 8)])
    assert trials[["user_division", "like_rate"]].to_numpy() == pytest.approx(means)
    feasible = means[:, 1] <= 1.12 * by_hand(SMALL, {}, 2)[:, 1].mean()
    assert trials["feasible"].tolist() == feasible.tolist()
    assert not feasible[means[:, 0].argmax()]  # so the constraint decides
    assert results.best == {"policy.top_k": np.where(feasible, means[:, 0], -1).argmax() + 1}

    own, control = (by_hand(SMALL, each | {"seed": 1}, 4)[:, 0] for each in (results.best, {}))
    row = results.estimates().query("winner and measure == 'user_division'").iloc[0]
    assert (row["mean"], row["control"]) == pytest.approx((own.mean(), control.mean()))
    interval = stats.ttest_rel(own, control).confidence_interval()
    assert (row["effect_low"], row["effect_high"]) == pytest.approx(tuple(interval))
    assert f"{own.mean():.3f}" in findings.headline(results._data)

    study = abm.Study.load(tmp_path / "best.toml")
    assert (study.arms, study.scenario.seed, study._plan.search) == (["baseline", "best"], 1, None)
    assert study.run(workers=1).effects().equals(results.study().effects())


def lucky(model):
    """β on the search's seed, and β − 20 on any other."""
    return model.settings.policy.beta - 20 * model.scenario.seed


def test_a_winner_that_breaks_a_constraint_on_fresh_seeds_is_not_passed_off():
    scenario = SMALL.with_settings({"record.measures": {"lucky": lucky}})
    with pytest.warns(abm.Caveat, match="breaks a constraint on fresh seeds"):
        results = search(scenario, constraints={"lucky": {"at_least": 0}}).run(workers=1)
    assert results.best
    assert not results.confirmed
    assert set(results.estimates().query("measure == 'lucky'")["constraint"]) == {"broken"}


def test_with_nothing_feasible_there_is_no_winner_and_the_closest_is_named(tmp_path):
    results = run(search(constraints={"like_rate": {"at_least": 1.5}}), tmp_path)
    assert (results.best, results.confirmed, (tmp_path / "best.toml").exists()) == (None, False, False)
    assert findings.headline(results._data) == "None of the 4 policies tried keeps every constraint."
    closest = results.trials().set_index("trial")["like_rate"].idxmax()
    assert f"came closest, trial {closest}," in next(findings.evidence(results._data))
    assert not results.estimates()["winner"].any()


def test_a_winner_without_a_rival_is_told_as_such(tmp_path):
    scenario = SMALL.with_settings({"record.measures": {"k": lambda model: model.settings.policy.top_k or 0}})
    given = {"ranges": {"policy.top_k": [1, 4]}, "constraints": {"k": {"at_most": 1}}}
    results = run(search(scenario, **given), tmp_path)
    assert results.trials()["feasible"].sum() == 1
    assert "Only 1 of the 4" in results.report().read_text("utf-8").partition('id="certainty"')[0]


def test_all_trials_are_judged_over_one_period(tmp_path):
    arms = {"old": [], "new": [abm.at(4, {"policy.top_k": 1})]}
    given = {"maximize": "like_rate", "ranges": {"arms.new.interventions.0.at": [2, 5]}, "arms": arms}
    for _, row in run(search(**given), tmp_path).trials().iterrows():
        change = abm.at(row["arms.new.interventions.0.at"], {"policy.top_k": 1})
        history = abm.Model(SMALL.with_settings({"interventions": [change], "record.every": 1})).run()
        assert row["like_rate"] == pytest.approx(history.query("time > 2")["like_rate"].mean())


def regret(model):
    """Least at k = 1 where nobody is stubborn, and at k = 7 otherwise. The mean is least at k = 1."""
    k = model.settings.policy.top_k or 7
    return 7 - k if model.settings.users.stubbornness else 2 * (k - 1)


def test_under_theories_the_winner_is_best_in_its_worst_case_and_keeps_its_bounds_in_all(tmp_path):
    scenario = SMALL.with_settings({"record.measures": {"regret": regret, "same": regret}, "duration": 1})
    given = {"minimize": "regret", "ranges": {"policy.top_k": [1, 5]}, "trials": 5}
    given["theories"] = ["assimilation", "anchored"]
    results = run(search(scenario, constraints={"same": {"at_most": 5}}, **given), tmp_path)
    assert results.best == {"policy.top_k": 3}
    assert set(results.trials().query("feasible")["policy.top_k"]) == {2, 3}
    assert abm.Study.load(tmp_path / "best.toml", code=[regret]).theories == given["theories"]
    assert "regret at the end is 4.000 in the worst case" in findings.headline(results._data)


def test_several_objectives_give_the_pareto_front_and_best_toml_holds_it(tmp_path):
    names = ["recommendation_relevance", "recommendation_diversity"]
    ranges = {"policy.beta": [0.5, 12.0], "creators.rate": [0.0, 1.0]}
    results = run(search(maximize=names, ranges=ranges, trials=8), tmp_path)
    trials = results.trials()
    values = trials[names].to_numpy()
    beaten = [any((other >= own).all() and (other > own).any() for other in values) for own in values]
    assert trials["on_curve"].tolist() == [not each for each in beaten]
    front = {f"trial-{number}" for number in trials.query("on_curve")["trial"]}
    assert 1 < len(front) < 8
    assert set(abm.Study.load(tmp_path / "best.toml").arms) == {"baseline", *front}
    assert results.best == trials.loc[trials[names[0]].idxmax(), list(results.best)].to_dict()


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
def test_an_interventions_time_and_size_are_searched_and_impossible_ones_are_counted(mode, tmp_path):
    scenario, stem = SMALL.with_settings({"timing.mode": mode}), "arms.new.interventions.0."
    ranges = {f"{stem}at": [0, 8], f"{stem}until": [1, 9], f"{stem}set.policy.top_k": [1, 3]}
    arms = {"old": {"policy.beta": 2}, "new": [abm.at(2, {"policy.top_k": 5}, until=6)]}
    results = run(search(scenario, ranges=ranges, arms=arms, trials=8), tmp_path)
    start, end, k = results.best.values()
    assert isinstance(start, int) == (mode == "rounds")
    trials = results.trials()
    impossible = trials[f"{stem}until"] <= trials[f"{stem}at"]
    assert impossible.any()
    assert trials["failure"].notna().equals(impossible)
    assert f"{impossible.sum()} of the 8 trials failed" in " ".join(findings.caveats(results._data))
    expected = by_hand(scenario, {"interventions": [abm.at(start, {"policy.top_k": k}, until=end)]}, 1)
    assert trials["user_division"].min() == expected[0, 0]
    assert abm.Study.load(tmp_path / "best.toml").scenario_of("old").policy.beta == 2


def test_a_policy_that_empties_the_platform_cannot_win_and_the_control_measures_churn_too(tmp_path):
    given = {"ranges": {"creators.viability": {"choices": [0.5, 1000]}}, "replicates": 2}
    scenario = SMALL.with_settings({"creators.patience": 2})
    constraints = {"creator_count": {"at_most": 2, "of": "control"}}
    results = run(search(scenario, constraints=constraints, **given), tmp_path)
    assert results.best == {"creators.viability": 0.5}
    assert "1 of the 2 trials could not win" in " ".join(findings.caveats(results._data))


def test_a_groups_measure_and_a_learned_recommender_can_be_searched(tmp_path):
    scenario = SMALL.with_settings({"users.groups": {"a": {"share": 0.5}, "b": {"share": 0.5}}})
    ranges = {"recommender.kind": ["oracle", "popularity"], "users.groups.a.activity": {"choices": [0.5, 1]}}
    given = {"maximize": "like_rate[a]", "summaries": {"like_rate[a]": "final"}, "ranges": ranges}
    for _, row in run(search(scenario, **given), tmp_path).trials().iterrows():
        history = abm.Model(scenario.with_settings(row[list(ranges)].to_dict() | {"record.every": 1})).run()
        assert row["like_rate[a]"] == history["like_rate[a]"].iloc[-1]


def test_the_search_comes_within_two_percent_of_a_known_optimum():
    assert -1e-9 <= StillPlatform(seed=0, replicates=1).searched(keys=4, trials=64) <= 0.02
