import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import settings

import abm
from abm.run.plugins import LOADED_FILES
from abm.settings.plugin_keys import REGISTERED
from benchmarks.fit_logs import make_log
from tests.abm.fitting.sizes import QUICK, SMALL

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("torch") and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, whose terms keep them out of the repository."""
    folder = os.environ.get("DUALDRIFT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set DUALDRIFT_DATA to a folder that holds the public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def drifting():
    """A log in which users and creators both move."""
    return make_log(7, 0.08, 0.08, **SMALL)


@pytest.fixture(scope="session")
def fitted(drifting, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    drifting.to_csv(folder / "log.csv", index=False)
    return abm.fit(folder / "log.csv", QUICK, out=folder / "fit")


@pytest.fixture(autouse=True)
def _no_plugins_left_behind():
    yield
    for known in (*REGISTERED.values(), LOADED_FILES):
        known.clear()
