"""Wolff's single-cluster update, for couplings of any sign and size and for any fields."""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels import rng
from spinsweep.kernels.graph import Neighbours
from spinsweep.kernels.jit import inline
from spinsweep.kernels.rules import METROPOLIS, boltzmann, exp2, probability, slope
from spinsweep.kernels.simd import Pointer, Static, convert, load, row, static, store, where
from spinsweep.kernels.walkers import Seats, Walkers, aligned

SETTLING_SWEEPS = 16  # a rung is tuned for at least this long
_MEMORY = 63 / 64
_SIXTEEN = static(16)


class Wolff(NamedTuple):
    """Grow clusters of about N spins in all, and flip each unless the fields refuse it.

    Stopping once N spins have flipped favours the states that follow a large cluster. So that rule
    only serves while `tuning`, to learn how many clusters make a sweep; then the number is frozen.
    """

    walkers: Walkers
    seats: Seats
    start: np.ndarray
    neighbour: np.ndarray
    degree: Static  # of a ferromagnet with one coupling, whose lists are padded to that length; else 0
    couplings: np.ndarray  # float32 (model, bond), padded to a multiple of 16
    fields: np.ndarray  # (model, site); empty when there are none
    limits: np.ndarray  # int32 (walker, bond): 2^31 sign(J) (1 - exp(-2 |J| / T))
    tabulated: np.ndarray  # the temperature that each walker's limits hold for
    tuning: np.ndarray  # by rung
    history: np.ndarray  # (rung, 3): fading sums of clusters and of their sizes; sweeps tuned
    queue: np.ndarray
    signs: np.ndarray
    pool: np.ndarray  # int32 random numbers below 2^31

    def run(self) -> None:
        for seat in range(len(self.seats.walkers)):
            for replica in range(self.seats.walkers.shape[1]):
                w = self.seats.walkers[seat, replica]
                if self.tabulated[w] != self.walkers.temperature[w]:
                    _tabulate(self, w)
                _sweep(self, w, self.seats.rung[seat])


@inline
def _tabulate(self: Wolff, w: int) -> None:
    self.tabulated[w] = temperature = self.walkers.temperature[w]
    couplings, limits = row(self.couplings, self.walkers.model[w]), row(self.limits, w)
    for k in range(0, self.couplings.shape[1], 16):
        coupling = load(couplings, k, _SIXTEEN)
        chance = min(1.0 - exp2(max(coupling, 0.0 - coupling) * slope(temperature)), 1 - 2.0**-24)
        store(limits, k, convert(where(coupling < 0, 0.0 - chance, chance) * 2.0**31, np.int32))


@inline
def _sweep(self: Wolff, w: int, rung: int) -> None:
    walkers, history = self.walkers, row(self.history, rung)
    generator, sites = row(walkers.generators, w), walkers.sites
    tuning = self.tuning[rung] or history[2] < SETTLING_SWEEPS
    wanted = 0 if tuning else rng.about(sites * history[0] / history[1], generator)
    clusters, grown, flipped, used = 0, 0, 0, len(self.pool)
    while grown < sites if tuning else clusters < wanted:
        size, used = _grow(self, w, int(rng.uniform(generator) * sites), used)
        flipped += size * _flip(self, w, size)
        clusters, grown = clusters + 1, grown + size
    if tuning:
        history[0], history[1] = history[0] * _MEMORY + clusters, history[1] * _MEMORY + grown
        history[2] += 1
    walkers.moves[w, 0] += flipped
    walkers.moves[w, 1] += grown


@inline
def _grow(self: Wolff, w: int, seed: int, used: int) -> tuple[int, int]:
    """List a cluster in `queue`, with no branch on chance. Its spins become 0, which no bond accepts."""
    spins, limits, degree = row(self.walkers.spins, w), row(self.limits, w), len(self.degree)
    queue, signs, pool = row(self.queue, 0), row(self.signs, 0), row(self.pool, 0)
    start, neighbour = row(self.start, 0), row(self.neighbour, 0)
    queue[0], signs[0], spins[seed] = seed, spins[seed], 0
    head, tail, shared = 0, 1, limits[0] * signs[0]
    while head < tail:
        i = np.int64(queue[head])
        first = i * degree if degree else np.int64(start[i])
        bonds = degree if degree else np.int64(start[i + 1]) - first
        if used + bonds > len(self.pool):
            used = _refill(row(self.walkers.generators, w), pool, len(self.pool))
        sign = signs[head]
        for k in range(bonds):
            j = neighbour[first + k]
            spin = spins[j]
            joins = np.int64((shared if degree else limits[first + k] * sign) * spin > pool[used + k])
            spins[j], queue[tail] = spin & (joins - 1), j
            if not degree:
                signs[tail] = spin
            tail += joins
        head, used = head + 1, used + bonds
    return tail, used


@inline
def _refill(generator: Pointer, pool: Pointer, size: int) -> int:
    rng.fill(generator, pool, 4 * size)
    for k in range(0, size, 16):
        store(pool, k, load(pool, k, _SIXTEEN) >> 1)
    return 0


@inline
def _flip(self: Wolff, w: int, size: int) -> bool:
    walkers, queue, signs = self.walkers, row(self.queue, 0), row(self.signs, 0)
    spins, fields, step = (
        row(walkers.spins, w),
        row(self.fields, walkers.model[w]),
        0 if len(self.degree) else 1,
    )
    accepted = True
    if walkers.field[w] or self.fields.size:
        zeeman = 0.0
        for k in range(size):
            zeeman += signs[k * step] * (walkers.field[w] + (fields[queue[k]] if self.fields.size else 0.0))
        chance = probability(METROPOLIS, boltzmann(2 * zeeman, walkers.temperature[w]))
        accepted = rng.uniform(row(walkers.generators, w)) < chance
    turn, first = -1 if accepted else 1, signs[0]
    for k in range(size):
        spins[queue[k]] = turn * (signs[k] if step else first)
    return accepted


def wolff(
    walkers: Walkers,
    seats: Seats,
    lists: Neighbours,
    couplings: np.ndarray,
    fields: np.ndarray,
    tuning: np.ndarray,
    history: np.ndarray,
) -> Wolff:
    """The step for these walkers, given each model's couplings by edge."""
    sites, degrees, neighbour = walkers.sites, np.diff(lists.start), lists.site
    most, degree = int(degrees.max()), 0
    if couplings.size and not fields.size and most <= 6 and 0 < couplings.min() == couplings.max():
        degree, couplings = most, couplings[:, :1]
        neighbour = np.repeat(np.arange(sites, dtype=np.uint32), degree)  # a site never joins itself
        neighbour[(np.arange(degree) < degrees[:, None]).ravel()] = lists.site
    else:
        couplings = couplings[:, lists.edge]
    couplings = np.pad(couplings.astype(np.float32), [(0, 0), (0, -couplings.shape[1] % 16)])
    return Wolff(
        *(walkers, seats, lists.start, neighbour, static(degree), np.ascontiguousarray(couplings), fields),
        limits=np.zeros((len(walkers.spins), couplings.shape[1]), np.int32),
        tabulated=np.zeros(len(walkers.spins)),
        tuning=tuning,
        history=history,
        queue=np.zeros(sites + 1, np.uint32),
        signs=np.zeros(sites + 1, np.int8),
        pool=aligned((max(min(sites, 1024), most) // 16 * 16 + 16,), np.int32),
    )
