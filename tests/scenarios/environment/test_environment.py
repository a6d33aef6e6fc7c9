import copy
import pickle
import runpy
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abm
from abm.scenarios.environment import episodes

gymnasium = pytest.importorskip("gymnasium")

SMALL = abm.Scenario(
    duration=12, dimensions=4, users={"count": 12}, creators={"count": 7}, record={"every": 3, "snapshots": 0}
)
CONTROLS = {
    "policy.beta": [0, 8],
    "policy.top_k": [1, 7],
    "policy.uniform_traffic": [0, 0.5],
    "policy.threshold": [-1, 0.3],
}
WEIGHTS = {"like_rate": 2, "user_division": -1}
OBSERVED = ["like_rate", "recommendation_relevance", "user_division", "progress"]
PLATFORMS = {
    "plain": {},
    "continuous": {"timing.mode": "continuous"},
    "groups": {"users.groups": {"a": {"share": 0.5, "rate": 0.3}, "b": {"share": 0.5}}},
    "churn": {"users.leave_rate": 0.1, "users.arrival_rate": 1, "creators.arrival_rate": 0.5},
    "learned": {"recommender.kind": "popularity", "recommender.retrain_every": 3},
    "strategic": {"creators.strategy": "gradient", "policy.diversity": 0.5},
    "floor": {"policy.exposure_floor": 0.5, "policy.bridging": 0.5},
}
pytestmark = pytest.mark.filterwarnings("ignore:policy.threshold is applied", "ignore:.*has no effect")


def make(scenario=SMALL, controls=CONTROLS, reward=WEIGHTS, every=3, observe=OBSERVED):
    return abm.Environment(scenario, controls, reward, every, observe=observe)


def react(observation):
    """A policy that any change in its observations would throw off."""
    return np.sin(100 * observation.sum() + np.arange(4))


def episode(environment, policy=react, **start):
    observation, steps, over = environment.reset(**start)[0], [], False
    while not over:
        observation, reward, terminated, truncated, _ = environment.step(policy(observation))
        steps.append([*observation, reward, terminated, truncated])
        over = terminated or truncated
    return np.array(steps)


@pytest.mark.parametrize(
    "controls",
    [
        CONTROLS,
        {"policy.top_k": ["off", 2]},
        {"policy.top_k": ["off", 2], "users.rate": {"choices": [0, 0.1, 0.2]}},
        {"policy.top_k": ["off", 2], "users.rate": {"log": [0.01, 1]}},
    ],
)
def test_gymnasiums_checker_passes_without_a_warning(controls):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings(action="error"):
        check_env(make(controls=controls, observe=[*OBSERVED, "feed_entropy"]), skip_render_check=True)


@pytest.mark.parametrize("platform", PLATFORMS)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_an_episode_is_the_run_that_model_set_gives(platform, seed):
    environment = make(scenario := SMALL.with_settings(PLATFORMS[platform]))
    environment.reset(options={"replicate": seed})
    model = abm.Model(scenario, replicate=seed)
    for action in np.random.default_rng(seed).uniform(-1, 1, (4, 4)):
        observation, reward, terminated, truncated, _ = environment.step(action)
        model.set(environment.settings_for(action))
        model.run_for(3)
        record = model.history.iloc[-1]
        assert observation == pytest.approx([*record[OBSERVED[:3]], model.time / 12], abs=1e-6)
        assert reward == 2 * record["like_rate"] - record["user_division"]
        assert (terminated, truncated) == (False, model.time == 12)
    assert environment.model.history.equals(model.history)
    assert environment.model.events.equals(model.events)
    assert environment.model.settings.policy == model.settings.policy


