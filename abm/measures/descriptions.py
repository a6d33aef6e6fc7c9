"""The core measures in plain words, for figures, reports and the dashboard, and their columns' names."""

import math
from typing import Any, Literal, NamedTuple


class Measure(NamedTuple):
    """How a column of the records is described to a reader."""

    label: str
    """The measure's name in reports and figures."""
    meaning: str
    """A sentence that says what it measures."""
    ceiling: float | None = None
    """A level at which the measure can say no more, so that a difference there is hidden."""
    range: tuple[float, float] = (-math.inf, math.inf)
    """The lowest and the highest value that it can take. No interval of its level goes beyond these."""
    better: Literal["higher", "lower"] | None = None
    """Which way is plainly good, whatever the study. The report names a move the other way as a price."""
    counts_visits: bool = False
    """Whether it counts what happened in a window, and does not describe an instant. A study then judges it
    by its value for the whole period, taken as one window."""
    once_empty: Literal["stays", "stays at 0"] | None = None
    """What is known of its later values when the platform has emptied. By default, nothing."""
    topic: str | None = None
    """The heading under which the dashboard shows it. By default, the name of its component."""
    rank: int | None = None
    """Its place among the measures that a report leads with, where a study names no `focus`. Those without
    a rank are left out, except a researcher's own, which come last."""


SHARE, SIGNED, POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)
FEEDS, CAMPS = "Feeds", "Camps"

FOUR = ("creator_diversity", "recommendation_diversity", "recommendation_relevance", "polarization")
"""Lin et al.'s measures."""

RESERVED_MEASURES = {
    "creator_diversity": Measure(
        "Creator diversity",
        "How far apart two creators are, on average",
        range=(0, 2),
        better="higher",
        topic=CAMPS,
    ),
    "recommendation_diversity": Measure(
        "Recommendation diversity",
        "How varied one user's feed is",
        range=SHARE,
        better="higher",
        topic=FEEDS,
        rank=3,
    ),
    "recommendation_relevance": Measure(
        "Recommendation relevance",
        "How well a feed fits its user's taste: 0 is random, 1 perfect",
        ceiling=1,
        range=SIGNED,
        better="higher",
        topic=FEEDS,
        rank=4,
    ),
    "polarization": Measure(
        "Polarization",
        "How closely creators line up on one axis: 1 for two opposite camps, and also if all agree",
        ceiling=1,
        range=SHARE,
        topic=CAMPS,
    ),
    "camp_balance": Measure(
        "Camp balance",
        "1 when creators split evenly along their main axis, 0 when one-sided",
        range=SHARE,
        topic=CAMPS,
    ),
    "feed_entropy": Measure(
        "Feed entropy",
        "How unpredictable a user's next recommendation is, in nats",
        range=POSITIVE,
        topic=FEEDS,
    ),
    "user_diversity": Measure(
        "User diversity", "How far apart two users are, on average", range=(0, 2), topic=CAMPS
    ),
    "user_polarization": Measure(
        "User polarization",
        "How closely users line up on one axis: 1 for two opposite camps, and also if all agree",
        ceiling=1,
        range=SHARE,
        topic=CAMPS,
    ),
    "clusters": Measure(
        "Number of clusters",
        "How many separate clusters users and creators form",
        range=POSITIVE,
        topic=CAMPS,
    ),
    "consensus": Measure("Consensus", "1 when everybody has gathered at one point", range=SHARE, topic=CAMPS),
    "bipolarized": Measure(
        "Bi-polarized", "1 when everybody has gathered at two opposite points", range=SHARE, topic=CAMPS
    ),
    "like_rate": Measure(
        "Like rate",
        "The share of recommendations that were liked",
        ceiling=1,
        range=SHARE,
        better="higher",
        counts_visits=True,
        topic=FEEDS,
    ),
    "fallback_share": Measure(
        "Fallback share",
        "The share of visits for which the policy had no candidate",
        range=SHARE,
        counts_visits=True,
        topic=FEEDS,
    ),
    "exposure_gini": Measure(
        "Counted exposure inequality",
        "The Gini of the creators' counted impressions, which chance alone keeps above 0",
        range=SHARE,
        counts_visits=True,
        topic=FEEDS,
    ),
    "active_creator_share": Measure(
        "Share of active creators",
        "The share of creators who were shown at all",
        range=SHARE,
        better="higher",
        counts_visits=True,
        topic=FEEDS,
    ),
    "agreement": Measure(
        "Agreement",
        "The correlation of the recommender's scores with the true affinities",
        range=SIGNED,
        topic=FEEDS,
    ),
    "shown_quality": Measure(
        "Quality shown", "The mean quality of what was recommended", counts_visits=True, topic="Quality"
    ),
    "exposure_share": Measure(
        "Share of exposure",
        "The share of recommendations that showed a group",
        range=SHARE,
        counts_visits=True,
    ),
    "sampled": Measure("Sampled", "1 when some measures come from a sample of the agents", range=SHARE),
}
"""`record.measures` cannot use these names. It can use any other, so that a new column breaks no program."""


