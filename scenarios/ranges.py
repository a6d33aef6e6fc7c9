"""The values that a search, a calibration or an environment's action, may give a key."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from abm.errors import InputError
from abm.settings.base import OFF
from abm.settings.keys import flatten
from abm.settings.wording import describe

_FORMS = "[low, high], { log = [low, high] } or { choices = [...] }"


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, or else some `choices`."""

    low: float = 0.0
    high: float = 0.0
    log: bool = False
    whole: bool = False
    choices: tuple[Any, ...] = ()

    @property
    def ends(self) -> tuple[Any, ...]:
        """The values that stand for all the others in a check."""
        return self.choices or (self.low, self.high)

    @property
    def fraction(self) -> float:
        """A number inside the range that is not whole, if its ends are."""
        return self.low + min(0.5, (self.high - self.low) / 2)

    @property
    def size(self) -> float:
        return len(self.choices) or (self.high - self.low + 1 if self.whole else math.inf)

    def at(self, share: float) -> Any:
        """The value at a share of the way from 0 to 1. Each choice or whole number has its own stretch."""
        if self.choices:
            return self.choices[min(int(share * len(self.choices)), len(self.choices) - 1)]
        low = self.low
        high = self.high + self.whole
        value = low * (high / low) ** share if self.log else low * (1 - share) + high * share
        value = max(self.low, min(value, self.high))
        return math.floor(value) if self.whole else value

    def share_of(self, value: Any) -> float:
        """Undo `at`. A choice or a whole number gets the middle of its stretch."""
        if self.choices:
            return (self.choices.index(value) + 0.5) / len(self.choices)
        low = self.low
        high = self.high + self.whole
        value = value + self.whole / 2
        return math.log(value / low, high / low) if self.log else float((value - low) / (high - low))

    def rounded(self, value: Any) -> Any:
        """To a ten-thousandth of the range or finer, so that a report can print just what was run."""
        if self.choices or self.whole:
            return value
        span = self.high - self.low
        digits = 4 - math.floor(math.log10(min(span, value) if self.log else span))
        return min(max(round(float(value), digits), self.low), self.high)

    def holds(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return _is_number(value) and self.low <= value <= self.high and not (self.whole and value % 1)

    def stored(self) -> dict[str, Any]:
        """As in a calibration's or a study's JSON."""
        if self.choices:
            return {"choices": list(self.choices)}
        return {"low": self.low, "high": self.high, "log": self.log, "whole": self.whole}

    def written(self) -> Any:
        """As in a scenario file."""
        if self.choices:
            return {"choices": list(self.choices)}
        return {"log": [self.low, self.high]} if self.log else [self.low, self.high]


def read_ranges(table: Any) -> dict[str, Range]:
    """From a table of keys, nested or dotted. Where a key is given twice, the later range wins."""
    if not isinstance(table, Mapping) or not table:
        raise InputError(f'it needs a table such as {{"policy.beta": [0.5, 12]}}, not {table!r}.')
    ranges = {}
    for given, values in flatten(table).items():
        stem, _, form = given.rpartition(".")
        key, form = (stem, form) if stem and form in ("log", "choices") else (given, "")
        ranges[key] = _read(key, form, values)
    return ranges


def _read(key: str, form: str, given: Any) -> Range:
    if not isinstance(given, list | tuple | np.ndarray):
        raise InputError(f"the range of {key} must be {_FORMS}, not {given!r}.")
    values = [_as_in_a_file(each) for each in given]
    if not form and values and all(isinstance(x, str) and re.fullmatch(r"-?[\d.]+", x) for x in values):
        raise InputError(f"the range of {key} needs numbers without quotes, not {given!r}.")
    if form == "choices" or not (form or all(map(_is_number, values))):
        if not all(isinstance(each, str | int | float) and each == each for each in values):
            raise InputError(f"the choices of {key} must be numbers, text, true or false, not {given!r}.")
        if len(values) < 2 or len(set(values)) < len(values):
            raise InputError(f"{key} needs two or more different choices, not {describe(values)}.")
        return Range(choices=tuple(values))
    if len(values) != 2 or not all(map(_is_number, values)):
        raise InputError(f"the range of {key} must be {_FORMS}, not {describe(values)}.")
    low, high = values
    if not (low < high and math.isfinite(high - low)):
        raise InputError(
            f"the range of {key} must be [low, high], finite and with low below high, not {describe(values)}."
        )
    if form and low <= 0:
        raise InputError(f"the range of {key} is on a log scale, so it must start above 0, not at {low:g}.")
    return Range(low, high, log=bool(form))


def _as_in_a_file(value: Any) -> Any:
    if value is None:
        return OFF
    return value.item() if isinstance(value, np.generic) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
