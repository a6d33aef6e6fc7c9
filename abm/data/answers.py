"""A survey's answers as numbers: plain, with a label beside them, or a label alone."""

import math
import re

import numpy as np

from abm.arrays import Floats
from abm.data.tables.numbers import read_numeral, value_key
from abm.data.tables.table import Table
from abm.data.unread_columns import listed
from abm.errors import InputError
from abm.settings.data_keys import DataSettings

_NO_ANSWER = {"", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "don't know", "no answer", "refused"}
_CODE = r"(?P<code>[-+−]?\d+(?:[.,]\d+)?)"
_LABEL = r"(?P<label>[^\W\d]\D*?)"
_CODE_FIRST = re.compile(rf"[(\[]?{_CODE}[-–—\s.:=()\[\]]+{_LABEL}[)\]]?").fullmatch
_CODE_LAST = re.compile(rf"{_LABEL}\s*[:=(\[\n]\s*{_CODE}[)\]]?").fullmatch
"""A space alone does not set a code apart: "More than 6" is not 6."""


def read_answers(table: Table, role: str, axis: str, settings: DataSettings) -> Floats:
    """One number for each row, or NaN for no answer. Unknown words are refused: they may be an end point."""
    missing = set(map(value_key, settings.missing_answers))
    labels = _labels(settings)
    encoded = table.columns[role].dictionary_encode().combine_chunks()
    cells = encoded.dictionary.to_pylist()
    answers = [_answer(cell, missing, labels) for cell in cells]
    rows = table.kept & np.array([answer is None for answer in answers])[encoded.indices]
    if rows.any():
        words = [cells[at] for at in dict.fromkeys(np.asarray(encoded.indices)[rows])]
        raise table.layout.error(
            f"{axis} has answers with no number: {listed(words)} (the first is {table.place(rows)}). Give "
            f'each its number in data.answer_labels, as in ["1 = {words[0][:40]}"], or list it in '
            "data.missing_answers."
        )
    values: Floats = np.array(answers, float)[encoded.indices]
    return values


def _answer(cell: str, missing: set[str | float], labels: dict[str | float, float]) -> float | None:
    key = value_key(cell)
    if key in missing:
        return math.nan
    if key in labels:
        return labels[key]
    if key in _NO_ANSWER:
        return math.nan
    labelled = _CODE_FIRST(cell) or _CODE_LAST(cell)
    if labelled and value_key(labelled["label"]) in missing | _NO_ANSWER:
        return math.nan
    number = read_numeral(labelled["code"] if labelled else cell)
    if math.isnan(number):
        return None
    return math.nan if number in missing else number


def _labels(settings: DataSettings) -> dict[str | float, float]:
    labels = {}
    for entry in settings.answer_labels:
        code, _, label = map(str.strip, entry.partition("="))
        if not label or math.isnan(read_numeral(code)):
            raise InputError(
                f'data.answer_labels: write {entry!r} as a number and its label: "1 = Far left".'
            )
        labels[value_key(label)] = read_numeral(code)
    return labels
