"""Plug-ins as settings see them: a name that stands for a class, and a table of that class's own options."""

import inspect
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, create_model, model_validator

from abm.errors import InputError, suggestion
from abm.settings.base import OFF, Settings

REGISTERED: dict[str, dict[str, Any]] = {
    role: {} for role in ("recommender", "attack", "defence", "re-ranker", "component")
}
"""By role and name. A name in a file never loads any code, but for the package's own bundled components."""

HOW_TO_LOAD = "If it is a plug-in, load its file first: --plugin FILE, or abm.load_plugin in Python."


def resolved(role: str, given: Any, stock: Iterable[str] = ()) -> Any:
    """The class or function that a name stands for. Anything but a name is returned as it is."""
    if not isinstance(given, str):
        return given
    known = REGISTERED[role]
    if given not in known:
        choices = [*stock, *known]
        advice = suggestion(given, choices) + " " if choices else ""
        raise InputError(f"There is no {role} named {given!r}. {advice}{HOW_TO_LOAD}")
    return known[given]


def registered_name(role: str, code: Any) -> str | None:
    return next((name for name, each in REGISTERED[role].items() if each is code), None)


def options_class(plugin: Any) -> type[Settings] | None:
    """What a class declares with the annotation `options: ItsOptions`."""
    for kind in getattr(plugin, "__mro__", ()):
        if "options" in inspect.get_annotations(kind) and kind is not HasOptions:
            declared = inspect.get_annotations(kind, eval_str=True)["options"]
            return declared if isinstance(declared, type) and issubclass(declared, Settings) else None
    return None


def stock_or_registered(value: Any, handler: Any, info: ValidationInfo, table: type["PluginSettings"]) -> Any:
    """Validate a `kind`, whose annotation lists only the stock names."""
    stock = stock_names(table.model_fields[str(info.field_name)].annotation)
    if isinstance(value, str) and value not in (*stock, OFF):
        resolved(table.role, value, stock)
        return value
    return handler(value)


def stock_names(annotation: Any) -> list[str]:
    return [name for each in get_args(annotation) if get_origin(each) is Literal for name in get_args(each)]


class PluginSettings(Settings):
    """A table with one more table inside it for each plug-in of its role, as in `recommender.NAME.KEY`."""

    model_config = ConfigDict(extra="allow")
    role: ClassVar[str]

    def chosen(self) -> tuple[Any, ...]:
        """The names, classes or functions that it puts to use."""
        return (vars(self)["kind"],)

    def options_of(self, plugin: Any) -> Any:
        given = (self.model_extra or {}).get(registered_name(self.role, plugin) or "")
        return given or (options_class(plugin) or Settings)()

    @classmethod
    def option_tables(cls) -> type[Settings]:
        """A field for each registered plug-in of this role that has options."""
        declared: Any = ((name, options_class(each)) for name, each in REGISTERED[cls.role].items())
        return _tables(tuple((name, options) for name, options in declared if options))

    @model_validator(mode="wrap")
    @classmethod
    def _check_options(cls, given: Any, handler: Any) -> Self:
        others = {k: v for k, v in given.items() if k not in cls.model_fields} if type(given) is dict else {}
        try:
            table: Self = handler(given)
        except ValidationError as error:
            faults: list[Any] = error.errors()
            try:
                cls.option_tables().model_validate(others)
            except ValidationError as more:  # so that every fault is listed at once
                raise ValidationError.from_exception_data(cls.__name__, faults + more.errors()) from None
            raise
        if type(given) is dict and (others or REGISTERED[cls.role]):
            used = {x if isinstance(x, str) else registered_name(cls.role, x) for x in table.chosen()}
            options = cls.option_tables().model_validate(others)
            table.__pydantic_extra__ = {name: each for name, each in options if name in {*others, *used}}
        return table

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """The defaults of a plug-in for which no option was given."""
            if name in REGISTERED[type(self).role] and name not in (self.model_extra or ()):
                return self.options_of(REGISTERED[type(self).role][name])
            return super().__getattr__(name)


@cache
def _tables(declared: tuple[tuple[str, type[Settings]], ...]) -> type[Settings]:
    fields: dict[str, Any] = {name: (kind, Field(default_factory=kind)) for name, kind in declared}
    return create_model("Options", __base__=Settings, **fields)


class _Options:
    """An instance's own attribute named `options` hides this."""

    def __get__(self, plugin: Any, kind: Any = None) -> Any:
        return self if plugin is None else plugin.settings.options_of(type(plugin))


class HasOptions:
    """A plug-in that is made from its table of settings."""

    options: Any = _Options()
    """Its own settings, as in force now. A subclass declares them with `options: ItsOptions`."""


def plugins_in(scenario: Any) -> dict[str, Any]:
    """The registered code that a scenario names, at the start or in an intervention, by role and name."""
    found = {}
    if any(REGISTERED.values()):
        for key, role in NAMING_KEYS.items():
            table, _, name = key.rpartition(".")
            start = getattr(getattr(scenario, table) if table else scenario, name)
            for value in (start, *(each.set.get(key) for each in scenario.interventions)):
                for each in value if isinstance(value, list | tuple) else [value]:
                    if isinstance(each, str) and each in REGISTERED[role]:
                        found[f"{role} {each}"] = REGISTERED[role][each]
    return found


NAMING_KEYS = {
    "recommender.kind": "recommender",
    "attack.kind": "attack",
    "defence.kind": "defence",
    "policy.rerankers": "re-ranker",
    "components": "component",
}
