"""Text files, plain or compressed, as blocks of rows of fields."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import Ints
from abm.errors import InputError

WHITESPACE = " "
BLOCK_CHARACTERS = 1 << 19
_LONGEST_LINE = 1 << 22
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Block:
    """`rows` is an Arrow list of untrimmed fields for each row; `lines` is where each row starts."""

    rows: pa.ListArray
    lines: Ints


class TextFile:
    """An open file that is read from the top in whole lines."""

    def __init__(self, path: Path, stored: IO[bytes], text: IO[str]) -> None:
        self._path, self._stored, self._text = path, stored, text
        self._lines_read = 0

    def share_read(self) -> float:
        """How far into the stored bytes the reading has come."""
        return self._stored.tell() / self._path.stat().st_size

    def next_lines(self, characters: int) -> str:
        """At least this many characters, up to the end of a line. Empty at the end of the file."""
        text = self._text.read(characters)
        rest = self._text.readline(_LONGEST_LINE)
        if self._lines_read == 0 and "\0" in text[:4]:
            raise InputError(f"{self._path} is not text. If it is UTF-16, set data.encoding to utf-16-le.")
        if len(rest) == _LONGEST_LINE:
            raise InputError(
                f"{self._path} has a line of over {_LONGEST_LINE:,} characters. Put one row on each line."
            )
        return (text if self._lines_read else text.removeprefix("\ufeff")) + rest

    def blocks(self, separator: str, skip: int) -> Iterator[Block]:
        """The rows below the first `skip` lines."""
        for self._lines_read in range(1, skip + 1):
            self._text.readline()
        while text := self.next_lines(BLOCK_CHARACTERS):
            yield self._split_quoted(text, separator) if '"' in text else self._split(text, separator)

    def _split(self, text: str, separator: str) -> Block:
        if separator == WHITESPACE:
            lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        else:
            rows = _split_bytes(text, separator)
        self._lines_read += len(rows)
        return Block(rows, np.arange(self._lines_read - len(rows), self._lines_read, dtype=np.uint32) + 1)

    def _split_quoted(self, text: str, separator: str) -> Block:
        lines = text.removesuffix("\n").split("\n")
        # A quoted field may hold line breaks, and so run on past the end of the block.
        source = chain((line + "\n" for line in lines), iter(self._text.readline, ""))
        rows, starts, used = [], [], 0
        for fields, length in split_rows(source, separator):
            if fields is None:
                raise InputError(
                    f"{self._path}: the quote that opens on line {self._lines_read + used + 1} does not "
                    "close. Close it, or remove it."
                )
            rows.append(fields or [""])
            starts.append(self._lines_read + used + 1)
            used += length
            if used >= len(lines):
                break
        self._lines_read += used
        return Block(pa.array(rows, pa.list_(pa.string())), np.array(starts, np.uint32))


def _split_bytes(text: str, separator: str) -> pa.ListArray:
    """Lines and fields in one pass, which takes half the time of Arrow's two."""
    ended = text if text.endswith("\n") else text + "\n"
    marked = ended.encode().replace(separator.encode(), b"\xff")  # UTF-8 never uses this byte.
    codes = np.frombuffer(marked, np.uint8)
    ends = np.flatnonzero((codes == 0xFF) | (codes == ord("\n")))
    row_starts = np.concatenate([[0], np.flatnonzero(codes[ends] != 0xFF) + 1], dtype=np.int32)
    starts = np.zeros(len(ends) + 1, np.int32)
    np.subtract(ends, np.arange(len(ends), dtype=np.int32), out=starts[1:])
    joined = pa.py_buffer(marked.translate(None, b"\xff\n"))
    fields = pa.StringArray.from_buffers(len(ends), pa.py_buffer(starts), joined)
    return pa.ListArray.from_arrays(row_starts, fields)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str] | None, int]]:
    """Each row's fields (None if a quote never closes), and the number of lines that it takes."""
    source = iter(lines)
    for line in source:
        plain = line.split() if separator == WHITESPACE else line.removesuffix("\n").split(separator)
        if '"' not in line or len(separator) > 1:
            yield plain, 1
            continue
        first = line.strip() + "\n" if separator == WHITESPACE else line
        reader = csv.reader(chain([first], source), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield next(reader), reader.line_num
        except csv.Error:
            # In `"Weird Al" Yankovic` the quotes belong to the name; in `"a" ,b` they do not.
            own = [field.strip() for field in plain]
            own = [field[1:-1] if field[:1] == '"' == field[-1:] else field for field in own]
            yield (own if reader.line_num == 1 else None), reader.line_num


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextFile]:
    """Open `path`, and turn whatever goes wrong while it is read into a message."""
    try:
        with path.open("rb") as stored, io.TextIOWrapper(_unpacked(path, stored), encoding) as text:
            yield TextFile(path, stored, text)
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Set data.encoding to the encoding that it was saved in, "
            "such as latin-1, cp1252 or utf-16."
        ) from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _unpacked(path: Path, stored: IO[bytes]) -> Any:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return _DECOMPRESSORS[suffix](stored) if suffix in _DECOMPRESSORS else stored
    archive = zipfile.ZipFile(stored)
    # The Finder adds hidden files to every archive that it makes.
    members = [m for m in archive.infolist() if not m.is_dir() and Path(m.filename).name[:1] != "."]
    if len(members) != 1:
        listed = ", ".join(member.filename for member in members[:8])
        raise InputError(f"{path} holds {len(members)} files ({listed}). Unzip it, and give the one to read.")
    if members[0].flag_bits & 1:
        raise InputError(f"{path} needs a password. Unzip it, and give the file inside.")
    return archive.open(members[0])
