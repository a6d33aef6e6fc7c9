"""One look at a running model: the agents now, and the visits since the previous look."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.platform.agent import Platform
from abm.settings.scope import Side
from abm.state.context import Context
from abm.state.population import Population

EXACT_PAIRS, EXACT_AGENTS, FEWEST_FEEDS = 4_000_000, 2000, 100
"""Up to so many pairs, or agents on a side, the measures take in everybody."""

GroupMeasures = Callable[["Window", Population, int], Mapping[str, float]]


def ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else math.nan


class Window:
    """What a component's `measure` is handed: the agents now, and the visits since the previous record.

    `sampled_users` and `sampled_creators` are the rows of everybody present or, in a large population, of a
    fixed sample.
    """

    def __init__(
        self,
        context: Context,
        platform: Platform,
        since: State | None,
        of_groups: Sequence[GroupMeasures],
        tallies: Mapping[str, float],
        *,
        is_judged: bool = False,
    ) -> None:
        """`since` is the `counts` of the previous look, or None to count from the start."""
        self.context, self.platform, self._of_groups = context, platform, of_groups
        self.is_judged = is_judged
        """Whether this is the period that a study judges, or its last stretch, and not a record."""
        users, creators = context.users, context.creators
        self.counts: State = {
            "time": context.clock.now,
            "totals": context.log.totals.copy(),
            "by_group": np.array(
                [users.group_totals(each) for each in ("exposure", "likes") if users.group_names]
            ),
            "creators": creators.pool,
            "creator_count": len(creators),
            "exposure": creators.exposure[creators.pool],
            "skipped": creators.records["skipped"][creators.pool],
            "tallies": dict(tallies),
            "consumption": context.consumption.arrays.sums.copy(),
        }
        """The interaction log's running counts. Those of two looks give the visits between them."""
        none = np.zeros(0, np.int64)
        since = since or {"totals": 0, "by_group": 0, "creators": none, "creator_count": 0, "exposure": none}
        self.creators = np.concatenate([since["creators"], np.arange(since["creator_count"], len(creators))])
        """The rows of all creators who may have been shown in the window."""
        self.exposure = creators.exposure[self.creators]
        """How often each of `creators` was shown."""
        self.exposure[: len(since["exposure"])] -= since["exposure"]
        self._skipped_before = since.get("skipped", none)  # format 1 has none
        before = since.get("tallies", {})
        self.tallies = {name: total - before.get(name, 0) for name, total in tallies.items()}
        """How much each of the components' `measure_tallies` has grown in the window."""
        self.consumption = self.counts["consumption"] - since.get("consumption", 0)
        self.totals = self.counts["totals"] - since["totals"]
        self.by_group = self.counts["by_group"] - since["by_group"]
        """The recommendations and the likes in each group of users."""
        self.sampled_users, self.sampled_creators = users.sample(EXACT_AGENTS), creators.sample(EXACT_AGENTS)
        """The rows of those present or, in a large population, of a fixed sample."""

    @cached_property
    def tastes(self) -> Floats:
        """The tastes of `sampled_users`."""
        return self.context.users.vectors_of(self.sampled_users)

    @cached_property
    def styles(self) -> Floats:
        """The styles of `sampled_creators`."""
        return self.context.creators.vectors_of(self.sampled_creators)

    def coordinates(self, side: Side) -> Floats:
        """`tastes` or `styles` as the kernels have them."""
        rows = self.sampled_users if side == "users" else self.sampled_creators
        coordinates: Floats = self.context.population(side).coordinates[rows]
        return coordinates

    @cached_property
    def audience(self) -> Ints:
        """How often each of `creators` was consumed."""
        audience: Ints = self.exposure - self.context.creators.records["skipped"][self.creators]
        audience[: len(self._skipped_before)] += self._skipped_before
        return audience

    def of_group(self, population: Population, group: int) -> dict[str, float]:
        """Every measure that has a value for one group."""
        return {
            name: value for each in self._of_groups for name, value in each(self, population, group).items()
        }

    @property
    def most_feeds(self) -> int:
        return max(FEWEST_FEEDS, EXACT_PAIRS // max(1, len(self.context.items.present)))

    @property
    def sampled(self) -> bool:
        users, creators = len(self.context.users.present), len(self.context.creators.present)
        return max(users, creators) > EXACT_AGENTS or self.most_feeds < users
