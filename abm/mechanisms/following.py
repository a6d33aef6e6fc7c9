"""Follows: a like may lead to a follow, and the feed may show the newest posts of those followed."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from abm.arrays import Floats
from abm.components.contract import Component
from abm.components.declarations import StateVariable
from abm.kernels.feed.follows import prune_follows, update_follows
from abm.kernels.layout import SHOWN
from abm.measures.descriptions import POSITIVE, SHARE, Measure
from abm.measures.visits import gini
from abm.measures.window import Window, ratio
from abm.settings.base import Settings
from abm.settings.core import planned_values, uses
from abm.settings.key_declaration import Idle, Key
from abm.state.log import Responses

_NOBODY_FOLLOWS = Idle({"users.follow_chance": 0}, "nobody follows anybody")


class FollowKeys(Settings):
    follow_chance: float = Key(
        0,
        ge=0,
        le=1,
        words="the chance that a like leads to a follow",
        method="A like leads to a follow with the chance {}, and past {.follow_limit} follows the least "
        "liked is dropped",
    )
    """The chance that a like makes the user follow the creator."""
    follow_limit: int = Key(20, ge=1, le=10_000, idle=_NOBODY_FOLLOWS)
    """The most creators that a user follows. A new follow then takes the place of the least liked."""


class FollowingKeys(Settings):
    following: float = Key(
        0,
        ge=0,
        le=1,
        words="the share of slots for followed creators",
        says={
            0: "the feed ignores whom users follow",
            1: "the feed is chronological: it shows the newest posts of followed creators",
        },
        method="With the chance {}, a slot shows the newest post by a followed creator, whatever its score",
        idle=_NOBODY_FOLLOWS,
    )
    """The share of slots that show followed creators, newest post first. 1 is the chronological feed. A slot
    that they cannot fill goes to the rest of the feed."""


class FollowRecordKeys(Settings):
    follows: bool = False
    """Measure follows although nobody follows. A study sets it if any arm has follows."""


class Following(Component):
    name = "following"
    extends: ClassVar[Mapping[str, type[Settings]]] = {
        "users": FollowKeys,
        "policy": FollowingKeys,
        "record": FollowRecordKeys,
    }
    measures: ClassVar[Mapping[str, Measure]] = {
        "follows_per_user": Measure("Follows per user", "How many creators a user follows", range=POSITIVE),
        "follower_gini": Measure(
            "Follower inequality",
            "The Gini of the creators' numbers of followers: 0 when all are equal",
            range=SHARE,
            better="lower",
        ),
        "top_follower_share": Measure(
            "Top creators' followers",
            "The share of all follows that go to the tenth of creators with the most",
            range=SHARE,
            better="lower",
        ),
        "followed_share": Measure(
            "Followed share of the feed",
            "The share of impressions that showed a creator whom the user follows",
            range=SHARE,
            counts_visits=True,
        ),
    }
    measured = StateVariable("measured", False)
    balances = StateVariable("balances", np.zeros((0, 0), np.int32))
    """For each entry of `follows`, the user's likes less its dislikes since it began to follow."""
    followed_share = StateVariable("followed_share", np.nan)
    """Of the last unit of time, which is what a record holds."""
    followed_impressions = StateVariable("followed_impressions", 0)
    _by_row: dict[str, Floats] | None = None

    @classmethod
    def memory(cls, scenario: Any, users: int, creators: int) -> dict[str, float]:
        limit = max(planned_values(scenario, "users.follow_limit"))
        return {"users.follow_limit": uses(scenario, ["users.follow_chance"]) * users * limit * 16}

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        return ["record.follows"] if uses(scenario, ["users.follow_chance"]) else []

    def start(self) -> None:
        self.measured = self.scenario.record.follows or bool(self.measure_in_all_arms(self.scenario))

    def refresh(self) -> None:
        self._by_row = None
        if not (len(self.balances) or self.users.anybody_has("users.follow_chance")):
            return
        limits, (rows, width) = self._setting("follow_limit"), self.balances.shape
        more = (0, len(self.users) - rows), (0, max(1 - width, 0, int(limits.max()) - width))
        follows = np.pad(self.follows[:rows, :width], more, constant_values=-1)
        self.measured, self.balances = True, np.pad(self.balances, more)
        prune_follows(follows, self.balances, self.users.present, limits, self.creators.is_present.copy())
        self.show_followed(follows, share="policy.following")

    def observes(self) -> bool:
        return len(self.balances) > 0

    def observe(self, responses: Responses) -> None:
        users, creators, liked, follows = (
            responses.users,
            responses.creators,
            responses.liked,
            self.follows.copy(),
        )
        draws = self.random.uniform("follow", users, responses.times.view(np.int64), responses.marks)
        joins = liked & (draws < self._setting("follow_chance")[users])
        if len(self.creators.present) < len(self.creators):
            joins &= self.creators.is_present[creators]
        reactions = 2 * liked.view(np.int8) - responses.consumed.view(np.int8)
        followed = update_follows(
            follows, self.balances, users, creators, reactions, joins, self._setting("follow_limit")
        )
        self.followed_share = ratio(followed, len(users))
        self.followed_impressions += int(followed)
        self.show_followed(follows, share="policy.following")

    def measure_tallies(self) -> dict[str, float]:
        return {"following.followed": self.followed_impressions}

    def measure(self, window: Window) -> dict[str, float]:
        if not self.measured:
            return {}
        follows = self.follows[self.users.present] if len(self.follows) else self.follows
        followers = np.sort(
            np.bincount(follows[follows >= 0], minlength=len(self.creators))[self.creators.present]
        )
        total = int(followers.sum())
        # With 25 creators the top tenth is the first two and half of the third.
        top = np.interp(len(followers) / 10, np.arange(len(followers) + 1), [0, *followers[::-1].cumsum()])
        followed_share = self.followed_share
        if window.is_judged or not self.observes():  # where nobody can follow, the tally is 0
            followed_share = ratio(window.tallies["following.followed"], window.totals[SHOWN])
        return {
            "follows_per_user": ratio(total, len(self.users.present)),
            "follower_gini": gini(followers),
            "top_follower_share": ratio(top, total),
            "followed_share": followed_share,
        }

    def _setting(self, name: str) -> Floats:
        """A key of `users` by row, with 0 for those who have left."""
        if self._by_row is None:
            self._by_row = {
                each: self.users.setting_by_row(f"users.{each}") for each in FollowKeys.model_fields
            }
        return self._by_row[name]
