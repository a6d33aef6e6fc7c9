"""The kernel cache: never stale, and not needed."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import abm

FOLDERS = ("scenarios", "analysis", "visualizations")


def copy_of_abm(folder):
    """The package as a wheel lays it out, with no caches."""
    shutil.copytree(
        Path(abm.__file__).parent, folder / "abm", ignore=shutil.ignore_patterns("__pycache__", *FOLDERS)
    )
    for name in FOLDERS:
        source = Path(importlib.import_module(f"abm.{name}").__file__).parent
        shutil.copytree(source, folder / "abm" / name, ignore=shutil.ignore_patterns("__pycache__"))
    return folder / "abm"


def python(script, folder, **variables):
    """Run with `folder` first on the path, and with none of the caller's choices of cache folders."""
    chosen = ("NUMBA_CACHE", "XDG_", "MPLCONFIGDIR", "SOLARA_HOME")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(chosen)}
    done = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_kernel_is_compiled_again_only_after_an_edit_to_what_it_imports_or_damage(tmp_path):
    files = {
        "__init__.py": "",
        "constants.py": "RATE = 1",
        "unrelated.py": "",
        "middle.py": "from . import constants\nDOUBLE = 2 * constants.RATE",
        "top.py": "from abm.kernels.compiling import kernel\nfrom own.middle import DOUBLE\n"
        "@kernel\ndef value(): return DOUBLE",
    }
    (tmp_path / "own").mkdir()
    for name, text in files.items():
        (tmp_path / "own" / name).write_text(text)
    script = "import own.unrelated; from own.top import value; print(value(), len(value.stats.cache_hits))"
    assert python(script, tmp_path).stdout == "2 0\n"
    (tmp_path / "own/unrelated.py").write_text("EDITED = True")
    assert python(script, tmp_path).stdout == "2 1\n"
    (tmp_path / "own/constants.py").write_text("RATE = 5")
    assert python(script, tmp_path).stdout == "10 0\n"
    for suffix, kept in (("nbi", 0), ("nbc", 0), ("nbc", 100)):
        for path in tmp_path.glob(f"own/__pycache__/*.{suffix}"):
            path.write_bytes(path.read_bytes()[:kept])
        assert python(script, tmp_path).stdout == "10 0\n"
    assert python(script, tmp_path).stdout == "10 1\n"


def test_of_several_workers_one_compiles_a_kernel_and_one_says_so(tmp_path):
    (tmp_path / "own.py").write_text(
        "from abm.kernels.compiling import kernel\n"
        "@kernel\ndef value(): return 7\n"
        "def compilations(together):\n"
        "    together.wait()\n"
        "    return value() and len(value.stats.cache_misses)"
    )
    script = """
import multiprocessing, own
with multiprocessing.Manager() as manager, multiprocessing.get_context("spawn").Pool(3) as pool:
    print(sum(pool.map(own.compilations, [manager.Barrier(3)] * 3, 1)))
"""
    first, again = (python(script, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for _ in range(2))
    assert (first.stdout, len(first.stderr.splitlines())) == ("1\n", 1)
    assert (again.stdout, again.stderr) == ("0\n", "")


def test_the_recommenders_kernel_notices_an_edit_to_the_vector_instructions(tmp_path):
    copy_of_abm(tmp_path)
    script = """
import inspect
from abm.recommenders.stock import logistic
print(logistic._gradients.py_func.__qualname__)
with open(inspect.getmodule(logistic.fused).__file__, "a") as source:
    assert source.name.startswith(FOLDER)
    source.write("# edited")
""".replace("FOLDER", repr(str(tmp_path.resolve())))
    # Numba names its cache files after the function.
    assert python(script, tmp_path).stdout != python(script, tmp_path).stdout


def test_a_study_runs_when_neither_the_install_nor_the_home_folder_can_be_written(tmp_path):
    # Root ignores file modes, but nobody can make a folder where a file is.
    for path in list(copy_of_abm(tmp_path).rglob("__init__.py")):
        (path.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    script = """
import importlib, pathlib, abm
for path in pathlib.Path("abm").rglob("*.py"):
    try:
        importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    except ModuleNotFoundError as error:
        assert error.name == "torch"
import solara.server.starlette
results = abm.Study(abm.Scenario(duration=0)).run(out="out", workers=1)  # no round, so little to compile
print(results.measures()["polarization"].iloc[-1])
"""
    done = python(script, tmp_path, HOME=str(tmp_path / "home"))
    assert done.stderr.count("Set NUMBA_CACHE_DIR") == 1
    assert (tmp_path / "out/report.html").is_file()
    assert float(done.stdout) == abm.Model(abm.Scenario(duration=0)).run()["polarization"].iloc[-1]
