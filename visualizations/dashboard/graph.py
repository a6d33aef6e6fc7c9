"""The Graph view: the bipartite graph of recent recommendations, with a row of creators and one of users."""

from collections import Counter, defaultdict
from typing import Any

import networkx as nx
import numpy as np
from markupsafe import Markup

from abm.analysis.networks import NETWORK_MEASURES, network_statistics
from abm.measures.positions import main_axis
from abm.settings.scope import Side
from abm.visualizations.dashboard.charts import format_value
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import (
    BLUE,
    RED,
    agent_marker,
    caption,
    card,
    grid,
    legend_entry,
    svg,
    tag,
    text,
)
from abm.visualizations.dashboard.sphere import sample_note
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.projection import AXES

RECENT, _MOST_USERS = 10, 120
_WITHIN, _ACROSS = "#9aa3af", "#8a1c7c"


def recent_graph(tracked: TrackedModel) -> Any:
    """The last RECENT recommendations of each drawn user. Nodes are (side, row).

    Unlike `Model.graph`, it needs no log and is as quick for a million users as for a hundred.
    """
    users = tracked.sample_rows("users", _MOST_USERS).tolist()
    shown = Counter((user, creator) for user in users for creator in tracked.recent_creators(user)[:RECENT])
    creators = sorted(
        {creator for _, creator in shown} | set(tracked.sample_rows("creators", _MOST_USERS).tolist())
    )
    axis = main_axis(tracked.population("creators").vectors[tracked.sample_rows("creators", 2000)])
    axis = -axis if axis @ tracked.plane[0] < 0 else axis
    graph = nx.Graph()
    sides: dict[Side, list[int]] = {"users": users, "creators": creators}
    for part, (side, rows) in enumerate(sides.items()):
        for row, place in zip(rows, (tracked.population(side).vectors[rows] @ axis).tolist(), strict=True):
            graph.add_node((side, row), bipartite=part, camp=int(place > 0), place=place)
    graph.add_weighted_edges_from((("users", u), ("creators", c), count) for (u, c), count in shown.items())
    return graph


def graph_view(run: LiveRun) -> list[Markup]:
    titles = ("Your platform", "Untouched twin") if run.twin else ("Who was shown whom",)
    panels = [
        _panel(tracked, title, 760, 250 if run.twin else 530)
        for tracked, title in zip(run.tracked_models, titles, strict=False)
    ]
    legend = [
        legend_entry("■", BLUE, "One camp"),
        legend_entry("■", RED, "The other camp"),
        legend_entry("━", _WITHIN, "Shown within a camp"),
        legend_entry("━", _ACROSS, "Shown across camps"),
    ]
    note = "A larger creator was shown more often. "
    return [*panels, caption(*legend, note, sample_note(run.main, {"users": _MOST_USERS}))]


def _panel(tracked: TrackedModel, title: str, width: int, height: int) -> Markup:
    graph = recent_graph(tracked)
    meaning = f"Each user's last {RECENT} recommendations. A camp is one side of the main axis"
    drawing = card(title, meaning, _drawing(tracked, graph, width, height))
    return grid("minmax(0, 3fr) minmax(0, 1fr)", drawing, _statistics(graph, explained=height > 300))


def _drawing(tracked: TrackedModel, graph: Any, width: int, height: int) -> Markup:
    places, nodes, parts = {}, [], []
    rows: dict[Side, int] = {"creators": 14, "users": height - 30}
    for side, y in rows.items():
        # Rounding stops the agents in one cluster from trading places at every frame.
        order = sorted(
            (round(place, 2), node) for node, place in graph.nodes(data="place") if node[0] == side
        )
        degrees = [graph.degree(node, "weight") for _, node in order]
        room = min(1.0, (width - 80) / max(1, len(order)) / (7 if side == "users" else 12))
        parts.append(text(side.title(), 0, y + 4, "start", class_="share"))
        for (_, node), x, degree in zip(order, np.linspace(70, width - 10, len(order)), degrees, strict=True):
            places[node] = x
            size = max(0.4, room * (1 if side == "users" else 0.5 + degree / max(1, *degrees)))
            colour, name = (BLUE, RED)[graph.nodes[node]["camp"]], tracked.population(side).name_of(node[1])
            action = {"data_act": f"inspect {side}", "data_value": node[1]}
            nodes.append(agent_marker(side, x, y, size, f"{side[:-1].title()} {name}", fill=colour, **action))
    bundles = defaultdict(list)
    for user, creator, weight in graph.edges(data="weight"):
        across = graph.nodes[user]["camp"] != graph.nodes[creator]["camp"]
        bundles[across, min(weight, 4)].append(
            f"M{places[user]:.0f} {rows['users']}L{places[creator]:.0f} {rows['creators']}"
        )
    for (across, weight), lines in sorted(bundles.items()):
        colour, opacity = (_ACROSS, 0.5) if across else (_WITHIN, 0.6)
        parts.append(
            tag(
                "path",
                d="".join(lines),
                stroke=colour,
                stroke_width=0.2 + 0.3 * weight,
                stroke_opacity=opacity,
            )
        )
    if not bundles:
        parts.append(text("Nothing has been shown yet. Press Step or ▶.", width / 2 + 30, height / 2))
    parts.append(text(f"← In order along the {AXES[0].lower()} →", width / 2 + 30, height - 4))
    return svg(width, height, "Who was shown whom", *parts, *nodes)


def _statistics(graph: Any, explained: bool) -> Markup:
    found, lines = network_statistics(graph), []
    for name in ("cross_camp_share", "modularity", "communities", "components", "audience_overlap"):
        label, meaning, value = NETWORK_MEASURES[name].label, NETWORK_MEASURES[name].meaning, found[name]
        figure = tag("b", value if isinstance(value, int) else format_value(value), class_="now")
        heading = tag("h3", tag("span", label, title=meaning), figure, data_measure=name)
        lines.append(tag("div", heading, tag("small", meaning) if explained else ""))
    return tag("section", *lines, class_="statistics")
