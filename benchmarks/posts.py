"""The speed and memory of posts with no repeats, on one core: `python -m benchmarks.posts [NAME]...`."""

from collections.abc import Iterator
from functools import partial

from threadpoolctl import threadpool_limits

import abm
from benchmarks.speed import in_turns
from benchmarks.timing import (
    Row,
    in_a_new_process,
    peak_gigabytes,
    report,
    seconds,
    steady_allocator,
    unrecorded,
)

_LIFETIME = 10
_SLATES = {"policy.slate": 10}


def with_posts(users: int, posts: int, **settings: object) -> abm.Model:
    """A platform with about so many live posts."""
    keys = {"creators.post_rate": 1, "posts.lifetime": _LIFETIME} | _SLATES | settings
    return unrecorded(users, posts // _LIFETIME, 16, **keys)


def against_a_catalogue() -> Iterator[Row]:
    with_posts(100, 100).run_until(2)
    for users, items, rounds in ((100_000, 10_000, 20), (2000, 2000, 100)):
        models = with_posts(users, items), unrecorded(users, items, 16, **_SLATES)
        own, fixed = in_turns(10, *(partial(model.run_for, rounds // 10) for model in models))
        work = f"{users:,} users and {items:,} live posts, over a fixed catalogue"
        yield Row(
            work, f"{own / fixed:.2f}×, {own / rounds / users * 1e9:,.0f} ns a visit", "2×", own <= 2 * fixed
        )


def _time_and_peak(users: int, posts: int, rounds: int) -> tuple[float, float]:
    with_posts(100, 100).run_until(2)
    return seconds(partial(with_posts(users, posts).run_until, rounds)), peak_gigabytes()


def memory() -> Iterator[Row]:
    _, peak = in_a_new_process(_time_and_peak, 100_000, 10_000, 30)
    yield Row("100,000 users and 10,000 live posts: peak memory", f"{peak:.2f} GB", "1.5 GB", peak < 1.5)


def duration() -> Iterator[Row]:
    (short, low), (long, high) = (
        in_a_new_process(_time_and_peak, 5000, 2000, rounds) for rounds in (60, 600)
    )
    measured = f"{long / short:.1f}× the time, and {1000 * (high - low):+.0f} MB"
    yield Row(
        "ten times the duration, from 60",
        measured,
        "15×, no more memory",
        long <= 15 * short and high < low + 0.01,
    )


if __name__ == "__main__":
    steady_allocator()
    with threadpool_limits(1):
        report([against_a_catalogue, memory, duration])
