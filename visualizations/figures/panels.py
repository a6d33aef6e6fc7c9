"""A figure of equal panels, each complete in itself and as narrow as a phone.

A file holds the whole figure. The report cuts it into its panels, so that the page can arrange them to fit.
"""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

PANEL_WIDTH = 3.5
"""In inches, as are the other lengths here."""
_TITLE_LINE, _LEGEND_LINE, _RIGHT = 0.17, 0.165, 0.21
Box = tuple[float, float, float, float]
"""The left, top, right and bottom edges, from the figure's top left corner."""


class PanelFigure(Figure):
    def __init__(
        self,
        titles: Sequence[str],
        *,
        legend: Sequence[tuple[Any, str]] = (),
        height: float = 1.65,
        left: float = 0.6,
        below: float = 0.45,
        columns: int | None = None,
    ) -> None:
        """`height` is that of a panel's plot, and `left` and `below` are the room for its axes' labels."""
        titles, labels = [wrapped(text, 44, 3) for text in titles], [wrapped(text, 46) for _, text in legend]
        columns = min(len(titles), columns or (2 if len(titles) == 4 else 3))
        above = 0.2 + _TITLE_LINE * max(text.count("\n") + 1 for text in titles)
        side_by_side = max(1, 52 // (8 + max(map(_width, labels), default=0)))
        lines = sum(text.count("\n") + 1 for text in labels)
        strip = 0.12 + _LEGEND_LINE * math.ceil(lines / side_by_side) if legend else 0.0
        step = above + height + below
        wide, tall = PANEL_WIDTH * columns, step * math.ceil(len(titles) / columns) + strip
        super().__init__(figsize=(wide, tall))
        self.set_layout_engine("none")
        self.panel_boxes: list[Box] = []
        self.legend_box: Box | None = (0, tall - strip, PANEL_WIDTH, tall) if legend else None
        for number, title in enumerate(titles):
            x, y = PANEL_WIDTH * (number % columns), step * (number // columns)
            self.panel_boxes.append((x, y, x + PANEL_WIDTH, y + step))
            span = PANEL_WIDTH - left - _RIGHT
            axes = self.add_axes(
                ((x + left) / wide, 1 - (y + above + height) / tall, span / wide, height / tall)
            )
            axes.set_title(title, loc="left", x=(0.05 - left) / span, y=1, pad=9)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
                axis.set_major_formatter(FuncFormatter(_tick))
        if legend:
            # The labels are passed separately, because Matplotlib hides a handle whose own label starts with
            # _.
            handles, corner = [handle for handle, _ in legend], (0, (strip - 0.02) / tall)
            self.legend(
                handles, labels, loc="upper left", bbox_to_anchor=corner, ncols=side_by_side, borderaxespad=0,
                fontsize=8.5, labelspacing=0.3, columnspacing=1.2, handletextpad=0.5,
            )  # fmt: skip


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """`text` in lines of about `width` Latin letters. If it needs more than `lines`, its middle is left
    out."""
    width = max(2, width * len(text) // max(1, _width(text)))
    parts = textwrap.wrap(text, width)
    if len(parts) > lines:  # names in a sweep differ at their ends
        parts = [*parts[: lines - 1], f"…{text[1 - width :]}"]
    return "\n".join(parts)


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(each) in "WF" for each in text)


def _tick(value: float, _: object) -> str:
    for least, unit, letter in ((1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if abs(value) >= least:
            return f"{value / unit:g}{letter}".replace("-", "−")
    return f"{round(value, 12):zg}".replace("-", "−")
