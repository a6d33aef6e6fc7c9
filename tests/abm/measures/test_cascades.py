"""Cascades as graphs, against the impression log, the friendships and the measures."""

import networkx as nx
import pandas as pd
import pytest
from networkx.utils import graphs_equal

import abm
from abm.data.loading import load_interactions
from abm.settings.data_keys import DataSettings
from tests.abm.runs import MODES, finished, small

SPREADING = {
    "users.count": 60,
    "users.reshare_chance": 0.7,
    "friends": {"network": "small_world", "share": 0.7},
    "creators.post_rate": 0.5,
    "posts.lifetime": 4,
    "policy.slate": 2,
    "record": {"every": 20, "graphs": 10, "impressions": True},
}


def nodes(graph):
    return pd.DataFrame.from_dict(dict(graph.nodes(data=True)), "index")


@pytest.mark.parametrize(("mode", "lifetime"), [("rounds", 4), ("continuous", 3.5)])
def test_every_cascade_is_a_tree_of_likes_along_friendships(mode, lifetime):
    model = finished(small(mode=mode, **SPREADING | {"posts.lifetime": lifetime}))
    graph = model.cascades()
    reshares = nodes(graph).query("kind == 'reshare'")
    likes = model.impressions().query("liked").rename(columns={"creator": "author"})
    assert nx.is_branching(graph) and reshares["depth"].max() > 1
    assert len(reshares.merge(likes, on=["post", "author", "user", "time"])) == len(reshares)
    friendships = model.friendships()
    for sender, node in graph.edges:
        before, after = graph.nodes[sender], graph.nodes[node]
        assert after["depth"] == before["depth"] + 1
        assert before["kind"] == "post" or friendships.has_edge(before["user"], after["user"])
    depths = reshares.groupby("post")["depth"]
    measured = model.history.iloc[-1][["cascade_size", "cascade_depth"]].tolist()
    assert measured == pytest.approx([depths.size().mean(), depths.max().mean()])


def test_a_span_has_the_whole_cascades_that_began_in_it():
    model = finished(small(**SPREADING))
    parts = [model.cascades(end=5), model.cascades(5, 12), model.cascades(12)]
    assert graphs_equal(nx.union_all(parts), model.cascades())
    assert nodes(parts[1]).groupby("post")["time"].min().between(5, 12, "right").all()


def test_without_the_log_only_live_posts_have_cascades():
    whole = finished(small(**SPREADING)).cascades()
    live = finished(small(**SPREADING | {"record.graphs": None})).cascades()
    oldest = nodes(live)["post"].min()
    assert 0 < len(live) < len(whole)
    assert graphs_equal(live, whole.subgraph(nodes(whole).query(f"post >= {oldest}").index))


@pytest.mark.parametrize("mode", MODES)
def test_forks_and_checkpoints_keep_the_log(mode, tmp_path):
    whole = finished(small(mode=mode, **SPREADING)).cascades()
    model = small(mode=mode, **SPREADING)
    model.run_until(7 if mode == "rounds" else 7.5)
    model.cascades()
    model.save(tmp_path / "saved")
    for each in (model.fork(), abm.Model.load(tmp_path / "saved"), model):
        assert graphs_equal(finished(each).cascades(), whole)


def test_a_study_keeps_them_and_its_impression_log_can_be_read_as_data(tmp_path):
    model = finished(small(**SPREADING))
    results = abm.Study(model.scenario).run(tmp_path / "out", workers=1, progress=False)
    assert graphs_equal(results.cascades(), model.cascades())
    read = load_interactions(DataSettings(interactions=tmp_path / "out/impressions.parquet"), 2000, 2000)
    pairs = {
        (read.user_ids[user], read.item_ids[item]) for user, item in zip(read.users, read.items, strict=True)
    }
    assert pairs == set(model.impressions().query("consumed")[["user", "creator"]].itertuples(index=False))


def test_there_are_none_without_posts():
    with pytest.raises(abm.InputError, match="post_rate"):
        small().cascades()
