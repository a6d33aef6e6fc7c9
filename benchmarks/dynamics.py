"""Check every row of the tables in tests/reference/: `python -m benchmarks.dynamics`."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import abm

FOLDER = Path(__file__).parents[1] / "tests" / "reference"


def reference(*names: str) -> pd.DataFrame:
    return pd.concat(map(_table, names or ("dynamics", "behaviour", "flat", "catalogue")), ignore_index=True)


def _table(name: str) -> pd.DataFrame:
    table = pd.read_csv(FOLDER / f"{name}.csv")
    if "axes" in table:
        axes = table.pop("axes").map({1: "axes=x ", 2: "axes=x,y "})
        table["settings"] = axes + table["settings"].fillna("")
    return table


def _flat_start(count: int, axes: int) -> np.ndarray:
    """Where the agents of flat.csv start."""
    return 2 * ((np.arange(count)[:, None] + 0.5) * np.sqrt([2, 3][:axes]) % 1) - 1


def compare(rows: pd.DataFrame, replicates: int) -> pd.DataFrame:
    """Reference rows that share their settings, with our mean and the share of the tolerance that it uses.

    The tolerance is 4 standard errors of the difference, plus 0.005.
    """
    (settings,) = rows["settings"].unique()
    changes = dict(assignment.split("=") for assignment in settings.split())
    if "axes" in changes:
        axes = len(changes["axes"].split(","))
        changes |= {"users.positions": _flat_start(100, axes), "creators.positions": _flat_start(40, axes)}
    record = {"every": int(np.gcd.reduce(rows["time"].to_numpy())), "snapshots": 0}
    scenario = abm.Scenario(duration=int(rows["time"].max()), record=record, **changes)
    runs = pd.concat(abm.Model(scenario, replicate=replicate).run() for replicate in range(replicates))
    ours = runs.melt("time", var_name="measure").groupby(["time", "measure"])["value"]
    table = rows.join(ours.agg(ours="mean", our_sd="std"), on=["time", "measure"])
    error = np.sqrt(table["sd"] ** 2 / table["replicates"] + table["our_sd"] ** 2 / replicates)
    return table.assign(tolerance_used=(table["ours"] - table["mean"]).abs() / (4 * error + 0.005))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("tables", nargs="*", help="dynamics, behaviour, flat or catalogue; by default, all")
    options = parser.parse_args()
    replicates, started, tables = options.replicates, time.process_time(), []
    for settings, rows in reference(*options.tables).groupby("settings", sort=False):
        tables.append(compare(rows, replicates))
        print(f"{settings:45} uses {tables[-1]['tolerance_used'].max():4.0%} of the tolerance", flush=True)
    table = pd.concat(tables)
    met = table["tolerance_used"] <= 1
    print(f"\n{met.sum()} of {len(table)} rows met, in {time.process_time() - started:.0f} CPU seconds.")
    print("The worst row:", table.nlargest(1, "tolerance_used").round(4).to_string(index=False), sep="\n")
    return 0 if met.all() else 1


if __name__ == "__main__":
    sys.exit(main())
