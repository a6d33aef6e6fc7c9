"""What a user waits for, on every core: `python -m benchmarks.experience [NAME]...`."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import abm
from abm.data.loading import load_interactions
from abm.settings.data_keys import DataSettings
from benchmarks.ratings import write_ratings
from benchmarks.timing import Row, in_a_new_process, peak_gigabytes, report, seconds


def command(*arguments: object) -> float:
    """Seconds that `abm` takes, in an empty folder."""
    with TemporaryDirectory() as folder:
        line = [Path(sys.executable).with_name("abm"), *map(str, arguments)]
        return seconds(partial(subprocess.run, line, cwd=folder, check=True, capture_output=True))


def cpu_seconds(*arguments: object) -> float:
    """CPU seconds that `abm` takes with one worker, which is then its own process."""
    before = os.times()
    command(*arguments, "--workers", 1)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def within(work: str, took: float, most: float) -> Row:
    return Row(work, f"{took:.{2 if took < 1 else 1 if took < 30 else 0}f} s", f"{most:g} s", took < most)


def commands() -> Iterator[Row]:
    command("run", "demo")  # compiles whatever is not yet cached
    yield within("`abm --help`", min(command("--help") for _ in range(5)), 0.5)
    yield within("`abm run demo`", command("run", "demo"), 60)
    yield within(
        "100 replicates of `default`, with the report",
        command("run", "default", "--set", "replicates=100"),
        15,
    )


def theories() -> Iterator[Row]:
    """On one worker too, by the CPU's time, which other work on the machine disturbs less."""
    plain, crossed = ("run", "demo"), ("run", "demo", "--set", "theories=all")
    command(*crossed, "--set", "replicates=1", "--set", "duration=31")  # compiles whatever is not yet cached
    for timer, work in ((command, ""), (cpu_seconds, ", in CPU time on one worker")):
        base, took = timer(*plain), timer(*crossed)
        measured = f"{took:.0f} s, {took / base:.1f}× the plain demo"
        yield Row(f"`abm {' '.join(crossed)}`{work}", measured, "8×", took <= 8 * base)


def reproduce() -> Iterator[Row]:
    yield within("`abm reproduce`", command("reproduce"), 300)


def _study(replicates: int, workers: int) -> tuple[float, bytes, float]:
    with TemporaryDirectory() as folder:
        took = seconds(partial(abm.Study(replicates=replicates).run, folder, workers=workers))
        return took, Path(folder, "measures.csv").read_bytes(), peak_gigabytes()


def _until_the_first_run() -> float:
    started: list[float] = []

    def stop(model: abm.Model) -> float:
        started.append(perf_counter())
        raise KeyboardInterrupt

    abm.Study(abm.Scenario(duration=1)).run(workers=1)  # imports, and loads the kernels
    began, arms = perf_counter(), {f"top-{k}": [abm.at(30, {"policy.top_k": k})] for k in range(1, 1001)}
    with suppress(KeyboardInterrupt):
        abm.Study(abm.Scenario(record={"measures": {"stop": stop}}), arms=arms).run(workers=1)
    return started[0] - began


def arms() -> Iterator[Row]:
    yield within("a study of 1,000 arms, until its first record", in_a_new_process(_until_the_first_run), 2)


def _runs_alone(workers: int) -> float:
    return seconds(partial(abm.Study(replicates=1000).run, workers=workers))


def studies() -> Iterator[Row]:
    one, two = (in_a_new_process(_runs_alone, workers) for workers in (1, 2))
    measured = f"{two:.0f} s, {one / two:.2f}× one worker"
    yield Row("1,000 replicates on two workers", measured, "1.6×", one >= 1.6 * two)
    (one, table, peak), (two, other, _) = (in_a_new_process(_study, 1000, workers) for workers in (1, 2))
    measured = f"{two:.0f} s, {one / two:.2f}× one worker, {'the same' if table == other else 'other'} bytes"
    yield Row(
        "the same, with the tables and the report",
        measured,
        "1.6×",
        one >= 1.6 * two and table == other,
    )
    growth = 1000 * (peak - in_a_new_process(_study, 100, 1)[2])
    measured = f"{growth:+.0f} MB, for a measures.csv of {len(table) / 1e6:.0f} MB"
    yield Row(
        "peak memory, from 100 to 1,000 replicates", measured, "4× that file", growth < 4 * len(table) / 1e6
    )


def _read(path: Path) -> tuple[float, float]:
    return seconds(lambda: load_interactions(DataSettings(interactions=path), 2000, 2000)), peak_gigabytes()


def large_file() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        in_a_new_process(write_ratings, path := Path(folder, "ratings.csv"))
        took, peak = in_a_new_process(_read, path)
        yield within("reading a generated file shaped like MovieLens 20M", took, 30)
        yield Row("its peak memory", f"{peak:.2f} GB", "3 GB", peak < 3)
        took = command("run", "movielens", "--set", f"data.interactions={path}")
        yield within("`abm run movielens` on it: 2,000 × 2,000, 500 rounds, two-tower", took, 60)


if __name__ == "__main__":
    report([commands, theories, reproduce, arms, studies, large_file])
