"""A sweep: the grid of chains to run and how long to run them, checked before anything runs."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from spinsweep import checks
from spinsweep.chains.algorithms import Algorithm, label
from spinsweep.chains.chain import AUTO, Budget
from spinsweep.errors import InputError, unknown
from spinsweep.model.model import Model
from spinsweep.model.parameters import MODEL_KEYS, Parameters
from spinsweep.sweep import axes, values
from spinsweep.sweep.file import read_keys

GRID_KEYS: dict[str, values.Reader] = {
    "temperature": checks.temperature,
    "size": partial(checks.whole, least=2),
    "algorithm": values.algorithm,
    "seed": checks.whole,
    "lattice": values.model_name,
    "graph": values.file_name,
    "boundary": values.model_name,
    "aspect": checks.number,
    "coupling": checks.number,
    "j2": checks.number,
    "j3": checks.number,
    "anisotropy": checks.number,
    "bonds": values.model_name,
    "p": checks.number,
    "field": checks.number,
    "random_field": checks.number,
    "realisation": checks.whole,
}
RUN_KEYS: dict[str, values.Reader] = {
    "burn_in": partial(values.length, least=0),
    "evaluation": partial(values.length, least=1),
    "precision": values.precision,
    "max_sweeps": partial(checks.whole, least=1),
    "start": partial(values.choice, kind="start", choices=("auto", "ordered", "random")),
}
MAX_SWEEPS_FOR_PRECISION = 2**28
RECORDS = ("site_means", "correlation")
KEYS = (*GRID_KEYS, *RUN_KEYS, "record")
LATTICE_KEYS = ("lattice", "size", "boundary", "aspect", "j2", "j3", "anisotropy")

SPELLINGS = {"realization": "realisation", "burnin": "burn_in"}
# Other codes' words. They are only suggested, since those codes may mean something else by them.
HINTS = {
    "temperature": ("t", "temp", "temps", "beta"),
    "size": ("l", "n"),
    "coupling": ("j", "j1"),
    "field": ("h", "b"),
    "evaluation": ("sweeps", "steps", "samples"),
    "burn_in": ("warmup", "thermalisation", "thermalization", "equilibration"),
}


class Sweep(BaseModel):
    """The keys of a sweep file. A grid key takes one value or several, and is held as a tuple.

    >>> Sweep(size=[16, 32], temperature={"start": 2.0, "stop": 2.6, "num": 13}, seed=range(4)).points
    104

    With `graph`, `lattice` is ("graph",) and `size` is (0,): each model knows its own size.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    temperature: tuple[float, ...]
    size: tuple[int, ...] = (0,)
    algorithm: tuple[str, ...] = ("auto",)
    seed: tuple[int, ...] = (0,)
    lattice: tuple[str, ...] = (Parameters.lattice,)
    graph: tuple[str, ...] = ("",)
    boundary: tuple[str, ...] = (Parameters.boundary,)
    aspect: tuple[float, ...] = (Parameters.aspect,)
    coupling: tuple[float, ...] = (Parameters.coupling,)
    j2: tuple[float, ...] = (Parameters.j2,)
    j3: tuple[float, ...] = (Parameters.j3,)
    anisotropy: tuple[float, ...] = (Parameters.anisotropy,)
    bonds: tuple[str, ...] = (Parameters.bonds,)
    p: tuple[float, ...] = (Parameters.p,)
    field: tuple[float, ...] = (Parameters.field,)
    random_field: tuple[float, ...] = (Parameters.random_field,)
    realisation: tuple[int, ...] = (Parameters.realisation,)

    burn_in: int | Literal["auto"] = "auto"
    evaluation: int | Literal["auto"] = "auto"
    precision: float | None = None
    max_sweeps: int = Budget.max_sweeps
    start: str = "auto"
    record: tuple[str, ...] = ()

    _graphs: dict[str, Model] = PrivateAttr(default_factory=dict)

    def __init__(self, /, **keys: Any) -> None:
        self._build(keys, Path())

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """Read a sweep file. Graph files are found relative to it."""
        sweep = cls.__new__(cls)
        try:
            sweep._build(read_keys(Path(path)), Path(path).parent)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return sweep

    @property
    def grid(self) -> dict[str, tuple[Any, ...]]:
        """The values of every grid key."""
        return {key: getattr(self, key) for key in GRID_KEYS}

    @property
    def points(self) -> int:
        """The number of chains: every combination of the grid keys."""
        return math.prod(map(len, self.grid.values()))

    @property
    def budget(self) -> Budget:
        """The run keys, as the chains take them."""
        burn_in, evaluation = (AUTO if n == "auto" else int(n) for n in (self.burn_in, self.evaluation))
        return Budget(burn_in, evaluation, self.precision, self.max_sweeps, self.start, self.record)

    @property
    def graphs(self) -> dict[str, Model]:
        """Each graph file as it was read."""
        return self._graphs

    def models(self) -> Iterator[tuple[str, Model]]:
        """The graph's name, or "", and the model for each combination of model keys, realisation fastest."""
        for name, parameters in self._combinations(self.grid):
            graph = self._graphs.get(name)
            yield name, graph.with_parameters(parameters) if graph else Model(parameters)

    def to_dict(self) -> dict[str, Any]:
        """Plain keys, fit for JSON, from which `Sweep(**keys)` makes this sweep again."""
        unused = LATTICE_KEYS if self._graphs else ("graph",)
        grid = {key: axes.shortest(key, axis) for key, axis in self.grid.items() if key not in unused}
        return grid | {key: getattr(self, key) for key in RUN_KEYS} | {"record": list(self.record)}

    def __repr_args__(self) -> Any:
        return [(key, value) for key, value in self.to_dict().items() if key in self.model_fields_set]

    def _build(self, given: Mapping[str, Any], folder: Path) -> None:
        keys = _spelt(given)
        _check_presence(keys)
        canonical = _canonical(keys)
        if canonical.get("precision"):
            canonical.setdefault("max_sweeps", MAX_SWEEPS_FOR_PRECISION)
        super().__init__(**canonical)
        self._check_distinct()
        self._check_run()
        if "graph" in keys:
            self._graphs = _read_graphs(self.graph, folder)
        self._check_models()

    def _combinations(self, grid: Mapping[str, tuple[Any, ...]]) -> Iterator[tuple[str, Parameters]]:
        for name in self.graph:
            sized = {**grid, "size": (self._graphs[name].sites,)} if name else grid
            for combination in product(*(sized[key] for key in MODEL_KEYS)):
                yield name, Parameters(*combination)

    def _check_models(self) -> None:
        """Every shape is checked. The other numbers are valid on intervals, so their extremes suffice."""
        grid = self.grid
        for key in set(MODEL_KEYS) - {"lattice", "size", "boundary", "aspect", "bonds"}:
            grid[key] = tuple(sorted({min(grid[key]), max(grid[key])}))
        for _, parameters in self._combinations(grid):
            parameters.check()

    def _check_distinct(self) -> None:
        """Refuse an axis along which nothing changes: it would show one experiment as several."""
        named = [name for name in self.algorithm if name != "auto"]
        _refuse_twins("algorithm", {name: Algorithm.parse(name) for name in named})
        _refuse_twins("boundary", {name: _sides(name) for name in self.boundary})
        if len(self.realisation) > 1 and self.bonds == ("constant",) and self.random_field == (0.0,):
            raise InputError(
                f"realisation has {len(self.realisation):,} values, but with no disorder they are all one "
                "model; set bonds or random_field, or use seed for independent chains"
            )
        forgot_bonds = self.p != (Parameters.p,) and "bonds" not in self.model_fields_set
        if (len(self.p) > 1 or forgot_bonds) and not {"bimodal", "diluted"} & set(self.bonds):
            raise InputError('p has no effect unless bonds is "bimodal" or "diluted"')

    def _check_run(self) -> None:
        if self.precision is not None and self.evaluation != "auto":
            raise InputError(
                f"precision decides how long to measure, but evaluation is fixed at {self.evaluation}; "
                "remove one of them"
            )
        if "correlation" in self.record and {"graph", "complete"} & set(self.lattice):
            raise InputError('record has "correlation", but a graph has no axis to measure distance along')


