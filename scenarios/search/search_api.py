"""`Search` and `SearchResults`: the Python API of `abm search`."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from abm.analysis.search_folder import SearchFolder
from abm.analysis.tables import write_tables
from abm.errors import Caveat
from abm.run.scenario import Scenario
from abm.scenarios.search.candidates import Candidates
from abm.scenarios.search.search_runner import SearchRunner
from abm.scenarios.study.design import Design
from abm.scenarios.study.study_api import Results
from abm.settings.code import OwnCode
from abm.storage.spreadsheet import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.visualizations.report.document import Document


class SearchResults:
    """The folder of a finished search: `SearchResults("results/least-division").best`."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self._data = SearchFolder(self.folder.resolve())

    @property
    def best(self) -> dict[str, Any] | None:
        """The winner's settings, or None if no trial was feasible. On a Pareto front, the winner is the
        policy that is best in the first objective."""
        return dict(self._data.settings(self._data.best)) if self._data.feasible else None

    @property
    def confirmed(self) -> bool:
        """Whether there is a winner, and its means keep every constraint on the fresh seeds too."""
        return self._data.feasible and self._data.keeps_constraints(self._data.best)

    def estimates(self) -> pd.DataFrame:
        """The figures to quote: each policy that was run again on fresh seeds, against the control."""
        return self._data.estimates()

    def trials(self) -> pd.DataFrame:
        """Every trial's settings, and its means on the search's own seeds, which flatter the best."""
        return self._data.trials.table()

    def study(self) -> Results:
        """The results of best.toml, with every measure. If nothing was feasible, of the closest trial."""
        results = Results(self._data.answer.path)
        vars(results)["_search"] = self  # a temporary folder lasts only as long as this object
        return results

    def figure(self) -> "Figure":
        """The trade-off curve."""
        from abm.visualizations.figures.fonts import add_fallback_fonts
        from abm.visualizations.figures.search_figures import trade_off_figure

        figure = trade_off_figure(self._data)
        add_fallback_fonts(figure)
        return figure

    def report(self, formats: Sequence[str] = ()) -> Path:
        """Write the tables, and report.html, whose path it returns. Figures are PNG, and also `formats`."""
        write_search_report(self, [formats] if isinstance(formats, str) else formats)
        return self.folder / "report.html"

    def __repr__(self) -> str:
        return f"SearchResults({str(self.folder)!r})"


class Search:
    """Looks for the values of some keys that make a measure smallest or largest, within constraints."""

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        ranges: Mapping[str, Any],
        minimize: str | Sequence[str] = (),
        maximize: str | Sequence[str] = (),
        constraints: Mapping[str, Mapping[str, Any]] | None = None,
        summaries: Mapping[str, str] | None = None,
        trials: int = 100,
        batch: int = 8,
        fresh_replicates: int | None = None,
        arms: Mapping[str, Any] | None = None,
        theories: str | Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
        replicates: int = 1,
        period: float | Sequence[float] | None = None,
    ) -> None:
        """`arms`, `theories`, `replicates` and `period` are as in a `Study`. The rest are keys of `[search]`.

        The first arm is the control, and the last one is varied. With no arms, the control is the scenario.
        """
        search = {"ranges": ranges, "minimize": minimize, "maximize": maximize, "trials": trials}
        search |= {"constraints": constraints or {}, "summaries": summaries or {}}
        search |= {"batch": batch, "fresh_replicates": fresh_replicates}
        self._candidates = Candidates(
            Design(
                scenario, arms=arms, theories=theories, replicates=replicates, period=period, search=search
            )
        )

    @classmethod
    def load(
        cls, name: str | PathLike[str], changes: Mapping[str, Any] | None = None, *, code: OwnCode = ()
    ) -> Self:
        """Read a scenario file with a `[search]` table, or a bundled one by name, as `Study.load` does."""
        search = cls.__new__(cls)
        search._candidates = Candidates(Design.load(name, changes, code=code))
        return search

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> SearchResults:
        """Make the trials that `out` lacks, run the best again on fresh seeds, and write the report.

        With no `out`, the runs are kept only as long as the results are, and no report is written.
        """
        runner = SearchRunner(self._candidates, workers, scheduler, progress)
        return _with_warnings(runner.results(out, SearchResults, SearchResults.report))


def write_search_report(results: SearchResults, formats: Sequence[str]) -> "Document":
    """Write the tables and the reports, of the search and of its answer's study."""
    from abm.visualizations.report.html_page import write_page
    from abm.visualizations.report.search_report import search_document

    data = results._data
    study = results.study()
    write_tables(study)
    study.report(formats)
    write_csv(results.trials(), data.path / "trials.csv")
    write_csv(results.estimates(), data.path / "estimates.csv")
    document = search_document(data)
    write_page(document, data.path, formats)
    return document


def _with_warnings(results: SearchResults) -> SearchResults:
    from abm.visualizations.report.search_findings import headline, trial_caveats

    data = results._data
    sentences = list(trial_caveats(data))
    if not results.confirmed:
        sentences.insert(0, headline(data))
    for sentence in sentences:
        warnings.warn(sentence, Caveat, stacklevel=3)
    return results
