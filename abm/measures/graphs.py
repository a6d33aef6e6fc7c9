"""A span of the graph log as a networkx graph, and that graph as a file for Gephi."""

import re
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from abm.errors import InputError
from abm.measures.graph_log import GraphLog
from abm.measures.positions import cluster_labels, main_axis
from abm.state.space import stored_space
from abm.storage.files import replacing

MOST_NODES, MOST_EDGES = 200_000, 10_000_000
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def build_graph(log: GraphLog, start: float | None, end: float | None) -> Any:
    """Nodes are "user:ID" and "creator:ID". Every attribute is a number or text, as graph files need."""
    edges, agents, span = log.tables(start, end)
    users, creators = edges["user"].to_numpy(), edges["creator"].to_numpy()
    kept = agents["present"].to_numpy().copy()
    kept[users] = kept[creators] = True
    if kept.sum() > MOST_NODES or len(edges) > MOST_EDGES:
        raise InputError(
            f"This graph has {kept.sum():,} nodes and {len(edges):,} edges. The limits are {MOST_NODES:,} "
            f"and {MOST_EDGES:,}. Log shorter windows, or fewer agents."
        )
    keys = (agents["kind"] + ":" + agents["id"]).to_numpy(object)
    graph = nx.Graph(start=float(span[0]), end=float(span[1]))
    graph.add_nodes_from(zip(keys[kept], _attributes(agents[kept], log), strict=True))
    counts = edges[["weight", "consumed", "likes"]].to_dict("records")
    graph.add_edges_from(zip(keys[users], keys[creators], counts, strict=True))
    return graph


def _attributes(agents: pd.DataFrame, log: GraphLog) -> list[dict[Any, Any]]:
    if agents.empty:
        return []
    vectors, is_creator = np.stack(agents["vector"].tolist()), (agents["kind"] == "creator").to_numpy()
    space = stored_space(log.space, vectors.shape[1])
    points = space.coordinates(vectors)
    centred = points - points[is_creator].mean(0) if space.is_flat and is_creator.any() else points
    columns = {
        "bipartite": is_creator.astype(int),
        "kind": agents["kind"].tolist(),
        "agent_id": agents["id"].tolist(),
        "label": agents["name"].tolist(),
        "present": agents["present"].tolist(),
        "cluster": cluster_labels(space, points, log.radius),
        "camp": (centred @ main_axis(centred[is_creator]) > 0).astype(int),
    }
    rows = pd.DataFrame(columns | {f"v{k}": column for k, column in enumerate(vectors.T)}).to_dict("records")
    groups = agents["group"].fillna("")
    return [row | {"group": group} if group else row for row, group in zip(rows, groups, strict=True)]


def write_graph(graph: Any, path: Path) -> None:
    writers = {".graphml": nx.write_graphml_xml, ".gexf": nx.write_gexf}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot tell a format from {path.name}. End the name in .graphml or .gexf.")
    clean = nx.relabel_nodes(graph, _for_xml)
    for _, attributes in clean.nodes(data=True):
        attributes.update(
            {name: _for_xml(text) for name, text in attributes.items() if isinstance(text, str)}
        )
    if path.suffix.lower() == ".gexf":
        clean.graph = {}  # GEXF would take `start` and `end` for a timeline
    with replacing(path) as draft:
        writers[path.suffix.lower()](clean, draft)


def _for_xml(text: str) -> str:
    """XML has no way to hold most control characters, so they are spelled out."""
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)
