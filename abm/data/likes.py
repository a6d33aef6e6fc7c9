"""From ratings, labels and play counts to likes and dislikes."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from abm.arrays import Bools, Floats, Ints
from abm.data.interactions import Interactions, Repeats
from abm.data.tables.first_lines import column_key
from abm.data.tables.numbers import REJECTIONS, has_thousands, read_number, read_numeral, value_key
from abm.data.tables.roles import ADVICE, CLICKS, COUNTS, ROLES
from abm.data.tables.table import Table, counted
from abm.data.unread_columns import listed
from abm.errors import InputError

_LIKED_SHARE_OF_SCALE = 0.7
_USUAL_TOPS = (100, 10, 5, 1)
_CHANCE_ROWS = 5  # In a small file, one rating can lead another by this many rows by chance.
_FEWEST_RARE_LIKES = 20
_NO_VALUE = {"", "na", "n/a", "nan", "null", "\\n"}
_is_accountants_negative = re.compile(r"\([\d.,]+\)|[\d.,]+-").fullmatch
_NAME_THEM = "Name the values in data.like_values, data.dislike_values and data.neutral_values."


@dataclass(frozen=True)
class LikeRule:
    """How the numbers of one file became likes, so that a second file can be read alike."""

    scale: tuple[float, float]
    threshold: float
    """The lowest value that is a like."""
    zero_means: str | None
    """What a 0 is, if it is neither a like nor a dislike."""
    repeats: Repeats


@dataclass(frozen=True)
class Likes:
    liked: Bools
    repeats: Repeats = "latest"
    """What suits such feedback, unless `data.repeats` is set."""
    rule: LikeRule | None = None


def read_likes(table: Table, label: str, rule: LikeRule | None = None) -> Likes:
    """Which rows are likes. `label` names the `rating` column, and `rule` is another file's."""
    settings = table.layout.settings
    # Ratings take few values, so each distinct text is looked at once.
    encoded = table.columns.pop("rating").dictionary_encode().combine_chunks()
    spellings = encoded.dictionary.to_pylist()
    codes = np.asarray(encoded.indices)
    if settings.neutral_values:
        table.leave_out(_among(spellings, settings.neutral_values)[codes], "with one of data.neutral_values")
    if settings.like_values:
        return _named_likes(table, label, spellings, codes)
    is_count = column_key(label) in COUNTS | CLICKS
    values = _numbers(table, label, spellings, codes, is_count)
    table.leave_out(~np.isfinite(values), f"with no number in {label}", f"{ADVICE} {_NAME_THEM}")
    if scale := settings.rating_scale:
        table.leave_out((values < min(scale)) | (values > max(scale)), "outside data.rating_scale")
    if rule is None:
        rule = _find_rule(table, label, values, is_count, any(_among(spellings, REJECTIONS)))
    elif values[table.kept].min() < rule.scale[0] or values[table.kept].max() > rule.scale[1]:
        _find_scale(table, label, values, is_count)  # It refuses a slip.
    if rule.zero_means:
        table.leave_out(values == 0, f"with {rule.zero_means}")
    return Likes(values >= rule.threshold, rule.repeats, rule)


