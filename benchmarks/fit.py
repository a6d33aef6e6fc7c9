"""Tests `abm fit` on logs whose drift is known, and times it.

python -m benchmarks.fit [CASE...] [--logs N] [--out FILE]
python -m benchmarks.fit --scaling
"""

import argparse
import json
import resource
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import abm
from benchmarks.fit_logs import make_log

KEYS = ("users.rate", "creators.rate", "users.like_sharpness")
RIVALS = ("assimilation", "persuasion", "still")
CASES: dict[str, tuple[int, dict[str, Any]]] = {
    "slow": (20, {"user_rate": 0.02, "creator_rate": 0.02}),
    "medium": (20, {"user_rate": 0.05, "creator_rate": 0.05}),
    "fast": (20, {"user_rate": 0.1, "creator_rate": 0.1}),
    "users-only": (20, {"user_rate": 0.05}),
    "creators-only": (20, {"creator_rate": 0.05}),
    "persuasion": (10, {"user_rate": 0.05, "creator_rate": 0.05, "theory": "persuasion"}),
    "none": (10, {}),
    "none-sharp": (10, {"feed": "sharp"}),
    "none-sharpest": (10, {"feed": "sharpest"}),
    "none-learning": (10, {"feed": "learning"}),
    "none-shifting": (10, {"shifting": True}),
    "medium-shifting": (5, {"user_rate": 0.05, "creator_rate": 0.05, "shifting": True}),
    "medium-learning": (5, {"user_rate": 0.05, "creator_rate": 0.05, "feed": "learning"}),
    "medium-sharp": (5, {"user_rate": 0.05, "creator_rate": 0.05, "feed": "sharp"}),
    "small": (20, {"user_rate": 0.08, "creator_rate": 0.08, "users": 80, "creators": 16, "rounds": 40}),
}
"""For each case, how many logs it has, and how they differ from still tastes under a mild feed."""


def trial(seed: int, truth: dict[str, Any], settings: dict[str, Any] | None = None) -> dict[str, Any]:
    """Make one log and fit it. By default the fit is told the dimensions, and nothing else."""
    truth = {"user_rate": 0, "creator_rate": 0, "sharpness": 8, "theory": "assimilation"} | truth
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=abm.Caveat),
    ):
        make_log(seed, **truth).to_csv(path := Path(folder, "log.csv"), index=False)
        wall, cpu = time.perf_counter(), time.process_time()
        fit = abm.fit(path, {"dimensions": 4} if settings is None else settings, progress=False)
    row = {
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "tastes": fit.record["tastes_detected"],
        "detected": fit.drift_detected,
    }
    for key, name in zip(KEYS, ("user_rate", "creator_rate", "sharpness"), strict=True):
        found = fit.estimates[key]
        row |= {key: found["value"], f"{key} covered": found["low"] <= truth[name] <= found["high"]}
    rivals = fit.held_out().loc[list(RIVALS)]
    true_theory = truth["theory"] if truth["user_rate"] or truth["creator_rate"] else "still"
    return row | {
        "lowest": bool(rivals["loss"].idxmin() == true_theory),
        "unbeaten": bool((fit.held_out(true_theory).loc[list(RIVALS), "high"] >= -1e-4).all()),
        "dimensions": fit.record["dimensions"],
        "theory": fit.record["theory"],
    }


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Means of the estimates and times, and counts of the rest."""
    counted = [*(f"{key} covered" for key in KEYS), "tastes", "detected", "lowest", "unbeaten"]
    cases = rows.groupby("case", sort=False)
    parts = cases.size().rename("logs"), cases[list(KEYS)].mean(), cases[counted].sum()
    return pd.concat([*parts, cases[["wall", "cpu"]].mean()], axis=1)


def scaling() -> None:
    """The default settings, at the usual size and with ten times the users and creators."""
    trial(0, {"users": 30, "creators": 10, "rounds": 10})  # compiles the kernels
    for times in (1, 10):
        row = trial(0, CASES["medium"][1] | {"users": 300 * times, "creators": 60 * times}, {})
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{18_000 * times:,} rows, {peak:.2f} GB: {row}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"By default all: {', '.join(CASES)}.")
    parser.add_argument("--logs", type=int, help="How many logs for each case.")
    parser.add_argument("--out", type=Path, help="A file to which each log's result is added as it comes.")
    parser.add_argument("--scaling", action="store_true", help="Only time the fit at two sizes.")
    options, rows = parser.parse_args(), []
    if options.scaling:
        return scaling()
    for case in options.cases or CASES:
        count, truth = CASES[case]
        for number in range(options.logs or count):
            seed = 10_000 + 100 * list(CASES).index(case) + number
            rows.append({"case": case, "seed": seed} | trial(seed, truth))
            if options.out:
                with options.out.open("a") as file:
                    print(json.dumps(rows[-1]), file=file)
    return print(summary(pd.DataFrame(rows)).round(4).to_string())


if __name__ == "__main__":
    main()
