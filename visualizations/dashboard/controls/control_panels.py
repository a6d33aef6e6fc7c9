"""The controls of each part of the page, as they stand for a session."""

import math
from typing import Any

from abm.settings.keys import lookup
from abm.settings.theories import DESCRIPTIONS
from abm.settings.wording import describe
from abm.visualizations.dashboard.controls.declared import changeable_tables, names_for, table_fields, varies
from abm.visualizations.dashboard.controls.presets import FEEDS, feed_in_force, in_force
from abm.visualizations.dashboard.fields import Field, choice, field
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.named_axes import axis_names, chosen_axes
from abm.visualizations.dashboard.views.tabs import OWN_VIEW, VIEWS
from abm.visualizations.dashboard.views.topics import chosen_topic, topics

_RATES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
SLIDERS: dict[str, tuple[str, tuple[float | None, ...]]] = {
    "policy.beta": ("Personalization (β)", (0, 0.5, 1, 2, 3, 5, 10, 20, math.inf)),
    "policy.top_k": ("Show only the best (top-k)", (1, 2, 3, 5, 10, 20, 30, 50, 100, None)),
    "policy.uniform_traffic": ("Share of random picks", (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)),
    "users.rate": ("How fast users drift", _RATES),
    "creators.rate": ("How fast creators adapt", _RATES),
}
"""The keys on the first screen. Every other one is under "More settings"."""
_RECOMMENDERS = {
    "oracle": "Oracle (knows all)",
    "popularity": "Popularity",
    "item_knn": "Item neighbours",
    "two_tower": "Two-tower network",
    "bpr": "BPR",
    "apr": "APR",
    "pamacf": "PamaCF",
    "denoised_bpr": "Denoised BPR",
}
_MOST_TABS = 10


def toolbar(session: Session) -> list[Field]:
    run, scenario = session.run, session.run.model.scenario
    clock = f"Time {run.time:,.12g} of {scenario.duration:,.12g} {scenario.timing.unit or ''}".strip()
    speed = f"{run.main.time_units.capitalize()} per frame"
    hint = "Keep an untouched twin running beside the platform that you change"
    return [
        field("clock", "", clock),
        choice("select", "rounds", speed, session.rounds, (1, 2, 5, 10, 25)),
        field("button", "fork", "Fork again" if run.twin else "Fork here", hint=hint),
    ]


def sidebar(session: Session) -> list[Field]:
    tracked = session.run.main
    settings = tracked.model.settings
    feed = feed_in_force(settings) or "a mixture"
    tables = {"": "none shown"} | {name: name for name in changeable_tables(settings)}
    own = "This platform has its own recommend method, which may ignore the feed's settings."
    return [
        field("heading", "", "Change the running platform"),
        *[field("note", "", own)] * tracked.has_own_recommend,
        choice("select", "feed", "Feed", feed, list(FEEDS), note=varies(tracked, "policy.following")),
        *(_slider(tracked, key) for key in SLIDERS),
        *_theory_fields(session),
        choice("select", "table", "More settings", session.table if session.table in tables else "", tables),
        *(each | {"key": f"table {each['name']}"} for each in table_fields(tracked, session.table)),
        *_attack_fields(session),
        *_restart_fields(session),
    ]


def tabs(session: Session, own_components: bool = False) -> list[Field]:
    return [choice("tabs", "view", "View", session.view, [*VIEWS, *[OWN_VIEW] * own_components])]


def view_options(session: Session) -> list[Field]:
    run = session.run
    match session.view:
        case "Measures":
            names = list(topics(run))
            kind = "tabs" if len(names) <= _MOST_TABS else "select"
            return [choice(kind, "topic", "Topic", chosen_topic(names, session.topic), names)]
        case "Axes":
            names, (across, upward) = (
                axis_names(run.main),
                chosen_axes(run.main, session.across, session.upward),
            )
            return [
                choice("select", "across", "Across", across, names),
                choice("select", "upward", "Up", upward, names),
            ]
        case "Graph" if len(run.main.view.friendships):
            return [choice("tabs", "graph", "Ties", session.graph, ("Exposure", "Friendships"))]
        case "Inspector":
            inspected, titles = session.inspected, {each.is_twin: each.title for each in run.tracked_models}
            name = session.inspected_model.population(inspected.side).name_of(inspected.row)
            return [
                choice(
                    "tabs", "side", "Inspect", inspected.side, {"users": "A user", "creators": "A creator"}
                ),
                field("text", "find", "Id or name", value="", placeholder=name),
                *[choice("tabs", "platform", "In", inspected.in_twin, titles)] * bool(run.twin),
            ]
    return []