def check_enough_likes(data: Interactions, name: str = "The data") -> None:
    """Tastes need a like for each user, on average, and more than a handful if likes are rare."""
    likes = int(data.liked.sum())
    needed = max(len(data.user_ids), min(_FEWEST_RARE_LIKES, len(data.liked) // 10))
    if likes < needed:
        raise InputError(
            f"{name} has {counted(likes, 'like')} in {counted(len(data.liked), 'interaction')} of "
            f"{counted(len(data.user_ids), 'user')}, and learning their tastes needs at least {needed:,}. "
            "See what counts as a like with `abm data inspect`. Lower data.like_threshold, give more data, "
            "or keep only the most active users (in a run or a fit, with users.count)."
        )


def _among(spellings: list[str], values: tuple[str, ...]) -> Bools:
    wanted = set(map(value_key, values))
    return np.array([value_key(text) in wanted for text in spellings])


def _in_use(table: Table, spellings: list[str], codes: Ints) -> list[str]:
    """The spellings that kept rows have."""
    return [spellings[at] for at in sorted(pd.unique(codes[table.kept]))]


def _named_likes(table: Table, label: str, spellings: list[str], codes: Ints) -> Likes:
    settings = table.layout.settings
    liked = _among(spellings, settings.like_values)
    disliked = _among(spellings, settings.dislike_values)
    if (liked & disliked).any():
        raise InputError(f"{spellings[(liked & disliked).argmax()]!r} cannot be both a like and a dislike.")
    unnamed = ~(liked | disliked)[codes]
    table.leave_out(unnamed & _among(spellings, ("",))[codes], f"with nothing in {label}")
    unnamed &= table.kept
    if unnamed.any():
        others = listed(spellings[at] for at in np.unique(codes[unnamed]))
        raise table.layout.error(
            f"{label} also holds {others} (the first is {table.place(unnamed)}). {_NAME_THEM}"
        )
    table.note(f"in {label}, a like is {listed(settings.like_values)} (data.like_values).")
    return Likes(liked[codes], repeats=None)


def _find_rule(table: Table, label: str, values: Floats, is_count: bool, has_rejections: bool) -> LikeRule:
    layout = table.layout
    scale = layout.settings.rating_scale
    low, high = sorted(scale) if scale else _find_scale(table, label, values, is_count)
    is_binary = np.isin(values[table.kept], (0, 1)).all()
    zero_means = None
    too_long = high > 10 and not scale
    threshold = layout.settings.like_threshold
    if threshold is not None:
        reading = f"{threshold:g} or more is a like"
    elif low < 0 or (high <= 1 and is_binary) or column_key(label) in CLICKS:
        threshold = math.ulp(0)
        reading = "above 0 is a like"
    elif is_count or (too_long and not layout.is_named and not (values[table.kept] % 1).any()):
        zero_means = "a count of 0"
        is_count = True
        threshold = math.ulp(0)
        reading = "these are counts, so every row is a like"
    elif too_long and np.median(values[table.kept]) < high / 5:
        median = np.median(values[table.kept])
        raise layout.error(
            f"{label} reaches {high:g}, but half of it is {median:g} or less, which fits no rating scale. "
            "Set data.like_threshold to the lowest that is a like."
        )
    else:
        threshold = round(_LIKED_SHARE_OF_SCALE * high, 9)
        reading = f"{threshold:g} or more is a like"
        if low == 0 and not scale:
            table.note('0 is read as the lowest rating. If it means "not rated", set data.rating_scale.')
    table.note(f"{label} runs from {low:g} to {high:g}; {reading} (data.like_threshold).")
    if low < 0 < threshold and not (table.kept & (values > 0) & (values < threshold)).any():
        zero_means = "a pass: 0, between the dislikes and the likes"
    repeats: Repeats = "latest"
    if is_count or (is_binary and not has_rejections):
        repeats = "any_like"
    elif layout.is_named and not has_rejections and column_key(label) not in set().union(*ROLES["rating"]):
        repeats = None  # It may be a verdict, or a measure of one showing, such as the share watched.
    return LikeRule((low, high), threshold, zero_means, repeats)


def _find_scale(table: Table, label: str, values: Floats, is_count: bool) -> tuple[float, float]:
    """The lowest and highest rating. A value off the scale is refused, as it would change the likes."""
    levels, rows = np.unique(values[table.kept], return_counts=True)
    odd = np.zeros(len(levels), bool)
    while True:
        more = _off_the_scale(levels[~odd], rows[~odd], is_count, table.layout.is_named)
        if not more.any():
            break
        odd[~odd] = more
    if odd.any():
        marked = table.kept & np.isin(values, levels[odd])
        low, high = levels[~odd][[0, -1]]
        doubt = (
            f"{label} runs from {low:g} to {high:g}, but reaches {values[marked][0]:g} in "
            f"{counted(int(marked.sum()), 'row')} (the first is {table.place(marked)}). That may be a slip, "
            f'or mean "not rated". To leave such rows out, set data.rating_scale to [{low:g}, {high:g}].'
        )
        if table.layout.settings.like_threshold is None:
            raise table.layout.error(f"{doubt} To keep them, set data.like_threshold to the lowest like.")
        table.note(doubt)
    return float(levels[0]), float(levels[-1])


def _off_the_scale(levels: Floats, rows: Ints, is_count: bool, is_named: bool) -> Bools:
    """Mark the `levels` that look like slips or like codes for "not rated".

    `levels` holds the distinct values in rising order, and `rows` the number of rows with each.
    """
    below = (levels < 0).sum()
    above = (levels > 0).sum()
    highest = float(levels[-1])
    if 0 < below <= 2 and above and (above > 2 * below or not 0.5 <= -levels[0] / highest <= 2):
        return levels < 0
    # With no header, counts are known by a long tail: many values above 10, or a few and mostly 0 or 1.
    tail = (levels > 10).sum() > 5 or (highest > 10 and (levels > 5).sum() > 3 and levels[rows.argmax()] <= 1)
    if is_count or len(levels) < 2 or np.isin(levels, (0, 1)).all() or (tail and not is_named):
        return np.zeros(len(levels), bool)
    common_zero = levels[0] == 0 and rows[0] > min(1.5 * rows[1], rows.sum() / 4) + _CHANCE_ROWS
    if common_zero and above > 2 and (is_named or highest <= 10):
        return levels <= 0
    for top in _USUAL_TOPS:
        over = levels > top
        far_off = over.sum() == 1 and highest >= 2 * top and above > 3
        if over.any() and (far_off or rows[over].sum() <= (rows.sum() + 10) / 20):
            return over
    ends_a_scale = highest in _USUAL_TOPS and highest - levels[-2] == np.diff(levels).min()
    is_rare = 100 * rows[-1] < rows[-2] and not below and not ends_a_scale
    return levels > (float(levels[-2]) if is_rare else highest)


def _numbers(table: Table, label: str, spellings: list[str], codes: Ints, is_count: bool) -> Floats:
    """The ratings as numbers, or NaN. Words are refused, unless their meaning is plain or they are a slip."""
    used = [text for text in _in_use(table, spellings, codes) if value_key(text) not in _NO_VALUE]
    if negative := next(filter(_is_accountants_negative, used), None):
        raise table.layout.error(
            f"{negative!r} in {label} could be below 0. If so, start it with a minus sign, or name "
            "the values in data.like_values and data.dislike_values."
        )
    words = [text for text in used if math.isnan(read_number(text, is_count))]
    worded = table.kept & _among(spellings, tuple(words))[codes]
    has_numerals = any(not math.isnan(read_numeral(text, is_count)) for text in used)
    if words and (not has_numerals or worded.sum() > max(1, table.kept.sum() // 100)):
        raise table.layout.error(
            f"{label} holds words: {listed(words if has_numerals else used)} (the first that is unknown is "
            f"on {table.place(worded)}). {_NAME_THEM} To leave their rows out, the last key is enough. If "
            'the column holds no feedback, skip it with "-" in data.columns.'
        )
    blank = table.kept & _among(spellings, tuple(_NO_VALUE))[codes]
    if blank.sum() > 1 and {read_number(text) for text in used} == {1}:
        raise table.layout.error(
            f"{label} holds only {used[0]!r} or no value (the first is {table.place(blank)}), which may mean "
            f'a dislike or no answer. {_NAME_THEM} An empty cell is "".'
        )
    commas = [text for text in spellings if "," in text]
    if commas and not is_count and all(map(has_thousands, commas)):
        raise table.layout.error(
            f"the comma in {commas[0]!r} could mark thousands or decimals. Save the numbers without it or, "
            "for play counts, skip the rating in data.columns."
        )
    values: Floats = np.array([read_number(text, is_count) for text in spellings])[codes]
    return values
