"""Tosses 512 biased coins at once, each with random bits of its own.

A coin takes the binary digit of its probability at the first place where its random bit is 0. Every
round settles half of the coins that are left.
"""

import numpy as np

from spinsweep.kernels import rng
from spinsweep.kernels.jit import inline
from spinsweep.kernels.rng import WORDS
from spinsweep.kernels.simd import Pointer, Static, Vector, load, splat, to_bits

DIGITS = 64
_FIRST_DIGITS = 11  # these settle all 512 coins four times in five


@inline
def spell(limit: int, digits: Pointer, stride: int) -> None:
    """Write each binary digit of a probability, given times 2^64, as a word of zeros or of ones."""
    for k in range(DIGITS):
        digits[k * stride] = (limit << k) >> 63


@inline
def toss(
    members: Pointer, classes: Static, digits: Pointer, open_: Vector, state: rng.State
) -> tuple[Vector, rng.State]:
    """Toss the coins in `open_`. A digit is that of class 0, exclusive-or those of a coin's other classes."""
    heads, k, stop = splat(np.uint64(0), WORDS), 0, _FIRST_DIGITS
    while True:
        while k < stop:
            digit = splat(digits[k * len(classes)], WORDS)
            for c in range(1, len(classes)):
                digit ^= load(members, 8 * c, WORDS) & digits[k * len(classes) + c]
            bits, state = rng.draw(state, rng.SFC64)
            later = open_ & bits
            heads, open_, k = heads | ((open_ ^ later) & digit), later, k + 1
        if k > DIGITS - 2 or not to_bits(open_ != 0):
            return heads, state
        stop += 2
