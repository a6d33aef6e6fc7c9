"""How worker processes end: with their parent, and never by a Ctrl-C of their own.

A worker imports this module before it loads the model, which takes seconds. Keep its imports light.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker

import psutil
from joblib.externals.loky.backend import resource_tracker as loky_tracker

_PR_SET_PDEATHSIG = 1
_POLL_SECONDS = 0.2


def initialize_worker(parent: int, sources: object) -> None:
    """Leave Ctrl-C to the process with the id `parent`, and exit when that process is gone.

    Joblib keeps its workers while these arguments stay the same. `sources` changes with the user's
    modules, so that no worker goes on with a version from before an edit.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # This works even while a user's compiled code holds the GIL, when no Python thread can run.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    # The thread serves other systems, and notices a parent that died before the call above.
    threading.Thread(target=_exit_after, args=[parent], daemon=True).start()


def _exit_after(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    os._exit(1)


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    """Postpone Ctrl-C to the end of the block. Processes started in the block do not receive it at all."""
    received = []
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                handler = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
                stack.callback(signal.signal, signal.SIGINT, handler)
            if sys.platform != "win32":
                # A new process inherits the signal mask. Starting a tracker clears it, so they start first.
                resource_tracker.ensure_running()
                loky_tracker.ensure_running()
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            yield
    finally:
        if received:
            signal.raise_signal(signal.SIGINT)