def _slider(tracked: TrackedModel, key: str) -> Field:
    (label, stops), value = SLIDERS[key], lookup(tracked.model.settings, key)
    ordered = sorted({*stops, value}, key=lambda stop: math.inf if stop is None else stop)
    # JSON has no infinity and TOML no null, so those two go as the text that a scenario takes.
    sent = [stop if stop is not None and math.isfinite(stop) else describe(stop) for stop in ordered]
    options = {stop: describe(stop).replace("inf", "∞") for stop in sent}
    shown = sent[ordered.index(value)]
    return choice("slider", f"set {key}", label, shown, options, hint=key, note=varies(tracked, key))


def _theory_fields(session: Session) -> list[Field]:
    theory = in_force(session.theories, session.run.model.settings) or "your own mixture"
    names = {name: name.replace("_", " ") for name in session.theories}
    others = {name: words for name, words in names.items() if name != theory}
    fork: dict[Any, str] = {None: "choose a theory…"}
    return [
        choice("select", "theory", "Theory", theory, names, note=DESCRIPTIONS.get(theory, "")),
        choice("select", "fork theory", "Fork a twin under", None, fork | others),
    ]


def _attack_fields(session: Session) -> list[Field]:
    run, plan = session.run, session.attack
    state, settings, heading = (
        run.main.attack,
        run.model.settings,
        field("heading", "", "Attack with fake accounts"),
    )
    if state.planned or state.under_way:
        start = f"at time {state.start:g}" if state.start > run.model.time else "with the next step"
        when = f"starts {start}" if state.planned else f"began at time {state.start:g}"
        what = f"The {describe(settings.attack.kind)} attack {when}."
        return [
            heading,
            field("note", "", what),
            field(
                "button", "attack", "Cancel the attack" if state.planned else "Stop the attack", value=False
            ),
            *[field("button", "fork unattacked", "Fork a twin without it")] * (run.unattacked_twin is None),
        ]
    start_button = field("button", "attack", "Start an attack", value=True)
    if not run.main.view.recommender_learns:
        note = "The oracle cannot be fooled. First choose a recommender that learns, below."
        return [heading, field("note", "", note), start_button | {"disabled": True}]
    kinds = [name for name in names_for(settings, "attack.kind") if name != "file" or settings.attack.file]
    budgets = {share: f"{share:.0%} of the users" for share in (0.01, 0.05, 0.1, 0.25, 0.5, 1)}
    return [
        heading,
        choice("select", "plan attack.kind", "Method", plan["attack.kind"], kinds),
        choice("select", "plan attack.budget", "Accounts", plan["attack.budget"], budgets),
        start_button,
    ]


def _restart_fields(session: Session) -> list[Field]:
    chosen, menu = session.choice, session.menu
    arms, scenario, shown = menu.design(chosen.scenario).arms, menu.scenario(chosen), menu.shown(chosen)
    own = scenario.recommender.kind
    kinds = {} if isinstance(own, str) else {"": describe(own)}
    kinds |= {name: _RECOMMENDERS.get(name, name) for name in names_for(scenario, "recommender.kind")}
    kind = shown["recommender"] if isinstance(shown["recommender"], str) else ""
    waiting, now = chosen != session.started, session.run.model.settings.recommender.kind
    switched = f"The run has switched to {describe(now)}." * (
        now != session.run.model.scenario.recommender.kind
    )
    return [
        field(
            "heading", "", "Press Reset to apply these" if waiting else "These need a restart", alert=waiting
        ),
        choice("select", "scenario", "Scenario", chosen.scenario, menu.scenarios),
        *[choice("select", "arm", "Arm", chosen.arm or arms[0], arms)] * (len(arms) > 1),
        choice("select", "recommender", "Recommender", kind, kinds, note=switched),
        field("text", "seed", "Seed", value=shown["seed"]),
    ]
