"""A user's own functions and classes inside settings. Files hold their names, never the code itself."""

import argparse
import dataclasses
import dis
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from abm.errors import InputError
from abm.settings.wording import describe

PYTHON = "python"
"""In stored settings, `{python = "NAME", fingerprint = "…"}` stands where code stood."""


def stored(value: Any) -> Any:
    """Nested settings with paths as text, and code replaced by its name and fingerprint."""
    if isinstance(value, Mapping):
        return {name: stored(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [stored(item) for item in value]
    if callable(value):
        return {PYTHON: describe(value), "fingerprint": fingerprint(value)}
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path) else value


def supplied(value: Any, code: Iterable[Any]) -> Any:
    """Undo `stored`, taking each function or class from `code`."""
    offered = {(describe(each), fingerprint(each)): each for each in code}

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return [restored(item) for item in value]
        if not isinstance(value, dict):
            return value
        if value.keys() != {PYTHON, "fingerprint"}:
            return {name: restored(item) for name, item in value.items()}
        name = value[PYTHON]
        if (name, value["fingerprint"]) in offered:
            return offered[name, value["fingerprint"]]
        # The fingerprint only tells namesakes apart: mending a function must not lock a checkpoint.
        namesakes = [each for (other, _), each in offered.items() if other == name]
        if len(namesakes) != 1:
            raise InputError(
                f"This was made with your own Python code, {name}. Pass it again: code=[{name}]."
            )
        return namesakes[0]

    return restored(value)


def code_in(value: Any) -> list[Any]:
    """The functions and classes in nested settings."""
    if isinstance(value, Mapping | list | tuple):
        items = value.values() if isinstance(value, Mapping) else value
        return [code for item in items for code in code_in(item)]
    return [value] if callable(value) else []


def fingerprint(code: Callable[..., Any]) -> str:
    """A hash of the source, and of the values and same-file functions that it refers to."""
    return hashlib.sha256(_outline(code, {}).encode()).hexdigest()[:16]


def _outline(value: Any, seen: dict[int, Any]) -> str:
    if value is None or isinstance(value, str | int | float | Path | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return repr([_outline(item, seen) for item in value])
    if id(value) in seen:
        return ""
    seen[id(value)] = value  # kept alive, so that no other object takes its id
    if not callable(value):
        return _outline(_contents(value), seen)
    if isinstance(value, functools.partial):
        return _outline((value.func, value.args, tuple(value.keywords.items())), seen)
    if inspect.ismethod(value):
        return _outline((value.__func__, tuple(getattr(value.__self__, "__dict__", {}).items())), seen)
    if inspect.isclass(value):
        own = [kind for kind in value.__mro__ if kind.__module__ == value.__module__]
        members = [
            (k, getattr(v, "fget", v)) for kind in own for k, v in vars(kind).items() if k not in _CLASS_NOISE
        ]
        return _outline((value.__name__, tuple(sorted(members, key=lambda member: member[0]))), seen)
    if not inspect.isfunction(value):
        return _outline((describe(value), type(value), tuple(getattr(value, "__dict__", {}).items())), seen)
    near = dict(inspect.getclosurevars(value).nonlocals)
    for name in set(_global_names(value.__code__)) & value.__globals__.keys():
        item = value.__globals__[name]
        if not callable(item) or getattr(item, "__module__", None) == value.__module__:
            near[name] = item
    defaults = (value.__defaults__, tuple((value.__kwdefaults__ or {}).items()))
    return _instructions(value.__code__) + _outline((defaults, tuple(sorted(near.items()))), seen)


_CLASS_NOISE = {"__module__", "__doc__", "__firstlineno__", "__dict__", "__weakref__", "__qualname__"}


def _contents(value: Any) -> Any:
    """What an object that may hold parameters holds. A library's other objects say nothing stable."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if isinstance(value, Mapping):
        return tuple(value.items())
    if isinstance(value, list | range):
        return tuple(value)
    if isinstance(value, Set):
        return tuple(sorted(value, key=repr))
    own = type(value).__module__ == "__main__" or dataclasses.is_dataclass(value)
    if own or isinstance(value, SimpleNamespace | argparse.Namespace | BaseModel):
        return tuple(getattr(value, "__dict__", {}).items())
    return None


def _global_names(code: CodeType) -> Iterator[str]:
    """With those of the lambdas, comprehensions and functions inside it."""
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)


def _instructions(code: CodeType) -> str:
    """Compiled code stands in for the source, which a notebook or a prompt may not keep."""
    constants = [
        _instructions(each)
        if isinstance(each, CodeType)
        else repr(sorted(map(repr, each)) if isinstance(each, frozenset) else each)
        for each in code.co_consts
    ]
    return f"{code.co_code.hex()}{code.co_names}{constants}"
