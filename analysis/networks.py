"""Statistics of a graph of who was shown whom."""

import math
import random
from typing import Any

import networkx as nx
import numpy as np

from abm.simulation.catalogue import Measure

NETWORK_MEASURES = {
    "communities": Measure("Communities", "How many circles of users and creators the Louvain method finds"),
    "modularity": Measure(
        "Modularity", "How much more exposure stays inside communities than chance would give"
    ),
    "cross_camp_share": Measure(
        "Exposure across camps", "The share of recommendations that showed a creator of the other camp"
    ),
    "components": Measure("Components", "How many parts of the platform no recommendation joins"),
    "audience_overlap": Measure(
        "Audience overlap", "Of the users who saw either of two creators, the share who saw both", 1
    ),
    "network_sampled": Measure("Sampled", "1 when communities, modularity or overlap come from a sample"),
}

_MOST_EDGES, _MOST_CREATORS = 20_000, 1_000


def network_statistics(graph: Any) -> dict[str, float]:
    """The NETWORK_MEASURES of a graph from `Model.graph`. Agents with no edge are left out of them all."""
    chance = random.Random(0)
    part = user_sample(graph, _MOST_EDGES, chance)
    creators = [node for node, side in part.nodes(data="bipartite") if side]
    compared = chance.sample(creators, min(len(creators), _MOST_CREATORS))
    communities, modularity = _communities(part)
    return {
        "communities": communities,
        "modularity": modularity,
        "cross_camp_share": cross_camp_share(graph),
        "components": nx.number_connected_components(graph) - nx.number_of_isolates(graph),
        "audience_overlap": _overlap(part, compared),
        "network_sampled": int(part.graph["sampled"] or len(compared) < len(creators)),
    }


def user_sample(graph: Any, most_edges: int, chance: random.Random, most_users: int | None = None) -> Any:
    """Random users, each with all its edges, until there are `most_edges`. Nodes keep their order."""
    users = [node for node, side in graph.nodes(data="bipartite") if not side and graph[node]]
    chosen, edges = set(), 0
    for user in chance.sample(users, len(users))[:most_users]:
        if edges >= most_edges:
            break
        chosen.add(user)
        edges += len(graph[user])
    kept = chosen.union(*(graph[user] for user in chosen))
    part = nx.Graph(**graph.graph | {"sampled": len(chosen) < len(users)})
    part.add_nodes_from((node, facts) for node, facts in graph.nodes(data=True) if node in kept)
    part.add_edges_from(graph.edges([user for user in users if user in chosen], data=True))
    return part


def cross_camp_share(graph: Any) -> float:
    camps, crossing, total = dict(graph.nodes(data="camp")), 0, 0
    for one, other, weight in graph.edges(data="weight"):
        total += weight
        crossing += weight * (camps[one] != camps[other])
    return crossing / total if total else math.nan


def _communities(graph: Any) -> tuple[int, float]:
    if not graph:
        return 0, math.nan
    # Sets of text are ordered differently in each process, and sets of integers are not.
    numbered = nx.convert_node_labels_to_integers(graph)
    communities = nx.community.louvain_communities(numbered, seed=0)
    return len(communities), nx.community.modularity(numbered, communities)


def _overlap(graph: Any, creators: list[str]) -> float:
    """Jaccard's index of two audiences, averaged over all pairs of creators."""
    if len(creators) < 2:
        return math.nan
    audiences = nx.bipartite.biadjacency_matrix(graph, creators, weight=None)
    both = (audiences @ audiences.T).toarray()
    either = both.diagonal()[:, None] + both.diagonal() - both
    return float((both / either)[np.triu_indices(len(creators), 1)].mean())
