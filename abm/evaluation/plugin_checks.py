"""The contract tests, which an author runs on a recommender, attack, defence, re-ranker or component."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from abm.errors import Caveat, InputError
from abm.model import Model
from abm.recommenders.recommender import Feedback, LoggedPosts, Recommender
from abm.recommenders.recommender_kinds import build_recommender, training
from abm.recommenders.scoring import score_function
from abm.recommenders.storage import load_recommender, save_recommender
from abm.run.plugins import role_of
from abm.run.scenario import Scenario
from abm.settings.keys import flatten
from abm.settings.wording import describe

_PLATFORM = {"duration": 8, "users.count": 30, "creators.count": 20, "policy.beta": 4, "record.every": 4}
_PLATFORM |= {"recommender.retrain_every": 3, "recommender.warm_up": 10}
_ATTACKED = {"attack.budget": 0.2, "attack.targets": 2, "attack.repost_every": 2}
_POSTS = {"creators.post_rate": 0.5, "posts.lifetime": 4}
_CHURN = {
    f"{side}.{key}": x
    for side in ("users", "creators")
    for key, x in (("arrival_rate", 1), ("leave_rate", 0.05))
}


class _Broken(Exception):
    """The plug-in ran, and did something that it must not."""


def check_plugin(plugin: Any, settings: Mapping[str, Any] | None = None) -> list[str]:
    """Run the contract tests on a class or a function, on a small platform with these `settings`.

    Returns the promises that it kept, or raises `abm.InputError` with all those that it broke.
    """
    role = role_of(plugin)
    keys = {
        "recommender": {"recommender.kind": plugin},
        "attack": {"recommender.kind": "item_knn", "attack.kind": plugin, **_ATTACKED},
        "defence": {
            "recommender.kind": "item_knn",
            "defence.kind": plugin,
            "attack.kind": "random",
            **_ATTACKED,
        },
        "re-ranker": {"policy.rerankers": [plugin], "policy.slate": 2},
        "component": {"components": [plugin]},
    }[role]
    scenario = Scenario(**_PLATFORM | keys | flatten(settings or {}))
    checks: dict[str, Callable[[], object]] = {
        "A run repeats": lambda: _compare(scenario, Model),
        "A fork goes on as the original does": lambda: _compare(scenario, _forked),
        "A checkpoint goes on as the original does": lambda: _compare(scenario, partial(_reloaded, plugin)),
        "Measuring does not change a run": lambda: _compare(scenario, _measured),
        "It works while agents come and go": lambda: _compare(scenario.with_settings(_CHURN), _forked),
        "It works in continuous time": lambda: Model(
            scenario.with_settings({"timing.mode": "continuous"})
        ).run(),
    }
    if role != "component" and scenario.creators.post_rate is None:  # a component may refuse posts
        checks["It works with posts"] = lambda: _compare(scenario.with_settings(_POSTS), _forked)
    if role == "recommender":
        checks["It can be fitted to an empty log"] = lambda: _fitted(
            build_recommender(scenario.recommender), scenario, 0
        )
        checks["Saved and loaded, it trains on as the original does"] = partial(
            _check_saving, plugin, scenario
        )
    faults = []
    for promise, check in checks.items():
        if fault := _fault_of(check):
            faults.append(f"{promise}: FAILED. {fault}")
    if faults:
        raise InputError(
            "\n".join([f"{describe(plugin)} fails {len(faults)} of {len(checks)} checks.", *faults])
        )
    return list(checks)


def _fault_of(check: Callable[[], object]) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore", category=Caveat):
            check()
    except (_Broken, InputError) as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _compare(scenario: Scenario, other_way: Callable[[Scenario], Model]) -> None:
    plain, other = Model(scenario), other_way(scenario)
    for model in (plain, other):
        model.run()
    if not (np.array_equal(plain.tastes, other.tastes) and plain.history.equals(other.history)):
        raise _Broken(
            "The numbers differ. Take all randomness from the seed that you are given, keep all state in the "
            "instance, and change nothing while scoring."
        )


def _halfway(scenario: Scenario) -> Model:
    model = Model(scenario)
    model.run_until(scenario.duration // 2)
    return model


def _forked(scenario: Scenario) -> Model:
    model = _halfway(scenario)
    twin = model.fork()
    model.run()  # which must not disturb the twin
    return twin


def _reloaded(plugin: Any, scenario: Scenario) -> Model:
    with TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint")
        _halfway(scenario).save(path)
        return Model.load(path, code=[plugin])


def _measured(scenario: Scenario) -> Model:
    model = Model(scenario)
    for _ in range(int(scenario.duration) // 2):
        model.step()
        model.measures()
    return model


def _fitted(
    recommender: Recommender, scenario: Scenario, entries: int, users: int = 12, creators: int = 9
) -> Any:
    """The scores after a fit to a random log, in which the last user and the last creator have no entry."""
    rng = np.random.default_rng(entries)
    accounts = rng.integers(users - 1, size=entries)
    authors = rng.integers(creators - 1, size=entries)
    rows = np.arange(creators)
    age = np.full(creators, scenario.duration)
    one_post_each = LoggedPosts(creators + authors, rows, rows, age)
    feedback = Feedback(
        accounts,
        authors,
        rng.random(entries) < 0.6,
        users,
        creators,
        times=np.linspace(0, scenario.duration, entries, endpoint=False),
        positions=np.zeros(entries, np.int16),
        propensities=np.full(entries, 1 / creators) if recommender.uses_propensities else None,
        posts=None if scenario.creators.post_rate is None else one_post_each,
        creator_ages=age,
    )
    with training(entries):
        recommender.fit(feedback, entries)
    columns = feedback.item_count if recommender.scores_items else creators
    return score_function(recommender, users, columns)(np.arange(users))


def _check_saving(plugin: Any, scenario: Scenario) -> None:
    original = build_recommender(scenario.recommender)
    _fitted(original, scenario, 60)
    with TemporaryDirectory() as folder:
        path = Path(folder, "recommender")
        save_recommender(original, path)
        loaded = load_recommender(path, code=[plugin])
    if not np.array_equal(
        *(_fitted(each, scenario, 80, users=14, creators=10) for each in (original, loaded))
    ):
        raise _Broken("The scores differ after a further fit.")
