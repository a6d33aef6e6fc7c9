"""What a file's first lines say about it: its format, its separator, its header and where its data starts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path

from abm.data.tables.delimited import WHITESPACE, parse_rows, row_starts, split_at_quotes, standard_csv
from abm.data.tables.jsonlines import json_records
from abm.data.tables.numbers import is_number
from abm.data.tables.text import next_block, open_text, refuse_binary
from abm.data.tables.typed_files import first_rows, typed_format
from abm.errors import InputError
from abm.settings.data_keys import DataSettings

Rows = list[list[str]]

MAX_ROWS = 150_000_000
SEPARATORS = {"::": "::", "\t": "tabs", ";": "semicolons", "|": "|", ",": "commas", WHITESPACE: "spaces"}
JSON_LINES = "JSON lines"
_BYTES_PER_ROW = 100
_SAMPLE_CHARACTERS = 1 << 18
_SAMPLE_LINES = 500
_HEADER_WITHIN = 50
_TYPE_OR_SCALE = re.compile(r":(token|float)(_seq)?$|(?<=[^\W\d])\W{0,3}(\d ?(-|–|to)|out of|/) ?\d+\W?$")
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npy", ".npz", ".gml", ".graphml", ".gexf"}


@dataclass(frozen=True)
class Layout:
    """How a file is arranged. `names` is its header, or empty, and `sample` is its first rows of data.

    `skip_lines` counts the lines above the data, and `title_lines` those neither blank nor the header.
    `row_cost` is the memory that a row will take, as a multiple of an interaction's.
    """

    path: Path
    settings: DataSettings
    format: str
    names: tuple[str, ...]
    sample: Rows
    separator: str = ""
    skip_lines: int = 0
    title_lines: int = 0
    row_cost: int = 1

    @property
    def width(self) -> int:
        return len(self.names) if self.names else usual_width(self.sample)[0]

    @property
    def is_named(self) -> bool:
        return bool(self.names) and not _numbers_the_columns(list(self.names))

    def label(self, position: int) -> str:
        return self.names[position] if self.is_named else f"column {position + 1}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}: {message}")

    def check_size(self, rows: float) -> None:
        if rows * self.row_cost > MAX_ROWS:
            raise InputError(
                f"{self.path} has about {rows:,.0f} rows, which would take "
                f"{rows * self.row_cost * _BYTES_PER_ROW / 1e9:,.0f} GB to read. The limit is "
                f"{MAX_ROWS // self.row_cost:,} rows: give a sample of it."
            )


def column_key(name: str) -> str:
    """A column name in the form that is compared: `User ID` and `user_id:token` both give `user`."""
    name = _TYPE_OR_SCALE.sub("", unicodedata.normalize("NFC", name).strip().casefold())
    return re.sub(r"(?<=.)id$", "", re.sub(r"[\W_]", "", name))


def usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1], default=(0, 0))


def could_number_rows(cells: list[str]) -> bool:
    """Whether these could be the row numbers that pandas and R write: whole numbers that only rise."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return len(cells) == len(numbers) > 1 and numbers == sorted(set(numbers))


def detect_layout(path: Path, settings: DataSettings, known: Set[str], header_advice: str) -> Layout:
    """Find a file's layout from its first lines. A row with `known` column names is taken as the header."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the file in it that holds the data.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if typed := typed_format(path):
        return Layout(path, settings, typed, *first_rows(path, typed, _SAMPLE_LINES))
    if suffixes & _OTHER_FORMATS:
        raise InputError(f"Cannot read the format of {path}. Save it as CSV or Parquet.")
    refuse_binary(path, settings.encoding)
    with open_text(path, settings.encoding) as (file, _):
        lines = next_block(path, file, _SAMPLE_CHARACTERS).split("\n")[:_SAMPLE_LINES]
    text = "\n".join(lines) + "\n"
    if "\0" in text[:4]:
        raise InputError(f"{path} is not text. If it is UTF-16, set data.encoding to utf-16-le.")
    if text.strip() and (suffixes & {".json", ".jsonl", ".ndjson"} or re.match(r'\s*\{\s*"', text)):
        records = json_records(path, text).values()
        keys = tuple({key: None for record in records for key in record})
        return Layout(path, settings, JSON_LINES, keys, [[r.get(key, "") for key in keys] for r in records])

    multiline = settings.multiline_fields is not False
    separator = settings.separator or _find_separator(text, known, multiline)
    ends, rows = _rows(text, separator, multiline)
    if not rows:
        raise InputError(f"{path} is empty. Export it again.")
    named = None if settings.header is False else _header_row(rows, known)
    top = _below_titles(rows) if named is None else named
    header = settings.header
    if header is None:
        header = named is not None or _is_header(rows[top:], known, separator)
    if header is None:
        raise InputError(
            f"{path}: cannot tell whether line {ends[top]} ({', '.join(rows[top][:4])}) is a header or data. "
            + header_advice
        )
    more_headers = _qualtrics_rows(rows[top + 1 :]) if header else 0
    first = top + header + more_headers
    names = tuple(rows[top]) if header else ()
    sample = rows[first:]
    skip = ends[first - 1] if first else 0
    # R's write.table starts each row with a row name, for which its header has no field.
    if names and usual_width(sample) == (len(names) + 1, len(sample)) and cells_of(sample, len(names)):
        starts = cells_of(sample, 0)
        quoted = all(line.startswith('"') for line in lines[skip - 1 : skip + 1])
        if len(set(starts)) == len(sample) and (quoted or (separator != "," and could_number_rows(starts))):
            names = ("", *names)
    kind = f"a table separated by {SEPARATORS.get(separator, separator)}, with {'a' if names else 'no'}"
    return Layout(path, settings, f"{kind} header", names, sample, separator, skip, top + more_headers)


def _qualtrics_rows(rows: Rows) -> int:
    """How many rows Qualtrics has put under the header: the questions' wording, and then their ids."""
    has_ids = [any(re.match(r"""\{["']ImportId["']""", cell) for cell in row) for row in rows[:2]]
    return has_ids.index(True) + 1 if any(has_ids) else 0


