"""Independent searches of growing length, run here or on Dask workers, and the best that they find."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spinsweep.errors import RunError
from spinsweep.search.methods import METHODS, Effort
from spinsweep.search.problem import Problem

if TYPE_CHECKING:
    from spinsweep.sweep.pool import Pool

FIRST_SWEEPS = 600.0  # in a round of the first search; fewer would leave Python most of the work
GROWTH = 1.4  # in sweeps a round, from one search to the next
ROUNDS = 6  # that a search is allowed under a limit on sweeps, and is sized for under a limit on time
PATIENCE = 3  # rounds without gain that end a timed search; large problems get more
LONGEST = 10**7  # sweeps in a round


class Search(NamedTuple):
    number: int
    sweeps: int  # in each round
    rounds: int | None  # or, for None, for as long as they gain
    seconds: float


class Finding(NamedTuple):
    number: int
    spins: np.ndarray
    history: list[tuple[float, float]]  # seconds into the search, and the energy from then on
    seconds: float


@dataclass(frozen=True)
class Job:
    problem: Problem
    method: str
    schedule: np.ndarray | None
    seed: int
    target: float  # an energy that is low enough

    def run(self, search: Search, stopped: Callable[[], bool]) -> Finding:
        began, history, idle = time.monotonic(), [(0.0, math.inf)], 0

        def stop() -> bool:
            return stopped() or time.monotonic() - began > search.seconds

        patience = PATIENCE + self.problem.sites // 2000
        effort = Effort(search.sweeps, self.schedule, np.random.default_rng([self.seed, search.number]), stop)
        for done, (energy, spins) in enumerate(METHODS[self.method](self.problem, effort), 1):
            idle += 1
            if energy < history[-1][1] - self.problem.tolerance:
                best, idle = spins, 0
                history.append((time.monotonic() - began, energy))
            if (
                energy <= self.target
                or stop()
                or (done >= search.rounds if search.rounds else idle >= patience)
            ):
                break
        return Finding(search.number, best, history[1:], time.monotonic() - began)

    def searches(self, sweeps: int | None, deadline: float) -> Iterator[Search]:
        """Under a limit on sweeps alone they depend on nothing else, so the answer is reproducible."""
        given = len(self.schedule) if self.schedule is not None and self.method == "annealing" else 0
        length, span = FIRST_SWEEPS, deadline - time.monotonic()
        for number in count():
            left = deadline - time.monotonic()
            if (left <= 0 and number) or sweeps == 0:
                return
            fits = min(left, span / 4) / ROUNDS / self.problem.sweep_seconds
            each, rounds = given or int(min(length, LONGEST, max(fits, 16), sweeps or LONGEST)), None
            if sweeps is not None:
                rounds = min(max(sweeps // each, 1), ROUNDS)
                sweeps = max(sweeps - rounds * each, 0)
            yield Search(number, each, rounds, left)
            length = min(length * GROWTH, LONGEST)


@dataclass
class Evidence:
    """What the searches have found so far."""

    tolerance: float
    began: float
    best: Finding | None = None
    energies: list[float] = field(default_factory=list)  # of each search
    history: list[tuple[float, float]] = field(default_factory=list)

    @property
    def energy(self) -> float:
        return min(self.energies, default=math.inf)

    @property
    def hits(self) -> int:
        return int((np.array(self.energies) <= self.energy + self.tolerance).sum())

    def add(self, finding: Finding) -> None:
        """Of equal energies the earliest search's wins, in whatever order they end."""
        energy, start = finding.history[-1][1], time.monotonic() - self.began - finding.seconds
        if self.best is None or (energy, finding.number) < (self.energy, self.best.number):
            self.best = finding
        self.energies.append(energy)
        self.history += [(start + seconds, value) for seconds, value in finding.history]


def _on_worker(run: str, job: Job, search: Search) -> Finding:
    from spinsweep.sweep import worker

    with worker.announcing_compiles(run):
        return job.run(search, lambda: run in worker.stopped)


def run_here(job: Job, searches: Iterator[Search], evidence: Evidence, enough: Callable[[], bool]) -> None:
    for search in searches:
        evidence.add(job.run(search, enough))
        if enough():
            return


def run_on(
    pool: "Pool", job: Job, searches: Iterator[Search], evidence: Evidence, enough: Callable[[], bool]
) -> None:
    """Keep one search on each core. Once there is enough, the others have a second to hand in theirs."""
    give_up = math.inf
    while time.monotonic() < give_up:
        while give_up == math.inf and pool.busy < max(pool.cores, 1) and (search := next(searches, None)):
            pool.submit(None, _on_worker, pool.run, job, search)
        if not pool.busy:
            return
        if (ended := pool.take(timeout=0.02)) is not None:
            if not isinstance(ended[1], Finding):
                raise RunError(f"a search kept failing: {type(ended[1]).__name__}: {ended[1]}")
            evidence.add(ended[1])
        if give_up == math.inf and enough():
            pool.stop()
            give_up = time.monotonic() + 1
