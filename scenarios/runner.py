"""Running whatever a result folder still lacks."""

import itertools
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from abm.arrays import State
from abm.errors import InputError
from abm.inputs import Inputs, checksum, input_files, input_settings, load_inputs
from abm.limits import check_memory
from abm.scenarios import workers as spread
from abm.scenarios.design import Design
from abm.scenarios.identity import digest, run_identity
from abm.scenarios.job import Job
from abm.scenarios.sampling import unit_sample
from abm.scenarios.store import Store, run_name
from abm.settings.code import stored

_PACKAGES = ("dualdrift", "mesa", "numba", "numpy", "scipy", "torch")


def describe_study(design: Design) -> State:
    """The manifest. Cells of one arm with the same settings share their runs."""
    cells, plan = design._cells, design._plan
    paths = {path: key for cell in cells for key, path in input_files(cell.scenario).items()}
    checksums = {path: checksum(key, path) for path, key in paths.items()}
    identities = [(cell.arm, run_identity(cell.scenario, checksums)) for cell in cells]
    first: dict[tuple[str, str], int] = {}
    entries = [
        {
            "arm": cell.arm,
            "point": stored(cell.point),
            "runs": first.setdefault(same, n),
            "control": cell.control,
            "interventions": len(cell.scenario.interventions),
        }
        for n, (cell, same) in enumerate(zip(cells, identities, strict=True))
    ]
    analysis = plan.sensitivity
    return {
        "identity": digest([plan.varied, identities]),
        "name": design.scenario.name,
        "replicates": plan.replicates,
        "focus": plan.focus,
        "changed": design._toml(defaults=False),
        "keys": plan.varied,
        "cells": entries,
        "sensitivity": analysis
        and {"method": analysis.method, "sample": unit_sample(analysis, design.scenario.seed).tolist()},
        "checksums": {str(path): value for path, value in checksums.items()},
        "versions": [_versions()],
        "failures": {},
    }


def free_folder(stem: str, manifest: State) -> Path:
    """The first of results/STEM, results/STEM-2, … that is new or holds this study."""
    stem = re.sub(r"\W+", "-", stem).strip("-")[:60] or "study"
    if Path("results").is_file():
        raise InputError("There is a file named results here. Choose a folder with --out.")
    folders = (Path("results", f"{stem}-{n}" if n > 1 else stem) for n in range(1, 10_000))
    return next(
        (each for each in folders if not Store(each).refusal(manifest["identity"])), Path("results", stem)
    )


def run_missing(
    design: Design, manifest: State, store: Store, workers: int | None, scheduler: str | None, progress: bool
) -> None:
    if workers is not None and (workers < 1 or scheduler):
        raise InputError("Give either a number of workers, at least 1, or a scheduler.")
    if refusal := store.refusal(manifest["identity"]):
        raise InputError(f"{store.folder} {refusal}. It was left as it is: choose another folder.")
    finished, numbers = store.finished(), sorted({entry["runs"] for entry in manifest["cells"]})
    jobs = [
        Job(name, design._cells[number].scenario, replicate, store.checkpoint(name))
        for replicate, number in itertools.product(range(design.replicates), numbers)
        if (name := run_name(number, replicate)) not in finished
    ]
    if finished:
        earlier = store.manifest()["versions"]
        manifest["versions"] = earlier + [
            each for each in manifest["versions"] if jobs and each not in earlier
        ]
    total = design.replicates * len(numbers)
    with ExitStack() as stack:
        bar = stack.enter_context(_progress(progress))
        client = stack.enter_context(spread.connect(scheduler)) if scheduler and jobs else None
        work = _with_inputs(jobs, bar)
        cores = workers or joblib.cpu_count()
        distinct = {id(job.scenario): (job.scenario, inputs) for job, inputs in ([] if client else work)}
        at_once = min(cores, len(work), *(check_memory(*each) for each in distinct.values()))
        store.claim(manifest, design.toml())
        done = total - len(jobs)
        task = bar.add_task("Running", total=total, completed=done)
        if client:
            outcomes = spread.on_cluster(work, client)
        elif at_once > 1:
            outcomes = spread.on_cores(work, at_once)
        else:
            outcomes = spread.in_this_process(
                work, cores, lambda share: bar.update(task, completed=done + share)
            )
        for name, outcome in stack.enter_context(closing(outcomes)):  # type: ignore[type-var]
            if isinstance(outcome, str):
                manifest["failures"][name] = outcome
            else:
                store.put(name, outcome)
            done += 1
            bar.update(task, completed=done)
    if manifest["failures"]:
        store.write_manifest(manifest)
    if len(manifest["failures"]) == total:
        causes = list(dict.fromkeys(manifest["failures"].values()))
        raise InputError("\n".join(["Every run failed."] * (total > 1) + causes[:3]))


def _with_inputs(jobs: list[Job], bar: Progress) -> list[spread.Work]:
    """Files are read, and starting vectors fitted, once for all the runs that share them."""
    loaded: dict[Any, Inputs] = {}
    for job in jobs:
        if (key := input_settings(job.scenario)) not in loaded:
            task = bar.add_task("Reading the data and fitting the start", total=None)
            loaded[key] = load_inputs(job.scenario)
            bar.remove_task(task)
    return [(job, loaded[input_settings(job.scenario)]) for job in jobs]


@contextmanager
def _progress(wanted: bool) -> Iterator[Progress]:
    console = Console(stderr=True)
    shown = wanted and (console.is_terminal or console.is_jupyter)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not shown)
    with bar if shown else ExitStack():
        yield bar


@cache
def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found
