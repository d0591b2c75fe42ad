"""Kaufman's solution of the square lattice on a torus, at zero field."""

from functools import partial

import numpy as np

from spinsweep.model.exact.derivatives import thermodynamics
from spinsweep.model.exact.square import axis_couplings, is_square_without_field
from spinsweep.model.model import Model


def cost(model: Model) -> float | None:
    if not is_square_without_field(model) or model.parameters.disordered:
        return None
    sides = zip(model.parameters.shape, model.parameters.boundaries, axis_couplings(model), strict=True)
    # Flipping every other row makes a negative coupling positive, and twists a side of odd length.
    for length, boundary, coupling in sides:
        twisted = (boundary == "antiperiodic") != (coupling < 0 and length % 2 == 1)
        if boundary == "open" or (twisted and coupling):
            return None
    return 1e-6 * min(model.parameters.shape)


def solve(model: Model, temperatures: np.ndarray) -> dict[str, np.ndarray]:
    sides = sorted(zip(model.parameters.shape, map(abs, axis_couplings(model)), strict=True))
    (width, across), (length, along) = sides
    excess = np.vectorize(partial(_excess, width=width, length=length, across=across, along=along), [complex])
    # The step must stay well inside the critical region, which narrows as 1 / length.
    step = min(1e-5, 1e-3 / length)
    return thermodynamics(excess, -model.sites * (across + along), model.sites, temperatures, step)


def _excess(beta: complex, width: int, length: int, across: float, along: float) -> complex:
    """log Z - beta N (across + along), for `length` rows of `width` spins.

    Z is half the sum of four products over the modes k of a row, odd or even, of 2 cosh or 2 sinh of
    length * gamma_k / 2. In terms of the Boltzmann factors x and y of a broken bond, exp(+-gamma_k / 2)
    is proportional to (p +- q) / 2, which stays finite at every temperature.
    """
    x, y = np.exp(-2 * beta * along), np.exp(-2 * beta * across)
    dispersion = 4 * x * (1 - y * y) * np.sin(np.pi * np.arange(2 * width) / (2 * width)) ** 2
    mass = 1 - x - y * (1 + x)  # changes sign at Tc, and with it the sinh of mode 0
    p, q = np.sqrt((1 - x + y * (1 + x)) ** 2 + dispersion), np.sqrt(mass**2 + dispersion)
    ratio = (4 * y * (1 - x * x) / (p + q) ** 2) ** length
    log_cosh = length * np.log((p + q) / 2) + np.log(1 + ratio)
    tanh = (1 - ratio) / (1 + ratio)
    odd = 1 + tanh[1::2].prod()
    even = 1 + tanh[::2].prod() * (1 if mass.real > 0 else -1)
    return log_cosh[1::2].sum() + np.log((odd + even * np.exp((log_cosh[::2] - log_cosh[1::2]).sum())) / 2)
