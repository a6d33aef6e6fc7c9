"""The Inspector view: one user's or creator's path, what it was shown, and what is likely to come next."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats, Ints
from abm.measures.window import EXACT_PAIRS, FEWEST_FEEDS
from abm.settings.scope import Side
from abm.visualizations.dashboard.colours import GREY, INK, palette
from abm.visualizations.dashboard.markup import caption, card, equal_grid, legend_entry, path_data, tag
from abm.visualizations.dashboard.session import Session
from abm.visualizations.dashboard.tracked_model import MOST_DRAWN, TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_legend, agent_table, marker, sample_note
from abm.visualizations.dashboard.views.charts import format_value
from abm.visualizations.dashboard.views.friendships import tie_lines
from abm.visualizations.dashboard.views.post_cards import post_cards, post_link
from abm.visualizations.dashboard.views.space.base import SpacePlot
from abm.visualizations.dashboard.views.space.plot_choice import space_plot

_COST_OF_AN_ESTIMATE = 200
"""An estimated chance takes about so many times the work of an exact one."""


def inspector_view(session: Session) -> list[Markup]:
    tracked = session.inspected_model
    inspected = session.inspected
    side = inspected.side
    row = inspected.row
    most = inspected.table_rows
    holding = [each for each in session.run.tracked_models if row < len(each.population(side))]
    recent, ties = (_user_cards if side == "users" else _creator_cards)(tracked, row, most)
    if side == "creators" and tracked.has_posts:
        ties = [*recent, *ties]
        recent = post_cards(tracked, row, inspected.post, most)
    matches = []
    if inspected.matches:
        count = sum(len(rows) for _, rows in inspected.matches)
        tables = [_match_table(tracked, *found, most) for found in inspected.matches]
        matches = [card(f"{count:,} matches", "The first is shown. Choose another", *tables)]
    legend = [*agent_legend(tracked), legend_entry("○", INK, "Start")]
    for each in holding:
        symbol, colour = ("╍", GREY) if each.is_twin else ("━", INK)
        legend.append(legend_entry(symbol, colour, f"Path: {each.title}"))
    plot = space_plot(tracked, session.axes, 380, 390)
    columns = (
        equal_grid(1, *matches, _portrait(tracked, plot, holding, side, row), *ties),
        equal_grid(1, *recent),
        _next_card(tracked, side, row, most),
    )
    note = "Affinity runs from dislike (−1) to like (1), and is as of now. Click a name to inspect it."
    if tracked.has_posts:
        note += " A post that has expired is grey, and has no affinity."
    if tracked.is_flat:
        note += f" Affinity is 0 at a distance of {format_value(tracked.model.space.neutral_distance)}."
    return [
        tag("div", *columns, class_="grid inspector"),
        caption(*legend, note),
    ]


def _match_table(tracked: TrackedModel, side: Side, rows: list[int], most: int) -> Markup:
    population = tracked.population(side)
    return agent_table(tracked, side, rows, {"Id": lambda n: population.id_of(rows[n])}, most, "")


def _portrait(
    tracked: TrackedModel, plot: SpacePlot, holding: list[TrackedModel], side: Side, row: int
) -> Markup:
    population = tracked.population(side)
    path = tracked.path(side, row)
    parts = plot.trail_guides()
    for each in reversed(holding):
        line = path_data(plot.trail(each.path(side, row)))
        colour, dashes = (GREY, "4 3") if each.is_twin else (INK, "none")
        parts.append(tag("path", d=line, class_="line trail", stroke=colour, stroke_dasharray=dashes))
    (x, y), end = plot.trail(path)[[0, -1]]
    parts.append(tag("circle", cx=x, cy=y, r=5, fill="white", stroke=INK, stroke_width=2))
    if tracked.is_present(side, row):
        parts.append(marker(side, end[0], end[1], 1.7, palette(tracked)[side, population.group_of(row)]))
    friends = tie_lines(tracked, plot, _ties_of(tracked, row)) if side == "users" else ""
    drawing = plot.draw(*parts, below=friends, faint=True)
    where = tag("i", tracked.title if len(holding) > 1 or tracked.is_twin else "")
    title = f"{side[:-1].title()} {population.name_of(row)}"
    note = sample_note(tracked, MOST_DRAWN, "In the background")
    about = ". ".join(_facts(tracked, side, row, plot.journey(path)))
    return card(title, about, note, drawing, figure=where, data_agent=population.id_of(row))


def _facts(tracked: TrackedModel, side: Side, row: int, journey: str) -> Iterator[str]:
    population = tracked.population(side)
    if population.id_of(row) != population.name_of(row):
        yield f"Id {population.id_of(row)}"
    if group := population.group_of(row):
        yield f"Group {group}"
    if not tracked.is_present(side, row):
        yield "Has left the platform"
    shown = int(population.exposure[row])
    consumed = int(population.audience(np.array([row]))[0]) if side == "creators" else shown
    if consumed < shown:
        yield f"{shown:,} impressions so far, of which {consumed:,} were consumed"
    else:
        yield f"{shown:,} impressions so far"
    yield journey
    if tracked.past.stride > 1:
        yield f"Its path has a point every {tracked.duration_words(tracked.past.stride)}"


def _user_cards(tracked: TrackedModel, row: int, most: int) -> tuple[list[Markup], list[Markup]]:
    """The cards of its recent impressions, and those of its ties."""
    taste = tracked.population("users").vectors[row]
    own = tracked.recent.responses[tracked.recent.responses.users == row]
    span = _span(tracked)
    own = own[np.lexsort((own.positions, -own.times))]
    times = own.times
    slots = own.positions
    creators = own.creators
    consumed = own.consumed
    liked = own.liked

    def response(n: int) -> str:
        if liked[n]:
            return "liked"
        return "disliked" if consumed[n] else tag("i", "skipped")

    columns: dict[str, Callable[[int], Any]] = {"Time": lambda n: f"{times[n]:,.6g}"}
    if slots.any():
        columns["Slot"] = lambda n: slots[n] + 1
    columns["Response"] = response
    if tracked.has_posts:
        posts = own.posts[:most].tolist()
        columns = {"Post": lambda n: post_link(tracked, posts[n]), **columns}
        columns["Affinity"] = lambda n: _affinity_to_post(tracked, posts[n], taste)
    else:
        columns["Affinity"] = _affinity_column(tracked, "creators", creators[:most], taste)
    meaning = f"Shown {span}, the latest slate first. It consumed {consumed.sum():,} of {len(own):,}"
    feed = card("Recent feed", meaning, agent_table(tracked, "creators", creators, columns, most, "Nothing."))
    ties = []
    if len(tracked.view.follows):
        follows = tracked.view.follows[row : row + 1].ravel()
        ties.append(_tie_card(tracked, "Follows", "creators", follows[follows >= 0], taste, most))
    if len(tracked.view.friendships):
        pairs = _ties_of(tracked, row)
        ties.append(_tie_card(tracked, "Friends", "users", pairs[pairs != row], taste, most))
    return [feed], ties


def _creator_cards(tracked: TrackedModel, row: int, most: int) -> tuple[list[Markup], list[Markup]]:
    population = tracked.population("users")
    style = tracked.population("creators").vectors[row]
    own = tracked.recent.responses[tracked.recent.responses.creators == row]
    users, places, shown = np.unique(own.users, return_inverse=True, return_counts=True)
    order = np.argsort(-shown, kind="stable")
    consumed, liked = (np.bincount(places[each], minlength=len(users)) for each in (own.consumed, own.liked))
    columns = {
        "Shown": lambda n: shown[order[n]],
        "Consumed": lambda n: consumed[order[n]],
        "Liked": lambda n: liked[order[n]],
        "Affinity": _affinity_column(tracked, "users", users[order][:most], style),
    }
    table = agent_table(tracked, "users", users[order], columns, most, "Nobody.")
    audience = card("Recent audience", f"All the users to whom it was shown {_span(tracked)}", table)
    if not len(tracked.view.follows):
        return [audience], []
    followers = np.flatnonzero((tracked.view.follows == row).any(1))
    return [audience], [
        _tie_card(tracked, "Followers", "users", followers[population.is_present[followers]], style, most)
    ]


def _tie_card(tracked: TrackedModel, title: str, side: Side, rows: Ints, vector: Floats, most: int) -> Markup:
    columns = {"Affinity": _affinity_column(tracked, side, rows[:most], vector)}
    return card(
        title, "", agent_table(tracked, side, rows, columns, most, "Nobody."), figure=f"{len(rows):,}"
    )


def _affinity_column(tracked: TrackedModel, side: Side, rows: Ints, vector: Floats) -> Callable[[int], str]:
    """A table's column with the affinity of each of these agents and one `vector`."""
    found = tracked.model.space.affinities(tracked.population(side).vectors[rows], np.array([vector]))
    return lambda n: format_value(found[n, 0])


