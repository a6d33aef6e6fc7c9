"""The `theories` key: the forms that it takes, and which settings a theory may share with the rest of a
study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from abm.errors import InputError, suggestion
from abm.run.scenario import Scenario, own_measures
from abm.settings.base import OFF
from abm.settings.keys import flatten, lookup, tables
from abm.settings.position_keys import TABLE_KEYS, path_or_csv
from abm.settings.theories import THEORIES
from abm.settings.wording import describe

Theories = dict[str, dict[str, Any]]
"""Each theory's dotted keys, by its name."""

ALL = "all"
_OF_BUILT_IN = tuple(dict.fromkeys(key for keys in THEORIES.values() for key in keys))
_SAME_UNDER_ALL = (
    "seed",
    "name",
    "duration",
    "axes",
    "record",
    "interventions",
    "components",
    "attack.targets",
    "attack.file",
)


def as_tables(given: Any) -> Theories:
    """From "all", "off", built-in names, or a table of theories. An empty table under a built-in name stands
    for that theory."""
    if given is None or (isinstance(given, str) and given == OFF):
        return {}
    if isinstance(given, str):
        given = list(THEORIES) if given == ALL else [given]
    if isinstance(given, Sequence) and all(isinstance(name, str) for name in given):
        for place, name in enumerate(given):
            _check_built_in(name)
            if name in given[:place]:
                raise InputError(f"{name} is listed twice.")
        given = {name: {} for name in given}
    if not isinstance(given, Mapping):
        raise InputError(
            f'it takes "{ALL}", a list of built-in names, or a table such as [theories.NAME] for each '
            f"theory, not {given!r}."
        )
    return {name: _keys_of(name, table) for name, table in given.items()}


def check_built_in_meaning(theories: Theories, scenario: Scenario) -> None:
    """A built-in theory starts from the default behaviour, or its name would stand for something else."""
    if not theories.keys() & THEORIES.keys():
        return
    usual = Scenario()
    for key in _OF_BUILT_IN:
        value = lookup(scenario, key)
        if value != lookup(usual, key):
            raise InputError(
                f"{key} is {describe(value)}, but the built-in theories decide that key. Leave it out, or "
                "move it into a theory of your own, such as [theories.mine]."
            )


def check_unshared(theories: Theories, keys: Mapping[str, str]) -> None:
    """Refuse a key that a theory sets too. `keys` says for each who else sets it, such as "the sweep"."""
    for key, who in keys.items():
        if names := _setting(theories, key):
            raise InputError(
                f"{who} sets {key}, and so {_do(names)}, so one would undo the other. List only theories "
                "that leave this key alone, or give each of its values a theory of your own."
            )


def check_free_column(scenario: Scenario) -> None:
    if "theory" in (*scenario.record.measures, *own_measures(scenario)):
        raise InputError("A study with theories has a column 'theory'. Give your measure another name.")


def overrides(theories: Theories, scenario: Scenario) -> Iterator[str]:
    """A warning for each intervention's or group's value that takes the place of a theory's."""
    for key in dict.fromkeys(key for each in scenario.interventions for key in each.set):
        if names := _setting(theories, key):
            yield f"An intervention sets {key}, and so {_do(names)}. While it lasts, the intervention wins."
    if theories:
        for key in flatten(tables(scenario)):
            side, *rest = key.split(".")
            names = _setting(theories, f"{side}.{rest[-1]}") if rest[:1] == ["groups"] else []
            if names:
                yield f"A group sets {key}, and so {_do(names)} for all {side}. The group's value wins."


def _keys_of(name: Any, table: Any) -> dict[str, Any]:
    if not isinstance(name, str) or not name.strip() or "." in name:
        raise InputError(f"a theory needs a name without dots, as in [theories.mine], not {name!r}.")
    if not isinstance(table, Mapping):
        raise InputError(f"{name} must be a table of keys, such as users.stubbornness = 1, not {table!r}.")
    keys = flatten(table)
    if name in THEORIES:
        if keys and keys != THEORIES[name]:
            raise InputError(f"{name} is built in. Leave its table empty, or give yours another name.")
        return dict(THEORIES[name])
    if name in ("users", "creators"):
        raise InputError(
            f"a theory needs a name before its keys: write [theories.NAME], and then {name}.KEY."
        )
    for key in keys:
        if any(_overlap(key, fixed) for fixed in _SAME_UNDER_ALL):
            raise InputError(f"{key} must be the same under every theory, so set it outside {name}.")
    return keys | {key: path_or_csv(keys[key]) for key in TABLE_KEYS if key in keys}


def _check_built_in(name: str) -> None:
    if name == ALL:
        raise InputError(f'write theories = "{ALL}", without a list.')
    if "," in name:
        raise InputError(f'write a list as in TOML, such as ["persuasion", "anchored"], not {name!r}.')
    if name not in THEORIES:
        raise InputError(f"there is no built-in theory {name!r}. {suggestion(name, [ALL, *THEORIES])}")


def _setting(theories: Theories, key: str) -> list[str]:
    """The theories that set `key`."""
    return [name for name, keys in theories.items() if any(_overlap(key, own) for own in keys)]


def _overlap(one: str, other: str) -> bool:
    """Whether the keys are the same, or one is a table that holds the other."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _do(names: list[str]) -> str:
    return f"{'do the theories' if names[1:] else 'does the theory'} {', '.join(names)}"
