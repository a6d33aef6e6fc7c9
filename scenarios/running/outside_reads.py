"""The files and folders that a researcher's code reads while it runs, found through Python's audit events."""

import hashlib
import os
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, Self

from abm.scenarios.running.own_modules import is_installed, own_files
from abm.storage.files import sha256_of

Reads = dict[str, str]
"""For each path, a hash of what was there."""

UNKNOWN = "unknown"
"""In place of a hash, where none would show that reading it again gives the same."""
_ELSEWHERE = "another program or machine"
_READING = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
_ASKING_ELSEWHERE = {"subprocess.Popen", "os.system", "os.posix_spawn", "socket.connect", "socket.sendto"}

_paths: set[str] = set()
"""Kept for as long as the process lives, since code may read a file once and remember it."""
_runs_under_way: list["Watch"] = []


class Watch:
    """What the researcher's code reads in one run, which takes place inside this context."""

    def __init__(self, has_own_code: bool) -> None:
        self._has_own_code = has_own_code
        self.opened: Reads = {}
        """What was at each path when the run first opened it, even before a checkpoint."""

    def __enter__(self) -> Self:
        if self._has_own_code:
            _listen()
            _runs_under_way.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        if self._has_own_code:
            _runs_under_way.remove(self)

    def reads(self) -> Reads:
        """So far. A file that has changed since the run opened it is UNKNOWN."""
        if not self._has_own_code:
            return {}
        return merged(self.opened, {path: _hash_of(Path(path)) for path in sorted(_paths)})

    def imports(self) -> list[str]:
        return own_files() if self._has_own_code else []


def merged(first: Mapping[str, str], second: Mapping[str, str]) -> Reads:
    differing = {path: UNKNOWN for path in first.keys() & second.keys() if first[path] != second[path]}
    return {**first, **second, **differing}


def still_the_same(reads: Mapping[str, str]) -> bool:
    return all(known != UNKNOWN and _hash_of(Path(path)) == known for path, known in reads.items())


@cache
def _listen() -> None:
    sys.addaudithook(_note)  # for good: Python cannot remove a hook


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_runs_under_way and (event in _READING or event in _ASKING_ELSEWHERE)):
        return
    if not _is_for_own_code(sys._getframe(1)):
        return
    if event in _ASKING_ELSEWHERE:
        for watch in _runs_under_way:
            watch.opened[_ELSEWHERE] = UNKNOWN
        return
    is_written = event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC)
    if not (is_written or isinstance(arguments[0], int)):
        path = str(Path(os.fsdecode(arguments[0] or ".")).absolute())
        if not (is_installed(path) or "__pycache__" in path or path.startswith(("/proc/", "/sys/"))):
            _paths.add(path)
            for watch in _runs_under_way:
                if path not in watch.opened:
                    watch.opened[path] = _hash_of(Path(path))


def _is_for_own_code(frame: FrameType | None) -> bool:
    """Whether the nearest caller that is no library is the researcher's, and not DualDrift or an import."""
    while frame:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in ("abm", "importlib", "_frozen_importlib", "_frozen_importlib_external"):
            return False
        if package not in sys.stdlib_module_names and not is_installed(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


def _hash_of(path: Path) -> str:
    try:
        if path.is_dir():
            return hashlib.sha256(repr(sorted(path.iterdir())).encode()).hexdigest()
        if not path.is_file():
            return UNKNOWN if path.exists() else "missing"
        found = path.stat()
        return _hash_of_file(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    except OSError:
        return UNKNOWN


@lru_cache(maxsize=4096)
def _hash_of_file(path: Path, *version: int) -> str:
    return sha256_of(path)
