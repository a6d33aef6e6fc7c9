"""Writes a document as report.html, one file with its figures embedded, and the figures' own files."""

import base64
import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape
from PIL import Image

from abm.errors import InputError, printable
from abm.storage.files import replacing
from abm.visualizations.figures.panels import Box, PanelFigure
from abm.visualizations.figures.style import DPI, rendered, save_figure
from abm.visualizations.report.document import Document, Picture
from abm.visualizations.words.paths import without_folders

FORMATS = ("png", "svg", "pdf")


class Drawn(NamedTuple):
    panels: list[tuple[str, Markup]]
    """Each panel's title, and its PNG in base 64."""
    legend: Markup | None = None
    fault: str = ""


def check_formats(formats: Sequence[str]) -> None:
    for each in formats:
        if each not in FORMATS:
            raise InputError(f"There is no figure format {each!r}. Choose from: {', '.join(FORMATS)}.")


def write_page(document: Document, folder: Path, formats: Sequence[str] = ()) -> None:
    blocks = [block for section in document.sections for block in section.blocks]
    pictures = {block.name: block for block in blocks if isinstance(block, Picture)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the document says so, once
        drawn = {name: _write_figure(each, folder / "figures", formats) for name, each in pictures.items()}
        for picture in document.other_pictures:
            if formats or _formats_of(picture, folder / "figures"):
                _write_figure(picture, folder / "figures", formats)

    def shareable(value: object) -> object:
        if isinstance(value, Markup):
            return value
        return printable(without_folders(str(value), document.paths))

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, finalize=shareable
    )
    environment.filters["table_cell"] = lambda text: _with_small_interval(str(shareable(text)))
    environment.filters["kind"] = lambda block: type(block).__name__
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    with replacing(folder / "report.html") as draft:
        draft.write_text(template.render(document=document, drawn=drawn), "utf-8")


def _formats_of(picture: Picture, folder: Path) -> list[str]:
    """Those in which it was written before. They are written again, so that none keeps old numbers."""
    return [suffix for suffix in FORMATS if (folder / f"{picture.name}.{suffix}").exists()]


def _write_figure(picture: Picture, folder: Path, formats: Sequence[str]) -> Drawn:
    try:
        figure = picture.draw()
    except InputError as error:  # such as a graph too large to build
        return Drawn([], fault=f"Not drawn. {error}")
    image = rendered(figure)
    with replacing(folder / f"{picture.name}.png") as draft:
        image.save(draft, "PNG", dpi=(DPI, DPI), compress_level=3)
    for suffix in {*formats, *_formats_of(picture, folder)} - {"png"}:
        save_figure(figure, folder / f"{picture.name}.{suffix}")
    if not isinstance(figure, PanelFigure):
        whole = 0, 0, figure.get_figwidth(), figure.get_figheight()
        return Drawn([(picture.caption, _encoded(image, whole))])
    panels = [
        (axes.get_title("left").replace("\n", " "), _encoded(image, box))
        for axes, box in zip(figure.axes, figure.panel_boxes, strict=True)
    ]
    return Drawn(panels, _encoded(image, figure.legend_box) if figure.legend_box else None)


def _encoded(image: Image.Image, box: Box) -> Markup:
    left, top, right, bottom = (round(edge * DPI) for edge in box)
    buffer = io.BytesIO()
    part = image.crop((left, top, min(right, image.width), min(bottom, image.height)))
    part.save(buffer, "PNG", compress_level=3)
    return Markup(base64.b64encode(buffer.getvalue()).decode())


def _with_small_interval(text: str) -> Markup:
    return Markup(re.sub(r" (\(\S+ to \S+\))$", r" <small>\1</small>", str(escape(text))))
