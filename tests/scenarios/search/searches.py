"""Small searches, and a way to run them without the report, which is slow to draw."""

import abm
from abm.scenarios.search.search_runner import SearchRunner

SMALL = abm.Scenario(
    duration=10, dimensions=4, users={"count": 12}, creators={"count": 7}, record={"every": 5, "snapshots": 0}
)
RANGES = {"policy.beta": [0.5, 12.0], "policy.top_k": [1, 7]}


def search(scenario=SMALL, **given):
    objective = {} if "maximize" in given else {"minimize": "user_division"}
    usual = {"ranges": RANGES, "trials": 4, "batch": 4, "fresh_replicates": 2}
    return abm.Search(scenario, **usual | objective | given)


def run(search, folder, workers=1, scheduler=None):
    SearchRunner(search._candidates, workers, scheduler, progress=False).run(folder)
    return abm.SearchResults(folder)
