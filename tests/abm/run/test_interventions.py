import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import abm
from tests.abm.runs import (
    MODES,
    Arbitrary,
    Spy,
    assert_same_run,
    edges,
    everybody,
    exposures,
    finished,
    small,
)

SHARP = {"policy.beta": 5}


def in_force(*interventions, key="beta", duration=10, **settings):
    """The policy's `key` in each unit of time."""
    model, values = small(*interventions, duration=duration, **settings), []
    while model.running:
        model.step()
        values.append(getattr(model.settings.policy, key))
    return values


def having(agents, beta):
    return {agent.row for agent in agents if agent.settings.policy.beta == beta}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("time", "timing", "betas"),
    [
        (0, {}, [5, 5, 5, 5, 5, 5, 5, 5, 5, 5]),
        (3, {}, [1, 1, 1, 5, 5, 5, 5, 5, 5, 5]),
        (10, {}, [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]),
        (3, {"until": 6}, [1, 1, 1, 5, 5, 5, 1, 1, 1, 1]),
        (3, {"lasts": 2}, [1, 1, 1, 5, 5, 1, 1, 1, 1, 1]),
        (1, {"every": 3, "lasts": 1}, [1, 5, 1, 1, 5, 1, 1, 5, 1, 1]),
        (1, {"every": 3, "lasts": 2, "until": 5}, [1, 5, 5, 1, 5, 1, 1, 1, 1, 1]),
        (1, {"every": 2, "lasts": 2, "until": 8}, [1, 5, 5, 5, 5, 5, 5, 5, 1, 1]),
        (2, {"ramp": 4}, [1, 1, 1, 2, 3, 4, 5, 5, 5, 5]),
        (2, {"ramp": 4, "until": 5}, [1, 1, 1, 2, 3, 1, 1, 1, 1, 1]),
        (0, {"ramp": 2, "every": 5, "lasts": 4}, [1, 3, 5, 5, 1, 1, 3, 5, 5, 1]),
    ],
)
def test_each_form_governs_the_right_units_of_time(mode, time, timing, betas):
    assert in_force(abm.at(time, SHARP, **timing), mode=mode) == betas


def test_a_fractional_time_waits_for_the_next_round_but_is_kept_in_continuous_time():
    for mode, times in (("rounds", [3, 4]), ("continuous", [2.5, 3.75])):
        assert finished(small(abm.at(2.5, SHARP, until=3.75), mode=mode)).events["time"].tolist() == times


def test_a_ramp_of_top_k_starts_from_all_the_creators_and_stays_whole():
    assert in_force(abm.at(1, {"policy.top_k": 2}, ramp=3), key="top_k", duration=6) == [None, 7, 5, 4, 2, 2]


def test_a_ramp_starts_from_each_agents_own_value():
    pilot, everybody = abm.at(0, {"policy.beta": 9}, who=[0]), abm.at(1, SHARP, ramp=4)
    model = small(pilot, everybody)
    model.run_until(3)
    for each in (model, model.fork()):
        each.step()  # the round from 3, half-way up
        assert [each.user(id).settings.policy.beta for id in (0, 1)] == [7, 3]


def test_the_most_shown_before_anybody_was_shown_draws_a_warning():
    with pytest.warns(abm.Caveat, match="nobody with any exposure"):
        small(abm.at(0, {"creators.banned": True}, who={"top": 2})).step()


def test_a_ramp_cannot_start_from_infinity():
    with pytest.raises(abm.InputError, match=r"cannot start from policy\.beta = inf"):
        small(abm.at(1, SHARP, ramp=3), policy={"beta": math.inf}).run()


def test_the_later_of_two_windows_wins_and_each_reverts_only_itself():
    first, second = abm.at(1, SHARP, until=5), abm.at(3, {"policy.beta": 9}, until=7)
    assert in_force(first, second) == in_force(second, first) == [1, 5, 5, 9, 9, 9, 9, 1, 1, 1]
    assert in_force(abm.at(1, SHARP, until=8), second) == [1, 5, 5, 9, 9, 9, 9, 5, 1, 1]


@pytest.mark.parametrize("mode", MODES)
def test_the_order_at_one_instant(mode):
    order = []

    class Stepping(abm.Creator):
        def step(self):
            order.append("step")

    class Noting(Arbitrary):
        def fit(self, feedback, seed):
            order.append("retrain after attack" if feedback.user_count > 12 else "retrain")
            super().fit(feedback, seed)

    model = small(
        abm.at(10, lambda model: order.append(f"first, log of {model.platform.feedback.user_count}")),
        abm.at(0, lambda model: order.append("second"), every=10),
        abm.at(10, lambda model: order.append("third")),
        mode=mode,
        creators={"agent": Stepping, "count": 1},
        recommender={"kind": Noting},
        attack={"kind": "random", "start": 10, "targets": 1},
        record={"measures": {"mine": lambda model: order.append("record") or 0}},
    )
    model.run_until(9)
    order.clear()
    model.step()
    assert order == ["step", "record"]
    model.step()
    assert order[2:] == ["first, log of 12", "second", "third", "retrain after attack", "step"]


