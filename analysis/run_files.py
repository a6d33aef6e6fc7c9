"""The Parquet files that hold a table of every run: agents.parquet and impressions.parquet."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from abm.analysis.folder import ResultFolder
from abm.measures.impression_log import impression_tables
from abm.measures.snapshots import with_treated
from abm.storage.files import replacing

_ROWS_IN_MEMORY, _TABLES_IN_MEMORY = 50_000, 200
_REPETITIVE = ["arm", "theory", "kind", "id", "name", "group", "user", "creator"]

RunTables = Callable[[int, int], Iterable[Any]]
"""From a cell and a replicate to that run's Arrow tables."""


def write_run_files(data: ResultFolder) -> None:
    def impressions(cell: int, replicate: int) -> Iterable[Any]:
        if not data.run_records[cell, replicate].get("impressions"):
            return ()
        return impression_tables(data.read_part(cell, replicate, "impressions"), posts=data.has_posts)

    def agents(cell: int, replicate: int) -> Iterable[Any]:
        return [with_treated(data.read_part(cell, replicate, "agents"))]

    _write(data, "agents.parquet", agents)
    _write(data, "impressions.parquet", impressions)


def _write(data: ResultFolder, name: str, tables_of: RunTables) -> None:
    batches = _batches(data, tables_of)
    first = next(batches, None)
    if first is not None:
        with (
            replacing(data.path / name) as draft,
            pq.ParquetWriter(draft, first.schema, use_dictionary=_REPETITIVE) as writer,
        ):
            for batch in chain([first], batches):
                writer.write_table(batch)


def _batches(data: ResultFolder, tables_of: RunTables) -> Iterator[Any]:
    """The tables behind the columns that name their run, a few at a time, so that memory stays bounded."""
    names, batch = pa.Table.from_pandas(data.cells.table).replace_schema_metadata(), []
    for cell, replicate, _ in data.runs():
        for table in tables_of(cell, replicate):
            run = names.take(np.full(len(table), cell))
            run = run.append_column("replicate", [np.full(len(table), replicate)])
            batch.append(pa.table([*run.columns, *table.columns], [*run.schema.names, *table.schema.names]))
            if sum(map(len, batch)) > _ROWS_IN_MEMORY or len(batch) > _TABLES_IN_MEMORY:
                yield pa.concat_tables(batch)
                batch = []
    if batch:
        yield pa.concat_tables(batch)
