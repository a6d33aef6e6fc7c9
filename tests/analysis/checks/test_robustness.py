"""A study repeated over its assumptions, and a sensitivity analysis of its effect."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.analysis.checks.turning_points import best_cut
from abm.scenarios.study.assumptions import Assumptions
from tests.analysis.checks.line import LINE

STILL = LINE.with_settings({"creators.rate": 0})
ARMS = {"feed": [], "head start": {"policy.slate": 0, "users.groups.all.mean": [0.2]}}
TURN = 1 - 0.8**0.25
"""The head start is ahead by 0.2 − (1 − (1 − rate)⁴), which is 0 at this rate."""
TWO_ARMS = {"a": [], "b": [abm.at(30, {"policy.top_k": 5})]}
USUAL = {"users.rate", "creators.rate", "dimensions", "users.like_sharpness"}
USUAL |= {"users.count", "creators.count", "duration"}


def checked(replicates, folder=None, robustness=True):
    study = abm.Study(STILL, arms=ARMS, focus=["user_mean[x]"], replicates=replicates, robustness=robustness)
    return study.run(folder, workers=1, progress=False)


def test_the_share_and_the_turning_point_are_those_of_the_closed_form(tmp_path, capsys):
    results = checked(16, tmp_path)
    tried = pd.read_csv(tmp_path / "assumptions.csv")
    np.testing.assert_allclose(tried["effect"], (1 - tried["users.rate"]) ** 4 - 0.8, atol=1e-9)
    found = results.robustness().iloc[0]
    assert found[["direction", "settings", "key", "share_below", "share_above"]].tolist() == [
        *("falls", 40, "users.rate", 0, 1)
    ]
    assert found["share"] == pytest.approx(np.log(0.3 / TURN) / np.log(60), abs=0.04)
    assert found["at"] == pytest.approx(TURN, rel=0.12)
    assert len(list(tmp_path.glob("robustness/*/runs/*"))) == 5 * len(list(tmp_path.glob("runs/*")))
    assert (tmp_path / "figures/robustness.png").exists()
    again = abm.Study.load(tmp_path / "scenario.toml", {"robustness.samples": 41}).run(tmp_path, workers=1)
    assert "Reusing 160 finished runs" in capsys.readouterr().err
    pd.testing.assert_frame_equal(again.assumptions()[:40], results.assumptions())


def test_a_range_of_ones_own_takes_the_place_of_the_usual_one():
    ranges = {"users.rate": [0.1, 0.2], "users.like_sharpness": "off", "policy.beta": {"choices": [1, 2]}}
    results = checked(2, robustness={"ranges": ranges})
    assert list(results.assumptions()) == ["arm", "setting", "users.rate", "policy.beta", "effect"]
    assert results.robustness()[["share", "key"]].values.tolist() == [[1, None]]


@pytest.mark.parametrize(
    ("changes", "plan", "kept"),
    [
        ({}, {}, set()),
        ({"users.rate": 0.2, "duration": 50}, {}, {"users.rate", "duration"}),
        ({}, {"sweep": {"dimensions": [3, 4]}}, {"dimensions"}),
        ({}, {"theories": {"slow": {"creators.rate": 0.01}}}, {"creators.rate"}),
        (
            {},
            {"arms": {"a": [], "b": [abm.at(5, {"users.rate": 0}, who=[70])]}},
            {"users.rate", "users.count"},
        ),
        ({"users.fixed_dimensions": 5}, {}, {"dimensions"}),
        (
            {"data.interactions": "a.csv"},
            {},
            {"dimensions", "users.like_sharpness", "users.count", "creators.count"},
        ),
    ],
)
def test_what_the_study_sets_or_reads_is_not_varied(changes, plan, kept):
    plan = {"arms": TWO_ARMS, "replicates": 2, "robustness": True} | plan
    assumptions = Assumptions(abm.Study(abm.Scenario(**changes), **plan))
    assert (assumptions.left_alone.keys(), assumptions.ranges.keys()) == (kept, USUAL - kept)


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"arms": {}}, "two arms"),
        ({"replicates": 1}, "replicates"),
        ({"robustness": {"ranges": {"duration": [20, 60]}}}, "from 30 on"),
        ({"robustness": {"ranges": {"users.rate": [0, 2]}}}, "users.rate"),
        ({"robustness": {"ranges": {"policy.beta": [0, 2]}}, "sweep": {"policy.beta": [1, 2]}}, "sweep"),
        ({"robustness": {"ranges": dict.fromkeys(USUAL, "off")}}, "nothing to vary"),
        ({"robustness": "maybe"}, "robustness"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(plan, cause, tmp_path):
    with pytest.raises(abm.InputError, match=cause):
        abm.Study(**{"arms": TWO_ARMS, "replicates": 2, "robustness": True} | plan).run(tmp_path)
    assert not list(tmp_path.iterdir())


def test_chance_alone_seldom_makes_an_assumption_matter():
    rng = np.random.default_rng(0)
    cuts = [
        best_cut({key: rng.random(20).tolist() for key in "abc"}, rng.random(20) < 0.6) for _ in range(80)
    ]
    assert np.mean([cut.p <= 0.05 for cut in cuts]) < 0.11
    assert 0.4 < np.mean([cut.p for cut in cuts]) < 0.75


def test_a_key_that_moves_both_arms_alike_ranks_for_the_levels_and_not_for_the_effect():
    scenario = STILL.with_settings(
        {"record.measures": {"sum": lambda x: x.settings.policy.beta + x.tastes.mean()}}
    )
    ranges = {"policy.beta": [0, 5], "users.rate": [0.0, 0.2]}
    study = abm.Study(scenario, arms=ARMS, sensitivity={"ranges": ranges, "samples": 4}, focus=["sum"])
    results = study.run(workers=1)
    levels, effects = (
        results.sensitivity("sum", of_effects=each).query("index == 'mu_star'") for each in (False, True)
    )
    assert levels.query("key == 'policy.beta'")["value"].tolist() == pytest.approx([5, 5])
    assert effects["arm"].tolist() == ["head start"] * 2
    of_the_rate = levels.query("key == 'users.rate' and arm == 'feed'")["value"].item()
    assert effects["value"].tolist() == pytest.approx([0, of_the_rate], abs=1e-9)
