"""Comparing two runs on the people whom both have kept. A measure can move merely because some have left."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from abm.analysis.folder import ResultFolder
from abm.arrays import Floats
from abm.measures.people import measures_among
from abm.settings.scope import SIDES, Side


class Departures(NamedTuple):
    """A cell and its control whose runs do not all end with the same agents of one side."""

    cell: int
    control: int
    side: Side
    headcounts: Floats
    """(2, replicates): how many there are in the control, and in the cell."""
    in_both: float
    """The mean number of founders on whom they are compared."""
    measures: dict[str, Floats]
    """Likewise (2, replicates), for each measure that can be taken among those."""


def departures(data: ResultFolder, names: list[str]) -> Iterator[Departures]:
    for side in SIDES:
        counts, rosters = data.rosters(side)
        for cell, control in data.cells.controls.items():
            pair = [control, cell]
            complete = np.isfinite(counts[pair]).all(0)
            if (rosters[cell] != rosters[control])[complete].any():
                in_both, measures = _among_both(data, pair, side, np.flatnonzero(complete).tolist(), names)
                yield Departures(cell, control, side, counts[pair], in_both, measures)


def side_measured(data: ResultFolder, column: str) -> Side | None:
    complete = [run for run, period in data.periods.items() if "present" in period]
    if complete:
        for side in SIDES:
            people = data.read_part(*complete[0], "people")[side]
            if column in measures_among(people, side, people["rows"], data.manifest.get("axes", ())):
                return side
    return None


def _among_both(
    data: ResultFolder, pair: list[int], side: Side, replicates: list[int], names: list[str]
) -> tuple[float, dict[str, Floats]]:
    if not data.periods:
        return np.nan, {}
    measures: dict[str, Floats] = defaultdict(lambda: np.full((2, data.manifest["replicates"]), np.nan))
    sizes = []
    for replicate in replicates:
        people = [data.read_part(cell, replicate, "people")[side] for cell in pair]
        rows = np.intersect1d(people[0]["rows"], people[1]["rows"])
        sizes.append(len(rows))
        for place, own in enumerate(people):
            found = measures_among(own, side, rows, data.manifest.get("axes", ()))
            for name in names:
                if name in found:
                    measures[name][place, replicate] = found[name]
    return float(np.mean(sizes)), dict(measures)
