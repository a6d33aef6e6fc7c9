"""Controls made from the declared settings, so that those of a plug-in or a component appear too."""

from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from abm.settings.base import OFF
from abm.settings.explain import allowed, field_of, options, own_fields
from abm.settings.keys import lookup, parse_assignments
from abm.settings.plugin_keys import REGISTERED
from abm.settings.wording import describe
from abm.visualizations.dashboard.fields import Field, choice, field
from abm.visualizations.dashboard.tracked_model import TrackedModel


def changeable_tables(settings: BaseModel) -> dict[str, dict[str, FieldInfo]]:
    """For each table, the keys that can change during a run and that can be typed or chosen."""
    return _tables(type(settings), tuple(code for known in REGISTERED.values() for code in known.values()))


def names_for(settings: BaseModel, key: str) -> list[str]:
    """The names that a key takes. For a `kind`, those of the registered plug-ins follow the stock ones."""
    declared = field_of(type(settings), key)
    kinds = options(declared.annotation) if declared else ()
    names = [name for kind in kinds if get_origin(kind) is Literal for name in get_args(kind)]
    table, _, last = key.rpartition(".")
    if last == "kind":
        names += REGISTERED.get(table, ())
    return names


def table_fields(tracked: TrackedModel, table: str) -> list[Field]:
    declared = changeable_tables(tracked.model.settings).get(table, {})
    return [_control(tracked, key, each) for key, each in declared.items()]


def varies(tracked: TrackedModel, key: str) -> str:
    """A note for a control whose value does not hold for all agents."""
    general, *own = tracked.values_of(key)
    return "Some agents have another value." if any(value != general for value in own) else ""


def parsed(settings: BaseModel, key: str, value: Any) -> Any:
    """What was typed, as the key takes it. A list is written with commas, or as in TOML."""
    declared = field_of(type(settings), key)
    if not (isinstance(value, str) and declared):
        return value
    kinds = options(declared.annotation)
    text = value.strip()
    if any(get_origin(kind) is tuple for kind in kinds) and text != OFF and not text.startswith("["):
        return [entry.strip() for entry in text.split(",") if entry.strip()]
    return parse_assignments([f"{key}={text}"])[key]


def _control(tracked: TrackedModel, key: str, declared: FieldInfo) -> Field:
    settings = tracked.model.settings
    value = lookup(settings, key)
    kinds = options(declared.annotation)
    label = key.rpartition(".")[2]
    meaning = " ".join((declared.description or "").replace("`", "").split())
    more = {"note": f"{meaning} {varies(tracked, key)}".strip(), "hint": f"{key}: {allowed(declared)}"}
    names = ["false", "true"] if bool in kinds else names_for(settings, key)
    if names and not {int, float, str} & set(kinds):
        offered = [OFF, *names] if type(None) in kinds else names
        return choice("select", f"set {key}", label, describe(value), offered, **more)
    text = ", ".join(map(describe, value)) if isinstance(value, tuple) else describe(value)
    return field("text", f"set {key}", label, value=text, **more)


@cache
def _tables(scenario: type[BaseModel], plugins: tuple[Any, ...]) -> dict[str, dict[str, FieldInfo]]:
    """`plugins` is there for the cache, since a table's fields depend on what is registered."""
    found: dict[str, dict[str, FieldInfo]] = {}

    def walk(table: type[BaseModel], prefix: str) -> None:
        for name, declared in own_fields(table).items():
            kind = declared.annotation
            if declared.frozen:
                continue
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                walk(kind, f"{prefix}{name}.")
            elif any(map(_can_be_typed, options(kind))):
                found.setdefault(prefix.removesuffix("."), {})[prefix + name] = declared

    walk(scenario, "")
    return found


def _can_be_typed(kind: Any) -> bool:
    if kind in (bool, int, float, str) or get_origin(kind) is Literal:
        return True
    holds_values = get_origin(kind) not in (None, dict, type) and not isinstance(get_args(kind)[0], list)
    return holds_values and any(map(_can_be_typed, options(get_args(kind)[0])))
