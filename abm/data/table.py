"""The one table reader: chosen columns as text, with an account of every row that is left out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from abm.arrays import Bools, Ints
from abm.data.ids import canonical
from abm.data.layout import Layout
from abm.data.text import Block, open_text
from abm.errors import InputError

_Part = tuple[dict[str, pa.Array], Ints, Bools]
"""The chosen columns of some rows, their lines, and which of them have too many fields."""


@dataclass
class Table:
    """`columns` holds trimmed text by role. Rows stay in place when left out; `kept` marks the others."""

    layout: Layout
    columns: dict[str, pa.ChunkedArray]
    lines: Ints
    kept: Bools
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"{'row' if self.layout.separator is None else 'line'} {self.lines[row]:,}"

    def holds(self, role: str, text: str) -> Bools:
        return np.asarray(pc.equal(self.columns[role], text))

    def leave_out(self, rows: Bools, reason: str, advice: str | None = None) -> None:
        """Count `rows` under `reason`. With `advice`, losing most rows means a misread file: an error."""
        rows = rows & self.kept
        if not (count := int(rows.sum())):
            return
        account = f"{counted(count, 'row')} {reason} (the first is {self.place(int(rows.argmax()))})"
        if advice is not None and 2 * count > self.kept.sum():
            raise InputError(f"{self.layout.path} has {account}. {advice}")
        self.kept &= ~rows
        self.left_out[reason] = count
        self.notes.append(f"{self.layout.path.name}: left out {account}.")

    def require(self, *roles: str, advice: str) -> None:
        for role in roles:
            self.leave_out(self.holds(role, ""), f"with no {role}", advice)

    def texts(self, role: str) -> list[str]:
        """The kept cells of a column."""
        return [canonical(text) for text in self.columns[role].filter(self.kept).to_pylist()]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def read_table(layout: Layout, positions: Mapping[str, int]) -> Table:
    """The columns at `positions`, of every row that is not blank."""
    parts = _parquet_parts(layout, positions) if layout.separator is None else _text_parts(layout, positions)
    table, overlong = _join(layout, list(parts))
    # One such row is a slip. Many are a sign that fields hold the separator, as decimal commas do.
    if overlong.sum() > max(1, len(overlong) // 100):
        raise InputError(
            f"{layout.path}: {table.place(int(overlong.argmax()))} and {overlong.sum() - 1:,} more have over "
            f"{layout.width} fields. Put quotes around fields that hold {layout.separator!r}, or, for an "
            "interaction file, set data.separator or data.format."
        )
    table.leave_out(overlong, f"with more than {layout.width} fields")
    if layout.names:
        same = [table.holds(role, layout.names[at]) for role, at in positions.items()]
        table.leave_out(np.logical_and.reduce(same), "repeating the header")
    return table


def read_adjacency(layout: Layout) -> Table:
    """Lines of `user item item …`, as one row for each item and one, with no item, for a lone user."""
    parts = []
    for block in _blocks(layout, count_fields=True):
        cells, starts, widths, filled = _cells(block)
        rows = np.repeat(np.arange(len(starts)), widths)
        is_user = starts[rows] == np.arange(len(rows))
        has_items = np.bincount(rows[filled & ~is_user], minlength=len(starts)) > 0
        chosen = np.flatnonzero(filled & (~is_user | ~has_items[rows]))
        users = cells.take(starts[rows[chosen]])
        items = cells.take(pa.array(chosen, mask=is_user[chosen])).fill_null("")
        parts.append(({"user": users, "item": items}, block.lines[rows[chosen]], np.zeros(len(chosen), bool)))
    return _join(layout, parts)[0]


def _join(layout: Layout, parts: list[_Part]) -> tuple[Table, Bools]:
    if not any(len(lines) for _, lines, _ in parts):
        raise InputError(f"{layout.path} has no rows of data. Export it again.")
    columns = {role: pa.chunked_array([part[0][role] for part in parts]) for role in parts[0][0]}
    lines = np.concatenate([part[1] for part in parts])
    table = Table(layout, columns, lines, np.ones(len(lines), bool))
    if layout.titles:
        table.notes.append(f"{layout.path.name}: skipped {counted(layout.titles, 'line')} above the table.")
    return table, np.concatenate([part[2] for part in parts])


def _blocks(layout: Layout, count_fields: bool = False) -> Iterator[Block]:
    assert layout.separator is not None
    rows = 0
    with open_text(layout.path, layout.encoding) as file:
        for block in file.blocks(layout.separator, layout.skip):
            rows += len(block.rows.values if count_fields else block.rows)
            layout.check_size(rows / file.share_read())
            yield block


def _cells(block: Block) -> tuple[pa.Array, Ints, Ints, Bools]:
    """All cells end to end, where each row starts and its width, and which cells are not empty."""
    cells = block.rows.values
    # As signed bytes, all that could be a space of any alphabet lies at or below the plain one.
    if (np.frombuffer(cells.buffers()[2], np.int8) <= ord(" ")).any():
        cells = pc.utf8_trim_whitespace(cells)
    offsets = np.asarray(block.rows.offsets)
    return cells, offsets[:-1], np.diff(offsets), np.asarray(pc.binary_length(cells)) > 0


def _text_parts(layout: Layout, positions: Mapping[str, int]) -> Iterator[_Part]:
    for block in _blocks(layout):
        cells, starts, widths, filled = _cells(block)
        if filled.all() and (widths == layout.width).all():
            columns = {role: cells.take(starts + at) for role, at in positions.items()}
            yield columns, block.lines, np.zeros(len(starts), bool)
            continue
        filled_before = np.concatenate([[0], np.cumsum(filled)])
        rows = filled_before[starts + widths] > filled_before[starts]
        starts, widths = starts[rows], widths[rows]
        overlong = filled_before[starts + widths] > filled_before[starts + np.minimum(widths, layout.width)]
        columns = {
            role: cells.take(pa.array(starts + at, mask=widths <= at)).fill_null("")
            for role, at in positions.items()
        }
        yield columns, block.lines[rows], overlong


def _parquet_parts(layout: Layout, positions: Mapping[str, int]) -> Iterator[_Part]:
    names = {role: layout.label(at) for role, at in positions.items()}
    done = 0
    try:
        with pq.ParquetFile(layout.path) as file:
            layout.check_size(file.metadata.num_rows)
            for batch in file.iter_batches(columns=list(names.values())):
                columns = {
                    role: pc.utf8_trim_whitespace(batch[name].cast(pa.string())).fill_null("")
                    for role, name in names.items()
                }
                yield columns, np.arange(len(batch), dtype=np.uint32) + done + 1, np.zeros(len(batch), bool)
                done += len(batch)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise InputError(
            f"Cannot read {', '.join(names.values())} from {layout.path} as columns of single values: {error}"
        ) from None
