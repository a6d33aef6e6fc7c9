"""Files that say who knows whom: edge lists, adjacency lists and matrices."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from abm.data.lookups import detect_pair_layout, distinct_pairs, pair_columns
from abm.data.tables.first_lines import Layout, Rows, column_key, detect_layout
from abm.data.tables.numbers import is_number, read_number
from abm.data.tables.roles import (
    COUNTS,
    RATINGS,
    TIMES,
    USERS,
    chosen_columns,
    keys,
    known_names,
    named_columns,
    other_columns,
)
from abm.data.tables.table import Table, read_adjacency, read_table
from abm.data.tie_matrices import could_be_matrix, is_labelled_matrix, read_matrix
from abm.data.unread_columns import holds_few_values, holds_numbers, listed, values_of
from abm.settings.data_keys import DataSettings

_SOURCES = [keys("source src from fromnode follower truster trustor user1 usera node1 id1"), USERS]
_TARGETS = [keys("target dst to tonode friend followee followed trustee user2 userb node2 id2"), USERS]
_ENDS = {"user": _SOURCES, "friend": _TARGETS}
_WEIGHTS = [keys("sign"), keys("weight"), keys("trust strength value") | (RATINGS - keys("label")), COUNTS]
_NOT_WEIGHTS = keys("id index key").union(*TIMES)
_ASK_FORMAT = (
    'Set friends.format to "edges" if a line is one tie, to "adjacency" if it is a user and all their '
    'friends, or to "matrix".'
)


@dataclass(frozen=True)
class Edges:
    pairs: list[tuple[str, str]]
    """Distinct ties between two different ids, each in the file's direction."""
    notes: tuple[str, ...] = ()


def read_edges(
    path: str | PathLike[str],
    *,
    format: str | None = None,
    columns: Sequence[str] | None = None,
    encoding: str = "utf-8",
    multiline_fields: bool | None = None,
) -> Edges:
    """Read the ties. `format` and `columns` are `friends.format` and `friends.columns`."""
    settings = DataSettings(encoding=encoding, multiline_fields=multiline_fields)
    known = known_names(columns, _ENDS)
    lines = detect_layout(Path(path), settings.model_copy(update={"header": False}), known, "")
    if format in ("adjacency", "matrix") and not lines.separator:
        raise lines.error(f"it is {lines.format}, so friends.format cannot be {format}. Save it as CSV.")
    if any(len(row) > 1 and row[1].startswith("{") for row in lines.sample):
        raise lines.error("it is a multiline adjacency list from networkx. Save it with `write_edgelist`.")
    is_open = bool(lines.separator) and format is None and not columns
    if format == "matrix" or (is_open and is_labelled_matrix(lines.sample)):
        table = read_matrix(lines)
    elif format == "adjacency":
        table = _read_lists(lines)
    elif is_open and not _is_edge_list(lines, known):
        table = _read_plain_lists(lines)
    else:
        table = _read_edge_list(detect_pair_layout(path, settings, _ENDS, columns), columns)
    pairs = distinct_pairs(table)
    if format in (None, "adjacency"):
        _refuse_lists_in_a_field(table, pairs)
    table.leave_out(table.full_mask([a == b for a, b in pairs]), "tying a user to themselves")
    return Edges([pair for pair in pairs if pair[0] != pair[1]], tuple(table.notes))


def _filled(lines: Layout) -> Rows:
    return [[cell for cell in row if cell] for row in lines.sample]


def _is_edge_list(lines: Layout, known: frozenset[str]) -> bool:
    """Whether the first lines can only be one tie each, perhaps with more about that tie."""
    rows = _filled(lines)
    widths = {len(row) for row in rows}
    if lines.width < max(widths) == 2:
        return False
    if max(widths) <= 2 or any(column_key(cell) in known for row in rows[:50] for cell in row):
        return True
    if could_be_matrix(lines.sample):
        return False
    has_row_numbers = not lines.sample[0][0] and max(widths) <= 5
    if has_row_numbers or any(row[2].startswith("{") for row in rows if len(row) > 2):
        return True  # as pandas and networkx write them
    if len({row[0] for row in rows}) < len(rows):
        return len(widths) == 1 or max(widths) <= 4
    third = {row[2] for row in rows if len(row) > 2}
    is_weight = len(third) == 1 or any(is_number(cell) and not cell.isdecimal() for cell in third)
    return widths == {3} and is_weight


