"""Say what a key allows, and turn a failed validation into a message that names the fix."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from abm.errors import InputError, suggestion
from abm.settings.plugin_keys import REGISTERED, PluginSettings

Checked = TypeVar("Checked", bound=BaseModel)


def fields(
    settings: type[BaseModel], prefix: str = "", *, with_options: bool = True
) -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted key. `NAME` and `N` stand for an entry of a table or a list."""
    for name, field in (own_fields(settings) if with_options else settings.model_fields).items():
        table, entry = _table_in(field.annotation)
        if table is None or table is not field.annotation:
            yield prefix + name, field
        if table is not None:
            yield from fields(table, f"{prefix}{name}.{entry}", with_options=with_options)


def own_fields(settings: type[BaseModel]) -> dict[str, FieldInfo]:
    """A table's fields, with one for the options of each plug-in that is registered for it."""
    if issubclass(settings, PluginSettings) and REGISTERED[settings.role]:
        return settings.model_fields | settings.option_tables().model_fields
    return settings.model_fields


def field_of(settings: type[BaseModel], key: str) -> FieldInfo | None:
    """The field that a dotted key addresses, if there is one."""
    found = _follow(settings, tuple(key.split(".")))
    return found[1] if found[0] == key else None


def options(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or the one type."""
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def allowed(field: FieldInfo) -> str:
    """What a key takes, in words."""
    phrases = [_phrase(option, field.metadata) for option in options(field.annotation)]
    words = " or ".join(dict.fromkeys(filter(None, phrases)))
    return "a Python function or class" if words in ("", '"off"') else words


def checked(settings: type[Checked], given: dict[str, Any]) -> Checked:
    """Validate, and explain any fault."""
    try:
        return settings.model_validate(given)
    except ValidationError as error:
        raise explained(settings, error) from None


def explained(settings: type[BaseModel], error: ValidationError) -> InputError:
    """One line for each faulty key."""
    lines: dict[str, str] = {}
    for fault in error.errors():
        key, field = _follow(settings, fault["loc"])
        cause, value = fault.get("ctx", {}).get("error"), fault["input"]
        if fault["type"] == "extra_forbidden":
            wrong = f"{key}.{fault['loc'][-1]}".lstrip(".")
            while isinstance(value, dict) and value:
                name, value = next(iter(value.items()))
                wrong = f"{wrong}.{name}"
            lines[wrong] = f"There is no setting {wrong!r}. {_nearest(settings, wrong)}"
        elif isinstance(cause, InputError):
            lines[key] = f"{key}: {cause}" if key else str(cause)
        elif cause is not None:
            lines[key] = f"{key} cannot be {value!r}: it {cause}."
        elif fault["type"] == "missing":
            lines[key] = f"{key} is missing."
        else:
            needed = allowed(field) if field else "a table of settings"
            lines.setdefault(key, f"{key} cannot be {value!r}: it must be {needed}.")
    return InputError("\n".join(lines.values()))


def _nearest(settings: type[BaseModel], wrong: str) -> str:
    keys = [key for key, _ in fields(settings)]
    misplaced = [key for key in keys if key.rpartition(".")[2] == wrong.rpartition(".")[2]]
    nearest = difflib.get_close_matches(wrong, misplaced, n=1, cutoff=0)
    return f"Did you mean {nearest[0]!r}?" if nearest else suggestion(wrong, keys)


def _table_in(annotation: Any) -> tuple[type[BaseModel] | None, str]:
    for option in options(annotation):
        entry = {dict: "NAME.", tuple: "N."}.get(get_origin(option), "")
        for inner in get_args(option) if entry else (option,):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                return inner, entry
    return None, ""


def _follow(settings: type[BaseModel], location: tuple[str | int, ...]) -> tuple[str, FieldInfo | None]:
    """As much of a location as is a key, since pydantic appends the names of union members."""
    table: type[BaseModel] | None = settings
    parts, field, entry = [], None, ""
    for part in map(str, location):
        if entry:
            entry = ""
        elif table and part in own_fields(table):
            field = own_fields(table)[part]
            table, entry = _table_in(field.annotation)
        else:
            break
        parts.append(part)
    return ".".join(parts), field


def _phrase(kind: Any, limits: list[Any]) -> str:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _phrase(inner[0], [limit for note in inner[1:] for limit in getattr(note, "metadata", [note])])
    if origin is Literal:
        return " or ".join(f'"{choice}"' for choice in inner)
    if origin is tuple:
        each = " or ".join(filter(None, (_phrase(option, []) for option in options(inner[0]))))
        phrase = "a list" if Ellipsis in inner else f"a list of {len(inner)}"
        return f"{phrase} (each {each})" if each else phrase
    if kind in (int, float):
        return ("a whole number" if kind is int else "a number") + _range(limits)
    if origin is dict or (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return "a table"
    return {bool: "true or false", str: "text", Path: "a file's path", type(None): '"off"'}.get(kind, "")


def _range(limits: list[Any]) -> str:
    words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
    bounds = {name: getattr(limit, name) for name in words for limit in limits if hasattr(limit, name)}
    if bounds.keys() == {"ge", "le"}:
        return f" from {bounds['ge']:,} to {bounds['le']:,}"
    phrase = " and ".join(f"{words[name]} {bound:,}" for name, bound in bounds.items())
    return f", {phrase}" if phrase else ""
