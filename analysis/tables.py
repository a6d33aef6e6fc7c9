"""A study's results as pandas tables."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from abm.analysis import contrasts, intervals, sensitivity, tradeoffs
from abm.analysis.cells import CellName
from abm.analysis.checks.robust_effects import Robustness
from abm.analysis.checks.trials import Trials
from abm.analysis.comparisons import compare
from abm.analysis.findings import Findings
from abm.analysis.folder import ResultFolder
from abm.analysis.likeness import compared_runs, resemblance
from abm.analysis.run_files import write_run_files
from abm.analysis.summaries import RUN, SUMMARIES
from abm.analysis.tidy import tidy_parts
from abm.analysis.unpredictability import stored_likes, unpredictability
from abm.errors import InputError
from abm.measures.impression_log import impression_frame
from abm.measures.recorder import with_whole_times
from abm.run.catalogue import FOUR
from abm.storage.results import run_name
from abm.storage.spreadsheet import write_csv

_ESTIMATE = ["measure", "summary", "effect", "low", "high", "pairs"]


class Tables:
    """A result folder's tables. Each starts with `arm`, `theory` if the study has theories, and a column for
    each swept key. Intervals are 95%.

    A cell is one arm at one point of the sweep, under one theory. Name it by its arm, or by a dict such as
    `{"arm": "early", "policy.beta": 3, "theory": "persuasion"}`.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self._data = ResultFolder(self.folder.resolve())
        self._findings = Findings(self._data)
        self._with_cell_names = self._data.cells.with_cell_names

    def measures(self) -> pd.DataFrame:
        """Every record: `replicate`, `time`, then one column for each measure."""
        return self._with_cell_names(self._data.measures)

    def tidy(self) -> pd.DataFrame:
        """`measures` in long form: the run and `time`, then `measure`, `group`, `axis`, `tag`, `value`.

        A difference between two groups has a `measure` that ends in `_contrast`, and they are its `contrast`.
        """
        return pd.concat(tidy_parts(self._data), ignore_index=True)

    def events(self) -> pd.DataFrame:
        """Every intervention that fired."""
        return self._with_cell_names(self._data.events)

    def runs(self) -> pd.DataFrame:
        """Each run's `end` time, final `state` and `time_to_polarization`, which is NaN if it never did.

        That time is when Lin et al.'s measure reaches 0.9, which it does at consensus too. `user_ending` and
        `creator_ending` say which it was. A flat space has no such measure, and so no such column.
        """
        return self._with_cell_names(self._data.endings.reset_index())

    def failures(self) -> pd.DataFrame:
        """Each run that failed, and its `cause`."""
        manifest = self._data.manifest
        failed = self._data.manifest["failures"]
        rows = []
        if failed:
            for (cell, entry), replicate in product(
                enumerate(manifest["cells"]), range(manifest["replicates"])
            ):
                name = run_name(entry["runs"], replicate)
                if name in failed:
                    rows.append((cell, replicate, failed[name]))
        return self._with_cell_names(pd.DataFrame(rows, columns=[*RUN, "cause"]))

    def agents(self, cell: CellName | None = None, replicate: int = 0) -> pd.DataFrame:
        """One run's snapshots, by default the first cell's. agents.parquet holds those of every run."""
        return with_whole_times(
            self._data.read_part(self._data.cells.find(cell), replicate, "agents").to_pandas()
        )

    def impressions(self, cell: CellName | None = None, replicate: int = 0) -> pd.DataFrame:
        """One run's impression log, by default the first cell's. impressions.parquet holds every run's."""
        log = self._data.read_part(self._data.cells.find(cell), replicate, "impressions")
        return impression_frame(log, posts=self._data.has_posts)

    def likes(self, cell: CellName | None = None, replicate: int = 0) -> pd.DataFrame:
        """One run's creators, each with its `id` and its likes at the `start` and the end (`final`)."""
        likes = stored_likes(self._data, self._data.cells.find(cell), replicate)
        return pd.DataFrame({"id": likes["ids"], "start": likes["start"], "final": likes["final"]})

    def unpredictability(self) -> pd.DataFrame:
        """For each cell, the mean absolute difference in an item's share of the new likes between two runs.

        It needs the same creators in all replicates, and no posts. The interval needs three `runs`.
        """
        return self._with_cell_names(unpredictability(self._data))

    def resemblance(self) -> pd.DataFrame:
        """For each cell that starts from data or a fit: each `measure` in the `log` and the `simulation`.

        The values are means over the replicates. `matches` says whether the two are close.
        """
        return self._with_cell_names(resemblance(self._data))

    def draws(self) -> pd.DataFrame:
        """The settings that each `replicate` drew from `data.calibration`. An arm or a sweep may set some."""
        if not self._data.draws_from_a_calibration:
            raise InputError("This study draws nothing from a calibration.")
        return self._data.draws.copy()

    def means(self) -> pd.DataFrame:
        """Each measure's `mean` over the replicates, at the end (`final`) and over time (`time_mean`)."""
        return self._with_cell_names(self._data.means.rename(columns={"count": "runs"}))

    def outcomes(self) -> pd.DataFrame:
        """The shares of runs that end in each state and that ever `polarized`, and the median time.

        In a flat space there are only the states `consensus`, `neither` and `empty`. `endings` says more.
        """
        return self._with_cell_names(self._data.outcomes.reset_index())

    def endings(self) -> pd.DataFrame:
        """How many `runs` of each cell end in each way, and how common an ending its runs `could_miss`."""
        return self._with_cell_names(self._data.ending_counts)

    def effects(self) -> pd.DataFrame:
        """Each cell's paired `effect` against its control, with `low`, `high` and the number of `pairs`.

        `clear` says whether the effect stands out from chance, allowing for the number of comparisons.
        """
        table = self._findings.table
        listed = (table["kind"] == contrasts.EFFECT) & table["cell"].isin(self._data.outcomes.index)
        return self._with_cell_names(table.loc[listed, ["cell", *_ESTIMATE, "clear"]])

    def comparisons(self) -> pd.DataFrame:
        """Every comparison that the report draws on: the `effects`, and those of other kinds."""
        table = self._findings.table
        cells = self._data.cells
        names = cells.table.drop(columns="theory", errors="ignore").add_prefix("against.")
        against = names.iloc[table["control"].to_numpy()].reset_index(drop=True)
        return self._with_cell_names(pd.concat([against, table.drop(columns="control")], axis=1))

    def curves(self, *measures: str) -> pd.DataFrame:
        """Each cell's paired `effect` at each recorded time, for these measures or all."""
        data = self._data
        paired = intervals.differences(data.over_time(list(measures) or data.names), data.cells.controls)
        table = intervals.intervals(paired, ["cell", "time"], data.doubt)
        return self._with_cell_names(table.rename(columns={"mean": "effect", "count": "pairs"}))

    def contrast(self, cell: CellName, control: CellName) -> pd.DataFrame:
        """`cell` − `control`, for any two cells."""
        return self._difference([(cell, 1)], [(control, 1)])

    def difference_in_differences(
        self, first: tuple[CellName, CellName], second: tuple[CellName, CellName]
    ) -> pd.DataFrame:
        """`contrast(*first)` − `contrast(*second)`: whether an effect depends on something else."""
        return self._difference([(first[0], 1), (first[1], -1)], [(second[0], 1), (second[1], -1)])

    def frontier(self, summary: str = "final") -> pd.DataFrame:
        """Each cell's mean polarization, relevance and diversity, and whether it is on a Pareto frontier.

        Each theory has its own frontier. In a flat space, `user_division` takes the place of polarization.
        """
        cells = self._data.cells
        means = self._data.cell_means(summary)
        parts = means.groupby(means.index // cells.per_theory)
        table = pd.concat(tradeoffs.frontier(rows, self._data.polarization_measure) for _, rows in parts)
        return self._with_cell_names(table.rename_axis(columns=None).reset_index())

    def sensitivity(
        self, measure: str | None = None, summary: str = "final", *, of_effects: bool = False
    ) -> pd.DataFrame:
        """For each arm, theory and key, Morris's or Sobol's indices of the mean over the replicates.

        The default `measure` is `polarization` or, in a flat space, `user_division`. With `of_effects`, the
        indices are of each arm's difference from its control.
        """
        if not self._data.manifest["sensitivity"]:
            raise InputError("This study has no sensitivity analysis.")
        measure = measure or self._data.polarization_measure
        return sensitivity.study_indices(self._data, measure, summary, of_effects=of_effects)

    def trial(self, *, by_group: bool = False) -> pd.DataFrame:
        """For each `design`, `share` and `outcome` of a trial, each `quantity` with its `value` and interval.

        With `by_group`, it has them for each `group` of users.
        """
        return self._trials.named(by_group=by_group)

    def trial_users(self, cell: CellName, replicate: int = 0) -> pd.DataFrame:
        """One run's users in a trial: each one's `row`, `group`, `unit`, whether `treated`, and outcomes."""
        return self._trials.users(self._data.cells.find(cell), replicate)

    def robustness(self) -> pd.DataFrame:
        """For each effect, the `share` of the settings tried in which it has its `direction`.

        If one `key` clearly tells those settings from the others, it says `at` which value.
        """
        return self._with_cell_names(self._robustness.table())

    def assumptions(self) -> pd.DataFrame:
        """Each setting that the check of robustness tried, and each cell's `effect` there."""
        return self._with_cell_names(self._robustness.settings_table())

    def graph(
        self,
        cell: CellName | None = None,
        replicate: int = 0,
        start: float | None = None,
        end: float | None = None,
    ) -> Any:
        """Who was shown whom in one run, as `Model.graph` gives it."""
        from abm.measures.graphs import build_graph

        if log := self._data.graph_log(self._data.cells.find(cell), replicate):
            return build_graph(log, start, end)
        raise InputError("That run logged no graph. Set record.graphs to a window's length, and run again.")

    def cascades(
        self,
        cell: CellName | None = None,
        replicate: int = 0,
        start: float | None = None,
        end: float | None = None,
    ) -> Any:
        """Who passed which post on from whom in one run, as `Model.cascades` gives it."""
        from abm.measures.cascades import logged_cascades

        if log := self._data.read_part(self._data.cells.find(cell), replicate, "cascades"):
            return logged_cascades(log, start, end)
        raise InputError("That run logged no cascades. They need creators.post_rate and record.graphs.")

    def networks(self, replicates: int = 1) -> pd.DataFrame:
        """Network statistics of each logged window, `start` to `end`, in the first `replicates` runs."""
        from abm.analysis.network_history import network_history

        runs = [(cell, replicate) for cell, replicate, _ in self._data.runs() if replicate < replicates]
        return self._with_cell_names(network_history(self._data, runs))

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self._data)

    @cached_property
    def _robustness(self) -> Robustness:
        return Robustness(self._findings)

    def _difference(
        self, after: list[tuple[CellName, int]], before: list[tuple[CellName, int]]
    ) -> pd.DataFrame:
        data = self._data
        first, second = (
            tuple((data.cells.find(name), sign) for name, sign in side) for side in (after, before)
        )
        for cell, _ in first + second:
            if cell not in data.outcomes.index:
                raise InputError(f"There is no finished run of {data.cells.describe(cell)}.")
        asked = contrasts.Contrast(contrasts.EFFECT, first[0][0], second[0][0], first, second)
        return compare(data, [asked], list(product(data.names, SUMMARIES)))[_ESTIMATE]


