"""Writes report.html, a single file with its figures embedded, which needs nothing installed to read."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from abm.analysis.tables import Tables
from abm.errors import InputError
from abm.storage.files import replacing
from abm.visualizations.report_figures import report_figures, snapshots
from abm.visualizations.sphere import write_sphere_gif
from abm.visualizations.style import save_figure
from abm.visualizations.summary import summarize_study

FORMATS = ("png", "svg", "pdf")


def write_report(tables: Tables, formats: Sequence[str], gif: bool) -> Path:
    data = tables._data
    if wrong := [each for each in formats if each not in FORMATS]:
        raise InputError(f"There is no figure format {wrong[0]!r}. Choose from: {', '.join(FORMATS)}.")
    if gif:
        if not (runs := snapshots(tables)):
            raise InputError("A GIF needs snapshots. Run the study with --set record.snapshots=40.")
        write_sphere_gif(runs, data.path / "figures" / "sphere.gif")
    figures = []
    for name, entry in report_figures(tables, []).items():
        try:
            figure = entry.draw()
        except InputError as error:  # such as a graph too large to build
            figures.append((entry.title, f"Not drawn. {error}", ""))
            continue
        for suffix in dict.fromkeys(["png", *formats]):
            save_figure(figure, data.path / "figures" / f"{name}.{suffix}")
        image = base64.b64encode((data.path / "figures" / f"{name}.png").read_bytes()).decode()
        figures.append((entry.title, entry.caption, image))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        summary=summarize_study(tables),
        figures=figures,
        manifest=data.manifest,
        meanings=[
            (data.labels.label(name), known.meaning.removesuffix("."))
            for name in data.focus
            if (known := data.labels.get(name)) and known.meaning
        ],
        scenario=data.store.scenario(),
    )
    with replacing(data.path / "report.html") as draft:
        draft.write_text(page, "utf-8")
    return tables.folder / "report.html"
