"""The contents of calibration.json. Its keys are the stored format."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from abm.analysis.calibration import conclusions
from abm.analysis.calibration.matching import Tried
from abm.analysis.intervals import LEVEL
from abm.arrays import Floats, State
from abm.run.inputs import InputCache
from abm.run.starts.from_calibration import theory_record
from abm.scenarios.calibration.calibration_keys import Quantity
from abm.scenarios.calibration.calibration_problem import Problem
from abm.scenarios.ranges import Range
from abm.scenarios.running.identity import digest
from abm.scenarios.running.manifest import describe_study
from abm.scenarios.running.sources import describe_sources
from abm.scenarios.study.checked_ranges import Point
from abm.scenarios.study.design import as_given

_MOST_CAUSES = 3


class Finding(NamedTuple):
    """What the waves found under one theory."""

    tried: Tried
    causes: list[str]
    """For each setting that gave no value, why not."""
    verdicts: list[str]
    closest: Floats
    """(settings, keys), in shares. They are the accepted ones if every target is met."""
    log_evidence: float
    fresh: Tried | None = None
    """The first of `closest`, run afresh."""
    confirmed: float = 0.0
    """The share of those that met every target."""

    @property
    def is_allowed(self) -> bool:
        return self.confirmed > 0 and all(verdict == conclusions.MET for verdict in self.verdicts)


def describe_calibration(problem: Problem, inputs: InputCache) -> State:
    """What is known before any run. The identity covers all that decides the answer."""
    design, settings = problem.design, problem.settings
    study = describe_study(design, inputs)
    targets = [
        _stored(quantity) | {"value": target.value, "error": target.error}
        for quantity, target in zip(problem.targets, settings.targets, strict=True)
    ]
    asked = {
        "ranges": {key: each.stored() for key, each in problem.ranges.items()},
        "targets": targets,
        "predictions": list(map(_stored, problem.predictions)),
        "waves": settings.waves,
        "samples": settings.settings_in_a_wave,
        "fresh": settings.fresh,
        "period": list(design._period),
    }
    scenario = design.scenario
    return asked | {
        "identity": digest([study["identity"], list(problem.ranges), asked]),
        "name": scenario.name,
        "arms": design.arms,
        "timing": {"timing.unit": scenario.timing.unit, "timing.mode": scenario.timing.mode},
        "measures": study["measures"],
        "can_widen": {key: problem.checked.can_widen(key) for key in problem.ranges},
        "warnings": problem.warnings(),
        "scenario": as_given(design),
        "checksums": study["checksums"],
        "sources": describe_sources(problem.code) if problem.code else None,
        "versions": study["versions"],
    }


def conclude(problem: Problem, findings: Mapping[str, Finding]) -> State:
    """`estimates` pools the allowed theories by their weights. `central` is one accepted setting."""
    weights = conclusions.theory_weights(
        [x.log_evidence if x.is_allowed else None for x in findings.values()]
    )
    weighted = [
        (each, weight) for each, weight in zip(findings.values(), weights, strict=True) if each.is_allowed
    ]
    leading = max(weighted, key=lambda pair: pair[1])[0] if weighted else None
    return {
        "estimates": _estimates(problem, weighted),
        "central": _central(problem, leading.closest) if leading else {},
        "theories": [
            _of_theory(problem, name, finding) | {"weight": weight}
            for (name, finding), weight in zip(findings.items(), weights, strict=True)
        ],
    }


def _of_theory(problem: Problem, name: str, finding: Finding) -> State:
    design = problem.design
    allowed = finding.is_allowed
    points = [problem.point(shares) for shares in finding.closest] if allowed else []
    means = finding.tried.outcomes[finding.tried.succeeded].mean(1)
    targets = [
        _foreseen(problem, finding, number, quantity) | {"verdict": verdict, "tried": _ends(means[:, number])}
        for number, (quantity, verdict) in enumerate(zip(problem.targets, finding.verdicts, strict=True))
    ]
    predicted = enumerate(problem.predictions, len(targets)) if allowed else ()
    return theory_record(name, design._plan.theory_tables, design.scenario) | {
        "allowed": allowed,
        "log_evidence": finding.log_evidence if allowed else None,
        "estimates": _estimates(problem, [(finding, 1.0)] if allowed else []),
        "targets": targets,
        "predictions": [_foreseen(problem, finding, number, quantity) for number, quantity in predicted],
        "confirmed": finding.confirmed,
        "tried": len(finding.tried.shares),
        "failed": int((~finding.tried.succeeded).sum()),
        "causes": [cause for cause, _ in Counter(finding.causes).most_common(_MOST_CAUSES)],
        "accepted": {key: [point[key] for point in points] for key in problem.ranges},
    }


def _foreseen(problem: Problem, finding: Finding, number: int, quantity: Quantity) -> State:
    pairs = finding.fresh.outcomes[:, :, number] if finding.fresh else np.zeros((0, 2))
    found = conclusions.foreseen(pairs, quantity.runs, needs_both=problem.needs_both(quantity))
    figures = dict(zip(("value", "low", "high"), map(_known, found), strict=True))
    return figures | {"lacking": int((~np.isfinite(pairs).all(1)).sum())}


def _estimates(problem: Problem, weighted: Sequence[tuple[Finding, float]]) -> State:
    if not weighted:
        nothing = {"value": None, "low": None, "high": None, "status": conclusions.UNMET}
        return dict.fromkeys(problem.ranges, nothing)
    shares = np.vstack([finding.closest for finding, _ in weighted])
    weights = np.concatenate([np.full(len(x.closest), weight / len(x.closest)) for x, weight in weighted])
    estimates = {}
    for (key, given), column in zip(problem.ranges.items(), shares.T, strict=True):
        estimates[key] = (_of_choice if given.choices else _of_number)(given, column, weights)
    return estimates


def _of_number(given: Range, shares: Floats, weights: Floats) -> State:
    *found, status = conclusions.stretch_of(shares, weights)
    value, low, high = (given.rounded(given.at(share)) for share in found)
    if given.whole and low == high:
        status = conclusions.PINNED
    return {"value": value, "low": low, "high": high, "status": status}


def _of_choice(given: Range, shares: Floats, weights: Floats) -> State:
    """Choices have no order, so each has its `weight` in place of an interval."""
    chosen = [given.choices.index(given.at(share)) for share in shares.tolist()]
    totals = np.bincount(chosen, weights, len(given.choices)) / weights.sum()
    status = conclusions.PINNED if totals.max() >= 1 - LEVEL else conclusions.FREE
    value = given.choices[totals.argmax()]
    return {"value": value, "low": None, "high": None, "status": status, "weights": totals.tolist()}


def _central(problem: Problem, shares: Floats) -> Point:
    """The medians themselves may lie off a curved ridge."""
    features = problem.features(shares)
    distances = (features - np.median(features, axis=0)) / features.std(0).clip(min=1e-9)
    return problem.point(shares[(distances**2).sum(1).argmin()])


def _stored(quantity: Quantity) -> State:
    return {name: getattr(quantity, name) for name in ("name", "measure", "time", "arm", "against", "runs")}


def _ends(values: Floats) -> Any:
    return [float(values.min()), float(values.max())] if len(values) else None


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
