"""SVG line charts of a measure over time, for a run and its twin, with a mark at each intervention."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from abm.arrays import Floats
from abm.measures.descriptions import FEEDS, column_parts, family
from abm.run.interventions import BY_HAND
from abm.visualizations.dashboard.colours import GREY, INK
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import caption, card, legend_entry, path_data, svg, tag, text
from abm.visualizations.words.measure_labels import MeasureLabels

_MOST_MARKS = 20
_MOST_LISTED = 4
_MOST_POINTS = 600
_POSITIONS = ("user_mean", "creator_mean")
_ROUND_STEPS = (1, 2, 5, 2.5, 3)


@dataclass
class Axes:
    """A chart's plotting area, in pixels. The first and last tick of each axis are its limits."""

    width: int
    height: int
    x_ticks: Floats
    y_ticks: Floats
    left: int = 36
    right: int = 42
    inset: tuple[int, int] = (0, 0)
    """The room beyond the limits, across and upward, for marks that lie on them."""

    def to_pixels(self, points: Floats) -> Floats:
        low, high = np.array([[self.x_ticks[0], self.y_ticks[0]], [self.x_ticks[-1], self.y_ticks[-1]]])
        start, end = np.array([[self.left, self.height - 32], [self.width - self.right, 16]])
        inward = np.array(self.inset) * [1, -1]
        start, end = start + inward, end - inward
        return np.asarray(start + (points - low) / (high - low) * (end - start))

    def draw(self, title: str) -> list[Markup]:
        parts = [text(title, (self.left + self.width - self.right) / 2, self.height - 3)]
        for value in self.y_ticks:
            y = self.to_pixels(np.array([0, value]))[1]
            parts.append(tag("path", d=f"M{self.left} {y:.1f}H{self.width - self.right}", class_="rule"))
            parts.append(text(tick_label(value), self.left - 5, y + 4, "end"))
        xs = self.to_pixels(np.column_stack([self.x_ticks, self.x_ticks]))[:, 0]
        return parts + [
            text(tick_label(value), x, self.height - 17) for value, x in zip(self.x_ticks, xs, strict=True)
        ]


def chart(run: LiveRun, column: str, width: int, height: int) -> Markup:
    lines = [tracked.series(column) for tracked in run.tracked_models]
    values = np.concatenate(lines)[:, 1]
    values = values[np.isfinite(values)]
    labels = run.main.labels
    known = labels.get(column)
    label, meaning = _heading(labels, column)
    span = min(max(run.time, 20), max(run.model.scenario.duration, 1))
    axes = Axes(width, height, ticks(0, span, 5), _value_ticks(run, column, values))
    parts = [*axes.draw(f"Time, in {run.main.time_units}"), *_event_marks(run, axes)]
    for line, colour, dashes in reversed(list(zip(lines, (INK, GREY), ("none", "5 4"), strict=False))):
        points = line[np.unique(np.linspace(0, len(line) - 1, _MOST_POINTS).astype(int))]
        places = axes.to_pixels(np.where(np.isfinite(points), points, np.nan))
        parts.append(tag("path", d=path_data(places), class_="line", stroke=colour, stroke_dasharray=dashes))
        parts.append(tag("path", d=path_data(places[-1:]), class_="line end", stroke=colour))
    parts += _last_value_labels(np.array([line[-1] for line in lines]), axes)
    drawing = svg(width, height, f"{label} over time", *parts)
    sampled = any(each.latest_measures["sampled"] for each in run.tracked_models)
    is_counted = known is not None and (known.counts_visits or known.once_empty is not None)
    notes = []
    if lines[0][-1, 0] < run.model.time:
        notes.append(f"as of time {lines[0][-1, 0]:g}")
    if run.twin and np.isfinite(lines[0][-1, 1]) and not np.isfinite(lines[1][:, 1]).any():
        notes.append("the twin has no value")
    if known and known.topic == FEEDS and not run.main.has_feed:
        notes.append("no feed now")
    if sampled and not is_counted:
        notes.append("may be from a sample")
    return card(label, meaning, drawing, figure=tag("i", ", ".join(notes)), data_measure=column)


def _value_ticks(run: LiveRun, column: str, values: Floats) -> Floats:
    """A position in a flat space has the whole scale. Any other chart includes 0, and its ceiling."""
    labels = run.main.labels
    if run.main.is_flat and family(column) in _POSITIONS and not labels.gap(column):
        return scale_ticks(*run.model.scenario.data.position_range)
    known = labels.get(column)
    top = values.max(initial=0)
    if known and known.ceiling and not labels.gap(column):
        top = max(top, known.ceiling)
    return ticks(values.min(initial=0), top, 4)


