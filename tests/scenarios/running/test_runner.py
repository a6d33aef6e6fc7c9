import errno
import itertools
import json
import os
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import abm
from abm.errors import Caveat
from abm.scenarios.running import job
from abm.scenarios.running.runner import Runner

SMALL = abm.Scenario(duration=20, users={"count": 20}, creators={"count": 10}, record={"every": 5})
EARLY = [abm.at(10, {"policy.top_k": 2})]


def run(study, folder, workers=1, scheduler=None):
    """Without the report, which is slow to draw."""
    Runner(study, workers, scheduler, progress=False).run(folder)
    return abm.Results(folder)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.npz")}


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
def test_a_studys_runs_are_the_models_runs(mode):
    study = abm.Study(SMALL.with_settings({"timing.mode": mode}), arms={"a": [], "b": EARLY}, replicates=2)
    found = study.run(workers=1).measures().query("arm == 'b' and replicate == 1").iloc[:, 2:]
    expected = abm.Model(study.scenario_of("b"), replicate=1).run()
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_exact=True)


def test_identical_arms_differ_by_nothing_and_an_intervention_leaves_the_past_alone():
    results = abm.Study(SMALL, arms={"a": [], "twin": [], "early": EARLY}, replicates=3).run(workers=1)
    twin = results.effects().query("arm == 'twin'")
    assert len(twin) > 20
    assert (twin[["effect", "low", "high"]] == 0).all(axis=None)
    curve = results.curves("polarization").query("arm == 'early'").set_index("time")["effect"]
    assert (curve.loc[:10] == 0).all()
    assert (curve.loc[15:] != 0).all()


def test_more_replicates_extend_a_study_and_nothing_is_done_twice(tmp_path):
    run(abm.Study(SMALL, replicates=2), tmp_path / "a")
    before = stamps(tmp_path)
    extended = run(abm.Study(SMALL, replicates=4), tmp_path / "a")
    assert before.items() < stamps(tmp_path).items()
    assert extended.measures().equals(run(abm.Study(SMALL, replicates=4), tmp_path / "b").measures())
    assert len(run(abm.Study(SMALL, replicates=1), tmp_path / "a").runs()) == 1
    assert len(stamps(tmp_path / "a")) == 4


def test_another_study_and_other_files_are_never_overwritten(tmp_path):
    run(abm.Study(SMALL), tmp_path / "study")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/measures.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    other = abm.Study(SMALL.with_settings({"seed": 1}))
    for name, why in {
        "study": "different study",
        "mine": "holds files",
        "mine/measures.csv": "as a folder",
    }.items():
        with pytest.raises(abm.InputError, match=why):
            other.run(tmp_path / name)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_one_failure_is_reported_and_spares_the_rest():
    def fail(model):
        return 1 / (model.replicate - 1)

    with pytest.warns(Caveat, match="ZeroDivisionError"):
        results = abm.Study(SMALL, arms={"a": [], "b": abm.at(5, fail)}, replicates=3).run(workers=1)
    assert results.failures()[["arm", "replicate"]].to_numpy().tolist() == [["b", 1]]
    assert set(results.effects()["pairs"]) == {2}


def test_a_folder_in_which_every_run_failed_takes_the_mended_study(tmp_path):
    with pytest.raises(abm.InputError, match="Did you mean 'polarization'"):
        run(abm.Study(SMALL, arms={"a": abm.when("polarisation", {"policy.beta": 2}, above=0.5)}), tmp_path)
    assert len(run(abm.Study(SMALL), tmp_path).runs()) == 1


def test_two_workers_give_one_workers_numbers_and_survive_a_crash(tmp_path):
    def crash(model):
        if model.replicate == 2 and os.getpid() != parent:
            os._exit(1)

    parent = os.getpid()
    study = abm.Study(SMALL, arms={"a": EARLY, "b": abm.at(5, crash)}, replicates=4)
    alone, pooled = run(study, tmp_path / "1"), run(study, tmp_path / "2", workers=2)
    assert pooled.failures().to_dict("records")[0].items() >= {"arm": "b", "replicate": 2}.items()
    assert pooled.measures().equals(
        alone.measures().query("arm != 'b' or replicate != 2").reset_index(drop=True)
    )


def test_an_interrupted_run_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    calls, interrupts = [], [KeyboardInterrupt]

    def watch(model):
        calls.append(model.time)
        if model.time == 18 and interrupts:
            raise interrupts.pop()

    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 0)
    study = abm.Study(SMALL, arms={"a": abm.at(0, watch, every=2)})
    with pytest.raises(KeyboardInterrupt, match="again to go on"):
        study.run(tmp_path / "broken", workers=1)
    resumed = run(study, tmp_path / "broken")
    assert calls.count(0) == 1
    assert not list(tmp_path.rglob("*.checkpoint"))
    assert resumed.measures().equals(run(study, tmp_path / "whole").measures())


def test_a_damaged_run_and_a_newer_format_are_named(tmp_path):
    run(abm.Study(SMALL), tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "a/runs/0-0.npz").write_text("x")
    with pytest.raises(abm.InputError, match=r"0-0\.npz.*delete it"):
        abm.Results(tmp_path / "a").measures()
    manifest = tmp_path / "b/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(abm.InputError, match="Upgrade"):
        abm.Results(tmp_path / "b")


def test_the_runner_holds_no_finished_run_in_memory(tmp_path):
    scenario, peaks = abm.Scenario(duration=0, users={"count": 500}, dimensions=64), []
    for replicates in (1, 3, 23):
        tracemalloc.start()
        run(abm.Study(scenario, replicates=replicates), tmp_path / str(replicates))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 3 * (tmp_path / "1/runs/0-0.npz").stat().st_size


def test_a_full_disk_is_named_and_leaves_the_finished_runs_whole(tmp_path, monkeypatch):
    study, save, calls = abm.Study(abm.Scenario(duration=5), replicates=4), np.savez, itertools.count()

    def filling(file, **arrays):
        if next(calls) < 2:
            return save(file, **arrays)
        file.write(b"half of it")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full, pytest.raises(abm.InputError, match=r"Cannot write .*No space left"):
        full.setattr(np, "savez", filling)
        study.run(tmp_path, workers=1)
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["0-0.npz", "0-1.npz"]
    whole = study.run(workers=1).measures()
    assert abm.Results(tmp_path).measures().equals(whole[whole["replicate"] < 2])
    assert study.run(tmp_path, workers=1).measures().equals(whole)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(abm.InputError, match=r"Cannot write .*file"):
        abm.Study().run(tmp_path / "file" / "out")
