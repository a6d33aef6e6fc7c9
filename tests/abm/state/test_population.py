"""One call gives each agent its own value of a key."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from tests.abm.runs import MODES, Spy, assert_same_run, finished, small

VALUES = {
    "users.rate": [0, 0.3, 1],
    "users.dislike_weight": [-1, 0, 2],
    "users.impact_slope": [0, 2],
    "users.activity": [0.2, 1],
    "users.fixed_dimensions": [0, 2],
    "users.like_sharpness": [0, 20],
    "users.satisfaction_memory": [1, 7],
    "users.frustration": [0, 0.3],
    "policy.beta": [0, 5, np.inf],
    "policy.top_k": [1, 4],
    "policy.threshold": [-1, 0.2],
    "policy.diversity_memory": [1, 40],
    "friends.share": [0, 0.9],
    "creators.rate": [0, 0.5],
    "creators.boost": [-1, 2],
    "creators.quality": [-2, 2],
    "creators.banned": [False, False, True],
}


@given(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=3), st.sampled_from(MODES), st.randoms())
def test_an_array_gives_the_run_of_one_change_for_each_agent(keys, mode, random):
    later = abm.at(5, {"users.rate": 0.5, "policy.top_k": 2}, who=0.5, ramp=6, until=15)
    settings = {"users.impact": "affine", "policy.diversity": 0.1, "friends.network": "small_world"}
    at_once, one_by_one = (small(later, mode=mode, **settings) for _ in range(2))
    for key in keys:
        rows = random.sample(range(7), 5)
        values = [random.choice(VALUES[key]) for _ in rows]
        at_once.set({key: values}, who=rows)
        for row, value in zip(rows, values, strict=True):
            one_by_one.set({key: value}, who=[row])
    at_once.run_until(8), one_by_one.run_until(8)
    assert [each.settings.model_dump() for each in at_once.agents[1:]] == [
        each.settings.model_dump() for each in one_by_one.agents[1:]
    ]
    assert_same_run(finished(at_once), finished(one_by_one))


def test_each_of_100000_users_gets_its_own_rate_and_keeps_it_in_a_checkpoint(tmp_path):
    model = small(**{"users.count": 100_000, "creators.count": 1, "creators.rate": 0, "record.snapshots": 0})
    rates, before, style = np.linspace(0, 1, 100_000), model.tastes, model.styles[0]
    model.set({"users.rate": rates})
    model.save(tmp_path / "run")
    model = abm.Model.load(tmp_path / "run")
    model.step()
    moved = before + (rates * (before @ style))[:, None] * style
    np.testing.assert_allclose(model.tastes, moved / np.linalg.norm(moved, axis=1, keepdims=True), atol=1e-12)
    assert model.events["change"][0].endswith("… 99990 more]")


def test_a_scripted_agent_reads_its_own_value_and_a_later_change_for_all_wins():
    own, stock = small(users={"agent": Spy}), small()
    for model in (own, stock):
        model.set({"users.rate": np.arange(12) / 12})
        model.run_until(5)
        model.set({"users.rate": 0.2})
        assert model.user(7).settings.users.rate == 0.2
    np.testing.assert_allclose(finished(own).tastes, finished(stock).tastes)


@pytest.mark.parametrize(
    ("changes", "who", "message"),
    [
        ({"users.rate": [0.1, 0.2]}, None, "each of 12 users"),
        ({"users.rate": [0.1, 0.1, 1.5]}, [0, 1, 2], "from 0 to 1"),
        ({"users.rate": [0.1, 0.1, np.nan]}, [0, 1, 2], "nan"),
        ({"users.rate": [0.1, 0.2]}, [3, 3], "two values for one agent"),
        ({"policy.top_k": [4, 3, 2.5, 2, 1, 1, 1]}, range(7), "whole number"),
        ({"users.rate": pd.Series([0.1, 0.2], [5, 3])}, [3, 5], "which value is whose"),
        ({"users.arrival_rate": [1] * 12}, None, "whole platform"),
        ({"recommender.l2": [1] * 12}, None, "its own recommender"),
        ({"policy.beta": 9, "users.count": [1] * 12}, None, "cannot change"),
    ],
)
def test_a_faulty_array_is_refused_and_changes_nothing(changes, who, message):
    model = small()
    with pytest.raises(abm.InputError, match=message):
        model.set(changes, who=who)
    assert_same_run(finished(model), finished(small()))