def _read_lists(lines: Layout) -> Table:
    table = read_adjacency(lines)
    table.columns["user"] = pc.utf8_rtrim(table.columns["user"], ":")  # as in `0: 1 2`
    table.columns["friend"] = table.columns.pop("item")
    table.note("adjacency lists; user from the first field, friends from the other fields.")
    if column_key(lines.sample[0][0]) in keys("id").union(*_SOURCES):
        table.leave_out(table.lines == table.lines[0], "from the header")
    table.leave_out(table.equals("friend", ""), "with a user and no friends")
    return table


def _read_plain_lists(lines: Layout) -> Table:
    """Adjacency lists are beyond doubt if their lengths differ, and each friend has one line too."""
    rows = _filled(lines)
    widths = {len(row) for row in rows}
    if len(widths) > 1 and max(widths) > 3 and len({row[0] for row in rows}) == len(rows):
        table = _read_lists(lines)
        users, friends = (set(table.columns[role].unique().to_pylist()) for role in _ENDS)
        if not could_be_matrix(lines.sample) and users >= friends - {""}:
            return table
    raise lines.error(f"cannot tell what its lines hold. {_ASK_FORMAT}")


def _read_edge_list(layout: Layout, columns: Sequence[str] | None) -> Table:
    if columns:
        positions = chosen_columns(layout, [*_ENDS, "weight"], columns, "friends.columns")
    else:
        positions = pair_columns(layout, _ENDS, "friends.columns")
        positions |= _weight_column(layout, positions)
    table = read_table(layout, positions)
    if "weight" in positions:
        label = layout.label(positions["weight"])
        is_blank = table.equals("weight", "")
        encoded = table.columns.pop("weight").dictionary_encode().combine_chunks()
        weights = np.array([read_number(cell) for cell in encoded.dictionary.to_pylist()])[encoded.indices]
        advice = "Give each tie a number, above 0 for friends, or set friends.columns to its two ends alone."
        table.leave_out(np.isnan(weights) & ~is_blank, f"with no number in {label}", advice)
        table.leave_out(weights <= 0, f"with 0 or less in {label}")
    return table


def _weight_column(layout: Layout, ends: dict[str, int]) -> dict[str, int]:
    """The column named as a weight or a sign. Ask about any other that could mark a row as no friendship."""
    weights = [at for at in named_columns(layout, *_WEIGHTS) if at not in ends.values()][:1]
    unknown = other_columns(layout, *ends.values(), *weights, *named_columns(layout, _NOT_WEIGHTS))
    for at in unknown:
        if column_key(layout.label(at)).rstrip("0123456789") == "friend":
            raise layout.error(f"{layout.label(at)!r} seems to hold more friends. {_ASK_FORMAT}")
    for at, values in values_of(layout, unknown).items():
        low = [cell for cell in values if read_number(cell.rstrip("},")) <= 0]
        is_weight = holds_numbers(values) or any(cell.endswith("}") for cell in values)
        if (low and is_weight) or (not is_weight and holds_few_values(values)):
            used = [layout.label(each) if layout.is_named else each + 1 for each in (*ends.values(), at)]
            raise layout.error(
                f"{layout.label(at)} could tell friends from others: it holds {listed(low or values)}. To "
                f"keep only the ties above 0 in it, set friends.columns to "
                f"{json.dumps(used, ensure_ascii=False)}. To keep all, leave the third off."
            )
    return {"weight": weights[0]} if weights else {}


def _refuse_lists_in_a_field(table: Table, pairs: list[tuple[str, str]]) -> None:
    users = {user for user, _ in pairs}
    ids = users.union(friend for _, friend in pairs)
    for friend in dict.fromkeys(friend for _, friend in pairs if friend not in users):
        parts = [part.strip(" []'\"") for part in re.split(r"[,;|]", friend)]
        words = friend.strip("[]").split()
        is_list = len(parts) > 1 and not ids.isdisjoint(parts)
        if is_list or (len(words) > 1 and ids.issuperset(words)):
            raise table.layout.error(
                f"{friend!r} seems to be several friends in one field. Give each a field of its own. If it "
                'is one id, set friends.format to "edges".'
            )
