"""The Inspector view: one user's or creator's path, recent recommendations and likely next ones."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.settings.scope import Side
from abm.visualizations.dashboard.charts import format_value
from abm.visualizations.dashboard.graph import RECENT
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import (
    BLUE,
    GREY,
    INK,
    RED,
    agent_marker,
    caption,
    card,
    grid,
    legend_entry,
    path_data,
    tag,
)
from abm.visualizations.dashboard.sphere import SpherePlot, sample_note
from abm.visualizations.dashboard.tracked_model import TrackedModel

_TABLE_ROWS, _MOST_USERS = 15, 200
_UNKNOWN_CHANCES = tag("small", "Unknown: this platform has its own recommend method, and no probabilities.")


def inspector_view(run: LiveRun, side: Side, row: int) -> list[Markup]:
    tracked = run.main
    details = tracked.describe(side, np.array([row]))
    (id,), (name,), (group,), (exposure,) = details.values()
    present = tracked.is_present(side, row)
    about = [
        f"Id {id}" * (id != name),
        f"Group {group}" * bool(group),
        f"{'Has had' if side == 'users' else 'Shown in'} {exposure:,} recommendations",
        "Has left the platform" * (not present),
    ]
    plot = SpherePlot(tracked, 460, 470)
    path = plot.to_pixels(tracked.path(side, row))
    twins = [twin.path(side, row) for twin in run.tracked_models[1:] if row < len(twin.population(side))]
    drawing = plot.draw(
        *(
            tag(
                "path",
                d=path_data(plot.to_pixels(each)),
                class_="line trail",
                stroke=GREY,
                stroke_dasharray="4 3",
            )
            for each in twins
        ),
        tag("path", d=path_data(path), class_="line trail", stroke=INK),
        tag("circle", cx=path[0, 0], cy=path[0, 1], r=5, fill="white", stroke=INK, stroke_width=2),
        agent_marker(
            side,
            path[-1, 0],
            path[-1, 1],
            2,
            fill=BLUE if side == "users" else RED,
            stroke=INK,
            stroke_width=2,
        ),
        faint=True,
    )
    portrait = card(f"{side[:-1].title()} {name}", ". ".join(filter(None, about)), drawing, data_agent=id)
    tables = _user_cards(tracked, row, present) if side == "users" else _creator_cards(tracked, row)
    legend = [
        legend_entry("○", INK, "Start"),
        legend_entry("━", INK, "Its path"),
        *[legend_entry("╍", GREY, "In the twin")] * len(twins),
    ]
    note = "Affinity runs from dislike (−1) to like (1), and is as of now. Click a name to inspect it. "
    sampled = sample_note(tracked, {"users": _MOST_USERS}) if side == "creators" else ""
    return [
        grid("minmax(0, 9fr) minmax(0, 5fr) minmax(0, 6fr)", portrait, *tables),
        caption(*legend, note, sampled),
    ]


def _user_cards(tracked: TrackedModel, row: int, present: bool) -> list[Markup]:
    affinity = tracked.population("creators").vectors @ tracked.population("users").vectors[row]
    recent = tracked.recent_creators(row)[:_TABLE_ROWS]
    feed = _table(
        tracked, "creators", ["Affinity"], ((each, format_value(affinity[each])) for each in recent)
    )
    likely = _UNKNOWN_CHANCES
    if tracked.knows_probabilities:
        chances = tracked.probabilities(row) * present
        likely = _probability_table(tracked, "creators", np.arange(len(chances)), chances)
    return [
        card("Recent feed", "The latest comes first", feed),
        card("Next recommendation", "The likeliest creators, and their chances", likely),
    ]


def _creator_cards(tracked: TrackedModel, row: int) -> list[Markup]:
    users = tracked.sample_rows("users", _MOST_USERS)
    tastes, style = tracked.population("users").vectors, tracked.population("creators").vectors[row]
    seen = Counter({user: tracked.recent_creators(user)[:RECENT].count(row) for user in users.tolist()})
    lines = (
        (user, count, format_value(tastes[user] @ style)) for user, count in (+seen).most_common(_TABLE_ROWS)
    )
    likely = _UNKNOWN_CHANCES
    if tracked.knows_probabilities:
        chances = [tracked.probabilities(user)[row] for user in users.tolist()]
        likely = _probability_table(tracked, "users", users, np.array(chances))
    return [
        card(
            "Recent audience",
            f"Among users' last {RECENT} visits",
            _table(tracked, "users", ["Times", "Affinity"], lines),
        ),
        card("Next recommendation", "Who is likeliest to be shown this creator", likely),
    ]


def _probability_table(tracked: TrackedModel, side: Side, rows: Any, chances: Any) -> Markup:
    lines = []
    for place in np.argsort(-chances, kind="stable")[: min(_TABLE_ROWS, np.count_nonzero(chances))]:
        bar = tag("div", class_="bar", style=f"width: {chances[place] / chances.max():.0%}")
        lines.append((int(rows[place]), bar, f"{chances[place]:.{1 if chances.max() > 0.01 else 3}%}"))
    return _table(tracked, side, ["", "Chance"], lines)


def _table(
    tracked: TrackedModel, side: Side, headings: list[str], lines: Iterable[tuple[Any, ...]]
) -> Markup:
    body = []
    for row, *cells in lines:
        name = tracked.population(side).name_of(row)
        link = tag("td", name, title=name, data_act=f"inspect {side}", data_value=row)
        body.append(tag("tr", link, *(tag("td", cell) for cell in cells)))
    head = tag("tr", *(tag("th", heading) for heading in (side[:-1].title(), *headings)))
    return tag("table", head, *body) if body else tag("small", "Nobody.")
