"""Writes report.html, a single file with its figures embedded, which needs nothing installed to read."""

import base64
import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape
from matplotlib.figure import Figure
from PIL import Image

from abm.analysis.endings import all_endings, ending_counts
from abm.analysis.method import method
from abm.analysis.tables import Tables
from abm.analysis.wording import evenly_spaced
from abm.errors import InputError
from abm.storage.files import replacing
from abm.visualizations.layout import time_label
from abm.visualizations.panels import Box, PanelFigure
from abm.visualizations.report_figures import report_figures, snapshots
from abm.visualizations.sphere import write_sphere_gif
from abm.visualizations.style import DPI, rendered, save_figure
from abm.visualizations.summary import LEVEL_COLUMNS, StudySummary, most_rows, summarize_study

FORMATS = ("png", "svg", "pdf")


class PageFigure(NamedTuple):
    title: str
    caption: str
    panels: list[tuple[str, str]]
    """Each panel's title, and its PNG in base 64."""
    legend: str


def write_report(
    tables: Tables, formats: Sequence[str], gif: bool, summary: StudySummary | None = None
) -> Path:
    data = tables._data
    if wrong := [each for each in formats if each not in FORMATS]:
        raise InputError(f"There is no figure format {wrong[0]!r}. Choose from: {', '.join(FORMATS)}.")
    summary = summary or summarize_study(tables)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the summary says so, once
        if gif:
            if not (runs := snapshots(data)):
                raise InputError("A GIF needs snapshots. Run the study with --set record.snapshots=40.")
            write_sphere_gif(runs, data.path / "figures" / "sphere.gif", time_label(data))
        figures = _write_figures(tables, summary, formats)
    endings, versions = {}, 0
    for theory, own in () if data.manifest["sensitivity"] else data.parts.items():
        counts = ending_counts(own)
        versions += len(counts)
        listed = evenly_spaced(list(counts), most_rows(data))
        endings[theory] = [(own.cells.label(cell), all_endings(counts[cell])) for cell in listed]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["table_cell"] = _table_cell
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        summary=summary,
        figures=figures,
        columns=LEVEL_COLUMNS,
        compared=bool(data.cells.controls),
        endings=endings,
        listed=sum(map(len, endings.values())),
        versions=versions,
        method=method(data),
        manifest=data.manifest,
        scenario=data.store.scenario(),
    )
    with replacing(data.path / "report.html") as draft:
        draft.write_text(page, "utf-8")
    return tables.folder / "report.html"


def _write_figures(tables: Tables, summary: StudySummary, formats: Sequence[str]) -> list[PageFigure]:
    """Write the report's figures. The others are written if formats are asked for, or to replace an old
    file."""
    folder, found = tables._data.path / "figures", []
    for name, entry in report_figures(tables._data, summary.measures, summary.answer.summary).items():
        if not (entry.in_report or formats or (folder / f"{name}.png").exists()):
            continue
        try:
            figure = entry.draw()
        except InputError as error:  # such as a graph too large to build
            found.append(PageFigure(entry.title, f"Not drawn. {error}", [], ""))
            continue
        picture = rendered(figure)
        with replacing(folder / f"{name}.png") as draft:
            picture.save(draft, "PNG", dpi=(DPI, DPI), compress_level=3)
        for suffix in dict.fromkeys(each for each in formats if each != "png"):
            save_figure(figure, folder / f"{name}.{suffix}")
        if entry.in_report:
            found.append(PageFigure(entry.title, entry.caption, *_cut_into_panels(figure, picture)))
    return found


def _cut_into_panels(figure: Figure, picture: Image.Image) -> tuple[list[tuple[str, str]], str]:
    def encoded(box: Box) -> str:
        left, top, right, bottom = (round(edge * DPI) for edge in box)
        part = picture.crop((left, top, min(right, picture.width), min(bottom, picture.height)))
        part.save(buffer := io.BytesIO(), "PNG", compress_level=3)
        return base64.b64encode(buffer.getvalue()).decode()

    assert isinstance(figure, PanelFigure)
    panels = [
        (axes.get_title("left").replace("\n", " "), encoded(box))
        for axes, box in zip(figure.axes, figure.panel_boxes, strict=True)
    ]
    return panels, encoded(figure.legend_box) if figure.legend_box else ""


def _table_cell(text: str) -> Markup:
    """Put a value's interval under it, in smaller type."""
    return Markup(re.sub(r" (\(.*\))$", r" <small>\1</small>", str(escape(text))))
