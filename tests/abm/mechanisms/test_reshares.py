"""Cascades of reshares, against a branching process."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import abm
from tests.abm.runs import FROZEN, LOGGED, MODES, finished, impressions, small


def cascades(limit, mode="rounds"):
    """On a large network with 4 friends each, everything from a friend is seen, and half of it is liked."""
    keys = {
        "users": {"count": 20_000, "like_sharpness": 0, "attention": 1, "reshare_chance": 0.4},
        "friends": {"network": lambda _: nx.random_regular_graph(4, 20_000, seed=0), "share": 1},
        "creators": {"count": 2000, "post_rate": 0.2},
        "policy": {"slate": 4, "reshare_limit": limit},
        "posts.lifetime": 50,
    }
    stop = abm.at(1, {"policy.threshold": 1, "policy.fallback": "nothing"})
    model = finished(
        small(stop, mode=mode, duration=9, record={"every": 9, "snapshots": 0}, **keys, **FROZEN)
    )
    return pd.DataFrame(model.component("reshares").reshares)


def test_generations_shrink_as_those_of_a_branching_process():
    generations = cascades(None)["depth"].value_counts().sort_index().to_numpy()
    # A first resharer has four friends to pass a post to, and a later one three.
    np.testing.assert_allclose(generations[1:4] / generations[:3], [0.8, 0.6, 0.6], rtol=0.06)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("limit", [0, 1, 3])
def test_a_limit_cuts_every_chain(mode, limit):
    keys = {
        "friends.network": "small_world",
        "friends.share": 0.9,
        "users.reshare_chance": 1,
        "users.count": 200,
    }
    model = finished(
        small(
            mode=mode,
            policy={"reshare_limit": limit, "slate": 3, "beta": 0},
            creators={"post_rate": 3},
            **keys,
        )
    )
    assert model.component("reshares").reshares["depth"].max(initial=0) == limit


def test_reshares_follow_likes_and_friendships():
    keys = {
        "friends.network": "scale_free",
        "users.reshare_chance": 0.5,
        "users.count": 60,
        "posts.lifetime": 99,
    }
    model = finished(
        small(
            policy={"slate": 2, "repeats": True},
            creators={"post_rate": 0.1},
            record={"every": 20},
            **keys,
            **LOGGED,
        )
    )
    reshares = pd.DataFrame(model.component("reshares").reshares)
    likes = impressions(model).query("liked")
    assert len(reshares.merge(likes, on=["post", "user", "time"])) == len(reshares)
    assert not reshares.duplicated(["post", "user"]).any()
    chains = reshares.merge(
        reshares, left_on=["post", "sender"], right_on=["post", "user"], suffixes=("", "_before")
    )
    assert len(chains) == (reshares["depth"] > 1).sum() > 0
    assert (chains["depth"] == chains["depth_before"] + 1).all() and (
        chains["time"] > chains["time_before"]
    ).all()
    friendships = model.friendships()
    assert all(friendships.has_edge(str(row.user), str(row.sender)) for row in chains.itertuples())
