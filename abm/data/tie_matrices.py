"""Adjacency matrices: a row and a column for each user, and a number above 0 for each tie."""

import numpy as np
import pyarrow as pa

from abm.data.tables.first_lines import Layout, Rows, usual_width
from abm.data.tables.numbers import is_number, read_number
from abm.data.tables.table import Table, counted, read_table

_WIDER_THAN_A_TABLE = 20


def is_labelled_matrix(rows: Rows) -> bool:
    """Whether the first row, but for its corner, has the same ids as the first column."""
    if len(rows) < 3:
        return False
    corner, *labels = rows[0]
    labels = [label for label in labels if label]
    starts = [row[0] for row in rows[1:]]
    if len(rows[0]) == len(rows[1]) - 1:  # R writes no corner.
        return [corner, *labels][: len(starts)] == starts
    return not is_number(corner) and labels[: len(starts)] == starts


def could_be_matrix(rows: Rows) -> bool:
    """Whether a file's first rows could start a square of numbers, perhaps with ids at its edges."""
    width = usual_width(rows)[0]
    rows = [row for row in rows if len(row) >= width - 1]
    is_square = -2 <= len(rows) - width <= 1 or len(rows) < width > _WIDER_THAN_A_TABLE
    has_zeros = all(any(not cell or read_number(cell) == 0 for cell in row) for row in rows[1:])
    return len(rows) > 2 and is_square and has_zeros and all(len(row) == width for row in rows[1:])


def read_matrix(layout: Layout) -> Table:
    """One row for each tie. The ids stand above the columns, before the rows, or both, or count from 0."""
    whole = read_table(layout, {str(at): at for at in range(layout.width)})
    encoded = pa.chunked_array([part for column in whole.columns.values() for part in column.chunks])
    encoded = encoded.dictionary_encode().combine_chunks()
    texts = np.array(encoded.dictionary.to_pylist(), object)
    cells = np.asarray(encoded.indices).reshape(layout.width, -1).T
    is_blank = (texts == "")[cells]
    used = np.flatnonzero(~is_blank.all(axis=0))[-1] + 1
    # Empty columns at the end are only separators, unless blanks stand for 0 and no header tells them apart.
    if is_blank[0, 0] or not is_blank[1:, :used].any():
        cells = cells[:, :used]
    height, width = cells.shape
    top = texts[cells[0]].tolist()
    left = texts[cells[:, 0]].tolist()
    if height == width + 1:
        users, friends = top, top
    elif height == width - 1:
        users, friends = left, left
    elif height == width and not is_number(top[0]) and sorted(top[1:]) == sorted(set(left[1:])):
        users, friends = left[1:], top[1:]
    elif height == width and top[:-1] == left[1:] and not top[-1]:  # R writes no corner.
        users, friends = left[1:], top[:-1]
    elif not top[0] and len(set(top)) == width:
        raise layout.error("the matrix's rows and columns have different ids. Give both the same.")
    else:
        users = friends = list(map(str, range(height)))
    if abs(height - width) > 1 or len(set(users)) < len(users) or not whole.kept.all():
        raise layout.error(
            f"a matrix needs one row and one column for each user, and this has {counted(height, 'row')} of "
            f"{counted(width, 'field')}. Mend it, or set friends.format to its form."
        )
    cells = cells[-len(users) :, -len(users) :]
    lines = whole.lines[-len(users) :]
    weights = np.array([0 if text in ("", "-", "NA") else read_number(text) for text in texts])[cells]
    if np.isnan(weights).any():
        row, column = np.argwhere(np.isnan(weights))[0]
        raise layout.error(
            f"{texts[cells[row, column]]!r} on line {lines[row]:,} is no number. A matrix needs numbers, and "
            "the same ids for its rows and its columns. If this is none, set friends.format."
        )
    rows, columns = np.nonzero(weights)
    if not len(rows):
        raise layout.error("the matrix has no ties. Give each a number above 0.")
    ends = {"user": pa.chunked_array([users]).take(rows), "friend": pa.chunked_array([friends]).take(columns)}
    table = Table(layout, ends, lines[rows], np.ones(len(rows), bool))
    table.note(f"a matrix of {counted(len(users), 'user')}, whose ids run from {users[0]} to {users[-1]}.")
    table.leave_out(weights[rows, columns] < 0, "with a tie below 0")
    return table
