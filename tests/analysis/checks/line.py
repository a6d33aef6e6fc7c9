"""A platform with closed forms: users at 0 on a line, one creator at 1, and everybody is persuaded."""

import abm

LINE = abm.Scenario(
    duration=4,
    axes=["x"],
    space={"kind": "flat", "neutral_distance": 0.5},
    data={"position_range": [0, 1]},
    users={"count": 10, "impact": "constant", "groups": {"all": {"mean": [0], "spread": 0}}},
    creators={"count": 1, "impact": "constant", "groups": {"all": {"mean": [1], "spread": 0}}},
    record={"every": 4, "snapshots": 0},
)