def test_an_action_spans_each_range():
    environment = make(
        controls={"policy.beta": [1, 3], "policy.top_k": [1, 7], "users.rate": {"log": [0.01, 1]}}
    )
    values = [list(environment.settings_for([end] * 3).values()) for end in (-1, 0, 1)]
    assert np.array(values) == pytest.approx(np.array([[1, 1, 0.01], [2, 4, 0.1], [3, 7, 1]]))
    wanted = {"policy.beta": 2.5, "policy.top_k": 7, "users.rate": 0.5}
    assert environment.settings_for(environment.action_for(wanted)) == pytest.approx(wanted)
    choosing = make(controls={"policy.top_k": ["off", 2, 5]})
    assert choosing.action_space == gymnasium.spaces.Discrete(3)
    assert choosing.settings_for(choosing.action_for({"policy.top_k": 5})) == {"policy.top_k": 5}


def test_a_seed_repeats_an_episode_and_training_never_meets_a_studys_replicates():
    environment = make()
    first, second = episode(environment, seed=5), episode(environment)
    assert environment.model.replicate > 1_000_000
    assert not np.array_equal(first, second)
    assert np.array_equal(episode(twin := make(), seed=5), first)
    assert np.array_equal(episode(twin), second)


@pytest.mark.parametrize(
    ("kind", "options"), [("SyncVectorEnv", {}), ("AsyncVectorEnv", {"context": "fork"})]
)
def test_a_vector_environment_plays_the_episodes_of_single_ones_and_starts_again(kind, options):
    vector = getattr(gymnasium.vector, kind)([make, make], **options)
    observations, rewards = vector.reset(seed=[3, 4])[0], []
    for _ in range(5):
        observations, reward, *_, info = vector.step(np.array(list(map(react, observations))))
        rewards.append(reward)
    vector.close()
    assert np.array(rewards[:4]).T.tolist() == [episode(make(), seed=x)[:, -3].tolist() for x in (3, 4)]
    assert info["time"].tolist() == [0, 0]


@pytest.mark.parametrize("platform", ["plain", "continuous", "learned"])
def test_a_controller_acts_in_a_study_as_in_its_environment_even_across_a_checkpoint(platform, tmp_path):
    same_instant = abm.at(6, {"creators.banned": True}, who={"top": 2})
    changes = {"interventions": [same_instant], "record.every": None, "duration": 11}
    scenario = SMALL.with_settings(PLATFORMS[platform] | changes)
    episode(environment := make(scenario), options={"replicate": 1})
    study = abm.Study(scenario, arms={"plain": [], "learned": environment.arm(react)}, replicates=2)
    final = study.run(workers=1).measures().iloc[-1]
    assert final["user_diversity"] == environment.model.measures()["user_diversity"]

    model = abm.Model(study.scenario_of("learned"), replicate=1)
    model.run_until(7)
    model.save(tmp_path / "saved")
    controller = environment.arm(react)["interventions"][0].call
    for twin in (model.fork(), abm.Model.load(tmp_path / "saved", code=[controller])):
        twin.run()
        assert np.array_equal(twin.tastes, environment.model.tastes)


def test_a_copy_goes_on_as_the_original_does():
    (environment := make()).reset(seed=1)
    environment.step(np.zeros(4))
    twins = copy.deepcopy(environment), pickle.loads(pickle.dumps(environment))
    assert len({each.step(np.ones(4))[1] for each in (environment, *twins)}) == 1


def test_an_empty_platform_terminates_the_episode_and_a_missing_reward_is_not_hidden():
    given = {"controls": {"users.leave_rate": [0, 100]}, "observe": ["user_count", "user_division"]}
    with pytest.warns(abm.Caveat) as caught:
        steps = episode(environment := make(reward="user_division", **given), lambda _: [1], seed=0)
    assert steps[-1].tolist() == [0, 0, 0, True, False]
    assert any("user_division has no value" in str(each.message) for each in caught)
    with pytest.raises(gymnasium.error.ResetNeeded):
        environment.step([1])
    with pytest.warns(abm.Caveat), pytest.raises(abm.InputError, match="The reward is nan"):
        episode(make(reward=lambda x: x["user_division"], **given), lambda _: [1], seed=0)


