import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from tests.abm.runs import FROZEN, LOGGED, Arbitrary, exposures, finished, impressions, small

LOPSIDED = {"users.groups.all": {"direction": [1]}, "policy.beta": 10, "creators.count": 10}


class OwnScores(abm.Platform):
    def scores(self, users):
        return super().scores(users)


@given(
    st.sampled_from([0.2, 0.8]),
    st.sampled_from([1, 3]),
    st.sampled_from([20, 300]),
    st.sampled_from(
        [{}, {"policy.top_k": 3}, {"recommender.kind": Arbitrary}, {"platform.agent": OwnScores}]
    ),
)
def test_the_floor_is_met_at_every_whole_time(floor, slate, users, more):
    model = small(
        policy={"exposure_floor": floor, "slate": slate}, users={"count": users}, **LOPSIDED, **more
    )
    for time in range(1, 9):
        model.step()
        assert exposures(model.creators).min() >= floor * time * users * slate / 10 - 1e-6


@pytest.mark.parametrize("keys", [{"mode": "continuous"}, {"users.activity": 0.5}])
def test_where_visits_are_uncertain_the_shortfall_is_made_up(keys):
    without, with_floor = (
        finished(
            small(
                policy={"exposure_floor": floor},
                duration=200,
                record={"every": 200, "lowest_exposure": True},
                **LOPSIDED,
                **keys,
                **FROZEN,
            )
        )
        for floor in (0, 0.5)
    )
    shown = exposures(with_floor.creators)
    assert with_floor.measures()["lowest_exposure"] == pytest.approx(shown.min() / shown.mean())
    assert without.measures()["lowest_exposure"] < 0.1 and 0.48 < shown.min() / shown.mean() < 0.53


@pytest.mark.parametrize("agent", [None, OwnScores])
def test_the_slots_are_those_of_a_plain_greedy_match(agent):
    keys = {"users.count": 40, "platform.agent": agent}
    model = small(policy={"exposure_floor": 0.5}, **LOPSIDED, **keys, **FROZEN, **LOGGED)
    model.step()
    free, expected = set(range(40)), {}
    for creator in range(10):
        for user in sorted(free, key=lambda user: -model.tastes[user] @ model.styles[creator])[:2]:
            expected[user] = creator
            free.remove(user)
    reserved = impressions(model).query("propensity == 1")
    assert dict(zip(reserved["user"], reserved["creator"], strict=True)) == expected


def test_among_many_users_the_slots_still_go_to_those_best_suited():
    model = small(
        policy={"exposure_floor": 0.05}, **{"users.count": 3000, "creators.count": 10}, **FROZEN, **LOGGED
    )
    model.step()
    reserved, scores = impressions(model).query("propensity == 1"), model.tastes @ model.styles.T
    ranks = (scores[:, reserved["creator"]] > scores[reserved["user"], reserved["creator"]]).mean(0)
    assert len(reserved) == 150 and ranks.mean() < 0.02


def test_aimed_at_some_users_it_holds_for_them_and_spares_the_banned():
    changes = (
        abm.at(0, {"policy.exposure_floor": 0.9}, who=list(range(6)), until=15),
        abm.at(0, {"creators.banned": True}, who=[3]),
    )
    log = impressions(finished(small(*changes, **LOPSIDED, **FROZEN, **LOGGED)))
    counts = np.bincount(log.query("user < 6 and time < 15")["creator"], minlength=10)
    assert counts[3] == 0 and np.delete(counts, 3).min() >= 0.9 * 6 * 15 / 9 - 1
    assert (log.query("user >= 6 or time >= 15")["propensity"] < 1).all()
