"""A search's folder: the same answer however it is run, and nothing lost or reused in silence."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import abm
from abm.scenarios.running import workers
from abm.scenarios.running.folder_lock import locked
from abm.scenarios.running.runner import Runner
from abm.scenarios.search.search_runner import SearchRunner
from abm.storage.search_file import read_search, write_search
from tests.scenarios.search.searches import SMALL, run, search

pytest.importorskip("optuna")

SAMPLE = Path(__file__).parents[2] / "samples" / "search-1"
FILE = """
duration = 10
users.count = 12
creators.count = 7
record = { every = 5, snapshots = 0 }
[search]
minimize = "user_division"
trials = 20
batch = 4
fresh_replicates = 2
ranges = { policy.beta = [0.5, 12.0], policy.top_k = [1, 7] }
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    (file := tmp_path_factory.mktemp("unbroken") / "s.toml").write_text(FILE)
    return file, run(abm.Search.load(file), file.with_name("out"))


def same(one, other):
    return one.trials().equals(other.trials()) and one.estimates().equals(other.estimates())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def test_killed_on_two_workers_and_finished_on_one_it_gives_the_same_answer(unbroken, tmp_path, capsys):
    (file, expected), out = unbroken, tmp_path / "out"
    command = [Path(sys.executable).with_name("abm"), "search", file, "--workers", "2", "--out", out]
    with subprocess.Popen(command, start_new_session=True) as process:
        while not ((out / "search.json").exists() and len(read_search(out)["trials"]) >= 12):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    with pytest.raises(abm.InputError, match="unfinished"):
        abm.SearchResults(out)
    assert same(run(abm.Search.load(file), out), expected)
    assert "finished trials in" in capsys.readouterr().err
    assert {path.name for path in out.iterdir()} - {".lock"} == {"best.toml", "fresh", "search.json"}


def test_a_search_extended_from_the_middle_of_a_batch_equals_an_unbroken_one(unbroken, tmp_path, capsys):
    file, expected = unbroken
    shorter = run(abm.Search.load(file, {"search.trials": 14}), tmp_path)
    assert same(run(abm.Search.load(file), tmp_path), expected)
    assert "Reusing 14 finished trials" in capsys.readouterr().err
    assert same(run(abm.Search.load(file, {"search.trials": 14}), tmp_path), shorter)
    assert len(read_search(tmp_path)["trials"]) == 20


def test_a_cluster_gives_the_same_trials(unbroken, tmp_path):
    distributed, (file, expected) = pytest.importorskip("distributed"), unbroken
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", protocol="tcp://", **options) as cluster:
        found = run(abm.Search.load(file, {"search.trials": 4}), tmp_path, None, cluster.scheduler_address)
    assert found.trials()["user_division"].equals(expected.trials()["user_division"][:4])


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"replicates": 2}, {"search.batch": 5}, {"search.ranges.policy.top_k": [1, 6]}],
)
def test_another_search_is_refused_and_the_folder_is_left_alone(unbroken, change):
    file, results = unbroken
    before = contents(results.folder)
    with pytest.raises(abm.InputError, match="holds a different search"):
        run(abm.Search.load(file, change), results.folder)
    assert contents(results.folder) == before


