"""Runs a sweep: feeds the plan to Dask through a bounded window, and stores what comes back."""

import os
import threading
import time
from collections import deque
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import psutil
from dask.system import CPU_COUNT
from distributed import Client

from spinsweep.chains import cost
from spinsweep.chains.chain import Chain
from spinsweep.chains.driver import Outcome
from spinsweep.errors import InputError, Interrupted, RunError
from spinsweep.signals import stop_request
from spinsweep.store.table import Table
from spinsweep.store.writer import Writer
from spinsweep.sweep import worker
from spinsweep.sweep.cluster import connect
from spinsweep.sweep.ledger import Ledger
from spinsweep.sweep.planner import Plan, plan
from spinsweep.sweep.pool import LostScheduler, Pool
from spinsweep.sweep.progress import Meter
from spinsweep.sweep.spec import Sweep
from spinsweep.sweep.stored import stored_table

if TYPE_CHECKING:
    import xarray as xr

Name = str | os.PathLike[str]

SEGMENT_SECONDS = 30.0  # between the checkpoints of a long chain
DRAIN_SECONDS = 1.0  # that an interrupted run waits for checkpoints
LEAST_WINDOW = 8
MOST_SPLITS = 64  # of failed tasks, in search of the chains to blame


def run(
    sweep: Sweep | Name,
    store: Name | None = None,
    client: Client | Name | None = None,
    *,
    workers: int | None = None,
    progress: bool = True,
) -> "xr.Dataset":
    """Run the chains of a sweep, or sweep file, that `store` lacks, and return the store as `open` does.

    With no store the results stay in memory. `client` is a `distributed.Client`, or a scheduler's
    address or file; without one, `workers` threads of this process do the work, by default one a core.
    """
    table = fill(sweep, store, client, workers, progress)
    from spinsweep.store.grid import open  # xarray is slow to import, and a run does not need it

    return open(table)


def fill(
    sweep: Sweep | Name,
    store: Name | None,
    client: Client | Name | None,
    workers: int | None,
    progress: bool,
) -> Table:
    """`run`, short of opening the result."""
    if not isinstance(sweep, Sweep | str | os.PathLike):
        raise InputError(f"run needs a Sweep or the path of a sweep file, not {type(sweep).__name__}")
    sweep = sweep if isinstance(sweep, Sweep) else Sweep.from_file(sweep)
    before = stored_table(store)
    todo = plan(sweep, before)
    if client is None:
        todo.check_memory()
        room = max(1, psutil.virtual_memory().total // max(todo.memory, 1))
        workers = min(CPU_COUNT, room) if workers is None else workers
    meter = Meter(todo.points, todo.seconds, progress)
    with connect(client, workers) as connected, meter, closing(Session(connected, meter)) as session:
        if client is not None:
            todo.check_memory(session.pool.memory)
        with stop_request() as stop, Writer(store) as writer:
            if len(writer.table) != (0 if before is None else len(before)):  # another run got in first
                todo = plan(sweep, writer.table)
            _describe(writer, todo)
            session.run(todo, Ledger(writer, todo), stop)
    session.conclude(store, stop.is_set())
    return writer.table


def _describe(writer: Writer, todo: Plan) -> None:
    """Store what is needed to understand the rows without the sweep's files."""
    if todo.missing:
        writer.add_sweep(todo.sweep.to_dict())
        for model in todo.sweep.graphs.values():
            writer.add_graph(model.digest, model)


class Session:
    """One pass through a plan. A task that runs out of time comes back as checkpoints, and goes out again."""

    def __init__(self, client: Client, meter: Meter) -> None:
        self.meter, self.pool = meter, Pool(client, self._hear)
        self._bundles: list[list[Chain]] = []  # by task number; emptied as they finish
        self._waiting: deque[int] = deque()
        self._failures: list[tuple[list[Chain], BaseException]] = []
        self._splits = 0

    def run(self, todo: Plan, ledger: Ledger, stop: threading.Event) -> None:
        self._todo, self._ledger = todo, ledger
        for bundle in todo.bundles(max(self.pool.cores, 1)):
            self._enqueue(bundle)
        with suppress(LostScheduler):
            while (self._waiting or self.pool.busy) and not stop.is_set():
                self._submit()
                self.meter.show(self.pool.cores)
                ledger.commit()
                self._receive()
            if self.pool.busy:
                self._drain()
        ledger.commit(now=True)

    def close(self) -> None:
        self.pool.close()

    def conclude(self, store: Name | None, interrupted: bool) -> None:
        """Raise unless every chain was run, and nobody asked to stop."""
        resume = f"the work so far is saved in {store}; run the same sweep again to resume"
        resume = resume if store else "there is no store, so nothing was kept"
        if interrupted:
            raise Interrupted(resume)
        if any(self._bundles):
            raise RunError(f"lost the Dask scheduler; {resume}")
        if count := sum(len(chains) for chains, _ in self._failures):
            lines = [f"\n  {chains[0]}: {type(why).__name__}: {why}" for chains, why in self._failures[:5]]
            raise RunError(f"{count:,} chain{'s' * (count > 1)} kept failing; {resume}{''.join(lines)}")

    def _enqueue(self, chains: list[Chain]) -> None:
        self._waiting.append(len(self._bundles))
        self._bundles.append(chains)

    def _submit(self) -> None:
        """Keep more tasks out than there are cores, which also tells an adaptive cluster to grow."""
        while self._waiting and self.pool.busy < max(3 * self.pool.cores, LEAST_WINDOW):
            task = self._waiting.popleft()
            chains = self._bundles[task]
            self.meter.start(task, self._todo.cost(chains))
            job = chains, self._todo.sweep.budget, self._ledger.saved(chains)
            self.pool.submit(task, worker.segment, self.pool.run, task, SEGMENT_SECONDS, *job)

    def _receive(self) -> None:
        if (ended := self.pool.take(timeout=0.05)) is None:
            return
        task, outcome = ended
        chains = self._bundles[task]
        if not isinstance(outcome, Outcome):
            self._fail(task, outcome)
            return
        self._ledger.keep(outcome)
        finished = set(outcome.finished)
        self._bundles[task] = left = [chain for chain in chains if chain.id not in finished]
        work = self._todo.cost(chains[:1]) * len(finished)
        self.meter.finish(task, len(finished) * len(chains[0].temperatures), work, whole=not left)
        if left:
            self._waiting.appendleft(task)

    def _fail(self, task: int, error: BaseException) -> None:
        """Try the halves of a failed bundle apart, so that one bad chain does not take others with it."""
        chains, self._bundles[task] = self._bundles[task], []
        self.meter.finish(task, 0, 0.0, whole=True)
        if len(chains) > 1 and self._splits < MOST_SPLITS:
            self._splits += 1
            self._enqueue(chains[: len(chains) // 2])
            self._enqueue(chains[len(chains) // 2 :])
        else:
            self._failures.append((chains, error))

    def _drain(self) -> None:
        self.pool.stop()
        deadline = time.monotonic() + DRAIN_SECONDS
        self._ledger.commit(now=True)
        while self.pool.busy and (time.monotonic() < deadline or self.pool.ready):
            self._receive()

    def _hear(self, message: Any) -> None:
        if message == worker.COMPILING:
            self.meter.say(message)
        elif chains := self._bundles[message[0]]:
            self.meter.advance(message[0], message[1] * cost.sweep_seconds(chains[0].recipe))
