"""Users and creators as they appear in every view: as markers, in legends, and as rows of a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from abm.arrays import Floats, Ints
from abm.settings.scope import Side
from abm.visualizations.dashboard.colours import palette
from abm.visualizations.dashboard.markup import button, legend_entry, tag
from abm.visualizations.dashboard.tracked_model import TrackedModel

_SYMBOLS = {"users": "●", "creators": "△"}


def marker(side: Side, x: float, y: float, size: float, colour: str, name: str = "", **more: Any) -> Markup:
    """A user is a dot. A creator is a larger, open triangle, so that both show where they coincide."""
    title = tag("title", name) if name else ""
    if side == "users":
        return tag("circle", title, cx=x, cy=y, r=3.2 * size, fill=colour, **more)
    outline = f"M{x:.1f} {y - 8 * size:.1f}l{7 * size:.1f} {12 * size:.1f}h{-14 * size:.1f}z"
    return tag("path", title, d=outline, stroke=colour, class_="creator", **more)


def markers(
    tracked: TrackedModel, side: Side, rows: Ints, places: Floats, sizes: Sequence[float]
) -> Iterator[Markup]:
    """Markers that open their agents in the Inspector."""
    population = tracked.population(side)
    colours = palette(tracked)
    action = inspect_action(tracked, side)
    for row, (x, y), size in zip(rows.tolist(), places.tolist(), sizes, strict=True):
        colour = colours[side, population.group_of(row)]
        name = f"{side[:-1].title()} {population.name_of(row)}"
        yield marker(side, x, y, size, colour, name, data_act=action, data_value=row)


def scatter(tracked: TrackedModel, place: Callable[[Side, Ints], Floats], faint: bool = False) -> Markup:
    """The agents that are drawn, with the users on top, at the pixels that `place` gives.

    `faint` fades them into the background.
    """
    parts: list[Markup] = []
    sides: tuple[Side, Side] = "creators", "users"
    for side in sides:
        rows = tracked.sample_rows(side)
        size = 1.0 if len(rows) <= 200 else 0.7
        parts += markers(tracked, side, rows, place(side, rows), [size] * len(rows))
    return tag("g", *parts, opacity=0.25 if faint else 0.85)


def inspect_action(tracked: TrackedModel, side: Side) -> str:
    return f"inspect {side} twin" if tracked.is_twin else f"inspect {side}"


def agent_legend(tracked: TrackedModel) -> list[Markup]:
    return [
        legend_entry(_SYMBOLS[side], colour, side.title() + (f": {group}" if group else ""))
        for (side, group), colour in palette(tracked).items()
    ]


def sample_note(tracked: TrackedModel, most: Mapping[Side, int], verb: str = "Drawn") -> Markup:
    """A note that only `most` agents of a side are used, or nothing if all of them are."""
    counts = {side: len(tracked.population(side).present) for side in most}
    parts = [f"{most[side]:,} of {count:,} {side}" for side, count in counts.items() if count > most[side]]
    return tag("strong", f"{verb}: a sample of {' and '.join(parts)}.") if parts else Markup()


def agent_table(
    tracked: TrackedModel,
    side: Side,
    rows: Any,
    columns: Mapping[str, Callable[[int], Any]],
    most: int,
    empty: str,
) -> Markup:
    """A line for each of the first `most` rows. Each of `columns` gives a cell from a place in `rows`."""
    names = {side[:-1].title(): lambda n: agent_link(tracked, side, int(rows[n]))}
    return short_table(len(rows), {**names, **columns}, most, empty)


def agent_link(tracked: TrackedModel, side: Side, row: int) -> Markup:
    population = tracked.population(side)
    name = population.name_of(row)
    if not population.is_present[row]:
        name += " (has left)"
    return button(name, inspect_action(tracked, side), row, title=name)


def short_table(length: int, columns: Mapping[str, Callable[[int], Any]], most: int, empty: str) -> Markup:
    """The first `most` of so many lines, with a link to more."""
    if not length:
        return tag("small", empty, class_="empty")
    head = tag("tr", *(tag("th", heading) for heading in columns))
    body = [tag("tr", *(tag("td", cell(n)) for cell in columns.values())) for n in range(min(most, length))]
    rest = tag("small", f"The first {most:,} of {length:,}. ", button("Show more", "more"))
    return tag("table", head, *body) + (rest if length > most else "")
