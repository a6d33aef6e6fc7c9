"""The slate as an action."""

import copy

import numpy as np
import pandas as pd
import pytest

import abm
from tests.abm.runs import MODES, everybody, impressions

gymnasium = pytest.importorskip("gymnasium")

SMALL = abm.Scenario(
    duration=6,
    users={"count": 8},
    creators={"count": 7},
    policy={"slate": 2},
    record={"every": 3, "impressions": True},
)
POSTS = {"creators.post_rate": 0.8, "posts.lifetime": 3}
PLATFORMS = {
    "plain": {},
    "posts": POSTS | {"users.social_proof": 1, "users.follow_chance": 0.5},
    "no repeats": {"policy.repeats": False, "duration": 12},
    "churn": POSTS | {"users.leave_rate": 0.2, "users.arrival_rate": 2, "creators.arrival_rate": 0.5},
    "learned": POSTS | {"recommender.kind": "popularity", "recommender.retrain_every": 2},
    "changed": {"users.activity": 0.6, "interventions": [abm.at(2, {"policy.slate": 1}, who=[0, 1])]},
    "social": POSTS
    | {"friends.network": "small_world", "friends.influence": 0.5, "users.reshare_chance": 0.5},
    "choosy": {"users.choice": "logit", "users.boredom": 1, "users.attention_spread": 1},
    "attacked": {"recommender.kind": "item_knn", "recommender.retrain_every": 2, "attack.kind": "random"},
    "stopped": {"interventions": [abm.at(3, lambda model: setattr(model, "running", False))]},
    "flat": {"space.kind": "flat", "axes": ["left-right"], "data.position_range": [1, 7]},
}
pytestmark = pytest.mark.filterwarnings("ignore::abm.Caveat")


def on(*names):
    cases = [
        pytest.param(SMALL.with_settings(PLATFORMS[name] | {"timing.mode": mode}), id=f"{name}, {mode}")
        for name in names
        for mode in MODES
    ]
    return pytest.mark.parametrize("scenario", cases)


def play(environment, policy):
    """Each step's observation and info, with the reward and the info that followed."""
    observation, info = environment.reset(options={"replicate": 0})
    steps = []
    over = False
    while not over:
        assert observation in environment.observation_space
        following, reward, terminated, truncated, outcome = environment.step(policy(observation))
        steps.append((observation, info, reward, outcome))
        observation, info, over = following, outcome, terminated or truncated
    assert observation in environment.observation_space
    return steps


def the_first(observation):
    return [0, 1]


