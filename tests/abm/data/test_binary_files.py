"""A binary file is read in its own format, or not at all."""

import gzip
import io
import pickle
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from abm.errors import InputError
from tests.abm.data.rows import read
from tests.abm.data.test_misreadings import FRAME, ROWS

NAMED = FRAME.set_axis(["user", "item", "rating"], axis=1)
UUIDS = [uuid.uuid5(uuid.NAMESPACE_OID, name) for name in "ab"]


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["log.parquet.gzip", "part-0000", "log.csv"])
def test_parquet_under_any_name(saved, name):
    assert read(saved(NAMED.to_parquet(compression="gzip"), name), encoding="latin-1") == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.feather", written(NAMED.to_feather)),
        ("log.dat", written(lambda file: np.save(file, np.arange(30)))),
        ("log.bin", pickle.dumps(NAMED)),
        ("log.csv", gzip.compress(NAMED.to_csv().encode(), mtime=0)),
        ("log.parquet.gz", gzip.compress(NAMED.to_parquet(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_binary_files_are_refused_whatever_the_encoding(saved, name, content, encoding):
    with pytest.raises(InputError, match="binary"):
        read(saved(content, name), encoding=encoding, header=False, columns=[1, 2])


def test_text_in_utf_16_is_not_binary(saved):
    text = "user,item\nЖанна,Блок\nГлеб,Ахматова\n"
    assert len(read(saved(text, encoding="utf-16-le"), encoding="utf-16-le")) == 2


@pytest.mark.parametrize(
    ("column", "ids"),
    [
        (pa.array([9780306406157.0, 9780000000000.0]), ["9780306406157", "9780000000000"]),
        (pa.array([2**62, 2**62 + 1]), [str(2**62), str(2**62 + 1)]),
        (pa.array([each.bytes for each in UUIDS]), list(map(str, UUIDS))),
        (pa.array([each.bytes for each in UUIDS], pa.binary(16)), list(map(str, UUIDS))),
        (pa.array(["Zoë".encode(), b"\xff\1"]), ["Zoë", "ff01"]),
    ],
)
def test_parquet_ids_are_exact(tmp_path, column, ids):
    pq.write_table(pa.table({"user": [1, 1], "item": column}), tmp_path / "log.parquet")
    assert [item for _, item, _ in read(tmp_path / "log.parquet")] == ids


def test_floats_too_long_to_be_exact_are_refused(saved):
    with pytest.raises(InputError, match="long id"):
        read(saved(pd.DataFrame({"user": [1], "item": [1.2345678901234568e18]}).to_parquet(), "log.parquet"))


def test_a_column_of_lists_does_not_stop_a_parquet_file_with_no_ratings(tmp_path):
    pq.write_table(pa.table({"user": ["a"], "item": ["x"], "tags": [[1, 2]]}), tmp_path / "plays.parquet")
    assert read(tmp_path / "plays.parquet") == [("a", "x", True)]
