"""Splits a graph into clusters, sixteen bonds at a time, and gives each cluster one coin.

A cluster is a tree in which each site's parent comes before it.
"""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels import rng
from spinsweep.kernels.jit import inline
from spinsweep.kernels.simd import (
    Pointer,
    ahead,
    load,
    load_whole,
    lowest_bit,
    row,
    steps,
    store,
    to_bits,
    view,
    where,
)
from spinsweep.kernels.strips import STRIP, Strips
from spinsweep.kernels.walkers import SLACK, aligned

PLACES = 4


class Forest(NamedTuple):
    """Masks have a bit for each place of each strip, and are padded to whole vectors."""

    ends: np.ndarray
    present: np.ndarray  # uint16 (model, strip): the bonds whose coupling is not 0
    parent: np.ndarray
    pending: np.ndarray  # uint16: for each strip, the open bonds that are still to be joined
    pairs: np.ndarray  # room for their ends
    coins: np.ndarray  # int8: negative where a site flips


def forest(sites: int, layout: Strips, couplings: np.ndarray) -> Forest:
    """Room for clusters, given each model's couplings by place."""
    present = masks(couplings != 0)
    return Forest(
        layout.ends,
        present,
        parent=aligned((sites + SLACK,), np.uint32),
        pending=aligned(present.shape[1:], np.uint16),
        pairs=np.zeros(2 * len(layout.place) + 2, np.uint32),
        coins=aligned((sites + SLACK,), np.int8),
    )


def masks(chosen: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(chosen, [(0, 0), (0, -chosen.shape[1] % 512)]), 1, "little").view(np.uint16)


@inline
def plant(trees: Forest, sites: int) -> None:
    """Make every site a cluster of its own."""
    parent = row(trees.parent, 0)
    for i in range(sites + 16):
        parent[i] = i


@inline
def join(trees: Forest, strip: int, bonds: int) -> None:
    """Join the open bonds of a strip whose later end is still a root, and note the others."""
    parent, ends = row(trees.parent, 0), row(trees.ends, strip)
    earlier, later = load(parent, ends[0], STRIP), load_whole(parent, ends[1], STRIP)
    roots = later == view(steps(STRIP), np.uint32) + ends[1]
    opened = (1 << steps(STRIP)) & bonds != 0
    store(parent, ends[1], where(opened & roots, earlier, later))
    row(trees.pending, 0)[strip] = bonds & ~to_bits(roots | (later == earlier))


@inline
def _root(parent: Pointer, site: int) -> int:
    """Two hops are taken blindly, since a mispredicted branch costs more than they do."""
    root = parent[parent[site]]
    while parent[root] != root:
        parent[root] = parent[parent[root]]
        root = parent[root]
    return root


@inline
def finish(trees: Forest) -> None:
    """Join the bonds that `join` left, from distant places in turn, so that none waits for the last."""
    parent, pairs, count = row(trees.parent, 0), row(trees.pairs, 0), _list_pending(trees)
    share = (count + PLACES - 1) // PLACES
    for turn in range(share):
        for place in range(PLACES):
            k = min(turn + place * share, count - 1)
            j, i = pairs[2 * k], pairs[2 * k + 1]
            a, b = _root(parent, j), _root(parent, i)
            parent[max(a, b)] = parent[i] = parent[j] = min(a, b)


@inline
def _list_pending(trees: Forest) -> int:
    """List the grandparents of each pending bond's ends, where they differ."""
    parent, pairs, count = row(trees.parent, 0), row(trees.pairs, 0), 0
    for word in range((len(trees.ends) + 3) >> 2):
        bits = ahead(row(trees.pending, 0), 0, np.uint64)[word]
        while bits:
            k = lowest_bit(bits)
            bits &= bits - np.uint64(1)
            ends = row(trees.ends, 4 * word + (k >> 4))
            a, b = parent[parent[ends[0] + (k & 15)]], parent[parent[ends[1] + (k & 15)]]
            pairs[2 * count], pairs[2 * count + 1] = a, b
            count += a != b
    return count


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
