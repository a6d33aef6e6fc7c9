"""The controls of each part of the page, as they stand for a session."""

import math
from typing import Any

from abm.settings.keys import lookup
from abm.settings.theories import DESCRIPTIONS
from abm.settings.wording import describe
from abm.visualizations.dashboard.controls.declared import changeable_tables, names_for, table_fields, varies
from abm.visualizations.dashboard.controls.presets import FEEDS, NO_FEED, feed_in_force, in_force
from abm.visualizations.dashboard.fields import Field, choice, field
from abm.visualizations.dashboard.session import SPACE_VIEW, Session
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.space.plot_choice import axis_names, chosen_axes, space_name
from abm.visualizations.dashboard.views.tabs import OWN_VIEW, VIEWS, shows_friendships
from abm.visualizations.dashboard.views.topics import chosen_topic, topics

_RATES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
SLIDERS: dict[str, tuple[str, tuple[float | None, ...]]] = {
    "policy.beta": ("Personalization (β)", (0, 0.5, 1, 2, 3, 5, 10, 20, math.inf)),
    "policy.top_k": ("Show only the best (top-k)", (1, 2, 3, 5, 10, 20, 30, 50, 100, None)),
    "policy.uniform_traffic": ("Share of random picks", (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)),
    "users.rate": ("How fast users drift", _RATES),
    "creators.rate": ("How fast creators adapt", _RATES),
    "friends.influence": ("Chance of meeting a friend", (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)),
}
"""The keys that can be on the first screen. Every key is under "More settings"."""
POST_SLIDERS: dict[str, tuple[str, tuple[float | None, ...]]] = {
    "policy.popularity": ("Reward for likes", (0, 0.05, 0.1, 0.2, 0.5, 1, 2)),
    "policy.recency": ("Reward for new posts", (0, 0.1, 0.2, 0.5, 1, 2, 5, 10)),
    "creators.post_rate": ("How often creators post", (0, 0.05, 0.1, 0.2, 0.5, 1, 2)),
    "users.social_proof": ("Attention to like counts", (0, 0.25, 0.5, 1, 2, 4)),
    "users.reshare_chance": ("Chance that a like reshares", (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)),
    "policy.reshare_limit": ("Longest chain of reshares", (0, 1, 2, 3, 5, 10, None)),
}
"""Those that join them where there are posts."""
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
    run = session.run
    scenario = session.run.model.scenario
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
    feeds = [*FEEDS, NO_FEED] if tracked.is_flat else list(FEEDS)
    opening = [field("heading", "", "Change the running platform")]
    if tracked.has_own_recommend:
        own = "This platform has its own recommend method, which may ignore the feed's settings."
        opening.append(field("note", "", own))
    return [
        *opening,
        choice("select", "feed", "Feed", feed, feeds, note=varies(tracked, "policy.following")),
        *(_slider(tracked, key) for key in slider_keys(tracked)),
        *_theory_fields(session),
        choice("select", "table", "More settings", session.table if session.table in tables else "", tables),
        *(each | {"key": f"table {each['name']}"} for each in table_fields(tracked, session.table)),
        *_post_fields(tracked),
        *_attack_fields(session),
        *_restart_fields(session),
    ]


def tabs(session: Session, own_components: bool = False) -> list[Field]:
    names = [*VIEWS, OWN_VIEW] if own_components else list(VIEWS)
    labels = {name: name for name in names} | {SPACE_VIEW: space_name(session.run.main)}
    return [choice("tabs", "view", "View", session.view, labels)]


def slider_keys(tracked: TrackedModel) -> list[str]:
    """Those of SLIDERS whose table is in use."""
    unused = [] if tracked.has_feed else ["policy"]
    if not (tracked.is_flat and tracked.model.settings.friends.wanted):
        unused.append("friends")
    return [key for key in SLIDERS if key.partition(".")[0] not in unused]


def view_options(session: Session) -> list[Field]:
    return [*_own_options(session), *_axis_fields(session)]


def _axis_fields(session: Session) -> list[Field]:
    """A choice of axes, for a view that draws two."""
    tracked = session.run.main
    names = axis_names(tracked)
    if not tracked.is_flat:
        offered = session.view == "Axes"
    elif session.view == "Inspector" or shows_friendships(session):
        offered = len(names) > 2  # these views have options of their own, and little room
    else:
        offered = session.view in (SPACE_VIEW, "Axes") and len(names) > 1
    if not offered:
        return []
    across, upward = chosen_axes(tracked, session.axes)
    others = [name for name in names if name != across or not tracked.is_flat]
    return [
        choice("select", "across", "Across", across, names),
        choice("select", "upward", "Up", upward, others),
    ]


