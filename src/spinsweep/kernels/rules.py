"""Acceptance rules: the probability of a flip, given its Boltzmann ratio exp(-dE/T)."""

import math

import numpy as np

from spinsweep.kernels.jit import inline
from spinsweep.kernels.simd import Vector, convert, fma, view

RULES = METROPOLIS, REFUSABLE_METROPOLIS, HEAT_BATH = range(3)
NAMES = {"metropolis": METROPOLIS, "refusable_metropolis": REFUSABLE_METROPOLIS, "heat_bath": HEAT_BATH}

_ROUND = 1.5 * 2**23  # adding it leaves a float32's nearest integer in the low bits
_C1, _C2, _C3, _C4, _C5, _C6 = (math.log(2) ** k / math.factorial(k) for k in range(1, 7))


@inline
def probability(rule: int, ratio: Vector) -> Vector:
    """Takes a number or a vector.

    In a fixed order of sites, a rule that always accepts a free flip is not ergodic: domain walls
    march in step for ever. The factor 15/16 lets any flip be refused, and keeps detailed balance.
    """
    if rule == HEAT_BATH:
        return ratio / (ratio + 1.0)
    return min(ratio, 1.0) * (15 / 16 if rule == REFUSABLE_METROPOLIS else 1.0)


@inline
def boltzmann(cost: float, temperature: float) -> float:
    return math.exp(min(-cost / temperature, 700.0))


@inline
def slope(temperature: float) -> np.float32:
    """The factor k for which `exp2(k x)` is exp(-2 x / T)."""
    return np.float32(max(-2 / math.log(2) / temperature, -1e30))


@inline
def exp2(x: Vector) -> Vector:
    """2^x to float32 precision, with x held within +-100."""
    x = min(max(x, -100.0), 100.0)
    whole = x + _ROUND
    f = x - (whole - _ROUND)
    series = fma(fma(fma(fma(fma(f * _C6 + _C5, f, _C4), f, _C3), f, _C2), f, _C1), f, 1.0)
    return view(view(series, np.uint32) + (view(whole, np.uint32) << 23), np.float32)


@inline
def happens(chance: Vector, bits: Vector) -> Vector:
    """Whether events of these probabilities happen, given 32 random bits for each."""
    return convert((bits >> 1) | 1, np.float32) < chance * 2.0**31
