import networkx as nx
import numpy as np
import pytest

import abm
from tests.abm.kernels.feed.test_sampler import assert_drawn_from
from tests.abm.runs import MODES, exposures, finished, placed, small

FROZEN = {"users.rate": 0, "creators.rate": 0}


def network(count=400, **friends):
    return small(users={"count": count, "groups": {"a": {"share": 0.3}}}, friends=friends).friendships()


def crossing(graph):
    return np.mean([graph.nodes[one]["group"] != graph.nodes[other]["group"] for one, other in graph.edges])


def test_a_ring_has_the_clustering_of_its_closed_form_until_it_is_rewired():
    assert nx.average_clustering(network(network="small_world", degree=8, rewiring=0)) == pytest.approx(
        18 / 28
    )
    assert nx.average_clustering(network(network="small_world", degree=8, rewiring=1)) < 0.05


@pytest.mark.parametrize("kind", ["small_world", "scale_free", "blocks"])
def test_the_mean_degree_is_as_asked_and_only_a_scale_free_network_has_hubs(kind):
    degrees = np.array([degree for _, degree in network(network=kind).degree])
    assert degrees.mean() == pytest.approx(6, abs=0.15)
    assert (degrees.max() > 30) == (kind == "scale_free")


@pytest.mark.parametrize("kind", ["small_world", "scale_free"])
@pytest.mark.filterwarnings("ignore::abm.errors.Caveat")
def test_few_users_are_all_friends(kind):
    assert [network(count, network=kind).number_of_edges() for count in (1, 4)] == [0, 6]


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_blocks_keep_their_degree_and_share_of_crossing_ties_under_churn(share):
    users = {"count": 600, "groups": {"a": {"share": 0.3}}, "arrival_rate": 120, "leave_rate": 0.2}
    model = small(users=users, friends={"network": "blocks", "cross_share": share})
    for graph in (model.friendships(), finished(model).friendships()):
        assert crossing(graph) == pytest.approx(share, abs=0.04 if 0 < share < 1 else 0)
        assert 2 * graph.number_of_edges() / len(graph) == pytest.approx(6, abs=0.5)
    assert set(graph) == set(model.users.get("id"))


@pytest.mark.parametrize("mode", MODES)
def test_a_visit_shows_what_a_random_friend_last_liked(mode):
    """Three leaders each like one creator, and a fourth likes none. The rest are friends with all four."""
    tastes = [[1, 0, 0], [0, 1, 0], [0, 1, 0], [-1, -1, -1], *[[0, 0, 1]] * 3000]
    friends = {"network": lambda model: nx.complete_bipartite_graph(4, 3000), "share": 0}
    settings = {"policy.top_k": 1, "users.like_sharpness": 1000, **FROZEN}
    model = placed(tastes, np.eye(3), mode=mode, friends=friends, **settings)
    model.run_until(12)
    model.set({"friends.share": 0.6})
    model.set({"users.activity": 0}, who=range(4))
    assert [friend.id for friend in model.user(9).friends] == ["0", "1", "2", "3"]
    for expected, banned in (([0.15, 0.3, 0.55], []), ([0, 0.3, 0.7], [0])):
        model.set({"creators.banned": True}, who=banned)
        assert model.platform.probabilities(model.user(9)) == pytest.approx(expected)
        before = exposures(model.creators)
        model.step()
        counts = exposures(model.creators) - before
        assert_drawn_from(counts, np.array(expected), counts.sum())


def test_similarities_equal_their_plain_statement():
    model = finished(small(friends={"network": "scale_free", "degree": 4}, users={"leave_rate": 0.02}))
    tastes, found = {user.id: user.taste for user in model.users}, model.measures()
    for name, graph in (("friend", model.friendships()), ("user", nx.complete_graph(tastes))):
        expected = np.mean([tastes[one] @ tastes[other] for one, other in graph.edges])
        assert found[f"{name}_similarity"] == pytest.approx(expected)


def test_friends_whose_likes_persuade_grow_alike():
    users = {"count": 200, "impact": "sign", "dislike_weight": -1}
    settings = {"duration": 100, "creators": {"count": 100, "rate": 0}, "policy.top_k": 3, "users": users}
    last = small(friends={"network": "small_world", "share": 0.8}, **settings).run().iloc[-1]
    assert last["friend_similarity"] > last["user_similarity"] + 0.3


def test_an_edge_list_is_read_in_the_users_own_ids(tmp_path):
    (file := tmp_path / "ties.tsv").write_text("userID\tfriendID\n1\t2\n2\t1\n3\t1\n3\t03\n")
    with pytest.warns(UserWarning, match="1 ties to users not on this platform"):
        graph = small(friends={"file": file}).friendships()
    assert sorted(graph.edges) == [("1", "2"), ("1", "3")]


@pytest.mark.parametrize(
    ("friends", "message"),
    [
        ({"network": "blocks"}, "two or more"),
        ({"network": "blocks", "file": "ties.csv"}, "either"),
        ({"degree": 5}, "even"),
        ({"network": lambda model: None}, "must return a networkx graph"),
        ({"network": lambda model: nx.path_graph("ab")}, "ties no two users"),
    ],
)
def test_faulty_networks_are_explained(friends, message):
    with pytest.raises(abm.InputError, match=message):
        small(friends=friends)
