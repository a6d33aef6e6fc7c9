"""Delimited text, rewritten as standard CSV and then parsed by PyArrow.

PyArrow takes one separator character, and takes any quote at the start of a field to open a quoted field.
Real files also use `::` or runs of spaces, and hold names such as `"Weird Al" Yankovic`.
"""

import csv
import io
import re
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from abm.arrays import Ints
from abm.data.tables.text import LONGEST_ROW

WHITESPACE = " "
csv.field_size_limit(max(csv.field_size_limit(), 4 * LONGEST_ROW))


def split_at_quotes(text: str, separator: str, multiline: bool, unclosed: bool = False) -> list[str]:
    """Split text into pieces that alternate between plain text and a quoted field.

    With `unclosed`, a quote that passes a line end and never closes also starts a quoted field.
    """
    if '"' not in text or len(separator) > 1:
        return [text]
    ends, padding = (r" \t\n", "") if separator == WHITESPACE else (re.escape(separator) + r"\n", " *")
    inside = r'(?:[^"]++|"")*+' if multiline else r'(?:[^"\n]++|"")*+'
    left_open = rf'|"(?:[^"\n]++|"")*+\n{inside}' if multiline and unclosed else ""
    return re.split(rf'(?<![^{ends}]){padding}("{inside}"(?={padding}[{ends}]){left_open})', text)


def row_starts(pieces: list[str]) -> Ints:
    """The line, from 0, on which each row starts, and then the number of lines."""
    if "\n" not in "".join(pieces[1::2]):
        return np.arange("".join(pieces).count("\n") + 1)
    ends_a_row = np.repeat(np.arange(len(pieces)) % 2 == 0, [piece.count("\n") for piece in pieces])
    return np.flatnonzero(np.append(True, ends_a_row))


def _delimiter(separator: str) -> str:
    """The one character that stands for a separator in `standard_csv`."""
    return separator if len(separator.encode()) == 1 and separator not in '\n\r"\0' else "\x1f"


def standard_csv(pieces: list[str], separator: str) -> str:
    """Join the pieces of `split_at_quotes` as CSV with a one-character separator and regular quoting."""
    # Reading has turned every line end into \n, so \r is free to mark the places of the quoted fields.
    plain = "\r".join(pieces[::2]).replace(separator, _delimiter(separator))
    if separator == WHITESPACE:
        plain = plain.replace("\t", " ")
        while "  " in plain:
            plain = plain.replace("  ", " ")
        plain = plain.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")
    if '"' in plain:
        ends = re.escape(_delimiter(separator)) + r"\n"
        if len(separator) == 1:
            # Some programs put quotes around a field, and do not double those inside it, as in "12" mix".
            plain = re.sub(rf'(?<![^{ends}]) *"([^{ends}]*)" *?(?=[{ends}])', r"\1", plain)
        # The quotes that remain are part of the text, so their fields need quoting.
        plain = re.sub(rf'(?<![^{ends}])[^"{ends}]*+"[^{ends}]*', r'"\g<0>"', plain.replace('"', '""'))
    joined = list(pieces)
    joined[::2] = plain.split("\r", len(pieces) // 2)
    return "".join(joined)


def parse_rows(text: str, separator: str) -> pa.ListArray:
    """The trimmed fields of each row of `standard_csv`. The rows may differ in length."""
    if '"' in text:
        reader = csv.reader(io.StringIO(text), delimiter=_delimiter(separator))
        rows = pa.array([row or [""] for row in reader])
    else:
        rows = pc.split_pattern(pc.split_pattern([text[:-1]], "\n").flatten(), _delimiter(separator))
    return pa.ListArray.from_arrays(rows.offsets, pc.utf8_trim_whitespace(rows.values))


def parse_columns(text: str, separator: str, width: int) -> list[pa.Array]:
    """The `width` trimmed columns of `standard_csv`. A short row is padded with empty fields.

    If the rows differ in length, one more column holds the text of any fields past `width`.
    """
    names = list(map(str, range(width)))
    data = text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=_delimiter(separator), ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:  # The CSV reader takes only rows of one length.
        rows = parse_rows(text, separator)
        bounds = pairwise([*range(width + 1), None])
        return [pc.binary_join(pc.list_slice(rows, start, stop), "") for start, stop in bounds]
    padded = not text.isascii() or any(space in text for space in ' \t\v\f"' if space != separator)
    return list(map(pc.utf8_trim_whitespace, table.columns) if padded else table.columns)
