"""Users and creators on the sphere: a few moments side by side, or all of them as an animation."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from PIL import Image

from abm.errors import InputError
from abm.storage.files import replacing
from abm.visualizations.figures.fonts import add_fallback_fonts
from abm.visualizations.figures.projection import AXES, dense_clusters, principal_plane
from abm.visualizations.figures.style import COLOURS, styled

MOST_DRAWN = 1_000
"""Of users, and of creators, in one panel."""
_PANELS, _PANEL_INCHES = 4, 2.4
_MARKS: dict[str, dict[str, Any]] = {
    "user": {"marker": "o", "s": 12, "alpha": 0.55, "linewidths": 0},
    "creator": {"marker": "^", "s": 26, "alpha": 0.85, "linewidths": 0.4, "edgecolors": "white"},
}


@dataclass
class _ProjectedRun:
    """One run's snapshots, with each agent's `x` and `y` in a plane that is the same at all times and in all
    runs."""

    label: str
    agents: pd.DataFrame
    times: list[float]
    sampled: bool


@styled
def sphere_figure(rows: Mapping[str, pd.DataFrame], time_name: str = "time") -> Figure:
    """A row of panels for each table of `Model.snapshots`, at up to four of its times."""
    runs = list(_project(rows))
    figure, panels, colours = _empty_figure(
        runs, len(runs), min(_PANELS, max(len(run.times) for run in runs))
    )
    for run, line in zip(runs, panels, strict=True):
        chosen = np.linspace(0, len(run.times) - 1, min(_PANELS, len(run.times))).round().astype(int)
        for panel, number in zip(line, chosen, strict=False):
            _draw(panel, run, run.times[number], colours)
            panel.set_title(f"{time_name.capitalize()} {run.times[number]:g}")
        for panel in line[len(chosen) :]:
            panel.set_visible(False)
        line[0].set_ylabel(textwrap.fill(run.label, 26), fontweight="bold")
    return figure


@styled
def write_sphere_gif(
    rows: Mapping[str, pd.DataFrame], path: str | PathLike[str], time_name: str = "time"
) -> None:
    """Animate tables of `Model.snapshots`, with a panel for each table and a frame for each time."""
    runs = list(_project(rows))
    columns = min(_PANELS, len(runs))
    figure, panels, colours = _empty_figure(runs, -(-len(runs) // columns), columns)
    for panel in panels.flat[len(runs) :]:
        panel.set_visible(False)
    figure.set_dpi(100)
    canvas, frames = FigureCanvasAgg(figure), []
    for time in sorted({time for run in runs for time in run.times}):
        for run, panel in zip(runs, panels.flat, strict=False):
            for drawn in [*panel.collections, *panel.texts]:
                drawn.remove()
            latest = max((each for each in run.times if each <= time), default=run.times[0])
            _draw(panel, run, latest, colours)
            panel.set_title(f"{textwrap.fill(run.label, 26)}\n{time_name.capitalize()} {latest:g}")
        add_fallback_fonts(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        figure.set_layout_engine("none")  # or the panels would shift as the titles change
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        frames.append(Image.fromarray(pixels).convert("RGB").quantize(dither=Image.Dither.NONE))
    pauses = [min(800, max(60, 6000 // len(frames)))] * (len(frames) - 1) + [2000]
    with replacing(Path(path)) as draft:
        frames[0].save(draft, "GIF", save_all=True, append_images=frames[1:], duration=pauses, loop=0)


def drawn_sample(agents: pd.DataFrame) -> pd.DataFrame:
    """At most `MOST_DRAWN` users and creators of each snapshot. A hash of the id picks the same ones in
    all."""
    hashes = pd.util.hash_pandas_object(agents["id"], index=False).to_numpy()
    return agents.iloc[np.argsort(hashes, kind="stable")].groupby(["time", "kind"]).head(MOST_DRAWN).copy()


def _project(rows: Mapping[str, pd.DataFrame]) -> Iterator[_ProjectedRun]:
    if all(agents.empty for agents in rows.values()):
        raise InputError(
            "There are no snapshots to draw. Set record.snapshots, such as to 40, and run again."
        )
    samples = {label: drawn_sample(agents) for label, agents in rows.items() if len(agents)}
    points = {label: np.stack(agents["vector"].tolist()) for label, agents in samples.items()}
    width = max(each.shape[1] for each in points.values())
    points = {label: np.pad(each, ((0, 0), (0, width - each.shape[1]))) for label, each in points.items()}
    plane = principal_plane(np.concatenate(list(points.values())))
    ends = [points[label][agents["time"] == agents["time"].max()] for label, agents in samples.items()]
    for _ in range(3):  # each call turns the plane only part of the way
        plane = principal_plane(np.concatenate(ends), plane)
    for label, agents in samples.items():
        everybody, vectors, times = rows[label], points[label], sorted(agents["time"].unique().tolist())
        x, y = plane @ vectors.T
        series = agents["kind"] + "s" + (": " + agents["group"].astype("string")).fillna("")
        yield _ProjectedRun(
            label, agents.assign(x=x, y=y, series=series), times, len(agents) < len(everybody)
        )


def _empty_figure(
    runs: list[_ProjectedRun], rows: int, columns: int
) -> tuple[Figure, Any, dict[tuple[str, str], str]]:
    found = {pair for run in runs for pair in zip(run.agents["kind"], run.agents["series"], strict=True)}
    colours = dict(zip(sorted(found, key=lambda pair: (pair[0] != "user", pair)), cycle(COLOURS)))
    width = max(2, columns) * _PANEL_INCHES + 0.5
    figure = Figure(figsize=(width, rows * _PANEL_INCHES + 1.4), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.add_patch(Circle((0, 0), 1, facecolor="#f6f7f9", edgecolor="#c5cad3", zorder=0))
        panel.set(
            xlim=(-1.14, 1.14), ylim=(-1.14, 1.14), aspect="equal", xticks=[], yticks=[], frame_on=False
        )
    handles = [
        Line2D(
            [], [], ls="", marker=_MARKS[kind]["marker"], color=colour, label=series[0].upper() + series[1:]
        )
        for (kind, series), colour in colours.items()
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=min(4, len(handles)), frameon=False)
    note = f"Across: {AXES[0].lower()} at the end, over all rows. Up: {AXES[1].lower()}. "
    note += "Agents near the centre point in other directions. A percentage counts the agents in one heap."
    if any(run.sampled for run in runs):
        note += f" Drawn from a sample of up to {MOST_DRAWN:,} users and {MOST_DRAWN:,} creators."
    figure.supxlabel(textwrap.fill(note, int(width * 15)), fontsize=8, color="#555555")
    return figure, panels, colours


def _draw(panel: Axes, run: _ProjectedRun, time: float, colours: dict[tuple[str, str], str]) -> None:
    now = run.agents[run.agents["time"] == time]
    for (kind, series), colour in colours.items():
        agents = now[now["series"] == series]
        panel.scatter(agents["x"], agents["y"], color=colour, **_MARKS[kind])
    for (x, y), share in dense_clusters(now[["x", "y"]].to_numpy()):
        panel.scatter(x, y, s=60 + 600 * share, color="#c5cad3", linewidths=0, zorder=0.5, clip_on=False)
        above = (0, 1.5 + (60 + 600 * share) ** 0.5 / 2)
        panel.annotate(f"{share:.0%}", (x, y), above, textcoords="offset points", ha="center", fontsize=7.5)