def _spelt(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys under their proper names, whatever their case or spelling."""
    keys: dict[str, Any] = {}
    for typed, value in given.items():
        key = SPELLINGS.get(label(typed), label(typed))
        inner = {label(str(part)) for part in value} if isinstance(value, Mapping) else set()
        if strays := inner & set(KEYS) - set(axes.RANGE_KEYS):
            raise InputError(f"{min(strays)} is inside the table [{typed}], but a sweep is flat: no headers")
        if key not in KEYS:
            hinted = [proper for proper, words in HINTS.items() if key in words]
            if hinted:
                raise InputError(f'unknown key "{typed}"; did you mean "{hinted[0]}"?')
            raise unknown("key", typed, KEYS)
        if key in keys:
            raise InputError(f'{key} is given twice, the second time as "{typed}"')
        keys[key] = value
    return keys


def _check_presence(keys: Mapping[str, Any]) -> None:
    if "temperature" not in keys:
        raise InputError("temperature is missing; give one or several, as in temperature = [2.0, 2.5]")
    if "graph" not in keys and "size" not in keys:
        raise InputError("size is missing; give one or several, as in size = [16, 32], or give a graph")
    for key in LATTICE_KEYS:
        if "graph" in keys and key in keys:
            raise InputError(
                f"{key} describes a lattice, so it cannot be used with graph; remove one of them"
            )


def _canonical(keys: Mapping[str, Any]) -> dict[str, Any]:
    grid = [axes.axis(key, given) for key, given in keys.items() if key in GRID_KEYS]
    axes.check_size(grid)
    read: dict[str, Any] = {axis.key: axis.values(GRID_KEYS[axis.key]) for axis in grid}
    for key in RUN_KEYS:
        if key in keys:
            if not axes.axis(key, keys[key]).single:
                raise checks.refusal(key, keys[key], "it takes one value, for the whole grid")
            read[key] = axes.axis(key, keys[key]).values(RUN_KEYS[key])[0]
    if "record" in keys:
        asked = axes.axis("record", keys["record"]).values(
            partial(values.choice, kind="record", choices=RECORDS)
        )
        read["record"] = tuple(name for name in RECORDS if name in asked)
    return read | ({"lattice": ("graph",)} if "graph" in keys else {})


def _read_graphs(names: tuple[str, ...], folder: Path) -> dict[str, Model]:
    graphs = {name: Model.from_file(folder / name) for name in names}
    _refuse_twins("graph", {name: model.digest for name, model in graphs.items()})
    return graphs


def _sides(boundary: str) -> str:
    """What a boundary means: "open,open" is "open"."""
    sides = boundary.split(",")
    return sides[0] if len(set(sides)) == 1 else boundary


def _refuse_twins(key: str, meanings: Mapping[str, Any]) -> None:
    first: dict[Any, str] = {}
    for name, meaning in meanings.items():
        if first.setdefault(meaning, name) != name:
            raise InputError(f'{key} has both "{first[meaning]}" and "{name}", which are the same; keep one')
