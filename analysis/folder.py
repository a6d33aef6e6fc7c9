"""Reads a study's result folder into pandas tables."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abm.analysis import endings, intervals, summaries
from abm.analysis.cells import Cells
from abm.analysis.settings_in_force import StudySettings
from abm.analysis.summaries import RUN
from abm.arrays import Floats, State
from abm.errors import InputError, suggestion
from abm.measures.descriptions import CORE_MEASURES, FEEDS, column_parts, family
from abm.measures.graph_log import GraphLog
from abm.measures.period import Period
from abm.measures.recorder import with_whole_times
from abm.run.catalogue import FOUR, MEASURES, Measure, MeasureColumns
from abm.settings.scope import SIDES, Side
from abm.state.notes import EVENT_COLUMNS
from abm.storage.results import Store, run_name

_MOST_AXES_IN_FOCUS = 2
_ON_THE_SCALE = {
    f"{who}_{name}"
    for who in ("user", "creator")
    for name in ("mean", "spread", "extremity", "gap", "diversity")
}


def declared_measure(stored: State) -> Measure:
    """JSON has no infinity, so an open end of a range is stored as null."""
    low, high = stored.get("range", (None, None))
    span = -math.inf if low is None else low, math.inf if high is None else high
    declared: State = {name: stored[name] for name in Measure._fields if name in stored}
    return Measure(**declared)._replace(range=span)


class ResultFolder:
    """The finished runs of a study. Tables are computed on first use, and give each cell as its number."""

    def __init__(self, path: Path) -> None:
        self.path, self.store = path, Store(path)
        self.manifest = self.store.manifest()
        self.store.expect(self.manifest)
        self.cells = Cells(self.manifest)
        self._by_replicate: dict[tuple[str, str], Floats] = {}
        stored = {name: self.store.get(name, "summary") for name in self._stored_names()}
        self._finished = {name: each for name, each in stored.items() if self.store.counts_the_period(each)}
        if not any(self.runs()):
            raise InputError(f"{path} holds no finished run yet.")

    def runs(self) -> Iterator[tuple[int, int, str]]:
        """The cell, replicate and stored name of each finished run."""
        for cell in range(len(self.cells)):
            for replicate in range(self.manifest["replicates"]):
                name = self._run_name(cell, replicate)
                if name in self._finished:
                    yield cell, replicate, name

    def _stored_names(self) -> list[str]:
        names = product(self.cells.distinct(range(len(self.cells))), range(self.manifest["replicates"]))
        return sorted(self.store.finished().intersection(run_name(*each) for each in names))

    def _run_name(self, cell: int, replicate: int) -> str:
        return run_name(self.cells.entries[cell]["runs"], replicate)

    @cached_property
    def by_theory(self) -> dict[str, "TheoryFolder"]:
        """The study under each theory that has a finished run. Without theories, this is empty."""
        finished = {self.cells.entries[cell].get("theory") for cell, _ in self.run_records}
        return {name: TheoryFolder(self, name) for name in self.cells.theories if name in finished}

    @property
    def parts(self) -> Mapping[str, "ResultFolder"]:
        """`by_theory` or, without theories, the study itself under an empty name."""
        return self.by_theory or {"": self}

    def under(self, theory: str) -> "TheoryFolder":
        if theory not in self.cells.theories:
            raise InputError(
                f"This study has no theory {theory!r}. {suggestion(theory, self.cells.theories)}"
            )
        if theory not in self.by_theory:
            raise InputError(f"No run has finished under {theory}.")
        return self.by_theory[theory]

    def read_part(self, cell: int, replicate: int, part: str) -> Any:
        """One stored part of a run: by the names that `Store.get` lists."""
        name = self._run_name(cell, replicate)
        if name not in self._finished:
            raise InputError(
                f"There is no finished replicate {replicate} of {self.cells.describe(cell)}. They count "
                "from 0."
            )
        return self.store.get(name, part)

    def graph_log(self, cell: int, replicate: int) -> GraphLog | None:
        state = self.read_part(cell, replicate, "graphs")
        return state and GraphLog.from_state(state)

    @cached_property
    def run_records(self) -> dict[tuple[int, int], State]:
        """Each run's stored summary (its measures, events and notes), by (cell, replicate)."""
        return {(cell, replicate): self._finished[name] for cell, replicate, name in self.runs()}

    @cached_property
    def doubt(self) -> intervals.Doubt | None:
        """From a fit if some run has `data.drawn`, and from a survey or a calibration if it draws from
        one."""
        drawn: dict[int, dict[str, float]] = {}
        places: list[dict[int, dict[str, float]]] = [{} for _ in self.cells.theories or [""]]
        weights = []
        for (cell, replicate), record in self.run_records.items():
            drawn.setdefault(replicate, {}).update(record.get("fit_errors", {}))
            if "survey" in record:
                drawn[replicate] |= record["survey"]["errors"]
                weights.append(record["survey"]["weight"])
            if "calibration" in record:
                places[cell // self.cells.per_theory][replicate] = record["calibration"]["places"]
        errors = self._by_replicate_and_name(drawn)
        calibrated = [self._by_replicate_and_name(each) for each in places] if any(places) else []
        if not errors.shape[1] and not calibrated:
            return None
        return intervals.Doubt(errors, max(weights, default=1.0), calibrated, self.cells.per_theory)

    def _by_replicate_and_name(self, values: dict[int, dict[str, float]]) -> Floats:
        table = pd.DataFrame.from_dict(values, "index").reindex(range(self.manifest["replicates"]))
        return table.fillna(0).to_numpy(float)

    @cached_property
    def draws(self) -> pd.DataFrame:
        """For each theory and replicate, the settings that it drew from a calibration."""
        keys = self.settings.shared["data.calibrated"]
        rows = {
            (self.cells.theory(cell), replicate): [record["calibration"]["settings"][key] for key in keys]
            for (cell, replicate), record in self.run_records.items()
            if "calibration" in record
        }
        table = pd.DataFrame(
            [[*run, *row] for run, row in rows.items()], columns=["theory", "replicate", *keys]
        )
        return table if self.cells.theories else table.drop(columns="theory")

    @property
    def draws_from_a_fit(self) -> bool:
        return any(record.get("fit_errors") for record in self.run_records.values())

    @property
    def draws_from_a_calibration(self) -> bool:
        return any("calibration" in record for record in self.run_records.values())

    @cached_property
    def with_posts(self) -> set[bool]:
        """It holds True if some run has posts, and False if some run has none."""
        return {bool(record.get("posts")) for record in self.run_records.values()}

    @property
    def has_posts(self) -> bool:
        return True in self.with_posts

    @property
    def draws_from_a_survey(self) -> bool:
        return any("survey" in record for record in self.run_records.values())

    @property
    def scale(self) -> tuple[float, float] | None:
        """The two ends of a flat space's scale, or None on the sphere."""
        low, high = self.manifest.get("position_range", (-1, 1))
        return (low, high) if self.manifest["space"] == "flat" else None

    def is_on_the_scale(self, column: str) -> bool:
        """Whether the column is a position or a distance in a flat space."""
        return self.scale is not None and family(column) in _ON_THE_SCALE - self.columns.own.keys()

    def unit(self, column: str) -> float:
        """What 1 on a scale from −1 to 1 comes to in the column."""
        if self.scale and self.is_on_the_scale(column):
            return (self.scale[1] - self.scale[0]) / 2
        return 1.0

    @property
    def polarization_measure(self) -> str:
        """Lin et al.'s, or what takes its place in a flat space."""
        return "user_division" if self.scale else "polarization"

    @cached_property
    def measures(self) -> pd.DataFrame:
        """A row for each run and recorded time. A measure that a run did not record is NaN."""
        records = self.run_records.values()
        column_of = {
            name: n for n, name in enumerate(dict.fromkeys(c for each in records for c in each["columns"]))
        }
        lengths = [len(each["values"]) for each in records]
        values = np.full((sum(lengths), len(column_of)), np.nan)
        for each, end in zip(records, np.cumsum(lengths), strict=True):
            columns = [column_of[name] for name in each["columns"]]
            values[end - len(each["values"]) : end, columns] = each["values"]
        table = pd.DataFrame(values, columns=list(column_of), copy=False)
        counts = {name for each in records for name in each["counts"]}
        table = table.astype({name: int for name in counts if (table[name] % 1 == 0).all()})
        runs = pd.DataFrame(np.repeat(list(self.run_records), lengths, axis=0), columns=RUN)
        return with_whole_times(pd.concat([runs, table], axis=1))

    @cached_property
    def events(self) -> pd.DataFrame:
        rows = [(*run, *event) for run, record in self.run_records.items() for event in record["events"]]
        return with_whole_times(pd.DataFrame(rows, columns=[*RUN, *EVENT_COLUMNS]))

    @cached_property
    def periods(self) -> dict[tuple[int, int], State]:
        """What each run counted in the judged period. It is empty in a folder from before format 3."""
        if self.manifest["period"] is None:
            return {}
        return {run: record["period"] for run, record in self.run_records.items()}

    @property
    def period(self) -> Period:
        """Runs that counted no period are summarized from their records, over the whole run."""
        return Period(*self.manifest["period"] or ())

    def rosters(self, side: Side) -> tuple[Floats, Floats]:
        """Two (cells, replicates) arrays: how many are there at the end, and a number for who they are."""
        counts, checksums = np.full((2, len(self.cells), self.manifest["replicates"]), np.nan)
        for run, period in self.periods.items():
            if "present" in period:
                counts[run] = period["present"][side]["count"]
                checksums[run] = period["present"][side]["checksum"]
        if not self.periods and f"{side[:-1]}_count" in self.names:
            counts = checksums = self.by_replicate(f"{side[:-1]}_count", "final")
        return counts, checksums

    @cached_property
    def founders(self) -> dict[Side, list[int]]:
        """The numbers of users and of creators with which runs started. A list is empty if none is stored."""
        if self.periods:
            started = [period["founders"] for period in self.periods.values()]
            return {side: sorted({each[side] for each in started}) for side in SIDES}
        found: dict[Side, set[int]] = {side: set() for side in SIDES}
        for cell, replicate in dict(self.run_records.keys()).items():
            agents = self.read_part(cell, replicate, "agents").select(["time", "kind"]).to_pandas()
            for kind, count in agents.loc[agents["time"] == 0, "kind"].value_counts().items():
                found["users" if kind == "user" else "creators"].add(count)
        return {side: sorted(counts) for side, counts in found.items()}

    @cached_property
    def unplayed(self) -> pd.Series:
        """By run, the time that was left when it ended."""
        runs = pd.MultiIndex.from_tuples(list(self.run_records), names=RUN)
        records = self.run_records.values()
        return pd.Series([record["unplayed"] if record["ended"] else 0.0 for record in records], runs)

    @cached_property
    def summaries(self) -> pd.DataFrame:
        counted = {}
        if self.periods:
            for summary, part in (("final", "last"), ("time_mean", "whole")):
                rows = [period.get(part, {}) for period in self.periods.values()]
                counted[summary] = pd.DataFrame(rows, self.unplayed.index, dtype=float)
        table = summaries.summarize(self.measures, self.columns, self.period, self.unplayed, counted)
        # Where there is no feed, its measures are recorded as 0, which any feed would seem to improve on.
        of_the_feed = [name for name in self.names if self.columns.topic(name) == FEEDS]
        if self.cells_without_a_feed:
            table.loc[table.index.isin(self.cells_without_a_feed, level="cell"), of_the_feed] = np.nan
        return table

    @cached_property
    def cells_without_a_feed(self) -> list[int]:
        return [cell for cell in range(len(self.cells)) if not self.settings.has_feed(cell)]

    @cached_property
    def endings(self) -> pd.DataFrame:
        own = [name for name in self.columns.own if name in MEASURES]  # under a stock name
        measures = self.measures.drop(columns=own, errors="ignore")
        return endings.flat_endings(measures, self._last_points) if self.scale else endings.endings(measures)

    def _last_points(self, cell: int, replicate: int, end: float) -> dict[str, Floats]:
        """From the snapshot at a run's end. Without one, the founders who are still there stand for all."""
        low, high = self.manifest["position_range"]
        axes = self.manifest["axes"]
        agents = self.read_part(cell, replicate, "agents")
        at_the_end = agents["time"].to_numpy() == end
        if not at_the_end.any() and self.period.end is None and "present" in self.periods[cell, replicate]:
            people = self.read_part(cell, replicate, "people")
            return {side[:-1]: (people[side]["vectors"] + 1) / 2 for side in SIDES}
        last = agents.filter(at_the_end)
        points = (np.column_stack([last[axis].to_numpy() for axis in axes]) - low) / (high - low)
        return {kind: points[last["kind"].to_numpy() == kind] for kind in ("user", "creator")}

    @cached_property
    def ending_counts(self) -> pd.DataFrame:
        """A run that stopped with agents still there has ended "early", wherever they then stood."""
        runs = self.endings.copy()
        stopped = (self.unplayed > 0) & (runs["state"] != "empty")
        runs.loc[stopped, ["user_ending", "creator_ending"]] = endings.EARLY
        return endings.ending_counts(runs)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return endings.flat_outcomes(self.endings) if self.scale else endings.outcomes(self.endings)

    @cached_property
    def any_run_agrees(self) -> bool:
        """Whether the users or the creators of some run end on one side."""
        return bool(self.endings[["user_ending", "creator_ending"]].isin(endings.AGREEING).to_numpy().any())

    @cached_property
    def means(self) -> pd.DataFrame:
        """Each cell's mean of `summaries` over the replicates, with its interval."""
        plain = intervals.intervals(self.summaries, ["cell"], self.doubt)
        return intervals.within_range(plain, self.columns.range)

    def cell_means(self, summary: str) -> pd.DataFrame:
        """A row for each cell and a column for each measure."""
        chosen = self.summaries.xs(summaries.checked_summary(summary), axis=1, level="summary")
        return pd.DataFrame(chosen).groupby(level="cell").mean()

    def over_time(self, names: list[str]) -> pd.DataFrame:
        """These measures, indexed by cell, replicate and time."""
        return self.measures.set_index([*RUN, "time"])[self.checked_names(names)]

    def checked_names(self, names: list[str]) -> list[str]:
        """Return `names`, or raise an `InputError` if one is not a recorded measure."""
        for name in names:
            if name not in self.names:
                raise InputError(f"There is no measure {name!r}. {suggestion(name, self.names)}")
        return names

    @cached_property
    def names(self) -> list[str]:
        return summaries.measure_names(self.measures)

    @cached_property
    def focus(self) -> list[str]:
        """The measures that the report leads with. The first one answers the study's question.

        These are the study's `focus` or, if it has none, those that declare a rank and then its own. In a
        flat space the gap between the groups of users comes first.
        """
        chosen = [name for name in dict.fromkeys(self.manifest["focus"]) if name in self.names]
        if chosen:
            return chosen
        axes = [None, *self.manifest.get("axes", ())[:_MOST_AXES_IN_FOCUS]]
        ranked = self.columns.ranked(name for name in self.names if column_parts(name).axis in axes)
        if self.scale:
            gaps = [f"user_gap[{axis}]" for axis in axes[1:]]
            wanted = [name for name in (*gaps, *ranked) if name in self.names]
            return [name for name in wanted if self.summaries[name].notna().to_numpy().any()]
        everywhere = set.intersection(*(set(each["columns"]) for each in self.run_records.values()))
        if "user_division" in everywhere - self.columns.own.keys():
            return ranked
        # Runs of format 1 have no division, so Lin et al.'s measures take the place of the core ones.
        added = [name for name in ranked if family(name) not in CORE_MEASURES]
        leading = [name for name in added if name in MEASURES and MEASURES[name].rank == 0]
        return list(dict.fromkeys([*leading, "polarization", *FOUR[:3], *added]))

    @cached_property
    def told(self) -> list[str]:
        """The measures whose changes the report tells: the focus, and all that have a good direction."""
        return list(dict.fromkeys([*self.focus, *filter(self.columns.better, self.names)]))

    @cached_property
    def columns(self) -> MeasureColumns:
        declared = self.manifest.get("measures", {})  # older folders have none
        return MeasureColumns(
            {name: declared_measure(each) for name, each in declared.items()}, self.names, self.scale
        )

    @cached_property
    def settings(self) -> StudySettings:
        return StudySettings(self.store.scenario(), self.manifest["changed"], self.cells)

    def by_replicate(self, measure: str, summary: str) -> Floats:
        """A (cells, replicates) array of "start", "final" or "time_mean" values. A missing run is NaN."""
        if (measure, summary) not in self._by_replicate:
            if summary == "start":
                column = self.measures.loc[self.measures["time"] == 0, [*RUN, measure]].set_index(RUN)[
                    measure
                ]
            else:
                column = self.summaries[measure, summary]
            values = np.full((len(self.cells), self.manifest["replicates"]), np.nan)
            values[tuple(column.index.get_level_values(name) for name in RUN)] = column.to_numpy()
            self._by_replicate[measure, summary] = values
        return self._by_replicate[measure, summary]


class TheoryFolder(ResultFolder):
    """One theory's part of a folder. It reads as a study without theories, whose cells count from 0."""

    def __init__(self, whole: ResultFolder, theory: str) -> None:
        size = whole.cells.per_theory
        self._first = first = size * whole.cells.theories.index(theory)
        entries = [
            {name: value for name, value in entry.items() if name != "theory"}
            | {name: entry[name] - first for name in ("runs", "control") if entry[name] is not None}
            for entry in whole.cells.entries[first : first + size]
        ]
        self.path, self.store, self._finished = whole.path, whole.store, whole._finished
        self.manifest = whole.manifest | {"cells": entries}
        self.cells, self._by_replicate = Cells(self.manifest), {}
        # These take the place of cached properties, so that every theory has the same columns and words.
        self.focus, self.columns, self.any_run_agrees = whole.focus, whole.columns, whole.any_run_agrees
        self.settings = whole.settings.under(theory, self.cells)
        self.run_records = {
            (cell - first, replicate): record
            for (cell, replicate), record in whole.run_records.items()
            if first <= cell < first + size
        }
        rows = whole.measures[whole.measures["cell"].between(first, first + size - 1)]
        self.measures = rows.assign(cell=rows["cell"] - first).reset_index(drop=True)

    def _run_name(self, cell: int, replicate: int) -> str:
        return run_name(self._first + self.cells.entries[cell]["runs"], replicate)
