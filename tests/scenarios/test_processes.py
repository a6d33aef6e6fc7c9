"""The real command, killed and spread over real processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
STUDY = """
duration = 2000
replicates = 30
record.every = 500
[arms.baseline]
[[arms.early.interventions]]
at = 30
set = { policy.top_k = 5 }
"""

pytestmark = pytest.mark.xdist_group("processes")


@pytest.fixture
def launch():
    started = []

    def launch(*command, cwd):
        cwd.mkdir(exist_ok=True)
        with (cwd / "output.txt").open("w") as output:
            options = {"stdout": output, "stderr": output, "cwd": cwd, "start_new_session": True}
            started.append(subprocess.Popen([BIN / command[0], *map(str, command[1:])], **options))
        return started[-1]

    yield launch
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "s.toml").write_text(STUDY)
    subprocess.run(
        [BIN / "abm", "run", "s.toml", "--workers", "1"], cwd=folder, check=True, capture_output=True
    )
    return folder / "s.toml", (folder / "results/s/measures.csv").read_bytes()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(folder):
    return len(list(folder.glob("results/s/runs/[0-9]*.npz")))


def test_after_ctrl_c_and_kill_9_the_same_command_finishes_with_the_same_numbers(unbroken, launch, tmp_path):
    scenario, expected = unbroken
    for stop in (signal.SIGINT, signal.SIGKILL):
        before, process = finished(tmp_path), launch("abm", "run", scenario, "--workers", 2, cwd=tmp_path)
        wait_for(lambda before=before: finished(tmp_path) > before + 3)
        os.killpg(process.pid, stop)
        process.wait()
        if stop == signal.SIGINT:
            said = (tmp_path / "output.txt").read_text()
            assert (process.returncode, "same command again" in said, "Traceback" in said) == (
                130,
                True,
                False,
            ), said
    assert finished(tmp_path) < 60
    assert launch("abm", "run", scenario, "--workers", 2, cwd=tmp_path).wait() == 0
    assert (tmp_path / "results/s/measures.csv").read_bytes() == expected


def test_a_dask_cluster_gives_the_same_numbers_though_a_worker_is_killed(unbroken, launch, tmp_path):
    distributed = pytest.importorskip("distributed")
    (scenario, expected), card, local = (
        unbroken,
        tmp_path / "scheduler.json",
        ("--host", "127.0.0.1", "--no-dashboard"),
    )
    ports = ("--port", 0, "--dashboard-address", "127.0.0.1:0")
    launch("dask", "scheduler", *local, *ports, "--scheduler-file", card, cwd=tmp_path / "scheduler")
    options = (
        *local,
        "--scheduler-file",
        card,
        "--nthreads",
        1,
        "--no-nanny",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    workers = [launch("dask", "worker", *options, cwd=tmp_path / name) for name in "ab"]
    with distributed.Client(scheduler_file=str(card), timeout=300) as client:
        client.wait_for_workers(2, timeout=300)
        address = client.scheduler.address
    command = launch("abm", "run", scenario, "--scheduler", address, cwd=tmp_path / "client")
    wait_for(lambda: finished(tmp_path / "client") > 5 or command.poll() is not None)
    workers[0].kill()
    assert finished(tmp_path / "client") < 60
    assert command.wait() == 0, (tmp_path / "client/output.txt").read_text()
    assert (tmp_path / "client/results/s/measures.csv").read_bytes() == expected
    assert [path.name for name in "ab" for path in (tmp_path / name).iterdir()] == ["output.txt"] * 2


def test_a_script_with_no_main_guard_runs_its_own_functions_under_spawn(launch, tmp_path):
    script = """
import multiprocessing, os, abm
multiprocessing.set_start_method("spawn")
def threads(model): return int(os.environ["OMP_NUM_THREADS"])
scenario = abm.Scenario(duration=5, record={"measures": {"threads": threads}})
assert set(abm.Study(scenario, replicates=4).run(workers=2).measures()["threads"]) == {1}
"""
    (tmp_path / "script.py").write_text(script)
    assert launch("python", "script.py", cwd=tmp_path).wait() == 0, (tmp_path / "output.txt").read_text()