def _heading(labels: MeasureLabels, column: str) -> tuple[str, str]:
    """A chart's title, and a sentence that says what it shows."""
    known = labels.get(column)
    if known is None:
        return column, "A further measure of this scenario"
    gap = labels.gap(column)
    if not gap:
        return labels.label(column), known.meaning
    first, second = (column_parts(each).group for each in gap)
    name = labels.label(gap[0].removesuffix(f"[{first}]"))
    return f"{name}: {first} − {second}", f"Above 0 it is higher for “{first}”, and below 0 for “{second}”"


def chart_caption(run: LiveRun) -> Markup:
    """What the lines and the numbered marks mean."""
    legend = []
    if run.twin:
        legend = [
            legend_entry("━", INK, run.main.title),
            legend_entry("╍", GREY, f"{run.twin.title}, from time {run.forked_at:g}"),
        ]
    events = _events(run)
    listed = [
        tag("span", tag("b", number, class_="badge"), f" Time {time:g}: {words}", class_="key event")
        for number, time, words in events[-_MOST_LISTED:]
    ]
    if len(events) > _MOST_LISTED:
        marked = f", and the last {_MOST_MARKS} are marked" if len(events) > _MOST_MARKS else ""
        listed.append(tag("span", f"The last {_MOST_LISTED} of {len(events):,} changes are listed{marked}."))
    return (
        caption(*legend, *listed)
        if legend or listed
        else caption("Move a control: each change is marked here.")
    )


def ticks(low: float, high: float, most: int) -> Floats:
    # Rounding error must not push a measure that ends at 1 on to the next tick.
    low, high = (round(low, 9), round(high, 9)) if high - low > 1e-6 else (low, low + 1)
    return np.asarray(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))


def scale_ticks(low: float, high: float) -> Floats:
    """Ticks from one end of a scale to the other: at round steps if there are such, or else its middle."""
    for step in _ROUND_STEPS:
        for count in range(3, 8):
            power = math.log10((high - low) / count / step)
            if abs(power - round(power)) < 1e-9:
                return np.linspace(low, high, count + 1)
    return np.linspace(low, high, 3)


def format_value(value: float) -> str:
    if not math.isfinite(value):
        return "–"
    if abs(value) >= 100 or (value == round(value) and abs(value) > 1):
        digits = 0
    elif 5e-4 < abs(value) < 0.1:
        digits = 3
    else:
        digits = 2
    return f"{value:z,.{digits}f}".replace("-", "−")


def tick_label(value: float) -> str:
    if abs(value) > 2e6:
        size, suffix = 1e6, "M"
    elif abs(value) > 2e3:
        size, suffix = 1e3, "k"
    else:
        size, suffix = 1, ""
    return f"{round(value / size, 9):zg}{suffix}".replace("-", "−")


def _events(run: LiveRun) -> list[tuple[int, float, str]]:
    """The interventions, grouped by time: a running number, the time, and a description."""
    events = []
    for number, (time, rows) in enumerate(groupby(run.main.view.events, lambda row: row[0]), 1):
        done = [_event_words(*row[1:]) for row in rows]
        events.append((number, time, "; ".join(done)))
    return events


def _event_words(source: str, action: str, change: str, who: str) -> str:
    words = change if action in ("set", "fire") else f"{action} {change}"
    if who != "everybody":
        words += f" for {who}"
    if source == BY_HAND:
        words += " (by hand)"
    return words


def _event_marks(run: LiveRun, axes: Axes) -> list[Markup]:
    marks = []
    for number, time, words in _events(run)[-_MOST_MARKS:]:
        x = axes.to_pixels(np.array([time, 0]))[0]
        line = tag("path", d=f"M{x:.1f} 12V{axes.height - 32}", stroke=INK, stroke_dasharray="2 3")
        badge = tag("circle", cx=x, cy=8, r=7.5, fill=INK), text(str(number), x, 11.5)
        marks.append(tag("g", tag("title", f"Time {time:g}: {words}"), line, *badge, class_="mark"))
    return marks


def _last_value_labels(ends: Floats, axes: Axes) -> list[Markup]:
    """Label the end of each line with its value, moving two labels apart if they would overlap."""
    xs, ys = axes.to_pixels(np.nan_to_num(ends, posinf=0, neginf=0)).T
    if len(ys) == 2 and abs(ys[0] - ys[1]) < 14:
        ys = ys.mean() + np.array([-7, 7] if ys[0] <= ys[1] else [7, -7])
    return [
        text(format_value(value), x + 7, y + 4, "start", class_=style)
        for value, x, y, style in zip(ends[:, 1], xs, ys, ("now", "twin"), strict=False)
    ]
