"""Sharp, narrow and learned feeds, on one core: `python -m benchmarks.sharp_feeds [NAME]...`."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from threadpoolctl import threadpool_limits

import abm
from benchmarks.baseline_realistic import NumpyRealistic
from benchmarks.baseline_slates import NumpySlates
from benchmarks.speed import PAPER, in_turns, ratio_row, stepping
from benchmarks.timing import Row, in_a_new_process, report, seconds, steady_allocator, unrecorded

ROUNDS = 60
"""The first ones, before the platform has polarized and rejection has become cheap."""
VISITS = ROUNDS * PAPER[0]
TOP_100 = {"policy.slate": 10, "policy.top_k": 100}


def _against_numpy(policy: dict[str, Any]) -> tuple[float, float]:
    steady_allocator()
    with threadpool_limits(1):
        unrecorded(*PAPER, policy=policy).step()
        model, baseline = unrecorded(*PAPER, policy=policy), NumpySlates(*PAPER, **policy)
        own, other = in_turns(10, partial(model.run_for, ROUNDS // 10), stepping(baseline, ROUNDS // 10))
    return other / own, own / VISITS


def slates() -> Iterator[Row]:
    """On some processors NumPy's AVX-512 partition is slower than its other, so the faster counts."""
    cases = {
        "slates of 10, β = 6": ({"beta": 6}, 8),
        "slates of 10, β = 20": ({"beta": 20}, 8),
        "slates of 10 from the top 100": ({"beta": 1, "top_k": 100}, 4),
    }
    for work, (policy, target) in cases.items():
        usual = _against_numpy(policy | {"slate": 10})
        with patch.dict(os.environ, NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR"):
            ratio, visit = min(usual, in_a_new_process(_against_numpy, policy | {"slate": 10}))
        yield ratio_row(work, visit, ratio, "B", target)


def _visit(rounds: int = ROUNDS, **settings: Any) -> float:
    unrecorded(*PAPER, **settings).run_until(min(rounds, 11))
    return seconds(partial(unrecorded(*PAPER, **settings).run_until, rounds)) / rounds / PAPER[0]


def others() -> Iterator[Row]:
    cases = {
        "one slot, threshold 0.707": {"policy.threshold": 0.707},
        "the strategy `gradient`": {"creators.strategy": "gradient"},
        "two-tower, with slates of 10 from the top 100": TOP_100 | {"recommender.kind": "two_tower"},
        "PamaCF, likewise": TOP_100 | {"recommender.kind": "pamacf"},
    }
    for work, settings in cases.items():
        yield Row(work, f"{_visit(**settings) * 1e9:,.0f} ns a visit", "none", True)


def growth() -> Iterator[Row]:
    short, long = (_visit(5, **{"policy.slate": n, "policy.slate_diversity": 1}) for n in (10, 100))
    yield Row("slate diversity, from slates of 10 to 100", f"{long / short:.1f}×", "15×", long <= 15 * short)
    top_3 = abm.at(1, {"creators.boost": 1}, who={"top": 3}, every=1)
    firing = (_visit(200, interventions=[top_3]) - _visit(200)) * PAPER[0]
    yield Row("one firing of `who = { top = 3 }`", f"{firing * 1e3:.1f} ms", "2 ms", firing <= 0.002)


def realistic() -> Iterator[Row]:
    """Whole runs without records, with the warm-up and the first fit."""
    bundled = abm.Study.load("realistic").scenario
    rounds = int(bundled.duration)
    bundled = bundled.with_settings({"duration": 10**8, "record.every": 10**8, "record.snapshots": 0})
    abm.Model(bundled).run_until(rounds)

    def in_dualdrift(scenario: abm.Scenario) -> None:
        abm.Model(scenario).run_until(rounds)

    def in_numpy(scenario: abm.Scenario) -> None:
        stepping(NumpyRealistic(scenario), rounds)()

    for users, creators in ((300, 60), (2000, 400)):
        scenario = bundled.with_settings({"users.count": users, "creators.count": creators})
        own, other = in_turns(3, partial(in_dualdrift, scenario), partial(in_numpy, scenario))
        work = f"`realistic` with {users:,} users and {creators:,} creators"
        yield Row(work, f"{own / 3:.2f} s a run, {other / own:.1f}× B", "5×", other >= 5 * own)


def first_run() -> Iterator[Row]:
    script = (
        "import time, abm\n"
        "for slate in (1, 5):\n"
        "    abm.Model(abm.Scenario(policy={'slate': slate})).run()\n"
        "    print(time.process_time())"
    )
    with TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        done = subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, check=True
        )
    first, both = map(float, done.stdout.split())
    yield Row("the first run, in processor time", f"{first:.0f} s", "20 s", first <= 20)
    yield Row("the first with slates, after that", f"{both - first:.0f} s", "none", True)


if __name__ == "__main__":
    steady_allocator()
    with threadpool_limits(1):
        report([slates, others, growth, realistic, first_run])
