"""A result folder holds one study, and gives back only runs that the study would make again."""

import importlib
import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest
import scipy.io

import abm
from abm.scenarios.running import job
from abm.scenarios.running.folder_lock import locked
from tests.scenarios.running.test_runner import SMALL, run, stamps

# Each way in which a script can hold the value X, and the expression that reads it.
HOLDERS = {
    "classmethod": ("class H:\n @classmethod\n def get(cls): return X", "H.get()"),
    "staticmethod": ("class H:\n @staticmethod\n def get(): return X", "H.get()"),
    "cached property": ("class H:\n @functools.cached_property\n def x(self): return X", "H().x"),
    "partial": ("h = functools.partial(max, X)", "h(0)"),
    "default": ("def h(f=(np.tanh if X < 0.5 else np.sign)): return f(0.3)", "h()"),
    "helper object": ("h = collections.deque([X])", "h[0]"),
    "slots": ("@dataclasses.dataclass(slots=True)\nclass H:\n x: float\nh = H(X)", "h.x"),
    "enum": ("class H(enum.Enum):\n A = X", "H.A.value"),
    "distribution": ("import scipy.stats\nh = scipy.stats.norm(X)", "h.mean()"),
    "graph": ("import networkx\nh = networkx.Graph(x=X)", "h.graph['x']"),
    "tensor": ("import torch\nh = torch.tensor(X)", "float(h)"),
    "long chain": (
        "def h0(): return X\n"
        + "".join(f"def h{n + 1}(): return h{n}() if X else h{n}()\n" for n in range(200)),
        "h200()",
    ),
}


def holding(name, value):
    definition, expression = HOLDERS[name]
    space = {"__name__": "script"}
    exec(
        "import collections, dataclasses, enum, functools, numpy as np\n"
        f"{definition.replace('X', str(value))}\n"
        f"def change(model): model.set({{'users.rate': {expression}}})",
        space,
    )
    return abm.Study(SMALL, arms={"a": [], "b": abm.at(1, space["change"])}, replicates=3)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.torch] * (name == "tensor")) for name in HOLDERS]
)
def test_a_changed_value_is_noticed_wherever_the_code_holds_it(name, tmp_path, capsys):
    run(holding(name, 0.25), tmp_path)
    before = stamps(tmp_path)
    run(holding(name, 0.25), tmp_path)
    assert "Reusing 6 finished runs" in (said := capsys.readouterr().err)
    assert "made 1 again" in said
    with pytest.raises(abm.InputError, match=r"different study.*other numbers"):
        run(holding(name, 0.75), tmp_path)
    assert stamps(tmp_path) == before


def test_an_edit_in_another_module_is_noticed_although_it_touches_one_replicate(tmp_path):
    script = """
        import abm
        from abm.scenarios.running.runner import Runner

        def change(model):
            import helper
            model.set({"users.rate": helper.rate(model.replicate)})

        scenario = abm.Scenario(duration=5, interventions=[abm.at(1, change)])
        Runner(abm.Study(scenario, replicates=%d), workers=1).run(__import__("pathlib").Path("out"))
    """

    def attempt(helper, replicates):
        (tmp_path / "helper.py").write_text(f"def rate(replicate): return {helper}")
        (tmp_path / "script.py").write_text(textwrap.dedent(script) % replicates)
        return subprocess.run(
            [sys.executable, "-B", "script.py"], cwd=tmp_path, capture_output=True, text=True
        )

    assert attempt("0.2", 3).returncode == 0
    assert "Reusing 3 finished runs in out. As a check, your code made 1 again" in attempt("0.2", 4).stderr
    assert "made 4 again, and gave the same numbers" in attempt("0.2  # a comment", 4).stderr
    assert "Run 0-1 was made again as a check" in attempt("0.9 if replicate == 1 else 0.2", 4).stderr


def test_workers_do_not_keep_a_module_from_before_its_edit(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 22):
        (tmp_path / "edited.py").write_text(f"def constant(model): return {value}")
        edited = importlib.reload(importlib.import_module("edited"))
        study = abm.Study(SMALL.with_settings({"record.measures.constant": edited.constant}), replicates=2)
        assert set(study.run(workers=2).measures()["constant"]) == {value}
    del sys.modules["edited"]


def test_lambdas_in_a_sweep_are_different_cells():
    rules = [lambda a, held=held: held[0] * a for held in ([0], [1])]
    finals = abm.Study(SMALL, sweep={"users.impact": rules}).run(workers=1).measures().query("time == 20")
    assert finals["user_polarization"].nunique() == 2


