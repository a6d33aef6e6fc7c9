"""Builds HTML and SVG. Every string that is not already `Markup` is escaped, so users' text stays text."""

import math
from typing import Any

from markupsafe import Markup, escape

from abm.arrays import Floats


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
    heading = tag("h3", tag("span", title), tag("span", figure, class_="figure"))
    return tag("section", heading, tag("p", meaning), *children, **attributes)


def grid(columns: str, *children: Any) -> Markup:
    return tag("div", *children, class_="grid", style=f"grid-template-columns: {columns}")


def equal_grid(columns: int, *children: Any) -> Markup:
    return grid(f"repeat({columns}, minmax(0, 1fr))", *children)


def text(words: str, x: float, y: float, anchor: str = "middle", **attributes: Any) -> Markup:
    return tag("text", words, x=x, y=y, text_anchor=anchor, **attributes)


def vertical_text(words: str, x: float, y: float) -> Markup:
    return text(words, 0, 0, transform=f"translate({x} {y}) rotate(-90)")


def path_data(points: Floats) -> str:
    """The `d` attribute of an SVG path through (n, 2) points, with a gap wherever y is NaN."""
    steps = []
    drawing = False
    for x, y in points.tolist():
        if math.isnan(y):
            drawing = False
        elif drawing:
            steps.append(f"L{x:.1f} {y:.1f}")
        else:
            steps.append(f"M{x:.1f} {y:.1f}h0")  # a line of no length, so that a lone point shows
            drawing = True
    return "".join(steps)


def button(words: str, action: str, value: Any = "", **attributes: Any) -> Markup:
    """A link that sends `action` to `Session.act`."""
    return tag("button", words, data_act=action, data_value=value, **attributes)


def legend_entry(symbol: str, colour: str, words: str) -> Markup:
    return tag("span", tag("b", symbol, style=f"color: {colour}"), " ", words, class_="key")


def caption(*children: Any) -> Markup:
    return tag("div", *children, class_="legend")
