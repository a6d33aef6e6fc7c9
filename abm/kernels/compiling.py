"""How kernels are compiled and cached. No other module asks Numba to cache."""

import ast
import hashlib
import inspect
import logging
import multiprocessing
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from abm.kernels.routines import routine_type

Function = TypeVar("Function", bound=Callable[..., Any])

# The simulation's kernels allocate nothing, so they need no reference counts.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OF_A_ROUTINE = _OPTIONS | {"forceinline": False, "fastmath": False}
_SECONDS_FOR_ANOTHER_PROCESS = 300
_CPUDispatcher: Any = CPUDispatcher


class _Cache(FunctionCache):
    """A file that was cut short, as by a full disk or a killed job, is compiled anew."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)  # type: ignore[no-untyped-call]
        except (EOFError, pickle.UnpicklingError):
            self.flush()  # type: ignore[no-untyped-call]
            found = None
        if found is None:
            _say_that_it_compiles()
        return found


class _Compiled(_CPUDispatcher):  # type: ignore[misc]
    """Processes take turns, so that one compiles it and the others find it in the cache."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        # Numba's cache watches only a function's own file, and would miss a change in one that it calls.
        function.__qualname__ += f"_{_source_digest(function.__module__)}"
        super().__init__(function, targetoptions={"nopython": True, "nogil": True, **options})
        try:
            self._cache = _Cache(function)  # type: ignore[no-untyped-call]
        except RuntimeError:  # Numba found no folder for its cache.
            _warn_uncached()

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, ExitStack() as turn:
            if folder := self.stats.cache_path:
                lock = FileLock(Path(folder, f"{self.__name__}.lock"), _SECONDS_FOR_ANOTHER_PROCESS)
                with suppress(OSError):  # without a lock, the work is at worst done twice
                    turn.enter_context(lock)
            return super().compile(signature)


class _Kernel(_Compiled):
    """To another kernel it is a routine."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, _OPTIONS)
        self._as_a_routine = routine_type(function, _OF_A_ROUTINE)

    @property
    def _numba_type_(self) -> Any:
        return self._as_a_routine


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options. It releases the GIL, and is cached if a folder can be written."""

    def decorate(function: Function) -> Function:
        return cast(Function, _Compiled(function, options))

    return decorate


def kernel(function: Function) -> Function:
    """A compiled function that Python calls, and that allocates nothing."""
    return cast(Function, _Kernel(function))


def routine(function: Function) -> Function:
    """A function that kernels call. From Python it stays plain Python."""
    routine_type(function, _OF_A_ROUTINE)
    return function


def inline(function: Function) -> Function:
    """A routine that is copied into its callers, for the work of every visit."""
    routine_type(function, _OF_A_ROUTINE | {"forceinline": True})
    return function


def reassociating(function: Function) -> Function:
    """As `inline`, with sums taken in any order, which is quicker and still the same on one machine."""
    routine_type(function, _OPTIONS | {"forceinline": True, "fastmath": {"reassoc", "contract", "nsz"}})
    return function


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


@cache
def _say_that_it_compiles() -> None:
    """Once for a command and all its workers, who share a file that names the last command to say it."""
    process = psutil.Process((multiprocessing.parent_process() or multiprocessing.current_process()).pid)
    command = f"{process.pid} {process.create_time()}"
    with suppress(OSError, RuntimeError):
        note = Path(_Cache(compiled).cache_path, "announced")  # type: ignore[no-untyped-call]
        if note.exists() and note.read_text() == command:
            return
        note.write_text(command)
    logging.getLogger(__name__).warning(
        "Compiling the parts of DualDrift that this needs. That takes some seconds, and happens only once."
    )
