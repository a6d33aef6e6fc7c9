"""What a report calls a trial's outcomes and its cases."""

from abm.analysis.checks.trials import Quantity
from abm.analysis.folder import ResultFolder
from abm.measures.user_outcomes import stock_outcomes
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import format_with_interval, quoted


def outcome_words(data: ResultFolder, outcome: str) -> str:
    return stock_outcomes(data.manifest["axes"]).get(outcome, quoted(outcome))


def case_of(data: ResultFolder, cell: int) -> str:
    """The cell's theory and point, or nothing if the study has only one of each."""
    theory = data.cells.theory(cell) if len(data.cells.theories) > 1 else ""
    return ", ".join(filter(None, [theory, Names(data).point(cell)]))


def difference_words(quantity: Quantity) -> str:
    return format_with_interval(quantity.value, quantity.low, quantity.high, signed=True)
