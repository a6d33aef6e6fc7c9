"""The simulator against its two baselines, on one core: `python -m benchmarks.speed [NAME]...`."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import abm
from benchmarks.baseline_mesa import MesaPlatform
from benchmarks.baseline_numpy import NumpyPlatform
from benchmarks.timing import (
    Row,
    in_a_new_process,
    peak_gigabytes,
    report,
    seconds,
    steady_allocator,
    unrecorded,
)

SMALL, PAPER, MILLION = (100, 50, 10), (2000, 2000, 16), (1_000_000, 10_000, 16)
SLICE = 2000
BASELINES = {"A": MesaPlatform, "B": NumpyPlatform}


def ours(size: tuple[int, int, int], rounds: int, **settings: Any) -> float:
    """Seconds a round over a whole run: the best of three."""
    unrecorded(*size, **settings).step()
    return min(seconds(partial(unrecorded(*size, **settings).run_until, rounds)) for _ in range(3)) / rounds


def in_turns(parts: int, *players: Callable[[], Any]) -> list[float]:
    """Each one's total seconds. They take turns, so a change in the machine's speed affects all alike."""
    return np.sum([[seconds(play) for play in players] for _ in range(parts)], axis=0).tolist()


def stepping(platform: Any, rounds: int) -> Callable[[], Any]:
    return lambda: [platform.step() for _ in range(rounds)]


def _measure(size: tuple[int, int, int], rounds: int, name: str, **policy: Any) -> tuple[float, float]:
    """One whole run of each, in ten parts: our seconds a visit, and the baseline's time over ours."""
    unrecorded(*size, policy=policy).step()
    model, baseline = unrecorded(*size, policy=policy), BASELINES[name](*size, **policy)
    own, other = in_turns(10, partial(model.run_for, rounds // 10), stepping(baseline, rounds // 10))
    return own / rounds / size[0], other / own


def against(work: str, size: tuple[int, int, int], rounds: int, name: str, target: int, **policy: Any) -> Row:
    return ratio_row(work, *_measure(size, rounds, name, **policy), name, target)


def ratio_row(work: str, visit: float, ratio: float, name: str, target: int) -> Row:
    measured = f"{visit * 1e9:,.0f} ns a visit, {ratio:,.{1 if ratio < 30 else 0}f}× {name}"
    return Row(work, measured, f"{target}×", ratio >= target)


def small() -> Iterator[Row]:
    yield against("100 × 50, d = 10, β = 1", SMALL, 1000, "A", 100, beta=1)
    yield against("the same", SMALL, 1000, "B", 5, beta=1)


def paper() -> Iterator[Row]:
    yield against("2,000 × 2,000, d = 16, β = 1", PAPER, 500, "B", 100, beta=1)
    yield against("the same, β = 6", PAPER, 500, "B", 20, beta=6)


def _top_ten() -> tuple[float, Row]:
    steady_allocator()
    with threadpool_limits(1):
        visit, ratio = _measure(PAPER, 500, "B", beta=1, top_k=10)
    return ratio, ratio_row("the same, top-10", visit, ratio, "B", 12)


def top_k() -> Iterator[Row]:
    """On some processors NumPy's AVX-512 partition is five times slower than its other, so B gets both."""
    usual = _top_ten()
    with patch.dict(os.environ, NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR"):
        yield min(usual, in_a_new_process(_top_ten))[1]
    model, product = unrecorded(*PAPER, policy={"top_k": 10}), np.empty((2000, 2000), np.float32)
    left, right = np.random.default_rng(0).random((2, 2000, 16), np.float32)
    own, bare = in_turns(
        10, partial(model.run_for, 50), lambda: [np.matmul(left, right.T, out=product) for _ in range(50)]
    )
    yield Row("its time over that of the bare float32 product", f"{own / bare:.1f}×", "none", True)


def _own_impact(affinity: float) -> float:
    return math.tanh(3 * affinity) if affinity > 0 else affinity


RULES: dict[str, dict[str, Any]] = {
    "the `constant` impact": {"impact": "constant"},
    "the `bounded` impact": {"impact": "bounded", "rejection": -0.3},
    "the `feedback` impact": {"impact": "feedback"},
    "stubbornness": {"stubbornness": 0.5},
    "noise": {"noise": 0.1},
    "an impact function of one's own": {"impact": _own_impact},
}


def rules() -> Iterator[Row]:
    """At β = 0 the draw costs the same wherever the agents go, and least, so only the rule differs."""
    cases = [
        (work, {f"{side}.{name}": value for side in ("users", "creators") for name, value in keys.items()}, 2)
        for work, keys in RULES.items()
    ]
    cases += [("boredom", {"users.boredom": 2}, math.inf)]
    cases += [
        (f"the strategy `{name}`", {"creators.strategy": name}, math.inf)
        for name in ("imitate", "trial", "gradient")
    ]
    for work, settings, most in cases:
        ratios = []
        for size, rounds in ((SMALL, 500), (PAPER, 50 if most == 2 else 5)):
            models = [unrecorded(*size, **{"policy.beta": 0}, **each) for each in ({}, settings)]
            in_turns(1, *(model.step for model in models))
            stock, own = in_turns(20, *(partial(model.run_for, rounds) for model in models))
            ratios.append(own / stock)
        measured = "{:.1f}× and {:.1f}× the default rule's time".format(*ratios)
        yield Row(work, measured, "2×" if most == 2 else "none", max(ratios) <= most)


class RankingInNumpy(abm.Platform):
    def scores(self, users: Any) -> Any:
        return self.users.vectors[users] @ self.creators.vectors.T


def own_platform() -> Iterator[Row]:
    for work, policy in (
        ("a platform that scores in NumPy, 2,000 × 2,000", {}),
        ("the same, top-10", {"top_k": 10}),
    ):
        settings: dict[str, Any] = {"platform": {"agent": RankingInNumpy}, "policy": policy}
        unrecorded(*PAPER, **settings).step()
        model, baseline = unrecorded(*PAPER, **settings), NumpyPlatform(*PAPER, 1, **policy)
        own, other = in_turns(10, partial(model.run_for, 10), stepping(baseline, 10))
        yield Row(work, f"{own / other:.2f}× the time of B", "1.5×", own <= 1.5 * other)


def _million() -> tuple[float, float]:
    start, model = perf_counter(), unrecorded(*MILLION)
    model.step()
    built = perf_counter() - start
    model.run_until(200)
    return built, peak_gigabytes()


def million() -> Iterator[Row]:
    model, baseline = unrecorded(*MILLION), NumpyPlatform(SLICE, *MILLION[1:], 1)
    own, other = in_turns(10, partial(model.run_for, 20), stepping(baseline, 5))
    visit = own / 200 / MILLION[0]
    yield ratio_row("1,000,000 × 10,000, d = 16, β = 1", visit, other / 50 / SLICE / visit, "B", 500)
    built, gigabytes = in_a_new_process(_million)
    yield Row("its peak memory", f"{gigabytes:.2f} GB", "1.5 GB", gigabytes < 1.5)
    yield Row("built, with one step made", f"{built:.1f} s", "15 s", built < 15)


def continuous() -> Iterator[Row]:
    ratio = ours((10_000, 500, 10), 200, timing={"mode": "continuous"}) / ours((10_000, 500, 10), 200)
    yield Row(
        "continuous time, 10,000 × 500", f"{ratio:.1f}× the time of a visit in rounds", "10×", ratio <= 10
    )


def threads() -> Iterator[Row]:
    models = [unrecorded(200_000, 2000, 16, threads=count) for count in (1, 2)]
    one, two = in_turns(10, *(partial(model.run_for, 20) for model in models))
    same = models[0].tastes.tobytes() == models[1].tastes.tobytes()
    measured = f"{one / two:.2f}× one, {'the same' if same else 'other'} bytes"
    yield Row("two threads, 200,000 × 2,000", measured, "1.6×", one >= 1.6 * two and same)


def _peak_after(rounds: int) -> float:
    unrecorded(20_000, 500, 10).run_until(rounds)
    return peak_gigabytes()


def scaling() -> Iterator[Row]:
    usual = ours((20_000, 500, 10), 200)
    for work, longer in (
        ("ten times the users, from 20,000 × 500", ours((200_000, 500, 10), 200)),
        ("ten times the duration, from 200", 10 * ours((20_000, 500, 10), 2000)),
    ):
        yield Row(work, f"{longer / usual:.1f}× the time", "12×", longer <= 12 * usual)
    growth = 1000 * (in_a_new_process(_peak_after, 2000) - in_a_new_process(_peak_after, 200))
    yield Row("its peak memory", f"{growth:+z.0f} MB", "no growth", growth < 5)


CHURN = {
    "users": {"leave_rate": 0.05, "arrival_rate": 5},
    "creators": {"leave_rate": 0.05, "arrival_rate": 2.5},
}


def _time_and_size(duration: int, settings: dict[str, Any]) -> tuple[float, int]:
    """Seconds that a run takes, and the bytes of its checkpoint."""
    model = abm.Model(abm.Scenario(duration=duration, **settings))
    with TemporaryDirectory() as folder:
        took = seconds(model.run)
        model.save(Path(folder, "run"))
        return took, Path(folder, "run").stat().st_size


def long_runs() -> Iterator[Row]:
    cases: dict[str, dict[str, Any]] = {
        "ten times the duration under churn, from 1,000": CHURN,
        "the same, in continuous time": CHURN | {"timing.mode": "continuous"},
        "the same, with a graph every 10": CHURN | {"record.graphs": 10},
        "ten times the duration with a ramp of 5 every 10": {
            "interventions": [abm.at(0, {"policy.beta": 3}, ramp=5, every=10)]
        },
        "the same, with a ramp of 20 every 5": {
            "interventions": [abm.at(0, {"policy.beta": 3}, ramp=20, every=5)]
        },
    }
    for work, settings in cases.items():
        _, (short, small), (long, large) = (_time_and_size(each, settings) for each in (20, 1000, 10_000))
        measured = f"{long / short:.1f}× the time ({long:.1f} s)"
        yield Row(work, measured, "15×", long <= 15 * short)
        if "record.graphs" in settings:
            yield Row(
                "its checkpoint, with the graph log",
                f"{large / small:.1f}× ({large / 1e6:.0f} MB)",
                "15×",
                large <= 15 * small,
            )


def records() -> Iterator[Row]:
    for size, most in ((SMALL, 3), (PAPER, 2), (MILLION, 2)):
        model, baseline, pairs = unrecorded(*size), NumpyPlatform(*min(size, PAPER), 1), []
        for time in range(0, 201, 20):
            model.run_until(time)
            pairs.append([min(seconds(work) for _ in range(5)) for work in (model.measures, baseline.step)])
        cost, unit = np.mean(pairs, axis=0)
        measured = f"{cost * 1000:.2f} ms, {cost / unit:.1f} rounds of B"
        measured += " at 2,000 × 2,000" * (size == MILLION)
        yield Row(f"one record at {size[0]:,} × {size[1]:,}", measured, str(most), cost <= most * unit)


if __name__ == "__main__":
    steady_allocator()
    with threadpool_limits(1):
        report(
            [
                small,
                paper,
                top_k,
                rules,
                own_platform,
                million,
                continuous,
                threads,
                scaling,
                long_runs,
                records,
            ]
        )
