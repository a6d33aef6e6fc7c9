"""The values in the columns that describe slots. Each function refuses a kept row with any other."""

from collections.abc import Callable

import numpy as np

from abm.arrays import Bools, Floats, Ints
from abm.data.slots.columns import advice_on
from abm.data.tables.numbers import read_number, read_numeral
from abm.data.tables.table import Table, counted

LAST_POSITION = 1000


def read_consumed(table: Table, label: str) -> Bools:
    """For every row, kept or not."""
    values = _numbers(table, "consumed", read_number)
    _refuse(table, "consumed", label, ~np.isin(values, (0, 1)), "true or false, or 1 or 0")
    return np.asarray(values == 1)


def read_positions(table: Table, label: str) -> Ints:
    """For the kept rows, from 0 at the top."""
    values = _numbers(table, "position", read_numeral)
    is_valid = np.isin(values, np.arange(LAST_POSITION + 1))
    _refuse(table, "position", label, ~is_valid, f"a whole number from 0 to {LAST_POSITION:,}")
    positions = values[table.kept].astype(np.int64)
    top = int(positions.min())
    if top > 1:
        raise table.layout.error(
            f"{label} starts at {top}, and the top slot must be 0 or 1. {advice_on('position')}"
        )
    table.note(f"{label} runs from {top} to {positions.max()}, and {top} is the top slot.")
    return positions - top


def read_propensities(table: Table, label: str) -> Floats:
    """For the kept rows."""
    values = _numbers(table, "propensity", read_numeral)
    _refuse(table, "propensity", label, ~((values >= 0) & (values <= 1)), "a chance from 0 to 1")
    return values[table.kept]


def read_visit_ids(table: Table, label: str) -> Ints:
    """For the kept rows."""
    _refuse(table, "visit", label, table.equals("visit", ""), "an id")
    return table.factorize("visit")[1]


def _numbers(table: Table, role: str, read: Callable[[str], float]) -> Floats:
    encoded = table.columns[role].dictionary_encode().combine_chunks()
    values: Floats = np.array([read(cell) for cell in encoded.dictionary.to_pylist()])[encoded.indices]
    return values


def _refuse(table: Table, role: str, label: str, wrong: Bools, wanted: str) -> None:
    wrong = wrong & table.kept
    if wrong.any():
        cell = table.columns[role][wrong.argmax()].as_py()
        raise table.layout.error(
            f"{label} must hold {wanted}, and does not in {counted(int(wrong.sum()), 'row')} (the first is "
            f"{repr(cell[:40]) if cell else 'a blank'} on {table.place(wrong)}). {advice_on(role)}"
        )
