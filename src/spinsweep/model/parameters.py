"""The keys that define a model: their defaults, spellings, valid values and limits."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from math import isclose, prod
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from spinsweep.errors import InputError, unknown
from spinsweep.model.cells import CELLS, LATTICES, Neighbour

MAX_SITES = 2**30
MAX_EDGES = 2**28  # of a model whose bonds are listed one by one, at 16 bytes each
MAX_MAGNITUDE = 1e15


class Bonds(NamedTuple):
    """A distribution of the factor that multiplies each coupling."""

    draw: Callable[[np.random.Generator, int, float], np.ndarray]  # (generator, count, p)
    mean: Callable[[float], float]  # (p)
    signed: bool  # whether a factor can be negative


BONDS = {
    "constant": Bonds(lambda rng, n, p: np.ones(n), lambda p: 1.0, signed=False),
    "gaussian": Bonds(lambda rng, n, p: rng.standard_normal(n), lambda p: 0.0, signed=True),
    "bimodal": Bonds(lambda rng, n, p: 1.0 - 2.0 * (rng.random(n) < p), lambda p: 1 - 2 * p, signed=True),
    "diluted": Bonds(lambda rng, n, p: 1.0 - (rng.random(n) < p), lambda p: 1 - p, signed=False),
    "uniform": Bonds(lambda rng, n, p: rng.random(n), lambda p: 0.5, signed=False),
}
BOUNDARIES = ("periodic", "open", "antiperiodic")
NAMES = {"lattice": LATTICES, "boundary": BOUNDARIES, "bonds": tuple(BONDS)}

_REAL_KEYS = ("aspect", "coupling", "j2", "j3", "anisotropy", "p", "field", "random_field")
_CELL_KEYS = ("boundary", "aspect", "j2", "j3", "anisotropy")


def canonical(key: str, name: str) -> str:
    """The proper spelling of a value of `lattice`, `boundary` or `bonds`; InputError if there is none.

    >>> canonical("boundary", "Anti-periodic, Open")
    'antiperiodic,open'
    """
    if not isinstance(name, str):
        raise InputError(f"{key} is {name!r}, but must be one of {', '.join(NAMES[key])}")
    spelling = re.sub(r"[\s_-]+", "", name.lower())
    for word in spelling.split(",") if key == "boundary" else [spelling]:
        if word not in NAMES[key]:
            raise unknown(key, word, NAMES[key])
    return spelling


@dataclass(frozen=True)
class Parameters:
    """One value of each of the model's grid keys. A graph has the lattice "graph", and its sites as size."""

    lattice: str = "square"
    size: int = 0
    boundary: str = "periodic"
    aspect: float = 1.0
    coupling: float = 1.0
    j2: float = 0.0
    j3: float = 0.0
    anisotropy: float = 1.0
    bonds: str = "constant"
    p: float = 0.5
    field: float = 0.0
    random_field: float = 0.0
    realisation: int = 0

    @property
    def disordered(self) -> bool:
        return self.bonds != "constant" or self.random_field != 0

    @property
    def shape(self) -> tuple[int, ...]:
        """Cells along each axis."""
        dimension = CELLS[self.lattice].dimension if self.lattice in CELLS else 1
        return (int(self.size),) * (dimension - 1) + (round(self.aspect * self.size),)

    @property
    def boundaries(self) -> tuple[str, ...]:
        """The boundary of each axis."""
        words = tuple(self.boundary.split(","))
        return words * len(self.shape) if len(words) == 1 else words

    @property
    def sites(self) -> int:
        return prod(self.shape) * (CELLS[self.lattice].basis if self.lattice in CELLS else 1)

    @property
    def bond_count(self) -> int:
        """The number of bonds if no axis were open. Only the model of a graph knows its bonds: 0 here."""
        if self.lattice in CELLS:
            return prod(self.shape) * sum(self.strength(pair) != 0 for pair in CELLS[self.lattice].neighbours)
        return self.sites * (self.sites - 1) // 2 if self.lattice == "complete" else 0

    def strength(self, pair: Neighbour) -> float:
        """The coupling between two neighbours, before any disorder."""
        coupling = (self.coupling, self.j2, self.j3)[pair.shell]
        return float(coupling * self.anisotropy if pair.along_last_axis else coupling)

    def check(self) -> None:
        """Raise InputError unless a model can be built from these values."""
        self._check_values()
        if self.lattice in CELLS:
            self._check_axes()
        else:
            for key in _CELL_KEYS:
                if getattr(self, key) != getattr(Parameters, key):
                    subject = "a graph" if self.lattice == "graph" else 'the lattice "complete"'
                    raise InputError(f"{key} does not apply to {subject}, which has no axes or distances")
        if self.sites > MAX_SITES:
            raise InputError(
                f"size {self.size} is too large: the {self.lattice} lattice would have {self.sites:,} sites, "
                f"and the limit is {MAX_SITES:,}"
            )
        if self.disordered or self.lattice == "complete":
            self.check_bond_count()

    def check_bond_count(self) -> None:
        """Raise InputError if the bonds are too many to list one by one."""
        if self.bond_count > MAX_EDGES:
            raise InputError(
                f"size {self.size} is too large: the {self.lattice} lattice would need a list of "
                f"{self.bond_count:,} bonds, and the limit is {MAX_EDGES:,}"
            )

    def _check_values(self) -> None:
        for key in NAMES:
            name = getattr(self, key)
            if (key, name) != ("lattice", "graph") and canonical(key, name) != name:
                raise unknown(key, name, NAMES[key])
        for key in _REAL_KEYS:
            value = getattr(self, key)
            if isinstance(value, bool) or not isinstance(value, Real):
                raise InputError(f"{key} is {value!r}, but must be a number")
            if not -MAX_MAGNITUDE <= getattr(self, key) <= MAX_MAGNITUDE:
                raise InputError(
                    f"{key} is {value}, but must be finite and at most {MAX_MAGNITUDE:g} in size"
                )
        smallest = 1 if self.lattice == "graph" else 2
        for key, low, high in (("size", smallest, MAX_SITES), ("realisation", 0, 2**63 - 1)):
            value = getattr(self, key)
            if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
                raise InputError(f"{key} is {value!r}, but must be a whole number from {low} to {high:,}")
        if not 0 <= self.p <= 1:
            raise InputError(f"p is {self.p}, but a probability must be from 0 to 1")
        if self.random_field < 0:
            raise InputError(f"random_field is {self.random_field}, but a width cannot be negative")

    def _check_axes(self) -> None:
        cells = self.aspect * self.size
        if round(cells) < 2 or not isclose(cells, round(cells), rel_tol=1e-9):
            raise InputError(
                f"aspect {self.aspect} at size {self.size} gives {cells:.10g} cells along the last axis, "
                "but that must be a whole number, 2 or more"
            )
        if len(self.boundaries) != len(self.shape):
            raise InputError(
                f'boundary "{self.boundary}" names {len(self.boundaries)} axes, '
                f"but the {self.lattice} lattice has {len(self.shape)}"
            )


MODEL_KEYS = tuple(field.name for field in fields(Parameters))
