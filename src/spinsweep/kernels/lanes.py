"""Single-spin updates on any graph, with one walker in each lane of a vector.

Lanes may differ in temperature, field and couplings, and each has its own generator. A walker does
the same arithmetic at any width, so its result does not depend on its companions.
"""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels import rng
from spinsweep.kernels.graph import Neighbours, span
from spinsweep.kernels.jit import inline
from spinsweep.kernels.rules import affordable
from spinsweep.kernels.simd import (
    Pointer,
    Static,
    Vector,
    ahead,
    convert,
    flipped,
    fma,
    load,
    prefetch,
    row,
    scratch,
    signed,
    splat,
    static,
    store,
    view,
)
from spinsweep.kernels.walkers import Walkers, aligned

# Forms of a table: one model for all lanes, any models, two in each group, or one value for every bond.
SHARED, BY_LANE, PAIRED, CONSTANT = range(4)
_FRESH = np.zeros(0, np.float32)
AHEAD = 16  # random sites that are on their way from memory
TILE = 512  # random numbers drawn at a time
_ONE, _FOUR, _MANY, _TILE = map(static, (1, 4, 16, TILE))


class Lanes(NamedTuple):
    spins: np.ndarray  # (group, site, lane): float32, or int16 beside couplings of that type
    width: Static

    def read(self, walker: int, out: Pointer) -> None:
        n = len(self.width)
        spins, lane = row(self.spins, walker // n), walker % n
        for i in range(self.spins.shape[1]):
            out[i] = np.int8(spins[i * n + lane])

    def write(self, walker: int, source: Pointer) -> None:
        n = len(self.width)
        spins, lane = row(self.spins, walker // n), walker % n
        for i in range(self.spins.shape[1]):
            spins[i * n + lane] = source[i]


def lanes(walkers: int, sites: int, width: int, dtype: type = np.float32) -> Lanes:
    return Lanes(aligned((-(-walkers // width), sites, width), dtype), static(width))


class Terms(NamedTuple):
    """The couplings and site fields, in neighbour lists."""

    lists: Neighbours
    couplings: np.ndarray  # by entry of the lists, as `by_lane` lays them out
    fields: np.ndarray  # likewise by site; empty when there are none
    form: Static


def by_lane(table: np.ndarray, model: np.ndarray, width: int, dtype: type) -> tuple[np.ndarray, Static]:
    """Lay out the rows of `table` for the walkers that use them, as compactly as they allow."""
    if len(table) == 1:
        return table.astype(dtype).reshape(1, -1, 1), static(SHARED)
    users = np.pad(model, (0, -len(model) % width), "edge").reshape(-1, width)
    first, last = users[:, :1], users[:, -1:]
    if ((users == first) | (users == last)).all():
        # A mask of the lanes that take the last model; then its values, exclusive-or the first's.
        bits = table.astype(dtype).view(f"i{np.dtype(dtype).itemsize}")
        pairs = np.stack([bits[first[:, 0]], bits[first[:, 0]] ^ bits[last[:, 0]]], 2).reshape(len(users), -1)
        masks = -(users != first).astype(bits.dtype)[:, : width * bool(table.size)]
        return np.hstack([masks, pairs]).view(dtype)[..., None].copy(), static(PAIRED)
    out = aligned((len(users), table.shape[1], width), dtype)
    for group, members in zip(out, users, strict=True):
        group[:] = table[members].T
    return out, static(BY_LANE)


@inline
def _term(table: np.ndarray, form: Static, group: int, k: int, width: Static) -> Vector:
    n = len(width)
    if len(form) == SHARED or len(form) == CONSTANT:
        return splat(row(table, 0)[k], width)
    values = row(table, group)
    if len(form) == BY_LANE:
        return load(values, k * n, width)
    first, change = splat(values[n + 2 * k], width), splat(values[n + 2 * k + 1], width)
    mask = view(load(values, 0, width), np.uint16)
    return view(view(first, np.uint16) ^ (view(change, np.uint16) & mask), table.dtype)


@inline
def _members(walkers: Walkers, group: int, width: Static) -> tuple[int, int]:
    """The first walker of a group, and how many of its lanes are in use."""
    first = group * len(width)
    return first, min(len(width), len(walkers.spins) - first)


class LaneSweep(NamedTuple):
    """Try to flip each site of `order` in turn or, if it is empty, as many sites drawn at random."""

    walkers: Walkers
    layout: Lanes
    terms: Terms
    order: np.ndarray  # the lists of `terms` follow it
    rule: int
    recycled: np.ndarray = _FRESH  # `affordable` costs to reuse: for searching, never for sampling

    def run(self) -> None:
        walkers, width = self.walkers, self.layout.width
        n, streams, given = len(width), scratch(np.uint32, _FOUR, width), scratch(np.float32, _FOUR, width)
        for group in range(len(self.layout.spins)):
            first, used = _members(walkers, group, width)
            for lane in range(n):
                walker = first + min(lane, used - 1)
                stream = ahead(row(walkers.generators, walker), rng.NARROW, np.uint32)
                for k in range(4):
                    streams[k * n + lane] = stream[k]
                given[lane] = min(max(walkers.temperature[walker] / 2, 1e-30), 1e30)
                given[n + lane] = walkers.field[walker]
            attempts = len(self.order) or rng.about(walkers.sites, row(walkers.generators, first))
            store(given, 2 * n, convert(_flip_sites(self, group, attempts, streams, given), np.float32))
            for lane in range(used):
                stream = ahead(row(walkers.generators, first + lane), rng.NARROW, np.uint32)
                for k in range(4):
                    stream[k] = streams[k * n + lane]
                walkers.moves[first + lane, 0] += given[2 * n + lane]
                walkers.moves[first + lane, 1] += attempts


@inline
def _flip_sites(self: LaneSweep, group: int, attempts: int, streams: Pointer, given: Pointer) -> Vector:
    """A tile's random numbers are drawn, turned into energies, and spent, in three short loops."""
    terms, width, spins = self.terms, self.layout.width, row(self.layout.spins, group)
    n, flips = len(width), splat(np.int32(0), width)
    bits, chosen = scratch(np.uint32, _TILE, _ONE), scratch(np.uint32, _TILE, _ONE)
    budgets, half_temperature, uniform = (
        ahead(bits, 0, np.float32),
        load(given, 0, width),
        load(given, n, width),
    )
    for done in range(0, attempts, TILE // n):
        count, order = min(TILE // n, attempts - done), row(self.order, done)
        if n == 1 and len(self.order) == 0:
            _draw(streams, width, chosen, count)
            for t in range(count):
                chosen[t] = signed(chosen[t]) * self.walkers.sites >> 32
            order = chosen
        if len(self.recycled):
            budgets = row(
                self.recycled, int(rng.uniform(row(self.walkers.generators, 0)) * (len(self.recycled) - TILE))
            )
        else:
            _draw(streams, width, bits, count)
            for k in range(0, count * n, len(_MANY)):
                store(budgets, k, affordable(self.rule, load(bits, k, _MANY)))
        for t in range(count):
            i, field = signed(order[t]), uniform
            if terms.fields.size:
                field += _term(terms.fields, terms.form, group, i, width)
            listed = done + t
            if n == 1 and len(self.order) == 0:
                listed = i
                _fetch_ahead(terms, group, spins, signed(order[min(t + AHEAD, count - 1)]))
            field += convert(_bond_field(terms, group, spins, listed, width), np.float32)
            spin = load(spins, i * n, width)
            flip = convert(spin, np.float32) * field < load(budgets, t * n, width) * half_temperature
            store(spins, i * n, flipped(flip, spin))
            flips -= convert(flip, np.int32)
    return flips


@inline
def _fetch_ahead(terms: Terms, group: int, spins: Pointer, site: int) -> None:
    """Random sites of a large model miss the cache."""
    first, _ = span(terms.lists, site)
    prefetch(row(terms.lists.site, 0), first)
    prefetch(row(terms.couplings, group if len(terms.form) == BY_LANE else 0), first)
    prefetch(spins, site)


@inline
def _draw(streams: Pointer, width: Static, out: Pointer, count: int) -> None:
    state = rng.restore(streams, width)
    for t in range(count):
        bits, state = rng.draw(state, rng.SFC32)
        store(out, t * len(width), bits)
    rng.save(streams, width, state)


@inline
def _bond_field(terms: Terms, group: int, spins: Pointer, listed: int, width: Static) -> Vector:
    """The sum of J s over one list of neighbours, in the type of the couplings."""
    (first, bonds), neighbour, dtype = (
        span(terms.lists, listed),
        row(terms.lists.site, 0),
        terms.couplings.dtype,
    )
    field = convert(splat(np.int8(0), width), dtype)
    for k in range(bonds):
        other = convert(load(spins, neighbour[first + k] * len(width), width), dtype)
        if len(terms.form) == CONSTANT:
            field += other
        else:
            field = fma(other, _term(terms.couplings, terms.form, group, first + k, width), field)
    return field * row(terms.couplings, 0)[0] if len(terms.form) == CONSTANT else field


class LaneMeasure(NamedTuple):
    """Energy and magnetisation in float64, from terms that list each bond once."""

    walkers: Walkers
    layout: Lanes
    terms: Terms
    offset: np.ndarray  # each model's constant energy

    def run(self) -> None:
        walkers, terms, width = self.walkers, self.terms, self.layout.width
        n, sums = len(width), scratch(np.float64, _FOUR, width)
        for group in range(len(self.layout.spins)):
            spins = row(self.layout.spins, group)
            binding, down = splat(0.0, width), splat(np.int32(0), width)
            for i in range(walkers.sites):
                field = _bond_field(terms, group, spins, i, width)
                if terms.fields.size:
                    field += _term(terms.fields, terms.form, group, i, width)
                spin = load(spins, i * n, width)
                binding, down = (
                    fma(convert(spin, np.float64), field, binding),
                    down - convert(spin < 0, np.int32),
                )
            store(sums, 0, binding)
            store(sums, n, convert(down, np.float64))
            first, used = _members(walkers, group, width)
            for w in range(first, first + used):
                walkers.magnetisation[w] = m = walkers.sites - 2 * sums[n + w - first]
                walkers.energy[w] = self.offset[walkers.model[w]] - sums[w - first] - walkers.field[w] * m
