"""Builds HTML and SVG. Every string that is not already `Markup` is escaped, so users' text stays text."""

from typing import Any

from markupsafe import Markup, escape

from abm.arrays import Floats
from abm.visualizations.style import COLOURS

BLUE, RED, INK, GREY = COLOURS[0], COLOURS[1], "#1f2937", "#7b8494"


def tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    """An element. Attribute names such as `class_` and `stroke_width` become `class` and `stroke-width`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute_value(each)}"' for key, each in attributes.items()
    )
    return Markup(f"<{name}{listed}>{''.join(map(escape, children))}</{name}>")


def _attribute_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else escape(value)


def svg(width: int, height: int, description: str, *children: Any) -> Markup:
    return tag("svg", *children, viewBox=f"0 0 {width} {height}", role="img", aria_label=description)


def card(title: str, meaning: str, *children: Any, figure: Any = "", **attributes: Any) -> Markup:
    heading = tag("h3", tag("span", title, title=title), tag("span", figure, class_="figure"))
    return tag("section", heading, tag("p", meaning, title=meaning), *children, **attributes)


def grid(columns: str, *children: Any) -> Markup:
    return tag("div", *children, class_="grid", style=f"grid-template-columns: {columns}")


def text(words: str, x: float, y: float, anchor: str = "middle", **attributes: Any) -> Markup:
    return tag("text", words, x=x, y=y, text_anchor=anchor, **attributes)


def vertical_text(words: str, x: float, y: float) -> Markup:
    return text(words, 0, 0, transform=f"translate({x} {y}) rotate(-90)")


def path_data(points: Floats) -> str:
    """The `d` attribute of an SVG path through (n, 2) points, with a gap wherever y is NaN."""
    steps, pen = [], "M"
    for x, y in points.tolist():
        if y == y:
            steps.append(f"{pen}{x:.1f} {y:.1f}" + "h0" * (pen == "M"))
        pen = "L" if y == y else "M"
    return "".join(steps)


def agent_marker(side: str, x: float, y: float, size: float = 1, name: str = "", **attributes: Any) -> Markup:
    """A user is a dot and a creator a triangle."""
    title = tag("title", name) if name else ""
    if side == "users":
        return tag("circle", title, cx=x, cy=y, r=3.6 * size, **attributes)
    outline = f"M{x:.1f} {y - 5.5 * size:.1f}l{5 * size:.1f} {9 * size:.1f}h{-10 * size:.1f}z"
    return tag("path", title, d=outline, **attributes)


def legend_entry(symbol: str, colour: str, words: str) -> Markup:
    return tag("span", tag("b", symbol, style=f"color: {colour}"), " ", words, class_="key")


def caption(*children: Any) -> Markup:
    return tag("div", *children, class_="legend")