def _affinity_to_post(tracked: TrackedModel, post: int, taste: Floats) -> str:
    row = tracked.row_of_post(post)
    if row is None:
        return ""
    space = tracked.model.space
    style = space.positions(tracked.view.items.coordinates[[row]])
    return format_value(space.affinities(np.array([taste]), style)[0, 0])


def _next_card(tracked: TrackedModel, side: Side, row: int, most: int) -> Markup:
    title = "Next visit"
    estimated = tracked.estimates_probabilities
    note = Markup()
    if not tracked.is_present(side, row):
        return card(title, "None, since it has left")
    if not tracked.has_feed:
        return card(title, "There is no feed, so it shows nothing")
    if not tracked.knows_probabilities:
        return card(title, "Unknown: this platform has its own recommend method, and no probabilities")
    other: Side = "creators" if side == "users" else "users"
    items = tracked.view.items
    if side == "users":
        rows = items.authors[items.present]
        chances = tracked.probabilities(np.array([row]), items.present)[0]
        meaning = f"Each {'post' if tracked.has_posts else 'creator'}'s chance of being shown"
    else:
        work = max(1, len(items)) * (_COST_OF_AN_ESTIMATE if estimated else 1)
        size = max(FEWEST_FEEDS, EXACT_PAIRS // work)
        rows = tracked.sample_rows(other, size)
        note = sample_note(tracked, {other: size}, "Searched")
        chances = tracked.probabilities(rows, np.flatnonzero(items.authors == row)).sum(1)
        meaning = f"Each user's chance of being shown {'one of its posts' if tracked.has_posts else 'it'}"
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    digits = 3 if chances.max(initial=0) <= 0.01 else 1
    about = ""
    is_count = side == "creators" and tracked.has_posts and max(tracked.values_of("policy.slate")) > 1
    if is_count:  # a slate can hold several of its posts, so their chances do not add up to a chance
        meaning = "How many of its posts each user can expect"
    if estimated:
        about = "≈ "
        meaning += ", estimated from drawn slates"
    columns: dict[str, Callable[[int], Any]] = {}
    if side == "users" and tracked.has_posts:
        posts = items.ids[items.present][order]
        columns["Post"] = lambda n: post_link(tracked, int(posts[n]))
    if is_count:
        columns["Posts"] = lambda n: f"{about}{chances[order[n]]:.{digits + 2}f}"
    else:
        columns["Chance"] = lambda n: f"{about}{chances[order[n]]:.{digits}%}"
    table = agent_table(tracked, other, rows[order], columns, most, "Every chance is 0.")
    return card(title, meaning, note, table)


def _ties_of(tracked: TrackedModel, user: int) -> Ints:
    pairs = tracked.view.friendships
    return np.asarray(pairs[(pairs == user).any(1)])


def _span(tracked: TrackedModel) -> str:
    return f"in the last {tracked.duration_words(tracked.recent.span)}" if tracked.recent.span else "so far"
