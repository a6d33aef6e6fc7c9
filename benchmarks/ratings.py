"""A made-up ratings file of MovieLens 20M's size and shape."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

ROWS, USERS, ITEMS = 20_000_263, 138_493, 26_744


def write_ratings(path: Path) -> None:
    """Heavy-tailed users and items. Unlike the real file it repeats pairs, which is more work to read."""
    rng = np.random.default_rng(0)
    activity, popularity = rng.lognormal(0, 1.1, USERS), rng.lognormal(0, 2, ITEMS)
    table = pa.table(
        {
            "userId": np.repeat(np.arange(1, USERS + 1), rng.multinomial(ROWS, activity / activity.sum())),
            "movieId": rng.choice(
                rng.permutation(131_262)[:ITEMS] + 1, ROWS, p=popularity / popularity.sum()
            ),
            "rating": (rng.binomial(9, 0.67, ROWS) + 1) / 2,
            "timestamp": rng.integers(789_652_004, 1_427_784_002, ROWS),
        }
    )
    with path.open("wb") as file:
        file.write(b"userId,movieId,rating,timestamp\n")
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
