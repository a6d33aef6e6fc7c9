"""Reading chosen columns of any format as text, and counting every row that is left out."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import Bools, Ints
from abm.data.tables import delimited, text
from abm.data.tables.first_lines import JSON_LINES, Layout, cells_of, column_key, usual_width
from abm.data.tables.ids import canonical, is_rounded
from abm.data.tables.jsonlines import json_records
from abm.data.tables.numbers import is_number
from abm.data.tables.roles import NOT_RATINGS, other_columns
from abm.data.tables.typed_files import PARQUET, TYPED_FORMATS, as_text, coded_column, open_parquet
from abm.errors import InputError

_WORDED_ROLES = ("name", "group", "tag")


@dataclass
class Table:
    """`columns` holds trimmed text by role. Rows stay in place when left out; `kept` marks the others."""

    layout: Layout
    columns: dict[str, pa.ChunkedArray]
    lines: Ints
    kept: Bools
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def place(self, rows: Bools) -> str:
        """Where the first of `rows` is in the file."""
        return f"{'row' if self.layout.format in TYPED_FORMATS else 'line'} {self.lines[rows.argmax()]:,}"

    def note(self, sentence: str) -> None:
        self.notes.append(f"{self.layout.path.name}: {sentence}")

    def equals(self, role: str, cell: str) -> Bools:
        return np.asarray(pc.equal(self.columns[role], cell))

    def full_mask(self, marks: Bools | list[bool]) -> Bools:
        """Extend a mask over the kept rows to a mask over all rows."""
        rows = np.zeros(len(self.kept), bool)
        rows[self.kept] = marks
        return rows

    def leave_out(self, rows: Bools, reason: str, advice: str | None = None) -> None:
        """Leave `rows` out, and note the `reason`. Refuse the file if none is left or, with `advice`, few."""
        rows = rows & self.kept
        if count := int(rows.sum()):
            account = f"{counted(count, 'row')} {reason} (the first is {self.place(rows)})"
            if count == self.kept.sum() or (advice and 2 * count > self.kept.sum()):
                raise InputError(f"{self.layout.path} has {account}. {advice or 'No other row is left.'}")
            self.kept &= ~rows
            self.left_out[reason] = count
            self.note(f"left out {account}.")

    def factorize(self, role: str) -> tuple[tuple[str, ...], Ints]:
        """Remove a column. Return its distinct ids, in order of appearance, and each kept row's index."""
        encoded = self.columns.pop(role).filter(self.kept).dictionary_encode().combine_chunks()
        pa.default_memory_pool().release_unused()
        codes: dict[str, int] = {}
        merged = [codes.setdefault(canonical(cell), len(codes)) for cell in encoded.dictionary.to_pylist()]
        rows = np.array(merged, np.int32)[np.asarray(encoded.indices)]
        holds_ids = role not in _WORDED_ROLES
        lost = next(filter(is_rounded, codes), None) if holds_ids else None
        if lost:
            raise self.layout.error(
                f"the {role} {lost} on {self.place(self.full_mask(rows == codes[lost]))} is a long id that "
                "Excel or another program has rounded, so different ids now look the same. Export the file "
                "again, with the ids as text."
            )
        if twin := next((name for name in codes if name.endswith(".0") and name[:-2] in codes), None):
            self.note(f"ids are text, so {twin[:-2]!r} and {twin!r} are two {role}s.")
        return tuple(codes), rows


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def read_table(layout: Layout, positions: Mapping[str, int]) -> Table:
    """The columns at `positions`, of every row that is not blank."""
    if layout.format == PARQUET:
        table = _concatenate(layout, _read_parquet(layout, positions))
    elif layout.format in TYPED_FORMATS:
        table = _concatenate(layout, [_read_coded(layout, positions)])
    else:
        parse = _parse_json if layout.format == JSON_LINES else _parse_delimited
        table = _concatenate(layout, _read_text(layout, partial(parse, layout, positions)))
    sources = ", ".join(f"{role} from {layout.label(at)}" for role, at in positions.items())
    unused = [layout.label(at) for at in other_columns(layout, *positions.values()) if layout.is_named]
    if unused:
        sources += f"; not used: {', '.join(unused[:10])}"
    if len(unused) > 10:
        sources += ", …"
    table.notes.insert(0, f"{layout.path.name}: {layout.format}; {sources}.")
    overlong = np.asarray(table.columns.pop("overlong", False))
    # One such row is a slip. Many are a sign that fields hold the separator, as decimal commas do.
    if overlong.sum() > max(1, len(table.kept) // 100):
        raise layout.error(
            f"{table.place(overlong)} and {overlong.sum() - 1:,} more have over {layout.width} fields. Name "
            f"every column in the header, put quotes around fields that hold {layout.separator!r}, or, for "
            "an interaction file, set data.separator or data.format."
        )
    table.leave_out(overlong, f"with more than {layout.width} fields")
    if layout.is_named:
        same = [table.equals(role, layout.names[at]) for role, at in positions.items()]
        table.leave_out(np.logical_and.reduce(same), "repeating the header")
    return table


def read_adjacency(layout: Layout) -> Table:
    """Read lines of `user item item …` as one row for each item. A lone user gets a row with no item."""
    return _concatenate(layout, _read_text(layout, partial(_parse_adjacency, layout)))


def _concatenate(layout: Layout, parts: Iterable[pa.Table]) -> Table:
    filled = list(filter(len, parts))
    if not filled:
        raise InputError(f"{layout.path} has no rows of data. Export it again.")
    columns = dict(zip(filled[0].column_names, pa.concat_tables(filled).columns, strict=True))
    lines = np.asarray(columns.pop("line"))
    table = Table(layout, columns, lines, np.ones(len(lines), bool))
    if layout.title_lines:
        table.note(f"skipped {counted(layout.title_lines, 'line')} above the table.")
    return table


def _read_text(layout: Layout, parse: Callable[[str, Ints], pa.Table]) -> Iterator[pa.Table]:
    """Read a text file in blocks. `parse` gets a block of whole rows, and the line number of each row."""
    line = layout.skip_lines + 1
    rows = 0
    with text.open_text(layout.path, layout.settings.encoding) as (file, stored):
        for _ in range(layout.skip_lines):
            file.readline()
        while block := text.next_block(layout.path, file):
            pieces = [block]
            if layout.separator:
                pieces = _split_at_quotes(layout, block, file, line)
                block = delimited.standard_csv(pieces, layout.separator)
            starts = (line + delimited.row_starts(pieces)).astype(np.uint32)
            part = parse(block, starts[:-1])
            line = int(starts[-1])
            rows = rows + len(part)
            layout.check_size(rows * layout.path.stat().st_size / stored.tell())
            yield part


def _split_at_quotes(layout: Layout, block: str, file: IO[str], line: int) -> list[str]:
    """Split a block at its quoted fields, and read on if it ends inside one. Refuse a stray quote."""
    multiline = layout.settings.multiline_fields
    width = usual_width(layout.sample)[0]
    while True:
        pieces = delimited.split_at_quotes(block, layout.separator, multiline is not False, unclosed=True)
        if pieces[-1]:
            break
        more = text.through_closing_quote(file, text.LONGEST_ROW - len(block))
        if not more:
            break
        block += more
    if "\n" not in "".join(pieces[1::2]):
        return pieces
    numeric = [at for at in range(width) if all(map(is_number, cells_of(layout.sample, at)[:3] or [""]))]
    is_row = [_looks_like_a_row(row, layout.separator, width, numeric) for row in block.split("\n")]
    ends = list(accumulate(piece.count("\n") for piece in pieces))
    advice = "If it is part of the text, set data.multiline_fields to false."
    for first, last, quoted in zip(ends[::2], ends[1::2], pieces[1::2], strict=False):
        if quoted.count('"') % 2:
            raise layout.error(
                f"the quote that opens on line {line + first:,} does not close. {advice} Otherwise close it."
            )
        if multiline is None and sum(is_row[first : last + 1]) > 1:
            raise layout.error(
                f"the quote that opens on line {line + first:,} closes on line {line + last:,}, but those "
                f"lines look like separate rows. {advice} If they are one row, set it to true."
            )
    return pieces


def _looks_like_a_row(line: str, separator: str, width: int, numeric: list[int]) -> bool:
    """Whether a line has a row's `width` in fields, with numbers in the columns that hold numbers."""
    fields = line.split(separator.strip(" ") or None)
    fits = len(fields) >= width if numeric else len(fields) == width
    return fits and fields[0] != "" and all(is_number(fields[at].strip()) for at in numeric)


def _parse_delimited(layout: Layout, positions: Mapping[str, int], block: str, lines: Ints) -> pa.Table:
    columns = delimited.parse_columns(block, layout.separator, layout.width)
    filled = np.array([pc.binary_length(column).to_numpy() > 0 for column in columns])
    cells = {role: columns[at] for role, at in positions.items()}
    part = pa.table(cells | {"line": lines, "overlong": filled[layout.width :].any(axis=0)})
    return part if filled[0].all() else part.filter(filled.any(axis=0))


def _parse_adjacency(layout: Layout, block: str, lines: Ints) -> pa.Table:
    rows = delimited.parse_rows(block, layout.separator)
    row = rows.value_parent_indices().to_numpy()
    is_user = np.diff(row, prepend=-1) > 0
    filled = pc.binary_length(rows.values).to_numpy() > 0
    is_alone = np.bincount(row, filled)[row] == 1
    users = pc.list_element(rows, 0).take(row)
    items = pc.if_else(is_user, "", rows.values)
    return pa.table({"user": users, "item": items, "line": lines[row]}).filter(filled & (is_alone | ~is_user))


def _parse_json(layout: Layout, positions: Mapping[str, int], block: str, lines: Ints) -> pa.Table:
    records = json_records(layout.path, block, int(lines[0]))
    if positions.keys() - {"time"} == {"user", "item"} and not layout.settings.columns:
        for key in sorted(set[str]().union(*records.values()).difference(layout.names)):
            if column_key(key) not in NOT_RATINGS and any(record.get(key) for record in records.values()):
                raise layout.error(
                    f"{key!r} is only on later lines. If it could tell likes from dislikes, add it to the "
                    "first line too, as null. If not, set data.columns to the user and the item."
                )
    cells = {role: [r.get(layout.names[at], "") for r in records.values()] for role, at in positions.items()}
    return pa.table(cells | {"line": pa.array(list(records), pa.uint32())})


def _read_parquet(layout: Layout, positions: Mapping[str, int]) -> Iterator[pa.Table]:
    names = {role: layout.names[at] for role, at in positions.items()}
    done = 0
    with open_parquet(layout.path) as file:
        layout.check_size(file.metadata.num_rows)
        for batch in file.iter_batches(columns=list(names.values())):
            part = {role: as_text(batch[name]) for role, name in names.items()}
            yield pa.table(part | {"line": np.arange(len(batch), dtype=np.uint32) + done + 1})
            done += len(batch)


def _read_coded(layout: Layout, positions: Mapping[str, int]) -> pa.Table:
    part = pa.table(
        {
            role: coded_column(layout.path, layout.format, layout.names[at], labels=role in _WORDED_ROLES)
            for role, at in positions.items()
        }
    )
    return part.append_column("line", pa.array(np.arange(len(part), dtype=np.uint32) + 1))
