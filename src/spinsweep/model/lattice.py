"""A finite lattice: a unit cell repeated along each axis, and the list of bonds that this gives."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from math import prod
from operator import mod
from typing import NamedTuple

import numpy as np

from spinsweep.model.cells import CELLS
from spinsweep.model.parameters import Parameters

CACHED_BONDS = 2**18  # larger lists are rebuilt, so that they are freed with their model


class Link(NamedTuple):
    """The bond from basis site `source` of every cell x to basis site `target` of cell x + `offset`."""

    source: int
    target: int
    offset: tuple[int, ...]
    coupling: float


class BondList(NamedTuple):
    """Every bond of a finite lattice, link by link. Those that wrap onto their own site come last."""

    ends: np.ndarray  # (bonds, 2) int32
    couplings: np.ndarray
    slots: np.ndarray  # numbers each bond alike whatever the boundaries and whichever links are left out
    loops: int  # how many wrap onto their own site


@dataclass(frozen=True)
class Lattice:
    """Site (b, *cell) has the index `np.ravel_multi_index((b, *cell), (basis, *shape))`.

    A bond changes sign each time that it wraps an antiperiodic axis, and is absent if it leaves an open one.
    """

    name: str
    shape: tuple[int, ...]
    basis: int
    boundary: tuple[str, ...]
    links: tuple[Link, ...]

    @classmethod
    def from_parameters(cls, parameters: Parameters) -> "Lattice":
        cell = CELLS[parameters.lattice]
        links = tuple(
            Link(pair.source, pair.target, pair.offset, coupling)
            for pair in cell.neighbours
            if (coupling := parameters.strength(pair))
        )
        return cls(parameters.lattice, parameters.shape, cell.basis, parameters.boundaries, links)

    @property
    def cells(self) -> int:
        return prod(self.shape)

    @property
    def sites(self) -> int:
        return self.basis * self.cells

    def is_loop(self, link: Link) -> bool:
        """Whether the link wraps all the way round, onto the site that it starts from."""
        return link.source == link.target and not any(map(mod, link.offset, self.shape))

    def bond_list(self) -> BondList:
        """The bonds, in read-only arrays."""
        return (_cached_list if self.cells * len(self.links) <= CACHED_BONDS else _list)(self)

    def coordinates(self) -> np.ndarray:
        """Cartesian positions of the sites, (sites, dimension)."""
        cell = CELLS[self.name]
        positions = np.array([(0,) * cell.dimension, *cell.positions])
        cells = np.indices(self.shape).reshape(cell.dimension, -1).T
        return (positions[:, None] + cells).reshape(self.sites, -1) @ np.array(cell.vectors, dtype=float)


def _list(lattice: Lattice) -> BondList:
    numbers = {pair[:3]: number for number, pair in enumerate(CELLS[lattice.name].neighbours)}
    most = lattice.cells * len(lattice.links)
    ends, couplings, slots = np.empty((most, 2), np.int32), np.empty(most), np.empty(most, np.int64)
    count = loops = 0
    for link in sorted(lattice.links, key=lattice.is_loop):
        sources, targets, signs = _translate(lattice, link.offset)
        part = slice(count, count + len(sources))
        ends[part, 0] = sources + link.source * lattice.cells
        ends[part, 1] = targets + link.target * lattice.cells
        couplings[part] = signs * link.coupling
        slots[part] = sources + np.int64(numbers[link[:3]] * lattice.cells)
        count += len(sources)
        loops += len(sources) * lattice.is_loop(link)
    for array in (ends, couplings, slots):
        array.setflags(write=False)
    return BondList(ends[:count], couplings[:count], slots[:count], loops)


_cached_list = lru_cache(maxsize=16)(_list)


def _translate(lattice: Lattice, offset: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that have a cell `offset` away, those cells, and the sign that the boundaries give."""
    sources, targets, signs = [], [], []
    stride = lattice.cells
    for length, boundary, step in zip(lattice.shape, lattice.boundary, offset, strict=True):
        stride //= length
        start, stop = (max(0, -step), length - max(0, step)) if boundary == "open" else (0, length)
        source = np.arange(start, stop, dtype=np.int32)
        wraps, target = np.divmod(source + step, length)
        sources.append(source * stride)
        targets.append(target * stride)
        signs.append((1 - 2 * (wraps & (boundary == "antiperiodic"))).astype(np.int8))
    return (
        reduce(np.add.outer, sources).ravel(),
        reduce(np.add.outer, targets).ravel(),
        reduce(np.multiply.outer, signs).ravel(),
    )
