"""From ratings, labels and play counts to likes and dislikes."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from abm.arrays import Bools, Floats
from abm.data.columns import ADVICE, COUNTS
from abm.data.layout import column_key
from abm.data.table import Table
from abm.errors import InputError

_LIKED_SHARE_OF_SCALE = 0.7
_LONGEST_USUAL_SCALE = 10
_WORDS = dict.fromkeys(["true", "yes", "like", "liked", "up"], 1.0)
_WORDS |= dict.fromkeys(["false", "no", "dislike", "disliked", "down"], 0.0)
_THOUSANDS = re.compile(r"\d{1,3}(?:([ ,.'’])\d{3})(?:\1\d{3})*")


class Likes(NamedTuple):
    liked: Bools
    threshold: float
    """The lowest value that is a like."""


def read_likes(table: Table, label: str, threshold: float | None) -> Likes:
    """Judge the `rating` column, whose name is `label`, and leave out rows that hold no rating."""
    is_count = column_key(label) in COUNTS
    values = _numbers(table, is_count)
    table.leave_out(~np.isfinite(values), f"with no number in {label}", ADVICE)
    present = values[table.kept]
    low, high = float(present.min()), float(present.max())
    if threshold is not None:
        rule = f"{threshold:g} or more is a like"
    elif low < 0 or (high <= 1 and np.isin(present, (0, 1)).all()):
        threshold, rule = math.ulp(0), "above 0 is a like"
    elif is_count or (table.layout.names is None and high > _LONGEST_USUAL_SCALE):
        table.leave_out(values == 0, "with a count of 0")
        threshold, rule = math.ulp(0), "these are counts, so every row is a like"
    else:
        threshold = round(_LIKED_SHARE_OF_SCALE * high, 9)
        rule = f"{threshold:g} or more is a like"
        # Play counts named "rating", or a code such as 99 for "no answer", would leave next to no likes.
        if high > _LONGEST_USUAL_SCALE and np.median(present) < high / 5:
            raise InputError(
                f"{table.layout.path}: {label} reaches {high:g}, but half of it is {np.median(present):g} or "
                "less, which fits no rating scale. Set data.like_threshold to the lowest that is a like."
            )
    table.notes.append(
        f"{table.layout.path.name}: {label} runs from {low:g} to {high:g}; {rule} (data.like_threshold)."
    )
    return Likes(values >= threshold, threshold)


def _numbers(table: Table, is_count: bool) -> Floats:
    """NaN where a cell is no number. Ratings take few values, so each spelling is read once."""
    encoded = table.columns.pop("rating").dictionary_encode().combine_chunks()
    spellings = [unicodedata.normalize("NFKC", text).lower() for text in encoded.dictionary.to_pylist()]
    grouped = [text for text in spellings if _THOUSANDS.fullmatch(text) and text[0] != "0"]
    commas = [text for text in spellings if "," in text]
    if not is_count and commas and set(commas) <= set(grouped):
        raise InputError(
            f"{table.layout.path}: the comma in {commas[0]!r} could mark thousands or decimals. Save the "
            "numbers without it or, for play counts, skip the rating in data.columns."
        )
    numbers = [_number(text, is_count) for text in spellings]
    values: Floats = np.array(numbers)[np.asarray(encoded.indices)]
    return values


def _number(text: str, is_count: bool) -> float:
    if is_count and text[:1] != "0" and _THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return _WORDS.get(text, math.nan)
