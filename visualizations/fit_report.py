"""A fit's report, as a page with its figures embedded and as text for the terminal."""

import base64
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Column, Table

from abm.analysis import fit_findings as findings
from abm.arrays import State
from abm.calibration.fitting import POPULARITY, STILL_TASTES
from abm.settings.theories import DESCRIPTIONS
from abm.settings.wording import describe_changes
from abm.storage.files import replacing
from abm.visualizations.style import COLOURS, save_figure, styled

_MODELS = {
    POPULARITY: "Each item's popularity, which may change, and each user's leniency. No tastes.",
    STILL_TASTES: "The same, with tastes that never move.",
}
_WIDTH = 3.8


def write_fit_report(record: State, folder: Path) -> None:
    figures = {"future": future_figure(record)} if record["tastes_detected"] else {}
    figures |= {"shuffled": shuffled_figure(record)} if record["shuffled"] else {}
    images = {}
    for name, figure in figures.items():
        save_figure(figure, path := folder / "figures" / f"{name}.png")
        images[name] = base64.b64encode(path.read_bytes()).decode()
    own = f"Your own rule: {describe_changes(record['theory_keys'])}."
    models = {
        findings.name_of(name): (_MODELS | DESCRIPTIONS).get(name, own)
        for name in record["held_out"]["losses"]
    }
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_name("fit_report.html").read_text("utf-8"))
    given = describe_changes({key: value for key, value in record["settings"].items() if value is not None})
    with replacing(folder / "report.html") as draft:
        page = template.render(record=record, findings=findings, images=images, models=models, given=given)
        draft.write_text(page, "utf-8")


def print_fit(record: State, console: Console) -> None:
    console.print(findings.title(record), style="bold")
    for sentence in (findings.scope(record), *record["notes"]):
        console.print(sentence, style="dim")
    console.print(f"\n{findings.headline(record)}", style="bold")
    console.print(" ".join(findings.evidence(record)))
    console.print("", _table(findings.estimates_table(record)), findings.basis(record))
    console.print(f"\nOn the last {record['held_out']['rows']:,} rows, fitted without them", style="bold")
    console.print(" ".join(findings.future(record)))
    console.print("", _table(findings.losses_table(record)), "")
    for sentence in (*findings.caveats(record), findings.LIMITS[0]):
        console.print(f"Note: {sentence}", style="yellow")


def _table(rows: list[list[str]]) -> Table:
    table = Table(*(Column(name, overflow="fold") for name in rows[0]), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows[1:]:
        table.add_row(*row)
    return table


@styled
def future_figure(record: State) -> Figure:
    """Each theory's held-out loss, less that of still tastes."""
    differences = {
        name: record["held_out"]["differences"][name][STILL_TASTES] for name in record["held_out"]["rates"]
    }
    names = sorted(differences, key=lambda name: differences[name]["value"])
    figure = Figure((_WIDTH, 1.0 + 0.22 * len(names)), layout="constrained")
    axes = figure.subplots()
    value, low, high = ([differences[name][part] for name in names] for part in ("value", "low", "high"))
    axes.hlines(names, low, high, color=COLOURS[0], linewidth=1.2)
    axes.plot(value, names, "o", color=COLOURS[0], markersize=4)
    axes.axvline(0, color="#4d5862", linewidth=0.8)
    axes.locator_params(axis="x", nbins=3)
    axes.ticklabel_format(axis="x", style="plain")  # a factor such as 1e−5 would lie on the label
    axes.set(xlabel="Loss, less that of still tastes\n← predicts better", ylim=(len(names) - 0.5, -0.5))
    return figure


@styled
def shuffled_figure(record: State) -> Figure:
    """How much drift lowers the loss in the true order, and in each shuffled one."""
    figure = Figure((_WIDTH, 1.5), layout="constrained")
    axes, gains = figure.subplots(), record["shuffled"]["gains"]
    axes.plot(gains, np.linspace(0.7, 1.3, len(gains)), "o", color="#7b8792", markersize=3)
    axes.plot(record["shuffled"]["gain"], 0, "D", color=COLOURS[1], markersize=6)
    axes.set_yticks([0, 1], ["true order", "shuffled"])
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel="How much drift lowers the total loss", ylim=(1.6, -0.5))
    return figure
