"""The declarations of a scenario's keys, by dotted key: the stock ones, and those of its own code."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from abm.run.scenario import Scenario
from abm.settings.base import Settings
from abm.settings.explain import fields
from abm.settings.key_declaration import Declaration, Idle, declaration_of
from abm.settings.plugin_keys import NAMING_KEYS, REGISTERED, options_class


class DeclaredKey(NamedTuple):
    declaration: Declaration
    default: Any


def declared_keys(scenario: Scenario) -> dict[str, DeclaredKey]:
    return _of_tables(type(scenario), tuple((role, *known.items()) for role, known in REGISTERED.items()))


@cache
def stock_declarations() -> dict[str, Declaration]:
    return {key: each.declaration for key, each in _declared(Scenario, "")}


def own_declarations(scenario: Scenario) -> dict[str, Declaration]:
    """Those of its components, and of the plug-ins' options."""
    keys = declared_keys(scenario)
    return {key: each.declaration for key, each in keys.items() if key not in stock_declarations()}


@cache
def _of_tables(kind: type[Scenario], registered: tuple[Any, ...]) -> dict[str, DeclaredKey]:
    """`registered` only keeps the cache from outliving a change of the plug-ins."""
    found = {key: each for key, each in _declared(kind, "") if not key.startswith("interventions.")}
    for naming_key, role in NAMING_KEYS.items():
        for name, plugin in REGISTERED[role].items():
            found |= _of_options(naming_key, name, plugin)
    return found


def _of_options(naming_key: str, name: str, plugin: Any) -> dict[str, DeclaredKey]:
    """Besides what an option declares, it is idle unless its plug-in is the one chosen."""
    options, table = options_class(plugin), naming_key.partition(".")[0]
    if options is None:
        return {}

    def is_another(chosen: Any) -> bool:
        return not any(each in (name, plugin) for each in (chosen if isinstance(chosen, tuple) else [chosen]))

    unused = Idle({}, f'unless {naming_key} names "{name}"', provided={naming_key: is_another})
    found = {}
    for key, info in fields(options, f"{table}.{name}."):
        declaration = declaration_of(info) or Declaration()
        declaration = replace(declaration, idle=(unused, *declaration.idle))
        found[key] = DeclaredKey(declaration, info.default)
    return found


def _declared(kind: type[Settings], prefix: str) -> Iterator[tuple[str, DeclaredKey]]:
    for key, info in fields(kind, prefix, with_options=False):
        declaration = declaration_of(info)
        if declaration and ".NAME." not in key:
            yield key, DeclaredKey(declaration, info.default)
