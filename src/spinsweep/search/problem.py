"""A ground-state problem as bare arrays, and the smaller problem that several good states leave open."""

from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from spinsweep.kernels import graph
from spinsweep.kernels.descent import descend
from spinsweep.model.model import Model


class Problem:
    """E = -sum J s s' - sum h s, with each pair listed once and no coupling 0."""

    def __init__(self, first: np.ndarray, second: np.ndarray, couplings: np.ndarray, fields: np.ndarray) -> None:
        self.sites, self.fields = len(fields), fields
        ends = np.minimum(first, second), np.maximum(first, second)
        summed = coo_array((couplings, ends), (self.sites, self.sites)).tocsr()
        summed.eliminate_zeros()
        self.first = np.repeat(np.arange(self.sites), np.diff(summed.indptr))
        self.second, self.couplings = summed.indices.astype(np.int64), summed.data

    @classmethod
    def of(cls, model: Model) -> "Problem":
        local = np.zeros(model.sites) if model.site_fields is None else model.site_fields
        return cls(*model.edges.T, model.couplings, local + model.field)

    @cached_property
    def edges(self) -> np.ndarray:
        return np.stack([self.first, self.second], 1)

    @cached_property
    def lists(self) -> graph.Neighbours:
        return graph.neighbours(self.sites, self.edges, unroll=False)

    @cached_property
    def listed_couplings(self) -> np.ndarray:
        return self.couplings[self.lists.edge]

    @cached_property
    def strengths(self) -> np.ndarray:
        """The typical local field on each site that has one, in ascending order."""
        squares = sum(np.bincount(end, self.couplings**2, self.sites) for end in (self.first, self.second))
        strengths = np.sqrt(squares + self.fields**2)
        return np.sort(strengths[strengths > 0])

    def descend(self, states: np.ndarray) -> np.ndarray:
        """Flip single spins of each state, in place, while that lowers it. Returns the energies."""
        energies = np.zeros(len(states))
        descend(self.lists.start, self.lists.site, self.listed_couplings, self.fields, states, energies)
        return energies

    def contract(self, states: np.ndarray) -> tuple["Problem", np.ndarray]:
        """Tie together the neighbours on whose relative sign all of up to 64 states agree.

        Each block becomes one spin, which is +1 where the block is as in the first state. Returns the
        problem for those spins, and the block of each site.
        """
        differs = (states != states[0]).T @ (1 << np.arange(len(states)))
        tied = differs[self.first] == differs[self.second]
        starts = np.searchsorted(self.first[tied], np.arange(self.sites + 1))
        ties = csr_array((np.ones(starts[-1]), self.second[tied], starts), (self.sites, self.sites))
        count, block = connected_components(ties, directed=False)
        first, second, spins = self.first[~tied], self.second[~tied], states[0]
        couplings = self.couplings[~tied] * (spins[first] * spins[second])
        return Problem(block[first], block[second], couplings, np.bincount(block, self.fields * spins, count)), block