CHANGES = [
    ({"policy.top_k": 2, "policy.diversity": 0.2}, None),
    ({"users.rate": 0.5, "users.activity": 0.5}, 0.5),
    ({"creators.activity": 0.3, "creators.impact": math.tanh}, None),
    ({"creators.banned": True}, {"top": 2}),
    ({"creators.boost": 2}, ["3"]),
    ({"recommender.kind": "popularity"}, None),
    ({"recommender.kind": Arbitrary}, {"share": [0.2, 0.7]}),
    ({"users.agent": Spy, "users.fixed_dimensions": 2}, [0, 1]),
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("changes", "who"), CHANGES)
def test_by_hand_equals_planned_and_both_equal_the_control_through_that_time(mode, changes, who):
    planned, by_hand = small(abm.at(10, changes, who=who), mode=mode), small(mode=mode)
    planned.run_until(10), by_hand.run_until(10)
    assert_same_run(planned, by_hand)
    control = finished(by_hand.fork())
    by_hand.set(changes, who=who)
    assert_same_run(finished(planned), finished(by_hand))
    pd.testing.assert_frame_equal(planned.history[:2], control.history[:2], check_exact=True)
    assert not np.allclose(everybody(planned), everybody(control))


@pytest.mark.parametrize("mode", MODES)
def test_a_change_at_time_zero_equals_a_setting_and_an_idle_change_equals_none(mode):
    changes = {"policy.top_k": 2, "users.activity": 0.5, "recommender.kind": "popularity"}
    planned, given = finished(small(abm.at(0, changes), mode=mode)), finished(small(mode=mode, **changes))
    np.testing.assert_array_equal(everybody(planned), everybody(given))
    idle = abm.at(3, {"policy.top_k": 2, "users.activity": 0.5}, who=0.5, every=4, lasts=2)
    assert_same_run(finished(small(idle, mode=mode, **changes)), given)


@pytest.mark.parametrize("check_every", [1, 4])
@pytest.mark.parametrize(
    ("measure", "side", "level"), [("polarization", "above", 0.7), ("user_diversity", "below", 1.25)]
)
def test_a_condition_fires_once_at_the_first_check_that_meets_it(measure, side, level, check_every):
    control = small(duration=100, record={"every": check_every}).run().set_index("time")[measure]
    time = int((control > level if side == "above" else control < level).idxmax())
    assert time > 0
    reactive = abm.when(measure, SHARP, check_every=check_every, lasts=3, **{side: level})
    model = finished(small(reactive, duration=100))
    assert model.events[["time", "action"]].to_numpy().tolist() == [[time, "set"], [time + 3, "revert"]]
    assert_same_run(model, finished(small(abm.at(time, SHARP, lasts=3), duration=100)))


def test_a_condition_on_visits_has_its_own_window_whatever_is_recorded():
    rates = small(duration=60, record={"every": 3}).run().set_index("time")["like_rate"]
    reactive = abm.when("like_rate", SHARP, above=0.75, check_every=3)
    for every in (1, 7, 60):
        events = finished(small(reactive, duration=60, record={"every": every})).events
        assert events["time"].tolist() == [(rates > 0.75).idxmax()]


def test_a_condition_on_a_measure_of_ones_own():
    model = small(
        abm.when("clock", SHARP, above=6.5), record={"measures": {"clock": lambda model: model.time}}
    )
    assert finished(model).events["time"].tolist() == [7]


def test_a_condition_on_an_unknown_measure_gets_the_nearest_at_once():
    with pytest.raises(abm.InputError, match="Did you mean 'polarization'"):
        small(abm.when("polarisation", SHARP, above=0.5))


def test_a_function_is_called_with_the_model_and_can_change_it():
    def sharpen(model):
        model.set({"policy.beta": model.time})

    assert in_force(abm.at(2, sharpen, every=3, until=8)) == [1, 1, 2, 2, 2, 5, 5, 5, 5, 5]


def test_shares_are_nested_so_that_a_roll_out_only_grows():
    parts = []
    for who in (0, 0.2, 0.5, {"share": [0.2, 0.5]}, 1):
        model = small(users={"count": 400})
        model.set(SHARP, who=who)
        parts.append(having(model.users, 5))
    nobody, fifth, half, between, all_of_them = parts
    assert (len(nobody), len(all_of_them)) == (0, 400)
    assert fifth < half and between == half - fifth
    assert (len(fifth), len(half)) == pytest.approx((80, 200), abs=35)


