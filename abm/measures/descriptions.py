"""The core measures in plain words, for figures, reports and the dashboard."""

from typing import NamedTuple


class Measure(NamedTuple):
    """How a column of the records is described to a reader."""

    label: str
    meaning: str
    ceiling: float | None = None
    """A level at which the measure can say no more, so that a difference there is hidden."""


FOUR = ("creator_diversity", "recommendation_diversity", "recommendation_relevance", "polarization")
"""Lin et al.'s measures."""

CORE_MEASURES = {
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
    "clusters": Measure("Clusters", "How many separate clusters users and creators form"),
    "consensus": Measure("Consensus", "1 when everybody has gathered at one point"),
    "bipolarized": Measure("Bi-polarized", "1 when everybody has gathered at two opposite points"),
    "like_rate": Measure("Like rate", "The share of recommendations that were liked", 1),
    "fallback_share": Measure("Fallback share", "The share of visits for which the policy had no candidate"),
    "exposure_gini": Measure("Exposure inequality", "The Gini of creators' exposure: 0 is equal"),
    "active_creator_share": Measure("Active creators", "The share of creators who were shown at all"),
    "agreement": Measure("Agreement", "The correlation of the recommender's scores with the true affinities"),
    "shown_quality": Measure("Quality shown", "The mean quality of what was recommended"),
    "exposure_share": Measure("Share of exposure", "The share of recommendations that showed a group"),
    "sampled": Measure("Sampled", "1 when some measures come from a sample of the agents"),
}


def family(column: str) -> str:
    """The measure that a column such as `like_rate[minority]` holds for one group."""
    return column.partition("[")[0]
