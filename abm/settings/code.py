"""A user's own functions and classes inside settings. Files hold their names, never the code itself."""

import dis
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from abm.errors import InputError
from abm.settings.wording import describe

PYTHON = "python"
"""In stored settings, `{python = "NAME", fingerprint = "…"}` stands where code stood."""

Code = Callable[..., Any]
OwnCode = Iterable[Code] | Mapping[str, Code]
"""The code that a stored file names: a list, or a dict by the key under which each stands."""


class Fingerprints:
    """Labels that tell apart functions of the same name, such as lambdas, within one file.

    A label does not show that code is unchanged: it covers only the function's own instructions and the
    numbers, text and arrays that it names.
    """

    def __init__(self) -> None:
        self._namesakes: dict[str, dict[tuple[Any, ...], str]] = {}

    def __call__(self, code: Code) -> str:
        known, (label, *held) = self._namesakes.setdefault(describe(code), {}), _identify(code)
        alike = sum(other == label for other, *_ in known)
        return known.setdefault((label, *held), f"{label}-{alike + 1}" if alike else label)

    def number(self, code: Code) -> str:
        """A label that an edit does not change: how many namesakes came before this one."""
        label = self(code)
        return str(list(self._namesakes[describe(code)].values()).index(label))


def stored(value: Any, label: Callable[[Code], str] | None = None) -> Any:
    """Nested settings with paths as text, and code replaced by its name and a label."""
    label = label or Fingerprints()
    if isinstance(value, Mapping):
        return {name: stored(item, label) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [stored(item, label) for item in value]
    if callable(value):
        return {PYTHON: describe(value), "fingerprint": label(value)}
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path) else value


def supplied(value: Any, code: OwnCode) -> Any:
    """Undo `stored`, taking each function or class from `code`."""
    keys: dict[tuple[str, str], list[str]] = {}
    for key, mark in code_in(value).items():
        keys.setdefault((mark[PYTHON], mark["fingerprint"]), []).append(key)
    code = code if isinstance(code, Mapping) else list(code)
    found = {mark: _matching(mark, keys, code) for mark in keys}

    def restored(value: Any) -> Any:
        if _is_code(value):
            return found[value[PYTHON], value["fingerprint"]]
        if isinstance(value, dict):
            return {name: restored(item) for name, item in value.items()}
        return [restored(item) for item in value] if isinstance(value, list) else value

    return restored(value)


def code_in(value: Any, key: str = "") -> dict[str, Any]:
    """By dotted key, the functions and classes in nested settings, or their stored names."""
    if _is_code(value):
        return {key: value}
    items = value.items() if isinstance(value, Mapping) else ()
    return {
        inner: code
        for name, item in (enumerate(value) if isinstance(value, list | tuple) else items)
        for inner, code in code_in(item, f"{key}.{name}" if key else str(name)).items()
    }


def _is_code(value: Any) -> bool:
    return callable(value) or (isinstance(value, dict) and value.keys() == {PYTHON, "fingerprint"})


def _matching(mark: tuple[str, str], keys: dict[tuple[str, str], list[str]], code: OwnCode) -> Code:
    name, label = mark
    if isinstance(code, Mapping):
        given = [code[key] for key in keys[mark] if key in code]
        if given:
            return given[0]
        code = code.values()
    offered = {_identify(each): each for each in code if describe(each) == name}
    if not offered:
        raise InputError(f"This was made with your own Python code, {name}. Pass it again: code=[{name}].")
    namesakes = [other for other in keys if other[0] == name]
    # Mending a function must not lock a checkpoint, so the label counts only among namesakes.
    fitting = [
        each for (own, *_), each in offered.items() if own == label or len(offered) == len(namesakes) == 1
    ]
    if len(fitting) != 1 or (name, f"{label}-2") in keys:
        places = ", ".join(f'"{keys[other][0]}": …' for other in namesakes)
        raise InputError(f"Cannot tell which {name} belongs where. Pass your code by key: code={{{places}}}.")
    return fitting[0]


def _identify(code: Code) -> tuple[Any, ...]:
    """A hash of what can be read off the code, and then the ids of the other objects that it holds."""
    held: list[int] = []

    def plain(value: Any) -> str:
        if value is None or isinstance(value, str | int | float | Path | np.generic):
            return repr(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, tuple):
            return repr([plain(item) for item in value])
        held.append(id(value))
        return "None"

    def outline(code: Any) -> str:
        if isinstance(code, functools.partial):
            return repr([outline(code.func), plain(code.args), plain(tuple(code.keywords.items()))])
        if inspect.ismethod(code):
            return repr([outline(code.__func__), outline(code.__self__)])
        if inspect.isfunction(code):
            held.append(id(code.__globals__))
            return _instructions(code.__code__) + plain(_named_values(code))
        held.append(id(code))
        return plain(() if inspect.isclass(code) else tuple(getattr(code, "__dict__", {}).items()))

    return hashlib.sha256(outline(code).encode()).hexdigest()[:16], *held


def _named_values(function: Any) -> tuple[Any, ...]:
    """A function's defaults, and the variables that it takes from outside."""
    outer = {name: function.__globals__.get(name, len) for name in global_names(function.__code__)}
    named = {name: value for name, value in outer.items() if not callable(value)}
    named |= inspect.getclosurevars(function).nonlocals
    defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
    return defaults, tuple(sorted(named.items()))


def global_names(code: CodeType) -> Iterator[str]:
    return (each.argval for each in all_instructions(code) if each.opname == "LOAD_GLOBAL")


def all_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the lambdas, comprehensions and functions inside it."""
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from all_instructions(inner)


def _instructions(code: CodeType) -> str:
    """Compiled code stands in for the source, which a notebook or a prompt may not keep."""
    constants = [
        _instructions(each)
        if isinstance(each, CodeType)
        else repr(sorted(map(repr, each)) if isinstance(each, frozenset) else each)
        for each in code.co_consts
    ]
    return f"{code.co_code.hex()}{code.co_names}{constants}"
