"""A hash of every value that a researcher's code can reach: its variables, defaults and attributes.

A script may have loaded them from anywhere, so its unchanged text does not show that they are unchanged.
"""

import dis
import functools
import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from numba.core.dispatcher import Dispatcher
from pydantic import BaseModel

from abm.scenarios.running.own_modules import is_own_module
from abm.settings.code import Code, all_instructions, global_names

_READING_UNSEEN = {"asyncio", "concurrent", "ctypes", "dbm", "multiprocessing", "shelve", "threading"}
"""Python's own libraries that read in compiled code, or in another thread or process."""
_WATCHED_LIBRARIES = {
    *(sys.stdlib_module_names - _READING_UNSEEN),
    *("abm", "mesa", "networkx", "numba", "numpy", "pandas", "pydantic", "scipy", "sklearn", "torch"),
}
"""These open files through Python, where `outside_reads` sees it. Any other may do so unseen."""
_SURROUNDINGS = {
    *("environ", "environb", "getenv", "getcwd", "cwd", "expandvars", "expanduser"),
    *("exists", "lexists", "is_file", "isfile", "is_dir", "isdir", "is_symlink", "islink", "access"),
    *("stat", "lstat", "getsize", "getmtime", "getctime", "readlink"),
}
"""Names by which code asks about its surroundings without opening anything."""
_COMPILED_READERS = {
    *("read_parquet", "read_feather", "read_orc", "read_hdf", "HDFStore"),
    *("mmread", "mminfo", "jit", "from_file", "ctypeslib"),
}
"""The parts of the watched libraries that can open a file in compiled code, such as `torch.jit`."""
_UNSEEN_NAMES = _SURROUNDINGS | _COMPILED_READERS


class _Unseen(Exception):
    """The code can depend on something that no hash covers."""


def held_values(code: Iterable[Code]) -> str | None:
    """None if some of it cannot be seen."""
    hashed = hashlib.sha256()
    pickler = _Hasher(SimpleNamespace(write=hashed.update))
    try:
        pickler.dump(list(code))
        for definition in pickler.definitions:  # which grows meanwhile
            pickler.dump(_contents(definition))
    except Exception:  # an object that cannot be pickled may raise anything
        return None
    return hashed.hexdigest()


class _Hasher(pickle.Pickler):
    """Pickles values, and gathers the researcher's functions, classes and modules among them.

    Nothing is ever unpickled.
    """

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=4)
        self.definitions: list[Any] = []

    def persistent_id(self, value: Any) -> Any:
        """What stands in for a value that would be pickled only by name, or differently in each process."""
        if isinstance(value, FunctionType | type | ModuleType):
            return self._name_of(value)
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, Dispatcher):
            return [value.py_func]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if hasattr(type(value), "cache_info"):
            if value.cache_info().currsize:
                raise _Unseen
            return [value.__wrapped__]
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):
            return [value.detach().cpu().to_dense().numpy()]
        return None

    def _name_of(self, definition: Any) -> str:
        module = definition.__name__ if inspect.ismodule(definition) else definition.__module__
        is_made_on_the_fly = module is None or "<locals>" in getattr(definition, "__qualname__", "")
        if not (is_made_on_the_fly or is_own_module(module)):
            _check_is_watched(f"{module}.{definition.__name__}")
        elif not any(definition is each for each in self.definitions):
            self.definitions.append(definition)
        return f"{module}.{definition.__name__}"


def _check_is_watched(dotted_name: str) -> None:
    library, *parts = dotted_name.split(".")
    if library not in _WATCHED_LIBRARIES or _UNSEEN_NAMES.intersection(parts):
        raise _Unseen


def _contents(definition: Any) -> list[Any]:
    if inspect.isfunction(definition):
        return _contents_of_function(definition)
    members = [
        (name, member)
        for name, member in vars(definition).items()
        if inspect.isfunction(member) or not _is_machinery(name, member)
    ]
    if inspect.ismodule(definition):
        return members
    fields = definition.model_fields.values() if issubclass(definition, BaseModel) else ()
    return [members, definition.__bases__, [each.default for each in fields]]


def _is_machinery(name: str, member: Any) -> bool:
    """What Python itself keeps in a class or a module."""
    return name.startswith(("__", "_abc_")) or inspect.ismemberdescriptor(member)


def _contents_of_function(function: FunctionType) -> list[Any]:
    for instruction in all_instructions(function.__code__):
        if instruction.opname == "IMPORT_NAME" and not is_own_module(instruction.argval):
            _check_is_watched(instruction.argval)
        elif instruction.opcode in dis.hasname and instruction.argval in _UNSEEN_NAMES:
            raise _Unseen
    variables = [function.__globals__.get(name) for name in global_names(function.__code__)]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [variables, enclosed, function.__defaults__, function.__kwdefaults__, vars(function)]