def react(observation):
    """A policy that any change in its observations would throw off. It ignores the mask."""
    total = sum(float(values.sum()) for values in observation.values())
    return (int(total * 1000) // np.array([1, 5])) % 5


@on("plain", "posts", "no repeats", "churn", "changed")  # the others have ties
def test_the_best_affinities_are_the_stock_feed_at_infinite_beta(scenario):
    environment = abm.Environment.for_slates(scenario, candidates=60, shortlist="random", truth=True)
    steps = play(environment, lambda seen: np.argsort(np.where(seen["mask"], -seen["affinities"], 9))[:2])
    stock = abm.Model(scenario.with_settings({"policy.beta": np.inf}))
    stock.run()
    assert everybody(environment.model).tobytes() == everybody(stock).tobytes()
    assert sum(reward for _, _, reward, _ in steps) == stock.impressions()["liked"].sum() > 0


@on(*PLATFORMS)
def test_each_step_is_a_visit_of_the_log_and_an_arm_makes_the_same_run(scenario):
    environment = abm.Environment.for_slates(scenario, {"liked": 2, "disliked": -1}, candidates=5, history=3)
    steps = play(environment, react)
    told = [
        (info["user"], info["creators"][place], slot, outcome["consumed"][slot], outcome["liked"][slot])
        for _, info, _, outcome in steps
        for slot, place in enumerate(outcome["shown"])
        if place >= 0
    ]
    log = impressions(environment.model)
    assert told == list(log[["user", "creator", "position", "consumed", "liked"]].itertuples(False, None))
    assert sum(step[2] for step in steps) == 3 * log["liked"].sum() - log["consumed"].sum()

    arm = abm.Model(scenario.with_settings(environment.arm(react)["set"]))
    arm.run()
    pd.testing.assert_frame_equal(impressions(arm), log)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("keys", [{}, PLATFORMS["churn"], PLATFORMS["learned"]])
def test_it_passes_gymnasiums_checker(keys, mode):
    from gymnasium.utils.env_checker import check_env

    scenario = SMALL.with_settings(keys | {"timing.mode": mode})
    check_env(abm.Environment.for_slates(scenario), skip_render_check=True)


def test_the_history_is_what_the_user_was_shown_and_made_of_it():
    pasts = {}
    for seen, info, _, outcome in play(abm.Environment.for_slates(SMALL, history=3), react):
        past = pasts.setdefault(info["user"], [])
        found = np.column_stack([seen["history_styles"], seen["history_consumed"], seen["history_liked"]])
        assert found[seen["history_mask"] > 0].tolist() == past[:3]
        past[:0] = [
            [*seen["styles"][place], outcome["consumed"][slot], outcome["liked"][slot]]
            for slot, place in enumerate(outcome["shown"])
            if place >= 0
        ]


@pytest.mark.parametrize(("action", "shown"), [([3, 3], [3, -1]), ([9, 2], [2, -1]), ([9, 8], [-1, -1])])
def test_a_repeated_or_masked_choice_is_dropped(action, shown):
    steps = play(abm.Environment.for_slates(SMALL, candidates=10), lambda _: action)
    assert [outcome["shown"].tolist() for *_, outcome in steps] == [shown] * 48


def test_under_the_oracle_tastes_do_not_show_unless_asked_for():
    def first_observation(sign):
        def turn(model):
            model.tastes = sign * model.tastes

        scenario = SMALL.with_settings({"interventions": [abm.at(0, turn)]})
        return abm.Environment.for_slates(scenario, candidates=3).reset(seed=0)[0]

    np.testing.assert_equal(first_observation(1), first_observation(-1))


@pytest.mark.parametrize("mode", MODES)
def test_the_others_get_the_stock_feed_and_the_episode_ends_when_its_user_leaves(mode):
    leaving = abm.at(4, lambda model: model.user(3).remove())
    scenario = SMALL.with_settings({"timing.mode": mode, "policy.beta": np.inf, "interventions": [leaving]})
    environment = abm.Environment.for_slates(scenario, users=[3], truth=True)
    assert {info["user"] for _, info, _, _ in play(environment, the_first)} == {3}
    stock = abm.Model(scenario)
    stock.run_until(4)
    assert environment.model.time == 4
    assert everybody(environment.model).tobytes() == everybody(stock).tobytes()
    with pytest.raises(gymnasium.error.ResetNeeded):
        environment.step([0, 1])


def test_a_run_without_visits_is_one_empty_step():
    steps = play(abm.Environment.for_slates(SMALL.with_settings({"users.activity": 0})), the_first)
    assert [(seen["mask"].sum(), reward) for seen, _, reward, _ in steps] == [(0, 0)]


def test_a_copy_goes_on_as_the_original_does():
    environment = abm.Environment.for_slates(SMALL.with_settings(POSTS))
    environment.reset(seed=1)
    for _ in range(11):
        environment.step([0, 1])
    twin = copy.deepcopy(environment)
    for _ in range(20):
        np.testing.assert_equal(environment.step([2, 1]), twin.step([2, 1]))


def test_policies_are_arms_of_a_study(tmp_path):
    scenario = SMALL.with_settings(POSTS | {"policy.beta": np.inf})
    environment = abm.Environment.for_slates(scenario, truth=True)
    arms = {
        "stock": [],
        "best": environment.arm(lambda _: [0, 1]),
        "worse": environment.arm(lambda _: [8, 9]),
    }
    means = abm.Study(scenario, arms=arms, replicates=2).run(out=tmp_path / "study", workers=2).means()
    rates = means.query("measure == 'like_rate'").groupby("arm", observed=True)["mean"].first()
    assert rates["best"] == rates["stock"] > rates["worse"]


@pytest.mark.parametrize(
    ("keys", "arguments"),
    [
        ({"policy.slate": 0}, {}),
        ({"creators.strategy": "gradient"}, {}),
        ({"platform.agent": type("Own", (abm.Platform,), {})}, {}),
        ({}, {"candidates": 1}),
        ({}, {"history": 0}),
        ({}, {"shortlist": "scores"}),
        ({}, {"users": [99]}),
        ({}, {"users": 3}),
        ({}, {"reward": "like_rate"}),
    ],
)
def test_what_cannot_work_is_refused(keys, arguments):
    with pytest.raises(abm.InputError):
        abm.Environment.for_slates(SMALL.with_settings(keys), **arguments)


@pytest.mark.parametrize("action", [[0], [0, 20], [-1, 0], [0.5, 1], "first", None])
def test_an_action_outside_the_space_is_refused_and_the_visit_waits(action):
    environment = abm.Environment.for_slates(SMALL)
    environment.reset(seed=0)
    with pytest.raises(abm.InputError):
        environment.step(action)
    assert environment.step([0, 1])[4]["user"] == 1


@pytest.mark.torch
def test_a_stock_learner_trains_on_it_and_becomes_an_arm():
    ppo = pytest.importorskip("stable_baselines3").PPO
    environment = abm.Environment.for_slates(SMALL.with_settings(POSTS), candidates=5)
    learner = ppo("MultiInputPolicy", environment, n_steps=64, n_epochs=1, seed=0).learn(64)

    def policy(observation):
        return learner.predict(observation, deterministic=True)[0]

    play(environment, policy)
    arm = abm.Model(environment.scenario.with_settings(environment.arm(policy)["set"]))
    arm.run()
    pd.testing.assert_frame_equal(impressions(arm), impressions(environment.model))
