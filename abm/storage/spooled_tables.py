"""Arrow tables as the compressed parts of a spool."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from abm.storage.spool import Spool


def append_table(spool: Spool, table: Any) -> None:
    part = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(part, table.schema, options=options) as writer:
        writer.write_table(table)
    spool.append(part.getvalue().to_pybytes())


def tables_in(spool: Spool) -> Iterator[Any]:
    return (pa.ipc.open_stream(part).read_all() for part in spool)
