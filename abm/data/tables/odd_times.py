"""Times that can be read and yet mislead: placeholders, mixed units, and strays far from the rest."""

import numpy as np

from abm.arrays import Floats
from abm.data.tables.numbers import read_numeral
from abm.data.tables.table import Table, counted
from abm.errors import InputError

TICKS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
PLAUSIBLE_SECONDS = 3e8, 4.2e9  # 1979 to 2103
_FEWEST_TIMES = 5


def mend_timestamps(table: Table, times: Floats) -> None:
    """Among timestamps, 0 and −1 become NaN, and all others are brought to their commonest unit."""
    low, high = PLAUSIBLE_SECONDS
    units = {
        name: table.kept & (times >= low * each) & (times <= high * each) for name, each in TICKS.items()
    }
    is_stamp = np.logical_or.reduce(list(units.values()))
    is_placeholder = (times == 0) | (times == -1)
    others = table.kept & np.isfinite(times) & ~is_stamp & ~is_placeholder
    # Numbers that count from some other start also lie between the units' ranges.
    if not is_stamp.any() or 100 * others.sum() > is_stamp.sum():
        return
    times[is_placeholder] = np.nan
    usual = max(units, key=lambda name: int(units[name].sum()))
    for name, rows in units.items():
        if name != usual and rows.any():
            times[rows] = times[rows] * TICKS[usual] / TICKS[name]
            table.note(
                f"the times are in {usual}, but in {name} in {counted(int(rows.sum()), 'row')} (the first is "
                f"{table.place(rows)}). Those were converted."
            )


def keep_in_range(table: Table, times: Floats, ends: tuple[str, str], are_dates: bool) -> None:
    """Apply `data.time_range`. A date as its last end includes the whole of that day."""
    ticks = 1.0 if are_dates else _ticks(float(np.nanmedian(times[table.kept])))
    bounds = []
    for steps, end in enumerate(ends):
        bound = np.nan if are_dates else read_numeral(end)
        if np.isnan(bound):
            try:
                moment = (np.datetime64(end) + steps).astype("datetime64[us]") - np.timedelta64(steps, "us")
                bound = ticks * float((moment - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
            except ValueError:
                bound = np.nan
        if np.isnan(bound):
            form = "a date such as 2024-01-31" if are_dates else "a number, as the file's times are"
            raise InputError(f"data.time_range: {end!r} should be {form}.")
        bounds.append(bound)
    table.leave_out((times < bounds[0]) | (times > bounds[1]), "outside data.time_range")


def refuse_strays(table: Table, times: Floats, are_dates: bool) -> None:
    """Refuse times that a long gap parts from the rest, if they would make the log over twice as long."""
    levels, rows = np.unique(times[table.kept], return_counts=True)
    span = float(np.ptp(levels))
    pieces = np.append(0, np.cumsum(np.diff(levels) > span / 4))
    main = levels[pieces == np.bincount(pieces, rows).argmax()]
    strays = table.kept & ((times < main[0]) | (times > main[-1]))
    # A log may pause for a while between two waves. Then both have many rows.
    longest = span / 2 if 4 * strays.sum() < rows.sum() else span / 20
    if len(main) >= _FEWEST_TIMES and np.ptp(main) < longest:
        ends = main[0], main[-1], levels[0], levels[-1]
        first, last, earliest, latest = (_written(float(end), are_dates) for end in ends)
        raise table.layout.error(
            f"most times run from {first} to {last}, but lie far from that in "
            f"{counted(int(strays.sum()), 'row')} (the first is {table.place(strays)}). To leave such rows "
            f"out, set data.time_range to [{first}, {last}]. To keep them, set it to [{earliest}, {latest}]."
        )


def _ticks(time: float) -> float:
    """How many of a timestamp's units make a second, or NaN if it is no timestamp."""
    low, high = PLAUSIBLE_SECONDS
    return next((ticks for ticks in TICKS.values() if low <= time / ticks <= high), np.nan)


def _written(time: float, is_date: bool) -> str:
    if is_date:
        return f'"{np.datetime64(int(time // 86_400), "D")}"'
    return np.format_float_positional(time, trim="-")
