"""`fit` and `Fit`: fitting the model to a log from Python, and the folder that a fit writes."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from threadpoolctl import threadpool_limits

from abm.arrays import State
from abm.data.end_state import write_end_state
from abm.errors import Caveat, Damaged, InputError
from abm.fitting import continuation
from abm.fitting.comparison import STILL_TASTES
from abm.fitting.fit_keys import Request
from abm.fitting.fit_record import read_record, record_of, write_record
from abm.fitting.fitting import Fitting
from abm.fitting.source.reading import read_source
from abm.run.inputs import checksum
from abm.scenarios.running.folder_work import FolderWork, progress_bar
from abm.storage.files import DRAFT_NAMES, replacing
from abm.storage.spreadsheet import write_csv
from abm.visualizations.report import fit_findings

if TYPE_CHECKING:
    from abm.visualizations.report.document import Document

RECORD = "fit.json"
SCENARIO = "scenario.toml"
AGENTS = "agents.csv"
REPORT = "report.html"
_FILES = (RECORD, SCENARIO, AGENTS, REPORT, continuation.STATE_FILE)
_FIGURES = "figures"


class Fit:
    """What a fit found. `record` is the whole of fit.json, and `folder` is where it lies, or None."""

    def __init__(self, record: State, folder: Path | None = None) -> None:
        self.record = record
        self.folder = folder

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        """Open the folder that a fit wrote, or its fit.json."""
        path = Path(folder) if Path(folder).is_file() else Path(folder, RECORD)
        return cls(read_record(path), path.parent)

    @property
    def estimates(self) -> dict[str, dict[str, Any]]:
        """For each key its `value`, the `low` and `high` ends of its 95% interval, and its `status`."""
        return dict(self.record["estimates"])

    @property
    def drift_detected(self) -> bool:
        """Whether the log passes all three tests of drift."""
        return bool(self.record["drift_detected"])

    def held_out(self, against: str = STILL_TASTES) -> pd.DataFrame:
        """Each model's `loss` on the log's last part, and its `difference` from another's."""
        losses, differences = (self.record["held_out"][part] for part in ("losses", "differences"))
        if against not in losses:
            raise InputError(f"There is no model {against!r}. Choose from: {', '.join(losses)}.")
        rows = {
            name: [
                loss,
                *(differences[name].get(against, {}).get(end, 0.0) for end in ("value", "low", "high")),
            ]
            for name, loss in losses.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["loss", "difference", "low", "high"])

    def __repr__(self) -> str:
        return f"<Fit to {Path(self.record['log']['path']).name}. {fit_findings.headline(self.record)}>"


