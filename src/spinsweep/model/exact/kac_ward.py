"""The Kac-Ward determinant of an open square lattice with any couplings, at zero field.

Z = 2^N prod cosh(J / T) times a sum over closed loops, which is the root of a determinant. Eliminating it
row by row leaves matrices only as wide as a row, whose entries are correlations between boundary spins.
Equal rows are joined by doubling, so that uniform couplings need log2(rows) steps.
"""

import warnings
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from spinsweep.model.exact.derivatives import thermodynamics
from spinsweep.model.exact.square import axis_couplings, is_square_without_field
from spinsweep.model.model import Model

MAX_WIDTH = 1024
MAX_DISORDERED_SITES = 256**2
JITTER = 1e-14  # some 50 rounding errors
TOLERANCE = 1e-5  # on the entropy and heat capacity per site, where frustration makes loops cancel


class Slab(NamedTuple):
    """Consecutive rows on their own. In a symmetric slab the bottom row has the same `edge` as the top."""

    log_loops: complex
    edge: np.ndarray  # sign(j - i) <s_i s_j> within the top row
    through: np.ndarray  # <s_i s_j> from the bottom row to the top row


def cost(model: Model) -> float | None:
    keys = model.parameters
    if not is_square_without_field(model) or keys.boundaries != ("open", "open"):
        return None
    width, rows = sorted(keys.shape)
    if width > MAX_WIDTH or (keys.disordered and model.sites > MAX_DISORDERED_SITES):
        return None
    return (2 * rows if keys.disordered else rows.bit_length()) * (2e-4 + 4e-9 * width**3)


def solve(model: Model, temperatures: np.ndarray) -> dict[str, np.ndarray]:
    """Temperatures at which cancellation between frustrated loops leaves too few digits give NaN."""
    if not model.parameters.disordered:
        return _solve_uniform(model, temperatures)
    across, along = _bond_grids(model)
    if model.ground_state is not None:
        return _solve_rows(abs(across), abs(along), temperatures)
    with np.errstate(all="ignore"):
        solution = _solve_rows(across, along, temperatures)
        # The lattice turned by half a circle has the same Z, and jitter shows what rounding does to it.
        check = _solve_rows(across[::-1, ::-1], along[::-1, ::-1], temperatures, JITTER)
        doubt = abs(solution["var_e"] - check["var_e"]) * model.sites / temperatures**2
        lost = ~(doubt + abs(solution["entropy"] - check["entropy"]) < TOLERANCE)
    if lost.any():
        problem = f"frustration leaves too few digits at T = {temperatures[lost].max():g}; the result is NaN"
        warnings.warn(problem, RuntimeWarning, stacklevel=3)
    return {name: np.where(lost, np.nan, value) for name, value in solution.items()}


def _solve_uniform(model: Model, temperatures: np.ndarray) -> dict[str, np.ndarray]:
    sides = sorted(zip(model.parameters.shape, map(abs, axis_couplings(model)), strict=True))
    (width, across), (rows, along) = sides
    strengths, counts = np.array([across, along]), np.array([rows * (width - 1), (rows - 1) * width])

    def excess(beta: complex) -> complex:
        row = _row(np.full(width - 1, np.tanh(beta * across)))
        return _trees(model.sites, beta * strengths, counts) + _repeat(row, rows, np.tanh(beta * along))

    return thermodynamics(
        np.vectorize(excess, [complex]), -strengths @ counts, model.sites, temperatures, 1e-5
    )


def _solve_rows(
    across: np.ndarray, along: np.ndarray, temperatures: np.ndarray, jitter: float = 0
) -> dict[str, np.ndarray]:
    sites = len(across) * along.shape[1]
    strengths = abs(np.concatenate([across, along], axis=None))
    rng = np.random.default_rng(0)

    def shaken(values: np.ndarray) -> np.ndarray:
        real, imaginary = 1 - jitter * rng.random((2, *values.shape)) if jitter else (1, 1)
        return values.real * real + 1j * values.imag * imaginary

    def excess(beta: complex) -> complex:
        rows = map(_row, shaken(np.tanh(beta * across)))
        try:
            stack = next(rows)
            for row, rungs in zip(rows, shaken(np.tanh(beta * along)), strict=True):
                stack = _join(stack._replace(edge=shaken(stack.edge)), row, rungs)
        except np.linalg.LinAlgError:
            return complex(np.nan, np.nan)
        return _trees(sites, beta * strengths, 1) + stack.log_loops

    return thermodynamics(np.vectorize(excess, [complex]), -strengths.sum(), sites, temperatures, 3e-5)


def _bond_grids(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Couplings within the rows (rows, width - 1) and between them (rows - 1, width), with width <= rows."""
    rows, width = model.parameters.shape
    first, last = np.sort(model.edges).T
    grids = np.zeros((2, model.sites))
    grids[(last - first == width).astype(int), first] = model.couplings
    across, along = grids.reshape(2, rows, width)
    return (across[:, :-1], along[:-1]) if width <= rows else (along[:-1].T, across[:, :-1].T)


def _trees(sites: int, strengths: np.ndarray, counts: np.ndarray | int) -> complex:
    """log(2^N prod cosh K) - sum K."""
    return sites * np.log(2) + np.sum(counts * np.log((1 + np.exp(-2 * strengths)) / 2))


def _row(bonds: np.ndarray) -> Slab:
    """One open chain, in which a correlation is the product of tanh K over the bonds in between."""
    sites = np.arange(len(bonds) + 1)
    later = sites[:, None] < sites
    upper = later * np.where(later, np.append(1, bonds), 1).cumprod(axis=1)
    return Slab(0j, upper - upper.T, upper + upper.T + np.eye(len(sites)))


def _join(lower: Slab, upper: Slab, rungs: np.ndarray, twins: bool = False) -> Slab:
    """Lay a symmetric slab on another, with tanh K of the bonds between. Only twins get their `through`."""
    below = rungs[:, None] * lower.edge * rungs
    crossings = np.eye(len(rungs)) - upper.edge @ below
    sign, log_size = np.linalg.slogdet(crossings)
    echoes = np.linalg.solve(crossings, upper.through)
    return Slab(
        lower.log_loops + upper.log_loops + (log_size + np.log(sign)) / 2,
        upper.edge + upper.through @ below @ echoes,
        (lower.through * rungs) @ echoes if twins else np.empty(0),
    )


def _repeat(row: Slab, rows: int, rung: complex) -> complex:
    """The log of the loop sum of so many equal rows, from slabs of 1, 2, 4, ... rows."""
    join = partial(_join, rungs=np.full(len(row.edge), rung))
    slabs = [row]
    while 2 ** len(slabs) <= rows:
        slabs.append(join(slabs[-1], slabs[-1], twins=True))
    return reduce(join, [slab for bit, slab in enumerate(slabs) if rows >> bit & 1]).log_loops
