"""Reaching Dask: the in-process cluster, or a scheduler elsewhere."""

import json
import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from spinsweep.errors import InputError, RunError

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
