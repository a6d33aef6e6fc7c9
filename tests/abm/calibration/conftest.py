import pytest

import abm
from benchmarks.fit_logs import make_log

SMALL = {"users": 80, "creators": 16, "rounds": 40, "dimensions": 3}
QUICK = {"dimensions": 3, "fit.refits": 10}


@pytest.fixture(scope="session")
def drifting():
    return make_log(7, 0.08, 0.08, **SMALL)


@pytest.fixture(scope="session")
def fitted(drifting, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    drifting.to_csv(folder / "log.csv", index=False)
    return abm.fit(folder / "log.csv", QUICK, out=folder / "fit")
