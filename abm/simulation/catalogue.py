"""Each measure in plain words, for figures, reports and the dashboard."""

from typing import NamedTuple


class Measure(NamedTuple):
    label: str
    meaning: str
    ceiling: float | None = None
    """A level at which the measure can say no more, so that a difference there is hidden."""


FOUR = ("creator_diversity", "recommendation_diversity", "recommendation_relevance", "polarization")
"""Lin et al.'s measures."""

WINDOWED = (
    "like_rate",
    "fallback_share",
    "exposure_gini",
    "active_creator_share",
    "target_exposure",
    "shown_quality",
    "exposure_share",
)
"""These count the visits since the previous record. The others describe one instant."""

OF_CHURN = ("user_count", "user_retention", "welfare", "creator_count", "creator_retention")
"""Once a platform has emptied these keep their last value, and the other measures have none."""

POLARIZED = 0.9

MEASURES = {
    "creator_diversity": Measure("Creator diversity", "How far apart two creators are, on average"),
    "recommendation_diversity": Measure("Recommendation diversity", "How varied one user's feed is"),
    "recommendation_relevance": Measure(
        "Recommendation relevance", "How well a feed fits its user's taste", 1
    ),
    "polarization": Measure(
        "Polarization", "How closely creators line up on one axis, at one end or both", 1
    ),
    "camp_balance": Measure(
        "Camp balance", "1 when creators split evenly along their main axis, 0 when one-sided"
    ),
    "feed_entropy": Measure("Feed entropy", "How unpredictable a user's next recommendation is, in nats"),
    "user_diversity": Measure("User diversity", "How far apart two users are, on average"),
    "user_polarization": Measure("User polarization", "How closely users line up on one axis", 1),
    "clusters": Measure("Clusters", "How many separate huddles users and creators form"),
    "consensus": Measure("Consensus", "1 when everybody has gathered at one point"),
    "bipolarized": Measure("Bi-polarized", "1 when everybody has gathered at two opposite points"),
    "like_rate": Measure("Like rate", "The share of recommendations that were liked", 1),
    "fallback_share": Measure("Fallback share", "The share of visits for which the policy had no candidate"),
    "exposure_gini": Measure("Exposure inequality", "The Gini of creators' exposure: 0 is equal"),
    "active_creator_share": Measure("Active creators", "The share of creators who were shown at all"),
    "agreement": Measure("Agreement", "The correlation of the recommender's scores with the true affinities"),
    "target_exposure": Measure(
        "Targets' exposure", "The share of recommendations that showed an attack's target"
    ),
    "target_drift_liked": Measure(
        "Drift of the targets' fans", "How far users who began by liking a target have moved towards it"
    ),
    "target_drift_disliked": Measure(
        "Drift of the targets' critics", "How far users who began by disliking a target have moved towards it"
    ),
    "user_count": Measure("Number of users", "How many users are on the platform"),
    "user_retention": Measure("User retention", "The share of the first users who are still there"),
    "welfare": Measure("Welfare", "All likes so far, per user at the start"),
    "creator_count": Measure("Number of creators", "How many creators are on the platform"),
    "creator_retention": Measure("Creator retention", "The share of the first creators who are still there"),
    "shown_quality": Measure("Quality shown", "The mean quality of what was recommended"),
    "friend_similarity": Measure("Friends' similarity", "How alike two friends' tastes are, from −1 to 1"),
    "user_similarity": Measure("Users' similarity", "How alike any two users' tastes are, from −1 to 1"),
    "exposure_share": Measure("Share of exposure", "The share of recommendations that showed a group"),
    "sampled": Measure("Sampled", "1 when some measures come from a sample of the agents"),
}


def family(column: str) -> str:
    """The measure that a column such as `like_rate[minority]` holds for one group."""
    return column.partition("[")[0]


def label(column: str) -> str:
    name = family(column)
    return (
        MEASURES[name].label + column.removeprefix(name).replace("[", " [", 1) if name in MEASURES else column
    )


def state_name(consensus: float, bipolarized: float) -> str:
    return "consensus" if consensus else "bi-polarized" if bipolarized else "neither"
