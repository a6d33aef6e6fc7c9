"""Which cells of a sweep buy less polarization at the least cost."""

import numpy as np
import pandas as pd

GAINS = ("recommendation_relevance", "recommendation_diversity")
TIE = 0.001
"""The least gain that counts, or the last digits of two saturated measures would decide. Half as much may be
lost in each other measure, so no cells can beat each other in a circle."""


def frontier(means: pd.DataFrame) -> pd.DataFrame:
    """Marks each row that no other beats: with no more polarization, no less of the gain, and not the same.

    There is a mark for relevance, one for recommendation diversity, and `frontier` for both at once.
    """
    table = means[["polarization", *GAINS]]
    merits = table.to_numpy() * [-1, 1, 1]
    criteria = {"relevance_frontier": [0, 1], "diversity_frontier": [0, 2], "frontier": [0, 1, 2]}
    return table.assign(**{name: _unbeaten(merits[:, columns]) for name, columns in criteria.items()})


def _unbeaten(merits: np.typing.NDArray[np.float64]) -> list[bool]:
    return [
        bool(
            np.isfinite(own).all()
            and not ((merits >= own - TIE / 2).all(1) & (merits > own + TIE).any(1)).any()
        )
        for own in merits
    ]
