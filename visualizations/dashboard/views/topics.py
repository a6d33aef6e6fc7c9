"""Sorts a run's measures into the topics of the Measures view."""

from collections.abc import Container

from abm.measures.descriptions import column_parts
from abm.run.catalogue import FOUR, MEASURES
from abm.run.scenario import STOCK
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.words.measure_labels import MeasureLabels

MAIN = ("user_division", *FOUR[:3], "camp_balance", "active_creator_share")
_CORE = {
    "Main": MAIN,
    "Feeds": (
        "like_rate",
        "feed_entropy",
        "expected_exposure_gini",
        "exposure_gini",
        "fallback_share",
        "agreement",
    ),
    "Camps": (
        *("creator_division", "polarization", "user_polarization", "user_diversity"),
        *("clusters", "consensus", "bipolarized"),
    ),
}
_OF_COMPONENTS = {
    **{name: kind.name.replace("_", " ").capitalize() for kind in STOCK for name in kind.measures},
    "shown_quality": "Quality",
}


def topics(run: LiveRun) -> dict[str, list[str]]:
    """Each topic's columns. The attack's targets are always measured, and shown once there is an attack."""
    found = {topic: list(columns) for topic, columns in _CORE.items()}
    placed, labels = {"sampled"}.union(*_CORE.values()), run.main.labels
    for column in {name: None for each in run.tracked_models for name in each.latest_measures}:
        if column not in placed:
            found.setdefault(_topic_of(column, labels), []).append(column)
    if not (run.main.was_attacked or run.main.attack.planned):
        found.pop("Attack", None)
    return found


def chosen_topic(names: Container[str], wanted: str) -> str:
    """The wanted topic, unless this run has none of that name."""
    return wanted if wanted in names else "Main"


def _topic_of(column: str, labels: MeasureLabels) -> str:
    measure, group, axis, tag = column_parts(column)
    if labels.get(column) is None or (measure not in MEASURES and not group):
        return "Yours"
    if gap := labels.gap(column):
        return "Gap: {} − {}".format(*(column_parts(each).group for each in gap))
    if group or axis:
        return f"Group: {group}" if group else f"Axis: {axis}"
    return "Tags" if tag else _OF_COMPONENTS.get(measure, "Others")
