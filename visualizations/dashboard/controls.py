"""The controls, as dicts that fields.vue draws. A field's `name` is the action sent to `Session.act`."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from abm.settings.keys import lookup
from abm.settings.wording import describe
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.views import VIEWS, topics

Field = dict[str, Any]

_RATES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
SLIDERS: dict[str, tuple[str, tuple[float | None, ...]]] = {
    "policy.beta": ("Personalization (β)", (0, 0.5, 1, 2, 3, 5, 10, 20, math.inf)),
    "policy.top_k": ("Show only the best (top-k)", (1, 2, 3, 5, 10, 20, 30, 50, 100, None)),
    "policy.threshold": ("Hide scores under", (None, -0.5, -0.25, 0, 0.25, 0.5, 0.7, 0.9)),
    "policy.diversity": ("Reward for variety (ρ)", (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)),
    "policy.uniform_traffic": ("Share of random picks", (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)),
    "users.rate": ("How fast users drift", _RATES),
    "creators.rate": ("How fast creators adapt", _RATES),
}
RECOMMENDERS = {
    "oracle": "Oracle (knows all)",
    "popularity": "Popularity",
    "two_tower": "Two-tower network",
    "bpr": "BPR",
    "apr": "APR",
    "pamacf": "PamaCF",
}


def toolbar(session: Session) -> list[Field]:
    run = session.run
    unit = "Rounds" if run.model.scenario.timing.mode == "rounds" else "Time"
    return [
        _field("clock", "", f"Time {run.time:,.12g} of {run.model.scenario.duration:,.12g}"),
        _options("tabs", "rounds", f"{unit} per frame", session.rounds, (1, 2, 5, 10, 25)),
        _field(
            "button",
            "fork",
            "Fork again here" if run.twin else "Fork here",
            hint="Keep an untouched twin running beside the platform that you change",
        ),
    ]


def sidebar(session: Session) -> list[Field]:
    settings = session.run.model.settings
    return [
        _field("heading", "", "Change the running platform"),
        *(_slider(key, lookup(settings, key)) for key in SLIDERS),
        *_attack_fields(session),
        *_restart_fields(session),
    ]


def tabs(session: Session) -> list[Field]:
    return [_options("tabs", "view", "View", session.view, list(VIEWS))]


def view_options(session: Session) -> list[Field]:
    if session.view == "Measures":
        return [_options("tabs", "topic", "Topic", session.topic, list(topics(session.run)))]
    if session.view != "Inspector":
        return []
    (side, row), tracked = session.inspected, session.run.main
    population = tracked.population(side)
    names = [population.name_of(each) for each in tracked.sample_rows(side).tolist()]
    return [
        _options("tabs", "side", "Inspect", side, {"users": "A user", "creators": "A creator"}),
        _field("text", "find", "Id or name", value=population.name_of(row), suggestions=names),
    ]


def _slider(key: str, value: float | None) -> Field:
    label, stops = SLIDERS[key]
    off = -math.inf if stops[0] is None else math.inf
    ordered = sorted({*stops, value}, key=lambda stop: off if stop is None else stop)
    # JSON has no infinity and TOML no null, so those two go as the text that a scenario takes.
    sent = [stop if stop is not None and math.isfinite(stop) else describe(stop) for stop in ordered]
    options = {stop: describe(stop).replace("inf", "∞") for stop in sent}
    return _options("slider", f"set {key}", label, sent[ordered.index(value)], options) | {"hint": key}


def _attack_fields(session: Session) -> list[Field]:
    settings, plan = session.run.model.settings, session.attack
    under_way = settings.attack.kind is not None
    cannot_attack = not under_way and not session.run.main.recommender_learns
    budgets = {share: f"{share:.0%} of the users" for share in (0.01, 0.05, 0.1, 0.25)}
    kinds = ("random", "bandwagon", "optimized")
    choices = [
        _options("select", "plan attack.kind", "Method", plan["attack.kind"], kinds),
        _options("select", "plan attack.budget", "Accounts", plan["attack.budget"], budgets),
    ]
    note = _field("note", "", "The oracle cannot be fooled. First choose a recommender that learns, below.")
    label = "Stop the attack" if under_way else "Start an attack"
    return [
        _field("heading", "", "Attack with fake accounts"),
        *([note] if cannot_attack else [choice | {"disabled": under_way} for choice in choices]),
        _field("button", "attack", label, value=not under_way, disabled=cannot_attack),
    ]


def _restart_fields(session: Session) -> list[Field]:
    choice, design = session.choice, session.menu.design(session.choice.scenario)
    arm = choice.arm or design.arms[0]
    scenario = session.menu.scenario(choice.scenario, arm)
    own = scenario.recommender.kind
    kinds = RECOMMENDERS if isinstance(own, str) else {"": describe(own)} | RECOMMENDERS
    kind = choice.recommender or (own if isinstance(own, str) else "")
    waiting = choice != session.started
    return [
        _field(
            "heading", "", "Press Reset to apply these" if waiting else "These need a restart", alert=waiting
        ),
        _options("select", "scenario", "Scenario", choice.scenario, session.menu.scenarios),
        *([_options("select", "arm", "Arm", arm, design.arms)] if len(design.arms) > 1 else []),
        _options("select", "recommender", "Recommender", kind, kinds),
        _field("text", "seed", "Seed", value=str(scenario.seed if choice.seed is None else choice.seed)),
    ]


def _options(kind: str, name: str, label: str, value: Any, options: Iterable[Any]) -> Field:
    """A field that offers a choice. `options` lists the values, or maps each value to its text.

    The field's own `value` is the index of the chosen option.
    """
    values = list(options)
    labels = list(map(str, options.values() if isinstance(options, Mapping) else values))
    return _field(
        kind, name, label, value=values.index(value) if value in values else 0, values=values, labels=labels
    )


def _field(kind: str, name: str, label: str, **more: Any) -> Field:
    return {"kind": kind, "name": name, "label": label, **more}