def data_of(tables: Tables) -> ResultFolder:
    """For the layers above. A function, so that `Results` has only its documented members."""
    return tables._data


def findings_of(tables: Tables) -> Findings:
    return tables._findings


def write_tables(tables: Tables) -> None:
    """Write every table into the result folder."""
    data = tables._data
    makers: dict[str, Callable[[], pd.DataFrame]] = {
        "measures": tables.measures,
        "effects": tables.effects,
        "comparisons": tables.comparisons,
        "endings": tables.endings,
        "events": tables.events,
        "runs": tables.runs,
        "levels": tables.means,
    }
    if compared_runs(data):
        makers["resemblance"] = tables.resemblance
    if data.draws_from_a_calibration:
        makers["draws"] = tables.draws
    if data.manifest.get("trial"):
        makers["trial"] = tables.trial
        if len(tables.trial(by_group=True)):
            makers["trial_by_group"] = partial(tables.trial, by_group=True)
    if data.manifest.get("robustness"):
        makers |= {"robustness": tables.robustness, "assumptions": tables.assumptions}
    if data.manifest["sensitivity"]:
        makers["sensitivity"] = partial(_all_indices, tables, of_effects=False)
        if data.cells.controls:
            makers["sensitivity_of_effects"] = partial(_all_indices, tables, of_effects=True)
    for name, make in makers.items():
        write_csv(make(), data.path / f"{name}.csv")
    write_run_files(data)


def _all_indices(tables: Tables, *, of_effects: bool) -> pd.DataFrame:
    data = tables._data
    usual = [name for name in FOUR if name in data.names]
    measures = data.focus if data.manifest["focus"] else [*data.focus, *usual]
    parts = {
        (measure, summary): tables.sensitivity(measure, summary, of_effects=of_effects)
        for measure, summary in product(dict.fromkeys(measures), SUMMARIES)
    }
    return pd.concat(parts, names=["measure", "summary"]).reset_index([0, 1])
