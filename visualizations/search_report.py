"""A search's report, as a page with its figures embedded and as text for the terminal."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from abm.analysis import search_findings as findings
from abm.analysis.search_folder import SearchFolder
from abm.analysis.tables import Tables
from abm.analysis.wording import quoted
from abm.storage.files import replacing
from abm.visualizations.report import _cut_into_panels, _table_cell
from abm.visualizations.search_figures import ranges_figure, trade_off_figure
from abm.visualizations.style import rendered, save_figure
from abm.visualizations.summary import summarize_study


@dataclass(frozen=True)
class SearchSummary:
    title: str
    headline: str
    sections: dict[str, list[str]]
    """The sentences under each heading."""
    definitions: list[str]
    policies: list[findings.PolicyRow]
    theories: list[list[str]]
    caveats: list[str]


def summarize_search(data: SearchFolder) -> SearchSummary:
    study = summarize_study(Tables(data.answer.path))
    control, varied = (text for _, text in study.arms[:2])
    plain = control == "the platform left as it is"
    compared = [
        f"The control, {quoted(study.arms[0][0])}, is {'a version in which ' * (not plain)}{control}."
    ]
    if len(data.winners) == 1 and len(data.answer.settings.difference(1, 0).interventions):
        varied = varied.removeprefix(f"as {quoted(study.arms[0][0])}, but ")
        compared.append(f"Under the {'best' if data.feasible else 'closest'} policy, {varied}.")
    sections = {
        "The answer": findings.evidence(data),
        "What was searched": [*findings.question(data), study.setup, *compared, *study.notes],
        "The price: what got worse": study.price if len(data.winners) == 1 else [],
        "How certain it is": [findings.certainty(data)],
    }
    return SearchSummary(
        title=data.record["name"],
        headline=findings.headline(data),
        sections={heading: lines for heading, lines in sections.items() if lines},
        definitions=findings.definitions(data),
        policies=findings.policy_rows(data),
        theories=findings.theory_table(data),
        caveats=findings.caveats(data),
    )


def write_search_report(data: SearchFolder, formats: Sequence[str]) -> None:
    figures = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the winner's own report says so
        for name, figure in (("trade_off", trade_off_figure(data)), ("ranges", ranges_figure(data))):
            for suffix in dict.fromkeys(["png", *formats]):
                save_figure(figure, data.path / "figures" / f"{name}.{suffix}")
            figures[name] = _cut_into_panels(figure, rendered(figure))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["table_cell"] = _table_cell
    template = environment.from_string(Path(__file__).with_name("search_report.html").read_text("utf-8"))
    study = data.record["conclusion"]["studies"][0]["folder"]
    with replacing(data.path / "report.html") as draft:
        page = template.render(summary=summarize_search(data), figures=figures, data=data, study=study)
        draft.write_text(page, "utf-8")


def print_search(data: SearchFolder, console: Console) -> None:
    summary = summarize_search(data)
    console.print(summary.title, style="bold")
    console.print(summary.headline)
    for heading, lines in summary.sections.items():
        console.print(f"\n{heading}", style="bold")
        for line in lines:
            console.print(Padding(Text(line), (0, 0, 0, 2), expand=False))
    last, worst = summary.policies[-1], ", each measure in its worst case" * bool(summary.theories)
    rows = [["policy", *last.settings, *last.figures, *["constraints"] * bool(last.verdict)]]
    for name, settings, figures, verdict in summary.policies:
        values = [settings.get(key, "") for key in last.settings]
        rows.append([name, *values, *figures.values(), *filter(None, [verdict])])
    _print_table(f"The trade-off{worst}", rows, console)
    if summary.theories:
        _print_table(f"Trial {data.best}, theory by theory", summary.theories, console)
    console.print()
    for sentence in summary.caveats:
        console.print(f"Note: {sentence}", style="yellow")


def _print_table(heading: str, rows: list[list[str]], console: Console) -> None:
    """Each interval stands under its value, which keeps the table narrow."""
    columns = (Column(Text(text), overflow="fold", max_width=18) for text in rows[0])
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in rows[1:]:
        table.add_row(*(Text(text.replace(" (", "\n(")) for text in row))
    console.print(f"\n{heading}", style="bold")
    console.print(table)
