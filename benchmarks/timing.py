"""What the benchmarks share: a stopwatch, a model that records nothing, and a table of targets."""

import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import active_children, get_context
from typing import Any, NamedTuple

import numpy as np

import abm


class Row(NamedTuple):
    work: str
    measured: str
    target: str
    met: bool


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def steady_allocator() -> None:
    """Once glibc has freed a large block it keeps smaller ones.

    Until then B's temporaries can cost it page faults that triple its time, which would flatter every ratio.
    """
    np.empty(30_000_000, np.uint8)


def unrecorded(users: int, creators: int, dimensions: int, threads: int = 1, **settings: Any) -> abm.Model:
    """A model whose next record lies beyond any benchmark."""
    sizes = {"users": {"count": users}, "creators": {"count": creators}, "dimensions": dimensions}
    scenario = abm.Scenario(duration=10**8, record={"every": 10**8, "snapshots": 0}, **sizes)
    return abm.Model(scenario.with_settings(settings), threads=threads)


def in_a_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        result = process.submit(work, *arguments).result()
        process.submit(_dismiss_workers).result()
        return result


def _dismiss_workers() -> None:
    """Or the process would wait five minutes at its exit, until joblib's idle workers gave up."""
    for worker in active_children():
        worker.terminate()


def peak_gigabytes() -> float:
    """Of this process alone: on Linux, getrusage would count its parent's peak too."""
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e9


def report(benchmarks: Iterable[Callable[[], Iterable[Row]]]) -> None:
    """Run the benchmarks named on the command line, or else all, and exit with 1 if a target is missed."""
    missed = False
    for benchmark in benchmarks:
        if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            for row in benchmark():
                print(
                    f"| {row.work} | {row.measured} | {row.target}{'' if row.met else ': MISSED'} |",
                    flush=True,
                )
                missed |= not row.met
    sys.exit(missed)
