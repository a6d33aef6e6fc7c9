"""Changes by which the same settings give other numbers than they did in an earlier version.

A run's identity names those that bear on it, so its folder never mixes runs from before and after one.
"""

from collections.abc import Callable
from typing import NamedTuple

from abm.recommenders.recommender import has_embeddings
from abm.recommenders.recommender_kinds import LEARNED, class_of
from abm.recommenders.scoring import gives_cosines
from abm.run.scenario import Scenario
from abm.settings.core import draws_a_sample, planned_values, starts_in_full, uses

_READ_SIMILARITY = ("policy.diversity", "policy.slate_diversity", "policy.bridging")


class Correction(NamedTuple):
    bears_on: Callable[[Scenario], bool]
    says: str


def _was_scaled_by_norms(kind: str | type) -> bool:
    if kind in ("oracle", *LEARNED):  # by name, so that PyTorch is not imported
        return kind not in ("oracle", "two_tower", "item_knn")
    return has_embeddings(class_of(kind)) and not gives_cosines(class_of(kind))


def _scaled_anew(scenario: Scenario) -> bool:
    kinds = planned_values(scenario, "recommender.kind")
    if scenario.recommender.scaling == "auto" and any(map(_was_scaled_by_norms, kinds)):
        return True
    return "scores" in planned_values(scenario, "recommender.scaling") and uses(scenario, _READ_SIMILARITY)


def _starts_from_a_table(scenario: Scenario) -> bool:
    return bool(scenario.users.positions or scenario.creators.positions)


CORRECTIONS = {
    "scaling": Correction(_scaled_anew, "a learned recommender's feed now depends on its scores alone"),
    "flat": Correction(_starts_from_a_table, "a table of positions now gives a flat space, on its own scale"),
    "sample": Correction(draws_a_sample, "users.count now draws a sample from a table of positions"),
    "start": Correction(
        starts_in_full,
        'a start from data.interactions now keeps activity, quality and likes, unless data.start is "plain"',
    ),
}
"""By names that are part of stored identities, and must never change."""


def corrections_of(scenario: Scenario) -> list[str]:
    return [name for name, correction in CORRECTIONS.items() if correction.bears_on(scenario)]
