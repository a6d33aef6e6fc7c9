"""Compiling a researcher's own impact function, so that the kernels can call it."""

import inspect
import math
import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from numbers import Real
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np

from abm.errors import InputError
from abm.settings.code import global_names
from abm.settings.wording import describe

_RECOMPILATIONS = 5
_CHECKED_AT = np.linspace(-1, 1, 41).tolist()


class _Uncompilable(Exception):
    """The message completes "… because it"."""


class _Compiled(NamedTuple):
    frozen: Hashable
    """The code and the values that the compiled function has frozen."""
    callback: Any
    """Numba's C callback, or else why there is none."""


_CACHE: dict[Hashable, Any] = {}
"""Callbacks by what they have frozen. They never go to disk."""


class OwnImpacts:
    """One run's functions. Compiling freezes the values that a function reads, so those are watched."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._changes = 0
        self._known: dict[int, tuple[Any, _Compiled]] = {}

    def address(self, function: Any) -> int:
        """Where the compiled function is, or 0 if it must run in Python."""
        if id(function) not in self._known:
            self._known[id(function)] = function, _compiled(function)
        callback = self._known[id(function)][1].callback
        if isinstance(callback, str):
            self._warn(
                f"The impact {describe(function)} runs in Python, about a hundred times slower than a "
                f"compiled one, because it {callback}. A function of numbers, arrays, math and NumPy is "
                "compiled."
            )
            return 0
        return int(callback.address)

    def drop_changed(self) -> bool:
        """Forget each function whose code or values have changed. Returns whether there was one."""
        changed = [key for key, (each, made) in self._known.items() if _frozen(each) != made.frozen]
        for key in changed:
            function, _ = self._known.pop(key)
            changes = self._changes + 1
            if changes == _RECOMPILATIONS:
                self._warn(
                    f"The impact {describe(function)} is compiled again whenever a value that it reads "
                    "changes, which is slow. To change it often, use an intervention that sets another "
                    "function."
                )
            self._changes = changes
        return bool(changed)

    def __bool__(self) -> bool:
        return bool(self._known)


def call_impact(function: Callable[[float], Any], affinity: float) -> float:
    pull = function(affinity)
    is_number = isinstance(pull, Real | np.bool_ | np.ndarray)
    if not is_number or np.ndim(pull) or not math.isfinite(pull):
        raise InputError(f"An impact must return one finite number. For {affinity:g} it returned {pull!r}.")
    return float(pull)


def _compiled(function: Any) -> _Compiled:
    frozen = _frozen(function)
    if isinstance(frozen, str):
        return _Compiled(frozen, frozen)
    if frozen not in _CACHE:
        try:
            with warnings.catch_warnings(action="ignore"):
                _CACHE[frozen] = _checked(function, _callback(function))
        except Exception:  # Numba raises many kinds, and Python can run the function regardless
            _CACHE[frozen] = "uses something that Numba cannot compile"
    return _Compiled(frozen, _CACHE[frozen])


def _callback(function: Any) -> Any:
    """A fault becomes NaN, which the kernel reports, so that Python can raise the real error."""
    before: tuple[Any, ...] = ()
    after: tuple[Any, ...] = ()
    if isinstance(function, partial):
        bound = inspect.signature(function.func).bind(*function.args, 0.0, **function.keywords)
        bound.apply_defaults()
        values = tuple(bound.arguments.values())
        before = function.args
        after = values[len(function.args) + 1 :]
        function = function.func
    inner = _jitted(function)

    def guarded(affinity: float) -> float:
        try:
            return float(inner(*(before + (affinity,) + after)))  # noqa: RUF005  (Numba unpacks only one)
        except Exception:
            return math.nan

    return numba.cfunc("float64(float64)")(guarded)


def _checked(function: Any, callback: Any) -> Any:
    for affinity in _CHECKED_AT:
        with suppress(Exception), np.errstate(all="ignore"):  # a run may never ask for this affinity
            if not math.isclose(call_impact(function, affinity), callback.ctypes(affinity), abs_tol=1e-12):
                return f"would give another value for {affinity:g} once compiled"
    return callback


def _jitted(value: Any) -> Any:
    """A compiled copy of a Python function, which calls compiled copies of its helpers."""
    if not inspect.isfunction(value):
        return value
    scope = value.__globals__ | {name: _jitted(each) for name, each in _globals_of(value).items()}
    cells = tuple(CellType(_jitted(cell.cell_contents)) for cell in value.__closure__ or ())
    copy = FunctionType(value.__code__, scope, value.__name__, value.__defaults__, cells)
    copy.__kwdefaults__ = value.__kwdefaults__
    return numba.njit(boundscheck=True)(copy)


def _frozen(function: Any) -> Hashable:
    """Everything that the function reads, as a key. Text says why it cannot be compiled."""
    try:
        return (_frozen_value("itself", function, frozenset(), ()),)
    except _Uncompilable as reason:
        return str(reason)


def _frozen_value(name: str, value: Any, attributes: frozenset[str], callers: tuple[Any, ...]) -> Hashable:
    """`attributes` has the names that the code may look up in a module."""
    owner = getattr(value, "__self__", value)
    module = owner.__name__ if inspect.ismodule(owner) else type(owner).__module__
    if "random" in module:
        raise _Uncompilable("draws random numbers")
    if value is None or isinstance(value, int | float | str | np.generic):
        return type(value).__name__, repr(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return type(value), *(_frozen_value(name, each, attributes, callers) for each in value)
    if isinstance(value, ModuleType):
        # NumPy loads its random module on first use.
        found = {
            key: getattr(value, key)
            for key in attributes
            if key in vars(value) or (value, key) == (np, "random")
        }
        inner = {key: each for key, each in sorted(found.items()) if not inspect.isfunction(each)}
        return value, *(_frozen_value(key, each, attributes - {key}, callers) for key, each in inner.items())
    if isinstance(value, partial):
        parts = value.func, value.args, tuple(value.keywords.items())
        return _frozen_value(name, parts, attributes, callers)
    if inspect.isfunction(value):
        if value in callers:
            raise _Uncompilable("calls itself")
        reads = {
            **_globals_of(value),
            **inspect.getclosurevars(value).nonlocals,
            **(value.__kwdefaults__ or {}),
        }
        reads["its defaults"] = value.__defaults__
        attributes = _attribute_names(value.__code__)
        return value.__code__, *(
            _frozen_value(key, each, attributes, (*callers, value)) for key, each in reads.items()
        )
    if inspect.isbuiltin(value) or type(value).__module__.partition(".")[0] in ("numpy", "numba"):
        return value  # type: ignore[no-any-return]
    raise _Uncompilable(
        f"is a {type(value).__name__}" if not callers else f"reads {name}, a {type(value).__name__}"
    )


def _globals_of(function: Any) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in global_names(function.__code__) if name in scope}


def _attribute_names(code: CodeType) -> frozenset[str]:
    inner = (_attribute_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(code.co_names).union(*inner)
