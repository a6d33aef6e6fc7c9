"""Statistics of the exposure graph, whose edges join each user to the creators shown to them."""

import math
import random
from typing import Any

import networkx as nx
import numpy as np

STATISTICS = (
    "communities",
    "modularity",
    "cross_camp_share",
    "components",
    "audience_overlap",
    "network_sampled",
    "chance_modularity",
)
_MOST_EDGES, _MOST_CREATORS = 20_000, 1_000


def network_statistics(graph: Any) -> dict[str, float]:
    """The STATISTICS of a graph from `Model.graph`. Agents with no edge are left out of them all."""
    rng = random.Random(0)
    sample = user_sample(graph, _MOST_EDGES, rng)
    creators = [node for node, side in sample.nodes(data="bipartite") if side]
    compared = rng.sample(creators, min(len(creators), _MOST_CREATORS))
    communities, modularity = _communities(sample)
    return {
        "communities": communities,
        "modularity": modularity,
        "cross_camp_share": cross_camp_share(graph),
        "components": nx.number_connected_components(graph) - nx.number_of_isolates(graph),
        "audience_overlap": _overlap(sample, compared),
        "network_sampled": int(sample.graph["sampled"] or len(compared) < len(creators)),
        "chance_modularity": _communities(_shuffled(sample))[1],
    }


def user_sample(graph: Any, most_edges: int, rng: random.Random, most_users: int | None = None) -> Any:
    """A subgraph of random users with all their edges, added until it has `most_edges`.

    Nodes keep their order, and the graph's `sampled` attribute says whether any user was left out.
    """
    users = [node for node, side in graph.nodes(data="bipartite") if not side and graph[node]]
    chosen, edges = set(), 0
    for user in rng.sample(users, len(users))[:most_users]:
        if edges >= most_edges:
            break
        chosen.add(user)
        edges += len(graph[user])
    kept = chosen.union(*(graph[user] for user in chosen))
    sample = nx.Graph(**graph.graph | {"sampled": len(chosen) < len(users)})
    sample.add_nodes_from((node, attributes) for node, attributes in graph.nodes(data=True) if node in kept)
    sample.add_edges_from(graph.edges([user for user in users if user in chosen], data=True))
    return sample


def cross_camp_share(graph: Any) -> float:
    """The share of edge weight that joins the two camps, which are the sides of the creators' main axis."""
    camps, crossing, total = dict(graph.nodes(data="camp")), 0, 0
    for one, other, weight in graph.edges(data="weight"):
        total += weight
        crossing += weight * (camps[one] != camps[other])
    return crossing / total if total else math.nan


def _shuffled(graph: Any) -> Any:
    """The same impressions dealt out at random. Every user and every creator keeps its number of them."""
    impressions = []
    for side in (0, 1):
        numbers = [number for number, (_, own) in enumerate(graph.nodes(data="bipartite")) if own == side]
        totals = np.array([total for _, total in graph.degree(weight="weight")], int)
        impressions.append(np.repeat(np.array(numbers, int), totals[numbers]))
    users, creators = impressions[0], np.random.default_rng(0).permutation(impressions[1])
    pairs, weights = np.unique(users * len(graph) + creators, return_counts=True)
    shuffled = nx.Graph()
    for pair, weight in zip(pairs.tolist(), weights.tolist(), strict=True):
        shuffled.add_edge(*divmod(pair, len(graph)), weight=weight)
    return shuffled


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
