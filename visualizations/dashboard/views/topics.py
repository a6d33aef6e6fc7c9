"""Sorts a run's measures into the topics of the Measures view."""

from collections.abc import Container

from abm.measures.descriptions import CAMPS, FEEDS, column_parts
from abm.run.catalogue import FOUR
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.words.measure_labels import MeasureLabels

_MAIN = ("user_division", *FOUR[:3], "camp_balance", "active_creator_share")
_MAIN_IF_FLAT = ("user_division", *FOUR[:3], "user_diversity", "active_creator_share")


def main_columns(run: LiveRun) -> list[str]:
    """What the page opens with. Every other measure stands under the topic that it declares."""
    if any(each.has_had_a_feed for each in run.tracked_models):
        return list(_MAIN_IF_FLAT if run.main.is_flat else _MAIN)
    of_users = ["user_division", "user_diversity", "friend_similarity", "user_similarity"]
    return [column for column in of_users if column in run.main.latest_measures]


def topics(run: LiveRun) -> dict[str, list[str]]:
    """Each topic's columns. The attack's targets are always measured, and shown once there is an attack."""
    main = main_columns(run)
    found: dict[str, list[str]] = {"Main": main, FEEDS: [], CAMPS: []}
    placed, labels = {"sampled", *main}, run.main.labels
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
    _, group, axis, tag = column_parts(column)
    if labels.get(column) is None:
        return "Yours"
    gap = labels.gap(column)
    if gap:
        return "Gap: {} − {}".format(*(column_parts(each).group for each in gap))
    if group or axis:
        return f"Group: {group}" if group else f"Axis: {axis}"
    return "Tags" if tag else labels.topic(column) or "Yours"
