"""How kernels are compiled. They allocate nothing, so they need no reference counts and no GIL."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_jitable: Any = register_jitable
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """A compiled function that Python calls, cached on disk."""
    # Numba's cache watches only a function's own file, and would miss a change in one that it calls.
    function.__qualname__ += f"_{_DIGEST}"
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def routine(function: Function) -> Function:
    """A function that kernels call. From Python it stays plain Python."""
    return cast(Function, _jitable(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A routine that is copied into its callers, for the work of every visit."""
    return cast(Function, _jitable(forceinline=True, **_OPTIONS)(function))


def loose(function: Function) -> Function:
    """As `inline`, with sums taken in any order, which is quicker and still the same on one machine."""
    return cast(
        Function, _jitable(forceinline=True, fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function)
    )
