"""What a slate environment and its trained policy share: a visit's candidates, and reading an action.

Gymnasium is not imported here, so a study's workers do not need it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.errors import InputError
from abm.model import view_of
from abm.platform.next_visits import last_stop
from abm.scenarios.environment.slate_platform import SlatePlatform
from abm.settings.wording import describe
from abm.state.streams import RandomStreams


class Offer(NamedTuple):
    """One visit, as it is put to the learner."""

    user: int
    items: Ints
    """The candidates' rows."""
    slots: int
    observation: State


@dataclass(frozen=True)
class Offers:
    """How visits are put to a learner."""

    candidates: int
    slots: int
    """Those of the longest slate."""
    history: int
    by_scores: bool
    """Whether the candidates are the platform's best, and not a random draw."""
    shows_scores: bool
    shows_truth: bool
    users: tuple[str, ...] | None

    def make(self, platform: SlatePlatform, user: int) -> Offer:
        items = platform.items
        model = platform.model
        now = last_stop(model.time)  # the same just before a visit as during it
        slots = int(platform.users.setting("policy.slate", np.array([user]))[0])
        scores = platform.scores(np.array([user]))[0] if self.shows_scores else np.zeros(len(items))
        rows = self._shortlist(platform, user, scores, now) if slots else np.zeros(0, np.int64)
        styles = platform.styles_of(rows)
        records = items.records[rows]
        features = {
            "styles": styles,
            "likes": records["likes"],
            "audiences": records["audience"],
            "ages": now - records["born"],
        }
        observation = {name: values.copy() for name, values in platform.history_of(user).items()}
        observation["progress"] = np.array([min(1, now / model.scenario.duration)], np.float32)
        if self.shows_scores:
            features["scores"] = scores[rows]
        if self.shows_truth:
            taste = platform.users.vectors_of(np.array([user]))
            features["affinities"] = model.space.affinities(taste, styles)[0]
            features["qualities"] = items.qualities[rows]
            observation["taste"] = taste[0].astype(np.float32)
        observation |= {name: self.padded(values, np.float32) for name, values in features.items()}
        followed = np.isin(records["author"], view_of(model).follows[user : user + 1])
        observation["followed"] = self.padded(followed, np.int8)
        observation["mask"] = self.padded(np.ones(len(rows)), np.int8)
        return Offer(user, rows, slots, observation)

    def places(self, offer: Offer, action: Any) -> Ints:
        """The candidates that an action shows, from the top. A masked or repeated choice is dropped."""
        try:
            numbers = np.asarray(action, float).ravel()
        except (TypeError, ValueError):
            numbers = np.zeros(0)
        if len(numbers) != self.slots or not np.isin(numbers, np.arange(self.candidates)).all():
            raise InputError(
                f"An action needs a candidate's index, from 0 to {self.candidates - 1}, for each slot. There "
                f"are {self.slots} (policy.slate), so it cannot be {action!r}."
            )
        places = [place for place in dict.fromkeys(numbers.tolist()) if place < len(offer.items)]
        return np.array(places[: offer.slots], np.int64)

    def padded(self, values: Any, kind: type, filling: int = 0) -> Any:
        """Values of the first candidates, filled up to the number that an observation has."""
        array: Any = np.full((self.candidates, *values.shape[1:]), filling, kind)
        array[: len(values)] = values
        return array

    def platform_under(self, policy: Callable[[State], Any]) -> type[SlatePlatform]:
        """A platform that asks `policy` at each visit, just as the environment asks its learner."""
        offers = self

        class Learned(SlatePlatform):
            served_ids = offers.users
            history_length = offers.history

            def slate_for(self, user: int) -> Ints:
                offer = offers.make(self, user)
                if not len(offer.items):
                    return offer.items
                return offer.items[offers.places(offer, policy(offer.observation))]

        Learned.__name__ = describe(policy) if describe(policy).isidentifier() else "slate_policy"
        Learned.__module__ = getattr(policy, "__module__", __name__)  # where a resumed study looks for edits
        return Learned

    def _shortlist(self, platform: SlatePlatform, user: int, scores: Floats, now: float) -> Ints:
        rows = np.flatnonzero(platform.may_show(np.array([user]))[0] & np.isfinite(scores))
        if self.by_scores:
            order = -scores[rows]
        else:
            streams = RandomStreams(platform.model.scenario.seed, platform.model.replicate)
            turn = np.array([now]).view(np.int64)
            order = streams.uniform("shortlist", user, turn, platform.items.ids[rows])
        return rows[np.argsort(order, kind="stable")[: self.candidates]]