def test_a_folder_in_use_refuses_a_second_study_and_is_free_afterwards(tmp_path):
    def intrude(model):
        with pytest.raises(abm.InputError, match="Another study is running"):
            run(abm.Study(SMALL), tmp_path)
        model.memory["refused"] = True

    scenario = SMALL.with_settings({"record.measures.refused": lambda model: len(model.memory)})
    study = abm.Study(scenario, arms={"a": abm.at(1, intrude)})
    assert run(study, tmp_path).measures()["refused"].iloc[-1] == 1
    with locked(tmp_path, "study"):
        assert len(abm.Results(tmp_path).runs()) == 1


@pytest.mark.parametrize("source", ["theirs/runs/0-0.npz", "ours/runs/0-1.npz", "released"])
def test_a_foreign_run_is_never_read_as_ours(source, tmp_path, request):
    study = abm.Study(SMALL, replicates=2)
    run(study, tmp_path / "ours")
    run(abm.Study(SMALL.with_settings({"seed": 1})), tmp_path / "theirs")
    released = request.path.parents[2] / "samples/results-1/runs/0-0.npz"
    shutil.copy(released if source == "released" else tmp_path / source, tmp_path / "ours/runs/0-0.npz")
    for use in (lambda: abm.Results(tmp_path / "ours").measures(), lambda: run(study, tmp_path / "ours")):
        with pytest.raises(abm.InputError, match=r"0-0\.npz belongs to another study"):
            use()


