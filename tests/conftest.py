import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import settings

from abm.settings.plugins import REGISTERED
from abm.simulation.plugins import LOADED_FILES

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


@pytest.fixture(autouse=True)
def _no_plugins_left_behind():
    yield
    for known in (*REGISTERED.values(), LOADED_FILES):
        known.clear()
