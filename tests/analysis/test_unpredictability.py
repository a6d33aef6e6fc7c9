"""Unpredictability, against the impression log and against the binomial distribution."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import abm
from abm.analysis.unpredictability import mean_difference

SONGS = pd.DataFrame({"id": list("abcd"), "quality": [1, 0, 0, -1], "likes": [0, 5, 50, 9]})


def run(keys, **plan):
    scenario = abm.Scenario(duration=5, users={"count": 30}).with_settings(keys)
    return abm.Study(scenario, replicates=4, **plan).run(workers=1, progress=False)


def test_it_is_the_mean_difference_in_the_shares_of_the_logged_likes():
    arms = {
        "as is": {"creators.catalogue": SONGS},
        "inverted": {"creators.catalogue": SONGS.assign(likes=[50, 9, 0, 5])},
    }
    results = run(
        {"creators.fixed_catalogue": True, "policy.popularity": 1, "record.impressions": True}, arms=arms
    )
    for row in results.unpredictability().itertuples():
        logs = [results.impressions(row.arm, replicate) for replicate in range(4)]
        likes = [log.groupby("creator")["liked"].sum().reindex(SONGS["id"], fill_value=0) for log in logs]
        differences = [abs(a / a.sum() - b / b.sum()).mean() for a, b in combinations(likes, 2)]
        assert row.low < row.unpredictability == pytest.approx(np.mean(differences))
        stored = results.likes(row.arm, 3)
        assert stored["start"].tolist() == arms[row.arm]["creators.catalogue"]["likes"].tolist()
        assert (stored["final"] - stored["start"]).tolist() == likes[3].tolist()


def test_the_interval_covers_the_exact_value_for_independent_likes():
    chances, likes = np.arange(1, 13) / 78, 300
    counts = np.arange(likes + 1)
    masses = binom.pmf(counts, likes, chances[:, None])
    exact = np.mean([mass @ abs(counts[:, None] - counts) @ mass for mass in masses]) / likes
    worlds = np.random.default_rng(0).multinomial(likes, chances, (1000, 8)) / likes
    means, lows, highs, _ = np.array([mean_difference(shares) for shares in worlds]).T
    assert means.mean() == pytest.approx(exact, rel=0.01)
    assert 0.93 < np.mean((lows < exact) & (exact < highs)) < 0.99


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"creators.catalogue": SONGS},
        {"creators.fixed_catalogue": True, "creators.arrival_rate": 2},
        {"creators.fixed_catalogue": True, "creators.post_rate": 1},
    ],
)
def test_it_is_refused_where_the_items_differ_between_replicates(keys):
    results = run(keys)
    with pytest.raises(abm.InputError):
        results.unpredictability()
