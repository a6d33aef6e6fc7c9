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
from typing import Any, NamedTuple

import pandas as pd

import abm
from benchmarks.fit_logs import make_log

KEYS = ("users.rate", "creators.rate", "users.like_sharpness")
SHARPNESS = 8


class Case(NamedTuple):
    logs: int
    user_rate: float
    creator_rate: float
    generator: dict[str, Any] | None = None
    """The arguments of `make_log`, if it makes the log."""
    simulator: dict[str, Any] | None = None
    """The keys of a scenario, if DualDrift makes it."""
    has_likes: bool = True


_TWO_TOWER = {"recommender.kind": "two_tower", "policy.beta": 4}
_BPR = {"recommender.kind": "bpr", "policy.top_k": 10, "policy.slate": 3}
CASES = {
    "mild": Case(20, 0.05, 0.05, {}),
    "sharp": Case(20, 0.05, 0.05, {"feed": "sharp"}),
    "learning": Case(20, 0.05, 0.05, {"feed": "learning"}),
    "top-k": Case(20, 0.05, 0.05, {"feed": "top-k"}),
    "top-k-faint": Case(3, 0.05, 0.05, {"feed": "top-k", "sharpness": 3}),
    "scan": Case(20, 0.03, 0.06, simulator=_BPR),
    "logit": Case(20, 0.05, 0.06, simulator={"policy.slate": 3, "users.choice": "logit"}),
    "cascade": Case(20, 0.05, 0.06, simulator={"policy.slate": 3, "users.choice": "cascade"}),
    "two-tower": Case(3, 0.05, 0.06, simulator=_TWO_TOWER),
    "persuasion": Case(2, 0.05, 0.05, {"theory": "persuasion"}),
    "users-only": Case(2, 0.1, 0, {"shifting": True}),
    "clicks": Case(2, 0.05, 0.05, {"feed": "sharp"}, has_likes=False),
    "clicks-learning": Case(2, 0.05, 0.05, {"feed": "learning"}, has_likes=False),
    "none-shifting": Case(4, 0, 0, {"shifting": True}),
    "none-sharp": Case(4, 0, 0, {"feed": "sharp"}),
    "none-learning": Case(4, 0, 0, {"feed": "learning"}),
    "none-two-tower": Case(4, 0, 0, simulator=_TWO_TOWER),
    "none-scan": Case(4, 0, 0, simulator=_BPR),
}


def log_of(case: Case, seed: int) -> pd.DataFrame:
    if case.simulator is None:
        log = make_log(
            seed, case.user_rate, case.creator_rate, **{"sharpness": SHARPNESS} | (case.generator or {})
        )
        return log if case.has_likes else log.drop(columns="liked")
    keys = {"users.count": 200, "creators.count": 60, "dimensions": 4, "duration": 50, "seed": seed}
    keys |= dict(zip(KEYS, (case.user_rate, case.creator_rate, SHARPNESS), strict=True))
    record = {"impressions": True, "every": 50}
    model = abm.Model(abm.Scenario(record=record).with_settings(keys | case.simulator))
    model.run()
    return model.impressions()


def trial(case: Case, seed: int, settings: dict[str, Any] | None = None) -> dict[str, Any]:
    """Make one log and fit it. By default the fit is told the dimensions, and nothing else."""
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=abm.Caveat),
    ):
        log_of(case, seed).to_csv(path := Path(folder, "log.csv"), index=False)
        start = time.process_time()
        fit = abm.fit(path, {"dimensions": 4} if settings is None else settings, progress=False)
    row = {"cpu": time.process_time() - start, "detected": fit.drift_detected}
    made = case.generator or {}
    truths = case.user_rate, case.creator_rate, made.get("sharpness", SHARPNESS)
    for key, truth in zip(KEYS, truths, strict=True):
        found = fit.estimates[key]
        is_known = found["value"] is not None
        row |= {key: found["value"], f"{key} given": is_known}
        row[f"{key} width"] = found["high"] - found["low"] if is_known else None
        row[f"{key} covered"] = is_known and found["low"] <= truth <= found["high"]
    right_theory = fit.record["theory"] == made.get("theory", "assimilation")
    return row | {"dimensions": fit.record["dimensions"], "right theory": right_theory}


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Means of the estimates, of the intervals' widths and of the times, and counts of the rest."""
    means = [*KEYS, *(f"{key} width" for key in KEYS), "cpu"]
    counted = [
        *(f"{key} {what}" for key in KEYS for what in ("given", "covered")),
        "detected",
        "right theory",
    ]
    cases = rows.astype(dict.fromkeys(means, float)).groupby("case", sort=False)
    return pd.concat([cases.size().rename("logs"), cases[means].mean(), cases[counted].sum()], axis=1)


def scaling() -> None:
    """The default settings, at the usual size and with ten times the users and creators."""
    trial(Case(1, 0, 0, {"users": 30, "creators": 10, "rounds": 10}), 0)  # compiles the kernels
    for times in (1, 10):
        row = trial(Case(1, 0.05, 0.05, {"users": 300 * times, "creators": 60 * times}), 0, {})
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
    for name in options.cases or CASES:
        for number in range(options.logs or CASES[name].logs):
            seed = 10_000 + 100 * list(CASES).index(name) + number
            rows.append({"case": name, "seed": seed} | trial(CASES[name], seed))
            if options.out:
                with options.out.open("a") as file:
                    print(json.dumps(rows[-1]), file=file)
    return print(summary(pd.DataFrame(rows)).round(4).to_string())


if __name__ == "__main__":
    main()
