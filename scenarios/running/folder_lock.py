"""Keeping other commands out of a folder."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from abm.errors import InputError
from abm.storage.files import LOCK, is_empty

_NO_FLOCK = {errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}
"""How NFS and others say that they have no `flock`. `FileLock` itself knows only ENOSYS."""
_SECONDS_BETWEEN_SIGNS = 20
SECONDS_UNTIL_DEAD = 600
"""Long enough for the clocks of two machines to differ, and for a file server to lag."""


@contextmanager
def locked(folder: Path, noun: str) -> Iterator[None]:
    """The system drops the lock when this process ends, however it ends.

    On a file system without `flock`, the lock is a file that names its holder, and that outlives a killed
    one. So the holder keeps touching it, and one that has long been untouched is taken over.
    """
    path = folder / LOCK
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if _is_abandoned(path):
            path.unlink()
        lock = _acquired(path)
    except Timeout:
        raise InputError(
            f"Another {noun} is running in {folder}. Wait for it to end, or choose another folder. If it has "
            f"died, delete its lock, {path}, or wait {SECONDS_UNTIL_DEAD // 60} minutes."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror or error}.") from error
    ended = threading.Event()
    threading.Thread(target=_keep_touching, args=(path, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        if new and is_empty(folder):  # the work was refused or stopped before it wrote anything
            with suppress(OSError):
                path.unlink(missing_ok=True)
                for each in new:
                    each.rmdir()
        lock.release()


def _acquired(path: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        with suppress(FileNotFoundError):
            if path.stat().st_size == 0:  # the attempt has left it, and it names no holder
                path.unlink()
        lock = SoftFileLock(path, timeout=0)
        lock.acquire()
    return lock


def _is_abandoned(path: Path) -> bool:
    """The file of a real `flock` is empty, and is never taken away."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return False
    return found.st_size > 0 and time.time() - found.st_mtime > SECONDS_UNTIL_DEAD


def _keep_touching(path: Path, ended: threading.Event) -> None:
    while not ended.wait(_SECONDS_BETWEEN_SIGNS):
        with suppress(OSError):
            os.utime(path)
