"""Spreading runs over this machine's cores, or over a Dask cluster."""

import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError

from abm.errors import InputError
from abm.run.inputs import Inputs
from abm.scenarios.running.job import Job, Outcome, perform
from abm.scenarios.running.own_modules import own_files
from abm.scenarios.running.signals import deferred_interrupts, initialize_worker
from abm.scenarios.running.sources import hashes

Work = tuple[Job, Inputs]
_CRASHED = "Its worker process died, as it does when memory runs out."
_CLUSTER_FAILED = "The cluster could not run it"
NOT_THE_RUNS_FAULT = (_CRASHED, _CLUSTER_FAILED)
"""How the causes begin that lie in the machine, so that the same run may succeed another time."""
_QUEUEING_SECONDS = 0.1


def in_this_process(
    work: Sequence[Work], threads: int, report: Callable[[float], None]
) -> Iterator[tuple[str, Outcome]]:
    for job, inputs in work:
        yield job.name, perform(job, inputs, threads, report)


def on_cores(work: Sequence[Work], workers: int) -> Iterator[tuple[str, Outcome]]:
    """Outcomes as they come. A crash takes the pool down, so the runs under way are then tried alone."""
    waiting = iter(work)
    under_way = dict[str, Work]()

    def started() -> Iterator[Work]:
        for job, inputs in waiting:
            under_way[job.name] = job, inputs
            yield job, inputs

    while True:
        try:
            for name, outcome in _pooled(started(), workers):
                del under_way[name]
                yield name, outcome
            return
        except TerminatedWorkerError:
            for name in list(under_way):
                try:
                    yield from _pooled(iter([under_way.pop(name)]), workers)
                except TerminatedWorkerError:
                    yield name, _CRASHED


def _pooled(work: Iterator[Work], workers: int) -> Iterator[tuple[str, Outcome]]:
    outcomes = None
    try:
        with (
            parallel_config(
                "loky",
                inner_max_num_threads=1,
                initializer=initialize_worker,
                initargs=(os.getpid(), hashes(own_files())),
            ),
            deferred_interrupts(),
        ):
            pool = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
            outcomes = pool(delayed(_named)(*each) for each in work)
            # Loky's own thread prints a traceback if it is stopped before it has queued the first tasks.
            time.sleep(_QUEUEING_SECONDS)
        for outcome in outcomes:  # noqa: UP028, since `yield from` would close it outside the filter below
            yield outcome
    finally:
        if outcomes is not None:
            # This stops the workers. Joblib would warn of the unused tasks, which a resumed study redoes.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                outcomes.close()


def _named(job: Job, inputs: Inputs) -> tuple[str, Outcome]:
    return job.name, perform(job, inputs)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the cluster. Dask's own log is silent meanwhile, since it tells of faults in tracebacks."""
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError("A scheduler needs Dask. Install DualDrift with its extra: '.[cluster]'.") from None
    with silence_logging_cmgr(logging.CRITICAL + 1):
        try:
            client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            try:
                yield client
            except Exception as error:
                if client.status == "running" and not isinstance(error, _SchedulerLost):
                    raise
                raise InputError(
                    f"The connection to the Dask scheduler at {address} was lost. Finished runs are kept: "
                    "give the same command again once it is back."
                ) from None


class _SchedulerLost(Exception):
    pass


def on_cluster(
    work: Sequence[Work], client: Any, say: Callable[[str], None]
) -> Iterator[tuple[str, Outcome]]:
    """Only a few runs for each worker are submitted at a time, so that results never pile up there."""
    from distributed import CancelledError, KilledWorker, as_completed

    # As a task and not as scattered data, so that the scheduler can make it again if a worker dies.
    distinct = {id(inputs): inputs for _, inputs in work}
    shared = {key: client.submit(_Parcel(inputs).open, pure=False) for key, inputs in distinct.items()}
    waiting = iter(work)
    names = dict[Any, str]()
    pending: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

    def top_up() -> None:
        try:
            threads = sum(client.nthreads().values())
        except OSError:
            raise _SchedulerLost from None
        if not threads:
            say("The cluster has no workers, so the runs wait until one joins. Ctrl-C stops them.")
        room = 4 * max(1, threads) - len(names)
        for job, inputs in islice(waiting, max(0, room)):
            task = _Parcel(replace(job, checkpoint=None)).perform
            future = client.submit(task, shared[id(inputs)], pure=False)
            names[future.key] = job.name
            pending.add(future)

    top_up()
    for future in pending:
        try:
            outcome = future.result()
        except CancelledError:
            raise _SchedulerLost from None
        except KilledWorker:
            outcome = _CRASHED
        except Exception as error:
            outcome = f"{_CLUSTER_FAILED}: {type(error).__name__}: {error}"
        yield names.pop(future.key), outcome
        top_up()


class _Parcel:
    """Dask takes dataclasses and containers apart in search of tasks. It leaves this whole."""

    def __init__(self, contents: Any) -> None:
        self._contents = contents

    def open(self) -> Any:
        return self._contents

    def perform(self, inputs: Inputs) -> Outcome:
        return perform(self._contents, inputs)
