"""The code of the study in results-1-own-code."""

import abm


def halve(model):
    model.set({"users.rate": model.settings.users.rate / 2})


def study(factor=2, replicates=1):
    rules = {
        "users": {"count": 4, "impact": lambda a: factor * a},
        "creators": {"count": 3, "impact": lambda a: a},
    }
    scenario = abm.Scenario(duration=4, dimensions=2, record={"every": 2, "snapshots": 0}, **rules)
    return abm.Study(scenario, arms={"halved": abm.at(1, halve)}, replicates=replicates)
