"""Imports run one way: abm.cli → visualizations → analysis → scenarios → the rest of abm."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ("abm.cli", "abm.visualizations", "abm.analysis", "abm.scenarios", "abm")
SOURCES = [
    path
    for name in ("abm", "scenarios", "analysis", "visualizations")
    for path in (ROOT / name).rglob("*.py")
]


def module_of(path):
    return "abm." + ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("abm.")


def depth(module):
    return next(place for place, layer in enumerate(LAYERS) if f"{module}.".startswith(f"{layer}."))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def test_no_module_imports_from_a_layer_above_it():
    # abm/__init__.py only names the public API, and imports each part on first use.
    edges = [(module_of(path), name) for path in SOURCES for name in imports(path) if name.startswith("abm.")]
    upward = [(a, b) for a, b in edges if depth(b) < depth(a) and a != "abm.__init__"]
    assert len(edges) > 100
    assert upward == []
