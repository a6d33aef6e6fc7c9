"""Reshares: a like may pass a post on to the user's friends, and so start a cascade."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from abm.arrays import Bools, Ints, State
from abm.components.contract import Component
from abm.components.declarations import StateVariable
from abm.errors import InputError
from abm.measures.cascades import cascade_graph, logged_cascades, reshare_table
from abm.measures.descriptions import POSITIVE, Measure
from abm.measures.window import Window, ratio
from abm.settings.base import Settings
from abm.settings.core import planned_values, uses
from abm.settings.key_declaration import Idle, Key, Not, Sentence
from abm.settings.post_keys import NO_POSTS, WITH_POSTS
from abm.state.log import Responses
from abm.storage.spool import Spool
from abm.storage.spooled_tables import append_table

FROM_THE_FEED = -1
"""The `sender` of a post that no friend had passed to the user."""
_COLUMNS = ("post", "user", "sender", "depth", "time")
_BYTES_PER_DELIVERY = 200


class ReshareKeys(Settings):
    reshare_chance: float = Key(
        0,
        ge=0,
        le=1,
        words="the chance that a like passes a post on",
        says={
            ...: "a like passes the post on to the user's friends with the chance {}",
            0: "nobody passes a post on",
        },
        in_opening=True,
        method=Sentence(
            "With the chance {}, a like passes the post on to all the user's friends. From the next whole "
            "time, the slots that friends decide show each such post once, the latest first",
            given=WITH_POSTS,
        ),
        idle=NO_POSTS,
    )
    """The chance that a like passes the post on to the user's friends, who see it in the slots of
    `friends.share`."""


class ReshareLimitKeys(Settings):
    reshare_limit: int | None = Key(
        None,
        ge=0,
        le=1_000_000,
        words="the longest chain of reshares",
        says={
            ...: "a post can be passed on at most {} times in a row",
            1: "a post that came from a friend cannot be passed on",
            0: "no post can be passed on",
            None: "a post can be passed on without limit",
        },
        method=Sentence("A chain of reshares has a length of at most {}", Not(None), WITH_POSTS),
        idle=[NO_POSTS, Idle({"users.reshare_chance": 0})],
    )
    """The longest chain along which a post can be passed on. At 1, only what came from the feed can be."""


class ReshareRecordKeys(Settings):
    reshares: bool = False
    """Measure cascades although nobody passes a post on. A study sets it if any arm has reshares."""


def _no_rows() -> State:
    return {name: np.zeros(0, float if name == "time" else np.int64) for name in _COLUMNS}


class Reshares(Component):
    """Its two tables are dicts of _COLUMNS. A reshare's `depth` is its place in its chain, from 1."""

    name = "reshares"
    extends: ClassVar[Mapping[str, type[Settings]]] = {
        "users": ReshareKeys,
        "policy": ReshareLimitKeys,
        "record": ReshareRecordKeys,
    }
    measures: ClassVar[Mapping[str, Measure]] = {
        "cascade_size": Measure(
            "Size of a cascade",
            "How many users pass on a post that anybody passes on",
            range=POSITIVE,
            counts_visits=True,
        ),
        "cascade_depth": Measure(
            "Depth of a cascade",
            "The longest chain along which such a post is passed on",
            range=POSITIVE,
            counts_visits=True,
        ),
    }
    measured = StateVariable("measured", False)
    reshares = StateVariable("reshares", _no_rows())
    """Of the live posts: who passed each on, and the `sender` from whom that user had it."""
    inboxes = StateVariable("inboxes", _no_rows())
    """What each user has been passed and not yet been shown, oldest first, with the `depth` of its sender."""
    totals = StateVariable("totals", np.zeros(3, np.int64))
    """Since the start: the posts that were passed on, their reshares, and the sum of their longest chains."""
    log = StateVariable[Spool | None]("log", None)
    """With `record.graphs`, every reshare since the start."""

    @classmethod
    def memory(cls, scenario: Any, users: int, creators: int) -> dict[str, float]:
        if scenario.creators.post_rate is None:
            return {}
        most = {
            key: max(planned_values(scenario, key))
            for key in ("users.reshare_chance", "policy.slate", "users.activity", "creators.post_rate")
        }
        friends = users if scenario.friends.network == "complete" else scenario.friends.degree
        passed_on = (
            most["users.reshare_chance"] * most["policy.slate"] * most["users.activity"] * (1 + friends)
        )
        each = min(passed_on, 2 * most["creators.post_rate"] * creators) * scenario.posts.lifetime / 2
        return {"users.reshare_chance or posts.lifetime": users * each * _BYTES_PER_DELIVERY}

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        used = scenario.creators.post_rate is not None and uses(scenario, ["users.reshare_chance"])
        return ["record.reshares"] if used else []

    def start(self) -> None:
        self.measured = self.scenario.record.reshares or bool(self.measure_in_all_arms(self.scenario))
        if self.items.are_posts and self.scenario.record.graphs:
            self.log = Spool()

    def refresh(self) -> None:
        self.measured |= self.observes()

    def observes(self) -> bool:
        return self.items.are_posts and (
            self.users.anybody_has("users.reshare_chance") or len(self.inboxes["post"]) > 0
        )

    def observe(self, responses: Responses) -> None:
        new = self._new_reshares(responses)
        self._count(new)
        self._add_to_log(new, responses)
        # Only now, since in continuous time a post may have expired after its last likes.
        reshares = _joined(self.reshares, new)
        oldest = self.items.ids.min(initial=reshares["post"].max(initial=0) + 1)
        self.reshares = _rows(reshares, reshares["post"] >= oldest)

        waiting = self.inboxes
        was_shown = np.isin(
            _pairs(waiting["user"], waiting["post"]), _pairs(responses.users, responses.posts)
        )
        inboxes = _joined(_rows(waiting, ~was_shown), self._deliveries(new))
        inboxes = _rows(inboxes, (inboxes["post"] >= oldest) & self.users.is_present[inboxes["user"]])
        self.inboxes = _rows(inboxes, _firsts(_pairs(inboxes["user"], inboxes["post"])))
        self.pass_on(self.inboxes["user"][::-1], self.inboxes["post"][::-1])

    def measure_tallies(self) -> dict[str, float]:
        names = ("reshares.posts", "reshares.count", "reshares.depths")
        return dict(zip(names, self.totals.tolist(), strict=True))

    def measure(self, window: Window) -> dict[str, float]:
        """What cascades grew by in the window, over how many began in it."""
        if not self.measured:
            return {}
        begun = window.tallies["reshares.posts"]
        return {
            "cascade_size": ratio(window.tallies["reshares.count"], begun),
            "cascade_depth": ratio(window.tallies["reshares.depths"], begun),
        }

    def cascades(self, start: float | None, end: float | None) -> Any:
        """From the log or, without one, those of the live posts."""
        if not self.items.are_posts:
            raise InputError("Only posts are passed on. Set creators.post_rate and users.reshare_chance.")
        if self.log is not None:
            return logged_cascades(self.log, start, end)
        live = _rows(self.reshares, np.isin(self.reshares["post"], self.items.ids))
        authors = _looked_up(live["post"], self.items.ids, self.items.authors)
        return cascade_graph(lambda: [reshare_table(live, authors, self.users, self.creators)], start, end)

    def _add_to_log(self, new: State, responses: Responses) -> None:
        if self.log is not None and len(new["post"]):
            authors = _looked_up(new["post"], responses.posts, responses.creators)
            append_table(self.log, reshare_table(new, authors, self.users, self.creators))

    def _new_reshares(self, responses: Responses) -> State:
        """A user passes a post on at most once. It has the post from the first friend who passed it on."""
        likes = responses[responses.liked]
        chances = self.users.setting_by_row("users.reshare_chance")[likes.users]
        likes = likes[
            self.random.uniform("reshare", likes.users, likes.times.view(np.int64), likes.posts) < chances
        ]
        pairs = _pairs(likes.users, likes.posts)
        new: State = {"post": likes.posts, "user": likes.users.astype(np.int64), "time": likes.times}
        new |= {"sender": np.full(len(likes), FROM_THE_FEED), "depth": np.ones(len(likes), np.int64)}

        waiting = _pairs(self.inboxes["user"], self.inboxes["post"])
        received = np.flatnonzero(np.isin(pairs, waiting))
        entries = _looked_up(pairs[received], waiting, np.arange(len(waiting)))
        new["sender"][received] = self.inboxes["sender"][entries]
        new["depth"][received] += self.inboxes["depth"][entries]

        limits = self.users.setting_by_row("policy.reshare_limit")[new["user"]]
        is_first = _firsts(pairs) & ~np.isin(pairs, _pairs(self.reshares["user"], self.reshares["post"]))
        return _rows(new, is_first & ~(new["depth"] > limits))

    def _deliveries(self, reshares: State) -> State:
        """A row for each friend of each resharer, in random order."""
        counts, friends = self.friends_of(reshares["user"])
        each = _rows(reshares, np.arange(len(counts)).repeat(counts))
        each |= {"sender": each["user"], "user": friends}
        return _rows(
            each, self.random.uniform("delivery", each["user"], each["sender"], each["post"]).argsort()
        )

    def _count(self, new: State) -> None:
        posts, places = np.unique(np.concatenate([self.reshares["post"], new["post"]]), return_inverse=True)
        depths = np.zeros(len(posts), np.int64)
        old = len(self.reshares["post"])
        np.maximum.at(depths, places[:old], self.reshares["depth"])
        before = np.array([np.count_nonzero(depths), old, depths.sum()])
        np.maximum.at(depths, places[old:], new["depth"])
        self.totals = self.totals + np.array([len(posts), len(places), depths.sum()]) - before


def _pairs(users: Ints, posts: Ints) -> Ints:
    return (users.astype(np.int64) << 32) + posts


def _looked_up(wanted: Ints, keys: Ints, values: Ints) -> Ints:
    order = keys.argsort()
    return values[order[keys.searchsorted(wanted, sorter=order)]]


def _firsts(values: Ints) -> Bools:
    """Where each value appears for the first time."""
    firsts = np.zeros(len(values), bool)
    firsts[np.unique(values, return_index=True)[1]] = True
    return firsts


def _rows(table: State, chosen: Any) -> State:
    return {name: table[name][chosen] for name in _COLUMNS}


def _joined(first: State, second: State) -> State:
    return {name: np.concatenate([first[name], second[name]]) for name in _COLUMNS}
