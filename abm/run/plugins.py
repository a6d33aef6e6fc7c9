"""Registering a researcher's code by name, loading it from files and packages, and taking it to workers."""

import hashlib
import importlib
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from abm.errors import Caveat, InputError
from abm.settings.base import OFF
from abm.settings.plugin_keys import REGISTERED, options_class, stock_names

Code = TypeVar("Code", bound=Callable[..., Any])
ENTRY_POINTS = "dualdrift.plugins"
_TABLES = {"recommender": "recommender", "attack": "attack", "defence": "defence", "re-ranker": "policy"}
LOADED_FILES: dict[str, tuple[str, bytes]] = {}
"""The path and the text of each loaded file, by the name of its module."""


def register(name: str) -> Callable[[Code], Code]:
    """A decorator that lets scenarios use a class or a function by this name.

    It takes a subclass of `abm.Recommender`, `abm.Attack`, `abm.Defence` or `abm.Component`. Any other
    function, or class whose instances can be called, is taken for a re-ranker.
    """
    if not (isinstance(name, str) and name.isidentifier() and not name.startswith("_")):
        raise InputError(
            f'A plug-in needs a name of letters, digits and _: @abm.register("x"), not {name!r}.'
        )

    def add(code: Code) -> Code:
        role, earlier = role_of(code), REGISTERED[role_of(code)].get(name)
        if name in _taken(role):
            raise InputError(
                f"DualDrift already uses the name {name!r} for a {role} or a key. Choose another."
            )
        if earlier is not None and _full_name(earlier) != _full_name(code):  # the same again is an edit
            raise InputError(
                f"The {role}s {_full_name(earlier)} and {_full_name(code)} are both named {name!r}."
            )
        options = options_class(code)
        if options:
            for key, field in options.model_fields.items():
                if field.is_required():
                    raise InputError(f"{code.__name__}: the option {key!r} needs a default.")
        REGISTERED[role][name] = code
        return code

    return add


def load_plugin(path: str | PathLike[str]) -> None:
    """Run a Python file that registers plug-ins, as `--plugin` does. Load only files that you trust."""
    file = Path(path).resolve()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the plug-in {path}: {error.strerror}.") from None
    # A module of its own name could hide another, such as a library's `models`.
    module = f"plugin_{file.stem}"
    if LOADED_FILES.get(module, (str(file),))[0] != str(file):
        module += "_" + hashlib.sha256(bytes(file)).hexdigest()[:8]
    _run(module, str(file), source)
    if not any(each.__module__ == module for known in REGISTERED.values() for each in known.values()):
        raise InputError(f'{path} registers nothing. Put @abm.register("NAME") above a class or a function.')


def load_installed() -> None:
    """Import the modules that installed packages list as plug-ins. What a scenario says plays no part."""
    while waiting := _installed():  # importing one comes back here, and must find it gone
        entry = waiting.pop(0)
        try:
            importlib.import_module(entry.module)
        except Exception as error:
            warnings.warn(f"The installed plug-in {entry.module} is left out: {error}", Caveat, stacklevel=2)


@cache
def _installed() -> list[EntryPoint]:
    return sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.value)


class Registrations:
    """Whatever is registered now. Unpickling it in a worker registers the same there.

    A file goes as its text, so that a cluster's machines need no copy of it.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        others = [
            (role, name, code)
            for role, known in REGISTERED.items()
            for name, code in known.items()
            if code.__module__ not in LOADED_FILES
        ]
        return _Files, (dict(LOADED_FILES),), others


class _Files(Registrations):
    """Files are run before the other code is unpickled, since that may derive from their classes."""

    def __init__(self, sources: dict[str, tuple[str, bytes]]) -> None:
        for module, (path, source) in sources.items():
            _run(module, path, source)

    def __setstate__(self, others: list[tuple[str, str, Any]]) -> None:
        for role, name, code in others:
            REGISTERED[role][name] = code


def _run(name: str, path: str, source: bytes) -> None:
    if LOADED_FILES.get(name) == (path, source):
        return
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == path]
        where = f" on line {lines[-1]}" if lines else ""
        raise InputError(f"The plug-in {path} failed{where}: {type(error).__name__}: {error}") from error
    LOADED_FILES[name] = path, source


def role_of(code: Any) -> str:
    if role := getattr(code, "plugin_role", None):
        return str(role)
    callable_instances = any("__call__" in vars(each) for each in getattr(code, "__mro__", ()))
    if isinstance(code, type) and (hasattr(code, "forward") or not callable_instances):
        raise InputError(
            f"{code.__name__} must derive from abm.Recommender, abm.Attack, abm.Defence or abm.Component, "
            "or be a re-ranker with a method __call__."
        )
    return "re-ranker"


def _taken(role: str) -> set[str]:
    from abm.run.scenario import STOCK, Scenario

    if role not in _TABLES:
        return {each.name for each in STOCK}
    table: Any = Scenario.model_fields[_TABLES[role]].annotation
    kinds = stock_names(table.model_fields["kind"].annotation) if "kind" in table.model_fields else []
    return {OFF, "none", *kinds, *table.model_fields, *dir(table)}


def _full_name(code: Any) -> str:
    return f"{code.__module__}.{code.__qualname__}"
