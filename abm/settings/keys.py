"""Dotted keys such as `policy.top_k`, and the nested tables that they address."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from abm.errors import InputError


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested and quoted keys become the same dotted key."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def assign(tree: dict[str, Any], key: str, value: Any) -> None:
    """Set one dotted key in nested tables and lists."""
    node: Any = tree
    *path, last = key.split(".")
    for part in path:
        place = _place(node, part, key)
        if isinstance(node, dict) and node.get(place) is None:
            node[place] = {}
        node = node[place]
    place = _place(node, last, key)
    if not (isinstance(value, dict) and not value and isinstance(node, dict) and place in node):
        node[place] = tables(value)


def _place(node: Any, part: str, key: str) -> str | int:
    if isinstance(node, dict):
        return part
    if not isinstance(node, list):
        raise InputError(f"There is no setting {key}: what stands before {part!r} is a single value.")
    if not part.isdecimal() or int(part) >= len(node):
        raise InputError(f"There is no {key}: that list has {len(node)} entries, numbered from 0.")
    return int(part)


def tables(value: Any, *, defaults: bool = False) -> Any:
    """Settings as nested dicts and lists: those that were given, or with `defaults` all of them."""
    if isinstance(value, BaseModel):
        names = [*type(value).model_fields, *(value.model_extra or ())]  # with the options of plug-ins
        names = [name for name in names if defaults or name in value.model_fields_set]
        return {name: tables(getattr(value, name), defaults=defaults) for name in names}
    if isinstance(value, Mapping):
        return {name: tables(item, defaults=defaults) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [tables(item, defaults=defaults) for item in value]
    return value


def lookup(settings: Any, key: str) -> Any:
    """The value of a dotted key."""
    for part in key.split("."):
        settings = getattr(settings, part)
    return settings


def parse_assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` texts. Lists and tables are TOML; other text is left for the key's type to convert."""
    changes: dict[str, Any] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not key or not equals:
            raise InputError(f"--set needs KEY=VALUE, such as policy.beta=2, not {text!r}.")
        changes[key] = value
        if value.startswith(("[", "{", '"')) and key != "name":
            try:
                changes[key] = tomllib.loads(f"value = {value}")["value"]
            except tomllib.TOMLDecodeError as error:
                raise InputError(
                    f'Cannot read --set {text}. Write a list as in TOML: [1, 2] or ["a", "b"].'
                ) from error
    return changes
