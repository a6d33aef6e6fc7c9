"""What an earlier release stored still opens, whole. The files in samples/ are never rewritten."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import abm
from abm.cli import app
from abm.visualizations.report import fit_findings
from tests.samples import own_code

SAMPLES = Path(__file__).parent / "samples"
BY_NORMS = {"recommender.scaling": "norms"}
"""The default when the samples of format 1 were made."""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES / "results-1", tmp_path / "results")


def assert_as_stored(table, name, rows="arm == arm"):
    stored = pd.read_csv(SAMPLES / "results-1" / f"{name}.csv").query(rows).reset_index(drop=True)
    stored = stored.drop(columns=[key for key in ("arm", "replicate") if key not in table], errors="ignore")
    pd.testing.assert_frame_equal(table[stored.columns], stored, check_dtype=False, atol=1e-9)


@pytest.mark.parametrize("file", ["scenario-1.toml", "results-1/scenario.toml"])
def test_a_scenario_gives_the_numbers_that_it_gave(file):
    assert_as_stored(abm.Study.load(SAMPLES / file, BY_NORMS).run(workers=1).measures(), "measures")


def test_a_result_folder_opens_with_its_effects_agents_and_graphs(folder):
    results = abm.Results(folder)
    assert_as_stored(results.measures(), "measures")
    assert_as_stored(results.effects(), "effects")
    assert results.events()["action"].tolist() == ["set", "revert"] * 2
    assert set(results.agents()["group"].dropna()) == {"many", "few"}
    assert results.graph().size("weight") >= 8


def test_a_result_folder_is_extended_and_its_files_are_left_as_they_are(folder):
    before = {path: path.stat().st_mtime_ns for path in folder.glob("runs/*")}
    results = abm.Study.load(SAMPLES / "scenario-1.toml", {"replicates": 3} | BY_NORMS).run(folder, workers=1)
    assert len(results.runs()) == 6
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_a_result_folder_from_before_a_correction_is_not_mixed_with_new_runs(folder):
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    with pytest.raises(abm.InputError, match="corrected"):
        abm.Study.load(SAMPLES / "scenario-1.toml", {"replicates": 3}).run(folder, workers=1)
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_a_checkpoint_goes_on_to_the_numbers_of_its_run():
    model = abm.Model.load(SAMPLES / "checkpoint-1.npz")
    assert model.time == 3
    assert_as_stored(model.run(), "measures", "arm == 'changed' and replicate == 0")


def test_an_evaluation_is_written_as_it_was(tmp_path, monkeypatch):
    stored = SAMPLES / "evaluation-1"
    monkeypatch.chdir(stored)
    options = ["--recommender", "popularity", "--attack", "random", "--out", str(tmp_path)]
    assert CliRunner().invoke(app, ["evaluate", "plays.csv", *options]).exit_code == 0
    table = pd.read_csv(stored / "evaluation.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "evaluation.csv")[table.columns], table)
    new, old = (json.loads((each / "evaluation.json").read_bytes()) for each in (tmp_path, stored))
    assert old.keys() <= new.keys()


@pytest.mark.parametrize("name", ["fit-1", "fit-2"])
def test_a_fit_opens_and_its_scenario_starts_where_its_log_ended(name):
    fit = abm.Fit.load(SAMPLES / name)
    stored = json.loads((fit.folder / "fit.json").read_bytes())
    assert (fit.estimates, fit.drift_detected) == (stored["estimates"], True)
    assert fit.held_out()["loss"].to_dict() == stored["held_out"]["losses"]
    model = abm.Model(abm.Study.load(fit.folder / "scenario.toml").scenario)
    agents = pd.read_csv(fit.folder / "agents.csv", dtype={"id": str})
    assert [each.id for each in (*model.users, *model.creators)] == agents["id"].tolist()
    np.testing.assert_allclose(np.r_[model.tastes, model.styles], agents.filter(like="end_"), atol=1e-6)
    qualities = [creator.quality for creator in model.creators]
    np.testing.assert_allclose(qualities, agents.query("kind == 'creator'")["offset"], atol=1e-6)
    assert model.settings.users.rate != fit.estimates["users.rate"]["value"]
    assert model.run()["time"].max() == stored["log"]["span"]


@pytest.mark.parametrize(("name", "warnings"), [("fit-1", 1), ("fit-2", 0)])
def test_a_fit_gets_its_report_again_with_a_warning_if_the_estimator_was_corrected(name, warnings, tmp_path):
    folder = shutil.copytree(SAMPLES / name, tmp_path / name)
    assert CliRunner().invoke(app, ["report", str(folder)]).exit_code == 0
    assert (folder / "figures" / "shuffled.png").exists()
    assert len(fit_findings.caveats(abm.Fit.load(folder).record)) == warnings


def test_no_sample_needs_pickle():
    archives = list(SAMPLES.rglob("*.npz"))
    assert len(archives) >= 7
    for path in archives:
        with np.load(path, allow_pickle=False) as arrays:
            for name, member in arrays.items():  # the impression log is plain bytes
                assert isinstance(member, bytes) if name.startswith("file") else not member.dtype.hasobject


def test_a_result_folder_made_with_own_code_is_checked_and_extended(tmp_path):
    folder = shutil.copytree(SAMPLES / "results-1-own-code", tmp_path / "results")
    stored = (folder / "runs/0-0.npz").read_bytes()
    with pytest.raises(abm.InputError, match="other numbers"):
        own_code.study(factor=3).run(folder, workers=1)
    assert len(own_code.study(replicates=2).run(folder, workers=1).runs()) == 2
    assert (folder / "runs/0-0.npz").read_bytes() == stored


def test_a_result_folder_of_format_2_opens_and_is_extended(tmp_path):
    folder = shutil.copytree(SAMPLES / "results-2", tmp_path / "results")
    stored = {path: path.read_bytes() for path in folder.glob("runs/*")}
    results = abm.Results(folder)
    for name in ("measures", "effects"):
        table = pd.read_csv(folder / f"{name}.csv")
        pd.testing.assert_frame_equal(
            getattr(results, name)()[table.columns], table, check_dtype=False, atol=1e-9
        )
    assert results.impressions()["time"].nunique() == 8
    assert len(abm.Study.load(SAMPLES / "scenario-for-format-2.toml").run(folder, workers=1).runs()) == 8
    assert {path: path.read_bytes() for path in stored} == stored


def test_a_checkpoint_of_format_2_goes_on_to_the_numbers_of_its_run():
    history = abm.Model.load(SAMPLES / "checkpoint-2.npz").run()
    stored = pd.read_csv(SAMPLES / "results-2/measures.csv").query(
        "arm == 'changed' and theory == 'stubborn'"
    )
    stored = stored.drop(columns=["arm", "theory", "replicate"])
    np.testing.assert_allclose(history[stored.columns], stored, atol=1e-9)


@pytest.mark.parametrize("version", [3, 4])
def test_a_result_folder_opens_with_its_comparisons_and_is_extended(version, tmp_path):
    folder = shutil.copytree(SAMPLES / f"results-{version}", tmp_path / "results")
    stored = {path: path.stat().st_mtime_ns for path in folder.glob("runs/*")}
    results = abm.Results(folder)
    for name in ("measures", "effects", "comparisons"):
        table = pd.read_csv(folder / f"{name}.csv").dropna(axis=1)
        found = getattr(results, name)()[table.columns]
        pd.testing.assert_frame_equal(found, table, check_dtype=False, atol=1e-9)
    longer = abm.Study.load(SAMPLES / f"scenario-for-format-{version}.toml", {"replicates": 3})
    assert len(longer.run(folder, workers=1).runs()) == 6
    assert {path: path.stat().st_mtime_ns for path in stored} == stored


@pytest.mark.parametrize("start", ["positions", "interactions"])
def test_a_checkpoint_of_format_2_that_started_from_a_file_goes_on_as_it_did(start):
    history = abm.Model.load(SAMPLES / "from-files-2" / f"{start}.npz").run()
    stored = pd.read_csv(SAMPLES / "from-files-2" / f"{start}.csv")
    np.testing.assert_allclose(history[stored.columns], stored, atol=1e-9)


@pytest.mark.parametrize("version", [3, 4])
def test_a_later_checkpoint_goes_on_to_the_numbers_of_its_run(version):
    history = abm.Model.load(SAMPLES / f"checkpoint-{version}.npz").run()
    stored = pd.read_csv(SAMPLES / f"results-{version}/measures.csv").query(
        "arm == 'changed' and replicate == 0"
    )
    stored = stored.drop(columns=["arm", "replicate"])
    np.testing.assert_allclose(history[stored.columns], stored, atol=1e-9)


@pytest.mark.torch
def test_a_recommender_of_format_2_with_its_own_module_trains_on():
    from tests.abm.recommenders.logs import two_camps
    from tests.samples.own_module import Biases

    recommender = abm.load_recommender(SAMPLES / "recommender-2-own-module.npz", code=[Biases])
    recommender.fit(two_camps(6, 4), 1)
    expected = np.loadtxt(SAMPLES / "recommender-2-next-scores.csv")
    np.testing.assert_allclose(recommender.scores([0])[0].detach(), expected, atol=1e-6)


def test_a_calibration_opens_and_its_study_draws_what_it_drew():
    calibration = abm.CalibrationResults(SAMPLES / "calibration-1")
    accepted = pd.read_csv(calibration.folder / "accepted.csv")
    pd.testing.assert_frame_equal(calibration.accepted(), accepted)
    draws = calibration.study({"replicates": 3}).run(workers=1).draws()
    pd.testing.assert_frame_equal(draws, pd.read_csv(calibration.folder / "draws.csv"))
