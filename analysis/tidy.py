"""The records as one long table, with a row for each value, as R and Stata expect."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from abm.analysis.folder import ResultFolder
from abm.analysis.summaries import RUN
from abm.errors import InputError
from abm.measures.descriptions import ColumnParts, column_parts
from abm.storage.files import replacing
from abm.storage.spreadsheet import write_csv_in_parts

_ROWS_IN_A_PART = 1_000_000
_OWN_TABLES = (
    "measures",
    "effects",
    "comparisons",
    "levels",
    "endings",
    "events",
    "runs",
    "sensitivity",
    "sensitivity_of_effects",
    "draws",
    "trial",
    "trial_by_group",
    "robustness",
    "assumptions",
)
_OWN_FILES = (*(f"{name}.csv" for name in _OWN_TABLES), "agents.parquet", "impressions.parquet")


def tidy_parts(data: ResultFolder) -> Iterator[pd.DataFrame]:
    """The long table, a part at a time. A value that a run lacks is NaN."""
    wide = data.measures
    columns = [name for name in wide.columns if name not in (*RUN, "time")]
    names = pd.DataFrame(map(column_parts, columns), columns=ColumnParts._fields, dtype="string")
    is_contrast = np.array([bool(data.columns.gap(name)) for name in columns])
    names["contrast"] = names["group"].where(is_contrast)
    names["group"] = names["group"].mask(is_contrast)
    names["measure"] = names["measure"].mask(is_contrast, names["measure"] + "_contrast")
    step = max(1, _ROWS_IN_A_PART // len(columns))
    for first in range(0, len(wide), step):
        records = wide.iloc[first : first + step]
        rows, places = np.divmod(np.arange(len(records) * len(columns)), len(columns))
        runs = data.cells.with_cell_names(records[[*RUN, "time"]])
        part = pd.concat(
            [each.reset_index(drop=True) for each in (runs.take(rows), names.take(places))], axis=1
        )
        yield part.assign(value=records[columns].to_numpy(float).ravel())


def write_tidy(data: ResultFolder, path: Path) -> None:
    parts, form = tidy_parts(data), path.suffix.lower()
    if form not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv or .parquet.")
    if path.resolve().parent == data.path and path.name in _OWN_FILES:
        raise InputError(f"{path} is one of the study's own tables. Choose another name.")
    if form == ".csv":
        write_csv_in_parts(parts, path)
        return
    first = pa.Table.from_pandas(next(parts), preserve_index=False)
    with replacing(path) as draft, pq.ParquetWriter(draft, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(pa.Table.from_pandas(part, first.schema, preserve_index=False))
