"""Transfer matrices for the chain, with any boundary, couplings and fields.

A state is the last `reach` spins, and each site has a matrix that shifts its spin in. An entry stands for all
paths between two states. It holds their entropy and the mean and central moments of their E and M rather
than a Boltzmann weight, so that nothing overflows or cancels at any temperature.
"""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.model.cells import REACH
from spinsweep.model.model import Model

MAX_SITES = 2**22
MAX_ENTRIES = 2**24  # sites times the terms of a matrix product, where the matrices differ
BATCH = 2**15  # terms held at once


class Paths(NamedTuple):
    """Sets of paths. The moments have a leading axis: energy, then magnetisation."""

    entropy: np.ndarray  # -inf where there is no path
    mean: np.ndarray
    second: np.ndarray
    third: np.ndarray
    fourth: np.ndarray

    def at(self, *index: Any) -> "Paths":
        """Index the trailing axes."""
        return Paths(*(part[..., *index] for part in self))


def cost(model: Model) -> float | None:
    if model.parameters.lattice != "chain" or not 2 * REACH < model.sites <= MAX_SITES:
        return None
    terms = 8 ** _reach(model) * (model.sites if model.parameters.disordered else 64)
    return 2e-3 + 4e-7 * terms + 2e-8 * model.sites if terms <= MAX_ENTRIES else None


def solve(model: Model, temperatures: np.ndarray) -> dict[str, np.ndarray]:
    kinds, order = _kinds(_site_terms(model))
    levels = _pairings(order)
    matrices = _site_matrices(kinds)
    results = [_ring(matrices, levels, temperature) for temperature in temperatures]
    entropy, mean, second, third, fourth = (np.array(part).T for part in zip(*results, strict=True))
    n, (energy, m) = float(model.sites), mean
    if not model.field and model.site_fields is None:
        m = np.zeros_like(m)
    return {
        "log_z": entropy - energy / temperatures,
        "entropy": entropy / n,
        "e": energy / n,
        "var_e": second[0] / n**2,
        "m": m / n,
        "var_m": second[1] / n**2,
        "m2": (second[1] + m**2) / n**2,
        "m4": (fourth[1] + 4 * third[1] * m + 6 * second[1] * m**2 + m**4) / n**4,
    }


def _reach(model: Model) -> int:
    return 3 if model.parameters.j3 else 2 if model.parameters.j2 else 1


def _site_terms(model: Model) -> np.ndarray:
    """For each site its field, then its couplings to the sites 1, 2, ... before it; 0 across an open end."""
    terms = np.zeros((model.sites, 1 + _reach(model)))
    terms[:, 0] = model.fields
    first, last = model.edges.T
    terms[last, (last - first) % model.sites] = model.couplings
    return terms


def _kinds(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The terms of each run of equal sites, and which of them each site has."""
    starts = np.append(True, (terms[1:] != terms[:-1]).any(axis=1))
    return terms[starts], starts.cumsum() - 1


def _pairings(order: np.ndarray) -> list[np.ndarray]:
    """The distinct pairs to multiply at each level of a binary tree; -1 where a matrix has no partner."""
    levels = []
    while len(order) > 1:
        pairs, order = _kinds(np.append(order, [-1] * (len(order) % 2)).astype(int).reshape(-1, 2))
        levels.append(pairs)
    return levels


def _site_matrices(terms: np.ndarray) -> Paths:
    """Axes (kind, from, to). Bit d of a state is the spin d sites back."""
    reach = terms.shape[1] - 1
    states = np.arange(2**reach)
    spins = 1.0 - 2 * (states[:, None] >> np.arange(reach) & 1)
    energy = -(terms[:, :1] + terms[:, 1:] @ spins.T)[:, :, None] * spins[:, 0]
    allowed = states[:, None] % 2 ** (reach - 1) == states >> 1
    mean = np.stack([energy, np.broadcast_to(spins[:, 0], energy.shape)])
    zero = np.broadcast_to(0.0, mean.shape)
    return Paths(np.broadcast_to(np.where(allowed, 0.0, -np.inf), energy.shape), mean, zero, zero, zero)


def _ring(matrices: Paths, levels: list[np.ndarray], temperature: float) -> Paths:
    """The trace of the product of all the matrices."""
    every, states = slice(None), np.arange(matrices.entropy.shape[-1])
    for pairs in levels:
        paired = pairs[pairs[:, 1] >= 0]
        batches = np.array_split(paired, 1 + len(paired) * len(states) ** 3 // BATCH)
        products = [_multiply(matrices, batch[:, 0], batch[:, 1], temperature) for batch in batches]
        unpaired = matrices.at(pairs[len(paired) :, 0], every, every)
        matrices = Paths(*(np.concatenate(parts, axis=-3) for parts in zip(*products, unpaired, strict=True)))
    diagonal = states[:, None, None]
    return _merge(matrices.at(0, diagonal, diagonal), temperature).at(0, 0)


def _multiply(matrices: Paths, left: np.ndarray, right: np.ndarray, temperature: float) -> Paths:
    """Given the state between them the two halves of a path are independent, so that cumulants add."""
    every = slice(None)
    a = Paths(*(part.swapaxes(-1, -2) for part in matrices)).at(left, every, every, None)
    b = matrices.at(right, every, None, every)
    joined = Paths(*map(np.add, a, b))
    return _merge(joined._replace(fourth=joined.fourth + 6 * a.second * b.second), temperature)


def _merge(paths: Paths, temperature: float) -> Paths:
    """The union of the sets along the third axis from the end."""
    exists = np.isfinite(paths.entropy)
    energy = paths.mean[0]
    lowest = np.where(exists, energy, np.inf).min(axis=-3, keepdims=True)
    log_weight = np.where(
        exists, np.where(exists, paths.entropy, 0) - (energy - lowest) / temperature, -1e300
    )
    log_weight -= log_weight.max(axis=-3, keepdims=True)
    log_weight -= np.log(np.exp(log_weight).sum(axis=-3, keepdims=True))
    weight = np.exp(log_weight)
    # Measured from the lowest energy, equal energies have no spread at all.
    mean = paths.mean.copy()
    mean[0] -= (origin := np.where(np.isfinite(lowest), lowest, 0))
    centre = (weight * mean).sum(axis=-3, keepdims=True)
    d = mean - centre
    centre[0] += origin
    entropy = (weight * np.where(exists, paths.entropy - log_weight, 0)).sum(axis=-3)
    second = paths.second + d * d
    third = paths.third + d * (2 * paths.second + second)
    fourth = paths.fourth + d * (3 * (paths.third + d * paths.second) + third)
    moments = ((weight * moment).sum(axis=-3) for moment in (second, third, fourth))
    return Paths(np.where(exists.any(axis=-3), entropy, -np.inf), centre[..., 0, :, :], *moments)
