"""report.html: one file that a colleague can read with nothing installed."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from abm.analysis.tables import Tables
from abm.errors import InputError
from abm.storage.files import replacing
from abm.visualizations.digest import digest
from abm.visualizations.gallery import gallery, snapshots
from abm.visualizations.sphere import write_sphere_gif
from abm.visualizations.style import save_figure

FORMATS = ("png", "svg", "pdf")


def write_report(tables: Tables, formats: Sequence[str], gif: bool) -> Path:
    data = tables._data
    if wrong := [each for each in formats if each not in FORMATS]:
        raise InputError(f"There is no figure format {wrong[0]!r}. Choose from: {', '.join(FORMATS)}.")
    if gif:
        if not (runs := snapshots(tables)):
            raise InputError("A GIF needs snapshots. Run the study with --set record.snapshots=40.")
        write_sphere_gif(runs, data.path / "figures" / "sphere.gif")
    exhibits = []
    for name, exhibit in gallery(tables, []).items():
        try:
            figure = exhibit.draw()
        except InputError as error:  # such as a graph too large to build
            exhibits.append((exhibit.title, f"Not drawn. {error}", ""))
            continue
        for suffix in dict.fromkeys(["png", *formats]):
            save_figure(figure, data.path / "figures" / f"{name}.{suffix}")
        image = base64.b64encode((data.path / "figures" / f"{name}.png").read_bytes()).decode()
        exhibits.append((exhibit.title, exhibit.caption, image))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        digest=digest(tables),
        exhibits=exhibits,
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
