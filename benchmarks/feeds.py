"""Slates and the feeds, on one core: `python -m benchmarks.feeds [NAME]...`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baseline_slates import NumpySlates
from benchmarks.speed import MILLION, PAPER, in_turns, ratio_row, stepping
from benchmarks.timing import Row, in_a_new_process, peak_gigabytes, report, steady_allocator, unrecorded

ROUNDS = 500


def times(*settings: dict[str, Any], others: tuple[Any, ...] = ()) -> list[float]:
    """Seconds for a whole run under each of these settings, in turns with `others`."""
    for each in settings:
        unrecorded(*PAPER, **each).run_until(2)
    return in_turns(
        10, *(partial(unrecorded(*PAPER, **each).run_for, ROUNDS // 10) for each in settings), *others
    )


def slates() -> Iterator[Row]:
    single, ten, numpy = times(
        {}, {"policy.slate": 10}, others=(stepping(NumpySlates(*PAPER, 1, 10), ROUNDS // 10),)
    )
    yield ratio_row("a slate of 10, β = 1", ten / ROUNDS / PAPER[0], numpy / ten, "B", 20)
    yield Row("its time over that of a single slot", f"{ten / single:.1f}×", "12×", ten <= 12 * single)


FEEDS: dict[str, tuple[dict[str, Any], float]] = {
    "following, for half of the slots": ({"users.follow_chance": 0.1, "policy.following": 0.5}, 3),
    "the chronological feed": ({"users.follow_chance": 0.1, "policy.following": 1}, 3),
    "an exposure floor of 0.5": ({"policy.exposure_floor": 0.5}, 3),
    "an exposure floor of 0.9": ({"policy.exposure_floor": 0.9}, 3),
    "bridging of 1": ({"policy.bridging": 1}, np.inf),
}


def feeds() -> Iterator[Row]:
    ratios = []
    for slate in ({"policy.slate": 1}, {"policy.slate": 10}):
        plain, *others = times(slate, *(slate | settings for settings, _ in FEEDS.values()))
        ratios.append(np.array(others) / plain)
    for (work, (_, most)), one, ten in zip(FEEDS.items(), *ratios, strict=True):
        measured = f"{one:.1f}× the plain feed's time with one slot, {ten:.1f}× with 10"
        yield Row(work, measured, "3×" if most == 3 else "none", max(one, ten) <= most)


def _peak() -> float:
    unrecorded(*MILLION, **{"policy.slate": 10}).run_until(5)
    return peak_gigabytes()


def million() -> Iterator[Row]:
    gigabytes = in_a_new_process(_peak)
    yield Row(
        "1,000,000 × 10,000 with slates of 10: peak memory", f"{gigabytes:.2f} GB", "2 GB", gigabytes < 2
    )


if __name__ == "__main__":
    steady_allocator()
    with threadpool_limits(1):
        report([slates, feeds, million])
