"""`fit` and `Fit`: fitting the model to a log from Python, and the folder that a fit writes."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd
from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import Progress as Bar
from threadpoolctl import threadpool_limits

from abm.arrays import State
from abm.data.end_state import write_end_state
from abm.errors import Caveat, InputError
from abm.fitting import continuation
from abm.fitting.fit_keys import Request
from abm.fitting.fit_record import read_record, record_of, write_record
from abm.fitting.fitting import STILL_TASTES, Fitting, Progress
from abm.fitting.reading import read_source
from abm.run.inputs import checksum
from abm.storage.files import replacing
from abm.storage.spreadsheet import write_csv
from abm.visualizations.report import fit_findings

RECORD, SCENARIO, AGENTS, REPORT = "fit.json", "scenario.toml", "agents.csv", "report.html"
_WRITTEN = (RECORD, SCENARIO, AGENTS, REPORT, continuation.STATE_FILE, "figures")


class Fit:
    """What a fit found. `record` is the whole of fit.json, and `folder` is where it lies, or None."""

    def __init__(self, record: State, folder: Path | None = None) -> None:
        self.record, self.folder = record, folder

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
    found = run_fit(log, settings or {}, None if out is None else Path(out), progress)
    for sentence in fit_findings.caveats(found.record):
        warnings.warn(sentence, Caveat, stacklevel=2)
    return found


def free_folder() -> Path:
    return next(folder for number in count(1) if not (folder := Path("results", f"fit-{number}")).exists())


def run_fit(log: str | PathLike[str], settings: Mapping[str, Any], out: Path | None, progress: bool) -> Fit:
    if not isinstance(log, str | PathLike):
        raise InputError(f"A fit needs a file's path, not a {type(log).__name__}. Save the table as a file.")
    request, path = Request.of(settings), Path(log)
    source, digest = read_source(path, request), checksum("The log", path)
    # One thread, so that the order of the sums does not depend on the machine's cores.
    with _claimed(out), threadpool_limits(1), _progress(progress) as report:
        (fitting := Fitting(source, request, report)).run()
        record = record_of(fitting, path, digest)
        if out is not None:
            _write(fitting, record, out)
    return Fit(record, out)


def _write(fitting: Fitting, record: State, out: Path) -> None:
    from abm.visualizations.report.fit_report import fit_document
    from abm.visualizations.report.html_page import write_page

    write_record(out / RECORD, record)
    vague = float((continuation.certainties(fitting) < continuation.LEAST_CERTAINTY).mean())
    end = continuation.end_state(fitting, record, fit_findings.study_caveats(record, vague))
    write_end_state(out / continuation.STATE_FILE, end)
    with replacing(out / SCENARIO) as draft:
        draft.write_text(continuation.scenario_text(fitting, record), "utf-8")
    write_csv(continuation.agents_table(fitting, end), out / AGENTS)
    write_page(fit_document(record), out)


@contextmanager
def _claimed(out: Path | None) -> Iterator[None]:
    """Before the work begins, make sure that it can be written, and will replace nothing."""
    if out is None:
        yield
        return
    lock = FileLock(out / ".lock", timeout=0)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another command is writing to {out}. Choose another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {out}: {error.strerror or error}. Choose another --out.") from None
    try:
        if taken := [name for name in _WRITTEN if (out / name).exists()]:
            raise InputError(f"{out / taken[0]} exists already. Move it, or choose another --out.")
        yield
    finally:
        lock.release()


@contextmanager
def _progress(wanted: bool) -> Iterator[Progress]:
    console = Console(stderr=True)
    if not (wanted and (console.is_terminal or console.is_jupyter)):
        yield lambda doing, done: None
        return
    with Bar(console=console, transient=True) as bar:
        task = bar.add_task("Fitting", total=1)
        yield lambda doing, done: bar.update(task, description=f"{doing:<36}", completed=done)
