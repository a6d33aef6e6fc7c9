"""The proposals alone, on a problem that NumPy evaluates."""

import numpy as np
import pytest

from abm.analysis.search_goals import Goal, Trials
from abm.scenarios.ranges import Range
from abm.scenarios.search.proposals import propose
from benchmarks.search import RANGES, StillPlatform

pytest.importorskip("optuna")


def test_with_four_keys_it_beats_a_random_search_of_the_same_budget():
    ranges = {key: Range(*ends, whole=key == "policy.top_k") for key, ends in RANGES.items()}
    own, random = [], []
    for seed in range(3):
        problem, entries = StillPlatform(seed, replicates=1), []
        record = {"trials": entries, "theories": [], "summaries": ["fit", "entropy"], "traded": []}
        record["objectives"] = [Goal("fit", "higher")._asdict()]
        record["constraints"] = [Goal("entropy", "higher", problem.ENTROPY)._asdict()]
        while len(entries) < 96:
            for point in propose(ranges, Trials(record, len(entries)), seed, 8):
                fit, entropy = problem.relevance_and_entropy(point)
                entries.append(
                    {"settings": point, "means": {"fit": [fit], "entropy": [entropy]}, "failure": None}
                )
        own.append(problem.gap(entries[Trials(record, 96).best - 1]["settings"]))
        random.append(problem.at_random(96))
    assert np.mean(own) < np.mean(random)
