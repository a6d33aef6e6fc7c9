"""What one chain finds in a whole log, under one theory and one view of the feed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import orthogonal_procrustes

from abm.arrays import Floats
from abm.fitting.chain import Chain
from abm.fitting.fitted_log import Evidence
from abm.fitting.parameters import MEAN, Layout

STEPS_BETWEEN_REFITS = 30
_MOST_OF_OTHER_WEIGHTS = 0.25
"""Of the weight that a feed gives to taste."""


@dataclass(frozen=True)
class Posterior:
    """A log says nothing of how the whole space is turned, so each refit's vectors are turned to match the
    first."""

    theory: str
    evidence: Evidence
    layout: Layout
    numbers: Floats
    """For each step, the head of the flat array: all that comes before the effects."""
    starts: Floats
    ends: Floats
    """(agents, d): the mean vectors, which are the shorter the less is known."""
    drawn_starts: Floats
    drawn_ends: Floats
    """Those of the last refit."""
    offsets: Floats
    """What each user's leniency, and each creator's popularity at the end, add to the log-odds of a like."""

    @classmethod
    def of(cls, chain: Chain, theory: str, refits: int) -> Self:
        likelihood = chain.likelihood
        layout = likelihood.layout
        numbers = []
        starts, ends = np.zeros((2, *layout.shapes["starts"]))
        offsets = np.zeros(len(starts))
        for refit in range(refits):
            numbers += [
                point[: layout.all_effects.start].copy() for point in chain.draws(STEPS_BETWEEN_REFITS, 1)
            ]
            point = chain.point
            start, end = layout.part(point, "starts"), likelihood.ends(point)
            turn = orthogonal_procrustes(end, ends)[0] if refit else np.eye(layout.dimensions)
            starts += start @ turn
            ends += end @ turn
            level = point[MEAN] + likelihood.effects(point, "trend")[-1]
            popularity = likelihood.effects(point, "popularity") + likelihood.effects(point, "shifts")[:, -1]
            offsets += np.concatenate([likelihood.effects(point, "leniency"), level + popularity])
        means = starts / refits, ends / refits
        evidence = likelihood.log.evidence
        return cls(
            theory, evidence, layout, np.array(numbers), *means, start @ turn, end @ turn, offsets / refits
        )

    def part(self, name: str) -> Floats:
        """(steps, numbers) of one part of the head."""
        return self.numbers[:, self.layout.slices[name]]

    def feed_follows_tastes(self) -> bool:
        """Whether what users are shown clearly moves with their tastes, and has little to do with anything
        else."""
        if self.evidence != "throughout":
            return False
        at_first, since, *of_history = self.part("feed").T
        changes = self.numbers[:, self.layout.spread_of("feed_shifts")]
        others = np.linalg.norm(np.mean(of_history, 1)) + np.abs(changes).mean()
        keeps_up = np.quantile(since - at_first / 2, 0.025) > 0
        return bool(keeps_up and others < _MOST_OF_OTHER_WEIGHTS * at_first.mean())