def test_overlapping_aims_combine_and_the_rest_are_untouched_but_for_the_creators():
    model = small(
        abm.at(0, SHARP, who=[0, 1]), abm.at(0, {"policy.top_k": 1}, who=[1, 2]), creators={"rate": 0}
    )
    control = finished(small(creators={"rate": 0}))
    policies = [(user.settings.policy.beta, user.settings.policy.top_k) for user in finished(model).users]
    assert policies[:4] == [(5, None), (5, 1), (1, 1), (1, None)]
    assert np.flatnonzero((model.tastes != control.tastes).any(1)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("mode", MODES)
def test_a_ban_of_the_most_shown_holds_for_its_window_in_uniform_traffic_too(mode):
    ban = abm.at(10, {"creators.banned": True}, who={"top": 2}, until=20)
    model = small(ban, mode=mode, duration=30, policy={"uniform_traffic": 0.5}, record={"graphs": 10})
    model.run()
    before, during, after = (edges(model, start, start + 10)[0].sum(0) for start in (0, 10, 20))
    assert set(np.flatnonzero(during == 0)) == set(np.argsort(-before, kind="stable")[:2])
    assert after.all()


def test_a_repeated_change_to_the_most_shown_reaches_all_who_ever_were_and_ends_with_its_window():
    ban = abm.at(2, {"creators.banned": True}, who={"top": 1}, every=2, until=9)
    model, banned = small(ban, creators={"count": 9}), []
    for _ in range(10):
        model.step()
        banned.append({creator.row for creator in model.creators if creator.settings.creators.banned})
    assert [len(each) for each in banned] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 0]
    assert all(earlier <= later for earlier, later in pairwise(banned[:9]))


def test_a_boost_multiplies_a_creators_odds():
    model = small(policy={"beta": 2})
    weights = model.platform.probabilities(model.user(0)) * np.exp(2 * 0.5 * np.eye(7)[3])
    model.set({"creators.boost": 0.5}, who=model.creators.select(lambda creator: creator.row == 3))
    np.testing.assert_allclose(model.platform.probabilities(model.user(0)), weights / weights.sum())


@pytest.mark.parametrize("mode", MODES)
def test_with_every_creator_banned_nothing_is_shown(mode):
    model = finished(small(abm.at(0, {"creators.banned": True}), mode=mode))
    assert not exposures(model.users).any()
    assert model.measures()["fallback_share"] == 1


def test_the_log_of_events():
    def hello(model):
        pass

    model = small(abm.at(2, {"policy": {"top_k": 3}}, who=0.5, until=4), abm.at(3, hello))
    model.run_until(6)
    model.set({"policy.threshold": "off"})
    assert model.events.to_numpy().tolist() == [
        [2, "0", "set", "policy.top_k = 3", "share = 0.5"],
        [3, "1", "call", "hello", "everybody"],
        [4, "0", "revert", "policy.top_k = 3", "share = 0.5"],
        [6, "by hand", "set", "policy.threshold = off", "everybody"],
    ]


@pytest.mark.parametrize(
    ("changes", "who", "message"),
    [
        ({"policy.top_k": 0}, None, "from 1 to"),
        ({"policy.topk": 1}, None, r"Did you mean 'policy\.top_k'"),
        ({"users.count": 5}, None, "cannot change during a run"),
        ({"users.agent": int}, None, "must be a subclass"),
        ({"attack.kind": "file"}, None, r"needs attack\.file"),
        (SHARP, ["nobody"], "None of the users has the id 'nobody'"),
        (SHARP, 1.5, "from 0 to 1"),
        (SHARP | {"creators.rate": 0}, 0.5, "either users or creators"),
        ({"recommender.window": 5}, 0.5, "whole platform"),
    ],
)
def test_a_refused_change_leaves_the_run_as_it_was(changes, who, message):
    model = small()
    model.run_until(5)
    with pytest.raises(abm.InputError, match=message):
        model.set(changes, who=who)
    assert model.events.empty
    assert_same_run(finished(model), finished(small()))


def test_agents_of_the_wrong_side_are_not_taken_for_their_namesakes():
    model = small()
    with pytest.raises(abm.InputError, match="`who` holds creators"):
        model.set(SHARP, who=[model.creator(1)])
    with pytest.raises(abm.InputError, match="`who` holds users"):
        abm.at(3, {"creators.banned": True}, who=model.users.select(at_most=2))


@pytest.mark.parametrize(("every", "reached"), [(2, 0.25), (10, 1)])
def test_a_repeating_ramp_goes_on_from_where_it_was_and_keeps_one_layer(every, reached):
    model = small(abm.at(0, {"policy.beta": 9}, ramp=4, every=every), duration=400)
    for firings in (1, 3, 39):
        model.run_until(firings * every)
        assert model.settings.policy.beta == pytest.approx(9 - 8 * (1 - reached) ** firings)
    assert len(model._simulation.context.layers.stack) == 1
