"""A study's trials against its launch: each quantity over the replicates, and what follows from them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.analysis.checks.within_a_trial import OneRun, one_run, users_needed
from abm.analysis.comparisons import NEGLIGIBLE
from abm.analysis.folder import ResultFolder
from abm.analysis.intervals import LEVEL, Means, means_of, rejected_by_holm, share_interval
from abm.arrays import Floats, State
from abm.errors import InputError

DIFFERENCES = ("estimate", "launch", "direct", "spillover", "bias")
TOLERATED = 0.1
"""A trial misleads if its bias is clear, and more than this share of what the launch does."""
MISLEADS, CLOSE, UNCLEAR, UNKNOWN = "misleads", "close", "unclear", "unknown"
_EVERYBODY = ""


class Quantity(NamedTuple):
    value: float
    low: float
    high: float
    runs: int
    clear: bool


class Trial(NamedTuple):
    """One outcome in one cell."""

    cell: int
    outcome: str
    design: str
    share: float
    quantities: dict[str, Quantity]
    typical: OneRun
    """The means over its runs."""

    @property
    def treated_share(self) -> float:
        return self.typical.treated / self.typical.enrolled

    @property
    def misses_its_share(self) -> bool:
        """Whole clusters or audiences are drawn, so a small platform may treat many more, or fewer."""
        return abs(self.treated_share - self.share) > min(self.share, 1 - self.share) / 4

    @property
    def verdict(self) -> str:
        bias = self.quantities["bias"]
        tolerated = max(NEGLIGIBLE, TOLERATED * abs(self.quantities["launch"].value))
        if bias.runs < 2:
            return UNKNOWN
        if bias.clear and abs(bias.value) > tolerated:
            return MISLEADS
        return CLOSE if max(abs(bias.low), abs(bias.high)) <= tolerated else UNCLEAR


class Trials:
    def __init__(self, data: ResultFolder) -> None:
        if not data.manifest.get("trial"):
            raise InputError("This study has no trial.")
        self.data = data
        self.outcomes: list[str] = data.manifest["trial"]["outcomes"]
        arms = data.manifest["trial"]["arms"]
        cells = data.cells
        self._arms = {n: arms[cells.arm(n)] for n in range(len(cells)) if cells.arm(n) in arms}

    @cached_property
    def table(self) -> pd.DataFrame:
        """`cell`, `design`, `share`, `outcome`, `group` and `quantity`, then the fields of a `Quantity`."""
        names = [
            "cell",
            "design",
            "share",
            "outcome",
            "group",
            "quantity",
            "value",
            "low",
            "high",
            "runs",
            "p",
        ]
        rows = [
            (cell, *self._arms[cell], outcome, group, *row)
            for (cell, outcome, group), values in self._runs.items()
            for row in self._quantities(cell, values)
        ]
        table = pd.DataFrame(rows, columns=names)
        return table.assign(clear=self._clear(table)).drop(columns="p")

    def named(self, *, by_group: bool) -> pd.DataFrame:
        """With any `theory` and swept keys in place of `cell`."""
        table = self.table[(self.table["group"] != _EVERYBODY) == by_group]
        left_out = ["arm"] if by_group else ["arm", "group"]
        return self.data.cells.with_cell_names(table).drop(columns=left_out)

    @cached_property
    def all(self) -> list[Trial]:
        found: dict[tuple[int, str], dict[str, Quantity]] = defaultdict(dict)
        for row in self.table[self.table["group"] == _EVERYBODY].to_dict("records"):
            found[row["cell"], row["outcome"]][row["quantity"]] = Quantity(
                *(row[x] for x in Quantity._fields)
            )
        trials = []
        for (cell, outcome), quantities in found.items():
            design, share = self._arms[cell]
            typical = _typical(self._runs[cell, outcome, _EVERYBODY])
            trials.append(Trial(cell, outcome, design, share, quantities, typical))
        return trials

    def has_less_bias(self, one: Trial, other: Trial, comparisons: int) -> bool:
        """Clearly, allowing for so many comparisons. |a| − |b| has the sign of (a − b)(a + b)."""
        column = OneRun._fields.index("bias")
        first, second = (self._runs[x.cell, x.outcome, _EVERYBODY][:, column] for x in (one, other))
        found = self._means(one.cell, np.column_stack([first - second, first + second]))
        return bool(found.mean.prod() < 0 and found.p_values().max() <= LEVEL / comparisons)

    def users(self, cell: int, replicate: int) -> pd.DataFrame:
        """A row for each user of one run who was there when the trial began."""
        people = self._people(cell, replicate)
        launch = self._people(self._launch_of(cell), replicate)
        if not (people and launch):
            raise InputError("That run, or that of the launch, ended before its outcomes were measured.")
        rows = launch["assignment"]["users"]
        outcomes = people["outcomes"]
        assignment = people.get("assignment", {"units": rows, "treated": False})
        names = outcomes["group_names"]
        columns = {"row": rows, "group": np.array(names)[outcomes["groups"][rows]] if names else None}
        columns |= {"unit": assignment["units"], "treated": assignment["treated"]}
        return pd.DataFrame(columns | {name: values[rows] for name, values in outcomes["values"].items()})

    @cached_property
    def _runs(self) -> dict[tuple[int, str, str], Floats]:
        """By cell, outcome and group: (replicates, the fields of OneRun)."""
        shape = self.data.manifest["replicates"], len(OneRun._fields)
        found: dict[tuple[int, str, str], Floats] = defaultdict(lambda: np.full(shape, np.nan))
        by_control = defaultdict(list)
        for cell in self._arms:
            by_control[self.data.cells.controls[cell]].append(cell)
            for outcome in self.outcomes:
                found[cell, outcome, _EVERYBODY] = np.full(shape, np.nan)
        for control, cells in by_control.items():
            for replicate in range(shape[0]):
                ends = [self._people(each, replicate) for each in (control, self._launch_of(control))]
                for cell in cells:
                    for outcome, group, run in self._of_one_run(self._people(cell, replicate), *ends):
                        found[cell, outcome, group][replicate] = run
        return dict(found)

    def _of_one_run(self, *people: State) -> Iterator[tuple[str, str, OneRun]]:
        """`people` are those of a trial, of the run without treatment, and of the launch."""
        if not all(people):
            return
        assignment, own = people[0]["assignment"], people[0]["outcomes"]
        rows = assignment["users"]
        members = {_EVERYBODY: np.ones(len(rows), bool)}
        members |= {name: own["groups"][rows] == number for number, name in enumerate(own["group_names"])}
        for outcome in self.outcomes:
            values = [each["outcomes"]["values"][outcome][rows] for each in people]
            for group, kept in members.items():
                arrays = (each[kept] for each in (*values, assignment["treated"], assignment["units"]))
                yield outcome, group, one_run(*arrays)

    def _people(self, cell: int, replicate: int) -> State:
        """Empty for a run that failed, or that ended before its outcomes were measured."""
        if (cell, replicate) not in self.data.run_records:
            return {}
        people: State = self.data.read_part(cell, replicate, "people")
        return people

    def _launch_of(self, cell: int) -> int:
        control: int = self.data.cells.controls.get(cell, cell)
        return control + self.data.cells.per_arm

    def _means(self, cell: int, values: Floats) -> Means:
        doubt = self.data.doubt
        return means_of(values, doubt, doubt.theory_of([cell]) if doubt else 0)

    def _quantities(self, cell: int, values: Floats) -> Iterator[tuple[str, float, float, float, int, float]]:
        found = self._means(cell, values)
        columns = (
            found.mean,
            found.mean - found.margin,
            found.mean + found.margin,
            found.runs,
            found.p_values(),
        )
        rows = dict(zip(OneRun._fields, zip(*columns, strict=True), strict=True))
        for name in DIFFERENCES:
            yield name, *rows[name]
        power, _, _, runs, _ = rows["power"]
        yield "power", power, *share_interval(power, runs), runs, np.nan
        estimate, low, high, runs, _ = rows["estimate"]
        nearest = 0 if low * high <= 0 else np.minimum(abs(low), abs(high))
        sizes = estimate, np.maximum(abs(low), abs(high)), nearest
        needed, fewest, most = (users_needed(size, _typical(values)) for size in sizes)
        yield "users_needed", needed, fewest, most, runs, np.nan
        yield "treated", *rows["treated"][:-1], np.nan

    def _clear(self, table: pd.DataFrame) -> "pd.Series[bool]":
        """By Holm's test, within each quantity: for the leading outcome, and for all the others."""
        compared = table["cell"].mask(
            table["quantity"] == "launch", table["cell"].map(self.data.cells.controls)
        )
        tests = table.assign(cell=compared, leads=table["outcome"] == self.outcomes[0]).dropna(subset="p")
        clear = pd.Series(False, table.index)
        for _, family in tests.groupby(["quantity", "leads", tests["group"] == _EVERYBODY]):
            same_test = family.groupby(["cell", "outcome", "group"])
            p_values = same_test["p"].max().to_numpy()
            clear[family.index] = rejected_by_holm(p_values, np.ones(len(p_values)))[same_test.ngroup()]
        return clear & (table["value"].abs() >= NEGLIGIBLE)


def _typical(values: Floats) -> OneRun:
    return OneRun(*means_of(values).mean.tolist())
