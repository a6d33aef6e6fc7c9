"""Every stock measure in plain words: those of the core model, and those of the stock components."""

from abm.measures.descriptions import CORE_MEASURES, FOUR, Measure, family
from abm.simulation.scenario import STOCK

__all__ = [
    "FOUR",
    "MEASURES",
    "OF_CHURN",
    "POLARIZED",
    "WINDOWED",
    "Measure",
    "family",
    "label",
    "state_name",
]

WINDOWED = (
    "like_rate",
    "fallback_share",
    "exposure_gini",
    "active_creator_share",
    "target_exposure",
    "shown_quality",
    "exposure_share",
    "tag_exposure",
    "slate_length",
    "consumed_share",
    "consumed_like_rate",
    "likes_per_visit",
    "attention_gini",
    "lowest_exposure",
)
"""These count the visits since the previous record. The others describe one instant."""

OF_CHURN = ("user_count", "user_retention", "welfare", "creator_count", "creator_retention")
"""Once a platform has emptied these keep their last value, and the other measures have none."""

POLARIZED = 0.9

MEASURES = CORE_MEASURES | {name: each for kind in STOCK for name, each in kind.measures.items()}


def label(column: str) -> str:
    name = family(column)
    return (
        MEASURES[name].label + column.removeprefix(name).replace("[", " [", 1) if name in MEASURES else column
    )


def state_name(consensus: float, bipolarized: float) -> str:
    return "consensus" if consensus else "bi-polarized" if bipolarized else "neither"
