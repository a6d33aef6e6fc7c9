"""All users or all creators, with the settings in force for each.

Agents under the same layers of settings form a *segment*, and share one validated scenario. A key that was
set from an array has a value for each agent, which lies over the segments' own.
"""

import warnings
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.special import ndtri

from abm.arrays import Bools, Floats, Ints
from abm.errors import Caveat, InputError, suggestion
from abm.kernels.numeric.draws import ARRIVAL, LOT, SAMPLE, TRAIT
from abm.settings.core import CoreScenario, check_intervention
from abm.settings.intervention_keys import Who, at
from abm.settings.scope import Side, side_of
from abm.state.clock import Clock
from abm.state.layers import Aim, Layer, Layers
from abm.state.rows import Rows
from abm.state.space import Space
from abm.state.streams import RandomStreams

_TRAITS = ("activity", "quality", "attention")
"""Stored runs depend on this order: only append."""
Key = str | Callable[[CoreScenario], Any]
"""A dotted key, or a function that derives a value from the settings."""


class Population(Rows):
    """All users or all creators, as arrays in which each agent has a row.

    An agent keeps its row after it leaves, and a newcomer gets a new one. `len(population)` counts the rows.
    """

    def __init__(
        self,
        side: Side,
        space: Space,
        ids: Sequence[str],
        names: Sequence[str],
        clock: Clock,
        layers: Layers,
        streams: RandomStreams,
        start_streams: RandomStreams | None = None,
    ) -> None:
        super().__init__(side, space, ids, names, clock)
        self.traits: dict[str, Floats] = {}
        """From a fit or a catalogue: what each founder adds to its `quality`, or to the logarithm of its
        `activity`."""
        self.start_streams = start_streams or streams
        """The draws that make an agent who it is: its starting vector, its traits and its group."""
        self.treated = self.column(False, bool)
        """Whether an intervention with a `who` has reached each."""
        self._segments: list[CoreScenario] = []
        self._versions = -1, -1
        self._layers = layers
        self._streams = streams
        self._segment = self.column(0, np.int32)
        self._own_values: dict[str, Floats] = {}
        self._samples: dict[tuple[int, int | None], Ints] = {}
        self._own_settings: dict[int, CoreScenario] = {}

    @property
    def segments(self) -> list[CoreScenario]:
        self.refresh()
        return self._segments

    def setting(self, key: Key, rows: Ints | None = None) -> Any:
        """A key's value for each of these present agents, by default all: `setting("users.rate")`."""
        self.refresh()
        rows = self.present if rows is None else rows
        if key in self._own_values:
            return self._own_values[key][self.pool.searchsorted(rows)]
        return np.array(self._by_segment(key))[self._segment.values[rows]]

    def setting_by_row(self, key: Key) -> Floats:
        """A numeric key's value for every row, with NaN where it is off, and 0 for those who have left."""
        values = np.zeros(len(self))
        values[self.present] = np.asarray(self.setting(key), float)
        return values

    def anybody_has(self, key: Key) -> bool:
        """Whether a key is neither 0 nor off for some agent."""
        self.refresh()
        return bool(self._own_values[key].any() if key in self._own_values else any(self._by_segment(key)))

    def values_of(self, key: str) -> list[Any]:
        """The values that a key has for some agent."""
        self.refresh()
        return np.unique(self._own_values[key]).tolist() if key in self._own_values else self._by_segment(key)

    def per_rule(self, key: Key, kind: type = float) -> Any:
        """A key's value for each row of the kernels' tables of rules, with NaN where it is off."""
        self.refresh()
        own_rules = self._own_values and len(self.pool)
        return np.array(self.setting(key, self.pool) if own_rules else self._by_segment(key), kind)

    def settings_of(self, row: int) -> CoreScenario:
        """All the settings in force for one agent."""
        self.refresh()
        if self.records["present"][row] and not self._own_values:
            return self._segments[int(self._segment.values[row])]
        if row not in self._own_settings:
            rows = np.array([row])
            changes = {key: self._layers.value_of(key, each[0]) for key, each in self._values(rows).items()}
            settings = self._divided(rows)[0][0]
            self._own_settings[row] = settings.with_settings(changes) if changes else settings
        return self._own_settings[row]

    def refresh(self) -> None:
        """Work out the settings and the quality of everybody in the pool, if anything has changed."""
        versions = self.version, self._layers.version
        if self._versions == versions:
            return
        pool = self.pool
        self._segments, self._segment.values[pool] = self._divided(pool)
        self._own_values = self._values(pool)
        self._own_settings = {}
        self._versions = versions
        self.records["rule"][pool] = np.arange(len(pool)) if self._own_values else self._segment.values[pool]
        if self.side == "creators":
            self.records["quality"][pool] = (
                self.setting("creators.quality", pool)
                + self._spread("quality", pool)
                + self._trait("quality", pool)
            )

    def usual_activity(self, rows: Ints) -> Floats:
        """activity · exp(σz − σ²/2), for σ = `activity_spread` and each agent's own standard normal z."""
        activity: Floats = self.setting(f"{self.side}.activity", rows)
        key = f"{self.side}.activity_spread"
        if self.anybody_has(key):
            activity *= np.exp(self._spread("activity", rows) - self.setting(key, rows) ** 2 / 2)
        return activity * np.exp(self._trait("activity", rows)) if self.traits else activity

    def attention(self, rows: Ints) -> Floats:
        """Each user's multiple of the usual attention: its level, times a factor as in `usual_activity`."""
        spreads = self.setting("users.attention_spread", rows)
        factors = np.exp(self._spread("attention", rows) - spreads**2 / 2)
        return np.asarray(self.setting("users.attention_level", rows) * factors)

    def set_activity(self, row: int, activity: float) -> None:
        """Give one agent its own multiple of the usual activity."""
        self._clock.check_between_visits()
        usual = self.usual_activity(np.array([row]))[0]
        if usual == 0:
            raise InputError(
                f"An agent's own activity is a multiple of {self.side}.activity, which is 0. Raise "
                "that first."
            )
        self.records["activity_factor"][row] = activity / usual
        self.version += 1

    def place_by_hand(self, rows: Any, vectors: Any) -> None:
        """As `place`, with a warning if that puts somebody elsewhere on the axes than was meant."""
        self.place(rows, vectors)
        if self.space.is_flat:
            if abs(np.asarray(vectors, float) - self.space.middle).max(initial=0) > self.space.unit * (
                1 + 1e-9
            ):
                warnings.warn("A position off the scale is put at the scale's end.", Caveat, stacklevel=3)
        elif self._layers.general.axes and (np.linalg.norm(vectors, axis=-1) < 1 - 1e-6).any():
            warnings.warn(
                "A vector shorter than 1 is scaled to unit length, which makes a moderate more extreme. To "
                'place agents anywhere on the axes, set space.kind = "flat".',
                Caveat,
                stacklevel=3,
            )

    def founder_of(self, rows: Ints) -> Ints:
        """For a founder its own row, and for a newcomer that of the random founder whom it takes after."""
        drawn = (self.start_streams.uniform(ARRIVAL, rows, self.number, 1) * self.founders).astype(int)
        return np.where(rows < self.founders, rows, drawn)

    def tagged(self, tag: str, rows: Ints) -> Bools:
        if tag not in self.tags:
            raise InputError(f"The {self.side} have no tag {tag!r}. {suggestion(tag, self.tags)}")
        return np.isin(self.founder_of(rows), self.tags[tag])

    def aim(self, who: Who | None) -> Aim | None:
        """`who`, with its ids and its ranking fixed as of now."""
        if who is None:
            return None
        if who.randomize:
            raise InputError("`randomize` is only for a planned intervention. Here, give a plain share.")
        aim: Aim = {}
        if who.share is not None:
            aim["share"] = list(who.share) if isinstance(who.share, tuple) else [0.0, who.share]
        if who.group is not None:
            aim["group"] = self.group_number(who.group)
        if who.tag is not None:
            self.tagged(who.tag, self.present[:0])
            aim["tag"] = who.tag
        if who.ids is not None:
            aim["rows"] = self.rows_of(who.ids).tolist()
        if who.top is not None:
            rows = self.present[self.reached(self.present, aim)]
            rows = rows[self.setting("creators.banned", rows) == 0] if self.side == "creators" else rows
            aim["rows"] = rows[np.argsort(-self.exposure[rows], kind="stable")[: who.top]].tolist()
        return aim

    def set_values(self, owner: str, key: str, rows: Ints, given: Any) -> None:
        """Give each of these rows its own value of a numeric key. One value stands for all."""
        values = np.asarray(given)
        general = self._layers.general
        if values.shape not in ((), rows.shape) or values.dtype.kind not in "biuf":
            raise InputError(
                f"{key} needs a number for each of {len(rows):,} {self.side}, not {values.dtype.name} "
                "of shape "
                f"{values.shape}."
            )
        if len(np.unique(rows)) < len(rows):
            raise InputError(
                f"{key} cannot have two values for one agent. Name each of the {self.side} once."
            )
        if key.startswith("recommender."):
            raise InputError(
                f"{key} cannot be set from an array: each value would train its own recommender."
            )
        # A key allows a range of numbers, perhaps only whole ones, so these values speak for all.
        fractions = values[np.isfinite(values) & (values != np.round(values.astype(float)))]
        if values.size:
            for value in {values.min().item(), values.max().item(), *fractions[:1].tolist()}:
                check_intervention(general, at(0, {key: value}, who=1.0))
        self._clock.check_between_visits()
        if len(rows):
            self._layers.add_values(owner, key, rows, np.broadcast_to(values, rows.shape).astype(float))

    def reached(self, rows: Ints, aim: Aim | None) -> Bools:
        """Which of these rows meet all the conditions of `aim`."""
        aim = aim or {}
        reached = np.ones(len(rows), bool)
        if "share" in aim:
            lots = self._streams.uniform(LOT, rows, self.number)
            reached &= (aim["share"][0] <= lots) & (lots < aim["share"][1])
        if "drawn" in aim:
            reached = np.where(rows < aim["newcomers_from"], np.isin(rows, aim["drawn"]), reached)
        if "group" in aim:
            reached &= self.groups[rows] == aim["group"]
        if "tag" in aim:
            reached &= self.tagged(aim["tag"], rows)
        if "rows" in aim:
            reached &= np.isin(rows, aim["rows"])
        return reached

    def sample(self, size: int, group: int | None = None) -> Ints:
        """Those present or, if there are more than `size`, always the same random part of them."""
        present = self.present if group is None else self.present[self.groups[self.present] == group]
        if len(present) <= size:
            return present
        if (size, group) not in self._samples:
            lots = self._streams.uniform(SAMPLE, present, self.number)
            self._samples[size, group] = np.sort(present[np.argpartition(lots, size)[:size]])
        return self._samples[size, group]

    def _by_segment(self, key: Key) -> list[Any]:
        return list(map(attrgetter(key) if isinstance(key, str) else key, self._segments))

    def _trait(self, trait: str, rows: Ints) -> Any:
        return self.traits[trait][self.founder_of(rows)] if trait in self.traits else 0.0

    def _spread(self, trait: str, rows: Ints) -> Any:
        """σz, for σ = the trait's `_spread` key."""
        key = f"{self.side}.{trait}_spread"
        if not self.anybody_has(key):
            return 0.0
        draws = ndtri(self.start_streams.uniform(TRAIT, rows, self.number, _TRAITS.index(trait)))
        return self.setting(key, rows) * draws

    def _aimed(self) -> list[tuple[int, Layer]]:
        stack = enumerate(self._layers.stack)
        return [
            (n, layer) for n, layer in stack if layer.aim is not None and side_of(layer.changes) == self.side
        ]

    def _divided(self, rows: Ints) -> tuple[list[CoreScenario], Ints]:
        """The distinct settings in force for these agents, and each agent's number among them."""
        segment = np.zeros(len(rows), np.int64)
        under: list[tuple[int, ...]] = [()]
        for number, layer in self._aimed():
            if not layer.per_agent:
                halves = 2 * segment + self.reached(rows, layer.aim)
                used = np.bincount(halves) > 0
                segment = (np.cumsum(used) - 1)[halves]
                parts = [divmod(half, 2) for half in np.flatnonzero(used).tolist()]
                under = [(*under[whole], number) if reached else under[whole] for whole, reached in parts]
        return [self._layers.settings_under(aimed) for aimed in under or [()]], segment

    def _values(self, rows: Ints) -> dict[str, Floats]:
        """For each key that some layer sets from an array, its value for each of these rows."""
        keys = [key for _, layer in self._aimed() if layer.per_agent for key in layer.changes]
        return {key: self._layers.values_for(key, rows, self.reached) for key in dict.fromkeys(keys)}

    def _changed(self) -> None:
        super()._changed()
        self._samples = {}
