"""The Pareto frontier of a sweep: low polarization against high relevance and diversity."""

import numpy as np
import pandas as pd

GAINS = ("recommendation_relevance", "recommendation_diversity")
TIE = 0.001
"""The smallest improvement that counts, so that the last digits of saturated measures decide nothing.

A better cell may be worse by half of this in each other measure. With that margin, cells cannot dominate each
other in a circle.
"""


def frontier(means: pd.DataFrame, polarization: str = "polarization") -> pd.DataFrame:
    """Mark the rows that no other row dominates, by being better in one measure and no worse in the rest.

    `relevance_frontier` and `diversity_frontier` each weigh one gain against the measure `polarization`,
    and `frontier` weighs all three measures.
    """
    table = means[[polarization, *GAINS]]
    objectives = table.to_numpy() * [-1, 1, 1]
    criteria = {"relevance_frontier": [0, 1], "diversity_frontier": [0, 2], "frontier": [0, 1, 2]}
    return table.assign(
        **{name: _pareto_optimal(objectives[:, columns]) for name, columns in criteria.items()}
    )


def _pareto_optimal(objectives: np.typing.NDArray[np.float64]) -> list[bool]:
    return [
        bool(
            np.isfinite(own).all()
            and not ((objectives >= own - TIE / 2).all(1) & (objectives > own + TIE).any(1)).any()
        )
        for own in objectives
    ]
