"""Reads a study's result folder into pandas tables."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abm.analysis import effects, summaries
from abm.analysis.camps import AGREEING
from abm.analysis.cells import Cells
from abm.analysis.labels import MeasureLabels
from abm.analysis.settings_in_force import StudySettings
from abm.analysis.summaries import RUN
from abm.arrays import Floats, State
from abm.engine.notes import EVENT_COLUMNS
from abm.errors import InputError, suggestion
from abm.measures.graph_log import GraphLog
from abm.measures.recorder import with_whole_times
from abm.simulation.catalogue import FOUR, Measure
from abm.storage.results import Store, run_name

_USUAL = (
    "user_division",
    "creator_division",
    "recommendation_diversity",
    "recommendation_relevance",
    "expected_exposure_gini",
)
_OF_TARGETS = ("target_drift_liked", "target_drift_disliked")


def _declared_measure(stored: State) -> Measure:
    """JSON has no infinity, so an open end of a range is stored as null."""
    low, high = stored.get("range", (None, None))
    span = -math.inf if low is None else low, math.inf if high is None else high
    return Measure(stored["label"], stored["meaning"], stored["ceiling"], span, stored.get("better"))


class ResultFolder:
    """The finished runs of a study. Tables are computed on first use, and give each cell as its number."""

    def __init__(self, path: Path) -> None:
        self.path, self.store = path, Store(path)
        self.manifest = self.store.manifest()
        self.store.expect(self.manifest)
        self.cells = Cells(self.manifest)
        self._by_replicate: dict[tuple[str, str], Floats] = {}
        self._finished = self.store.finished()
        if not any(self.runs()):
            raise InputError(f"{path} holds no finished run yet.")

    def runs(self) -> Iterator[tuple[int, int, str]]:
        """The cell, replicate and stored name of each finished run."""
        for cell in range(len(self.cells)):
            for replicate in range(self.manifest["replicates"]):
                if (name := self._run_name(cell, replicate)) in self._finished:
                    yield cell, replicate, name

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
        """One stored part of a run: its "summary", "agents" or "graphs"."""
        name = self._run_name(cell, replicate)
        if name not in self._finished:
            label = self.cells.label(cell) + self.cells.theory_note(cell)
            raise InputError(f"{label} has no finished replicate {replicate}. They count from 0.")
        return self.store.get(name, part)

    def graph_log(self, cell: int, replicate: int) -> GraphLog | None:
        state = self.read_part(cell, replicate, "graphs")
        return state and GraphLog.from_state(state)

    @cached_property
    def run_records(self) -> dict[tuple[int, int], State]:
        """Each run's stored summary (its measures, events and notes), by (cell, replicate)."""
        read = {
            name: self.store.get(name, "summary") for name in dict.fromkeys(name for *_, name in self.runs())
        }
        return {(cell, replicate): read[name] for cell, replicate, name in self.runs()}

    @cached_property
    def fit_errors(self) -> Floats | None:
        """(replicates, keys): each replicate's draw of a fit's errors, or None if no run has `data.drawn`."""
        drawn: dict[int, dict[str, float]] = {}
        for (_, replicate), record in self.run_records.items():
            drawn.setdefault(replicate, {}).update(record.get("fit_errors", {}))
        table = pd.DataFrame.from_dict(drawn, "index").reindex(range(self.manifest["replicates"]))
        return table.fillna(0).to_numpy(float) if len(table.columns) else None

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
    def summaries(self) -> pd.DataFrame:
        unplayed = {run: record["unplayed"] for run, record in self.run_records.items() if record["ended"]}
        return summaries.summarize(self.measures, unplayed)

    @cached_property
    def endings(self) -> pd.DataFrame:
        own = [name for name in self.manifest.get("measures", ()) if name in _USUAL]  # under a stock name
        return summaries.endings(self.measures.drop(columns=own, errors="ignore"))

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return summaries.outcomes(self.endings)

    @cached_property
    def means(self) -> pd.DataFrame:
        """Each cell's mean of `summaries` over the replicates, with its interval."""
        return effects.within_range(
            effects.intervals(self.summaries, ["cell"], self.fit_errors), self.labels.range
        )

    @cached_property
    def paired_differences(self) -> pd.DataFrame:
        """Each run's `summaries` minus those of the same replicate of its control."""
        return effects.differences(self.summaries, self.cells.controls)

    @cached_property
    def effects(self) -> pd.DataFrame:
        return effects.as_effects(effects.intervals(self.paired_differences, ["cell"], self.fit_errors))

    def cell_means(self, summary: str) -> pd.DataFrame:
        """A row for each cell and a column for each measure."""
        if summary not in ("final", "time_mean"):
            raise InputError(f'summary must be "final" or "time_mean", not {summary!r}.')
        return pd.DataFrame(self.summaries.xs(summary, axis=1, level="summary")).groupby(level="cell").mean()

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

        These are the study's `focus` or, if it has none, the usual measures and then its components' own.
        """
        if chosen := [name for name in dict.fromkeys(self.manifest["focus"]) if name in self.names]:
            return chosen
        everywhere = set.intersection(*(set(each["columns"]) for each in self.run_records.values()))
        usual = (
            _USUAL
            if (everywhere - self.labels.own.keys()).issuperset(_USUAL)
            else ("polarization", *FOUR[:3])
        )  # in older runs
        axes = [f"user_extremity[{axis}]" for axis in self.manifest.get("axes", ())[:2]]
        names = dict.fromkeys(["target_exposure", *usual, *axes, *_OF_TARGETS, *self.labels.own])
        return [name for name in names if name in self.names]

    @cached_property
    def labels(self) -> MeasureLabels:
        declared = self.manifest.get("measures", {})  # older folders have none
        own = {name: _declared_measure(each) for name, each in declared.items()}
        agreement = self.endings[["user_ending", "creator_ending"]].isin(AGREEING).to_numpy().any()
        return MeasureLabels(own, self.names, agreement=bool(agreement))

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
        size = len(whole.cells) // len(whole.cells.theories)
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
        self.focus, self.labels = whole.focus, whole.labels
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
