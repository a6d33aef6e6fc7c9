"""The named views. Each turns a desk into markup."""

from collections.abc import Callable

from markupsafe import Markup

from abm.simulation.catalogue import FOUR, OF_CHURN
from abm.visualizations.dashboard.agreement import agreement_view
from abm.visualizations.dashboard.charts import chart, chart_caption
from abm.visualizations.dashboard.desk import Desk
from abm.visualizations.dashboard.disc import sphere, sphere_caption
from abm.visualizations.dashboard.graph import graph_view
from abm.visualizations.dashboard.inspector import inspector_view
from abm.visualizations.dashboard.markup import caption, grid, tag
from abm.visualizations.dashboard.run import Run

_TOPICS = {
    "Main": ("polarization", *FOUR[:3], "camp_balance", "active_creator_share"),
    "Feeds": ("like_rate", "feed_entropy", "exposure_gini", "fallback_share"),
    "Camps": ("user_polarization", "user_diversity", "clusters", "consensus", "bipolarized"),
    "Attack": ("target_exposure", "target_drift_liked", "target_drift_disliked", "agreement"),
}
_FURTHER = {
    **dict.fromkeys(OF_CHURN, "Churn"),
    **dict.fromkeys(("friend_similarity", "user_similarity"), "Friends"),
    "shown_quality": "Quality",
}
_CHARTS = 6


def topics(run: Run) -> dict[str, tuple[str, ...]]:
    """The measures, a screen at a time. Whatever else the scenario records comes after the usual ones."""
    placed = {"sampled"}.union(*_TOPICS.values())
    rest: dict[str, list[str]] = {}
    for column in run.main.now:
        if column not in placed:
            rest.setdefault("Groups" if "[" in column else _FURTHER.get(column, "Yours"), []).append(column)
    found = dict(_TOPICS)
    for topic, columns in rest.items():
        for page, start in enumerate(range(0, len(columns), _CHARTS), 1):
            found[topic + f" {page}" * (len(columns) > _CHARTS)] = tuple(columns[start : start + _CHARTS])
    return found


def _sphere(desk: Desk) -> list[Markup]:
    run, columns = desk.run, _TOPICS["Main"][:4]
    if run.twin is None:
        charts = grid(_equal(2), *(chart(run, column, 240, 216) for column in columns))
        panels = [grid(_equal(2), sphere(run.main, "Users and creators on the sphere", 500, 530), charts)]
    else:
        spheres = sphere(run.main, "Your platform", 500, 312), sphere(run.twin, "Untouched twin", 500, 312)
        panels = [
            grid(_equal(2), *spheres),
            grid(_equal(4), *(chart(run, column, 240, 146) for column in columns)),
        ]
    return [*panels, sphere_caption(run.main), chart_caption(run)]


def _measures(desk: Desk) -> list[Markup]:
    columns = topics(desk.run).get(desk.topic, _TOPICS["Main"])
    across = 3 if len(columns) > 4 else 2
    charts = (chart(desk.run, column, 1000 // across, 212) for column in columns)
    sampled = [caption(tag("strong", "Some measures come from a sample of the agents."))]
    return [
        grid(_equal(across), *charts),
        chart_caption(desk.run),
        *sampled * int(desk.run.main.now["sampled"]),
    ]


def _equal(columns: int) -> str:
    return f"repeat({columns}, minmax(0, 1fr))"


VIEWS: dict[str, Callable[[Desk], list[Markup]]] = {
    "Sphere": _sphere,
    "Measures": _measures,
    "Graph": lambda desk: graph_view(desk.run),
    "Recommender": lambda desk: agreement_view(desk.run),
    "Inspector": lambda desk: inspector_view(desk.run, *desk.inspected),
}


def frame(desk: Desk) -> str:
    """The chosen view, under whatever the page has to say."""
    run = desk.run
    notes = run.main.notes
    for track, name in zip(run.tracks, ("The run", "The twin"), strict=False):
        if track.model.ended:
            notes.append(f"{name} ended at time {track.model.time:g}: {track.model.ended}")
    if not run.running:
        notes.append("The run is over. Press Reset to start again.")
    refusal = [tag("div", desk.refusal, class_="notice refusal", role="alert")] if desk.refusal else []
    notices = [tag("div", note, class_="notice", role="status") for note in notes]
    return "".join([*refusal, *notices, *VIEWS[desk.view](desk)])
