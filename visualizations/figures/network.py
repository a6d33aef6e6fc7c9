"""Draws the exposure graph (which user was shown which creator) early and late in a run."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from abm.analysis.networks import cross_camp_share, user_sample
from abm.errors import InputError
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.style import styled

_MOST_USERS, _MOST_EDGES, _MOST_CREATORS = 200, 4_000, 200
_WITHIN, _ACROSS = "#9aa3af", "#222222"
_CAMPS = ("#3b2a5c", "#c9bf94")
"""Dark and light, for print, and the colour of no arm."""


@styled
def network_figure(rows: Mapping[str, Sequence[Any]]) -> PanelFigure:
    """For each label in `rows`, the first and the last of its graphs from `Model.graph`."""
    shown = {label: [*graphs[:1], *graphs[1:][-1:]] for label, graphs in rows.items() if graphs}
    if not shown:
        raise InputError(
            "There are no graphs to draw. Set record.graphs to a window's length, and run again."
        )
    parts = [
        (label, graph, _subgraph_to_draw(graph), graphs[-1])
        for label, graphs in shown.items()
        for graph in graphs
    ]
    titles = [
        f"{label}, time {graph.graph['start']:g} to {graph.graph['end']:g}: "
        + (f"{cross_camp_share(graph):.0%} crosses camps" if part else "nothing was shown")
        + (" (a sample is drawn)" if part.graph["sampled"] else "")
        for label, graph, part, _ in parts
    ]
    legend = [
        (Line2D([], [], ls="", marker="o", color="#777777"), "user"),
        (Line2D([], [], ls="", marker="s", color=_CAMPS[0]), "one camp"),
        (Line2D([], [], color=_WITHIN), "shown within"),
        (Line2D([], [], ls="", marker="^", color="#777777"), "creator"),
        (Line2D([], [], ls="", marker="s", color=_CAMPS[1]), "the other camp"),
        (Line2D([], [], color=_ACROSS), "shown across"),
    ]
    figure = PanelFigure(titles, legend=legend, height=2.8, left=0.1, below=0.1, columns=2)
    for panel, (_, _, part, last) in zip(figure.axes, parts, strict=True):
        panel.set(xticks=[], yticks=[], frame_on=False)
        _draw(panel, part, _aligned_camps(part, like=last))
    return figure


def _subgraph_to_draw(graph: Any) -> Any:
    part = user_sample(graph, _MOST_EDGES, random.Random(0), _MOST_USERS)
    creators = [node for node, side in part.nodes(data="bipartite") if side]
    creators.sort(key=lambda node: -part.degree(node, "weight"))
    part.graph["sampled"] |= len(creators) > _MOST_CREATORS
    part.remove_nodes_from(creators[_MOST_CREATORS:])
    part.remove_nodes_from(list(nx.isolates(part)))
    return part


def _aligned_camps(graph: Any, like: Any) -> dict[str, int]:
    """Each node's camp, 0 or 1. The numbering is arbitrary, so it is chosen to match the graph `like`."""
    camps = dict(graph.nodes(data="camp"))
    agreeing = [camps[node] == like.nodes[node]["camp"] for node in camps if node in like]
    swap = 2 * sum(agreeing) < len(agreeing)
    return {node: camp ^ swap for node, camp in camps.items()}


def _draw(panel: Axes, graph: Any, camps: dict[str, int]) -> None:
    if not graph:
        return
    positions = nx.spring_layout(graph, k=3 / len(graph) ** 0.5, seed=0, iterations=150)
    edges = list(graph.edges(data="weight"))
    heaviest = max(weight for *_, weight in edges)
    lines = LineCollection(
        [(positions[one], positions[other]) for one, other, _ in edges],
        colors=[_WITHIN if camps[one] == camps[other] else _ACROSS for one, other, _ in edges],
        linewidths=[0.25 + weight / heaviest for *_, weight in edges],
        alpha=min(0.6, 10 / len(edges) ** 0.5),
        zorder=1,
        rasterized=True,
    )
    panel.add_collection(lines)
    for side, marker, size in ((0, "o", 16), (1, "^", 44)):
        nodes = [node for node, own in graph.nodes(data="bipartite") if own == side]
        x, y = np.array([positions[node] for node in nodes]).T
        colours = [_CAMPS[camps[node]] for node in nodes]
        panel.scatter(x, y, s=size, c=colours, marker=marker, edgecolors="white", linewidths=0.4, zorder=2)