def _rows(text: str, separator: str, multiline: bool) -> tuple[list[int], Rows]:
    """The line on which each row that is not blank ends, and those rows."""
    pieces = split_at_quotes(text, separator, multiline)
    rows = parse_rows(standard_csv(pieces, separator), separator).to_pylist()
    filled = {int(end): row for end, row in zip(row_starts(pieces)[1:], rows, strict=True) if any(row)}
    return list(filled), list(filled.values())


def cells_of(rows: Rows, position: int) -> list[str]:
    """The cells of one column that are not empty."""
    return [row[position] for row in rows if position < len(row) and row[position]]


def _find_separator(text: str, known: Set[str], multiline: bool) -> str:
    if re.fullmatch(r"[\d.\s]*", text) and re.search(r"\d \d", text):
        return WHITESPACE  # Also where a tab follows the user and spaces part the items.
    splits = {separator: _rows(text, separator, multiline)[1] for separator in SEPARATORS}
    spaced = splits.pop(WHITESPACE)
    shares = {}
    for separator, rows in splits.items():
        if _header_row(rows, known) is not None:
            return separator
        split = [row for row in rows if len(row) > 1]
        if 2 * len(split) > len(rows):
            shares[separator] = usual_width(split)[1] / len(rows)
    best = max(shares, key=shares.__getitem__, default=WHITESPACE)
    if not shares and all(len(row) == 1 for row in spaced):  # as in adjacency lists of mostly lone users
        return max(splits, key=lambda separator: sum(map(len, splits[separator])))
    # Names and titles hold spaces, so spaces win only with a header that fits and that `best` leaves whole.
    top = _header_row(spaced, known)
    if not shares or top is None or usual_width(spaced[top:])[0] - len(spaced[top]) not in (0, 1):
        return best
    return best if usual_width(splits[best][top : top + 1])[0] > 1 else WHITESPACE


def _header_row(rows: Rows, known: Set[str], least: int = 2) -> int | None:
    """The first of the top rows with the most known column names, if it has enough."""
    counts = [sum(column_key(cell) in known for cell in row) for row in rows[:_HEADER_WITHIN]]
    return counts.index(max(counts)) if counts and max(counts) >= least else None


def _below_titles(rows: Rows) -> int:
    """The first row that is not a comment or a title. A lone id counts: it may be a user with no items."""
    for index, row in enumerate(rows):
        cells = [cell for cell in row if cell]
        is_comment = re.match(r"[#%](\s|$)|sep=|```", cells[0])
        if not is_comment and (len(cells) > 1 or re.fullmatch(r"\S*\d:?", cells[0])):
            return index
    return 0


def _numbers_the_columns(row: list[str]) -> bool:
    """Whether this is the header that pandas writes for columns with no names: `0,1,2` or `,0,1,2`."""
    numbers = row if row[:1] != [""] else row[1:]
    return len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))


def _is_header(rows: Rows, known: Set[str], separator: str) -> bool | None:
    """Whether the first row is a header. None if the rows below do not show it."""
    first = rows[0]
    below = rows[1:]
    columns = [cells_of(below, at) for at in range(len(first))]
    if _numbers_the_columns(first) and usual_width(below)[0] == len(first) and separator != WHITESPACE:
        if not first[0] or any(cells and not any(map(is_number, cells)) for cells in columns[:2]):
            return True
        return False if len(first) == 2 and set(first) & {*columns[0], *columns[1]} else None
    if any(map(is_number, first)):
        return False
    if _header_row([first], known, least=1) is not None:
        return True
    if {cell for row in below for cell in row if cell} & set(first):
        return False
    if any(name and cells and all(map(is_number, cells)) for name, cells in zip(first, columns, strict=True)):
        return True
    if any(re.search(r"\d", cell) for cell in first):
        return False
    return True if any(cells and all(re.search(r"\d", c) for c in cells) for cells in columns) else None
