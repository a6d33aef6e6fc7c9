"""Delimited text, rewritten as standard CSV and then parsed by PyArrow.

PyArrow takes one separator character, and takes any quote at the start of a field to open a quoted field.
Real files also use `::` or runs of spaces, and hold names such as `"Weird Al" Yankovic`.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from abm.data.text import LONGEST_ROW

WHITESPACE = " "
_ESCAPE = "\x1b"
csv.field_size_limit(max(csv.field_size_limit(), 4 * LONGEST_ROW))


def split_at_quotes(text: str, separator: str, multiline: bool, unclosed: bool = False) -> list[str]:
    """Plain text and quoted fields in turn. `unclosed` adds those that pass a line end and never close."""
    if '"' not in text or len(separator) > 1:
        return [text]
    ends, padding = (r" \t\n", "") if separator == WHITESPACE else (re.escape(separator) + r"\n", " *")
    inside = r'(?:[^"]++|"")*+' if multiline else r'(?:[^"\n]++|"")*+'
    left_open = rf'|"(?:[^"\n]++|"")*+\n{inside}' if multiline and unclosed else ""
    return re.split(rf'(?<![^{ends}]){padding}("{inside}"(?={padding}[{ends}]){left_open})', text)


def multiline_fields(pieces: list[str]) -> Iterator[tuple[int, int, bool]]:
    """The first and last line, from 0, of each quoted field that has several, and whether it closes."""
    if "\n" in "".join(pieces[1::2]):
        lines = list(accumulate(piece.count("\n") for piece in pieces))
        for first, last, field in zip(lines[::2], lines[1::2], pieces[1::2], strict=False):
            if first < last:
                yield first, last, field.count('"') % 2 == 0


def delimiter(separator: str) -> str:
    """The one character that stands for a separator in `standard_csv`."""
    return separator if len(separator.encode()) == 1 and separator not in '\n\r"\0' + _ESCAPE else "\x1f"


def standard_csv(pieces: list[str], separator: str) -> str:
    """Join the pieces again, with single delimiters, and with the quotes in plain text escaped."""
    for special in (_ESCAPE, "\0"):
        if special in "".join(pieces):
            pieces = [piece.replace(special, _ESCAPE + special) for piece in pieces]
    # Reading has turned every line end into \n, so \r is free to mark the places of the quoted fields.
    plain = "\r".join(pieces[::2]).replace(separator, delimiter(separator))
    if separator == WHITESPACE:
        plain = plain.replace("\t", " ")
        while "  " in plain:
            plain = plain.replace("  ", " ")
        plain = plain.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")
    if '"' in plain and len(separator) == 1:
        # Some programs put quotes around a field, and do not double those inside it, as in "12" mix".
        ends = re.escape(delimiter(separator)) + r"\n"
        plain = re.sub(rf'(?<![^{ends}]) *"([^{ends}]*)" *?(?=[{ends}])', r"\1", plain)
    joined = list(pieces)
    joined[::2] = plain.replace('"', _ESCAPE + '"').split("\r")
    return "".join(joined)


def ragged_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The last line and the trimmed fields of each row of `standard_csv`. PyArrow needs rows of one width."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter(separator), escapechar=_ESCAPE)
    return ((reader.line_num, list(map(str.strip, row))) for row in reader)


def parse_columns(text: str, separator: str, usual: int, width: int) -> list[pa.ChunkedArray]:
    """Over `width` columns of trimmed text, from `standard_csv` whose rows mostly have `usual` fields.

    Short rows are padded with empty fields. Fields past the last column are joined to it.
    """
    others: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.number - 1] = row.text + "\n"
        return "skip"

    names, last = list(map(str, range(usual))), max(usual - 1, width)
    dialect = {"delimiter": delimiter(separator), "escape_char": _ESCAPE in text and _ESCAPE}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data := text.encode()),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(**dialect, ignore_empty_lines=False, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    padded = not text.isascii() or any(space in text for space in ' \t\v\f"' if space != separator)
    columns = list(map(pc.utf8_trim_whitespace, table.columns) if padded else table.columns)
    columns += [pa.chunked_array([pa.repeat("", len(table))])] * (last + 1 - usual)
    if not others:
        return columns
    rows = [row + [""] * last for _, row in ragged_rows("".join(others.values()), separator)]
    added = map(pa.array, zip(*([*row[:last], "".join(row[last:])] for row in rows), strict=True))
    order = np.argsort(np.r_[np.delete(np.arange(len(table) + len(rows)), list(others)), list(others)])
    return [pa.chunked_array([*a.chunks, b]).take(order) for a, b in zip(columns, added, strict=True)]
