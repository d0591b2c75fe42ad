"""Single-spin updates on lattices of one bond strength: one bit a spin, and 512 spins at a time."""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels import coins, rng
from spinsweep.kernels.jit import inline
from spinsweep.kernels.rng import WORDS
from spinsweep.kernels.rules import boltzmann, probability
from spinsweep.kernels.simd import (
    Pointer,
    Static,
    Vector,
    ahead,
    from_bits,
    load,
    popcount,
    row,
    scratch,
    signed,
    splat,
    static,
    store,
    to_bits,
    total,
    where,
)
from spinsweep.kernels.walkers import Walkers

_PAIRS = static(32)


class Bits(NamedTuple):
    """A set bit is a down spin. The even and the odd sites of a lattice line are two runs of bits."""

    words: np.ndarray  # uint64 (walker, word)
    lines: np.ndarray  # (line, 2): the bits at which its two runs start
    length: int  # sites in a line

    def read(self, walker: int, out: Pointer) -> None:
        words, up = row(self.words, walker), splat(np.uint16(0x0101), _PAIRS)
        for line in range(len(self.lines)):
            even, odd = self.lines[line, 0], self.lines[line, 1]
            pairs = ahead(out, line * self.length, np.uint16)
            for x in range(0, (self.length + 1) >> 1, 32):
                spins = where(from_bits(_bits_at(words, even + x), _PAIRS), up | 0x00FF, up)
                store(pairs, x, where(from_bits(_bits_at(words, odd + x), _PAIRS), spins | 0xFF00, spins))

    def write(self, walker: int, source: Pointer) -> None:
        words = row(self.words, walker)
        for i in range(self.words.shape[1]):
            words[i] = 0
        for line in range(len(self.lines)):
            pairs = ahead(source, line * self.length, np.uint16)
            for x in range(0, (self.length + 1) >> 1, 32):
                spins = load(pairs, x, _PAIRS)
                _set_bits(
                    words, self.lines[line, 0] + x, to_bits(spins << 8 < 0), ((self.length + 1) >> 1) - x
                )
                _set_bits(words, self.lines[line, 1] + x, to_bits(spins < 0), (self.length >> 1) - x)


@inline
def _bits_at(words: Pointer, bit: int) -> np.uint64:
    return ahead(ahead(words, 0, np.uint8), bit >> 3, np.uint64)[0] >> np.uint64(bit & 7)


@inline
def _set_bits(words: Pointer, bit: int, bits: np.uint64, count: int) -> None:
    halves, shifted = ahead(words, 0, np.uint32), (signed(bits) & ((1 << min(count, 32)) - 1)) << (bit & 31)
    halves[bit >> 5] |= shifted
    halves[(bit >> 5) + 1] |= shifted >> 32


class Stencil(NamedTuple):
    """For each block of 512 spins and each direction, the masked shifts that fetch the neighbours."""

    blocks: np.ndarray  # (block, 3): its word; the masks of the sites to update, and of odd vacancy
    slots: np.ndarray  # (block * direction + 1, 2): the first shift; the mask of bonds to invert
    shifts: np.ndarray  # (shift, 3): a byte, the bit within it, and a mask
    masks: np.ndarray  # uint64; a mask is named by its first word
    directions: Static


@inline
def _broken(stencil: Stencil, slot: int, words: Pointer, spins: Vector) -> Vector:
    """Which of a block's bonds in one direction are unsatisfied."""
    masks, slots, octets = row(stencil.masks, 0), row(stencil.slots, slot), ahead(words, 0, np.uint8)
    broken = load(masks, slots[1], WORDS)
    for k in range(slots[0], slots[2]):
        shift = row(stencil.shifts, k)
        low = load(ahead(octets, shift[0], np.uint64), 0, WORDS) >> shift[1]
        high = load(ahead(octets, shift[0] + 1, np.uint64), 0, WORDS) << (8 - shift[1])
        broken ^= ((low | high) ^ spins) & load(masks, shift[2], WORDS)
    return broken


class PackedSweep(NamedTuple):
    """Update every site once, colour by colour.

    A flip costs 2 J (z - odd - 2 n) + 2 h s, where n bonds of z are unsatisfied and `odd` says that
    an odd number are missing. Each digit of its probability is an exclusive-or over the classes
    "at least n" x "odd" x "down"; `digits` holds the coefficients.
    """

    walkers: Walkers
    layout: Bits
    stencil: Stencil
    coupling: float
    rule: int
    levels: Static  # how many values of n differ in probability
    edges: Static  # 2 if some site is odd, else 1
    signs: Static  # 2 in a field, else 1
    classes: Static  # the product of the three
    digits: np.ndarray  # uint64 (walker, digit, class)
    tabulated: np.ndarray  # (walker, 2): the temperature and field that `digits` holds for
    counting: bool  # whether to count accepted flips
    mirrored: bool  # whether to turn all spins over in half of the sweeps, which is free without a field

    def run(self) -> None:
        walkers = self.walkers
        for w in range(len(walkers.spins)):
            if self.tabulated[w, 0] != walkers.temperature[w] or self.tabulated[w, 1] != walkers.field[w]:
                self.tabulated[w, 0], self.tabulated[w, 1] = walkers.temperature[w], walkers.field[w]
                _tabulate(self, walkers.temperature[w], walkers.field[w], row(self.digits, w))
            _sweep(self, w)
            if self.mirrored:
                _mirror(self, w)
            walkers.moves[w, 1] += walkers.sites


