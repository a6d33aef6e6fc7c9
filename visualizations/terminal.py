"""Prints the report's opening in the terminal."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from abm.visualizations.summary import StudySummary


def print_summary(summary: StudySummary, console: Console) -> None:
    sections = {
        "What was simulated": [
            summary.setup,
            *(f"- {name}: {text}." for name, text in summary.arms),
            *summary.notes,
        ],
        "The answer": [
            "" if summary.theories else summary.answer.headline,
            *summary.answer.evidence,
            summary.endings,
            summary.definition,
        ],
        "Theory by theory": [
            f"- {name}: {' '.join([meaning, *found])}" for name, meaning, found in summary.theories
        ],
        "The price: what got worse": [f"- {sentence}" for sentence in summary.price],
        "How certain it is": [" ".join(summary.certainty)],
    }
    console.print(summary.question, style="bold")
    if summary.theories:
        console.print(summary.answer.headline)
    for heading, lines in sections.items():
        if lines:
            console.print(f"\n{heading}", style="bold")
        for line in filter(None, lines):
            console.print(Padding(Text(line), (0, 0, 0, 2), expand=False))
    console.print()
    for sentence in summary.caveats:
        console.print(f"Note: {sentence}", style="yellow")
