"""The simulator against its two baselines, on one core: `python -m benchmarks.speed [NAME]...`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baseline_mesa import MesaPlatform
from benchmarks.baseline_numpy import NumpyPlatform
from benchmarks.timing import Row, in_a_new_process, peak_gigabytes, report, seconds, unrecorded

SMALL, PAPER, MILLION = (100, 50, 10), (2000, 2000, 16), (1_000_000, 10_000, 16)
SLICE = 2000


def ours(size: tuple[int, int, int], rounds: int, repeats: int = 3, **settings: Any) -> float:
    """Seconds a round over a whole run: the best of some repeats."""
    unrecorded(*size, **settings).step()
    return (
        min(seconds(partial(unrecorded(*size, **settings).run_until, rounds)) for _ in range(repeats))
        / rounds
    )


def theirs(baseline: type, rounds: int, repeats: int, *settings: Any) -> float:
    def run(platform: Any) -> None:
        for _ in range(rounds):
            platform.step()

    return min(seconds(partial(run, baseline(*settings))) for _ in range(repeats)) / rounds


def against(work: str, own: float, users: int, other: float, name: str, target: int) -> Row:
    measured = f"{own / users * 1e9:,.0f} ns a visit, {other / own:,.{1 if other < 30 * own else 0}f}× {name}"
    return Row(work, measured, f"{target}×", other >= target * own)


def small() -> Iterator[Row]:
    own, work = ours(SMALL, 1000), "100 × 50, d = 10, β = 1"
    yield against(work, own, 100, theirs(MesaPlatform, 1000, 3, *SMALL, 1), "A", 100)
    yield against("the same", own, 100, theirs(NumpyPlatform, 1000, 3, *SMALL, 1), "B", 5)


def paper() -> Iterator[Row]:
    for work, beta, target in (("2,000 × 2,000, d = 16, β = 1", 1, 100), ("the same, β = 6", 6, 20)):
        own = ours(PAPER, 500, policy={"beta": beta})
        yield against(work, own, 2000, theirs(NumpyPlatform, 500, 1, *PAPER, beta), "B", target)


def top_k() -> Iterator[Row]:
    own = ours(PAPER, 500, policy={"top_k": 10})
    row = against("the same, top-10", own, 2000, theirs(NumpyPlatform, 500, 1, *PAPER, 1, 10), "B", 8)
    left, right = np.random.default_rng(0).random((2, 2000, 16), np.float32)
    product = np.empty((2000, 2000), np.float32)
    bare = min(seconds(lambda: np.matmul(left, right.T, out=product)) for _ in range(50))
    yield row._replace(measured=f"{row.measured}; {own / bare:.1f}× the time of the bare float32 product")


def _million() -> tuple[float, float, float]:
    models = []
    built = seconds(lambda: (models.append(unrecorded(*MILLION)), models[0].step()))
    return built, seconds(lambda: models[0].run_until(201)) / 200, peak_gigabytes()


def million() -> Iterator[Row]:
    built, own, gigabytes = in_a_new_process(_million)
    other = theirs(NumpyPlatform, 10, 1, SLICE, *MILLION[1:], 1) * MILLION[0] / SLICE
    yield against("1,000,000 × 10,000, d = 16, β = 1", own, MILLION[0], other, "B", 500)
    yield Row("its peak memory", f"{gigabytes:.2f} GB", "1.5 GB", gigabytes < 1.5)
    yield Row("built, with one step made", f"{built:.1f} s", "15 s", built < 15)


def continuous() -> Iterator[Row]:
    ratio = ours((10_000, 500, 10), 200, timing={"mode": "continuous"}) / ours((10_000, 500, 10), 200)
    yield Row(
        "continuous time, 10,000 × 500", f"{ratio:.1f}× the time of a visit in rounds", "10×", ratio <= 10
    )


def threads() -> Iterator[Row]:
    models = [unrecorded(200_000, 2000, 16, threads=count) for count in (1, 2)]
    one, two = (seconds(partial(model.run_until, 200)) for model in models)
    same = models[0].tastes.tobytes() == models[1].tastes.tobytes()
    measured = f"{one / two:.2f}× one, {'the same' if same else 'other'} bytes"
    yield Row("two threads, 200,000 × 2,000", measured, "1.6×", one >= 1.6 * two and same)


def _peak_after(rounds: int) -> float:
    unrecorded(20_000, 500, 10).run_until(rounds)
    return peak_gigabytes()


def scaling() -> Iterator[Row]:
    usual = ours((20_000, 500, 10), 200)
    for work, longer in (
        ("ten times the users, from 20,000 × 500", ours((200_000, 500, 10), 200, 1)),
        ("ten times the duration, from 200", 10 * ours((20_000, 500, 10), 2000, 1)),
    ):
        yield Row(work, f"{longer / usual:.1f}× the time", "12×", longer <= 12 * usual)
    growth = 1000 * (in_a_new_process(_peak_after, 2000) - in_a_new_process(_peak_after, 200))
    yield Row("its peak memory", f"{growth:+z.0f} MB", "no growth", growth < 5)


def records() -> Iterator[Row]:
    small_round, paper_round = (
        theirs(NumpyPlatform, 1000, 3, *SMALL, 1),
        theirs(NumpyPlatform, 20, 1, *PAPER, 1),
    )
    for size, unit, most in ((SMALL, small_round, 3), (PAPER, paper_round, 2), (MILLION, paper_round, 2)):
        model, costs = unrecorded(*size), []
        for time in range(0, 201, 20):
            model.run_until(time)
            costs.append(min(seconds(model.measures) for _ in range(5)))
        measured = f"{np.mean(costs) * 1000:.2f} ms, {np.mean(costs) / unit:.1f} rounds of B"
        measured += " at 2,000 × 2,000" * (size == MILLION)
        yield Row(
            f"one record at {size[0]:,} × {size[1]:,}", measured, str(most), np.mean(costs) <= most * unit
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        report([small, paper, top_k, million, continuous, threads, scaling, records])
