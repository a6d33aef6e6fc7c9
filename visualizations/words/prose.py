"""Numbers and lists as the report and the terminal print them."""

import math
from collections.abc import Iterable
from typing import Any

from abm.analysis.comparisons import NEGLIGIBLE

_MOST_DIGITS = 6


def format_number(value: float, *, signed: bool = False, digits: int | None = None) -> str:
    """A number that rounds to zero has no sign: it is "0" as a difference, and "0.000" as a level."""
    if math.isnan(value):
        return "n/a"
    digits = decimals_for(value) if digits is None else digits
    if signed and _rounds_to_zero(value, digits):
        return "0"
    sign = "+" if signed else ""
    return f"{value:{sign}z,.{digits}f}".replace("-", "−").replace("inf", "∞")


def format_with_interval(value: float, low: float, high: float, *, signed: bool = False) -> str:
    """Such as "0.512 (0.480 to 0.544)", or the value alone if it has no interval.

    A difference gets further digits where they show on which side of zero its interval ends.
    """
    if math.isnan(low):
        return format_number(value, signed=signed)
    largest = max(abs(low), abs(high))
    digits = decimals_for(largest)
    if signed and largest >= NEGLIGIBLE:
        visible = [each for each in (value, low, high) if not _rounds_to_zero(each, _MOST_DIGITS)]
        while any(_rounds_to_zero(each, digits) for each in visible):
            digits += 1
    return "{} ({} to {})".format(
        *(format_number(each, signed=signed, digits=digits) for each in (value, low, high))
    )


def format_share(share: float) -> str:
    """A share that is only close to none or to all does not read as either."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def format_effect(row: Any) -> str:
    return format_with_interval(row["effect"], row["low"], row["high"], signed=True)


def decimals_for(value: float) -> int:
    """Three decimals as a rule, fewer for a count, and one more for a small share."""
    size = abs(value)
    if size >= 10:
        return 0 if size >= 1000 else 1
    return 4 if NEGLIGIBLE <= size < 0.01 else 3


def _rounds_to_zero(value: float, digits: int) -> bool:
    return float(f"{value:.{digits}f}") == 0


def join_words(parts: Iterable[str], last: str = "and", most: int = 8) -> str:
    """Such as "a, b and c". A list longer than `most` ends in "and 5 more"."""
    words = list(parts)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return "".join(words) if len(words) < 2 else f"{', '.join(words[:-1])} {last} {words[-1]}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_range(least: int, most: int) -> str:
    return f"{most:,}" if least == most else f"{least:,} to {most:,}"


def quoted(name: str) -> str:
    return f"“{name}”"


def capitalized(text: str) -> str:
    """`text` as the start of a sentence. A key or a symbol, such as policy.beta or β, stays as it is."""
    first = text.partition(" ")[0].rstrip(",:")
    return text[0].upper() + text[1:] if first.isascii() and first and not {".", "_"} & set(first) else text


def sentence(clause: str) -> str:
    return f"{capitalized(clause)}."


def evenly_spaced(items: list[int], most: int) -> list[int]:
    """At most `most` of `items`, evenly spaced from the first to the last."""
    count = min(most, len(items))
    return [items[round(place * (len(items) - 1) / max(1, count - 1))] for place in range(count)]
