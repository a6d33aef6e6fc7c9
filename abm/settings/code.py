"""A user's own functions and classes inside settings. Files hold their names, never the code itself."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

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
    return hashlib.sha256(_outline(code, set()).encode()).hexdigest()[:16]


def _outline(value: Any, seen: set[int]) -> str:
    if value is None or isinstance(value, str | int | float | Path | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return repr([_outline(item, seen) for item in value])
    if not callable(value) or id(value) in seen:
        return ""  # a list or a dict may be filled by the run itself, so it is no part of the identity
    seen.add(id(value))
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
    used = inspect.getclosurevars(value)
    near = {
        name: item
        for name, item in (dict(used.globals) | dict(used.nonlocals)).items()
        if not callable(item)
        or name in used.nonlocals
        or getattr(item, "__module__", None) == value.__module__
    }
    defaults = (value.__defaults__, tuple((value.__kwdefaults__ or {}).items()))
    return _instructions(value.__code__) + _outline((defaults, tuple(sorted(near.items()))), seen)


_CLASS_NOISE = {"__module__", "__doc__", "__firstlineno__", "__dict__", "__weakref__", "__qualname__"}


def _instructions(code: CodeType) -> str:
    """Compiled code stands in for the source, which a notebook or a prompt may not keep."""
    constants = [
        _instructions(each)
        if isinstance(each, CodeType)
        else repr(sorted(map(repr, each)) if isinstance(each, frozenset) else each)
        for each in code.co_consts
    ]
    return f"{code.co_code.hex()}{code.co_names}{constants}"
