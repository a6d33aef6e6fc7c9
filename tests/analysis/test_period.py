"""The judged period, and the summaries of measures that count visits."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abm
from abm.scenarios.running import job
from tests.visualizations.report.studies import SMALL, TOP_2, run

BUSY = {
    "duration": 60,
    "users.groups": {"a": {}, "b": {}},
    "users.frustration": 0.02,
    "users.follow_chance": 0.2,
    "creators.arrival_rate": 0.1,
    "creators.quality_spread": 1,
    "policy.slate": 2,
    "policy.exposure_floor": 0.2,
}
SAMPLES = Path(__file__).parents[1] / "samples"


def gini(amounts):
    return abs(amounts[:, None] - amounts).mean() / (2 * amounts.mean())


def level(results, measure, summary="time_mean"):
    return results.means().query("measure == @measure and summary == @summary")["mean"].tolist()


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
def test_no_summary_of_a_count_depends_on_the_records(mode):
    arms = {"a": [], "b": [abm.at(13, {"policy.slate": 4, "policy.beta": 5})]}
    found = []
    for every in (1, 7, 25):
        results = run(BUSY | {"record.every": every, "timing.mode": mode}, arms=arms, replicates=2)
        effects = results.effects()
        counted = effects[effects["measure"].map(results._data.columns.counts_visits)]
        found.append(counted.drop(columns="clear"))
    assert {"attention_gini", "followed_share", "like_rate[b - a]"} <= set(found[0].dropna()["measure"])
    assert found[0].equals(found[1]) and found[0].equals(found[2])


@pytest.mark.parametrize(("period", "start", "end"), [(None, 13, 60), (0, 0, 60), ([20, 40], 20, 40)])
def test_a_count_is_that_of_the_periods_impressions_and_a_level_its_mean(period, start, end):
    settings = {"duration": 60, "policy.slate": 3, "users.frustration": 0.03, "record.impressions": True}
    arms = {"a": [abm.at(13, {"policy.beta": 5})]}
    results = run(settings | {"record.every": 1}, arms=arms, replicates=1, period=period)
    log = results.impressions().query("@start <= time < @end")
    assert level(results, "like_rate") == pytest.approx([log["liked"].mean()])
    assert level(results, "attention_gini") == pytest.approx(
        [gini(log.groupby("creator")["consumed"].sum().to_numpy())]
    )
    assert level(results, "like_rate", "final") == pytest.approx(
        [log.query("time == @end - 1")["liked"].mean()]
    )
    division = results.measures().query("@start <= time <= @end")["user_division"]
    assert level(results, "user_division") == pytest.approx([np.trapezoid(division) / (end - start)])
    assert level(results, "user_division", "final") == [division.iloc[-1]]


def test_the_followed_share_covers_every_unit_of_the_period():
    results = run({"duration": 30, "users.follow_chance": 0.3, "record.every": 1}, replicates=1)
    assert level(results, "followed_share") == pytest.approx([results.measures()["followed_share"].mean()])


@pytest.mark.parametrize(
    ("plan", "start"),
    [
        ({}, 0),
        ({"arms": TOP_2}, 10),
        ({"arms": TOP_2, "sweep": {"arms.top-2.interventions.0.at": [30, 20]}}, 20),
        ({"arms": TOP_2, "sweep": {"policy.beta": [1, 2]}, "theories": "all"}, 10),
        ({"arms": TOP_2 | {"sharp": {"policy.beta": 3}}}, 0),
        ({"arms": {"a": [], "b": {"attack.kind": "random", "attack.start": 7}}}, 7),
        ({"arms": {"a": [], "b": [abm.at(200, {"policy.beta": 3})]}}, 0),
    ],
)
def test_the_period_starts_when_versions_can_first_differ(plan, start):
    assert abm.Study(SMALL, **plan)._period == (start, None)


@pytest.mark.parametrize("period", [200, [30, 20], [0, 220], [0, 30], 2.5, -1, "late"])
def test_an_impossible_period_is_refused(period):
    with pytest.raises(abm.InputError, match="period"):
        abm.Study(SMALL, period=period)


def test_a_run_that_ended_early_has_only_the_values_that_could_not_change():
    def ban_all(model):
        model.remove(model.creators)

    results = run({"users.leave_rate": 0.01}, arms={"a": [], "b": [abm.at(26, ban_all)]}, replicates=2)
    assert set(results.effects().query("pairs > 0")["measure"]) == {
        "welfare",
        "creator_count",
        "creator_retention",
    }
    earlier = run({"users.leave_rate": 0.01}, arms={"a": [], "b": [abm.at(26, ban_all)]}, period=[0, 20])
    assert (earlier.effects().query("measure == 'user_division'")["pairs"] == 6).all()


def test_another_period_is_counted_in_the_same_folder(tmp_path):
    def study(period):
        return abm.Study(SMALL, arms=TOP_2, replicates=2, period=period)

    study(None).run(tmp_path, workers=1)
    for period in (100, 0, None):
        assert study(period).run(tmp_path, workers=1).effects().equals(study(period).run(workers=1).effects())
        assert abm.Study.load(tmp_path / "scenario.toml")._period == study(period)._period


def test_a_run_that_goes_on_from_a_checkpoint_keeps_its_counts(tmp_path, monkeypatch):
    study, save = abm.Study(SMALL.with_settings(BUSY), arms={"a": TOP_2["top-2"]}), abm.Model._save

    def save_and_stop(model, *arguments):
        save(model, *arguments)
        if model.time > 20:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(job, "CHECKPOINT_SECONDS", 0)
        patched.setattr(abm.Model, "_save", save_and_stop)
        study.run(tmp_path, workers=1)
    assert 20 < abm.Model.load(tmp_path / "runs/0-0.checkpoint").time < 60
    assert study.run(tmp_path, workers=1).means().equals(study.run(workers=1).means())


def test_an_older_folder_is_corrected_when_it_is_resumed_and_never_mixed(tmp_path, capsys):
    folder = shutil.copytree(SAMPLES / "results-2", tmp_path / "results")
    study = abm.Study.load(SAMPLES / "scenario-for-format-2.toml")
    assert "corrected" in abm.Results(folder).report().read_text("utf-8")
    pd.testing.assert_frame_equal(study.run(folder, workers=1).effects(), study.run(workers=1).effects())
    assert "corrected" in capsys.readouterr().err
    assert "corrected" not in (folder / "report.html").read_text("utf-8")
    (folder / "runs/corrected/0-0.npz").unlink()  # as if the correction had been interrupted
    assert len(abm.Results(folder).runs()) == 7
    for path in (SAMPLES / "results-2/runs").iterdir():
        assert path.read_bytes() == (folder / "runs" / path.name).read_bytes()
