"""Running a whole study: its own runs and, with `robustness`, those at other values of its assumptions."""

import copy
from pathlib import Path
from typing import Any

from abm.analysis.findings import Findings
from abm.analysis.folder import ResultFolder
from abm.run.inputs import InputCache
from abm.scenarios.running.identity import digest
from abm.scenarios.running.job import Job
from abm.scenarios.running.runner import Runner
from abm.scenarios.study.assumptions import Assumptions
from abm.scenarios.study.design import Cell, Design
from abm.storage.results import Store, run_numbers

_FIRST_REPLICATE = 2 * 10**9
"""No setting shares its random draws with the study itself."""


class StudyRunner(Runner):
    def __init__(
        self,
        design: Design,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> None:
        inputs = InputCache()
        super().__init__(design, workers, scheduler, progress, inputs=inputs)
        self._options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": progress}
        self._options |= {"inputs": inputs, "remarks": self.remarks}
        self._assumptions = assumptions = Assumptions(design) if design._plan.robustness else None
        self.manifest["robustness"] = assumptions and {
            "ranges": {key: each.stored() for key, each in assumptions.ranges.items()},
            "left_alone": assumptions.left_alone,
            "settings": assumptions.settings,
            "faults": assumptions.faults,
            "folder": None,
        }

    def complete(self, folder: Path) -> None:
        super().complete(folder)
        if self._assumptions is None:
            return
        findings = Findings(ResultFolder(folder))
        summary = findings.summary_shown(findings.lead)
        repeats = _Repeats(self.design, self._assumptions, findings.lead, summary, **self._options)
        place = f"robustness/{repeats.manifest['identity'][:12]}"
        self.manifest["robustness"] |= {"folder": place, "measure": findings.lead, "summary": summary}
        Store(folder).write_manifest(self.manifest)
        repeats.run_despite_failures(folder / place, "check of robustness")


class _Repeats(Runner):
    """The study again, with settings of its own for each pair of replicates. It judges one measure."""

    def __init__(
        self, design: Design, assumptions: Assumptions, measure: str, summary: str, **options: Any
    ) -> None:
        repeated = copy.copy(design)
        changes = {"replicates": 2 * len(assumptions.settings), "robustness": None}
        repeated._plan = design._plan.model_copy(update=changes)
        super().__init__(repeated, **options)
        self._assumptions = assumptions
        self._is_final = summary == "final"
        ranges = [(key, each.stored()) for key, each in assumptions.ranges.items()]
        self.manifest["identity"] = digest([self.manifest["identity"], ranges, measure, summary])
        self.manifest["idle_settings"] = []
        self.doing = "Varying the assumptions"
        if not self._code:  # which might read the records
            self.only = (measure,)

    def run_names(self) -> list[str]:
        faults = self._assumptions.faults
        return [name for name in super().run_names() if not faults[run_numbers(name)[1] // 2]]

    def _job_of(self, name: str, cell: Cell, replicate: int) -> Job:
        period = self.design._period
        scenario, _ = self.design._run_of(cell, _FIRST_REPLICATE + replicate)
        changes = dict(self._assumptions.settings[replicate // 2])
        if self.only:
            changes |= {"record.snapshots": 0, "record.graphs": None, "record.impressions": False}
            if self._is_final:
                changes["record.every"] = period.end or changes.get("duration", scenario.duration)
        return Job(
            name, scenario.with_settings(changes), _FIRST_REPLICATE + replicate, period, only=self.only
        )
