"""A calibration from its file to the study that draws from it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import abm
from abm.cli import app
from abm.scenarios.calibration.calibration_runner import CalibrationRunner
from abm.scenarios.study.since_calibration import changed_since_calibration
from tests.scenarios.calibration.calibrations import ERROR_OF_THE_RATE, ONE_THEORY, RATE, loaded, run
from tests.visualizations.report.studies import effect

pytestmark = pytest.mark.xdist_group("calibration")
TARGET = {"measure": "user_mean[x]", "time": 2, "value": 0.36, "error": 0.016}


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    return run(loaded(folder), folder / "out")


def test_the_estimate_is_the_closed_form_and_a_key_without_effect_is_free(line):
    rate, beta = line.estimates.values()
    margin = 1.96 * ERROR_OF_THE_RATE
    assert [rate["low"], rate["value"], rate["high"]] == pytest.approx(
        [RATE - margin, RATE, RATE + margin], abs=0.003
    )
    assert (rate["status"], beta["status"]) == ("pinned down", "not pinned down")


def test_a_theory_that_cannot_reach_the_target_is_ruled_out(line):
    assert line.theories().values.tolist() == [["persuasion", True, 1], ["assimilation", False, 0]]
    assert line.targets()["verdict"].tolist() == ["met", "out of reach"]
    assert set(line.accepted()["theory"]) == {"persuasion"}


def test_an_effect_is_predicted(line):
    assert line.predictions()["predicted"].item() == pytest.approx(0.8**4 - 0.8**2, abs=0.005)


def test_a_study_draws_accepted_settings_jointly_and_keeps_their_doubt(line):
    results = line.study({"replicates": 40}).run(workers=1)
    draws = results.draws()
    assert len(draws.merge(line.accepted().drop_duplicates())) == 40
    ends = results.measures().query("time == 4 and arm == 'baseline'")["user_mean[x]"]
    np.testing.assert_allclose(ends, 1 - (1 - draws["users.rate"]) ** 4, atol=1e-9)
    found = effect(results, "user_mean[x]", arm="no-feed")
    slope = 4 * 0.8**3 - 2 * 0.8
    assert (found["high"] - found["low"]) / 2 == pytest.approx(2.02 * slope * ERROR_OF_THE_RATE, rel=0.3)
    scenario = line.study().scenario_of("baseline", theory="persuasion")
    assert abm.Model(scenario, replicate=3).settings.users.rate == draws["users.rate"][3]


def test_a_key_that_is_set_is_no_longer_drawn_and_an_edited_value_is_refused(line, tmp_path):
    results = line.study({"replicates": 2, "users.rate": 0.5}).run(workers=1)
    assert set(results.measures().query("time == 2")["user_mean[x]"]) == {0.75}
    text = (line.folder / "scenario.toml").read_text()
    edited = text.replace(f"rate = {line.record['central']['users.rate']}", "rate = 0.5")
    (tmp_path / "edited.toml").write_text(edited)
    (tmp_path / "calibration.json").write_bytes((line.folder / "calibration.json").read_bytes())
    with pytest.raises(abm.InputError, match=r"users\.rate was changed"):
        abm.Study.load(tmp_path / "edited.toml")


def test_a_study_warns_if_its_platform_is_not_the_calibrated_one(line, capsys):
    assert not changed_since_calibration(line.study({"duration": 9, "users.rate": 0.5, "users.noise": 0}))
    changed = line.study({"replicates": 2, "users.noise": 0.1})
    (warning,) = changed_since_calibration(changed)
    changed.run(workers=1)
    assert "users.noise" in warning and warning in capsys.readouterr().err


@pytest.mark.parametrize("theory", ["assimilation", "anchored"])
def test_a_study_cannot_draw_under_a_theory_that_was_ruled_out_or_not_tried(line, theory):
    with pytest.raises(abm.InputError, match=theory):
        line.study({"theories": [theory]})


def test_killed_on_two_workers_and_finished_on_one_it_gives_the_same_answer(line, tmp_path):
    file, out = line.folder.with_name("line.toml"), tmp_path / "out"
    command = [Path(sys.executable).with_name("abm"), "calibrate", file, "--workers", "2", "--out", out]
    with subprocess.Popen(command, start_new_session=True) as process:
        while not list(out.glob("waves/2/runs/[0-9]*.npz")):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    result = CliRunner().invoke(app, ["calibrate", str(file), "--workers", "1", "--out", str(out)])
    assert "Reusing 80 finished runs" in result.stderr
    assert abm.CalibrationResults(out).record == line.record
    pd.testing.assert_frame_equal(pd.read_csv(out / "accepted.csv"), line.accepted())
    assert {each.stem for each in out.glob("figures/*")} == {"targets", "accepted", "pairs"}


def test_another_calibration_and_a_damaged_file_are_refused(line, tmp_path):
    text = (line.folder / "calibration.json").read_text()
    with pytest.raises(abm.InputError, match="different calibration"):
        run(loaded(tmp_path, {"seed": 1}), line.folder)
    assert (line.folder / "calibration.json").read_text() == text
    for changed, message in (
        (text.replace("0.36", "0.37", 1), "damaged"),
        (text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
    ):
        (tmp_path / "calibration.json").write_text(changed)
        with pytest.raises(abm.InputError, match=message):
            abm.CalibrationResults(tmp_path)


def test_a_choice_a_whole_number_and_an_interventions_time_are_found(tmp_path):
    """The target is met by two rounds at a rate of 0.2, and by nothing else here."""
    changes = {
        "calibrate.ranges.users.rate": {"choices": [0.05, 0.2, 0.5]},
        "calibrate.ranges.arms.no-feed.interventions.0.at": [1, 3],
        "calibrate.targets": [TARGET | {"time": 4, "arm": "no-feed"}],
        "calibrate.predictions": [],
        "calibrate.samples": 30,
    }
    found = run(loaded(tmp_path, ONE_THEORY | changes), tmp_path / "out")
    assert found.estimates["users.rate"]["value"] == 0.2
    start = found.estimates["arms.no-feed.interventions.0.at"]
    assert (start["low"], start["high"]) == (2, 2)
    events = found.study({"replicates": 2}).run(workers=1).events()
    assert events["time"].tolist() == [2, 2]


def test_targets_in_conflict_give_a_warning_and_no_scenario(tmp_path):
    targets = [TARGET, TARGET | {"time": 4, "value": 0.2}]
    with pytest.warns(abm.Caveat):
        found = loaded(tmp_path, ONE_THEORY | {"calibrate.targets": targets}).run(tmp_path / "out", workers=1)
    assert found.targets()["verdict"].tolist() == ["in conflict"] * 2
    assert found.estimates["users.rate"]["value"] is None
    assert {each.name for each in found.folder.glob("*.[ht][to]ml")} == {"report.html"}
    with pytest.raises(abm.InputError, match="No setting"):
        found.study()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"calibrate.ranges.users.rate": [0.5, 0.1]}, "users.rate"),
        ({"calibrate.ranges.users.rate": [0, 2]}, "users.rate"),
        ({"calibrate.ranges.users.rte": [0, 1]}, "users.rte"),
        ({"calibrate.ranges.seed": [0, 9]}, "seed"),
        ({"calibrate.targets": [TARGET | {"measure": "divison"}]}, "divison"),
        ({"calibrate.targets": [TARGET | {"time": 5}]}, "beyond"),
        ({"calibrate.targets": [TARGET | {"time": 1.5}]}, "whole"),
        ({"calibrate.targets": [TARGET | {"against": "other"}]}, "other"),
        ({"calibrate.targets": [TARGET | {"error": -1}]}, "error"),
        ({"calibrate.predictions": [{"measure": "unpredictability"}]}, "fixed_catalogue"),
        ({"calibrate.targets": []}, "targets"),
        ({"sweep.users.noise": [0, 1]}, "sweep"),
        ({"users.rate": 0.3}, "calibrated"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(changes, cause, tmp_path):
    with pytest.raises(abm.InputError, match=cause):
        CalibrationRunner(loaded(tmp_path, changes)._problem)
