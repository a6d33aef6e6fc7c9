"""The real command, killed and spread over real processes."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

BIN = Path(sys.executable).parent
STUDY = """
duration = 2000
replicates = 15
theories = ["assimilation", "anchored"]
record.every = 500
[arms.baseline]
[[arms.early.interventions]]
at = 30
set = { policy.top_k = 5 }
"""
STOPPED = "Stopped. Finished runs are kept in results/s. Run the same command again to go on."

pytestmark = pytest.mark.xdist_group("processes")


@pytest.fixture
def launch():
    started = []
    # A shell's background job ignores Ctrl-C. A child inherits that, but never a handler.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)

    def launch(*command, cwd, **variables):
        cwd.mkdir(exist_ok=True)
        with (cwd / "output.txt").open("w") as output:
            options = {"stdout": output, "stderr": output, "cwd": cwd, "start_new_session": True}
            options["env"] = os.environ | variables
            started.append(subprocess.Popen([BIN / command[0], *map(str, command[1:])], **options))
        return started[-1]

    yield launch
    signal.signal(signal.SIGINT, earlier)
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


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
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


def test_a_second_study_is_refused_while_the_first_lives_and_not_after_its_death(launch, tmp_path):
    first = launch("abm", "run", "default", "--set", "duration=1000000000", cwd=tmp_path)
    wait_for((tmp_path / "results/default/scenario.toml").exists)
    second = ("abm", "run", "default", "--set", "duration=2", "--set", "replicates=1")
    assert launch(*second, cwd=tmp_path).wait() == 2
    assert "Another study is running in results/default" in (tmp_path / "output.txt").read_text()
    first.kill()
    first.wait()
    assert launch(*second, cwd=tmp_path).wait() == 0


def hold_workers(folder, code):
    """Variables under which each worker runs `code` as Python starts. `arrive()` leaves a file, PID.here."""
    header = """
import os, pathlib, sys, time
def arrive(): pathlib.Path(f"{os.getpid()}.here").touch()
if "--process-name" in sys.orig_argv:
"""
    (folder / "sitecustomize.py").write_text(header + textwrap.indent(code, "    "))
    (folder / "s.toml").write_text(STUDY)
    return {"PYTHONPATH": os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])}


def arrived(folder, parent):
    """The two workers, once both have called `arrive()`."""
    wait_for(lambda: len(list(folder.glob("*.here"))) == 2 or parent.poll() is not None)
    assert parent.poll() is None, (folder / "output.txt").read_text()
    return [psutil.Process(int(path.stem)) for path in folder.glob("*.here")]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


UNTIL_TOLD = """
arrive()
while not pathlib.Path("go").exists(): time.sleep(0.01)
"""
IN_A_SLOW_IMPORT = """
def hold(event, arguments):
    if event == "import" and arguments[0] in ("numba", "pandas", "mesa"):
        arrive()
        time.sleep(300)
sys.addaudithook(hold)
"""


@pytest.mark.parametrize(
    "code",
    [UNTIL_TOLD, IN_A_SLOW_IMPORT, IN_A_SLOW_IMPORT + "import ctypes\nctypes.CDLL.prctl = lambda *_: 0"],
    ids=["before Python is up", "while importing", "without Linux's death signal"],
)
def test_workers_that_are_starting_end_with_their_killed_parent(launch, tmp_path, code):
    parent = launch("abm", "run", "s.toml", "--workers", 2, cwd=tmp_path, **hold_workers(tmp_path, code))
    workers = arrived(tmp_path, parent)
    parent.kill()
    parent.wait()
    (tmp_path / "go").touch()
    wait_for(lambda: all(map(has_ended, workers)), seconds=5)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker must wait for the GIL")
def test_workers_in_a_kernel_that_holds_the_gil_end_with_their_killed_parent(launch, tmp_path):
    script = """
import os, pathlib, abm, numba
def spin(model):
    @numba.njit("float64(float64)")
    def for_ever(x):
        while x <= 4: x = 3.9 * x * (1 - x)
        return x
    pathlib.Path(f"{os.getpid()}.here").touch()
    return for_ever(0.3)
abm.Study(abm.Scenario(duration=5, record={"measures": {"spin": spin}}), replicates=4).run(workers=2)
"""
    (tmp_path / "script.py").write_text(script)
    parent = launch("python", "script.py", cwd=tmp_path)
    workers = arrived(tmp_path, parent)
    everybody = psutil.Process(parent.pid).children()
    entered = {worker: worker.cpu_times().user + 0.1 for worker in workers}
    wait_for(lambda: all(worker.cpu_times().user > used for worker, used in entered.items()))
    parent.kill()
    wait_for(lambda: all(map(has_ended, everybody)), seconds=5)


def test_ctrl_c_while_workers_start_prints_only_how_to_go_on(launch, tmp_path):
    variables = hold_workers(tmp_path, UNTIL_TOLD)
    parent = launch("abm", "run", "s.toml", "--workers", 2, cwd=tmp_path, **variables)
    workers = arrived(tmp_path, parent)
    # The workers get it first, or the parent might end them before they could print.
    for worker in workers:
        worker.send_signal(signal.SIGINT)
    (tmp_path / "go").touch()
    wait_for(lambda: finished(tmp_path) or parent.poll() is not None)
    os.killpg(parent.pid, signal.SIGINT)
    assert parent.wait() == 130
    assert (tmp_path / "output.txt").read_text().strip() == STOPPED


def test_ctrl_c_in_the_middle_of_launching_a_worker_is_neither_lost_nor_loud(launch, tmp_path):
    script = """
import os, signal, time
from joblib.externals.loky.backend import fork_exec
from abm.cli import main

def interrupted(*arguments, start=fork_exec.fork_exec, **options):
    pid = start(*arguments, **options)
    if "--process-name" in arguments[0]:
        while not os.path.exists(f"{pid}.here"): time.sleep(0.01)
        os.killpg(0, signal.SIGINT)
    return pid

fork_exec.fork_exec = interrupted
main()
"""
    variables = hold_workers(tmp_path, UNTIL_TOLD)
    parent = launch("python", "-c", script, "run", "s.toml", "--workers", 2, cwd=tmp_path, **variables)
    assert parent.wait(timeout=300) == 130
    assert (tmp_path / "output.txt").read_text().strip() == STOPPED


def test_an_empty_cluster_and_a_lost_scheduler_are_told_in_words(unbroken, launch, tmp_path):
    pytest.importorskip("distributed")
    card, output = tmp_path / "scheduler.json", tmp_path / "client/output.txt"
    options = ("--host", "127.0.0.1", "--no-dashboard", "--port", 0, "--dashboard-address", "127.0.0.1:0")
    scheduler = launch("dask", "scheduler", *options, "--scheduler-file", card, cwd=tmp_path / "scheduler")
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    command = launch("abm", "run", unbroken[0], "--scheduler", address, cwd=tmp_path / "client")
    wait_for(lambda: "no workers" in output.read_text())
    scheduler.kill()
    assert command.wait(timeout=300) == 2
    assert address in output.read_text() and len(output.read_text().splitlines()) <= 3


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
