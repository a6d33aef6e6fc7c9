"""Network statistics over time, from a result folder's graph logs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from abm.analysis.folder import ResultFolder
from abm.analysis.networks import STATISTICS, network_statistics
from abm.analysis.summaries import RUN
from abm.measures.graphs import build_graph


def network_history(
    data: ResultFolder, runs: Iterable[tuple[int, int]], most_windows: int | None = None
) -> pd.DataFrame:
    """The network statistics of each logged window of each (cell, replicate) in `runs`.

    With `most_windows`, only that many windows of a run are used, evenly spaced.
    """
    rows = []
    for cell, replicate in runs:
        if log := data.graph_log(cell, replicate):
            spans = log.spans()
            for place in np.linspace(0, len(spans) - 1, min(len(spans), most_windows or len(spans))).round():
                start, end = spans[int(place)]
                window = {"cell": cell, "replicate": replicate, "start": start, "end": end}
                rows.append(window | network_statistics(build_graph(log, start, end)))
    return pd.DataFrame(rows, columns=[*RUN, "start", "end", *STATISTICS])
