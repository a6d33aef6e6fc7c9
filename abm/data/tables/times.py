"""The time column: numbers as they are, and dates as seconds since 1970."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import Floats
from abm.data.tables.ids import is_rounded
from abm.data.tables.odd_times import keep_in_range, mend_timestamps, refuse_strays
from abm.data.tables.table import Table, counted
from abm.errors import InputError

_NUMBER = r"^[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?$"
_GROUPED = r"^\d{1,3}([,.'\p{Zs}]\d{3}){2,}$"
_DAYS = ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y"]
_DAYS += ["%b %d, %Y", "%B %d, %Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y", "%y.%m.%d"]
_DAYS += ["%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%d-%b-%y", "%y-%b-%d"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_FORMATS = ["ISO8601", "%Y-%m-%d %H:%M:%S %Z", *(day + clock for day in _DAYS for clock in _CLOCKS)]
_SAMPLE = 200
_MOST_PLACEHOLDERS = 3  # such as NULL, unknown and 0000-00-00
_ADVICE = "Set data.time_format, such as %d/%m/%Y %H:%M, or leave the time out of data.columns."


def read_times(table: Table, label: str, exact: bool) -> Floats | None:
    """One time for each row. If only their order matters, a row with no time counts as the oldest.

    With `exact`, the gaps matter too, so such a row is left out, and stray times are refused.
    """
    column = table.columns.pop("time")
    time_format = table.layout.settings.time_format
    filled = table.kept & np.asarray(pc.not_equal(column, ""))
    if not filled.any():
        table.note(f"{label} is empty, so the rows have no times.")
        return None
    first = column[filled.argmax()].as_py()
    if is_rounded(first):
        table.note(f"times such as {first} have been rounded, so their order may be lost.")
    times = np.concatenate([_numbers(chunk) for chunk in column.chunks])
    are_dates = bool(time_format or 2 * np.isfinite(times[filled]).sum() <= filled.sum())
    if are_dates:
        times = _dates(table, column, time_format)
    wrong = filled & ~np.isfinite(times)
    if 2 * wrong.sum() > filled.sum():
        cell = column[wrong.argmax()].as_py()
        raise table.layout.error(f"cannot read {cell!r} on {table.place(wrong)} as a time. {_ADVICE}")
    unreadable = column.filter(wrong).unique()
    if len(unreadable) > _MOST_PLACEHOLDERS and 100 * wrong.sum() > filled.sum():
        raise table.layout.error(
            f"{label} seems to hold times in several forms: {counted(int(wrong.sum()), 'row')} cannot be "
            f"read like the rest (the first is {unreadable[0].as_py()!r} on {table.place(wrong)}). Write "
            "them all alike, or leave the time out of data.columns."
        )
    mend_timestamps(table, times)
    time_range = table.layout.settings.time_range
    if exact or time_range:
        table.leave_out(~np.isfinite(times), "with no readable time", _ADVICE)
    if time_range:
        keep_in_range(table, times, time_range, are_dates)
    elif exact:
        refuse_strays(table, times, are_dates)
    unread = table.kept & ~np.isfinite(times)
    if count := int(unread.sum()):
        times[unread] = times[table.kept & ~unread].min()
        rows = counted(count, "row")
        table.note(f"took {rows} with no readable time as the oldest (the first is {table.place(unread)}).")
    return times


def _numbers(texts: pa.Array) -> Floats:
    if not pc.all(pc.ascii_is_decimal(texts)).as_py():
        grouped = pc.match_substring_regex(texts, _GROUPED)
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, r"\D", ""), texts)
        texts = pc.if_else(
            pc.match_substring_regex(texts, _NUMBER), pc.replace_substring(texts, ",", "."), "nan"
        )
    return np.asarray(texts.cast(pa.float64()))


def _dates(table: Table, column: pa.ChunkedArray, time_format: str | None) -> Floats:
    if time_format:
        try:
            return _seconds(column, time_format)
        except (ValueError, re.error) as error:
            raise InputError(f"data.time_format: {error}. Write it like %d/%m/%Y %H:%M.") from None
    filled = column.filter(pc.not_equal(column, ""))
    sample = filled.take(np.unique(np.linspace(0, len(filled) - 1, _SAMPLE).astype(int)))
    if np.isfinite(_seconds(sample, _FORMATS[0])).all():
        return _seconds(column, _FORMATS[0])
    likely = _most_read({pattern: _seconds(sample, pattern) for pattern in _FORMATS})
    # The sample may hold no day above 12, so the three best go on to the whole column.
    readings = _most_read({pattern: _seconds(column, pattern) for pattern in list(likely)[:3]})
    times, *others = readings.values()
    for other in others:
        differ = np.abs(times - other) > 0
        if differ.any():
            patterns = " or ".join(map(repr, readings))
            raise table.layout.error(
                f"in {column[differ.argmax()].as_py()!r} on {table.place(differ)}, the day, the month and "
                f"the year could be in several orders. Set data.time_format to {patterns}."
            )
    return times


def _most_read(readings: dict[str, Floats]) -> dict[str, Floats]:
    """Keep the date patterns that read the most cells."""
    counts = {pattern: np.isfinite(times).sum() for pattern, times in readings.items()}
    most = max(counts.values())
    return {pattern: times for pattern, times in readings.items() if counts[pattern] == most}


def _seconds(column: pa.ChunkedArray, pattern: str) -> Floats:
    """Seconds since 1970, or NaN where a cell does not fit `pattern`. A time with no zone is in UTC."""
    parts = []
    for chunk in column.chunks:
        dates = pd.to_datetime(chunk.to_pandas(), format=pattern, errors="coerce", utc=True)
        parts.append((dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return np.concatenate(parts)
