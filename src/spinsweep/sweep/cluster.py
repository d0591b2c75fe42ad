"""Reaching Dask: the in-process cluster, a scheduler elsewhere, and calls that never block the client."""

import asyncio
import json
import logging
import os
import pickle
import queue
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from spinsweep.errors import InputError, RunError
from spinsweep.sweep import worker

MOST_WORKERS = 4096
CONNECT_SECONDS = 10
_QUIET = {
    "distributed.worker.profile.enabled": False,  # its sampling thread would compete for the GIL
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "1 TB",
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


class LostScheduler(RunError):
    pass


@contextmanager
def connect(target: Client | str | os.PathLike[str] | None, workers: int | None = None) -> Iterator[Client]:
    """The given client; one for a scheduler's address or file; or, for None, threads of this process."""
    if workers is not None and target is not None:
        raise InputError("give either a number of workers or a scheduler, not both")
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= MOST_WORKERS):
        raise InputError(f"workers is {workers}, but must be a whole number from 1 to {MOST_WORKERS}")
    if isinstance(target, Client):
        if target.asynchronous or target.status != "running":
            raise InputError("the client must be running, and not made with asynchronous=True")
        yield target
        return
    with _quiet_logs():
        client = _local(workers or CPU_COUNT) if target is None else _remote(target)
        try:
            yield client
        finally:
            # A worker that is compiling, or a scheduler that is gone, must not hold up the exit.
            closing = threading.Thread(target=_close, args=(client,), daemon=True)
            closing.start()
            closing.join(0.2)


def _quiet_logs() -> ExitStack:
    """Faults are reported once, as errors. Dask's own `silence_logs` would mute the user's handlers too."""
    restore = ExitStack()
    for logger in map(logging.getLogger, ("distributed", "distributed.client", "distributed.gc")):
        restore.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    return restore


def _close(client: Client) -> None:
    cluster = client.cluster
    with suppress(Exception):
        client.close()
        if cluster is not None:
            cluster.close()


def _local(threads: int) -> Client:
    """Kernels release the GIL, so threads serve. Dask insists on two HTTP ports: loopback, with no routes."""
    with dask.config.set(_QUIET), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
        cluster = LocalCluster(
            n_workers=1,
            threads_per_worker=threads,
            processes=False,
            memory_limit=0,
            silence_logs=False,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            worker_dashboard_address="127.0.0.1:0",
        )
        return Client(cluster, set_as_default=False)


def _remote(target: object) -> Client:
    if not isinstance(target, str | os.PathLike):
        raise InputError(
            f"client must be a distributed.Client, or a scheduler's address or file, not {target!r}"
        )
    name = os.fspath(target)
    is_file = Path(name).is_file()
    if not is_file and ":" not in name:
        raise InputError(f"the scheduler {name} is neither a file nor an address such as tls://host:8786")
    try:
        address = json.loads(Path(name).read_text("utf-8"))["address"] if is_file else name
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{name} is not a scheduler file, as `dask scheduler --scheduler-file` writes"
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        hint = "; a tls:// address needs certificates in Dask's configuration" if "tls" in address else ""
        raise InputError(f"cannot use the scheduler {address}{hint}: {error}") from None
    except (OSError, RuntimeError) as error:
        raise RunError(f"cannot reach the scheduler {address}: {error.__cause__ or error}") from None


def _portable() -> tuple[Callable[..., Any], ...]:
    """Functions that are pickled by value, so that they run even where spinsweep is not installed."""

    def build() -> str:
        try:
            from spinsweep.sweep.worker import build
        except ImportError as error:
            return f"no spinsweep ({error})"
        return build()

    def call(wanted: str, payload: bytes) -> tuple[str, Any]:
        if (found := build()) != wanted:
            return found, None
        function, args = pickle.loads(payload)
        return found, function(*args)

    def stop(run: str) -> None:
        from spinsweep.sweep.worker import stopped

        stopped.add(run)

    return build, call, stop


class Pool:
    """Calls functions on a client's workers, and hands their results over as they come."""

    def __init__(self, client: Client, listen: Callable[[Any], None]) -> None:
        """`listen` hears what the tasks log under `self.run`."""
        self.client, self.run, self.busy = client, f"spinsweep-{uuid.uuid4().hex}", 0
        self._build, self._call, self._stop = _portable()
        self._done: queue.SimpleQueue[tuple[Any, Future[Any]]] = queue.SimpleQueue()
        self._workers: dict[str, int] = {}
        self._census: Future[Any] | None = None
        self._check_alive()
        for name, found in client.run(self._build, on_error="ignore").items():
            _check_build(found, f"the worker {name}", InputError)
        self._workers = client.nthreads()
        client.subscribe_topic(self.run, lambda event: listen(event[1]))

    @property
    def cores(self) -> int:
        """As counted a moment ago."""
        if self._census is None or self._census.done():
            with suppress(Exception):
                self._workers = self._workers if self._census is None else self._census.result()
            self._census = self._later(lambda: self.client.nthreads(asynchronous=True), delay=0.5)
        return sum(self._workers.values())

    @property
    def memory(self) -> int:
        """The largest memory limit of a worker, or no limit if one has none or none has joined."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        return max((each["memory_limit"] or sys.maxsize for each in workers), default=sys.maxsize)

    @property
    def ready(self) -> bool:
        """Whether `take` has something at once."""
        return not self._done.empty()

    def submit(self, tag: Any, function: Callable[..., Any], *args: Any) -> None:
        self._check_alive()
        payload = pickle.dumps((function, args), pickle.HIGHEST_PROTOCOL)
        key = f"spinsweep-{uuid.uuid4().hex}"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self.client.submit(
                self._call, worker.build(), payload, key=key, retries=1, fifo_timeout=0
            )
        self.busy += 1
        fetch = self._later(lambda: self.client.gather(future, asynchronous=True))
        fetch.add_done_callback(lambda fetched: self._done.put((tag, fetched)))

    def take(self, timeout: float) -> tuple[Any, Any] | None:
        """The tag of a call and its result, or the exception that it kept raising; None if none has ended."""
        try:
            tag, fetched = self._done.get(timeout=timeout)
        except queue.Empty:
            self._check_alive()
            return None
        self.busy -= 1
        try:
            found, result = fetched.result()
        except Exception as error:
            self._check_alive()
            return tag, error
        _check_build(found, "a worker that joined", RunError)
        return tag, result

    def stop(self) -> None:
        """Ask this run's tasks to return what they have."""
        self._later(lambda: self.client.run(self._stop, self.run, on_error="ignore", asynchronous=True))

    def close(self) -> None:
        if self.busy:
            self.stop()
        with suppress(Exception):
            self.client.unsubscribe_topic(self.run)

    def _later(self, start: Callable[[], Any], delay: float = 0.0) -> Future[Any]:
        async def wait() -> Any:
            await asyncio.sleep(delay)
            return await start()

        loop: Any = self.client.loop
        return asyncio.run_coroutine_threadsafe(wait(), loop.asyncio_loop)

    def _check_alive(self) -> None:
        if self.client.status != "running":
            raise LostScheduler("lost the Dask scheduler")


def _check_build(found: str, who: str, kind: type[Exception]) -> None:
    if found != worker.build():
        raise kind(f"{who} has {found}, but this is {worker.build()}; install the same on both")