@pytest.fixture
def interrupt(monkeypatch):
    """Leaves a study's first run unfinished, with a checkpoint."""

    def interrupt(study, folder):
        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
            patched.setattr(job, "CHECKPOINT_SECONDS", 0)
            patched.setattr(job, "_records", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
            run(study, folder)
        return folder / "runs/0-0.checkpoint"

    return interrupt


@pytest.mark.parametrize(("fault", "said"), [("cut", "damaged"), ("foreign", "another study")])
def test_a_checkpoint_of_no_use_is_named_and_its_run_made_again(fault, said, interrupt, tmp_path, capsys):
    study = abm.Study(SMALL)
    ours = interrupt(study, tmp_path / "ours")
    theirs = interrupt(abm.Study(SMALL.with_settings({"seed": 1})), tmp_path / "theirs")
    ours.write_bytes(ours.read_bytes()[:2000] if fault == "cut" else theirs.read_bytes())
    assert run(study, tmp_path / "ours").measures().equals(run(study, tmp_path / "whole").measures())
    assert said in capsys.readouterr().err.partition("Run 0-0 was made again from the start")[2]


def test_a_checkpoint_keeps_its_folder_from_another_study(interrupt, tmp_path):
    checkpoint = interrupt(abm.Study(SMALL), tmp_path)
    with pytest.raises(abm.InputError, match="different study"):
        run(abm.Study(SMALL.with_settings({"seed": 1})), tmp_path)
    assert checkpoint.exists()


def test_a_checkpoint_from_before_an_edit_is_not_used(interrupt, tmp_path, capsys):
    def study(factor):
        return abm.Study(SMALL.with_settings({"users.impact": lambda a: factor * a}))

    interrupt(study(1), tmp_path / "a")
    assert run(study(2), tmp_path / "a").measures().equals(run(study(2), tmp_path / "b").measures())
    assert "Run 0-0 starts again" in capsys.readouterr().err


def test_a_cut_manifest_or_run_is_named_and_mended(tmp_path, capsys):
    study = abm.Study(SMALL, replicates=2)
    whole = run(study, tmp_path).measures()
    (tmp_path / "manifest.json").write_text((tmp_path / "manifest.json").read_text()[:200])
    with pytest.raises(abm.InputError, match=r"manifest\.json is damaged.*run the same study again"):
        abm.Results(tmp_path)
    with pytest.raises(abm.InputError, match=r"damaged manifest\.json"):
        run(abm.Study(SMALL.with_settings({"seed": 1})), tmp_path)
    assert run(study, tmp_path).measures().equals(whole)
    assert json.loads((tmp_path / "manifest.json").read_text())["replicates"] == 2
    (tmp_path / "runs/0-1.npz").write_text("x")
    assert run(study, tmp_path).measures().equals(whole)
    assert "run 0-1 is damaged" in capsys.readouterr().err


READERS = {
    "a file": "def weight(): return float(np.loadtxt('weight.txt'))",
    "a file that is read once": "@functools.cache\ndef weight(): return float(open('weight.txt').read())",
    "a loaded value": "W = {'w': np.loadtxt('weight.txt')}\ndef weight(): return float(W['w'])",
    "a folder": "def weight(): return len(os.listdir('folder')) / 10",
    "the environment": "def weight(): return float(os.environ['WEIGHT'])",
    "another program": "def weight(): return float(subprocess.check_output(['cat', 'weight.txt']))",
    "Arrow": "def weight():\n from pyarrow import OSFile\n return float(OSFile('weight.txt').read())",
}
TRACED = ["a file", "a file that is read once", "a loaded value", "a folder"]


def reading(name, weight, monkeypatch):
    """Only the first run depends on the weight, and not the last, which is always checked."""
    Path("weight.txt").write_text(str(weight))
    Path("folder").mkdir(exist_ok=True)
    Path("folder", str(weight)).touch()
    monkeypatch.setenv("WEIGHT", str(weight))
    space = {"__name__": "script"}
    exec(
        f"import functools, os, subprocess, numpy as np\n{READERS[name]}\n"
        "def change(model): model.set({'users.rate': 0.5 if model.replicate else weight()})",
        space,
    )
    return abm.Study(SMALL, arms={"a": abm.at(1, space["change"])}, replicates=3)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", READERS)
def test_a_change_in_what_the_code_reads_is_noticed(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run(reading(name, 0.25, monkeypatch), tmp_path / "out")
    run(reading(name, 0.25, monkeypatch), tmp_path / "out")
    assert f"made {1 if name in TRACED else 3} again" in capsys.readouterr().err
    with pytest.raises(abm.InputError, match=r"Run 0-0 was made again.*other numbers"):
        run(reading(name, 0.75, monkeypatch), tmp_path / "out")


def test_a_checkpoint_from_before_a_file_changed_is_not_used(interrupt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    interrupt(reading("a file", 0.25, monkeypatch), tmp_path / "a")
    resumed, whole = (run(reading("a file", 0.75, monkeypatch), tmp_path / name) for name in "ab")
    assert resumed.measures().equals(whole.measures())


def weighted(weight):
    """Every run calls `weight`, and only the first depends on it."""

    def change(model):
        found = weight()
        model.set({"users.rate": found if model.replicate == 0 else 0.1})

    return abm.Study(SMALL, arms={"a": abm.at(1, change)}, replicates=2)


def test_a_file_that_is_replaced_during_a_run_is_not_taken_for_the_one_that_it_read(tmp_path, monkeypatch):
    file, records = tmp_path / "weight.txt", job._records
    file.write_text("0.2")
    study = weighted(lambda: float(file.read_text()))
    with monkeypatch.context() as patched:
        patched.setattr(job, "_records", lambda *given: file.write_text("0.75") and records(*given))
        run(study, tmp_path / "out")
    with pytest.raises(abm.InputError, match="different study"):
        run(study, tmp_path / "out")


def test_a_relative_path_is_another_file_in_another_working_directory(tmp_path, monkeypatch):
    def run_in(name, weight):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("weight.txt").write_text(weight)
        run(weighted(lambda: float(Path("weight.txt").read_text())), tmp_path / "out")

    run_in("first", "0.2")
    run_in("same", "0.2")
    with pytest.raises(abm.InputError, match="different study"):
        run_in("other", "0.75")


UNSEEN_READERS = {
    "a folder's existence": (
        "import os\ndef weight(): return 0.75 if os.path.isdir('stored') else 0.2",
        lambda weight: weight > 0.5 and Path("stored").mkdir(),
    ),
    "Matrix Market": (
        "import scipy.io\ndef weight(): return float(scipy.io.mmread('stored.mtx')[0, 0])",
        lambda weight: scipy.io.mmwrite("stored.mtx", [[weight]]),
    ),
    "Matrix Market, by name": (
        "from scipy.io import mmread\ndef weight(): return float(mmread('stored.mtx')[0, 0])",
        lambda weight: scipy.io.mmwrite("stored.mtx", [[weight]]),
    ),
    "a Parquet folder": (
        "import pandas as pd\ndef weight(): return float(pd.read_parquet('stored')['w'][0])",
        lambda weight: (
            Path("stored").mkdir(exist_ok=True)
            or pd.DataFrame({"w": [weight]}).to_parquet("stored/0.parquet")
        ),
    ),
    "a thread": (
        "import concurrent.futures as futures, pathlib\n"
        "def weight():\n with futures.ThreadPoolExecutor() as pool:\n"
        "  return float(pool.submit(pathlib.Path('stored').read_text).result())",
        lambda weight: Path("stored").write_text(str(weight)),
    ),
}


@pytest.mark.parametrize("name", UNSEEN_READERS)
def test_a_change_that_a_trusted_library_reads_unseen_is_noticed(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, store = UNSEEN_READERS[name]
    space = {"__name__": "script"}
    exec(text, space)
    store(0.2)
    run(weighted(space["weight"]), tmp_path / "out")
    store(0.75)
    with pytest.raises(abm.InputError, match="different study"):
        run(weighted(space["weight"]), tmp_path / "out")
