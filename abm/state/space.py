"""The space in which agents stand: a sphere, or a flat box with a scale.

Researchers see *positions*, and kernels *coordinates*. On the sphere the two are the same. In a flat space
the coordinates run from −1 to 1 and start on a fixed grid, so that a run is the same on every scale.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.errors import InputError
from abm.kernels.numeric.affinity import affinity_rows, unfloored
from abm.kernels.numeric.draws import START
from abm.kernels.numeric.vectors import in_blocks, padded
from abm.settings.core import CoreScenario
from abm.state.streams import RandomStreams

_DIGITS = 12
_LEAST_DISTANCE = 1e-6
"""Of the neutral distance, in coordinates."""


class Space:
    """What `model.space` is. This class is the sphere, and a flat space is a subclass."""

    is_flat = False
    """Whether `space.kind` is "flat"."""
    middle = 0.0
    unit = 1.0
    """A position is `middle` + `unit` · its coordinate."""
    falloff = 0.0
    """As kernels/numeric/affinity.py defines it."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        """The length of a taste or a style."""

    @property
    def neutral_distance(self) -> float:
        """D, the distance at which two agents have the affinity 0."""
        return self.unit / math.sqrt(self.falloff or 0.5)

    def affinities(self, left: Floats, right: Floats) -> Floats:
        """(len(left), len(right)): the affinity of each pair, from two arrays of tastes or styles."""
        sides = [self.coordinates(np.asarray(each, float)) for each in (left, right)]
        if any(each.shape[1:] != (self.dimensions,) for each in sides):
            raise InputError(f"Expected two arrays with {self.dimensions} columns.")
        scores = np.empty((len(left), padded(len(right))))
        affinity_rows(self.falloff, np.array(sides[0], order="C"), in_blocks(sides[1]), scores)
        return scores[:, : len(right)]

    def paired_affinities(self, left: Floats, right: Floats) -> Floats:
        """The affinity of each row of `left` and the same row of `right`."""
        products: Floats = np.einsum("ij,ij->i", left, right)
        return products

    def positions(self, coordinates: Floats) -> Floats:
        return coordinates

    def coordinates(self, positions: Floats) -> Floats:
        return positions

    def placed(self, given: Floats, what: str) -> Floats:
        """The coordinates of agents whom a researcher's code puts here: scaled to unit length."""
        lengths = np.sqrt((given * given).sum(-1, keepdims=True))
        if not (np.isfinite(lengths) & (lengths > 0)).all():
            raise InputError(f"A {what} must be finite and not all zero.")
        # Leaving unit vectors as they are lets one model start from another's exact state.
        scaled: Floats = given / np.where(abs(lengths - 1) < 1e-14, 1.0, lengths)
        return scaled

    def random_positions(self, streams: RandomStreams, rows: Ints, side: int) -> Floats:
        """Uniform over the space."""
        return unit(streams.normal(START, rows, side, self.dimensions))

    def settle(self, tastes: Floats, neutral_distance: float | None) -> None:
        """Fix the neutral distance, given the founding users' coordinates."""

    def state(self) -> State:
        return {"dimensions": self.dimensions}

    def restore(self, state: State) -> None:
        pass


class FlatSpace(Space):
    is_flat = True

    def __init__(self, dimensions: int, low: float, high: float) -> None:
        super().__init__(dimensions)
        self.low = low
        self.high = high
        self.middle = (low + high) / 2
        self.unit = (high - low) / 2
        self.falloff = unfloored(dimensions)  # until it is settled

    def paired_affinities(self, left: Floats, right: Floats) -> Floats:
        apart = self.coordinates(left) - self.coordinates(right)
        affinities: Floats = np.maximum(-1, 1 - self.falloff * np.einsum("ij,ij->i", apart, apart))
        return affinities

    def positions(self, coordinates: Floats) -> Floats:
        """Rounding hides the grid, so that a 3 comes back as 3."""
        digits = _DIGITS - 1 - math.ceil(math.log10(self.unit))
        rounded: Floats = np.round(self.middle + self.unit * coordinates, digits) + 0.0
        return rounded.clip(self.low, self.high)

    def coordinates(self, positions: Floats) -> Floats:
        rounded: Floats = np.round((positions - self.middle) / self.unit, _DIGITS) + 0.0
        return rounded.clip(-1, 1)

    def placed(self, given: Floats, what: str) -> Floats:
        """What lies off the scale goes to its end."""
        if not np.isfinite(given).all():
            raise InputError(f"A {what} must be finite.")
        return self.coordinates(given)

    def random_positions(self, streams: RandomStreams, rows: Ints, side: int) -> Floats:
        draws = streams.uniform(START, rows[:, None], side, np.arange(self.dimensions))
        return self.middle + self.unit * (2 * draws - 1)

    def settle(self, tastes: Floats, neutral_distance: float | None) -> None:
        if neutral_distance is None:
            distance = math.sqrt(2 * sum(float(np.ascontiguousarray(axis).var()) for axis in tastes.T))
            if distance < _LEAST_DISTANCE:
                raise InputError(
                    "All the users start at the same position, so nothing says how far apart two agents "
                    "must be to dislike each other. Use axes on which they differ, or set "
                    "space.neutral_distance."
                )
        else:
            distance = neutral_distance / self.unit
            if not _LEAST_DISTANCE <= distance <= 1 / _LEAST_DISTANCE:
                raise InputError(
                    f"space.neutral_distance is {neutral_distance:g}, which is out of all proportion to the "
                    f"scale from {self.low:g} to {self.high:g}."
                )
        self.falloff = float(f"{distance**-2:.{_DIGITS - 2}e}")

    def state(self) -> State:
        return super().state() | {"scale": [self.low, self.high], "falloff": self.falloff}

    def restore(self, state: State) -> None:
        self.falloff = state["falloff"]


def space_of(scenario: CoreScenario) -> Space:
    if scenario.space.kind == "flat":
        return FlatSpace(len(scenario.axes), *scenario.data.position_range)
    return Space(scenario.dimensions)


def stored_space(state: Any, dimensions: int) -> Space:
    """From its `state`, or from None for what was stored before there were flat spaces."""
    space = FlatSpace(dimensions, *state["scale"]) if state and "scale" in state else Space(dimensions)
    space.restore(state)
    return space


def unit(vectors: Floats) -> Floats:
    """Scale each row to unit length, in place. A row of zeros stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1.0)[:, None]
    return vectors
