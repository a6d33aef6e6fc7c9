"""Every kind of verdict must be able to come out either way."""

import pytest

import abm
from abm.analysis.papers import lin_claims


def swept(key, values, **settings):
    scenario = abm.Scenario(**{"duration": 300, "record.every": 100, "record.snapshots": 0} | settings)
    return abm.Study(scenario, sweep={key: values}, replicates=6).run(workers=1)


def test_falls_and_backfires_tell_a_cure_from_a_harm():
    cure, harm = swept("policy.top_k", [50, 2]), swept("policy.top_k", [2, 50])
    assert [lin_claims.falls(study)[0] for study in (cure, harm)] == [True, False]
    assert [lin_claims.backfires(study)[0] for study in (cure, harm)] == [False, True]


@pytest.mark.parametrize(
    ("key", "other", "holds"), [("policy.threshold", 0.707, True), ("creators.rate", 0.1, False)]
)
def test_lowest_diversity(key, other, holds):
    assert lin_claims.lowest_diversity_at_zero(swept(key, [0, other], duration=1000))[0] is holds


@pytest.mark.parametrize(("duration", "agree"), [(1000, True), (0, False)])
def test_agreement_with_the_published_values(duration, agree):
    table = lin_claims.beside_published(swept("policy.beta", [0, 2], duration=duration))
    assert len(table) == 8
    assert table["agree"].all() == agree
