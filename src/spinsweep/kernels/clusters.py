"""Splits a graph into clusters, sixteen bonds at a time, and gives each cluster one coin.

Bonds are grouped into *strips*: the bonds (j + k, i + k) for k below 16, with j < i. On a lattice
nearly every strip is full. A cluster is a tree in which each site's parent comes before it.
"""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels import rng
from spinsweep.kernels.jit import inline
from spinsweep.kernels.simd import (
    Pointer,
    Vector,
    ahead,
    load,
    lowest_bit,
    row,
    static,
    store,
    to_bits,
    where,
)
from spinsweep.kernels.walkers import SLACK, aligned

STRIP = static(16)
_STEPS = np.arange(16, dtype=np.uint32)


class Strips(NamedTuple):
    ends: np.ndarray  # uint32 (strip, 2): j and i
    place: np.ndarray  # for each edge, 16 strip + k


def strips(sites: int, edges: np.ndarray) -> Strips:
    """The longest bonds come first: they can be joined without waiting for the strip before."""
    low = np.minimum(edges[:, 0], edges[:, 1]).astype(np.int64)
    key = (sites - np.abs(edges[:, 0] - edges[:, 1]).astype(np.int64)) << 32 | low & ~15
    ordered = np.sort(key, kind="stable")
    keys = ordered[np.flatnonzero(np.diff(ordered, prepend=-1))]
    ends = np.stack([keys & 0xFFFFFFFF, (keys & 0xFFFFFFFF) + sites - (keys >> 32)], 1)
    return Strips(ends.astype(np.uint32), 16 * np.searchsorted(keys, key) + (low & 15))


class Forest(NamedTuple):
    ends: np.ndarray
    couplings: np.ndarray  # float32 (model, 16 strip + k); 0 where there is no bond
    parent: np.ndarray
    pending: np.ndarray  # uint16: for each strip, the open bonds that are still to be joined
    coins: np.ndarray  # int8: negative where a site flips


def forest(sites: int, layout: Strips, couplings: np.ndarray) -> Forest:
    table = aligned((len(couplings), 16 * len(layout.ends)), np.float32)
    for out, values in zip(table, couplings, strict=True):
        out[:] = np.bincount(layout.place, values, len(out))
    pending = np.zeros(len(layout.ends) // 4 * 4 + 4, np.uint16)
    return Forest(
        layout.ends, table, aligned((sites + SLACK,), np.uint32), pending, aligned((sites + SLACK,), np.int8)
    )


@inline
def plant(trees: Forest, sites: int) -> None:
    """Make every site a cluster of its own."""
    parent = row(trees.parent, 0)
    for i in range(sites + 16):
        parent[i] = i


@inline
def join(trees: Forest, strip: int, opened: Vector) -> None:
    """Join the open bonds of a strip whose later end is still a root, and note the others."""
    parent, ends = row(trees.parent, 0), row(trees.ends, strip)
    earlier, later = load(parent, ends[0], STRIP), load(parent, ends[1], STRIP)
    own = load(row(_STEPS, 0), 0, STRIP) + ends[1]
    store(parent, ends[1], where(opened & (later == own), earlier, later))
    row(trees.pending, 0)[strip] = to_bits(opened & (later != own) & (later != earlier))


@inline
def _root(parent: Pointer, site: int) -> int:
    """Three hops are taken blindly, since a mispredicted branch costs more than they do."""
    root = parent[parent[parent[site]]]
    while parent[root] != root:
        parent[root] = parent[parent[root]]
        root = parent[root]
    return root


@inline
def finish(trees: Forest) -> None:
    """Join the bonds that `join` left."""
    parent, pending = row(trees.parent, 0), ahead(row(trees.pending, 0), 0, np.uint64)
    for word in range(len(trees.pending) >> 2):
        bits = pending[word]
        while bits:
            k = lowest_bit(bits)
            bits &= bits - np.uint64(1)
            ends = row(trees.ends, 4 * word + (k >> 4))
            j, i = ends[0] + (k & 15), ends[1] + (k & 15)
            a, b = _root(parent, j), _root(parent, i)
            parent[max(a, b)] = parent[i] = parent[j] = min(a, b)


@inline
def toss(trees: Forest, sites: int, generator: Pointer) -> None:
    """Give each cluster a fair coin."""
    rng.fill(generator, row(trees.coins, 0), sites)
    inherit(trees, sites)


@inline
def inherit(trees: Forest, sites: int) -> None:
    """Give each site the coin of its root."""
    parent, coins = row(trees.parent, 0), row(trees.coins, 0)
    for i in range(sites):
        coins[i] = coins[parent[i]]
