"""Prints a document's opening in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text as RichText

from abm.errors import printable
from abm.visualizations.report.document import Document, Table, Text

_WIDEST = 120
_STYLES = {"headline": "bold", "warning": "yellow"}


def print_document(document: Document) -> None:
    console = Console(highlight=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    console.print(_literal(document.title, "bold"))
    for section in document.sections:
        blocks = [block for block in section.blocks if isinstance(block, Text | Table)]
        if section.place == "body" or not blocks:
            continue
        console.print(_literal(f"\n{section.heading}", "bold"))
        for block in blocks:
            shown = _paragraph(block) if isinstance(block, Text) else _table(block)
            _print_indented(console, shown)
    console.print()


def _print_indented(console: Console, shown: RichText | RichTable) -> None:
    for segments in console.render_lines(shown, console.options.update_width(console.width - 2), pad=False):
        line = RichText.assemble("  ", *((each.text, each.style or "") for each in segments))
        line.rstrip()
        console.print(line)


def _literal(text: str, style: str = "") -> RichText:
    """Neither markup nor an escape code in a user's name takes effect."""
    return RichText(printable(text), style)


def _paragraph(block: Text) -> RichText:
    text = f"{block.label} {block.text}".strip()
    if block.style in ("item", "warning"):
        text = f"- {text}"
    return _literal(text, _STYLES.get(block.style, ""))


def _table(block: Table) -> RichTable:
    table = RichTable(
        *(Column(_literal(heading), overflow="fold") for heading in block.headings),
        title=_literal(block.title) if block.title else None,
        caption=_literal(block.note) if block.note else None,
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
    )
    for row in block.rows:
        table.add_row(*map(_literal, row))
    return table
