"""How well a study's runs resemble the log that they started from."""

from collections import defaultdict

import pandas as pd

from abm.analysis.folder import ResultFolder
from abm.arrays import State
from abm.errors import InputError
from abm.measures.resemblance import resemblance_table


def compared_runs(data: ResultFolder) -> dict[int, list[State]]:
    """For each cell that starts from a log, in order, what its runs stored of their resemblance to it."""
    by_cell = defaultdict(list)
    for (cell, _), record in data.run_records.items():
        if "resemblance" in record:
            by_cell[cell].append(record["resemblance"])
    return dict(by_cell)


def resemblance(data: ResultFolder) -> pd.DataFrame:
    """A row for each such cell and each aspect."""
    tables = [resemblance_table(runs).assign(cell=cell) for cell, runs in compared_runs(data).items()]
    if not tables:
        raise InputError(
            "No run of this study was compared with a log. That needs data.interactions or data.fit, and "
            "runs from an earlier version must be made again, in another folder."
        )
    return pd.concat(tables, ignore_index=True)
