"""Parquet, Stata and SPSS files, whose columns have names and types. Their cells are turned into text."""

import struct
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from abm.errors import InputError

PARQUET = "Parquet"
STATA = "Stata"
SPSS = "SPSS"
TYPED_FORMATS = (PARQUET, STATA, SPSS)
_SIGNATURES = {b"PAR1\x15": PARQUET, b"<stata_dta>": STATA, b"$FL2": SPSS, b"$FL3": SPSS}
_SUFFIXES = {".parquet": PARQUET, ".pq": PARQUET, ".dta": STATA, ".sav": SPSS, ".zsav": SPSS}
_EXACT_BELOW = {pa.float32(): 2**24, pa.float64(): 2**53}


def typed_format(path: Path) -> str | None:
    """The format that a file's first bytes or its name declare, if it is one of these."""
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    declared = (name for signature, name in _SIGNATURES.items() if start.startswith(signature))
    return next(declared, _SUFFIXES.get(path.suffix.lower()))


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file. An error while it is read becomes an `InputError`."""
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as Parquet, with one value in each cell: {error}") from None


def first_rows(path: Path, format: str, count: int) -> tuple[tuple[str, ...], list[list[str]]]:
    """The names of the columns, and the first rows. A cell that holds several values is empty."""
    if format == PARQUET:
        with open_parquet(path) as file:
            batch = next(file.iter_batches(count), None)
            names = file.schema_arrow.names
            columns = [
                [""] * len(column) if pa.types.is_nested(column.type) else as_text(column).to_pylist()
                for column in (batch.columns if batch else ())
            ]
    else:
        frame = _frame(path, format, None, labels=False).head(count)
        names = list(frame)
        columns = [as_text(pa.array(frame[name])).to_pylist() for name in names]
    return tuple(names), list(map(list, zip(*columns, strict=True)))


def nested_columns(path: Path) -> set[int]:
    """The positions of a Parquet file's columns whose cells hold several values."""
    with open_parquet(path) as file:
        return {at for at, kind in enumerate(file.schema_arrow.types) if pa.types.is_nested(kind)}


def coded_column(path: Path, format: str, name: str, labels: bool) -> pa.Array:
    """A column of a Stata or SPSS file as text: its codes or, where they have any, their `labels`."""
    column = _frame(path, format, [name], labels)[name]
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return as_text(pa.array(column))
    texts = [as_text(pa.array([category]))[0].as_py() for category in column.cat.categories]
    return pa.array([texts[code] if code >= 0 else "" for code in column.cat.codes], pa.string())


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text, which is empty for a null. A whole number has all its digits, and no exponent."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    kind = column.type
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        encoded = column.dictionary_encode()
        texts = pa.array(map(_spelled, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)
    elif kind in _EXACT_BELOW:
        is_whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), _EXACT_BELOW[kind]))
        digits = pc.if_else(is_whole, column, None).cast(pa.int64()).cast(pa.string())
        texts = pc.if_else(pc.is_nan(column), "", pc.coalesce(digits, column.cast(pa.string())))
    else:
        texts = column.cast(pa.string())
    return pc.utf8_trim_whitespace(texts.fill_null(""))


def _spelled(cell: bytes) -> str:
    """Some programs store text as bytes. Other bytes are spelled as a UUID, or in hexadecimal."""
    text = cell.decode(errors="surrogateescape")
    if all(character.isprintable() or character.isspace() for character in text):
        return text
    return str(uuid.UUID(bytes=cell)) if len(cell) == 16 else cell.hex()


def _frame(path: Path, format: str, names: list[str] | None, labels: bool) -> pd.DataFrame:
    faults: tuple[Any, ...] = (ValueError, OSError, KeyError, struct.error)
    if format == SPSS:
        if not find_spec("pyreadstat"):
            raise InputError(
                f"{path} is from SPSS, which needs pyreadstat. Install DualDrift with its extra: '.[spss]'."
            )
        import pyreadstat

        faults += (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)
    try:
        if format == SPSS:
            return pd.read_spss(path, usecols=names, convert_categoricals=labels)
        return pd.read_stata(path, columns=names, convert_categoricals=labels)
    except faults as error:
        raise InputError(f"Cannot read {path} as {format}: {' '.join(str(error).split())}") from None
