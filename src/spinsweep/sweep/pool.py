"""Calls on a client's workers that never block the client."""

import asyncio
import pickle
import queue
import sys
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from distributed import Client

from spinsweep.errors import InputError, RunError
from spinsweep.sweep import worker


class LostScheduler(RunError):
    pass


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
