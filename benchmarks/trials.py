"""A trial's placebo, and the cost of robustness: `python -m benchmarks.trials [NAME]...`."""

import time
import warnings
from collections.abc import Iterator

import abm
from benchmarks.timing import Row, report

RUNS = 1000


def placebo() -> Iterator[Row]:
    scenario = abm.Scenario(duration=10, users={"count": 200}, record={"every": 10, "snapshots": 0})
    trial = {"set": {"policy.beta": 1}, "shares": [0.01, 0.5], "designs": ["users", "clusters", "creators"]}
    trial["outcomes"] = ["likes", "recommendation_relevance"]
    with warnings.catch_warnings(action="ignore", category=abm.Caveat):
        table = abm.Study(scenario, trial=trial, replicates=RUNS).run(progress=False).trial()
    for row in table.query("quantity == 'power'").itertuples():
        work = f"{row.outcome}, {row.share:.0%} of {row.design}"
        yield Row(work, f"significant in {row.value:.1%}", "3% to 7%", 0.03 <= row.value <= 0.07)


def robustness() -> Iterator[Row]:
    arms = {"baseline": [], "top-5": [abm.at(30, {"policy.top_k": 5})]}
    taken = []
    for is_checked in (False, False, True):  # the first compiles
        start = time.process_time()
        abm.Study(arms=arms, replicates=20, robustness=is_checked).run(workers=1, progress=False)
        taken.append(time.process_time() - start)
    ratio = taken[2] / taken[1]
    yield Row("robustness, varying all seven assumptions", f"{ratio:.1f} times the study", "10", ratio <= 10)


if __name__ == "__main__":
    report([placebo, robustness])
