"""The users' top lists are only a cache: a run with them is the run without."""

import numpy as np
import pytest

import abm
from abm.platform import top_list_upkeep
from tests.abm.runs import Arbitrary, everybody, small

CASES = {
    "plain": {},
    "a large k": {"policy.top_k": 32},
    "slates, a threshold and diversity": {"policy": {"slate": 3, "threshold": 0.7, "diversity": 0.1}},
    "fast movers": {"users": {"rate": 0.6, "activity": 0.6}, "creators.noise": 0.2},
    "near ties": {"creators.groups.all": {"direction": [1], "spread": 1e-6}},
    "churn": {
        "users": {"leave_rate": 0.1, "arrival_rate": 4},
        "creators": {"leave_rate": 0.001, "arrival_rate": 0.2},
    },
    "a learned recommender": {"recommender": {"kind": Arbitrary, "retrain_every": 7}},
}


def run(settings):
    changes = (
        abm.at(20, {"creators.banned": True}, who=0.97, until=24),
        abm.at(30, {"policy.top_k": 3}, who=0.5),
        abm.at(34, {"policy.top_k": 60}, who=0.2),
        abm.at(38, {"recommender.kind": "popularity"}, who=0.3),
    )
    sizes = {"users.count": 45, "creators.count": 600, "duration": 45, "dimensions": 5, "policy.top_k": 8}
    model = small(*changes, **{"creators.rate": 0.02, "record.every": 45} | sizes | settings)
    model.run_until(12)
    model.creator(599).style, model.user(44).taste = model.tastes[0], -model.tastes[44]
    model.run_until(19)
    lists = model._simulation.policy.feed.top.lists.copy()
    model.run()
    return everybody(model).tobytes(), lists


@pytest.mark.parametrize("name", CASES)
def test_a_run_is_the_same_bytes_without_them(name, monkeypatch):
    cached, lists = run(CASES[name])
    monkeypatch.setattr(top_list_upkeep, "FEWEST_CREATORS", 10**9)
    uncached, none = run(CASES[name])
    assert cached == uncached
    assert len(lists) and not len(none)
    if name in ("plain", "a learned recommender"):
        assert np.median(lists["uses"]) >= 1
