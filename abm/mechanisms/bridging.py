"""Bridging: the feed rewards creators whom both sides of a divide like."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import field_validator

from abm.arrays import Ints
from abm.components.contract import Component
from abm.components.declarations import StateVariable
from abm.errors import InputError
from abm.settings.base import Settings
from abm.settings.key_declaration import ON, Key, Sentence
from abm.settings.scope import FOR_ALL
from abm.settings.shared_conditions import UNUSED_UTILITY
from abm.state.log import Responses

_NEITHER = 2


class BridgingKeys(Settings):
    bridging: float = Key(
        0,
        ge=0,
        le=1000,
        words="the reward for creators whom both sides like",
        says={
            ...: "the feed rewards creators whom both sides like (with the weight {})",
            0: "the feed does not reward creators whom both sides like",
        },
        method="A score gains {} times the creator's like rate, over about the last {.bridging_memory} "
        "units of time, on the side that likes it less",
        idle=UNUSED_UTILITY,
        reads=["platform.skip_weight"],
    )
    """Adds this weight, times a creator's like rate on the side that likes it less, to its utility."""
    bridging_groups: tuple[str, str] | None = Key(
        None,
        json_schema_extra=FOR_ALL,
        says="the two sides are the groups {}",
        method=[
            Sentence(
                "The sides are the halves along the main axis of the platform's user embeddings",
                None,
                {".bridging": ON},
            ),
            Sentence("The sides are the groups {}", given={".bridging": ON}),
        ],
        idle={".bridging": 0},
    )
    """The two groups of users that are the sides. By default the sides are the halves along the main axis of
    the platform's user embeddings."""
    bridging_memory: float = Key(50, ge=1, le=1_000_000, json_schema_extra=FOR_ALL, idle={".bridging": 0})
    """About how many recent units of time those like rates reflect."""

    @field_validator("bridging_groups")
    @classmethod
    def _are_two(cls, groups: tuple[str, str] | None) -> tuple[str, str] | None:
        if groups and groups[0] == groups[1]:
            raise ValueError("should name two different groups")
        return groups


class Bridging(Component):
    """It counts reactions from the moment that it is turned on."""

    name = "bridging"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"policy": BridgingKeys}
    counts = StateVariable("counts", np.zeros((2, 0, 2)))
    """(2, creators, sides): fading counts of the reactions, and of the likes among them."""
    sides = StateVariable("sides", np.zeros(0, np.int8))
    """Each user's side along the main axis, as of the last whole time."""

    def observes(self) -> bool:
        return self.users.anybody_has("policy.bridging")

    def refresh(self) -> None:
        if not self.observes():
            self.counts = self.counts[:, :0]
            return
        groups = self._policy.bridging_groups
        if groups and not self.users.group_names:
            raise InputError(f"policy.bridging_groups names {groups[0]!r}, but there are no users.groups.")
        if not groups:
            self.require_embeddings("policy.bridging", "Name the two sides in policy.bridging_groups")
        for name in groups or ():
            self.users.group_number(name)
        self.counts = np.pad(self.counts, ((0, 0), (0, len(self.creators) - self.counts.shape[1]), (0, 0)))
        self._reward()

    def observe(self, responses: Responses) -> None:
        sides, size = self._sides()[responses.users], self.counts[0].size
        cells, counted = 2 * responses.creators.astype(np.int64) + sides, sides != _NEITHER
        weights = np.where(responses.consumed, 1.0, self.users.segments[0].platform.skip_weight)
        new = [np.bincount(cells[counted], each[counted], size) for each in (weights, responses.liked)]
        self.counts = self.counts * (1 - 1 / self._policy.bridging_memory) + np.reshape(
            new, self.counts.shape
        )
        self._reward()

    @property
    def _policy(self) -> Any:
        return self.users.segments[0].policy

    def _reward(self) -> None:
        """Each side starts with one like and one dislike, so that a creator it has not met has the rate ½."""
        self.add_bonus(((self.counts[1] + 1) / (self.counts[0] + 2)).min(1), weight="policy.bridging")

    def _sides(self) -> Ints:
        """0, 1 or _NEITHER for each row."""
        users = self.users
        sides = np.full(len(users), _NEITHER, np.int8)
        if groups := self._policy.bridging_groups:
            for side, name in enumerate(groups):
                sides[users.groups == users.group_number(name)] = side
        elif len(users.present):
            vectors = self.user_embeddings[users.present]
            centred = vectors - vectors.mean(0)
            # einsum, not BLAS, whose sums depend on its number of threads.
            axis = np.linalg.eigh(np.einsum("ij,ik->jk", centred, centred)).eigenvectors[:, -1]
            order = np.einsum("ij,j->i", centred, axis).argsort(kind="stable")
            sides[users.present[order]] = np.arange(len(order)) >= len(order) / 2
            # An axis has no sign. Take the one that keeps most users on their side.
            known = sides[: len(self.sides)]
            if np.count_nonzero(known + self.sides == 1) > np.count_nonzero(
                (known == self.sides) & (known < _NEITHER)
            ):
                sides[users.present] ^= 1
            self.sides = sides
        return sides
