"""`Study` and `Results`: the top of the Python API, where running, analysis and drawing meet."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from abm.analysis.tables import Tables, data_of, findings_of, write_tables
from abm.errors import Caveat, InputError, suggestion
from abm.scenarios.study.design import Design
from abm.scenarios.study.study_runner import StudyRunner

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(Tables):
    """A finished study's tables, figures and report: `Results("results/top5").effects()`.

    `Study.run` returns one. To open an earlier study without running anything, pass the `folder` that it
    was written to.

    The tables are pandas DataFrames, and their intervals are 95%. They start with `arm`, then `theory` if
    the study has theories, then a column for each swept key.

    Some methods take a `cell`, which is one arm at one point of the sweep, under one theory. Name it by its
    arm, or by a dict such as `{"arm": "early", "policy.beta": 3, "theory": "persuasion"}`. A `replicate` is
    the number of one of its runs, from 0. A `summary` is `"final"` for the value at the end of a run, or
    `"time_mean"` for the average over it.
    """

    def report(self, formats: Sequence[str] = (), *, gif: bool = False) -> Path:
        """Write report.html, whose path it returns, and figures/ as PNG and in `formats`: "svg", "pdf"."""
        from abm.visualizations.report.study_report import write_study_report

        write_study_report(findings_of(self), [formats] if isinstance(formats, str) else formats, gif)
        return self.folder / "report.html"

    def odd(self) -> Path:
        """Write odd.md, the ODD description of this study's model, and return its path."""
        from abm.visualizations.report.methods.odd import write_odd

        return write_odd(data_of(self))

    def figure(self, name: str = "measures", *measures: str, theory: str | None = None) -> "Figure":
        """A figure by its name, for the study's `focus` or these measures. The report holds only some.

        With `theory`, it is the figure that the study would have under that theory alone.
        """
        from abm.visualizations.figures.fonts import add_fallback_fonts
        from abm.visualizations.figures.study_figures import study_figures

        figures = study_figures(findings_of(self), list(measures), theory)
        if name not in figures:
            first = next(iter(data_of(self).by_theory), None)
            if theory is None and first and name in study_figures(findings_of(self), list(measures), first):
                raise InputError(f"The figure {name!r} shows one theory. Name it: theory={first!r}.")
            raise InputError(f"This study has no figure {name!r}. {suggestion(name, figures)}")
        figure = figures[name].draw()
        add_fallback_fonts(figure)
        return figure

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"


class Study(Design):
    """An experiment that runs several versions of a platform many times, and compares them.

    Each version is an *arm*. The arms share their random draws, so they differ only by their settings.
    Nothing is simulated until you call `run`.

    Args:
        scenario: The settings that all arms share. By default, `Scenario()`.
        arms: The arms by name. Each is a list of interventions from `at` and `when`, a dict of the keys that
            differ from the start, or a dict with `set`, `interventions` and `control` as in a file. The first
            arm is the control, with which the others are compared.
        sweep: Values to try for each key, such as `{"policy.beta": [1, 3]}`. Every arm runs at every
            combination.
        sensitivity: In place of a sweep, a sensitivity analysis, with the keys of a file's `[sensitivity]`.
        theories: Repeats the study under rival theories of behaviour: `"all"`, a list of built-in names, or
            a dict of each theory's keys.
        replicates: How many independent runs each arm gets. More runs give narrower intervals.
        focus: The measures that the report leads with. The first one gives its answer.
        period: The stretch of each run that is judged: its start, or `(start, end)`. By default it starts
            with the first intervention.
        trial: In place of arms, a trial against a launch, with the keys of a file's `[trial]`.
        robustness: Whether to repeat the study over the assumptions that it does not set. A dict has the
            keys of a file's `[robustness]`.
        search: A file's `[search]` table, which only `Search` acts on.
        calibrate: A file's `[calibrate]` table, which only `Calibration` acts on.
    """

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> Results:
        """Make the runs that `out` lacks, then its tables and its report.

        With no `out`, the runs are kept only as long as the results are, and no report is written.
        `workers` defaults to every core; `scheduler` is the address of a Dask cluster.
        """
        results = StudyRunner(self, workers, scheduler, progress).results(
            out, Results, _write_tables_and_report
        )
        if causes := list(data_of(results).manifest["failures"].values()):
            warnings.warn(
                f"{len(causes)} of the runs failed: {causes[0]} See failures().", Caveat, stacklevel=2
            )
        return results


def _write_tables_and_report(results: Results) -> None:
    write_tables(results)
    results.report()
