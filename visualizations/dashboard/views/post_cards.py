"""The Inspector's cards on posts: a creator's live posts, and the cascade of one of them."""

from collections import defaultdict
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats, Ints, State
from abm.mechanisms.reshares import FROM_THE_FEED
from abm.visualizations.dashboard.colours import GREY, INK
from abm.visualizations.dashboard.markup import button, card, path_data, svg, tag, text
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.agent_marks import (
    agent_link,
    agent_table,
    marker,
    markers,
    short_table,
)

_MOST_DRAWN = 300
_MOST_LABELS = 8
_WIDTH = 380
_MARGIN = 20
_MOST_HEIGHT = 240
_LINE_HEIGHT = 14


def post_link(tracked: TrackedModel, post: int) -> Markup:
    """A live post opens in the Inspector. One that has expired is only named."""
    if tracked.row_of_post(post) is None:
        return tag("i", post, title="This post has expired")
    return button(str(post), "post twin" if tracked.is_twin else "post", post)


def post_cards(tracked: TrackedModel, creator: int, chosen: int | None, most: int) -> list[Markup]:
    """Without a `chosen` post, the cascade is that of the creator's most reshared one."""
    items = tracked.view.items
    rows = np.flatnonzero(items.authors == creator)
    ids = items.ids[rows]
    ages = items.ages[rows]
    reshares = tracked.model.component("reshares").reshares
    passed_on = np.sort(reshares["post"])
    counts = passed_on.searchsorted(ids, "right") - passed_on.searchsorted(ids)
    has_reshares = any(tracked.values_of("users.reshare_chance")) or len(passed_on) > 0
    columns: dict[str, Any] = {
        "Post": lambda n: post_link(tracked, int(ids[n])),
        "Age": lambda n: f"{ages[n]:,.4g}",
        "Consumed": lambda n: f"{items.audiences[rows[n]]:,}",
        "Liked": lambda n: f"{items.likes[rows[n]]:,}",
    }
    meaning = "The newest first"
    if has_reshares:
        columns["Reshared"] = lambda n: f"{counts[n]:,}"
        meaning += ". Click one for its cascade"
    table = short_table(len(rows), columns, most, "None.")
    cards = [card("Live posts", meaning, table, figure=f"{len(rows):,}")]
    if chosen is None and counts.any():
        chosen = int(ids[counts.argmax()])
    if chosen is not None and has_reshares:
        own = {name: column[reshares["post"] == chosen] for name, column in reshares.items()}
        cards.append(_cascade_card(tracked, chosen, own, most))
    return cards


def _cascade_card(tracked: TrackedModel, post: int, cascade: State, most: int) -> Markup:
    title = f"Cascade of post {post}"
    users = cascade["user"]
    if tracked.row_of_post(post) is None:
        return card(title, "This post has expired, and its cascade is no longer kept")
    if not len(users):
        return card(title, "Nobody has passed it on")

    def source(n: int) -> Markup:
        sender = int(cascade["sender"][n])
        return tag("i", "the feed") if sender == FROM_THE_FEED else agent_link(tracked, "users", sender)

    columns = {
        "Had it from": source,
        "Depth": lambda n: cascade["depth"][n],
        "Time": lambda n: f"{cascade['time'][n]:,.6g}",
    }
    meaning = "The users who passed it on. A line leads to each from the friend, or the feed, that brought it"
    note = tag("strong", f"Drawn: the first {_MOST_DRAWN}.") if len(users) > _MOST_DRAWN else ""
    drawing = _tree(tracked, {name: column[:_MOST_DRAWN] for name, column in cascade.items()})
    table = agent_table(tracked, "users", users, columns, most, "")
    return card(title, meaning, note, drawing, table, figure=f"{len(users):,}")


def _tree(tracked: TrackedModel, cascade: State) -> Markup:
    """The post stands on the left, and each reshare at its depth."""
    users = cascade["user"]
    lines = _lines_of(users, cascade["sender"])
    deepest = int(cascade["depth"].max())
    line_count = max(lines.values()) + 1
    height = int(min(_MOST_HEIGHT, max(2, line_count) * _LINE_HEIGHT))
    across = np.linspace(_MARGIN, _WIDTH - _MARGIN, deepest + 1)
    depths = dict(zip(users.tolist(), cascade["depth"].tolist(), strict=True)) | {FROM_THE_FEED: 0}

    def place(user: int) -> Floats:
        return np.array([across[depths[user]], 4 + (lines[user] + 0.5) * height / line_count])

    ties = "".join(
        path_data(np.array([place(sender), place(user)]))
        for sender, user in zip(cascade["sender"].tolist(), users.tolist(), strict=True)
    )
    size = 1.0 if line_count * _LINE_HEIGHT <= 2 * _MOST_HEIGHT else 0.6
    x, y = place(FROM_THE_FEED)
    labelled = range(1, deepest + 1, -(-deepest // _MOST_LABELS))
    return svg(
        _WIDTH,
        height + 40,
        "The post's cascade, as a tree",
        tag("path", d=ties, stroke=GREY, fill="none"),
        marker("creators", x, y, 1, INK, "The post, in the feed"),
        *markers(tracked, "users", users, np.array([place(x) for x in users.tolist()]), [size] * len(users)),
        text("Feed", across[0], height + 20),
        *(text(str(depth), across[depth], height + 20) for depth in labelled),
        text("Depth: the place in a chain of reshares", _WIDTH / 2, height + 36),
    )


def _lines_of(users: Ints, senders: Ints) -> dict[int, float]:
    """Each end of a chain has a line of its own, and a sender stands amid those who had the post from it."""
    receivers = defaultdict(list)
    for sender, user in zip(senders.tolist(), users.tolist(), strict=True):
        receivers[sender].append(user)
    order = []
    waiting = [FROM_THE_FEED]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(receivers[order[-1]])
    ends = [user for user in order if not receivers[user]]
    lines = {user: float(line) for line, user in enumerate(ends)}
    for user in reversed(order):
        if receivers[user]:
            lines[user] = (lines[receivers[user][0]] + lines[receivers[user][-1]]) / 2
    return lines
