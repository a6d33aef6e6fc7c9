"""The dashboard's views, each a function from a session to HTML."""

from collections.abc import Callable

from markupsafe import Markup

from abm.visualizations.dashboard.faults import refusal, reported
from abm.visualizations.dashboard.markup import button, equal_grid, tag
from abm.visualizations.dashboard.session import SPACE_VIEW, Session
from abm.visualizations.dashboard.views.agreement import agreement_view
from abm.visualizations.dashboard.views.attack import attack_cards
from abm.visualizations.dashboard.views.charts import chart, chart_caption
from abm.visualizations.dashboard.views.friendships import friendship_view
from abm.visualizations.dashboard.views.graph import graph_view
from abm.visualizations.dashboard.views.inspector import inspector_view
from abm.visualizations.dashboard.views.named_axes import axes_view
from abm.visualizations.dashboard.views.space.overview import overview
from abm.visualizations.dashboard.views.topics import chosen_topic, topics

OWN_VIEW = "Yours"
"""The tab of the user's own components, which Mesa draws."""


def _measures(session: Session) -> list[Markup]:
    run = session.run
    found = topics(session.run)
    topic = chosen_topic(found, session.topic)
    columns = found[topic]
    across = 2 if len(columns) in (1, 2, 4) else 3
    charts = equal_grid(across, *(chart(run, column, 1000 // across, 200) for column in columns))
    cards = [attack_cards(run, session.inspected.table_rows)] if topic == "Attack" else []
    return [*cards, chart_caption(run), charts]


def shows_friendships(session: Session) -> bool:
    chosen = (session.view, session.graph) == ("Graph", "Friendships")
    return chosen and len(session.run.main.view.friendships) > 0


def _graph(session: Session) -> list[Markup]:
    run = session.run
    return friendship_view(run, session.axes) if shows_friendships(session) else graph_view(run)


VIEWS: dict[str, Callable[[Session], list[Markup]]] = {
    SPACE_VIEW: lambda session: overview(session.run, session.axes),
    "Axes": lambda session: axes_view(session.run, session.axes),
    "Measures": _measures,
    "Graph": _graph,
    "Recommender": lambda session: agreement_view(session.run),
    "Inspector": inspector_view,
}


def frame(session: Session) -> str:
    """The HTML of the chosen view, below any error and notices."""
    try:
        view = VIEWS[session.view](session) if session.view in VIEWS else []
    except Exception as error:  # a view calls the user's own code, whose faults must not take the page down
        view = [refusal(f"This view cannot be drawn. {reported(error)}")]
    return "".join([*_notices(session), *view])


def _notices(session: Session) -> list[Markup]:
    run = session.run
    found = []
    if session.error:
        found.append(refusal(session.error))
    if run.failure:
        found.append(refusal(f"The run has stopped at time {run.time:g}. {run.failure}"))
    if session.question:
        answers = button("Replace it", "confirm"), button("Keep it", "cancel")
        found.append(tag("div", session.question.words, *answers, class_="notice answer", role="alert"))
    if session.message:
        found.append(tag("div", session.message, class_="notice answer", role="status"))
    if session.set_aside:
        words = f"Your earlier run, at time {session.set_aside[0].time:,g}, is kept until Reset replaces it."
        answers = button("Bring it back", "restore"), button("Discard it", "discard")
        found.append(tag("div", words, *answers, class_="notice", role="status"))
    notes = run.main.notes
    if run.twin:
        notes += [f"In the twin: {note}" for note in run.twin.notes if note not in notes]
    for tracked, name in zip(run.tracked_models, ("The run", "The twin"), strict=False):
        if tracked.model.ended:
            notes.append(f"{name} ended at time {tracked.model.time:g}: {tracked.model.ended}")
    if not run.running:
        notes.append("The run is over. Press Reset to start again.")
    return found + [tag("div", note, class_="notice", role="status") for note in notes]
