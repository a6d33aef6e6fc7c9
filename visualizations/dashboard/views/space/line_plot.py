"""Draws a flat space with one axis: users are stacked above a line, and creators below it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats, Ints
from abm.settings.scope import Side
from abm.visualizations.dashboard.colours import GREY
from abm.visualizations.dashboard.markup import svg, tag, text
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.agent_marks import scatter
from abm.visualizations.dashboard.views.charts import tick_label
from abm.visualizations.dashboard.views.space.clusters import CLUSTER_RADIUS
from abm.visualizations.dashboard.views.space.flat_plot import FlatPlot

_MARGIN = 26
_TOP = 24
_FOOT = 34
"""The room for the ticks' labels and the axis's name."""
_USERS_SHARE = 0.74
"""Of the height between the top and the foot."""
_MARKER_SIZES: dict[Side, int] = {"users": 7, "creators": 13}


class LinePlot(FlatPlot):
    subject = "Users and creators on the line"
    hint = "Agents at one position are stacked: users above the line, and creators below it"
    key = "A percentage counts all the users in a grey band. High stacks are squeezed to fit."

    def __init__(self, tracked: TrackedModel, width: int, height: int) -> None:
        super().__init__(tracked, width, height, tracked.model.scenario.axes)
        self._bottom = height - _FOOT
        self._line = _TOP + _USERS_SHARE * (self._bottom - _TOP)

    def to_pixels(self, vectors: Floats) -> Floats:
        return np.column_stack([self._across(vectors[:, 0]), np.full(len(vectors), self._line)])

    def draw(self, *above: Any, below: Any = "", faint: bool = False) -> Markup:
        clusters = [] if faint else list(self._cluster_marks())
        bands, shares = ([cluster[part] for cluster in clusters] for part in (0, 1))
        agents = scatter(self._tracked, self.marker_places, faint)
        parts = *bands, *self._scale(), below, agents, *shares, *above
        return svg(self._width, self._height, self.subject, *parts)

    def trail(self, path: dict[float, Floats]) -> Floats:
        """Time runs from the top down to the line, or a trail would hide itself."""
        places = super().trail(path)
        if now := self._tracked.model.time:
            places[:, 1] = _TOP + np.array(list(path)) / now * (self._line - _TOP)
        return places

    def trail_guides(self) -> list[Markup]:
        now = self._tracked.model.time
        words = f"The path runs from time 0, at the top, down to time {now:,g}"
        return [text(words, self._width / 2, _TOP - 12)] if now else []

    def tie(self, one: list[float], other: list[float]) -> str:
        """An arch, which is higher the further it reaches."""
        reach = abs(one[0] - other[0]) / (self._width - 2 * _MARGIN)
        control = self._line - 2 * reach * (self._line - _TOP)
        middle = (one[0] + other[0]) / 2
        return f"M{one[0]:.0f} {one[1]:.0f}Q{middle:.0f} {control:.0f} {other[0]:.0f} {other[1]:.0f}"

    def marker_places(self, side: Side, rows: Ints) -> Floats:
        places = super().marker_places(side, rows)
        size = _MARKER_SIZES[side]
        levels = stack_levels(places[:, 0], self._tracked.population(side).groups[rows], size)
        room = self._line - _TOP if side == "users" else self._bottom - self._line
        step = min(size, (room - 1.5 * size) / max(1, levels.max(initial=0)))
        away = 0.8 * size + step * levels
        places[:, 1] += -away if side == "users" else away
        return places

    def _across(self, positions: Floats) -> Floats:
        return np.asarray(np.interp(positions, self._ticks[[0, -1]], [_MARGIN, self._width - _MARGIN]))

    def _scale(self) -> Iterator[Markup]:
        for value, x in zip(self._ticks, self._across(self._ticks), strict=True):
            yield tag("path", d=f"M{x:.1f} {_TOP}V{self._bottom}", class_="rule")
            yield text(tick_label(value), x, self._height - 19)
        yield tag("path", d=f"M{_MARGIN} {self._line:.1f}H{self._width - _MARGIN}", stroke=GREY)
        yield text(self._names[0], self._width / 2, self._height - 3)

    def _cluster_marks(self) -> Iterator[tuple[Markup, Markup]]:
        reach = CLUSTER_RADIUS * (self._width / 2 - _MARGIN)
        height = self._line - _TOP
        for place, share in self.user_clusters():
            (x,) = self._across(place)
            yield (
                tag("rect", x=x - reach, y=_TOP, width=2 * reach, height=height, class_="cluster band"),
                text(f"{share:.0%}", x, _TOP - 5, class_="share"),
            )


def stack_levels(places: Floats, groups: Ints, width: float) -> Ints:
    """Each marker's level in its stack, from 0, with each group's together.

    As in Wilkinson's dot plot, a stack holds the markers within `width` of its first.
    """
    levels = np.zeros(len(places), np.int64)
    order = np.argsort(places, kind="stable")
    ordered = places[order]
    start = 0
    while start < len(order):
        end = int(ordered.searchsorted(ordered[start] + width))
        members = order[start:end]
        levels[members[np.lexsort((members, groups[members]))]] = np.arange(len(members))
        start = end
    return levels
