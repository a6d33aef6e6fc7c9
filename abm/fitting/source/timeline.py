"""From a log's times to rounds of a known length."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from abm.arrays import Floats, Ints
from abm.data.tables.odd_times import PLAUSIBLE_SECONDS, TICKS
from abm.errors import InputError

SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
SECONDS |= {"months": 2_629_746, "years": 31_556_952}
_ENOUGH_ROUNDS = 20
_COMPACT_DATES = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class Timeline:
    rounds: Ints
    """Each row's round, counted from the first."""
    unit: str | None
    """What a round is, in the plural, if that is known."""
    end: str
    """The last time, as a reader would write it."""
    sitting: float
    """The longest that one sitting lasts, in the log's own numbers: a day, or else a round."""
    in_rounds: bool
    """Whether the times were rounds already."""
    note: str

    @property
    def span(self) -> int:
        return int(self.rounds.max()) + 1


def timeline_of(times: Floats, unit: str | None, round_length: float | None) -> Timeline:
    """`unit` and `round_length` are what the user gave. Times that could mean several things are refused."""
    first, last = float(times.min()), float(times.max())
    if round_length:
        note = f"A round is {round_length:,.12g} of the time column (fit.round_length)."
        return Timeline(_binned(times, round_length), unit, f"time {last:.15g}", round_length, False, note)
    if abs(first) <= max(10, last - first) and abs(last) < PLAUSIBLE_SECONDS[0]:
        whole = not (times % 1).any()
        note = (
            "The times are whole numbers that start near 0, so each is a round"
            if whole
            else "The times start near 0, so each whole unit of them is taken as a round"
        )
        note += " (fit.round_length)."
        if not unit:
            unit = "rounds" if whole else None
        return Timeline(_binned(times, 1), unit, f"time {last:g}", 1, whole, note)
    _refuse_compact_dates(times)
    for name, ticks in TICKS.items():
        if PLAUSIBLE_SECONDS[0] <= last / ticks <= PLAUSIBLE_SECONDS[1]:
            return _calendar(times / ticks, name, ticks, unit)
    raise InputError(
        f"The times run from {first:.15g} to {last:.15g}, which is neither rounds from near 0 nor dates "
        "since 1979. Set fit.round_length to how much of them makes one round, and timing.unit to its name."
    )


def _calendar(seconds: Floats, tick: str, ticks: float, unit: str | None) -> Timeline:
    if unit is None:
        enough = (
            name for name in ("days", "hours", "minutes") if np.ptp(seconds) >= _ENOUGH_ROUNDS * SECONDS[name]
        )
        unit = next(enough, "seconds")
    else:
        unit = unit.removesuffix("s") + "s"
    if unit not in SECONDS:
        raise InputError(f"The times are dates, so timing.unit must be one of: {', '.join(SECONDS)}.")
    first, last = (
        f"{pd.Timestamp(each, unit='s'):%Y-%m-%d %H:%M} UTC" for each in (seconds.min(), seconds.max())
    )
    counted = f", as {tick} since 1970" if ticks > 1 else ""
    note = f"The times run from {first} to {last}{counted}. A round is one {unit[:-1]} (timing.unit)."
    return Timeline(_binned(seconds, SECONDS[unit]), unit, last, SECONDS["days"] * ticks, False, note)


def _binned(times: Floats, length: float) -> Ints:
    bins = np.floor(np.round(times / length, 9))  # 0.3 / 0.1 is a little under 3
    if np.ptp(bins) > 1e9:
        raise InputError("The log would last over a billion rounds. Raise fit.round_length.")
    return np.asarray(bins - bins.min(), np.int64)


def _refuse_compact_dates(times: Floats) -> None:
    """20240131 is a number to the reader, and the step from it to 20240201 would be 70."""
    texts = [f"{time:.15g}" for time in np.unique(times[:: len(times) // 1000 + 1])]
    pattern = _COMPACT_DATES.get(len(texts[0]))
    if pattern and all(text[:2] in ("19", "20") for text in texts):
        dates = pd.to_datetime(texts, format=pattern, errors="coerce")
        if dates.notna().all():
            raise InputError(
                f"Times such as {texts[0]} look like dates. If they are, set data.time_format to {pattern}. "
                "If they are not, set fit.round_length."
            )
