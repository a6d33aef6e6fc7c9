"""How often a report claims what is not there, and what guarding against that costs.

    python -m benchmarks.claims [--studies N] [--replicates N] [DESIGN ...]

In a placebo, one arm gives top-5 to a random half of the users, and the other arm to the other half. For
power, the second arm gives it to a larger share. "Plain" is what each 95% interval alone would claim.
"""

import argparse
import sys
import warnings

import joblib
import pandas as pd
from scipy import stats

import abm
from abm.analysis.findings import WORSE

PLATFORM = abm.Scenario(
    duration=60,
    dimensions=6,
    users={"count": 40},
    creators={"count": 20},
    record={"every": 15, "snapshots": 0},
)
DESIGNS = {
    "two arms": {},
    "seven theories": {"theories": "all"},
    "a sweep of 8": {"sweep": {"policy.beta": [0, 0.5, 1, 1.5, 2, 3, 4, 6]}},
    "churn": {"settings": {"users.frustration": 0.02, "creators.viability": 1, "creators.patience": 4}},
}
REAL_SHARE = 0.85
TARGET = 0.05


def claims(design, seed, replicates, share=0.5, platform=PLATFORM):
    """What one study claims. The second arm gives top-5 to `share` of the users."""
    plan = dict(DESIGNS[design])
    scenario = platform.with_settings({"seed": seed, **plan.pop("settings", {})})
    arms = {
        name: [abm.at(10, {"policy.top_k": 5}, who={"share": lots})]
        for name, lots in (("one", (0, 0.5)), ("other", (1 - share, 1)))
    }
    with warnings.catch_warnings(action="ignore", category=abm.Caveat):
        results = abm.Study(scenario, arms=arms, replicates=replicates, **plan).run(workers=1, progress=False)
    findings, table = results._findings, results.comparisons().query("kind not in ('course', 'headcount')")
    leads = table["measure"] == findings.lead
    plain = (table["low"] * table["high"] > 0) & (table["effect"].abs() >= 5e-5)
    main = leads & (table["kind"] == "effect") & (table["summary"] == "final")
    return {
        "answer": table["clear"][leads].any(),
        "price": any(each.worth == WORSE for each in findings.side_effects),
        "any other": table["clear"][~leads].any(),
        "plain answer": plain[leads].any(),
        "plain other": plain[~leads].any(),
        "rows found": table["clear"][main].mean(),
        "rows found, plain": plain[main].mean(),
    }


def rates(design, studies, replicates, share):
    tasks = (joblib.delayed(claims)(design, seed, replicates, share) for seed in range(studies))
    return pd.DataFrame(joblib.Parallel(-1)(tasks)).mean()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--replicates", type=int, default=10)
    given, missed = parser.parse_args(), False
    for design in given.designs:
        placebo = rates(design, given.studies, given.replicates, 0.5)
        real = rates(design, given.studies // 4, given.replicates, REAL_SHARE)
        print(f"{design}, {given.replicates} replicates")
        print(f"  {given.studies} placebos:", ", ".join(f"{k} {v:.1%}" for k, v in placebo[:5].items()))
        powers = real[["answer", "plain answer", "rows found", "rows found, plain"]]
        print(
            f"  {given.studies // 4} real effects:",
            ", ".join(f"{k} {v:.0%}" for k, v in powers.items()),
            flush=True,
        )
        for rate in placebo[["answer", "price"]]:
            count = round(rate * given.studies)
            missed |= stats.binomtest(count, given.studies, TARGET, alternative="greater").pvalue < 0.01
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
