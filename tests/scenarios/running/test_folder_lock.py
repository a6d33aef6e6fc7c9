"""A folder's lock, where the file system has no `flock`."""

import errno
import os
import time

import pytest

import abm
from abm.scenarios.running import folder_lock
from abm.scenarios.running.folder_lock import SECONDS_UNTIL_DEAD, locked

fcntl = pytest.importorskip("fcntl")
pytestmark = pytest.mark.filterwarnings("ignore:flock not supported")


@pytest.fixture(autouse=True, params=["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def no_flock(monkeypatch, request):
    def unsupported(*_):
        raise OSError(getattr(errno, request.param), "No flock")

    monkeypatch.setattr(fcntl, "flock", unsupported)


def age(path):
    long_ago = time.time() - SECONDS_UNTIL_DEAD - 1
    os.utime(path, (long_ago, long_ago))


def test_the_lock_of_a_study_on_another_machine_is_named_and_later_taken_over(tmp_path):
    lock = tmp_path / ".lock"
    lock.write_text("4242\nanother-node\n")
    with pytest.raises(abm.InputError) as refusal, locked(tmp_path, "study"):
        pass
    assert str(lock) in str(refusal.value)
    age(lock)
    with locked(tmp_path, "study"):
        assert "another-node" not in lock.read_text()


def test_a_living_study_keeps_its_lock_fresh(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_lock, "_SECONDS_BETWEEN_SIGNS", 0.01)
    with locked(tmp_path, "study"):
        age(tmp_path / ".lock")
        for _ in range(3000):
            if time.time() - (tmp_path / ".lock").stat().st_mtime < SECONDS_UNTIL_DEAD:
                break
            time.sleep(0.01)
        with pytest.raises(abm.InputError, match="Another study"), locked(tmp_path, "study"):
            pass
