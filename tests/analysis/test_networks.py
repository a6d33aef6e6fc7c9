import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.analysis import networks
from abm.analysis.networks import STATISTICS, network_statistics


def graph_of(edges, users, creators, camps=2):
    graph = nx.Graph()
    for side, (kind, count) in enumerate([("user", users), ("creator", creators)]):
        graph.add_nodes_from((f"{kind}:{n}", {"bipartite": side, "camp": n % camps}) for n in range(count))
    graph.add_weighted_edges_from((f"user:{u}", f"creator:{c}", weight) for (u, c), weight in edges.items())
    return graph


def blocks(count, users, creators):
    edges = {(u, c): 1 for u in range(users) for c in range(creators) if u % count == c % count}
    return graph_of(edges, users, creators)


@pytest.mark.parametrize("count", [2, 4])
def test_equal_separate_blocks_have_their_closed_forms(count):
    found = network_statistics(blocks(count, 24, 12))
    assert found.pop("chance_modularity") < found["modularity"]
    assert found == pytest.approx(
        {
            "communities": count,
            "modularity": 1 - 1 / count,
            "cross_camp_share": 0,
            "components": count,
            "audience_overlap": (12 / count - 1) / 11,
            "network_sampled": 0,
        }
    )


@given(st.dictionaries(st.tuples(st.integers(0, 7), st.integers(0, 4)), st.integers(1, 9), min_size=9))
def test_crossing_and_overlap_match_plain_counts(edges):
    found = network_statistics(graph_of(edges, 8, 5))
    audiences = [{u for u, c in edges if c == creator} for creator in {c for _, c in edges}]
    overlaps = [len(a & b) / len(a | b) for a, b in itertools.combinations(audiences, 2)]
    crossing = sum(weight for (u, c), weight in edges.items() if u % 2 != c % 2)
    assert found["audience_overlap"] == pytest.approx(np.mean(overlaps))
    assert found["cross_camp_share"] == pytest.approx(crossing / sum(edges.values()))


@pytest.mark.parametrize("size", [0, 3])
def test_a_graph_with_no_edge_has_no_parts_and_no_shares(size):
    found = network_statistics(graph_of({}, size, size))
    assert list(found) == list(STATISTICS)
    assert found["communities"] == found["components"] == 0
    assert all(math.isnan(found[name]) for name in ("modularity", "cross_camp_share", "audience_overlap"))


def test_a_large_graph_is_sampled_says_so_and_stays_close(monkeypatch):
    monkeypatch.setattr(networks, "_MOST_EDGES", 600)
    found = network_statistics(blocks(4, 2000, 12))
    assert (found["network_sampled"], found["communities"], found["components"]) == (1, 4, 4)
    assert found["modularity"] == pytest.approx(0.75, abs=0.01)
    assert found["audience_overlap"] == pytest.approx(2 / 11)
    assert found == network_statistics(blocks(4, 2000, 12))


def test_between_two_equal_camps_the_softmax_gives_the_crossing_share():
    frozen = {"users.rate": 0, "creators.rate": 0, "record.graphs": 100}
    model = abm.Model(abm.Scenario(duration=100, dimensions=2).with_settings(frozen))
    model.tastes, model.styles = np.tile([[1, 0], [-1, 0]], (50, 1)), np.tile([[1, 0], [-1, 0]], (25, 1))
    model.run()
    assert network_statistics(model.graph())["cross_camp_share"] == pytest.approx(
        1 / (1 + math.e**2), abs=0.012
    )


@pytest.mark.parametrize(("policy", "above_chance"), [({"beta": 0}, False), ({"top_k": 3}, True)])
def test_the_chance_level_of_modularity_is_that_of_a_random_feed(policy, above_chance):
    model = abm.Model(abm.Scenario(duration=10, policy=policy, record={"graphs": 10}))
    model.run()
    found = network_statistics(model.graph())
    assert found["chance_modularity"] > 0.15
    assert (abs(found["modularity"] - found["chance_modularity"]) > 0.03) == above_chance
