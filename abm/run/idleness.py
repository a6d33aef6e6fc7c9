"""Which keys can have no effect, by their own declarations, so that nobody reports "no change" for that."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

from abm.run.declared_keys import DeclaredKey, declared_keys, stock_declarations
from abm.run.scenario import STOCK, Scenario, components_of
from abm.settings.key_declaration import ON, Idle, Not, in_full, meets
from abm.settings.keys import lookup
from abm.settings.scope import SIDES
from abm.settings.wording import describe

Values = Callable[[str], list[Any]]
"""Every value that a key takes in a run: at the start, in a group, or by an intervention."""


class Reason(NamedTuple):
    clause: str
    """Such as "while policy.beta is 0"."""
    is_certain: bool
    """False for a stock key beside a researcher's component, which might give it a use after all."""

    def warning(self, key: str) -> str:
        doubt = "" if self.is_certain else ", unless a component of yours gives it one"
        return f"{key} has no effect {self.clause}{doubt}."


def idle_settings(scenario: Scenario) -> dict[str, str]:
    """For each key that is set but can change nothing at any time, a sentence that says why."""
    if any(each.call for each in scenario.interventions):
        return {}  # the researcher's function may change any setting
    return _warnings(scenario, _planned(scenario))


def idle_changes(scenario: Scenario, changes: Mapping[str, Any], values: Values) -> list[str]:
    """The same for changes made by hand, given the values now in force."""
    return [sentence for key, sentence in _warnings(scenario, values).items() if key in changes]


def why_idle(scenario: Scenario, key: str) -> Reason | None:
    """Why a key can change nothing, whether it is set or not."""
    declared = declared_keys(scenario).get(key)
    if declared is None or any(each.call for each in scenario.interventions):
        return None
    return _reason(scenario, key, declared, _planned(scenario))


def _warnings(scenario: Scenario, values: Values) -> dict[str, str]:
    found = {}
    for key, declared in declared_keys(scenario).items():
        if declared.declaration.idle and any(value != declared.default for value in values(key)):
            reason = _reason(scenario, key, declared, values)
            if reason:
                found[key] = reason.warning(key)
    return found


def _reason(scenario: Scenario, key: str, declared: DeclaredKey, values: Values) -> Reason | None:
    keys, own = declared_keys(scenario), components_of(scenario)[len(STOCK) :]
    for reader, each in keys.items():
        if key in each.declaration.reads and any(meets(value, ON) for value in values(reader)):
            return None
    is_certain = not own or key not in stock_declarations()
    for idle in declared.declaration.idle:
        condition = {in_full(name, key): wanted for name, wanted in {**idle.provided, **idle.when}.items()}
        if not is_certain and any(_mentions(kind, name) for kind in own for name in (key, *condition)):
            continue
        if all(
            meets(value, wanted)
            for name, wanted in condition.items()
            for value in _of(scenario, name, values)
        ):
            return Reason(_clause(idle, key), is_certain)
    return None


def _of(scenario: Scenario, key: str, values: Values) -> list[Any]:
    """A key that only the other side has, such as `users.strategy`, counts as off."""
    side, _, name = key.partition(".")
    return [None] if side in SIDES and not hasattr(getattr(scenario, side), name) else values(key)


def _clause(idle: Idle, key: str) -> str:
    named = {in_full(name, key): wanted for name, wanted in idle.when.items()}
    if not named:
        return idle.since
    first = next(iter(named.values()))
    if all(wanted is None or wanted == ((),) for wanted in named.values()):
        clause = f"without {' or '.join(named)}"
    elif len(named) == 1 and isinstance(first, Not) and first.value is not None:
        clause = f"unless {next(iter(named))} is {_choices(first.value)}"
    else:
        clause = "while " + " and ".join(f"{name} is {_choices(wanted)}" for name, wanted in named.items())
    return f"{clause}, since {idle.since}" if idle.since else clause


def _choices(wanted: Any) -> str:
    if callable(wanted):
        return "as it is"
    if isinstance(wanted, Not):
        return "set" if wanted.value is None else f"not {_choices(wanted.value)}"
    if isinstance(wanted, tuple):
        return " or ".join(_choices(each) for each in wanted if each is not None)
    return f'"{wanted}"' if isinstance(wanted, str) else describe(wanted)


def _planned(scenario: Scenario) -> Values:
    stages = [
        (each.set, scenario.with_settings({"interventions": [], **each.set}))
        for each in scenario.interventions
    ]

    def values(key: str) -> list[Any]:
        side, _, name = key.partition(".")
        groups = getattr(scenario, side).groups.values() if side in SIDES else ()
        of_groups = [getattr(group, name, None) for group in groups]
        later = [lookup(then, key) for changes, then in stages if key in changes]
        return [lookup(scenario, key), *(value for value in of_groups if value is not None), *later]

    return values


def _mentions(component: type, key: str) -> bool:
    """Whether a component's code names a key, which it may then change or use."""
    return not _words_in(component).isdisjoint((key, key.rpartition(".")[2]))


@cache
def _words_in(component: type) -> set[str]:
    classes = [each for each in component.__mro__ if not each.__module__.startswith("abm.")]
    methods = [member for each in classes for member in vars(each).values() if inspect.isfunction(member)]
    return {word for method in methods for word in _words_of(method.__code__)}


def _words_of(constant: Any) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType):
        yield from _words_of((*constant.co_names, *constant.co_consts))
    elif isinstance(constant, tuple):
        for item in constant:
            yield from _words_of(item)
