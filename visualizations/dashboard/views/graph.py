"""The Graph view: the bipartite graph of recent impressions, with a row of creators and one of users."""

from collections import defaultdict
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from markupsafe import Markup

from abm.analysis.networks import network_statistics
from abm.arrays import Floats, Ints
from abm.measures.positions import main_axis
from abm.measures.window import ratio
from abm.settings.scope import SIDES, Side
from abm.visualizations.dashboard.colours import TIE_ACROSS, TIE_WITHIN
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import button, caption, card, grid, legend_entry, svg, tag, text
from abm.visualizations.dashboard.tracked_model import GraphStatistics, TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_legend, markers, sample_note
from abm.visualizations.dashboard.views.charts import format_value
from abm.visualizations.words.measure_labels import NETWORK_MEASURES

_MOST_USERS = 120
_MOST_EDGES = 20_000
_MOST_EDGES_AT_EVERY_FRAME = 3000
_STATISTICS = ("cross_camp_share", "modularity", "communities", "components", "audience_overlap")


class RecentGraph(NamedTuple):
    """Who was shown whom lately, for everybody. The first three arrays have an entry for each edge."""

    users: Ints
    creators: Ints
    weights: Ints
    places: dict[Side, Floats]
    """By row, each agent's place on the creators' main axis. Its sign is the agent's camp. In a flat
    space it is counted from the creators' mean, as in the graph log."""

    @property
    def crossing(self) -> Any:
        return (self.places["users"][self.users] > 0) != (self.places["creators"][self.creators] > 0)


def recent_graph(tracked: TrackedModel) -> RecentGraph:
    responses = tracked.recent.responses
    creators = tracked.population("creators")
    pairs, weights = np.unique(
        responses.users.astype(np.int64) << 32 | responses.creators, return_counts=True
    )
    rows = np.union1d(creators.present, responses.creators)
    points = {side: tracked.model.space.coordinates(tracked.population(side).vectors) for side in SIDES}
    if tracked.is_flat and len(rows):
        centre = points["creators"][rows].mean(0)
        points = {side: own - centre for side, own in points.items()}
    axis = main_axis(points["creators"][rows])
    axis = -axis if axis @ tracked.plane[0] < 0 else axis
    places = {side: own @ axis for side, own in points.items()}
    return RecentGraph(pairs >> 32, pairs & (2**32 - 1), weights, places)


def graph_statistics(tracked: TrackedModel, recent: RecentGraph) -> GraphStatistics:
    """The statistics of the whole graph or, where it is too large, of a sample of its users."""
    kept = np.ones(len(recent.users), bool)
    if len(kept) > _MOST_EDGES:
        size = len(tracked.population("users").present) * _MOST_EDGES // len(kept)
        kept = np.isin(recent.users, tracked.sample_rows("users", max(1, size)))
    users = recent.users[kept]
    creators = recent.creators[kept]
    graph = nx.Graph()
    for part, (side, rows) in enumerate(zip(SIDES, (users, creators), strict=True)):
        for row in np.unique(rows).tolist():
            graph.add_node((side, row), bipartite=part, camp=int(recent.places[side][row] > 0))
    edges = zip(users.tolist(), creators.tolist(), recent.weights[kept].tolist(), strict=True)
    graph.add_weighted_edges_from((("users", u), ("creators", c), weight) for u, c, weight in edges)
    found = network_statistics(graph)
    found["cross_camp_share"] = ratio(recent.weights[recent.crossing].sum(), recent.weights.sum())
    sampled: set[str] = set()
    if not kept.all():
        sampled = set(_STATISTICS) - {"cross_camp_share"}
    elif found["network_sampled"]:  # a graph with all its edges, but very many creators
        sampled = {"audience_overlap"}
    return GraphStatistics(tracked.model.time, len(kept), found, sampled)


def graph_view(run: LiveRun) -> list[Markup]:
    panels = [
        _panel(tracked, tracked.title if run.twin else "Who was shown whom", 760, 240 if run.twin else 500)
        for tracked in run.tracked_models
    ]
    legend = [
        *agent_legend(run.main),
        legend_entry("━", TIE_WITHIN, "Shown within a camp"),
        legend_entry("━", TIE_ACROSS, "Shown across camps"),
    ]
    return [
        *panels,
        caption(*legend, "A larger creator was shown more often. Those who have left are not drawn."),
    ]


def statistic(label: str, meaning: str, value: float, name: str, sampled: bool = False) -> Markup:
    figure = tag("b", f"{value:,}" if isinstance(value, int) else format_value(value), class_="now")
    heading = tag(
        "h3", tag("span", label, tag("i", " from a sample") if sampled else ""), figure, data_measure=name
    )
    return tag("div", heading, tag("small", meaning))


