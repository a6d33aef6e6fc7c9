"""The cells of a stored study. A cell is one arm at one point of the sweep, under one theory if the
study has any."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from abm.arrays import State
from abm.errors import InputError, suggestion
from abm.settings.code import PYTHON
from abm.settings.wording import describe, describe_changes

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
        under_one = range(self.per_theory)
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

    @property
    def per_theory(self) -> int:
        """How many cells each theory has. A study without theories counts as a study with one."""
        return len(self) // max(1, len(self.theories))

    @property
    def per_arm(self) -> int:
        """How many points the sweep has."""
        return self.per_theory // len(self.arms)

    def arm(self, cell: int) -> str:
        return str(self.entries[cell]["arm"])

    def theory(self, cell: int) -> str:
        return str(self.entries[cell].get("theory", ""))

    def is_swept(self, arm: str) -> bool:
        """Whether the sweep gives the arm more than one set of runs."""
        return self._distinct_in[arm] > 1

    def tried(self, key: str) -> list[Any]:
        """A swept key's values. Numbers are in rising order, unless they were given in falling order."""
        values: list[Any] = self.table[key].unique().tolist()
        if self.is_numeric(key) and values != sorted(values, reverse=True):
            values.sort()
        return values

    def is_numeric(self, key: str) -> bool:
        return self.table[key].dtype.kind in "if"

    def short_key(self, key: str) -> str:
        """`key` without its prefix, such as `interventions.0.set.`, if no other swept key ends the same."""
        tail = key.partition("interventions.")[2].partition(".")[2].removeprefix("set.")
        return tail if tail and sum(other.endswith(tail) for other in self.keys) == 1 else key

    def arm_of_key(self, key: str) -> str | None:
        """The arm that a swept key such as `arms.early.interventions.0.at` belongs to, if any."""
        return max((arm for arm in self.arms if key.startswith(f"arms.{arm}.")), key=len, default=None)

    def describe(self, cell: int) -> str:
        """The cell as a user would name it, for a message."""
        return describe_changes(self.table.iloc[cell].to_dict())  # type: ignore[arg-type]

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
