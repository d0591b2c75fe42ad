"""The Swendsen-Wang update, for couplings of any sign and size and for any fields."""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels import clusters, rng
from spinsweep.kernels.clusters import STRIP, Forest
from spinsweep.kernels.jit import inline
from spinsweep.kernels.rng import WORDS
from spinsweep.kernels.rules import HEAT_BATH, boltzmann, exp2, happens, probability, slope
from spinsweep.kernels.simd import convert, load, row, view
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
    walkers, trees = self.walkers, self.trees
    spins, couplings = row(walkers.spins, w), row(trees.couplings, walkers.model[w])
    state, factor = rng.restore(row(walkers.generators, w), WORDS), slope(walkers.temperature[w])
    for strip in range(len(trees.ends)):
        ends = row(trees.ends, strip)
        product = convert(load(spins, ends[0], STRIP) ^ load(spins, ends[1], STRIP) | 1, np.float32)
        chance = 1.0 - exp2(load(couplings, 16 * strip, STRIP) * factor * product)
        bits, state = rng.draw(state, rng.SFC64)
        clusters.join(trees, strip, happens(chance, view(bits, np.uint32)))
    rng.save(row(walkers.generators, w), WORDS, state)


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
