"""A ratio to a baseline means something only if the baseline simulates the same thing."""

import numpy as np
import pytest
from scipy import stats

import abm
from benchmarks.baseline_mesa import MesaPlatform
from benchmarks.baseline_numpy import NumpyPlatform
from benchmarks.baseline_realistic import NumpyRealistic
from benchmarks.baseline_slates import NumpySlates
from tests.abm import plain

SIZE, ROUNDS, REPLICATES = (30, 15, 6), 30, 40


def after_a_run(platform):
    for _ in range(ROUNDS):
        platform.step()
    return plain.polarization(platform.styles), plain.diversity(platform.styles)


@pytest.mark.parametrize(
    ("baseline", "policy"),
    [
        (MesaPlatform, {"beta": 1}),
        (NumpyPlatform, {"beta": 1}),
        (NumpyPlatform, {"beta": 6}),
        (NumpyPlatform, {"beta": 1, "top_k": 3}),
    ],
)
def test_a_baseline_gives_the_products_statistics(baseline, policy):
    users, creators, dimensions = SIZE
    scenario = abm.Scenario(
        users={"count": users}, creators={"count": creators}, dimensions=dimensions, policy=policy
    )
    ours = [after_a_run(abm.Model(scenario, replicate=n)) for n in range(REPLICATES)]
    theirs = [after_a_run(baseline(*SIZE, **policy, seed=n)) for n in range(REPLICATES)]
    assert np.all(stats.ttest_ind(ours, theirs).pvalue > 0.001)


@pytest.mark.parametrize("policy", [{"beta": 1}, {"beta": 6}, {"beta": 1, "top_k": 6}], ids=str)
def test_the_baseline_with_slates_gives_the_products_statistics(policy):
    users, creators, dimensions = SIZE
    policy = policy | {"slate": 4}
    scenario = abm.Scenario(
        users={"count": users}, creators={"count": creators}, dimensions=dimensions, policy=policy
    )
    ours = [after_a_run(abm.Model(scenario, replicate=n)) for n in range(REPLICATES)]
    theirs = [after_a_run(NumpySlates(*SIZE, **policy, seed=n)) for n in range(REPLICATES)]
    assert np.all(stats.ttest_ind(ours, theirs).pvalue > 0.001)


@pytest.mark.torch
def test_the_realistic_baseline_gives_the_products_statistics():
    keys = {"users.count": 80, "creators.count": 20, "duration": ROUNDS, "record.every": ROUNDS}
    scenario = abm.Study.load("realistic").scenario.with_settings(keys)
    ours, theirs = [], []
    for number in range(20):
        model, baseline = abm.Model(scenario, replicate=number), NumpyRealistic(scenario, seed=number)
        like_rate = model.run()["like_rate"].iloc[-1]
        ours.append([plain.polarization(model.styles), plain.diversity(model.styles), like_rate])
        theirs.append([*after_a_run(baseline), baseline.liked / baseline.shown])
    assert np.all(stats.ttest_ind(ours, theirs).pvalue > 0.001)
