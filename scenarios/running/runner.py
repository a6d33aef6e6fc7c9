"""Running whatever a result folder still lacks."""

import itertools
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.run.inputs import InputCache
from abm.run.memory import check_disk, check_memory, impressions_logged
from abm.scenarios.running import reuse, sources
from abm.scenarios.running import workers as spread
from abm.scenarios.running.folder_work import FolderWork, Remarks, progress_bar
from abm.scenarios.running.job import Job, Outcome
from abm.scenarios.running.manifest import code_of, describe_study
from abm.scenarios.running.outside_reads import UNKNOWN
from abm.scenarios.study.design import Cell, Design
from abm.scenarios.study.idle_keys import check_sweep_has_effect
from abm.storage.files import DRAFT, is_empty
from abm.storage.results import Store, run_name, run_numbers
from abm.visualizations.words.prose import counted


class Runner(FolderWork):
    """Runs one study into one folder. `workers` is a number of cores, `scheduler` a Dask cluster.

    Runners that share their `inputs` and `remarks` read no file twice, and repeat no remark.
    """

    noun = "study"
    kept = "Finished runs"
    drafts = (f"{DRAFT}*", f"runs/**/{DRAFT}*")

    def __init__(
        self,
        design: Design,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
        *,
        inputs: InputCache | None = None,
        remarks: Remarks | None = None,
    ) -> None:
        super().__init__(remarks)
        if workers is not None and (workers < 1 or scheduler):
            raise InputError("Give either a number of workers, at least 1, or a scheduler.")
        check_sweep_has_effect(design)
        self.design = design
        self._inputs = InputCache() if inputs is None else inputs
        self.manifest = describe_study(design, self._inputs)
        self._code = code_of(design) if self.manifest["sources"] else {}
        self.only: tuple[str, ...] | None = None
        """If set, the only measures that are recorded between a run's start and its end."""
        self.doing = "Running"
        """What stands before the progress bar."""
        self._cores = workers or joblib.cpu_count()
        self._scheduler = scheduler
        self._progress = progress

    def refusal(self, folder: Path) -> str | None:
        return reuse.refusal(Store(folder), self.design, self.manifest)

    def warnings(self) -> list[str]:
        return list(self.manifest["idle_settings"][:5])

    def complete(self, folder: Path) -> None:
        store = Store(folder)
        with sources.own_changes(self._code, self.manifest["sources"]):
            self._run_missing(store, self._reusable(store))

    def run_despite_failures(self, folder: Path, work: str) -> dict[str, str]:
        """For a part of some larger `work`: the cause of each failed run, even if all fail.

        A failure that another machine might not have stops that work.
        """
        failures: dict[str, str] = self.manifest["failures"]
        try:
            self.run(folder)
        except InputError:
            if len(failures) < len(self.run_names()):
                raise
        for cause in failures.values():
            if cause.startswith(spread.NOT_THE_RUNS_FAULT):
                raise InputError(
                    f"A run was lost. {cause} The {work} stopped, so that its answer does not depend on the "
                    "machine. What is finished is kept: run it again, perhaps with fewer workers."
                )
        return failures

    def _reusable(self, store: Store) -> set[str]:
        """The stored runs that this study would make again just as they are."""
        manifest = self.manifest
        finished = store.finished()
        try:
            earlier = manifest if is_empty(store.folder) else store.manifest()
        except Damaged:
            self.remarks.say(f"{store.folder / 'manifest.json'} was damaged, and is written anew.")
            earlier = manifest | {"sources": None}
        if finished or store.under_way() - earlier["failures"].keys():
            manifest["unstamped"] = earlier["unstamped"]
        store.expect(manifest)
        uncounted = set()
        for name in sorted(finished):
            try:
                if not store.counts_the_period(store.get(name, "summary")):
                    uncounted.add(name)
            except Damaged:
                self.remarks.say(f"The file of run {name} is damaged, so that run is made again.")
                finished.remove(name)
        unchanged = sources.unchanged(earlier["sources"], manifest["sources"])
        checked = self._check_own_code(store, finished, unchanged)
        finished -= uncounted
        self._say_what_is_kept(store, finished, uncounted, earlier, checked)
        if unchanged:
            manifest["sources"] = earlier["sources"]  # with what only the runs imported and read
        if finished:
            new = [each for each in manifest["versions"] if each not in earlier["versions"]]
            makes_runs = not finished.issuperset(self.run_names())
            manifest["versions"] = earlier["versions"] + new if makes_runs else earlier["versions"]
        return finished

    def _check_own_code(self, store: Store, finished: set[str], unchanged: bool) -> int:
        """Make stored runs again: one of each arm if nothing shows a change in the code, and else all.

        Returns their number.
        """
        arms = reuse.with_own_code(self.design, finished)
        names = [arm[-1] for arm in arms] if unchanged else list(itertools.chain(*arms))
        if names and not unchanged:
            self.remarks.say(
                f"Your code or what it reads may have changed, so {_runs(len(names))} will be made again as "
                "a check."
            )
        with closing(self._perform([self._job(name) for name in names], "Checking", 0)) as outcomes:
            for name, outcome in outcomes:
                reuse.check_same(store, name, outcome)
                self._note_sources(outcome)
        if not unchanged:
            for name in itertools.chain(*reuse.with_own_code(self.design, store.under_way())):
                self.remarks.say(
                    f"Run {name} starts again, since your code may have changed after its checkpoint."
                )
                store.checkpoint(name).unlink()
        return len(names)

    def _say_what_is_kept(
        self, store: Store, finished: set[str], uncounted: set[str], earlier: State, checked: int
    ) -> None:
        reused, again = (len(names.intersection(self.run_names())) for names in (finished, uncounted))
        if reused:
            remark = f"Reusing {_runs(reused)} in {store.folder}."
            if checked:
                remark += f" As a check, your code made {checked:,} again, and gave the same numbers."
            self.remarks.say(remark)
        if again and earlier["period"] is None:
            self.remarks.say(
                f"The summaries of measures that count visits have been corrected since {store.folder} "
                f"began, so {_runs(again)} will be made again. The old files stay in runs/, and are no "
                "longer used."
            )
        elif again:
            self.remarks.say(
                f"{_runs(again)} did not count the period that is now judged, and will be made again."
            )

    def _run_missing(self, store: Store, finished: set[str]) -> None:
        manifest = self.manifest
        names = self.run_names()
        jobs = [self._job(name, store) for name in names if name not in finished]

        def ready() -> None:
            logging = [job.scenario for job in jobs if job.scenario.record.impressions]
            rows = sum(impressions_logged(each, self._inputs.load(each)) for each in logging)
            check_disk(rows, store.folder, copies=2)  # in each run's file, and in impressions.parquet
            store.claim(manifest, self.design.toml())

        outcomes = self._perform(jobs, self.doing, len(names) - len(jobs), ready)
        with closing(outcomes):
            for name, outcome in outcomes:
                if isinstance(outcome, str):
                    manifest["failures"][name] = outcome
                    continue
                for remark in outcome.pop("remarks"):
                    self.remarks.say(remark)
                if self._note_sources(outcome):
                    store.write_manifest(manifest)
                store.put(name, outcome)
        if manifest["failures"]:
            store.write_manifest(manifest)
        if len(manifest["failures"]) == len(names):
            causes = list(dict.fromkeys(manifest["failures"].values()))
            lines = ["Every run failed.", *causes[:3]] if len(names) > 1 else causes
            raise InputError("\n".join(lines))

    def run_names(self) -> list[str]:
        numbers = sorted({entry["runs"] for entry in self.manifest["cells"]})
        return [
            run_name(number, replicate) for replicate in range(self.design.replicates) for number in numbers
        ]

    def _job(self, name: str, store: Store | None = None) -> Job:
        number, replicate = run_numbers(name)
        job = self._job_of(name, self.design._cells[number], replicate)
        if store is None:
            return job
        return replace(job, checkpoint=store.checkpoint(name), stamps=store.stamps(name))

    def _job_of(self, name: str, cell: Cell, replicate: int) -> Job:
        scenario, draw = self.design._run_of(cell, replicate)
        return Job(name, scenario, replicate, self.design._period, only=self.only, draw=draw)

    def _note_sources(self, outcome: Any) -> bool:
        """Add to the manifest what a run imported and read. Returns whether any of it was new."""
        imported, reads = outcome.pop("sources"), outcome.pop("reads")
        known = self.manifest["sources"]
        if not known:
            return False
        for path in reads.keys() & known["reads"].keys():
            if UNKNOWN != known["reads"][path] != reads[path]:
                self.remarks.say(
                    f"{path}, which your code reads, has changed since an earlier run. Run the study again "
                    "to check all its runs."
                )
        return sources.add_sources(known, imported, reads)

    def _perform(
        self, jobs: list[Job], title: str, done: int, ready: Callable[[], None] | None = None
    ) -> Generator[tuple[str, Outcome], None, None]:
        """Outcomes as they come. `ready` is called once the inputs are read and the runs fit in memory."""
        with ExitStack() as stack:
            bar = stack.enter_context(progress_bar(self._progress and bool(jobs)))
            client = (
                stack.enter_context(spread.connect(self._scheduler)) if self._scheduler and jobs else None
            )
            scenarios = {id(job.scenario): job.scenario for job in jobs}
            task = bar.add_task("Reading the data and fitting the start", total=None)
            inputs = {key: self._inputs.load(scenario) for key, scenario in scenarios.items()}
            bar.remove_task(task)
            fitting = [] if client else [check_memory(scenarios[key], inputs[key]) for key in scenarios]
            at_once = min(self._cores, len(jobs), *fitting)
            work = [(job, inputs[id(job.scenario)]) for job in jobs]
            if ready:
                ready()
            task = bar.add_task(title, total=done + len(jobs), completed=done)
            if client:
                outcomes = spread.on_cluster(work, client, self.remarks.say)
            elif at_once > 1:
                outcomes = spread.on_cores(work, at_once)
            else:
                outcomes = spread.in_this_process(
                    work, self._cores, lambda share: bar.update(task, completed=done + share)
                )
            for outcome in stack.enter_context(closing(outcomes)):  # type: ignore[type-var]
                yield outcome
                done += 1
                bar.update(task, completed=done)


def _runs(count: int) -> str:
    return counted(count, "finished run")
