"""Imports run only downwards and never in a circle, including those inside functions and those for types.

No layer reads another's private members.
"""

import ast
from collections import Counter, defaultdict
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
def trees():
    folders = ("abm", "scenarios", "analysis", "visualizations")
    paths = [
        path for name in folders for path in (ROOT / name).rglob("*.py") if path.parent.name != "bundled"
    ]
    found = {module_of(path): ast.parse(path.read_text("utf-8")) for path in paths}
    del found["abm"]  # it only names the public API, and nothing inside imports it
    return found


@pytest.fixture(scope="module")
def imports(trees):
    graph = nx.DiGraph()
    for module, tree in trees.items():
        for node in ast.walk(tree):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            assert not getattr(node, "level", 0), f"{module} has a relative import"
            for alias in node.names:
                origin = getattr(node, "module", None) or alias.name
                if origin.partition(".")[0] == "abm":
                    submodule = f"{origin}.{alias.name}"
                    graph.add_edge(module, submodule if submodule in trees else origin)
    assert graph.number_of_edges() > 500
    return graph


def test_a_module_imports_only_from_its_own_folder_and_the_rows_below(imports):
    assert [(a, b) for a, b in imports.edges if place(a) != place(b) and place(b)[0] <= place(a)[0]] == []


@pytest.mark.parametrize("path", sorted((ROOT / "scenarios" / "bundled").glob("*.py")), ids=lambda x: x.name)
def test_a_bundled_component_uses_only_the_public_interface(path):
    tree = ast.parse(path.read_text("utf-8"))
    origins = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    origins += [x.name for node in ast.walk(tree) if isinstance(node, ast.Import) for x in node.names]
    assert [each for each in origins if each.startswith("abm")] == ["abm"]
    own = set(members_defined(tree))
    assert [name for name, _ in members_used(tree) if is_private(name) and name not in own] == []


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


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def members_defined(tree):
    """The names that its classes define: in their bodies, or by assigning to `self`."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name("self" | "cls"), ctx=ast.Store()):
                yield node.attr
            case ast.ClassDef():
                for statement in node.body:
                    if isinstance(statement, ast.FunctionDef):
                        yield statement.name
                    elif isinstance(statement, ast.Assign | ast.AnnAssign):
                        names = (each for each in ast.walk(statement) if isinstance(each, ast.Name))
                        yield from (name.id for name in names if isinstance(name.ctx, ast.Store))


def members_used(tree):
    for node in ast.walk(tree):
        match node:
            case ast.Attribute():
                yield node.attr, node.lineno
            case ast.Call(ast.Name("getattr" | "setattr" | "hasattr"), [_, ast.Constant(str(name)), *_]):
                yield name, node.lineno


def foreign_private_members(trees):
    """Uses of a private member that some layer defines, but not the user's own. It goes by names alone."""
    homes = defaultdict(set)
    for module, tree in trees.items():
        for name in filter(is_private, members_defined(tree)):
            homes[name].add(place(module))
    return sorted(
        f"{module}, line {line}: {name}"
        for module, tree in trees.items()
        for name, line in members_used(tree)
        if name in homes and place(module) not in homes[name]
    )


def foreign_private_names(trees):
    """Private names that are taken from another of our modules, by an import or as `module._name`."""
    found = []
    for module, tree in trees.items():
        imported = [
            (node, alias)
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "abm"
            for alias in node.names
        ]
        modules = {x.asname or x.name for node, x in imported if f"{node.module}.{x.name}" in trees}
        taken = [(alias.name, node.lineno) for node, alias in imported]
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
                taken.append((node.attr, node.lineno))
        found += [f"{module}, line {line}: {name}" for name, line in taken if is_private(name)]
    return sorted(found)


def test_no_layer_reads_the_private_members_of_another(trees):
    assert foreign_private_members(trees) == []


def test_no_module_takes_a_private_name_from_another(trees):
    assert foreign_private_names(trees) == []


def test_the_search_for_private_reads_finds_each_kind_and_spares_a_layers_own():
    sources = {
        "abm.state.low": "class Low:\n  _kind = 1\n  def _act(self): self._kept = 2",
        "abm.state.beside": "low._kept",
        "abm.run.high": "low._kind\nlow._act()\ngetattr(low, '_kept')\nrow._replace()",
        "abm.run.taker": "from abm.state.low import _one\nfrom abm.state import low\nlow._two",
    }
    trees = {module: ast.parse(source) for module, source in sources.items()}
    assert foreign_private_members(trees) == [
        "abm.run.high, line 1: _kind",
        "abm.run.high, line 2: _act",
        "abm.run.high, line 3: _kept",
    ]
    assert foreign_private_names(trees) == ["abm.run.taker, line 1: _one", "abm.run.taker, line 3: _two"]
