"""One run of a study, as a worker does it."""

import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from abm.arrays import State
from abm.errors import Caveat, InputError
from abm.measures.period import Period
from abm.model import Driver, Model, model_from, view_of
from abm.run.checkpoints import Stamp, checked_stamp
from abm.run.inputs import Inputs
from abm.run.plugins import Registrations
from abm.run.scenario import Scenario
from abm.run.starts.from_calibration import Draw
from abm.run.starts.from_fit import drawn_errors
from abm.run.starts.survey_sample import sampling_error
from abm.scenarios.running.outside_reads import Watch, still_the_same
from abm.scenarios.running.sources import own_code
from abm.settings.code import code_in
from abm.settings.core import draws_a_sample
from abm.settings.keys import tables
from abm.settings.scope import SIDES
from abm.storage.files import DRAFT
from abm.storage.spool import Spool

CHECKPOINT_SECONDS = 60.0
_STRIDE_SECONDS = 0.2

Outcome = State | str
"""A finished run, or the cause of its failure."""


@dataclass(frozen=True)
class Job:
    plugins: Registrations = field(default_factory=Registrations, kw_only=True)
    """First, so that a worker knows the plug-ins before it unpickles the scenario that names them."""
    name: str
    scenario: Scenario
    replicate: int
    period: Period
    checkpoint: Path | None = None
    stamps: tuple[str | None, ...] = (None,)
    """The stamps that a checkpoint of this run may carry. A new one gets the first."""
    only: tuple[str, ...] | None = None
    """If set, the only measures that are recorded between the start and the end."""
    draw: Draw | None = None
    """What the scenario has taken from a calibration."""


def perform(
    job: Job, inputs: Inputs, threads: int = 1, report: Callable[[float], None] | None = None
) -> Outcome:
    """`report` is told the share of the run that is done.

    Beside the records, the result has `remarks` for the user. It also has the `sources` that the researcher's
    code imported, and its `reads`.
    """
    watch = Watch(has_own_code=bool(own_code(job.scenario)))
    try:
        with watch, warnings.catch_warnings(action="ignore", category=Caveat):  # they come back as notes
            remarks: list[str] = []
            model = _resumed(job, threads, remarks, watch) or _started(job, inputs, threads)
            Driver(model).record_only(job.only, whole_at=job.period.end)
            _finish(model, job, report, remarks, watch)
            records = _records(model, job)
            return records | {"remarks": remarks, "sources": watch.imports(), "reads": watch.reads()}
    except InputError as error:
        return str(error)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.name}, {Path(place.filename).name} line {place.lineno}"
        return f"{type(error).__name__}: {error} (in {where})"


def _started(job: Job, inputs: Inputs, threads: int) -> Model:
    model = model_from(job.scenario, inputs, job.replicate, threads)
    Driver(model).judge(job.period)
    return model


def _resumed(job: Job, threads: int, remarks: list[str], watch: Watch) -> Model | None:
    if not (job.checkpoint and job.checkpoint.exists()):
        return None
    try:
        earlier = checked_stamp(job.checkpoint, job.stamps).reads
        if not still_the_same(earlier):
            raise InputError("What your code had read may have changed since.")
        model = Model.load(job.checkpoint, code=code_in(tables(job.scenario)), threads=threads)
        if view_of(model).judged_period != job.period:
            raise InputError("It did not count the visits of the period that this study judges.")
    except InputError as error:
        remarks.append(f"Run {job.name} was made again from the start. Its checkpoint was of no use: {error}")
        return None
    watch.opened |= earlier
    remarks.append(f"Run {job.name} went on from its checkpoint at time {model.time:g}.")
    return model


def _finish(
    model: Model, job: Job, report: Callable[[float], None] | None, remarks: list[str], watch: Watch
) -> None:
    duration = job.scenario.duration
    stride = 1
    saved = time.monotonic()
    while model.running:
        began = time.monotonic()
        model.run_until(min((model.time // stride + 1) * stride, duration))
        ended = time.monotonic()
        if ended - began < _STRIDE_SECONDS:
            stride *= 2
        if report:
            report(model.time / duration)
        if job.checkpoint and ended - saved >= CHECKPOINT_SECONDS:
            try:
                Driver(model).save(job.checkpoint, Stamp(job.stamps[0], watch.reads()))
            except InputError as error:  # state of the user's own that no file can hold must not cost the run
                remarks.append(f"Some runs left no checkpoint. {error}")
            saved = time.monotonic()


def _records(model: Model, job: Job) -> State:
    view = view_of(model)
    driver = Driver(model)
    agents = pa.BufferOutputStream()
    pq.write_table(view.snapshots(), agents, compression="none", use_dictionary=False)
    graphs = driver.finish_graphs()
    run: State = {
        "summary": _summary(model, job),
        "agents": np.frombuffer(agents.getvalue(), np.uint8),
        "graphs": graphs,
        "people": view.period_people,
        "likes": view.likes,
    }
    if log := driver.finish_impressions():
        run["summary"]["impressions"] = True
        run["impressions"] = _handed_over(log, job, "log")
    if log := driver.finish_cascades():
        run["cascades"] = _handed_over(log, job, "cascades.log")
    driver.release()
    return run


def _handed_over(log: Spool, job: Job, suffix: str) -> Spool | Path:
    """Through a file where the worker shares a disk with the study."""
    beside = job.checkpoint
    return log.leave_at(beside.with_name(f"{DRAFT}{job.name}.{suffix}")) if beside else log


def _summary(model: Model, job: Job) -> State:
    view = view_of(model)
    rows = view.records
    inputs = view.inputs
    columns = list(dict.fromkeys(name for row in rows for name in row))
    summary: State = {
        "columns": columns,
        "values": np.array([[row.get(name, np.nan) for name in columns] for row in rows]),
        "counts": [name for name, value in rows[0].items() if isinstance(value, int)],
        "events": view.events,
        "notes": [*inputs.notes, *view.caveats],
        "ended": model.ended,
        "unplayed": view.instant(model.scenario.duration) - model.time,
        "accuracy": inputs.data.accuracy if inputs.data else {},
        "period": {
            "bounds": job.period,
            "founders": {side: view.population(side).founders for side in SIDES},
            **view.period_summary,
        },
    }
    if view.items.are_posts:
        summary["posts"] = True
    if draws_a_sample(model.scenario):
        summary["survey"] = sampling_error(model.scenario, inputs, model.replicate)
    if job.draw:
        summary["calibration"] = {"settings": job.draw.settings, "places": job.draw.places}
    if resemblance := view.resemblance:
        summary["resemblance"] = resemblance
    if inputs.fitted:
        errors = drawn_errors(model.scenario, inputs, model.replicate)
        summary["fit_errors"] = {key: errors[key] for key in model.scenario.data.drawn}
        summary["fit_caveats"] = inputs.fitted["caveats"]
    return summary
