"""CSV files in which users' text stays text."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from abm.storage.files import replacing


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_csv_in_parts([table], path)


def write_csv_in_parts(parts: Iterable[pd.DataFrame], path: Path) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for number, table in enumerate(parts):
            safe = table.copy(deep=False)
            for column in table.select_dtypes(exclude=["number", "bool"]):
                safe[column] = table[column].map(_as_text)
            safe.rename(columns=_as_text).to_csv(file, index=False, header=number == 0, lineterminator="\n")


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
