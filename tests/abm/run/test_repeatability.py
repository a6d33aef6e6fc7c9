"""The same seed gives the same bytes, whatever is looked at and however the work is shared."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.abm.runs import MODES, assert_same_run, everybody, finished, small

LIVELY = {"policy": {"beta": 3, "diversity": 0.1, "uniform_traffic": 0.1}, "users.activity": 0.8}


@pytest.mark.parametrize("mode", MODES)
def test_seed_and_replicate_fix_the_run(mode):
    assert_same_run(finished(small(mode=mode, seed=3)), finished(small(mode=mode, seed=3)))
    pairs = [(0, 0), (0, 1), (1, 0), (1, 1), (2**63 - 1, 0)]
    assert len({small(mode=mode, seed=seed, replicate=n).tastes.tobytes() for seed, n in pairs}) == len(pairs)


@pytest.mark.parametrize("users", [1001, 13_000])
def test_threads_change_no_number(users):
    settings = {"users.count": users, "duration": 3, "recommender": {"kind": "popularity", "warm_up": 1}}
    one, three = (finished(small(threads=threads, **settings, **LIVELY)) for threads in (1, 3))
    assert_same_run(one, three)
    np.testing.assert_array_equal(one.platform.feedback.creators, three.platform.feedback.creators)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["oracle", "popularity"])
def test_recording_and_looking_change_nothing(mode, kind):
    settings = {"mode": mode, "recommender": {"kind": kind, "window": 4, "retrain_every": 3}, **LIVELY}
    quiet = finished(small(record={"every": 20, "snapshots": 0}, **settings))
    record = {"every": 1 if mode == "rounds" else 0.7, "snapshots": 9, "graphs": 3, "targets": True}
    assert everybody(finished(small(record=record, **settings))).tobytes() == everybody(quiet).tobytes()

    watched = small(record={"every": 20, "snapshots": 0}, **settings)
    while watched.running:
        watched.measures(), watched.agents.shuffle(), watched.platform.probabilities(watched.user(0))
        watched.step()
    assert_same_run(watched, quiet)


def test_an_agents_start_does_not_depend_on_how_many_others_there_are():
    few, many = small(), small(users={"count": 40}, creators={"count": 9})
    np.testing.assert_array_equal(few.tastes, many.tastes[:12])
    np.testing.assert_array_equal(few.styles, many.styles[:7])


def test_the_start_is_uniform_on_the_sphere():
    """In three dimensions every projection of a uniform point is uniform on [−1, 1]."""
    model = small(dimensions=3, users={"count": 1500}, creators={"count": 300})
    for axis in (*np.eye(3), np.ones(3) / 3**0.5):
        assert stats.kstest(everybody(model) @ axis, "uniform", (-1, 2)).pvalue > 1e-4
    assert stats.pearsonr(model.tastes[:300].ravel(), model.styles.ravel()).pvalue > 1e-4


SCRIPT = """
import hashlib, sys, abm
model = abm.Model(abm.Scenario(duration=20, record={"every": 10}))
print(hashlib.sha256(model.run().to_numpy().tobytes()).hexdigest(), "torch" in sys.modules)
"""


def test_another_process_gives_the_same_bytes_and_imports_no_torch():
    history = small(dimensions=10, users={"count": 100}, creators={"count": 50}).run()
    printed = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PYTHONHASHSEED": "1", "OMP_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert printed.split() == [hashlib.sha256(history.to_numpy().tobytes()).hexdigest(), "False"]
