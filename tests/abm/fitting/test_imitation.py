"""The imitated feed, against logs that NumPy draws from a known one."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import abm
from abm.fitting.fitted_log import Log
from abm.fitting.imitation import Agents, imitating_keys
from tests.abm.fitting.sizes import QUICK

USERS, CREATORS, ROUNDS = 400, 80, 30


def drawn(beta, gamma=0.0, once_only=False, slate=1, leniency=0.0):
    rng = np.random.default_rng(1)
    tastes, styles = (rng.normal(size=(count, 3)) for count in (USERS, CREATORS))
    tastes, styles = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (tastes, styles))
    likes, hidden, parts = np.zeros(CREATORS), np.zeros((USERS, CREATORS)), []
    users, positions = np.arange(USERS).repeat(slate), np.tile(np.arange(slate), USERS)
    for time in range(ROUNDS):
        utilities = beta * tastes @ styles.T + gamma * np.log1p(likes) + hidden
        shown = np.argsort(-utilities - rng.gumbel(size=utilities.shape))[:, :slate].ravel()
        liked = rng.random(len(users)) < expit(3 * (tastes[users] * styles[shown]).sum(1) + leniency)
        likes += np.bincount(shown, liked, CREATORS)
        hidden[users, shown] = -np.inf if once_only else 0
        parts.append([users, shown, np.full(len(users), time), liked, positions])
    users, creators, rounds, liked, positions = np.concatenate(parts, axis=1)
    log = Log.of(users, creators, rounds, liked > 0, visits=rounds * USERS + users, positions=positions)
    return log, Agents(tastes, styles, np.zeros(CREATORS), 3)


@pytest.mark.parametrize(
    ("beta", "gamma", "once_only", "slate"),
    [
        (0, 0, False, 1),
        (4, 0, False, 1),
        (4, 0, True, 1),
        (8, 0, False, 5),
        (2, 1, False, 1),
        (0, 1, True, 1),
    ],
)
def test_the_feed_that_made_a_log_is_found(beta, gamma, once_only, slate):
    keys = imitating_keys(*drawn(beta, gamma, once_only, slate), once_only=once_only)
    assert keys["policy.beta"] == pytest.approx(beta, rel=0.07, abs=0.2)
    assert keys["policy.beta"] * keys.get("policy.popularity", 0) == pytest.approx(gamma, rel=0.15)
    assert keys.get("policy.repeats", True) != once_only


@pytest.mark.parametrize("leniency", [0, -1.5])
def test_a_level_is_added_only_where_likes_need_it(leniency):
    found = imitating_keys(*drawn(1, leniency=leniency), once_only=False).get("creators.quality", 0)
    assert found == pytest.approx(leniency, rel=0.12)


def test_a_fit_goes_on_under_the_feed_of_its_log_and_resembles_it(tmp_path):
    truth = {"users.count": 150, "creators.count": 60, "dimensions": 3, "duration": 12, "policy.beta": 2}
    truth |= {"users.rate": 0, "creators.rate": 0, "policy.repeats": False, "policy.popularity": 0.5}
    model = abm.Model(abm.Scenario().with_settings(truth | {"record.impressions": True}))
    model.run()
    log = model.impressions().astype({"user": str, "creator": str})
    log.to_parquet(tmp_path / "log.parquet")
    held = {"users.rate": 0, "creators.rate": 0, "fit.theory": "assimilation"}
    fit = abm.fit(tmp_path / "log.parquet", QUICK | held, out=tmp_path / "fit")
    scenario = abm.Study.load(fit.folder / "scenario.toml", {"record.impressions": True}).scenario
    assert scenario.policy.beta == pytest.approx(2, abs=0.6)
    assert scenario.policy.beta * scenario.policy.popularity == pytest.approx(1, abs=0.35)
    later = abm.Model(scenario)
    likes = log.groupby("creator")["liked"].sum()[[each.id for each in later.creators]]
    assert abm.model.view_of(later).likes["start"].tolist() == likes.tolist()
    later.run()
    both = pd.concat([log, later.impressions().astype({"user": str, "creator": str})])
    assert not both.duplicated(["user", "creator"]).any()
    matches = later.resemblance().set_index("measure")["matches"]
    assert matches[["activity_gini", "repeat_share", "popularity_correlation"]].all()