def test_a_function_as_the_reward_gets_every_measure():
    squared = episode(make(reward=lambda measures: measures["feed_entropy"] ** 2), seed=0)
    assert squared[:, -3] == pytest.approx(episode(make(reward="feed_entropy"), seed=0)[:, -3] ** 2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"scenario": "demo"}, "needs an abm.Scenario"),
        ({"controls": {"users.count": [5, 9]}}, "controls: users.count cannot change during a run"),
        ({"controls": {"policy.bta": [0, 1]}}, "Did you mean 'policy.beta'"),
        ({"controls": {"policy.beta": [3, 1]}}, "controls: the range of policy.beta"),
        ({"controls": {"policy.uniform_traffic": [0, 2]}}, "from 0 to 1"),
        ({"controls": ["policy.beta"]}, "controls: it needs a table"),
        ({"scenario": SMALL.with_settings({"interventions": [abm.at(1, {"policy.beta": 2})]})}, "undo"),
        ({"reward": "like_rat"}, "reward: .* Did you mean 'like_rate'"),
        ({"reward": {"like_rate": "high"}}, "reward must be"),
        ({"observe": ["division"]}, "observe: .* no measure 'division'"),
        ({"observe": []}, "at least one"),
        ({"every": 0}, "above 0"),
        ({"every": 13}, "at most the duration"),
        ({"every": 1.5}, "whole number"),
    ],
)
def test_a_mistake_is_named_when_the_environment_is_made(given, message):
    with pytest.raises(abm.InputError, match=message):
        make(**given)


def test_a_bad_action_is_refused_and_changes_nothing():
    environment = make()
    with pytest.raises(gymnasium.error.ResetNeeded):
        environment.step(np.zeros(4))
    environment.reset(seed=0)
    for action in ([0, 0], [0, 0, 0, 1.5], [0, 0, 0, np.nan], "up"):
        with pytest.raises(abm.InputError, match="action"):
            environment.step(action)
    assert (environment.model.time, len(environment.model.events)) == (0, 0)
    with pytest.raises(abm.InputError, match="from 0 to 1"):
        make(controls={"policy.top_k": ["off", 2]}).settings_for(2)
    with pytest.raises(abm.InputError, match="only option"):
        environment.reset(options={"replicat": 1})


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(abm.InputError, match=r"needs Gymnasium.*\[rl\]"):
        runpy.run_path(episodes.__file__)["Episodes"](SMALL, None)


@pytest.mark.torch
def test_the_example_trains_a_stock_learner_and_compares_it_with_a_fixed_policy(monkeypatch):
    pytest.importorskip("stable_baselines3")
    pytest.importorskip("optuna")
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples/learning/ppo_controller.py"))
    results = example["compare"](steps=64, trials=2, replicates=2, duration=20)
    assert results.effects().query("measure == 'reward'")["pairs"].tolist() == [2] * 4
    assert len(results.events().query("arm == 'learned' and action == 'set'")) == 4


@pytest.mark.parametrize("bounds", [(0.1, 0.3), (0.5, 12), (100, 101)])
def test_rescaled_actions_reach_both_ends_of_each_range(bounds):
    environment = gymnasium.wrappers.RescaleAction(make(), *np.float32(bounds))
    environment.reset(seed=0)
    for action, beta in ((environment.action_space.low, 0), (environment.action_space.high, 8)):
        environment.step(action)
        assert environment.unwrapped.model.settings.policy.beta == pytest.approx(beta, abs=1e-3)


def test_the_only_render_mode_is_none():
    environment = abm.Environment(SMALL, CONTROLS, WEIGHTS, render_mode=None)
    assert environment.render_mode is None and environment.render() is None
    with pytest.raises(abm.InputError, match="render_mode"):
        abm.Environment(SMALL, CONTROLS, WEIGHTS, render_mode="human")


def test_the_manuals_script_for_several_processes_runs_as_a_script(tmp_path):
    page = (Path(__file__).parents[3] / "docs/environment.md").read_text("utf-8")
    script = page[page.index("    import gymnasium") : page.index("## A controller as an arm")]
    (tmp_path / "script.py").write_text(textwrap.dedent(script), "utf-8")
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, capture_output=True)