def fit(
    log: str | PathLike[str],
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Fit:
    """Estimate how users and creators move from a file of likes with times, and judge that on its last part.

    `settings` takes the keys that `--set` does. `out` gets a report, fit.json, and a scenario that goes on
    from the log's end. Without it nothing is written. Each reason to doubt the fit is a `Caveat` warning.
    """
    runner = FitRunner(log, settings or {}, progress)
    found = Fit(runner.estimate()[1]) if out is None else runner.results(out, Fit.load)
    for sentence in fit_findings.caveats(found.record):
        warnings.warn(sentence, Caveat, stacklevel=2)
    return found


class FitRunner(FolderWork):
    """Fits one log into one folder, which may hold other files too. It replaces none that is there.

    fit.json is written first, and shows whose the folder is. The report comes last. The other files need more
    than fit.json holds, so an interrupted fit is made again, and must give the same numbers.
    """

    noun = "fit"
    kept = "Any finished files"
    drafts = (DRAFT_NAMES, f"{_FIGURES}/{DRAFT_NAMES}")  # and no wider: the user's own files lie beside them

    def __init__(self, log: str | PathLike[str], settings: Mapping[str, Any], progress: bool = True) -> None:
        super().__init__()
        if not isinstance(log, str | PathLike):
            raise InputError(
                f"A fit needs a file's path, not a {type(log).__name__}. Save the table as a file."
            )
        self._path = Path(log)
        self._request = Request.of(settings)
        self._source = read_source(self._path, self._request)
        self._checksum = checksum("The log", self._path)
        self._progress = progress

    def refusal(self, folder: Path) -> str | None:
        taken = [name for name in (*_FILES, _FIGURES) if os.path.lexists(folder / name)]
        if taken and not self._was_interrupted_in(folder):
            return f"cannot take this fit, since {taken[0]} exists already"
        return None

    def free_folder(self, stem: str) -> Path:
        """The first of results/STEM-1, results/STEM-2, … that is new or holds a part of this fit."""
        folders = (Path("results", f"{stem}-{number}") for number in count(1))
        return next(each for each in folders if not os.path.lexists(each) or self._was_interrupted_in(each))

    def complete(self, folder: Path) -> None:
        earlier = read_record(folder / RECORD) if (folder / RECORD).exists() else None
        if earlier:
            self.remarks.say(f"The fit in {folder} lacks some files, so it is made again to finish them.")
        fitting, record = self.estimate()
        if earlier and _findings(earlier) != _findings(record):
            raise self.refused(folder, "holds a part of a different fit: this one gives other numbers")
        with threadpool_limits(1):
            _write_missing(fitting, earlier or record, folder)

    def estimate(self) -> tuple[Fitting, State]:
        """Make the fit and its record, and write nothing."""
        # One thread, so that the order of the sums does not depend on the machine's cores.
        with threadpool_limits(1), progress_bar(self._progress, counts=False) as bar:
            task = bar.add_task("Fitting", total=1)

            def report(doing: str, done: float) -> None:
                bar.update(task, description=f"{doing:<36}", completed=done)

            fitting = Fitting(self._source, self._request, report)
            fitting.run()
            return fitting, record_of(fitting, self._path, self._checksum)

    def _was_interrupted_in(self, folder: Path) -> bool:
        """Whether the folder has the fit.json of this log and these settings, and lacks another file."""
        if all(os.path.lexists(folder / name) for name in _FILES):
            return False
        try:
            earlier = read_record(folder / RECORD)
            stored = earlier["log"]["sha256"], earlier["settings"]
        except (InputError, KeyError, TypeError):
            return False
        return stored == (self._checksum, self._request.stored)


def write_fit_report(record: State, folder: Path, formats: Sequence[str] = ()) -> "Document":
    """Write report.html, and figures/ as PNG and in `formats`."""
    from abm.visualizations.report.fit_report import fit_document
    from abm.visualizations.report.html_page import check_formats, write_page

    check_formats(formats)
    try:
        document = fit_document(record)
        write_page(document, folder, formats)
    except KeyError as error:
        raise Damaged(f"{folder / RECORD} is damaged: it has no {error}. Fit the log again.") from error
    return document


def _write_missing(fitting: Fitting, record: State, folder: Path) -> None:
    missing = {name for name in _FILES if not os.path.lexists(folder / name)}
    if RECORD in missing:
        write_record(folder / RECORD, record)
    vague = float((continuation.certainties(fitting) < continuation.LEAST_CERTAINTY).mean())
    end = continuation.end_state(fitting, record, fit_findings.study_caveats(record, vague))
    if continuation.STATE_FILE in missing:
        write_end_state(folder / continuation.STATE_FILE, end)
    if SCENARIO in missing:
        with replacing(folder / SCENARIO) as draft:
            draft.write_text(continuation.scenario_text(fitting, record, end), "utf-8")
    if AGENTS in missing:
        write_csv(continuation.agents_table(fitting, end), folder / AGENTS)
    if REPORT in missing:
        write_fit_report(record, folder)


def _findings(record: State) -> Any:
    """A record without what may differ between two makings of one fit: the versions, and the log's path."""
    found = record | {"versions": None, "log": record["log"] | {"path": None}}
    return json.loads(json.dumps(found, default=str))
