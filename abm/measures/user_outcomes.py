"""A trial's outcomes: numbers for each user, at the end of the period that a study judges."""

from collections.abc import Callable, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from abm.arrays import Floats, State
from abm.errors import InputError, suggestion
from abm.measures.axes import cross_cutting_shares
from abm.measures.feeds import FEED_MEASURES, feed_by_feed
from abm.measures.window import Window
from abm.platform.agent import states_probabilities
from abm.settings.record_keys import Outcome, outcome_name
from abm.state.context import Context

OUTCOMES = {
    "recommendation_diversity": "the variety of a user's feed",
    "recommendation_relevance": "the relevance of a user's feed",
    "feed_entropy": "the entropy of a user's feed",
    "likes": "a user's likes",
    "like_rate": "a user's like rate",
    "satisfaction": "a user's satisfaction",
    "user_retention": "the share of users who stay",
    "distance_moved": "how far a user moves",
}
ON_AN_AXIS = {
    "user_mean": "a user's position on {}",
    "user_extremity": "a user's extremity on {}",
    "cross_cutting_exposure": "the share of a user's feed from the other side of {}",
}
"""Both give each outcome's name in a sentence."""


def stock_outcomes(axes: Sequence[str]) -> dict[str, str]:
    on_axes = {f"{name}[{x}]": words.format(f"“{x}”") for x in axes for name, words in ON_AN_AXIS.items()}
    return OUTCOMES | on_axes


def check_outcomes(outcomes: Sequence[Outcome], axes: Sequence[str]) -> None:
    known = stock_outcomes(axes)
    names = [outcome_name(each) for each in outcomes]
    for outcome, name in zip(outcomes, names, strict=True):
        measure, bracket, _ = name.partition("[")
        if isinstance(outcome, str) and outcome not in known and bracket and measure in ON_AN_AXIS:
            listed = ", ".join(axes) or "none"
            raise InputError(f"{name!r} names no axis of this scenario. Its axes are: {listed}.")
        if isinstance(outcome, str) and outcome not in known:
            raise InputError(f"{name!r} is no outcome of a single user. {suggestion(name, known)}")
        if names.count(name) > 1 or (callable(outcome) and name in known):
            raise InputError(f"Two outcomes are named {name!r}. Give each function a name of its own.")


class UserOutcomes:
    """`user_at` gives the `User` in a row."""

    def __init__(self, context: Context, user_at: Callable[[int], Any]) -> None:
        self._context = context
        self._user_at = user_at
        self.wanted = context.scenario.record.outcomes

    def at_the_start(self) -> State:
        users = self._context.users
        counts = {name: users.records[name].copy() for name in ("exposure", "likes")}
        return counts | {"vectors": users.vectors.copy()} if "distance_moved" in self.wanted else counts

    def at_the_end(self, window: Window, start: State) -> State:
        """Each has a value for every row. One that needs a feed is NaN for a user who has left."""
        users = self._context.users
        present = users.present

        @cache
        def feeds() -> Floats:
            if states_probabilities(window.platform):
                return feed_by_feed(window, present)[0]
            return np.full((len(present), len(FEED_MEASURES)), np.nan)

        values = {}
        for outcome in self.wanted:
            name = outcome_name(outcome)
            found = values[name] = np.full(len(users), np.nan)
            kind, _, axis = name.removesuffix("]").partition("[")
            if callable(outcome):
                found[present] = [_checked(name, outcome(self._user_at(row))) for row in present.tolist()]
            elif name in FEED_MEASURES:
                found[present] = feeds()[:, FEED_MEASURES.index(name)]
            elif kind == "cross_cutting_exposure":
                found[present] = cross_cutting_shares(window, present)[:, self._axis(axis)]
            else:
                found[:] = self._of_everybody(kind, axis, start)
        return {"values": values, "groups": users.groups.copy(), "group_names": users.group_names}

    def _of_everybody(self, kind: str, axis: str, start: State) -> Any:
        """Those who have left count with their last values."""
        users = self._context.users
        newcomers = len(users) - len(start["likes"])
        likes, shown = (users.records[x] - np.pad(start[x], (0, newcomers)) for x in ("likes", "exposure"))
        match kind:
            case "likes":
                return likes
            case "like_rate":
                return np.divide(likes, shown, out=np.full(len(users), np.nan), where=shown > 0)
            case "satisfaction":
                return users.satisfaction
            case "user_retention":
                return users.is_present
            case "distance_moved":
                origins = np.pad(start["vectors"], ((0, newcomers), (0, 0)), constant_values=np.nan)
                return np.linalg.norm(users.vectors - origins, axis=1)
            case "user_mean":
                return users.vectors[:, self._axis(axis)]
            case _:
                return abs(users.vectors[:, self._axis(axis)] - users.space.middle)

    def _axis(self, name: str) -> int:
        return self._context.scenario.axes.index(name)


def _checked(name: str, value: Any) -> float:
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"The outcome {name} takes a user and must return a number, not {value!r}.")
    return float(value)
