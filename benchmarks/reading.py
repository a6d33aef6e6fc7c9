"""Time and peak memory of reading a file shaped like MovieLens 20M: `python -m benchmarks.reading`."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv

from abm.data.loading import load_interactions
from abm.data.settings import DataSettings

ROWS, USERS, ITEMS = 20_000_263, 138_493, 26_744
SECONDS_TARGET, GB_TARGET = 30, 3


def write_ratings(path: Path, rows: int) -> None:
    """Heavy-tailed users and items. Unlike the real file it repeats pairs, which is more work to read."""
    rng = np.random.default_rng(0)
    activity, popularity = rng.lognormal(0, 1.1, USERS), rng.lognormal(0, 2, ITEMS)
    table = pa.table(
        {
            "userId": np.repeat(np.arange(1, USERS + 1), rng.multinomial(rows, activity / activity.sum())),
            "movieId": rng.choice(
                rng.permutation(131_262)[:ITEMS] + 1, rows, p=popularity / popularity.sum()
            ),
            "rating": (rng.binomial(9, 0.67, rows) + 1) / 2,
            "timestamp": rng.integers(789_652_004, 1_427_784_002, rows),
        }
    )
    with path.open("wb") as file:
        file.write(b"userId,movieId,rating,timestamp\n")
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def read(path: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak GB of this process."""
    wall, cpu = time.perf_counter(), time.process_time()
    load_interactions(DataSettings(interactions=path), users=2000, creators=2000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - wall, time.process_time() - cpu, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    rows = parser.parse_args().rows
    # Each step has a process of its own, so that the peak is the reader's alone.
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh:
        path = Path(folder, "ratings.csv")
        fresh.submit(write_ratings, path, rows).result()
        wall, cpu, peak = fresh.submit(read, path).result()
        print(f"{rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB")
    print(f"time    {wall:5.1f} s, {cpu:.1f} s of CPU (target {SECONDS_TARGET} s)")
    print(f"memory  {peak:5.2f} GB at the peak (target {GB_TARGET} GB)")
    if wall > SECONDS_TARGET or peak > GB_TARGET:
        sys.exit("The target is missed.")


if __name__ == "__main__":
    main()
