"""How well and how quickly `abm calibrate` works: `python -m benchmarks.calibration [NAME]...`."""

import math
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import abm
from benchmarks.timing import Row, report, seconds

CASES = 20
ERROR = 0.01
RANGES: dict[str, Any] = {
    "users.rate": {"log": [0.002, 0.5]},
    "creators.rate": {"log": [0.002, 0.5]},
    "policy.beta": {"log": [0.3, 6.0]},
}
MEASURES = ("user_division", "creator_division", "recommendation_relevance")


def calibration(keys: int, case: int, time: int) -> tuple[dict[str, float], abm.Calibration]:
    """Settings drawn from the ranges, and targets from one run of them, each with an error of its own."""
    rng = np.random.default_rng([keys, case])
    ranges = dict(list(RANGES.items())[:keys])
    truth = {key: math.exp(rng.uniform(*np.log(each["log"]))) for key, each in ranges.items()}
    scenario = abm.Scenario(duration=time, seed=case)
    last = abm.Model(scenario.with_settings(truth), seed=1000 + case).run().iloc[-1]
    targets = [
        {"measure": name, "time": time, "value": last[name] + ERROR * rng.normal(), "error": ERROR}
        for name in MEASURES[:keys]
    ]
    return truth, abm.Calibration(scenario, ranges=ranges, targets=targets)


def coverage(keys: int) -> Iterator[Row]:
    covered: dict[str, list[bool]] = {}
    widths: dict[str, list[float]] = {}
    for case in range(CASES):
        truth, made = calibration(keys, case, 50)
        with warnings.catch_warnings(action="ignore", category=abm.Caveat):
            estimates = made.run(progress=False).estimates
        for key, found in estimates.items():
            is_found = found["value"] is not None
            covered.setdefault(key, []).append(is_found and found["low"] <= truth[key] <= found["high"])
            if is_found:
                widths.setdefault(key, []).append(found["high"] / found["low"])
    for key, hits in covered.items():
        measured = f"{sum(hits)} of {CASES} cover it; median high over low {np.median(widths[key]):.1f}"
        yield Row(f"{key}, one of {keys}", measured, "17", sum(hits) >= 17)


def one_key() -> Iterator[Row]:
    yield from coverage(1)


def three_keys() -> Iterator[Row]:
    yield from coverage(3)


def speed() -> Iterator[Row]:
    _, made = calibration(3, 0, 1000)
    with tempfile.TemporaryDirectory() as folder:
        taken = seconds(lambda: made.run(folder, workers=2, progress=False))
    yield Row(
        "three keys, 1,000 rounds, two workers, with the report", f"{taken:.0f} s", "180 s", taken <= 180
    )


if __name__ == "__main__":
    report([one_key, three_keys, speed])
