"""What a file's first lines say about it: its separator, its header and where its data starts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from abm.data.text import WHITESPACE, open_text, split_rows
from abm.errors import InputError

Rows = list[list[str]]

MAX_ROWS = 150_000_000
_BYTES_PER_ROW = 100
SEPARATORS = {"::": "::", "\t": "tabs", ";": "semicolons", "|": "|", ",": "commas", WHITESPACE: "spaces"}
_SAMPLE_CHARACTERS = 1 << 18
_SAMPLE_LINES = 500
_HEADER_WITHIN = 50
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".pkl", ".pickle", ".npy", ".npz"}


@dataclass(frozen=True)
class Layout:
    path: Path
    encoding: str
    separator: str | None
    """None for Parquet."""
    names: tuple[str, ...] | None
    """The header, if there is one."""
    sample: Rows
    """The first rows of data."""
    skip: int = 0
    """Lines above the data, with the header."""
    titles: int = 0
    """Those of them that are neither blank nor the header."""
    row_cost: int = 1
    """The memory that a row will take, as a multiple of an interaction's."""

    @property
    def width(self) -> int:
        return len(self.names) if self.names else usual_width(self.sample)[0]

    def label(self, position: int) -> str:
        return self.names[position] if self.names else f"column {position + 1}"

    def check_size(self, rows: float) -> None:
        if rows * self.row_cost > MAX_ROWS:
            raise InputError(
                f"{self.path} has about {rows:,.0f} rows, which would take "
                f"{rows * self.row_cost * _BYTES_PER_ROW / 1e9:,.0f} GB to read. The limit is "
                f"{MAX_ROWS // self.row_cost:,} rows: give a sample of it."
            )


def column_key(name: str) -> str:
    """What is left of `userId`, `User ID` and RecBole's `user_id:token` alike."""
    name = re.sub(r":(token|float)(_seq)?$", "", unicodedata.normalize("NFC", name).strip().casefold())
    return re.sub(r"(?<=.)id$", "", re.sub(r"[\W_]", "", name))


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of fields, and the share of rows that have it."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(len(rows), 1)


def survey(
    path: Path,
    encoding: str,
    known: Set[str],
    header_advice: str,
    separator: str | None = None,
    header: bool | None = None,
) -> Layout:
    """Lay out a file whose header, if it has one, is likely to use some of the `known` column keys."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the file in it that holds the data.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _survey_parquet(path, encoding)
    if _OTHER_FORMATS & {suffix.lower() for suffix in path.suffixes[-2:]}:
        raise InputError(f"Cannot read the format of {path}. Save it as CSV or Parquet.")
    with open_text(path, encoding) as file:
        lines = file.next_lines(_SAMPLE_CHARACTERS).split("\n")[:_SAMPLE_LINES]
    separator = separator or _find_separator(lines, known)
    ends, rows = _rows(lines, separator)
    if not rows:
        raise InputError(f"{path} is empty. Export it again.")
    named = None if header is False else _named_row(rows, known, least=2)
    top = _below_titles(rows) if named is None else named
    if header is None:
        header = named is not None or _is_header(rows[top:], known)
    if header is None:
        raise InputError(
            f"{path}: cannot tell whether line {ends[top]} ({', '.join(rows[top][:4])}) is a header or data. "
            + header_advice
        )
    first = top + header
    names = tuple(rows[top]) if header else None
    return Layout(path, encoding, separator, names, rows[first:], ends[first - 1] if first else 0, top)


def _survey_parquet(path: Path, encoding: str) -> Layout:
    try:
        return Layout(path, encoding, None, tuple(pq.read_schema(path).names), [])
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from None


def _rows(lines: list[str], separator: str) -> tuple[list[int], Rows]:
    """The rows that are not blank, and the line on which each ends."""
    ends, rows, line = [], [], 0
    for fields, length in split_rows((text + "\n" for text in lines), separator):
        line += length
        # A quote that stays open is reported when the whole file is read, if it is open still.
        cells = [
            field.strip() for field in (lines[line - length].split(separator) if fields is None else fields)
        ]
        if any(cells):
            ends.append(line)
            rows.append(cells)
    return ends, rows


def _find_separator(lines: list[str], known: Set[str]) -> str:
    text = "\n".join(lines)
    if re.fullmatch(r"[\d.\s]*", text) and re.search(r"\d \d", text):
        return WHITESPACE  # Also where a tab follows the user and spaces part the items.
    splits = {separator: _rows(lines, separator)[1] for separator in SEPARATORS}
    for separator, rows in splits.items():
        if _named_row(rows, known, least=2) is not None:
            return separator
    # Spaces occur inside fields, so they separate only where nothing else does.
    shares = {
        separator: usual_width(split)[1] * len(split) / len(rows)
        for separator, rows in splits.items()
        if separator != WHITESPACE and 2 * len(split := [row for row in rows if len(row) > 1]) > len(rows)
    }
    return max(shares, key=shares.__getitem__, default=WHITESPACE)


def _named_row(rows: Rows, known: Set[str], least: int) -> int | None:
    """The first of the top rows with the most known column names, if it has enough."""
    counts = [sum(column_key(cell) in known for cell in row) for row in rows[:_HEADER_WITHIN]]
    return counts.index(max(counts)) if counts and max(counts) >= least else None


def _below_titles(rows: Rows) -> int:
    """The first row that is no comment or title. A lone id may be a user with no items, so it stays."""
    for index, row in enumerate(rows):
        cells = [cell for cell in row if cell]
        is_comment = re.match(r"[#%](\s|$)|sep=|```", cells[0])
        if not is_comment and (len(cells) > 1 or re.fullmatch(r"\S*\d", cells[0])):
            return index
    return 0


def _is_header(rows: Rows, known: Set[str]) -> bool | None:
    """Whether the first row names the columns. None if the rows below do not show it."""
    first, below = rows[0], rows[1:]
    if any(map(is_number, first)):
        return False
    if _named_row([first], known, least=1) is not None:
        return True
    if {cell for row in below for cell in row if cell} & set(first):
        return False
    columns = [[row[at] for row in below if at < len(row) and row[at]] for at in range(len(first))]
    if any(name and cells and all(map(is_number, cells)) for name, cells in zip(first, columns, strict=True)):
        return True
    if any(re.search(r"\d", cell) for cell in first):
        return False
    return True if any(cells and all(re.search(r"\d", c) for c in cells) for cells in columns) else None