def test_a_folder_that_is_foreign_busy_damaged_or_newer_is_refused(unbroken, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(abm.InputError, match="not a search"):
        run(search(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    with locked(tmp_path / "busy", "search"), pytest.raises(abm.InputError, match="is running"):
        run(search(), tmp_path / "busy")
    text = (unbroken[1].folder / "search.json").read_text()
    for changed, message in (
        (text[:100], "damaged"),
        (text.replace('"user_division": [0.', '"user_division": [0.1', 1), "damaged"),
        (text.replace('"format_version": 2', '"format_version": 3'), "Upgrade"),
    ):
        (tmp_path / "search.json").write_text(changed)
        with pytest.raises(abm.InputError, match=message):
            abm.SearchResults(tmp_path)


def test_own_code_is_checked_before_its_trials_are_reused(tmp_path, tmp_path_factory, capsys):
    factor = tmp_path_factory.mktemp("read") / "factor.txt"

    def own(model):
        return model.settings.policy.beta * float(factor.read_text()) if model.settings.policy.top_k else 0

    def again():
        return run(search(SMALL.with_settings({"record.measures": {"own": own}}), minimize="own"), tmp_path)

    factor.write_text("1")
    assert same(again(), again())
    assert "your code made 1 again" in capsys.readouterr().err
    before = contents(tmp_path)
    factor.write_text("2")
    with pytest.raises(abm.InputError, match=r"Trial \d was made again as a check"):
        again()
    assert contents(tmp_path) == before


def test_a_lost_worker_stops_the_search_and_is_not_blamed_on_the_policy(tmp_path, monkeypatch):
    perform = workers.perform
    with monkeypatch.context() as patch:
        patch.setattr(
            workers, "perform", lambda job, *x: workers._CRASHED if job.name == "2-0" else perform(job, *x)
        )
        with pytest.raises(abm.InputError, match="A run was lost"):
            run(search(), tmp_path)
    assert run(search(), tmp_path).trials()["failure"].isna().all()


def test_if_every_trial_fails_the_cause_is_given(tmp_path):
    arms = {"old": [], "new": [abm.at(2, lambda model: 1 / 0)]}
    with pytest.raises(abm.InputError, match=r"No trial could be judged\.\nZeroDivisionError"):
        run(search(arms=arms), tmp_path)


def test_the_stored_sample_opens_and_is_extended_without_redoing_its_trials(tmp_path):
    results = abm.SearchResults(folder := shutil.copytree(SAMPLE, tmp_path / "search"))
    for name in ("trials", "estimates"):
        stored = pd.read_csv(SAMPLE / f"{name}.csv", dtype={"policy.top_k": str}).dropna(axis=1)
        pd.testing.assert_frame_equal(getattr(results, name)()[stored.columns], stored, check_dtype=False)
    longer = run(abm.Search.load(SAMPLE / "search.toml", {"search.trials": 5}), folder)
    assert read_search(folder)["trials"][:3] == read_search(SAMPLE)["trials"]
    assert longer.trials()["trial"].max() == 5


def test_a_search_whose_summaries_were_corrected_is_never_mixed_with_new_trials(tmp_path):
    record = read_search(SAMPLE)
    record["trials"][1]["means"]["like_rate"][0] += 0.01
    write_search(tmp_path, record)
    with pytest.raises(abm.InputError, match="corrected"):
        run(abm.Search.load(SAMPLE / "search.toml", {"search.trials": 5}), tmp_path)
    assert read_search(tmp_path) == record


def test_an_input_that_is_replaced_during_a_search_keeps_the_checksum_of_what_was_read(tmp_path, monkeypatch):
    groups = tmp_path / "groups.csv"
    groups.write_text("id,group\n" + "".join(f"{user},{'ab'[user % 2]}\n" for user in range(12)))
    read = hashlib.sha256(groups.read_bytes()).hexdigest()
    confirm = SearchRunner._confirm

    def replace_and_confirm(runner, trials):
        groups.write_text(groups.read_text().replace("0,a", "0,b"))
        confirm(runner, trials)

    monkeypatch.setattr(SearchRunner, "_confirm", replace_and_confirm)
    (tmp_path / "s.toml").write_text(f'users.attributes = "groups.csv"\n{FILE}')
    run(abm.Search.load(tmp_path / "s.toml", {"search.trials": 2}), tmp_path / "out")
    manifests = [json.loads(path.read_text()) for path in tmp_path.glob("out/fresh/*/manifest.json")]
    assert {checksum for each in manifests for checksum in each["checksums"].values()} == {read}


def test_an_input_that_is_replaced_before_it_is_read_is_refused(tmp_path):
    groups = tmp_path / "groups.csv"
    groups.write_text("id,group\n0,a\n1,b\n")
    runner = Runner(abm.Study(abm.Scenario(duration=2, users={"count": 2, "attributes": groups})), workers=1)
    groups.write_text("id,group\n0,b\n1,a\n")
    with pytest.raises(abm.InputError, match="was changed"):
        runner.run(tmp_path / "out")


def test_the_sample_of_format_2_opens_and_is_extended_without_redoing_its_trials(tmp_path):
    sample = SAMPLE.with_name("search-2")
    folder = shutil.copytree(sample, tmp_path / "search")
    for name in ("trials", "estimates"):
        stored = pd.read_csv(sample / f"{name}.csv", dtype={"policy.top_k": str}).dropna(axis=1)
        table = getattr(abm.SearchResults(folder), name)()
        pd.testing.assert_frame_equal(table[stored.columns], stored, check_dtype=False)
    run(abm.Search.load(SAMPLE / "search.toml", {"search.trials": 5}), folder)
    assert read_search(folder)["trials"][:3] == read_search(sample)["trials"]
