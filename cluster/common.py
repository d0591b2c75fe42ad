"""What the recipes share: their options, their keys, and running a sweep on their cluster."""

import argparse
import json
import logging
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from distributed import Client, LocalCluster, Security

from spinsweep import InputError, RunError, Sweep
from spinsweep.cli import exit_after
from spinsweep.cli.running import run_sweep
from spinsweep.sweep.stored import stored_table

WORKER = Path(__file__).with_name("worker.py").read_text("utf-8")
NO_WEB = "127.0.0.1:0"  # Dask always opens an HTTP port, which TLS does not cover


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("sweep", help="the sweep file")
    options.add_argument("-o", "--output", metavar="STORE", help="the store; by default SWEEP.zarr here")
    return options


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main(options: argparse.ArgumentParser, cluster: Callable[..., AbstractContextManager[Any]]) -> NoReturn:
    """Act as `spinsweep run`, on a cluster that is made from the other options and lasts for the run."""

    def command() -> None:
        keys = vars(options.parse_args())
        sweep = keys.pop("sweep")
        store = keys.pop("output") or f"{Path(sweep).stem}.zarr"
        Sweep.from_file(sweep), stored_table(store)  # refuse bad input before starting anything
        with cluster(**keys) as running, Client(running) as client:
            run_sweep(sweep, store, None, client, figure=True)

    exit_after(command)


def new_keys() -> Security:
    """A certificate and key for this cluster alone. Both ends of every connection must hold them."""
    try:
        return Security.temporary()
    except ImportError:
        raise RunError('TLS needs the extra "cluster": pip install ".[cluster]"') from None


@contextmanager
def piped_cluster(host: str, commands: list[list[str]], threads: int | None) -> Iterator[LocalCluster]:
    """A scheduler on `host`, and a worker for each command. A command must run `python -c WORKER`."""
    keys = new_keys()
    with ExitStack() as stack:
        try:
            cluster = LocalCluster(
                n_workers=0,
                host=host,
                security=keys,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": NO_WEB},
                silence_logs=logging.CRITICAL,
            )
        except (OSError, RuntimeError) as error:
            raise InputError(f"cannot listen on {host}: {error.__cause__ or error}") from None
        stack.enter_context(cluster)
        settings = {"scheduler": cluster.scheduler_address, "threads": threads, "web": NO_WEB}
        settings |= {"certificate": keys.tls_worker_cert, "key": keys.tls_worker_key}
        workers = [stack.enter_context(_worker(command, settings)) for command in commands]
        for command, worker in zip(commands, workers, strict=True):
            if not any(line.strip() == b"joined" for line in worker.stdout):
                raise RunError(f"this command did not start a worker: {' '.join(command[:-1])} ...")
        yield cluster


@contextmanager
def _worker(command: list[str], settings: dict[str, Any]) -> Iterator[Any]:
    # In a session of its own, so that Ctrl-C reaches only the client, which then collects checkpoints.
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(settings).encode() + b"\n")
            yield process
        finally:
            process.terminate()
