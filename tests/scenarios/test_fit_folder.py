"""A fit's folder: finishing it after an interruption, what it never replaces, and its report."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import abm
from abm.cli import app
from abm.scenarios import fit as fit_module
from abm.scenarios.running.folder_lock import locked
from tests.abm.fitting.sizes import QUICK

SAMPLE = Path(__file__).parents[1] / "samples" / "fit-1"
OPTIONS = [f"--set={key}={value}" for key, value in QUICK.items()]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def interrupt(*arguments):
    raise KeyboardInterrupt


@pytest.fixture
def log(fitted):
    return fitted.record["log"]["path"]


@pytest.fixture
def unfinished(fitted, tmp_path):
    """As a fit leaves its folder when it is killed after its first file."""
    (tmp_path / "fit").mkdir()
    shutil.copy(fitted.folder / "fit.json", tmp_path / "fit")
    return tmp_path / "fit"


def test_the_same_command_finishes_an_interrupted_fit_as_if_it_had_never_stopped(
    fitted, log, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    folder = Path("results", "fit-2")
    Path("results", "fit-1").mkdir(parents=True)  # perhaps of a fit that is under way
    with monkeypatch.context() as patch:
        patch.setattr(fit_module, "write_end_state", interrupt)
        stopped = command("fit", log, *OPTIONS)
    assert stopped.exit_code == 130 and f"kept in {folder}" in stopped.output
    assert list(contents(folder)) == ["fit.json"]
    assert command("fit", log, *OPTIONS).exit_code == 0
    finished, unbroken = contents(folder), contents(fitted.folder)
    assert finished.keys() == unbroken.keys()
    for name in finished.keys() - {"state.npz"}:  # a zip holds the time of its writing
        assert finished[name] == unbroken[name], name
    with np.load(folder / "state.npz") as ours, np.load(fitted.folder / "state.npz") as theirs:
        np.testing.assert_equal(dict(ours), dict(theirs))
    assert fit_module.FitRunner(log, QUICK).free_folder("fit") == Path("results", "fit-3")


def test_finishing_keeps_every_file_but_the_fits_own_drafts(log, unfinished):
    for name in ("scenario.toml", "notes.txt", ".draft-of-my-paper.txt"):
        (unfinished / name).write_text("mine")
    before = contents(unfinished)
    draft = unfinished / f".draft-{'0a' * 16}.npz"
    draft.write_text("half")
    abm.fit(log, QUICK, out=unfinished)
    after = contents(unfinished)
    assert before.items() <= after.items() and not draft.exists()
    assert {"state.npz", "agents.csv", "report.html"} <= after.keys()


def test_the_unfinished_folder_of_other_settings_or_another_log_is_left_alone(log, unfinished, tmp_path):
    before = contents(unfinished)
    shorter = tmp_path / "shorter.csv"
    shorter.write_text("".join(Path(log).read_text().splitlines(keepends=True)[:-1]))
    for path, settings in ((log, QUICK | {"seed": 5}), (shorter, QUICK)):
        with pytest.raises(abm.InputError, match=r"fit\.json exists already"):
            abm.fit(path, settings, out=unfinished)
    assert contents(unfinished) == before


def test_the_files_of_a_fit_with_other_numbers_are_never_mixed_in(log, unfinished):
    record = json.loads((unfinished / "fit.json").read_bytes())
    record["estimates"]["users.rate"]["value"] += 0.01
    (unfinished / "fit.json").write_text(json.dumps(record))
    before = contents(unfinished)
    with pytest.raises(abm.InputError, match="gives other numbers"):
        abm.fit(log, QUICK, out=unfinished)
    assert contents(unfinished) == before


@pytest.mark.parametrize(
    "name", ["fit.json", "scenario.toml", "state.npz", "agents.csv", "report.html", "figures"]
)
def test_a_users_own_file_is_refused_before_the_folder_is_touched(name, log, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(abm.InputError, match=f"{name} exists already"):
        abm.fit(log, QUICK, out=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_finished_fit_a_busy_folder_and_a_file_are_refused(fitted, log, unfinished):
    with pytest.raises(abm.InputError, match="exists already"):
        abm.fit(log, QUICK, out=fitted.folder)
    with locked(unfinished, "fit"), pytest.raises(abm.InputError, match="Another fit is running"):
        abm.fit(log, QUICK, out=unfinished)
    with pytest.raises(abm.InputError, match="Cannot write in"):
        abm.fit(log, QUICK, out=unfinished / "fit.json")


def test_a_fit_that_is_stopped_before_it_writes_leaves_no_folder(log, tmp_path, monkeypatch):
    monkeypatch.setattr(fit_module.Fitting, "run", interrupt)
    with pytest.raises(KeyboardInterrupt) as stopped:
        abm.fit(log, QUICK, out=tmp_path / "new" / "fit")
    assert "Run the same fit again" in stopped.value.__notes__[0]
    assert list(tmp_path.iterdir()) == []


def test_the_report_is_written_again_from_the_record_alone(fitted, unfinished):
    assert command("report", unfinished, "--format", "svg").exit_code == 0
    written = contents(unfinished)
    assert written["report.html"] == (fitted.folder / "report.html").read_bytes()
    assert {"figures/future.png", "figures/future.svg"} <= written.keys()


def test_the_stored_sample_gets_a_report_and_mistakes_are_explained(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "fit")
    for options, message in ((["--gif"], "no GIF"), (["--format", "bmp"], "no figure format")):
        with pytest.raises(abm.InputError, match=message):
            command("report", folder, *options)
    assert contents(folder) == contents(SAMPLE)
    command("report", folder)
    assert contents(SAMPLE).items() < contents(folder).items() and (folder / "report.html").is_file()
    record = json.loads((folder / "fit.json").read_bytes())
    del record["theory"]
    (folder / "fit.json").write_text(json.dumps(record))
    with pytest.raises(abm.InputError, match="damaged: it has no 'theory'"):
        command("report", folder)
