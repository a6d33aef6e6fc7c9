"""Columns that would not be read, though they could tell likes from dislikes, or friends from foes."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import pyarrow.compute as pc

from abm.data.tables.first_lines import Layout, cells_of
from abm.data.tables.roles import COUNTS, NOT_RATINGS, named_columns, other_columns
from abm.data.tables.table import read_table
from abm.data.tables.typed_files import PARQUET, nested_columns

_FEW_VALUES = 20
_is_amount = re.compile(r"[-+−]?[.,]?\d[\d.,: ]*([eE][-+]?\d+)? ?(%|[a-z]{1,3})?|[\d.]+/\d+").fullmatch


def values_of(layout: Layout, positions: Iterable[int]) -> dict[int, Counter[str]]:
    """How often each value comes in these columns, in the whole file. Free text and lists are passed over."""
    if layout.format == PARQUET:
        positions = sorted(set(positions) - nested_columns(layout.path))
    roles = {str(at): at for at in positions if not _is_free_text(Counter(cells_of(layout.sample, at)))}
    if not roles:
        return {}
    table = read_table(layout, roles)
    found = {}
    for role, at in roles.items():
        counts = pc.value_counts(table.columns[role].filter(table.kept))
        found[at] = Counter(dict(zip(*(part.to_pylist() for part in counts.flatten()), strict=True)))
    return found


def holds_numbers(values: Counter[str]) -> bool:
    """Whether most of the different values are numbers, shares or durations."""
    filled = [value for value in values if value]
    return 2 * sum(bool(_is_amount(value)) for value in filled) > len(filled)


def holds_few_values(values: Counter[str]) -> bool:
    """Whether a few values, of which blank may be one, sort the rows into kinds."""
    return 1 < len(values) <= min(_FEW_VALUES, values.total() / 2)


def listed(values: Iterable[str]) -> str:
    """The first few values, for a message."""
    quoted = [repr(value[:40]) for value in values]
    return ", ".join(quoted[:8]) + (", …" if len(quoted) > 8 else "")


def refuse_unread_feedback(layout: Layout, chosen: Mapping[str, int], known: Iterable[int] = ()) -> None:
    """Before every row is taken for a like, ask about each column that could say otherwise.

    The `known` columns hold something else.
    """
    is_rated = "rating" in chosen and chosen["rating"] not in named_columns(layout, COUNTS)
    if is_rated or layout.settings.columns or not layout.is_named:
        return
    unknown = other_columns(layout, *chosen.values(), *known, *named_columns(layout, NOT_RATINGS))
    doubts = {
        at: values
        for at, values in values_of(layout, unknown).items()
        if holds_numbers(values) or holds_few_values(values)
    }
    if not doubts:
        return
    first, *others = doubts
    used = [chosen["user"], chosen["item"], first]
    if "time" in chosen:
        used.append(chosen["time"])
    columns = json.dumps(list(map(layout.label, used)), ensure_ascii=False)
    instead = repr(layout.label(chosen["rating"])) if "rating" in chosen else '"-"'
    more = f" So could {listed(map(layout.label, others))}." if others else ""
    raise layout.error(
        f"the column {layout.label(first)!r} could tell likes from dislikes: it holds "
        f"{listed(doubts[first])}.{more} To read it, set data.columns to {columns}. If every row is a like, "
        f"put {instead} in its place."
    )


def _is_free_text(values: Counter[str]) -> bool:
    return len(values) > _FEW_VALUES and not holds_numbers(values)
