"""The Swendsen-Wang update, for couplings of any sign and size and for any fields."""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels import clusters, rng
from spinsweep.kernels.clusters import Forest
from spinsweep.kernels.jit import inline
from spinsweep.kernels.rng import WORDS
from spinsweep.kernels.rules import HEAT_BATH, boltzmann, bond_limit, probability, slope
from spinsweep.kernels.simd import load, row, to_bits, view
from spinsweep.kernels.strips import STRIP
from spinsweep.kernels.walkers import Walkers


class SwendsenWang(NamedTuple):
    """Open each bond with probability 1 - exp(-2 J s s' / T); flip each cluster by heat bath."""

    walkers: Walkers
    trees: Forest
    fields: np.ndarray  # (model, site); empty when there are none
    zeeman: np.ndarray  # room for the sum of h s over each cluster

    def run(self) -> None:
        walkers, sites = self.walkers, self.walkers.sites
        for w in range(len(walkers.spins)):
            clusters.plant(self.trees, sites)
            _open_bonds(self, w)
            clusters.finish(self.trees)
            if walkers.field[w] or self.fields.size:
                _toss_in_field(self, w)
            else:
                clusters.toss(self.trees, sites, row(walkers.generators, w))
            spins, coins = row(walkers.spins, w), row(self.trees.coins, 0)
            for i in range(sites):
                spins[i] = -spins[i] if coins[i] < 0 else spins[i]
            walkers.moves[w, 0] += sites
            walkers.moves[w, 1] += sites


@inline
def _open_bonds(self: SwendsenWang, w: int) -> None:
    """Two short loops, since one long one would overflow the processor's window."""
    walkers, trees, model = self.walkers, self.trees, self.walkers.model[w]
    strengths, lucky = row(trees.strengths, model), row(trees.pending, 0)
    state, factor = rng.restore(row(walkers.generators, w), WORDS), slope(walkers.temperature[w])
    limit = bond_limit(load(strengths, 0, STRIP), factor)
    for strip in range(len(trees.ends)):
        if trees.strengths.shape[1] > 16:
            limit = bond_limit(load(strengths, 16 * strip, STRIP), factor)
        bits, state = rng.draw(state, rng.SFC64)
        lucky[strip] = to_bits(view(bits, np.int32) >> 1 < limit)
    rng.save(row(walkers.generators, w), WORDS, state)
    spins, present, negative = row(walkers.spins, w), row(trees.present, model), row(trees.negative, model)
    for strip in range(len(trees.ends)):
        ends = row(trees.ends, strip)
        broken = to_bits(load(spins, ends[0], STRIP) ^ load(spins, ends[1], STRIP) < 0) ^ negative[strip]
        clusters.join(trees, strip, lucky[strip] & present[strip] & ~broken)


@inline
def _toss_in_field(self: SwendsenWang, w: int) -> None:
    walkers, parent, coins = self.walkers, row(self.trees.parent, 0), row(self.trees.coins, 0)
    spins, fields, zeeman = row(walkers.spins, w), row(self.fields, walkers.model[w]), row(self.zeeman, 0)
    for i in range(walkers.sites):
        zeeman[i] = spins[i] * (walkers.field[w] + (fields[i] if self.fields.size else 0.0))
    for i in range(walkers.sites - 1, -1, -1):
        if parent[i] != i:
            zeeman[parent[i]] += zeeman[i]
        else:
            chance = probability(HEAT_BATH, boltzmann(2 * zeeman[i], walkers.temperature[w]))
            coins[i] = -1 if rng.uniform(row(walkers.generators, w)) < chance else 1
    clusters.inherit(self.trees, walkers.sites)