def _panel(tracked: TrackedModel, title: str, width: int, height: int) -> Markup:
    recent = recent_graph(tracked)
    lines = []
    span = tracked.duration_words(tracked.recent.span)
    divide = "mean, along their main axis" if tracked.is_flat else "main axis"
    meaning = f"The last {span}. A camp is one side of the creators' {divide}"
    note = sample_note(tracked, {"users": _MOST_USERS}, "Drawn, with the creators shown to them")
    drawing = card(title, meaning, note, _drawing(tracked, recent, width, height))
    if tracked.graph_statistics is None or len(recent.users) <= _MOST_EDGES_AT_EVERY_FRAME:
        tracked.graph_statistics = graph_statistics(tracked, recent)
    time, ties, found, sampled = tracked.graph_statistics
    for name in _STATISTICS:
        label, meaning = NETWORK_MEASURES[name][:2]
        meaning = meaning if height > 300 else ""
        if name == "modularity":
            chance = f"Chance alone gives {format_value(found['chance_modularity'])}"
            meaning = f"{meaning}. {chance}" if meaning else chance
        lines.append(statistic(label, meaning, found[name], name, name in sampled))
    whole = f"Of the whole graph, with {ties:,} ties"
    scope = tag("small", f"{whole}, unless marked" if sampled else whole)
    if time < tracked.model.time:
        scope += tag("div", f"As of time {time:g}.", button("Update", "update"), class_="notice")
    return grid("minmax(0, 3fr) minmax(0, 1fr)", drawing, tag("section", scope, *lines, class_="statistics"))


def _drawing(tracked: TrackedModel, recent: RecentGraph, width: int, height: int) -> Markup:
    users = tracked.sample_rows("users", _MOST_USERS)
    creators = tracked.population("creators")
    drawn = np.isin(recent.users, users) & creators.is_present[recent.creators]
    everybody = (
        len(users) == len(tracked.population("users").present) and len(creators.present) <= 3 * _MOST_USERS
    )
    rows: dict[Side, Ints] = {
        "creators": creators.present if everybody else np.unique(recent.creators[drawn]),
        "users": users,
    }
    heights = {"creators": 14, "users": height - 30}
    xs = dict[Side, dict[int, float]]()
    exposure = np.bincount(recent.creators, recent.weights, len(creators))
    parts = list[Markup]()
    nodes = list[Markup]()
    for side, own in rows.items():
        # Rounding stops the agents in one cluster from trading places at every frame.
        order = own[np.lexsort((recent.places[side][own].round(2), recent.places[side][own] > 0))]
        gap = 24 * (recent.places[side][order] > 0)
        places = np.column_stack(
            [np.linspace(76, width - 34, len(order)) + gap, np.full(len(order), heights[side])]
        )
        room = (width - 110) / max(1, len(order))
        full_size = 7 if side == "users" else 16
        sizes = np.full(len(order), min(1.0, room / full_size))
        if side == "creators":
            sizes *= 0.5 + exposure[order] / max(1, exposure.max())
        xs[side] = dict(zip(order.tolist(), places[:, 0].tolist(), strict=True))
        parts.append(text(side.title(), 0, heights[side] + 4, "start", class_="share"))
        nodes += markers(tracked, side, order, places, np.maximum(sizes, 0.4).tolist())
    bundles = defaultdict(list)
    edges = (
        each[drawn].tolist() for each in (recent.users, recent.creators, recent.weights, recent.crossing)
    )
    for user, creator, weight, across in zip(*edges, strict=True):
        line = (
            f"M{xs['users'][user]:.0f} {heights['users']}L{xs['creators'][creator]:.0f} {heights['creators']}"
        )
        bundles[across, min(weight, 4)].append(line)
    for (across, weight), lines in sorted(bundles.items()):
        colour = TIE_ACROSS if across else TIE_WITHIN
        parts.append(
            tag("path", d="".join(lines), stroke=colour, stroke_width=0.2 + 0.3 * weight, opacity=0.55)
        )
    if not (tracked.has_feed or len(recent.users)):
        parts.append(text("There is no feed, so nothing is shown.", width / 2 + 30, height / 2))
    elif not tracked.model.time:
        parts.append(text("Nothing has been shown yet. Press Step or ▶.", width / 2 + 30, height / 2))
    parts.append(
        text("← In order along the axis, with a gap between the camps →", width / 2 + 30, height - 4)
    )
    return svg(width, height, "Who was shown whom", *parts, *nodes)