def _own_options(session: Session) -> list[Field]:
    run = session.run
    match session.view:
        case "Measures":
            names = list(topics(run))
            kind = "tabs" if len(names) <= _MOST_TABS else "select"
            return [choice(kind, "topic", "Topic", chosen_topic(names, session.topic), names)]
        case "Graph" if len(run.main.view.friendships):
            return [choice("tabs", "graph", "Ties", session.graph, ("Exposure", "Friendships"))]
        case "Inspector":
            return _inspector_fields(session)
    return []


def _inspector_fields(session: Session) -> list[Field]:
    inspected = session.inspected
    name = session.inspected_model.population(inspected.side).name_of(inspected.row)
    fields = [
        choice("tabs", "side", "Inspect", inspected.side, {"users": "A user", "creators": "A creator"}),
        field("text", "find", "Id or name", value="", placeholder=name),
    ]
    if session.run.twin:
        titles = {each.is_twin: each.title for each in session.run.tracked_models}
        fields.append(choice("tabs", "platform", "In", inspected.in_twin, titles))
    return fields


def _slider(tracked: TrackedModel, key: str) -> Field:
    label, stops = (SLIDERS | POST_SLIDERS)[key]
    value = lookup(tracked.model.settings, key)
    ordered = sorted({*stops, value}, key=lambda stop: math.inf if stop is None else stop)
    # JSON has no infinity and TOML no null, so those two go as the text that a scenario takes.
    sent = [stop if stop is not None and math.isfinite(stop) else describe(stop) for stop in ordered]
    options = {stop: describe(stop).replace("inf", "∞") for stop in sent}
    shown = sent[ordered.index(value)]
    return choice("slider", f"set {key}", label, shown, options, hint=key, note=varies(tracked, key))


def _post_fields(tracked: TrackedModel) -> list[Field]:
    if not (tracked.has_posts and tracked.has_feed):
        return []
    settings = tracked.model.settings
    unused = [] if settings.friends.wanted else ["users.reshare_chance", "policy.reshare_limit"]
    if max(tracked.values_of("policy.slate")) == 1:
        unused.append("users.social_proof")
    repeats = describe(settings.policy.repeats)
    options = {"false": "never", "true": "allowed"}
    note = varies(tracked, "policy.repeats")
    return [
        field("heading", "", "Posts"),
        choice("select", "set policy.repeats", "Repeats", repeats, options, hint="policy.repeats", note=note),
        *(_slider(tracked, key) for key in POST_SLIDERS if key not in unused),
    ]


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
    run = session.run
    plan = session.attack
    state = run.main.attack
    settings = run.model.settings
    heading = field("heading", "", "Attack with fake accounts")
    if state.planned or state.under_way:
        start = f"at time {state.start:g}" if state.start > run.model.time else "with the next step"
        when = f"starts {start}" if state.planned else f"began at time {state.start:g}"
        what = f"The {describe(settings.attack.kind)} attack {when}."
        stop = "Cancel the attack" if state.planned else "Stop the attack"
        fields = [heading, field("note", "", what), field("button", "attack", stop, value=False)]
        if run.unattacked_twin is None:
            fields.append(field("button", "fork unattacked", "Fork a twin without it"))
        return fields
    start_button = field("button", "attack", "Start an attack", value=True)
    if not run.main.has_feed:
        note = "There is no feed to attack."
        return [heading, field("note", "", note), start_button | {"disabled": True}]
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
    chosen = session.choice
    menu = session.menu
    arms = menu.design(chosen.scenario).arms
    scenario = menu.scenario(chosen)
    shown = menu.shown(chosen)
    own = scenario.recommender.kind
    kinds = {} if isinstance(own, str) else {"": describe(own)}
    kinds |= {name: _RECOMMENDERS.get(name, name) for name in names_for(scenario, "recommender.kind")}
    kind = shown["recommender"] if isinstance(shown["recommender"], str) else ""
    waiting = chosen != session.started
    now = session.run.model.settings.recommender.kind
    switched = ""
    if now != session.run.model.scenario.recommender.kind:
        switched = f"The run has switched to {describe(now)}."
    heading = "Press Reset to apply these" if waiting else "These need a restart"
    fields = [
        field("heading", "", heading, alert=waiting),
        choice("select", "scenario", "Scenario", chosen.scenario, menu.scenarios),
    ]
    if len(arms) > 1:
        fields.append(choice("select", "arm", "Arm", chosen.arm or arms[0], arms))
    for name in menu.addable_components(chosen):
        added = name in chosen.components
        switch = {False: "off", True: "on"}
        fields.append(choice("select", f"component {name}", f"Component {name}", added, switch))
    return [
        *fields,
        choice("select", "recommender", "Recommender", kind, kinds, note=switched),
        field("text", "seed", "Seed", value=shown["seed"]),
    ]