def _along_an_axis(who: str) -> dict[str, Measure]:
    agents, whose = f"{who}s", f"{who.capitalize()}s'"
    return {
        f"{who}_mean": Measure(
            f"{whose} mean position", f"Where {agents} stand on average, from −1 to 1", range=SIGNED
        ),
        f"{who}_spread": Measure(
            f"{whose} spread", f"The standard deviation of the {agents}' positions", range=SHARE
        ),
        f"{who}_extremity": Measure(
            f"{whose} extremity",
            f"How far {agents} are from the middle, from 0 to 1",
            range=SHARE,
            better="lower",
            rank=6 if who == "user" else None,
        ),
        f"{who}_bimodality": Measure(
            f"{whose} bimodality", f"1 when {agents} stand at two points, 5/9 when evenly spread", range=SHARE
        ),
        f"{who}_gap": Measure(
            f"Gap between groups of {agents}",
            "How far apart the groups' means are, from 0 to 2",
            range=(0, 2),
            better="lower",
        ),
    }


AXIS_MEASURES = {
    **_along_an_axis("user"),
    **_along_an_axis("creator"),
    "cross_cutting_exposure": Measure(
        "Cross-cutting exposure",
        "The share of a user's feed that comes from the other side of the axis",
        range=SHARE,
        better="higher",
    ),
}
"""Each has a column for every named axis."""

TAG_EXPOSURE = "tag_exposure"

CORE_MEASURES = {
    **RESERVED_MEASURES,
    "user_division": Measure(
        "User division",
        "How split users are: 0 when all agree, 1 for two equal, opposite camps",
        ceiling=1,
        range=SHARE,
        better="lower",
        topic=CAMPS,
        rank=1,
    ),
    "creator_division": Measure(
        "Creator division",
        "How split creators are: 0 when all agree, 1 for two equal, opposite camps",
        ceiling=1,
        range=SHARE,
        better="lower",
        topic=CAMPS,
        rank=2,
    ),
    "expected_exposure_gini": Measure(
        "Exposure inequality",
        "How unequal the creators' chances of being shown are: a Gini coefficient, 0 when all are equal",
        range=SHARE,
        better="lower",
        topic=FEEDS,
        rank=5,
    ),
    "popularity_gini": Measure(
        "Inequality of likes",
        "How unequal the items' likes so far are: a Gini coefficient, 0 when all are equal",
        range=SHARE,
        topic=FEEDS,
    ),
    **AXIS_MEASURES,
    TAG_EXPOSURE: Measure(
        "Exposure of a tag",
        "The share of recommendations that showed a creator with the tag",
        range=SHARE,
        counts_visits=True,
    ),
}


def flat_measures(low: float, high: float) -> dict[str, Measure]:
    """The measures that mean something else in a flat space with this scale."""
    half = (high - low) / 2
    ends = f"on the scale from {low:g} to {high:g}"
    changes: dict[str, dict[str, Any]] = {
        "recommendation_diversity": {
            "meaning": "How varied one user's feed is: its variance, as a share of the most that the scale "
            "allows"
        },
        "recommendation_relevance": {
            "meaning": "How well a feed fits its user's position: 1 is perfect, and 0 is the neutral "
            "distance away"
        },
    }
    for who in ("user", "creator"):
        changes |= {
            f"{who}_mean": {"meaning": f"Where {who}s stand on average, {ends}", "range": (low, high)},
            f"{who}_spread": {"range": (0, half)},
            f"{who}_extremity": {
                "meaning": f"How far {who}s are from the middle of the scale, from 0 to {half:g}",
                "range": (0, half),
                "ceiling": half,
            },
            f"{who}_gap": {
                "meaning": f"How far apart the groups' means are, {ends}",
                "range": (0, 2 * half),
                "ceiling": 2 * half,
            },
            f"{who}_diversity": {
                "meaning": f"How far apart two {who}s are on average, {ends}",
                "range": POSITIVE,
            },
            f"{who}_division": {
                "meaning": f"How split {who}s are: 0 when all agree, 1 for two equal camps at opposite ends "
                "of every axis"
            },
        }
    return {name: CORE_MEASURES[name]._replace(**fields) for name, fields in changes.items()}


class ColumnParts(NamedTuple):
    """What a column's name says. The `group` of a gap between groups is such as "minority - majority"."""

    measure: str
    group: str | None = None
    axis: str | None = None
    tag: str | None = None


def family(column: str) -> str:
    """The measure that a column such as `like_rate[minority]` holds for one group, axis or tag."""
    return column.partition("[")[0]


def column_parts(column: str) -> ColumnParts:
    """Take apart `like_rate[GROUP]`, `user_mean[AXIS]`, `user_mean[AXIS][GROUP]` or `tag_exposure[TAG]`."""
    measure, bracket, inside = column.removesuffix("]").partition("[")
    if not (bracket and column.endswith("]")):
        return ColumnParts(column)
    if measure in AXIS_MEASURES:  # the name of an axis holds no bracket
        axis, _, group = inside.partition("][")
        return ColumnParts(measure, group or None, axis)
    return ColumnParts(measure, tag=inside) if measure == TAG_EXPOSURE else ColumnParts(measure, inside)
