"""The cells of a stored study. A cell is one arm at one point of the sweep, under one theory if the
study has any."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from abm.analysis.setting_words import SYMBOLS, value_words
from abm.arrays import State
from abm.errors import InputError, suggestion
from abm.settings.code import PYTHON
from abm.settings.wording import describe

CellName = str | Mapping[str, Any]
"""An arm's name, or a dict of `arm`, `theory` and swept keys that picks one cell."""


class Cells:
    """Names and finds a study's cells, which are numbered in the manifest's order."""

    def __init__(self, manifest: State) -> None:
        self.entries: list[State] = manifest["cells"]
        self.keys: list[str] = manifest["keys"]
        """The settings that the study sweeps."""
        self.arms = list(dict.fromkeys(entry["arm"] for entry in self.entries))
        self.controls = {
            n: each["control"] for n, each in enumerate(self.entries) if each["control"] is not None
        }
        """For each cell that has a control, the number of that control."""
        columns = {"arm": [entry["arm"] for entry in self.entries]}
        self.theories: list[str] = list(
            dict.fromkeys(each["theory"] for each in self.entries if "theory" in each)
        )
        if self.theories:
            columns["theory"] = [entry["theory"] for entry in self.entries]
        for key in self.keys:
            values = [entry["point"][key] for entry in self.entries]
            numeric = all(type(value) in (int, float) for value in values)
            columns[key] = values if numeric else [_text(value) for value in values]
        self.table = pd.DataFrame(columns)
        under_one = range(len(self) // max(1, len(self.theories)))
        self._distinct_in = Counter(self.entries[cell]["arm"] for cell in self.distinct(under_one))

    def __len__(self) -> int:
        return len(self.entries)

    def with_cell_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with `arm`, any `theory` and the swept keys in place of its `cell` column."""
        names = self.table.iloc[table["cell"].to_numpy(int)].reset_index(drop=True)
        return pd.concat([names, table.drop(columns="cell").reset_index(drop=True)], axis=1)

    def distinct(self, cells: Iterable[int]) -> list[int]:
        """`cells` without those that share an earlier cell's runs, because their settings are equal."""
        return [cell for cell in cells if self.entries[cell]["runs"] == cell]

    def point_label(self, cell: int) -> str:
        """The cell's swept values as text, such as "β = 3, users.rate = 0.1"."""
        point = self.entries[cell]["point"]
        words = {k: _text(v) if isinstance(v, dict) else value_words(v) for k, v in point.items()}
        return ", ".join(f"{self.symbol(key)} = {text}" for key, text in words.items())

    def symbol(self, key: str) -> str:
        """The shortest name of a swept key that no other shares."""
        short = self.short_key(key)
        return SYMBOLS.get(short, short)

    def short_key(self, key: str) -> str:
        """`key` without its prefix, such as `interventions.0.set.`, if no other swept key ends the same."""
        tail = key.partition("interventions.")[2].partition(".")[2].removeprefix("set.")
        return tail if tail and sum(other.endswith(tail) for other in self.keys) == 1 else key

    def arm_of_key(self, key: str) -> str | None:
        """The arm that a swept key such as `arms.early.interventions.0.at` belongs to, if any."""
        return max((arm for arm in self.arms if key.startswith(f"arms.{arm}.")), key=len, default=None)

    def label(self, cell: int) -> str:
        """The cell's name in figures and sentences, such as "early [β = 3]". It leaves out the theory."""
        arm, point = self.entries[cell]["arm"], self.point_label(cell)
        if self._distinct_in[arm] == 1 and len(self.arms) > 1:
            return str(arm)  # the sweep does not touch it
        return f"{arm} [{point}]" if point and len(self.arms) > 1 else point or arm

    def theory_note(self, cell: int) -> str:
        """What follows the cell's name where the theory is not otherwise known."""
        return f" (theory “{self.entries[cell]['theory']}”)" if self.theories else ""

    def find(self, name: CellName | None) -> int:
        """The number of the one cell that `name` picks. None picks the first cell."""
        wanted = {"arm": name} if isinstance(name, str) else dict(name or {})
        found = self.table
        for key, value in wanted.items():
            if key == "theory" and not self.theories:
                raise InputError("This study has no theories.")
            if key not in self.table:
                raise InputError(f"This study does not sweep {key!r}. {suggestion(key, self.table.columns)}")
            texts = found[key].map(_text)
            if not (texts == _text(value)).any():
                raise InputError(
                    f"No cell has {key} = {_text(value)}. {suggestion(_text(value), texts.unique())}"
                )
            found = found[texts == _text(value)]
        if name is not None and len({self.entries[cell]["runs"] for cell in found.index}) > 1:
            raise InputError(
                f"That fits {len(found)} cells. Name one, such as {found.head(1).to_dict('records')[0]}."
            )
        return int(found.index[0])


def _text(value: Any) -> str:
    return str(value[PYTHON]) if isinstance(value, dict) and PYTHON in value else describe(value)
