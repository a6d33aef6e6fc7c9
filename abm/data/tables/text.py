"""Opening a text file, plain or compressed, and reading it in blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from abm.errors import InputError

BLOCK_CHARACTERS = 1 << 19
LONGEST_ROW = 1 << 22
_FIRST_BYTES = 4096
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_MOST_CONTROLS = 2  # Text may have one as its separator, and NULs as padding.
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = None) -> Iterator[tuple[IO[str], IO[bytes]]]:
    """Open a file as text, and give its raw bytes too. An error while it is read becomes an `InputError`."""
    try:
        with (
            path.open("rb") as stored,
            io.TextIOWrapper(_unpacked(path, stored), encoding, newline=newline) as text,
        ):
            yield text, stored
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Set data.encoding to the encoding that it was saved in, "
            "such as latin-1, cp1252 or utf-16."
        ) from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def refuse_binary(path: Path, encoding: str) -> None:
    """Any bytes can be decoded as latin-1, so it is their control characters that show they are no text."""
    with open_text(path, "latin-1", newline="") as (file, _):
        start = file.read(_FIRST_BYTES).encode("latin-1")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return
    if len(set(_CONTROLS.findall(start.decode(encoding, "replace")))) > _MOST_CONTROLS:
        raise InputError(
            f"{path} is a binary file, not text. Save it as CSV or Parquet. If it is compressed, unpack it."
        )


def next_block(path: Path, file: IO[str], characters: int | None = None) -> str:
    """The next lines, each with its line end. Empty at the end of the file."""
    text = file.read(characters or BLOCK_CHARACTERS)
    rest = file.readline(LONGEST_ROW)
    if len(rest) == LONGEST_ROW:
        raise InputError(f"{path} has a line of over {LONGEST_ROW:,} characters. Put one row on each line.")
    text = (text + rest).removeprefix("\ufeff")
    return text + "\n" if text and not text.endswith("\n") else text


def through_closing_quote(file: IO[str], characters: int) -> str:
    """The next lines, up to one with an odd number of quotes, or up to about this many characters."""
    lines = []
    while characters > 0:
        line = file.readline(LONGEST_ROW)
        if not line:
            break
        lines.append(line.removesuffix("\n") + "\n")
        characters = 0 if line.count('"') % 2 else characters - len(line)
    return "".join(lines)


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
