"""The description of a search that search.json holds. Its keys are the stored format."""

from typing import Any

from abm.analysis.search_goals import Goal
from abm.arrays import State
from abm.run.catalogue import STOCK_COLUMNS, MeasureColumns
from abm.run.inputs import InputCache
from abm.run.scenario import own_measures
from abm.scenarios.running.identity import digest
from abm.scenarios.running.manifest import describe_study
from abm.scenarios.running.sources import describe_sources
from abm.scenarios.search.candidates import Candidates
from abm.scenarios.search.search_keys import SearchSettings
from abm.scenarios.study.design import as_given

_USUAL_TRADE_OFFS = ("like_rate", "user_division")


def describe_search(candidates: Candidates, inputs: InputCache, optuna_version: str) -> State:
    """A search with no trials yet. Its identity covers all that decides the trials, but for their number."""
    design = candidates.design
    settings = candidates.settings
    study = describe_study(design, inputs)
    objectives = _objectives(settings)
    constraints = _constraints(settings)
    traded = objectives[1:] or [_traded_against(objectives[0], constraints)]
    names = dict.fromkeys(goal.measure for goal in (*objectives, *constraints, *traded))
    columns = MeasureColumns(own_measures(design.scenario))
    problem = {
        "ranges": [
            {"key": key, "low": x.low, "high": x.high, "log": x.log, "whole": x.whole, "choices": x.choices}
            for key, x in candidates.ranges.items()
        ],
        "objectives": _stored(objectives),
        "constraints": _stored(constraints),
        "traded": _stored(traded),
        "summaries": {name: settings.summaries.get(name, columns.summary(name)) for name in names},
        "replicates": design.replicates,
        "batch": settings.batch,
    }
    if design._plan.period is not None:
        problem["period"] = design._period
    return problem | {
        "counts_period": True,
        "identity": digest([study["identity"], problem]),
        "name": design.scenario.name,
        "seed": design.scenario.seed,
        "theories": design.theories,
        "scenario": as_given(design),
        "can_widen": {key: candidates.checked.can_widen(key) for key in candidates.ranges},
        "warnings": list(candidates.warnings()),
        "sources": describe_sources(candidates.code) if candidates.code else None,
        "versions": [study["versions"][0] | {"optuna": optuna_version}],
        "control": None,
        "trials": [],
        "conclusion": None,
    }


def _objectives(settings: SearchSettings) -> list[Goal]:
    return [Goal(x, "lower") for x in settings.minimize] + [Goal(x, "higher") for x in settings.maximize]


def _constraints(settings: SearchSettings) -> list[Goal]:
    return [
        Goal(name, better, bound, each.of is not None)
        for name, each in settings.constraints.items()
        for better, bound in (("higher", each.at_least), ("lower", each.at_most))
        if bound is not None
    ]


def _traded_against(objective: Goal, constraints: list[Goal]) -> Goal:
    """The first constraint on another measure, or else a usual measure."""
    usual = [Goal(name, str(STOCK_COLUMNS.better(name))) for name in _USUAL_TRADE_OFFS]
    return next(goal for goal in (*constraints, *usual) if goal.measure != objective.measure)


def _stored(goals: list[Goal]) -> list[dict[str, Any]]:
    return [
        {"measure": x.measure, "better": x.better, "bound": x.bound, "relative": x.relative} for x in goals
    ]
