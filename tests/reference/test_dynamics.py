"""A quick part of the reference figures. `python -m benchmarks.dynamics` checks them all."""

import pytest

from benchmarks.dynamics import compare, reference


def rows_of(settings, until):
    return reference().query("settings == @settings and time <= @until")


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
        ("users.impact=constant creators.impact=constant", 100),
        ("users.impact=bounded users.rejection=-0.3", 100),
        ("users.impact=feedback", 100),
        ("creators.stubbornness=0.5", 100),
        ("users.noise=0.2", 100),
        ("policy.slate=5 policy.beta=8", 100),
        ("policy.slate=5 users.choice=logit", 100),
        ("policy.slate=5 users.choice=cascade policy.top_k=8", 100),
        ("creators.count=200 policy.slate=5 policy.repeats=false policy.top_k=10", 40),
        ("creators.count=200 policy.slate=5 policy.popularity=1 policy.beta=4 policy.repeats=false", 40),
        ("creators.count=200 policy.slate=5 users.attention_curve=power users.attention_decay=1", 40),
        ("creators.count=200 policy.slate=5 users.attention=0.5 users.social_proof=2 policy.beta=3", 40),
        ("axes=x ", 50),
        ("axes=x,y policy.beta=6", 50),
        ("axes=x policy.top_k=5", 50),
        ("axes=x,y users.stubbornness=0.5", 50),
    ],
)
def test_the_reference_figures_are_met(settings, until):
    table = compare(rows_of(settings, until), replicates=12)
    assert len(table) >= 4
    assert (table["tolerance_used"] <= 1).all(), table.to_string()


def test_the_comparison_notices_another_setting():
    rows = rows_of("policy.beta=1", 50).assign(settings="policy.beta=1.5")
    assert compare(rows, replicates=12)["tolerance_used"].max() > 1
