"""CSV files in which users' text stays text."""

from pathlib import Path
from typing import Any

import pandas as pd

from abm.storage.files import replacing


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        safe[column] = table[column].map(_as_text)
    with replacing(path) as draft:
        safe.rename(columns=_as_text).to_csv(draft, index=False, lineterminator="\n")


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
