"""Running whatever a search's folder still lacks. Each batch of trials is a study for the study runner."""

import math
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from abm.analysis.folder import ResultFolder
from abm.analysis.search_goals import Trials, goals_in, judged_values
from abm.arrays import State
from abm.errors import InputError
from abm.run.catalogue import STOCK_COLUMNS
from abm.run.inputs import InputCache
from abm.run.memory import check_memory
from abm.scenarios.running import reuse, sources
from abm.scenarios.running.folder_work import FolderWork, progress_bar
from abm.scenarios.running.recorded_columns import check_measures, columns_of
from abm.scenarios.running.runner import Runner
from abm.scenarios.search.candidates import Candidates
from abm.scenarios.search.proposals import load_optuna, propose
from abm.scenarios.search.search_record import describe_search
from abm.scenarios.study.checked_ranges import Point
from abm.scenarios.study.design import Design, as_given
from abm.storage.files import is_empty, replacing
from abm.storage.results import Store, run_numbers
from abm.storage.search_file import read_search, write_search
from abm.visualizations.words.prose import counted

_RUNNING = "running"
"""The result folder of the batch under way. It is removed once search.json has the batch's means."""
_CORRECTED = "its summaries have since been corrected, and old ones are never mixed with new"


class SearchRunner(FolderWork):
    """Runs one search into one folder. `workers` is a number of cores, `scheduler` a Dask cluster."""

    noun = "search"
    kept = "Finished trials"

    def __init__(
        self,
        candidates: Candidates,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> None:
        super().__init__()
        self._inputs = InputCache()
        self._record = describe_search(candidates, self._inputs, load_optuna().__version__)
        self._candidates = candidates
        self._settings = candidates.settings
        self._workers = workers
        self._scheduler = scheduler
        self._progress = progress
        self._control = candidates.study({}, control=True, replicates=candidates.design.replicates)
        self._runner(self._control, progress=False)  # what a study would refuse is refused now
        self._count = int(min(self._settings.trials, candidates.size))
        self._check_measures()
        self.any_failed = False
        """Whether a trial or a fresh run has failed."""

    def refusal(self, folder: Path) -> str | None:
        if is_empty(folder):
            return None
        try:
            earlier = read_search(folder)
        except InputError:
            return "holds files that are not a search of this version, or a damaged search.json"
        different = earlier["identity"] != self._record["identity"] and earlier["trials"]
        return "holds a different search" if different else None

    def warnings(self) -> list[str]:
        return list(self._record["warnings"])

    def complete(self, folder: Path) -> None:
        """Make the missing trials, and the runs on fresh seeds."""
        self._folder = folder
        if is_empty(folder):
            write_search(folder, self._record)
        else:
            self._resume(read_search(folder))
        self._run_control()
        self._run_trials()
        self._confirm(Trials(self._record, self._count))

    # Before the first run

    def _check_measures(self) -> None:
        candidates = self._candidates
        settings = self._settings
        if not self._scheduler:
            for scenario in candidates.extremes:
                check_memory(scenario, self._inputs.load(scenario))
        control = columns_of(self._control._cells[0].scenario, self._inputs)
        varied = candidates.extremes[-1].with_settings(candidates.measured)
        columns = list(dict.fromkeys([*control, *columns_of(varied, self._inputs)]))
        for key in ("minimize", "maximize", "constraints"):
            check_measures(f"search.{key}", getattr(settings, key), columns)

    def _resume(self, earlier: State) -> None:
        record = self._record
        if not earlier["trials"]:
            return
        checked = ""
        if not earlier["counts_period"]:
            self.remarks.say(
                "How runs are summarized has been corrected since this search began, so it is checked."
            )
            self._check_trials(earlier, list(enumerate(earlier["trials"], 1)), _CORRECTED)
        elif self._candidates.code:
            checked = self._check_own_code(earlier)
        if len(earlier["trials"]) >= self._count or record["versions"][0] in earlier["versions"]:
            record["versions"] = []
        record["versions"] = earlier["versions"] + record["versions"]
        record |= {key: earlier[key] for key in ("control", "trials", "conclusion")}
        reused = counted(min(len(earlier["trials"]), self._count), "finished trial")
        self.remarks.say(f"Reusing {reused} in {self._folder}.{checked}")

    def _check_own_code(self, earlier: State) -> str:
        """Make the control and stored trials again: the last if the user's files are unchanged, else all."""
        numbered = list(enumerate(earlier["trials"], 1))
        if sources.unchanged(earlier["sources"], self._record["sources"]):
            numbered = numbered[-1:]
            self._record["sources"] = earlier["sources"]
        else:
            self.remarks.say(
                f"Your code or what it reads may have changed, so {counted(len(numbered), 'trial')} will "
                "run again."
            )
        self._check_trials(earlier, numbered, "your code, a value that it reads or a package has changed")
        return f" As a check, your code made {len(numbered):,} again, and gave the same numbers."

    def _check_trials(self, earlier: State, numbered: list[tuple[int, State]], cause: str) -> None:
        """Refuse the folder, for this `cause`, unless the control and these trials come out as stored."""
        control = self._means(self._control, anew=True)[0]
        self._compare("The control", earlier["control"], control["means"], cause)
        for start in range(0, len(numbered), self._settings.batch):
            batch = numbered[start : start + self._settings.batch]
            again = self._try({number: entry["settings"] for number, entry in batch}, anew=True)
            for (number, entry), new in zip(batch, again, strict=True):
                self._compare(f"Trial {number}", entry["means"], new["means"], cause)

    def _compare(self, name: str, old: State, new: State, cause: str) -> None:
        if not all(reuse.nearly_equal(*(np.array(each[key], float) for each in (old, new))) for key in old):
            shutil.rmtree(self._folder / _RUNNING, ignore_errors=True)
            raise InputError(
                f"{self._folder} holds a different search. {name} was made again as a check, and it gives "
                f"other numbers: {cause}. The finished trials were left as they are. Choose another folder."
            )

    # The trials

    def _run_control(self) -> None:
        if self._record["control"]:
            return
        (control,) = self._means(self._control)
        if control["failure"]:
            raise InputError(f"The control failed, so the search cannot start: {control['failure']}")
        for goal in goals_in(self._record, "constraints"):
            if goal.relative and not all((mean or 0) > 0 for mean in control["means"][goal.measure]):
                raise InputError(
                    f"search.constraints.{goal.measure}: the control's mean is missing, zero or negative, so "
                    'a multiple of it is no useful bound. Give a bound without of = "control".'
                )
        self._record["control"] = control["means"]

    def _run_trials(self) -> None:
        done = self._record["trials"]
        size = self._settings.batch
        ranges = self._candidates.ranges
        with progress_bar(self._progress and len(done) < self._count) as bar:
            task = bar.add_task("Trying policies", total=self._count, completed=len(done))
            while len(done) < self._count:
                # From the start of the batch, so that a search that was extended equals one that was not.
                start = len(done) - len(done) % size
                known = Trials(self._record, start)
                wanted = min(size, self._count - start)
                points = dict(enumerate(propose(ranges, known, self._record["seed"], wanted), start + 1))
                done += self._try({number: point for number, point in points.items() if number > len(done)})
                write_search(self._folder, self._record)
                bar.update(task, completed=len(done))
        shutil.rmtree(self._folder / _RUNNING, ignore_errors=True)

    def _try(self, points: Mapping[int, Point], *, anew: bool = False) -> list[State]:
        """An entry of search.json for each trial, by its number."""
        faults = {number: self._candidates.checked.fault(point) for number, point in points.items()}
        arms = {f"trial-{number}": point for number, point in points.items() if not faults[number]}
        study = self._candidates.study(arms, replicates=self._record["replicates"])
        found = iter(self._means(study, anew=anew) if arms else ())
        entries = []
        for number, point in points.items():
            fault = faults[number]
            entries.append({"settings": point} | (self._failed(fault) if fault else next(found)))
        return entries

    def _means(self, study: Design, *, anew: bool = False) -> list[State]:
        """For each arm, each measure's `means` by theory, and any `failure`.

        A mean is None if any run lacks a value, since leaving out the platforms that emptied would flatter.
        """
        folder = self._folder / _RUNNING
        runner = self._runner(study, progress=False)
        # Most of a small run's time goes to its records, so a trial records only what the search needs.
        if not self._candidates.code:  # which might read the records
            averaged = [name for name, how in self._record["summaries"].items() if how == "time_mean"]
            runner.only = tuple(name for name in averaged if not STOCK_COLUMNS.counts_visits(name))
        if anew or runner.refusal(folder):
            shutil.rmtree(folder, ignore_errors=True)
        failures = runner.run_despite_failures(folder, self.noun)
        if runner.manifest["sources"] and self._record["sources"]:
            of_runs = runner.manifest["sources"]
            sources.add_sources(self._record["sources"], of_runs["files"], of_runs["reads"])
        arms = len(study.arms)
        entries = []
        data = ResultFolder(folder) if Store(folder).finished() else None
        for arm in range(arms):
            causes = [cause for name, cause in sorted(failures.items()) if run_numbers(name)[0] % arms == arm]
            if causes or data is None:
                entries.append(self._failed(causes[0]))
                continue
            means = {
                name: judged_values(data, name, summary)[arm::arms].mean(1).tolist()
                for name, summary in self._record["summaries"].items()
            }
            stored = {name: [x if math.isfinite(x) else None for x in each] for name, each in means.items()}
            entries.append({"means": stored, "failure": None})
        return entries

    def _failed(self, cause: str) -> State:
        theories = max(1, len(self._record["theories"]))
        return {"means": {name: [None] * theories for name in self._record["summaries"]}, "failure": cause}

    def _runner(self, study: Design, *, progress: bool) -> Runner:
        runner = Runner(
            study, self._workers, self._scheduler, progress, inputs=self._inputs, remarks=self.remarks
        )
        if len(study.arms) > 2 or study.arms[0] != self._candidates.control:
            runner.manifest["idle_settings"] = []  # among many trials, some will always have an idle key
        return runner

    # On fresh seeds

    def _confirm(self, trials: Trials) -> None:
        if not trials.measured.any():
            causes = list(dict.fromkeys(each["failure"] for each in trials.entries if each["failure"]))
            lacking = "A run had no value for an objective or a constraint, as when the platform empties."
            raise InputError("\n".join(["No trial could be judged.", *(causes[:3] or [lacking])]))
        feasible = bool(trials.feasible.any())
        curve = trials.spread_over_front()
        answer = curve if feasible and len(trials.objectives) > 1 else [trials.best]
        name = "best" if feasible else "closest"
        arms = {n: name if len(answer) == 1 else f"trial-{n}" for n in answer}
        study, first = self._run_fresh(trials, arms)
        others = {n: f"trial-{n}" for n in curve if n not in answer}
        studies = [first]
        if others:
            studies.append(self._run_fresh(trials, others)[1])
        if feasible:
            with replacing(self._folder / "best.toml") as draft:
                draft.write_text(
                    f"# The control against what a search found, on fresh seeds.\n{as_given(study)}", "utf-8"
                )
        else:  # an earlier run with more trials may have left one
            (self._folder / "best.toml").unlink(missing_ok=True)
        self._record["conclusion"] = {"trials": len(trials), "best": trials.best, "studies": studies}
        write_search(self._folder, self._record)

    def _run_fresh(self, trials: Trials, names: Mapping[int, str]) -> tuple[Design, State]:
        """A study of the control against these trials on another seed, and its entry in search.json."""
        candidates = self._candidates
        record = self._record
        arms = {n: f"{name}-found" if name == candidates.control else name for n, name in names.items()}
        study = candidates.study(
            {arm: trials.entries[number - 1]["settings"] for number, arm in arms.items()},
            control=True,
            seed=(record["seed"] + 1) % 2**63,
            replicates=self._settings.fresh_replicates or max(10, 3 * record["replicates"]),
            focus=list(dict.fromkeys([*record["summaries"], *candidates.design._plan.focus])),
        )
        runner = self._runner(study, progress=self._progress)
        # Named after the study, so that a longer search with another winner overwrites nothing.
        folder = f"fresh/{runner.manifest['identity'][:8]}"
        runner.run(self._folder / folder)
        self.any_failed |= bool(runner.manifest["failures"] or any(x["failure"] for x in trials.entries))
        return study, {"folder": folder, "trials": list(arms)}
