"""The dashboard's views, each a function from a session to HTML."""

from collections.abc import Callable

from markupsafe import Markup

from abm.simulation.catalogue import FOUR, OF_CHURN
from abm.visualizations.dashboard.agreement import agreement_view
from abm.visualizations.dashboard.charts import chart, chart_caption
from abm.visualizations.dashboard.graph import graph_view
from abm.visualizations.dashboard.inspector import inspector_view
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import caption, grid, tag
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.sphere import sphere, sphere_caption

_TOPICS = {
    "Main": ("polarization", *FOUR[:3], "camp_balance", "active_creator_share"),
    "Feeds": ("like_rate", "feed_entropy", "exposure_gini", "fallback_share"),
    "Camps": ("user_polarization", "user_diversity", "clusters", "consensus", "bipolarized"),
    "Attack": ("target_exposure", "target_drift_liked", "target_drift_disliked", "agreement"),
}
_OPTIONAL_TOPICS = {
    **dict.fromkeys(OF_CHURN, "Churn"),
    **dict.fromkeys(("friend_similarity", "user_similarity"), "Friends"),
    "shown_quality": "Quality",
}
_CHARTS_PER_PAGE = 6


def topics(run: LiveRun) -> dict[str, tuple[str, ...]]:
    """The pages of the Measures view, each with its columns. Optional measures follow the usual ones."""
    placed = {"sampled"}.union(*_TOPICS.values())
    rest: dict[str, list[str]] = {}
    for column in run.main.latest_measures:
        if column not in placed:
            rest.setdefault("Groups" if "[" in column else _OPTIONAL_TOPICS.get(column, "Yours"), []).append(
                column
            )
    found = dict(_TOPICS)
    for topic, columns in rest.items():
        for page, start in enumerate(range(0, len(columns), _CHARTS_PER_PAGE), 1):
            found[topic + f" {page}" * (len(columns) > _CHARTS_PER_PAGE)] = tuple(
                columns[start : start + _CHARTS_PER_PAGE]
            )
    return found


def _sphere(session: Session) -> list[Markup]:
    run, columns = session.run, _TOPICS["Main"][:4]
    if run.twin is None:
        charts = grid(_equal_columns(2), *(chart(run, column, 240, 216) for column in columns))
        panels = [
            grid(_equal_columns(2), sphere(run.main, "Users and creators on the sphere", 500, 530), charts)
        ]
    else:
        spheres = sphere(run.main, "Your platform", 500, 312), sphere(run.twin, "Untouched twin", 500, 312)
        panels = [
            grid(_equal_columns(2), *spheres),
            grid(_equal_columns(4), *(chart(run, column, 240, 146) for column in columns)),
        ]
    return [*panels, sphere_caption(run.main), chart_caption(run)]


def _measures(session: Session) -> list[Markup]:
    columns = topics(session.run).get(session.topic, _TOPICS["Main"])
    across = 3 if len(columns) > 4 else 2
    charts = (chart(session.run, column, 1000 // across, 212) for column in columns)
    sampled = [caption(tag("strong", "Some measures come from a sample of the agents."))]
    return [
        grid(_equal_columns(across), *charts),
        chart_caption(session.run),
        *sampled * int(session.run.main.latest_measures["sampled"]),
    ]


def _equal_columns(columns: int) -> str:
    return f"repeat({columns}, minmax(0, 1fr))"


VIEWS: dict[str, Callable[[Session], list[Markup]]] = {
    "Sphere": _sphere,
    "Measures": _measures,
    "Graph": lambda session: graph_view(session.run),
    "Recommender": lambda session: agreement_view(session.run),
    "Inspector": lambda session: inspector_view(session.run, *session.inspected),
}


def frame(session: Session) -> str:
    """The HTML of the chosen view, below any error and notices."""
    run = session.run
    notes = run.main.notes
    for tracked, name in zip(run.tracked_models, ("The run", "The twin"), strict=False):
        if tracked.model.ended:
            notes.append(f"{name} ended at time {tracked.model.time:g}: {tracked.model.ended}")
    if not run.running:
        notes.append("The run is over. Press Reset to start again.")
    error = [tag("div", session.error, class_="notice refusal", role="alert")] if session.error else []
    notices = [tag("div", note, class_="notice", role="status") for note in notes]
    return "".join([*error, *notices, *VIEWS[session.view](session)])
