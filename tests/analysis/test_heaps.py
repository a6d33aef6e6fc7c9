"""How agents stand in a flat space, in cases whose answer is plain."""

import numpy as np
import pytest

from abm.analysis.heaps import shape


def around(centres, sizes, spread=0.01):
    points = np.repeat(np.array(centres, float).reshape(len(sizes), -1), sizes, axis=0)
    return points + np.random.default_rng(0).normal(0, spread, points.shape)


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (around([0.9], [1]), "one heap"),
        (around([0.5], [200], spread=0.06), "one heap"),
        (around([0, 0.5, 1], [5, 90, 5]), "one heap"),
        (around([0.1, 0.4], [85, 15]), "two heaps"),
        (around([0.2, 0.8], [5000, 5000], spread=0.05), "two heaps"),
        (around([0.15, 0.5, 0.85], [30, 40, 30]), "several heaps"),
        (around([[0, 0], [0, 1], [1, 0], [1, 1]], [25] * 4), "several heaps"),
        (np.linspace(0, 1, 200)[:, None], "scattered"),
        (around(np.linspace(0, 1, 7), [20] * 7, spread=0), "scattered"),
    ],
)
def test_shapes_are_told_apart_also_with_an_axis_on_which_all_agree(points, expected):
    assert shape(points) == expected
    assert shape(np.column_stack([points, np.full(len(points), 0.3)])) == expected
