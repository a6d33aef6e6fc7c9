import numpy as np
import pandas as pd
import pytest

import abm
from abm.analysis.endings import side_endings


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize(
    ("share", "noise", "ending"),
    [(1, 0.1, "near consensus"), (1, 0.25, "one side"), (0.98, 0, "near consensus"), (0.7, 0, "two camps"),
     (0.5, 0.1, "two camps"), (0.5, 0.22, "loose camps"), (0.5, 9, "scattered")],
)  # fmt: skip
def test_runs_that_are_nearly_in_one_camp_or_two(share, noise, ending, older):
    model = abm.Model(abm.Scenario(dimensions=5, users={"count": 100}, creators={"count": 100}))
    points = noise * np.random.default_rng(0).normal(size=(100, 5))
    points[:, 0] += np.where(np.arange(100) < 100 * share, 1, -1)
    model.tastes = model.styles = points / np.linalg.norm(points, axis=1, keepdims=True)
    last = pd.DataFrame([model.measures()]).drop(columns=["user_division"] * older)
    assert side_endings(last, "user").tolist() == [ending]
