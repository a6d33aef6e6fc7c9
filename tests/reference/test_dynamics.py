"""A quick part of the reference figures. `python -m benchmarks.dynamics` checks them all."""

import pandas as pd
import pytest

from benchmarks.dynamics import REFERENCE, compare


def rows_of(settings, until):
    return pd.read_csv(REFERENCE).query("settings == @settings and time <= @until")


@pytest.mark.parametrize(
    ("settings", "until"),
    [
        ("policy.beta=1", 100),
        ("policy.beta=4", 1000),
        ("policy.top_k=10", 100),
        ("policy.threshold=0.707", 100),
        ("users.impact=sign", 50),
        ("users.fixed_dimensions=5", 100),
        ("policy.top_k=5 policy.uniform_traffic=0.1", 100),
        ("policy.beta=6 policy.diversity=0.05", 100),
    ],
)
def test_the_reference_figures_are_met(settings, until):
    table = compare(rows_of(settings, until), replicates=12)
    assert len(table) >= 4
    assert (table["tolerance_used"] <= 1).all(), table.to_string()


def test_the_comparison_notices_another_setting():
    rows = rows_of("policy.beta=1", 50).assign(settings="policy.beta=1.5")
    assert compare(rows, replicates=12)["tolerance_used"].max() > 1
