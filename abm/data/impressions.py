"""Reading DualDrift's own impression log: one run of it, and perhaps only what users consumed."""

import numpy as np

from abm.data.tables.first_lines import Layout, column_key
from abm.data.tables.numbers import read_number
from abm.data.tables.roles import is_impression_log, named_columns
from abm.data.tables.table import Table, counted

_OF_A_RUN = {"arm", "theory", "replicate", "seed", "duration", "dimensions"}
"""With any dotted key that a study swept."""


def run_columns(layout: Layout) -> dict[str, int]:
    """The positions of the columns that name the run. Any other file has none."""
    if not is_impression_log(layout):
        if layout.settings.run is not None:
            raise layout.error("it is no impression log, so it has no runs. Leave data.run out.")
        return {}
    named = enumerate(layout.names if "replicate" in map(column_key, layout.names) else ())
    return {name: at for at, name in named if column_key(name) in _OF_A_RUN or "." in name}


def consumed_column(layout: Layout) -> dict[str, int]:
    """Its position. Any other file has none."""
    if not is_impression_log(layout):
        return {}
    return {"consumed": named_columns(layout, {"consumed"})[-1]}


def keep_consumed_of_one_run(table: Table, columns: dict[str, int]) -> None:
    encoded = table.columns.pop("consumed").dictionary_encode().combine_chunks()
    consumed = np.array([read_number(cell) for cell in encoded.dictionary.to_pylist()])[encoded.indices]
    table.leave_out(np.isnan(consumed), "with neither true nor false in consumed")
    keep_one_run(table, columns)
    table.leave_out(consumed == 0, "shown and not consumed")


def keep_one_run(table: Table, columns: dict[str, int]) -> None:
    of_run = {name: table.columns.pop(name) for name in columns}
    runs = np.zeros(len(table.kept), np.int64)
    for column in of_run.values():
        encoded = column.dictionary_encode().combine_chunks()
        runs = runs * len(encoded.dictionary) + np.asarray(encoded.indices)
    firsts = np.flatnonzero(table.kept)[np.sort(np.unique(runs[table.kept], return_index=True)[1])]
    wanted = table.layout.settings.run or 1
    if wanted > len(firsts):
        raise table.layout.error(f"it holds {counted(len(firsts), 'run')}, and data.run is {wanted}.")
    if len(firsts) > 1:
        first = firsts[wanted - 1]
        named = ", ".join(f"{name} = {column[first].as_py()}" for name, column in of_run.items())
        table.note(f"it holds {len(firsts):,} runs, and number {wanted} is read: {named} (data.run).")
        table.leave_out(runs != runs[first], "of other runs")
