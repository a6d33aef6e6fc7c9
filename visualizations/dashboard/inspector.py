"""One user or creator: its path, whom it has met, and whom it is likely to meet next."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.settings.scope import Side
from abm.visualizations.dashboard.charts import number
from abm.visualizations.dashboard.disc import Disc, sample_note
from abm.visualizations.dashboard.graph import RECENT
from abm.visualizations.dashboard.markup import (
    BLUE,
    GREY,
    INK,
    RED,
    caption,
    card,
    grid,
    key,
    mark,
    tag,
    trace,
)
from abm.visualizations.dashboard.run import Run
from abm.visualizations.dashboard.track import Track

_LINES, _MOST_USERS = 15, 200


def inspector_view(run: Run, side: Side, row: int) -> list[Markup]:
    track = run.main
    facts = track.described(side, np.array([row]))
    (id,), (name,), (group,), (exposure,) = facts.values()
    present = track.is_present(side, row)
    about = [
        f"Id {id}" * (id != name),
        f"Group {group}" * bool(group),
        f"{'Has had' if side == 'users' else 'Shown in'} {exposure:,} recommendations",
        "Has left the platform" * (not present),
    ]
    disc = Disc(track, 460, 470)
    path = disc.place(track.path(side, row))
    twins = [twin.path(side, row) for twin in run.tracks[1:] if row < len(twin.population(side))]
    drawing = disc.drawn(
        *(
            tag("path", d=trace(disc.place(each)), class_="line trail", stroke=GREY, stroke_dasharray="4 3")
            for each in twins
        ),
        tag("path", d=trace(path), class_="line trail", stroke=INK),
        tag("circle", cx=path[0, 0], cy=path[0, 1], r=5, fill="white", stroke=INK, stroke_width=2),
        mark(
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
    tables = _user(track, row, present) if side == "users" else _creator(track, row)
    keys = [key("○", INK, "Start"), key("━", INK, "Its path"), *[key("╍", GREY, "In the twin")] * len(twins)]
    note = "Affinity runs from dislike (−1) to like (1), and is as of now. Click a name to inspect it. "
    sampled = sample_note(track, {"users": _MOST_USERS}) if side == "creators" else ""
    return [
        grid("minmax(0, 9fr) minmax(0, 5fr) minmax(0, 6fr)", portrait, *tables),
        caption(*keys, note, sampled),
    ]


def _user(track: Track, row: int, present: bool) -> list[Markup]:
    affinity = track.population("creators").vectors @ track.population("users").vectors[row]
    recent = track.recent_creators(row)[:_LINES]
    chances = track.probabilities(row) * present
    feed = _table(track, "creators", ["Affinity"], ((each, number(affinity[each])) for each in recent))
    likely = _chances(track, "creators", np.arange(len(chances)), chances)
    return [
        card("Recent feed", "The latest comes first", feed),
        card("Next recommendation", "The likeliest creators, and their chances", likely),
    ]


def _creator(track: Track, row: int) -> list[Markup]:
    users = track.drawn("users", _MOST_USERS)
    tastes, style = track.population("users").vectors, track.population("creators").vectors[row]
    seen = Counter({user: track.recent_creators(user)[:RECENT].count(row) for user in users.tolist()})
    lines = ((user, count, number(tastes[user] @ style)) for user, count in (+seen).most_common(_LINES))
    chances = [track.probabilities(user)[row] for user in users.tolist()]
    return [
        card(
            "Recent audience",
            f"Among users' last {RECENT} visits",
            _table(track, "users", ["Times", "Affinity"], lines),
        ),
        card(
            "Next recommendation",
            "Who is likeliest to be shown this creator",
            _chances(track, "users", users, np.array(chances)),
        ),
    ]


def _chances(track: Track, side: Side, rows: Any, chances: Any) -> Markup:
    lines = []
    for place in np.argsort(-chances, kind="stable")[: min(_LINES, np.count_nonzero(chances))]:
        bar = tag("div", class_="bar", style=f"width: {chances[place] / chances.max():.0%}")
        lines.append((int(rows[place]), bar, f"{chances[place]:.{1 if chances.max() > 0.01 else 3}%}"))
    return _table(track, side, ["", "Chance"], lines)


def _table(track: Track, side: Side, headings: list[str], lines: Iterable[tuple[Any, ...]]) -> Markup:
    body = []
    for row, *cells in lines:
        name = track.population(side).name_of(row)
        link = tag("td", name, title=name, data_act=f"inspect {side}", data_value=row)
        body.append(tag("tr", link, *(tag("td", cell) for cell in cells)))
    head = tag("tr", *(tag("th", heading) for heading in (side[:-1].title(), *headings)))
    return tag("table", head, *body) if body else tag("small", "Nobody.")