@inline
def _tabulate(self: PackedSweep, temperature: float, field: float, digits: Pointer) -> None:
    levels, edges, classes = len(self.levels), len(self.edges), len(self.classes)
    limits = scratch(np.int64, self.classes, WORDS)
    for c in range(classes):
        n, odd, down = c % levels, c // levels % edges, c // (levels * edges)
        cost = 2 * self.coupling * (len(self.stencil.directions) - odd - 2 * n) + 2 * field * (1 - 2 * down)
        limits[c] = np.uint64(
            min(probability(self.rule, boltzmann(cost, temperature)), 1 - 2.0**-53) * 2.0**64
        )
    for stride, size in ((1, levels), (levels, edges), (levels * edges, len(self.signs))):
        for c in range(classes - 1, 0, -1):
            if c // stride % size:
                limits[c] ^= limits[c - stride]
    for c in range(classes):
        coins.spell(limits[c], ahead(digits, c, np.uint64), classes)


@inline
def _sweep(self: PackedSweep, walker: int) -> None:
    stencil, masks = self.stencil, row(self.stencil.masks, 0)
    words, digits = row(self.layout.words, walker), row(self.digits, walker)
    members = scratch(np.uint64, self.classes, WORDS)
    state = rng.restore(row(self.walkers.generators, walker), WORDS)
    for b in range(len(stencil.blocks)):
        block = row(stencil.blocks, b)
        spins = load(words, block[0], WORDS)
        _classify(self, b, words, spins, load(masks, block[2], WORDS), members)
        flips, state = coins.toss(members, self.classes, digits, load(masks, block[1], WORDS), state)
        store(words, block[0], spins ^ flips)
        if self.counting:
            self.walkers.moves[walker, 0] += total(popcount(flips))
    rng.save(row(self.walkers.generators, walker), WORDS, state)


@inline
def _mirror(self: PackedSweep, walker: int) -> None:
    words, masks = row(self.layout.words, walker), row(self.stencil.masks, 0)
    turn = -1 if rng.uniform(row(self.walkers.generators, walker)) < 0.5 else 0
    for b in range(len(self.stencil.blocks)):
        block = row(self.stencil.blocks, b)
        store(words, block[0], load(words, block[0], WORDS) ^ (load(masks, block[1], WORDS) & turn))


@inline
def _classify(
    self: PackedSweep, block: int, words: Pointer, spins: Vector, odd: Vector, members: Pointer
) -> None:
    levels, directions = len(self.levels), len(self.stencil.directions)
    for n in range(levels):
        store(members, 8 * n, splat(np.uint64(0), WORDS) - (1 if n == 0 else 0))
    for direction in range(directions):
        broken = _broken(self.stencil, block * directions + direction, words, spins)
        for k in range(1, levels):
            at = 8 * (levels - k)
            store(members, at, load(members, at, WORDS) | (load(members, at - 8, WORDS) & broken))
    half = levels * len(self.edges)
    for c in range(levels, half):
        store(members, 8 * c, load(members, 8 * (c - levels), WORDS) & odd)
    for c in range(half, len(self.classes)):
        store(members, 8 * c, load(members, 8 * (c - half), WORDS) & spins)


class PackedMeasure(NamedTuple):
    """Energy and magnetisation, from a stencil that lists each bond once."""

    walkers: Walkers
    layout: Bits
    stencil: Stencil
    coupling: float
    bonds: int

    def run(self) -> None:
        walkers, stencil, directions = self.walkers, self.stencil, len(self.stencil.directions)
        for w in range(len(walkers.spins)):
            words = row(self.layout.words, w)
            broken = down = splat(np.uint64(0), WORDS)
            for b in range(len(stencil.blocks)):
                spins = load(words, row(stencil.blocks, b)[0], WORDS)
                down += popcount(spins)
                for direction in range(directions):
                    broken += popcount(_broken(stencil, b * directions + direction, words, spins))
            walkers.magnetisation[w] = m = walkers.sites - 2 * signed(total(down))
            walkers.energy[w] = (
                self.coupling * (2 * signed(total(broken)) - self.bonds) - walkers.field[w] * m
            )
