"""Running whatever a calibration's folder still lacks. Each wave is a study for the study runner.

The settings of a wave follow from the seed and the runs before it. So the finished runs are all that an
interrupted calibration needs, and neither the workers nor an interruption changes its course.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from threadpoolctl import threadpool_limits

from abm.analysis.calibration import conclusions
from abm.analysis.calibration.matching import Match, Tried
from abm.analysis.calibration.tempering import spread_evenly, temper
from abm.arrays import Floats, State
from abm.errors import InputError
from abm.run.inputs import InputCache
from abm.run.memory import check_memory
from abm.scenarios.calibration.calibration_keys import Quantity
from abm.scenarios.calibration.calibration_problem import Problem
from abm.scenarios.calibration.calibration_record import Finding, conclude, describe_calibration
from abm.scenarios.calibration.waves import NO_VALUE, Outcomes, WaveRunner
from abm.scenarios.running import sources
from abm.scenarios.running.folder_work import FolderWork, progress_bar
from abm.scenarios.running.reuse import nearly_equal
from abm.scenarios.study.design import with_off
from abm.settings.code import stored
from abm.settings.theories import THEORIES
from abm.storage.calibration_file import FILE, read_calibration, write_calibration
from abm.storage.files import is_empty, replacing

SCENARIO = "scenario.toml"
_WAVES = "waves"
"""It holds a result folder for each wave, and is removed once calibration.json is written."""
_IDENTITY = f"{_WAVES}/identity.txt"
_ACCEPTED = 1000
_PARTICLES_FOR_A_WAVE = 400
_POWER_FOR_A_WAVE = 0.25
"""A wave is twice as wide as the settings accepted so far, so that the emulators know their surroundings."""
_FEWEST_SUCCESSES = 10
_REPLICATES = 30
"""For the study in scenario.toml, unless the scenario asks for more than one."""


class CalibrationRunner(FolderWork):
    """Runs one calibration into one folder. `workers` is a number of cores, `scheduler` a Dask cluster."""

    noun = "calibration"
    kept = "Finished runs"

    def __init__(
        self,
        problem: Problem,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> None:
        super().__init__()
        inputs = InputCache()
        self._problem = problem
        self._progress = progress
        self._options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": progress}
        self._options |= {"inputs": inputs, "remarks": self.remarks}
        self._record = describe_calibration(problem, inputs)
        problem.check_quantities(inputs)
        if not scheduler:
            for scenario in problem.checked.extremes:
                check_memory(scenario, inputs.load(scenario))
        # What a study would refuse is refused now.
        self._wave_runner(0, problem.targets, dict.fromkeys(problem.theories, self._first_wave()[:1]))

    def refusal(self, folder: Path) -> str | None:
        if is_empty(folder):
            return None
        try:
            if (folder / FILE).exists():
                identity = read_calibration(folder / FILE)["identity"]
            elif [each.name for each in folder.glob("[!.]*")] == [_WAVES] and is_empty(folder / _WAVES):
                return None
            else:
                identity = (folder / _IDENTITY).read_text("utf-8", errors="replace")
        except (InputError, OSError):
            return f"holds files that are not a calibration of this version, or a damaged {FILE}"
        return None if identity == self._record["identity"] else "holds a different calibration"

    def warnings(self) -> list[str]:
        return list(self._record["warnings"])

    def complete(self, folder: Path) -> None:
        self._folder = folder
        with sources.own_changes(self._problem.code, self._record["sources"]):
            if (folder / FILE).exists():
                record = read_calibration(folder / FILE)
                self._check_own_code(record)
                self.remarks.say(f"Reusing the finished calibration in {folder}.")
            else:
                with replacing(folder / _IDENTITY) as draft:
                    draft.write_text(self._record["identity"], "utf-8")
                found = self._calibrate()
                record = found | self._record
                write_calibration(folder / FILE, json.loads(json.dumps(record)))
        shutil.rmtree(folder / _WAVES, ignore_errors=True)
        if record["central"] and not (folder / SCENARIO).exists():  # which its user may have edited
            with replacing(folder / SCENARIO) as draft:
                draft.write_text(self._scenario_text(record), "utf-8")

    def _calibrate(self) -> State:
        problem = self._problem
        keys = len(problem.ranges)
        count = problem.settings.settings_in_a_wave
        shares = dict.fromkeys(problem.theories, self._first_wave())
        tried = dict.fromkeys(shares, Tried(np.zeros((0, keys)), np.zeros((0, 2, len(problem.targets)))))
        causes: dict[str, list[str]] = {name: [] for name in shares}
        for wave in range(1, problem.settings.waves + 1):
            for name, found in self._run_wave(wave, problem.targets, shares).items():
                tried[name] = Tried(
                    np.vstack([tried[name].shares, shares[name]]),
                    np.vstack([tried[name].outcomes, found.values]),
                )
                causes[name] += found.causes
                self._check_successes(name, tried[name], causes[name])
            self._record.setdefault("probe", _probe(tried))
            matches = {}
            for name in self._with_a_bar("Emulating"):
                matches[name] = match = Match(problem.goals, tried[name], problem.features)
                if wave < problem.settings.waves:
                    particles = max(count, _PARTICLES_FOR_A_WAVE)
                    cloud = temper(
                        match.log_likelihood, particles, keys, self._generator(wave), _POWER_FOR_A_WAVE
                    )
                    shares[name] = cloud.shares[:count]
        findings = {}
        for name in self._with_a_bar("Drawing the accepted settings"):
            findings[name] = self._finding(name, matches[name], tried[name], causes[name])
        return conclude(problem, self._confirmed(findings, matches))

    def _first_wave(self) -> Floats:
        problem = self._problem
        return spread_evenly(problem.settings.settings_in_a_wave, len(problem.ranges), self._generator(0))

    def _generator(self, wave: int) -> np.random.Generator:
        """The same under every theory, so that none depends on which others there are."""
        return np.random.default_rng([self._problem.design.scenario.seed, wave])

    def _with_a_bar(self, doing: str) -> Iterator[str]:
        """The theories, one by one. Sums run on one thread meanwhile, so that their order is fixed."""
        with threadpool_limits(1), progress_bar(self._progress) as bar:
            yield from bar.track(self._problem.theories, description=doing)

    def _check_successes(self, theory: str, tried: Tried, causes: list[str]) -> None:
        successes = int(tried.succeeded.sum())
        if successes < _FEWEST_SUCCESSES:
            under = f" under {theory}" if theory else ""
            raise InputError(
                f"Only {successes} of the {len(tried.shares)} settings tried{under} gave a value for every "
                f"target, which is too few. Narrow the ranges. {causes[0] if causes else NO_VALUE}"
            )

    def _finding(self, theory: str, match: Match, tried: Tried, causes: list[str]) -> Finding:
        problem = self._problem
        generator = self._generator(problem.settings.waves)
        cloud = temper(match.log_likelihood, _ACCEPTED, len(problem.ranges), generator)
        possible = [not problem.fault(problem.point(each), theory) for each in cloud.shares]
        closest = cloud.shares[possible] if any(possible) else tried.shares[tried.succeeded]
        return Finding(
            tried, causes, conclusions.verdicts(match, closest, generator), closest, cloud.log_evidence
        )

    def _confirmed(self, findings: Mapping[str, Finding], matches: Mapping[str, Match]) -> dict[str, Finding]:
        """With fresh runs of the closest settings.

        Predictions are run only if some theory meets the targets.
        """
        problem = self._problem
        quantities = list(problem.targets)
        if any(set(each.verdicts) == {conclusions.MET} for each in findings.values()):
            quantities += problem.predictions
        rows = np.arange(problem.settings.fresh)
        shares = {name: each.closest[rows % len(each.closest)] for name, each in findings.items()}
        confirmed = {}
        for name, found in self._run_wave(problem.settings.waves + 1, quantities, shares).items():
            fresh = Tried(shares[name], found.values)
            share = conclusions.share_confirmed(matches[name], fresh)
            confirmed[name] = findings[name]._replace(fresh=fresh, confirmed=share)
        return confirmed

    def _wave_runner(
        self, number: int, quantities: Sequence[Quantity], shares: Mapping[str, Floats]
    ) -> WaveRunner:
        points = {name: [self._problem.point(each) for each in own] for name, own in shares.items()}
        return WaveRunner(self._problem, quantities, points, number, **self._options)

    def _run_wave(
        self, number: int, quantities: Sequence[Quantity], shares: Mapping[str, Floats], place: str = ""
    ) -> dict[str, Outcomes]:
        waves = self._problem.settings.waves
        runner = self._wave_runner(number, quantities, shares)
        runner.doing = f"Wave {number} of {waves}" if number <= waves else "Checking on fresh runs"
        folder = self._folder / _WAVES / (place or str(number))
        if runner.refusal(folder):  # as after a move to a machine that rounds otherwise
            self.remarks.say(f"The runs in {folder} are of other settings, so that wave is made again.")
            shutil.rmtree(folder)
        outcomes = runner.outcomes(folder)
        of_runs = runner.manifest["sources"]
        if of_runs and self._record["sources"]:
            sources.add_sources(self._record["sources"], of_runs["files"], of_runs["reads"])
        return outcomes

    def _check_own_code(self, earlier: State) -> None:
        """Make the first setting again if the user's files are unchanged, and else the whole calibration."""
        if not self._problem.code:
            return
        shutil.rmtree(self._folder / _WAVES, ignore_errors=True)
        if sources.unchanged(earlier["sources"], self._record["sources"]):
            first = dict.fromkeys(self._problem.theories, self._first_wave()[:1])
            again = self._run_wave(1, self._problem.targets, first, "check")
            tried = {name: Tried(first[name], found.values) for name, found in again.items()}
            is_same = nearly_equal(*(np.array(each, float) for each in (earlier["probe"], _probe(tried))))
        else:
            self.remarks.say(
                "Your code or what it reads may have changed, so it is calibrated again as a check."
            )
            is_same = json.loads(json.dumps(self._calibrate()["theories"])) == earlier["theories"]
        if not is_same:
            shutil.rmtree(self._folder / _WAVES, ignore_errors=True)
            cause = "your code, a value that it reads or a package has changed"
            raise self.refused(self._folder, f"holds a different calibration: {cause}")

    def _scenario_text(self, record: State) -> str:
        """The theories that the targets allow come in the order of their weights."""
        allowed = sorted(
            (each for each in record["theories"] if each["allowed"]), key=lambda each: -each["weight"]
        )
        tree = self._problem.calibrated(record["central"], [each["name"] for each in allowed])
        if tree.get("replicates", 1) == 1:
            tree["replicates"] = _REPLICATES
        tree.setdefault("data", {}).update(calibration=FILE, calibrated=list(record["central"]))
        if "theories" in tree and tree["theories"].keys() <= THEORIES.keys():
            tree["theories"] = list(tree["theories"])
        opening = (
            "# Each replicate draws the keys in data.calibrated, together, from the settings that the\n"
            "# calibration accepted. Their values here are one such setting. Add arms to make it a study.\n"
        )
        return opening + tomli_w.dumps(with_off(stored(tree)))


def _probe(tried: Mapping[str, Tried]) -> list[float | None]:
    """The outcomes of the very first setting, by which a change in the user's code can show."""
    values = np.ravel([each.outcomes[0] for each in tried.values()])
    return [float(value) if np.isfinite(value) else None for value in values]
