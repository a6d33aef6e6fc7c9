"""Imports run only downwards and never in a circle, including those inside functions and those for types."""

import ast
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
LAYERS = (
    "cli",
    "visualizations.dashboard",
    "scenarios",
    "visualizations",
    "analysis",
    "evaluation fitting",
    "model",
    "run",
    "mechanisms attacks",
    "components",
    "measures",
    "platform",
    "agents defences",
    "recommenders",
    "data",
    "state",
    "storage",
    "kernels settings",
    "arrays errors",
)
"""From the top. Folders in one row do not import each other."""


def module_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ("abm." + ".".join(parts).removeprefix("abm.")).removesuffix(".__init__")


def place(module):
    """The row and the folder of a module."""
    rows = [(row, name) for row, names in enumerate(LAYERS) for name in names.split()]
    return max(
        (each for each in rows if f"{module}.".startswith(f"abm.{each[1]}.")), key=lambda each: len(each[1])
    )


@pytest.fixture(scope="module")
def imports():
    paths = [
        path
        for name in ("abm", "scenarios", "analysis", "visualizations")
        for path in (ROOT / name).rglob("*.py")
    ]
    sources, graph = {module_of(path): path for path in paths}, nx.DiGraph()
    del sources["abm"]  # it only names the public API, and nothing inside imports it
    for module, path in sources.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                assert not getattr(node, "level", 0), f"{module} has a relative import"
                origin = getattr(node, "module", None) or alias.name
                if origin.partition(".")[0] == "abm":
                    graph.add_edge(module, name if (name := f"{origin}.{alias.name}") in sources else origin)
    assert graph.number_of_edges() > 500
    return graph


def test_a_module_imports_only_from_its_own_folder_and_the_rows_below(imports):
    assert [(a, b) for a, b in imports.edges if place(a) != place(b) and place(b)[0] <= place(a)[0]] == []


def test_there_is_no_circle(imports):
    assert [circle for circle in nx.strongly_connected_components(imports) if len(circle) > 1] == []


def test_the_manual_lists_the_layers_in_this_order():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    diagram = [name for line in page.split("\n\n")[2].splitlines() for name in line[:31].split()]
    names = [name for names in LAYERS[:-1] for name in names.replace(".", "/").split()]
    assert diagram == names


def test_no_two_modules_share_a_name_and_no_folder_has_over_twenty(imports):
    modules = [name.rpartition(".") for name in imports if imports.out_degree(name)]
    assert [name for name, count in Counter(name for *_, name in modules).items() if count > 1] == []
    assert max(Counter(folder for folder, *_ in modules).values()) <= 20
