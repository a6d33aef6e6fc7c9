"""Everything after the runs, for a study in a flat space."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.visualizations.figures.study_figures import study_figures
from abm.visualizations.report.methods.method import method
from tests.visualizations.report.studies import said

ARMS = {"none": {"policy.slate": 0}, "feed": {}}


def scenario(low=1, high=7, axes=("x",), **keys):
    means = {"a": low + 0.2 * (high - low), "b": low + 0.8 * (high - low)}
    groups = {name: {"mean": [mean] * len(axes), "spread": 0.05} for name, mean in means.items()}
    return abm.Scenario(
        duration=10,
        axes=axes,
        space={"kind": "flat"},
        data={"position_range": [low, high]},
        users={"count": 30, "groups": groups},
        creators={"count": 10},
    ).with_settings(keys)


def run(scenario, **plan):
    return abm.Study(scenario, **{"replicates": 3} | plan).run(workers=1, progress=False)


@pytest.mark.parametrize("axes", [["x"], ["x", "y"]])
def test_every_table_and_figure_is_made_on_the_files_scale(axes):
    results = run(scenario(11, 17, axes, **{"record.graphs": 5}), sweep={"policy.slate": [0, 1]})
    for name in (
        "tidy",
        "runs",
        "means",
        "outcomes",
        "endings",
        "effects",
        "comparisons",
        "curves",
        "networks",
    ):
        assert len(getattr(results, name)())
    assert "user_division" in results.frontier()
    assert not {"time_to_polarization", "polarized", "bi-polarized"} & {*results.runs(), *results.outcomes()}
    assert results._data.focus[: len(axes)] == [f"user_gap[{axis}]" for axis in axes]
    figures = {name: each.draw() for name, each in study_figures(results._findings, []).items()}
    assert "sphere" not in figures
    for name in ("positions", "population"):
        assert figures[name].axes[0].get_xlim() == pytest.approx((11, 17), abs=0.5)
    with pytest.raises(abm.InputError, match="flat"):
        results.report(gif=True)


def test_verdicts_and_endings_do_not_depend_on_the_unit():
    usual, tiny = (run(scenario(*ends), arms=ARMS, replicates=6) for ends in ((1, 7), (0, 6e-6)))
    verdicts = ["measure", "summary", "clear", "direction"]
    assert usual.effects().query("measure == 'user_gap[x]'")["clear"].any()
    pd.testing.assert_frame_equal(usual.comparisons()[verdicts], tiny.comparisons()[verdicts])
    pd.testing.assert_frame_equal(usual.endings(), tiny.endings())


@pytest.mark.parametrize("snapshots", [0, 3])
@pytest.mark.parametrize(("impact", "ending"), [("bounded", "two heaps"), ("constant", "one heap")])
def test_friends_alone_end_as_their_rule_says(impact, ending, snapshots):
    keys = {"policy.slate": 0, "friends.network": "complete", "friends.influence": 1, "duration": 100}
    results = run(scenario(**keys | {"users.impact": impact, "record.snapshots": snapshots}))
    assert set(results.runs()["user_ending"]) == {ending}
    assert results._data.summaries[results._data.focus].notna().all(axis=None)
    assert "β" not in str(method(results._data))


def test_a_feed_is_not_judged_against_the_quality_of_no_feed():
    arms = ARMS | {"later": {"set": {"policy.slate": 0}, "interventions": [abm.at(5, {"policy.slate": 1})]}}
    results = run(scenario(), arms=arms)
    levels = results.means().query("measure == 'recommendation_relevance'").dropna(subset="mean")
    assert set(levels["arm"]) == {"feed", "later"}
    assert not results.effects().query("measure == 'recommendation_relevance'")["pairs"].any()


def test_positions_from_before_the_end_give_no_ending():
    results = run(scenario(**{"record.snapshots": [0]}), period=(0, 5))
    assert set(results.runs()["user_ending"]) == {"unrecorded"}


def test_a_surveys_report_has_its_groups_and_a_distribution_for_each_theory():
    survey = pd.DataFrame({"x": np.arange(14) % 7 + 1, "group": ["north", "south"] * 7})
    keys = {"duration": 5, "axes": ["x"], "users.positions": survey, "data.position_range": [1, 7]}
    results = run(abm.Scenario(**keys | {"users.count": 23}), arms=ARMS, theories=["persuasion", "anchored"])
    assert all(fact in said(results, "setup") for fact in ("23", "north", "south"))
    limits = [panel.get_xlim() for panel in results.figure("distributions").axes]
    assert limits == [pytest.approx((1, 7), abs=0.2)] * 2


def test_sensitivity_has_a_default_measure_and_its_file(tmp_path):
    plan = {"method": "morris", "samples": 2, "ranges": {"policy.beta": [0, 5], "users.rate": [0.01, 0.2]}}
    results = abm.Study(scenario(), sensitivity=plan).run(tmp_path, workers=1, progress=False)
    assert results.sensitivity().equals(results.sensitivity("user_division"))
    assert "user_gap[x]" in set(pd.read_csv(tmp_path / "sensitivity.csv")["measure"])


def test_a_search_is_reported(tmp_path):
    pytest.importorskip("optuna")
    search = abm.Search(
        scenario(), minimize="user_gap[x]", ranges={"policy.beta": [0, 5]}, trials=3, replicates=2
    )
    search.run(tmp_path, workers=1, progress=False)
    assert (tmp_path / "report.html").is_file()


def test_an_environment_observes_on_the_files_scale():
    pytest.importorskip("gymnasium")
    environment = abm.Environment(scenario(), {"policy.beta": [0, 5]}, "user_mean[x]", every=5)
    environment.reset(seed=0)
    observation, reward, _, _, info = environment.step(environment.action_for({"policy.beta": 1}))
    assert observation in environment.observation_space
    assert reward == info["measures"]["user_mean[x]"] == pytest.approx(environment.model.tastes.mean())
