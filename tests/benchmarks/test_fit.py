"""The fit's benchmark in small: one log of each kind, from the generator that shares no code with it."""

import ast
from pathlib import Path

import pytest

from benchmarks import fit_logs
from benchmarks.fit import Case, trial

SIZE = {"users": 120, "creators": 24, "rounds": 40, "dimensions": 3}
QUICK = {"dimensions": 3, "fit.refits": 10}


@pytest.mark.parametrize("theory", ["assimilation", "persuasion"])
def test_the_rates_the_theory_and_the_dimensions_come_back(theory):
    row = trial(Case(1, 0.08, 0.08, SIZE | {"theory": theory}), 1, {"fit.refits": 10})
    assert (row["detected"], row["right theory"]) == (True, True)
    assert row["dimensions"] in (3, 4)  # one too many costs almost nothing, so chance can choose it
    assert (row["users.rate"], row["creators.rate"]) == pytest.approx((0.08, 0.08), abs=0.03)
    assert row["users.like_sharpness"] == pytest.approx(8, rel=0.25)


@pytest.mark.parametrize("truth", [{}, {"feed": "sharp"}, {"feed": "learning"}, {"shifting": True}], ids=str)
def test_no_drift_is_found_where_there_is_none(truth):
    row = trial(Case(1, 0, 0, SIZE | truth), 2, QUICK)
    assert (row["detected"], row["users.rate covered"]) == (False, True)
    assert row["creators.rate covered"] or row["creators.rate"] is None


def test_the_generator_imports_nothing_of_ours():
    nodes = ast.walk(ast.parse(Path(fit_logs.__file__).read_text("utf-8")))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert {getattr(node, "module", node.names[0].name) for node in imports} == {
        "numpy",
        "numpy.typing",
        "pandas",
    }
