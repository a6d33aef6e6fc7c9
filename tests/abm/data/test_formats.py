"""A file as people really save it gives the clean file's result."""

import bz2
import csv
import gzip
import io
import lzma
import unicodedata
import zipfile

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from abm.data.reader import inspect_interactions, read_interactions
from abm.data.tables import text
from abm.settings.data_keys import DataSettings
from tests.abm.data.rows import read, rows_of

HEADER = "user,item,rating,timestamp\n"
BODY = "007,Zoë,4.5,30\n7,Zoë,2,10\nNA,null,3.5,20\n7,=1+1,5,40\n"
CLEAN = HEADER + BODY
ROWS = [("007", "Zoë", True), ("7", "Zoë", False), ("NA", "null", True), ("7", "=1+1", True)]
TIMES = [30, 10, 20, 40]


def each_row(change):
    return "".join(change(line.split(",")) + "\n" for line in CLEAN.splitlines())


SPELLINGS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("4.5", '"4,5"').replace("3.5", '"3,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": each_row(lambda row: "".join(f"{cell:>12}" for cell in row)),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and no header": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "case and spaces": " User ID ,ITEM_ID,Rating , Time Stamp\n" + BODY,
    "reversed columns": each_row(lambda row: ",".join(row[::-1])),
    "extra columns": each_row(lambda row: ",".join(["", *row, "note"])),
    "empty last column": each_row(lambda row: ",".join([*row, ""])),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "title": "Ratings, by user\n\n" + CLEAN,
    "padded title": "Ratings,,,\nExported,2024-01-01,,\n,,,\n" + CLEAN,
    "title and no header": "# ratings of 2024\n" + BODY,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": each_row(lambda row: ",".join(f'"{cell}"' for cell in row)),
    "spaces around quotes": each_row(lambda row: " , ".join(f'"{cell}"' for cell in row)),
    "spaces after commas": CLEAN.replace(",", ", "),
    "separate accents": CLEAN.replace("Zoë", unicodedata.normalize("NFD", "Zoë"), 1),
    "MovieLens 100K": BODY.replace(",", "\t"),
    "MovieLens 1M": BODY.replace(",", "::"),
    "FilmTrust": BODY.replace(",", " "),
    "RecBole": "user_id:token\titem_id:token\trating:float\ttimestamp:float\n" + BODY.replace(",", "\t"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(saved, spelling):
    reading = inspect_interactions(saved(SPELLINGS[spelling]))
    assert rows_of(reading.interactions) == ROWS
    assert reading.interactions.times.tolist() == TIMES
    assert (reading.rows, reading.left_out) == (4, {})


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(saved, suffix, module):
    assert read(saved(module.compress(CLEAN.encode()), f"ratings.csv.{suffix}")) == ROWS


def test_a_zip_made_by_the_finder(tmp_path):
    with zipfile.ZipFile(tmp_path / "ratings.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._ratings.csv", b"\0\5")
        archive.writestr("export/ratings.csv", CLEAN)
    assert read(tmp_path / "ratings.zip") == ROWS


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_the_encoding_is_a_setting(saved, encoding):
    path = saved(CLEAN, encoding=encoding)
    with pytest.raises(ValueError, match=r"data\.encoding"):
        read(path)
    assert read(path, encoding=encoding) == ROWS


def test_parquet_with_typed_columns(tmp_path):
    table = {"user_id": [1.0, 2.0, None], "item_id": pd.Categorical(["007", "7", "7"])}
    table |= {"liked": [True, False, True], "timestamp": pd.to_datetime([86_400, 60, 0], unit="s", utc=True)}
    pd.DataFrame(table).to_parquet(tmp_path / "log.parquet")
    reading = inspect_interactions(tmp_path / "log.parquet")
    assert rows_of(reading.interactions) == [("1", "007", True), ("2", "7", False)]
    assert reading.interactions.times.tolist() == [86_400, 60]
    assert reading.left_out == {"with no user": 1}


@pytest.mark.parametrize(
    "lists",
    ["0 5 6 7\n1\n2 5\n", "0\t5\t6\t7\n1\n2\t5", "0\t5 6 7\n1\t\n2\t5\n", "1 \r\n0  5 6 7 \r\n\r\n2 5\r\n"],
)
def test_an_adjacency_line_may_have_no_items(saved, lists):
    reading = inspect_interactions(saved(lists, "train.txt"))
    assert [row[:2] for row in rows_of(reading.interactions)] == [("0", i) for i in "567"] + [("2", "5")]
    assert reading.left_out == {"with a user and no items": 1}


def test_quotes_that_belong_to_a_name_stay(saved):
    path = saved('user\tartist\nann\t"Weird Al" Yankovic\nann\t12" mix\nbob\t"a\tb"\n')
    assert [item for _, item, _ in read(path)] == ['"Weird Al" Yankovic', '12" mix', "a\tb"]


ids = st.text('ab07 ,;"\n\té<$', min_size=1, max_size=5).filter(lambda text: text == text.strip())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(ids, ids, st.sampled_from([0, 1])), min_size=1, max_size=30),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(saved, monkeypatch, rows, separator, quoting):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 40)  # so that quoted line breaks straddle blocks
    written = io.StringIO()
    csv.writer(written, delimiter=separator, quoting=quoting).writerows([("user", "item", "label"), *rows])
    last = {(user, item): bool(label) for user, item, label in rows}
    reading = inspect_interactions(saved(written.getvalue()), DataSettings(repeats="latest"))
    assert sorted(rows_of(reading.interactions)) == sorted((*pair, liked) for pair, liked in last.items())
    assert reading.rows == len(rows) == len(last) + sum(reading.left_out.values())


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ml-latest-small/ratings.csv", (100_836, 610, 9_724)),
        ("lastfm-2k/user_artists.dat", (92_834, 1_892, 17_632)),
        ("filmtrust/ratings.txt", (35_497 - 3, 1_508, 2_071)),
        ("gowalla/train.txt", (810_128, 29_858, 40_981)),
    ],
)
def test_public_data_sets_have_their_published_sizes(real_data, name, counts):
    data = read_interactions(real_data / name)
    assert (len(data.users), len(data.user_ids), len(data.item_ids)) == counts
