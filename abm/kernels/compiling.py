"""How kernels are compiled and cached. No other module asks Numba to cache."""

import ast
import hashlib
import inspect
import logging
import multiprocessing
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# The simulation's kernels allocate nothing, so they need no reference counts.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_jitable: Any = register_jitable


class _Cache(FunctionCache):
    """A file that was cut short, as by a full disk or a killed job, is compiled anew."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)  # type: ignore[no-untyped-call]
        except (EOFError, pickle.UnpicklingError):
            self.flush()  # type: ignore[no-untyped-call]
            return None


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options. It releases the GIL, and is cached if a folder can be written."""

    def decorate(function: Function) -> Function:
        # Numba's cache watches only a function's own file, and would miss a change in one that it calls.
        function.__qualname__ += f"_{_source_digest(function.__module__)}"
        dispatcher: Any = numba.njit(nogil=True, **options)(function)
        try:
            # As `cache=True` does.
            dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
        except RuntimeError:  # Numba found no folder for its cache.
            _warn_uncached()
        return cast(Function, dispatcher)

    return decorate


def kernel(function: Function) -> Function:
    """A compiled function that Python calls, and that allocates nothing."""
    return compiled(**_OPTIONS)(function)


def routine(function: Function) -> Function:
    """A function that kernels call. From Python it stays plain Python."""
    return cast(Function, _jitable(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A routine that is copied into its callers, for the work of every visit."""
    return cast(Function, _jitable(forceinline=True, **_OPTIONS)(function))


def reassociating(function: Function) -> Function:
    """As `inline`, with sums taken in any order, which is quicker and still the same on one machine."""
    return cast(
        Function, _jitable(forceinline=True, fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function)
    )


@cache
def _source_digest(module: str) -> str:
    """A hash of a module's source, and of all that it imports from its package, directly or not."""
    modules = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in modules:
            modules.add(name)
            waiting += _imports(name)
    return hashlib.sha256(b"".join(map(_source, sorted(modules)))).hexdigest()[:8]


@cache
def _imports(module: str) -> list[str]:
    """The modules of its own package that a module imports at its top level."""
    names = []
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), sys.modules[module].__package__)
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    package = module.partition(".")[0]
    return [name for name in names if name.partition(".")[0] == package and name in sys.modules]


def _source(module: str) -> bytes:
    return Path(inspect.getfile(sys.modules[module])).read_bytes()


@cache
def _warn_uncached() -> None:
    """Once, and not again from each worker."""
    if multiprocessing.current_process().name == "MainProcess":
        logging.getLogger(__name__).warning(
            "DualDrift cannot cache its compiled code, so each start is slower. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        )
