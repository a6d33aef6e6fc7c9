"""Network statistics over time, from a result folder's graph logs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from abm.analysis.folder import Folder
from abm.analysis.networks import NETWORK_MEASURES, network_statistics
from abm.analysis.summaries import RUN
from abm.measures.graphs import build_graph


def network_history(
    data: Folder, runs: Iterable[tuple[int, int]], most_windows: int | None = None
) -> pd.DataFrame:
    """A row for each window of each (cell, replicate), or for so many windows, spread evenly."""
    rows = []
    for cell, replicate in runs:
        if log := data.graph_log(cell, replicate):
            spans = log.spans()
            for place in np.linspace(0, len(spans) - 1, min(len(spans), most_windows or len(spans))).round():
                start, end = spans[int(place)]
                window = {"cell": cell, "replicate": replicate, "start": start, "end": end}
                rows.append(window | network_statistics(build_graph(log, start, end)))
    return pd.DataFrame(rows, columns=[*RUN, "start", "end", *NETWORK_MEASURES])
