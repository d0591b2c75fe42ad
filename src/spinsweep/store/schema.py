"""The columns of the table. One row is one finished chain: one grid point and seed."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

FORMAT = 1
BLOCKS = 32
OVERLAP_STEPS = 128  # a histogram of the overlap has min(sites, 128) + 1 bins

# Column -> array with a leading row axis; a ragged column is a list of one-dimensional arrays.
Rows = dict[str, np.ndarray | list[np.ndarray]]
Role = Literal["coordinate", "bookkeeping", "result"]


@dataclass(frozen=True)
class Column:
    """What one column holds. Only coordinates and results appear in the grid view."""

    dtype: str
    long_name: str
    formula: str = ""
    dim: str = ""  # the axis within a row: none, `block`, or that of a ragged column
    role: Role = "result"

    @property
    def ragged(self) -> bool:
        """Whether rows differ in length."""
        return self.dim not in ("", "block")

    @property
    def dims(self) -> tuple[str, ...]:
        return ("chain", self.dim) if self.dim else ("chain",)

    @property
    def fill(self) -> Any:
        """What a row that left this column out reads as."""
        return {"f": np.nan, "U": "", "b": False}.get(np.dtype(self.dtype).kind, 0)

    @property
    def attrs(self) -> dict[str, str]:
        return {"long_name": self.long_name} | ({"formula": self.formula} if self.formula else {})


def _coordinate(dtype: str, long_name: str) -> Column:
    return Column(dtype, long_name, role="coordinate")


def _bookkeeping(dtype: str, long_name: str) -> Column:
    return Column(dtype, long_name, role="bookkeeping")


def _block(long_name: str, formula: str = "") -> Column:
    return Column("float64", long_name, formula, "block")


COLUMNS = {
    "algorithm": _coordinate("str", "algorithm"),
    "lattice": _coordinate("str", "lattice"),
    "graph": _coordinate("str", "edge-list file"),
    "boundary": _coordinate("str", "boundary conditions"),
    "bonds": _coordinate("str", "distribution of the bonds"),
    "size": _coordinate("int64", "size L"),
    "aspect": _coordinate("float64", "aspect ratio"),
    "coupling": _coordinate("float64", "coupling J"),
    "j2": _coordinate("float64", "second-neighbour coupling"),
    "j3": _coordinate("float64", "third-neighbour coupling"),
    "anisotropy": _coordinate("float64", "anisotropy"),
    "p": _coordinate("float64", "bond probability p"),
    "field": _coordinate("float64", "field h"),
    "random_field": _coordinate("float64", "width of the random field"),
    "temperature": _coordinate("float64", "temperature T"),
    "realisation": _coordinate("int64", "realisation of the disorder"),
    "seed": _coordinate("int64", "seed of the thermal noise"),
    "chain_id": _bookkeeping("str", "hash of the parameters, shared by the rows of a ladder"),
    "graph_digest": _bookkeeping("str", "hash of the graph's contents"),
    "start": _bookkeeping("str", "starting state asked for"),
    "record": _bookkeeping("str", "extra measurements asked for"),
    "burn_in": _bookkeeping("int64", "burn-in sweeps asked for (-1: automatic)"),
    "evaluation": _bookkeeping("int64", "evaluation sweeps asked for (-1: automatic)"),
    "max_sweeps": _bookkeeping("int64", "sweeps after which an automatic chain gives up"),
    "precision": _bookkeeping("float64", "relative error asked for (NaN: none)"),
    "seconds": _bookkeeping("float64", "processor time in seconds"),
    "resume": Column("uint8", "generator and tally state", dim="byte", role="bookkeeping"),
    "sites": Column("int64", "number of spins N"),
    "burn_in_sweeps": Column("int64", "sweeps discarded"),
    "sweeps": Column("int64", "sweeps measured"),
    "chosen_algorithm": Column("str", "algorithm that ran"),
    "automatic": Column("bool", "whether the evaluation length was automatic"),
    "converged": Column("bool", "whether this chain converged"),
    "tau": Column(
        "float64", "autocorrelation time in sweeps", "error^2 = 2 tau var / n, the slower of e, |m|"
    ),
    "probe_tau": Column("float64", "autocorrelation time of the staggered order or overlap in sweeps"),
    "replicas": Column("int64", "number of replicas"),
    "orders_staggered": Column("bool", "whether the order parameter is the staggered magnetisation"),
    "swap_rate": Column("float64", "rate of swaps with the next hotter temperature"),
    "round_trips": Column("float64", "round trips of the ladder"),
    "rungs": Column("float64", "temperatures in the ladder, helpers included"),
    "visits": Column("float64", "visits to this temperature"),
    "lowest_energy": Column("float64", "lowest energy per site seen", "min E / N"),
    "samples": _block("samples in the block"),
    "e": _block("energy per site", "<e>, e = E / N"),
    "e2": _block("squared energy per site", "<e^2>"),
    "m": _block("signed magnetisation per site", "<m>, m = sum s / N"),
    "abs_m": _block("magnetisation per site", "<|m|>"),
    "m2": _block("squared magnetisation per site", "<m^2>"),
    "m4": _block("fourth power of the magnetisation per site", "<m^4>"),
    "probes": _block("probes in the block"),
    "staggered": _block("staggered magnetisation per site", "<m_s>, m_s^2 = sum_k (pattern_k . s / N)^2"),
    "staggered2": _block("squared staggered magnetisation per site", "<m_s^2>"),
    "staggered4": _block("fourth power of the staggered magnetisation per site", "<m_s^4>"),
    "order2": _block("squared order parameter", "<|m(k = 0)|^2>, with m_s for m in an antiferromagnet"),
    "wave2": _block("squared order parameter at the longest wavelength", "<|m(k = 2 pi / L)|^2>"),
    "q2": _block("squared overlap", "<q^2>, q = sum s_i s'_i / N"),
    "q4": _block("fourth power of the overlap", "<q^4>"),
    "q_wave2": _block("squared overlap at the longest wavelength", "<|q(k = 2 pi / L)|^2>"),
    "q_link": _block("link overlap", "<s_i s_j s'_i s'_j>, averaged over the edges"),
    "spins": Column("int8", "final spins", dim="site"),
    "lowest_spins": Column("int8", "spins of the lowest energy seen", dim="site"),
    "site_means": Column("float64", "mean of each spin", "<s_i>", "site"),
    "correlation": Column("float64", "correlation along the first axis", "<s_0 s_r>", "distance"),
    "q_histogram": Column("float64", "counts of the overlap", "bin = round((q + 1) / 2 (bins - 1))", "q_bin"),
    "series_e": Column("float64", "samples of the energy per site", "e", "sample"),
    "series_m": Column("float32", "samples of the magnetisation per site", "m", "sample"),
    "series_staggered": Column("float32", "samples of the staggered magnetisation per site", "m_s", "sample"),
    "series_wave2": Column("float32", "samples of the longest wave", "|m(k = 2 pi / L)|^2", "sample"),
}

# In the order of the grid's dimensions.
COORDINATES = tuple(name for name, column in COLUMNS.items() if column.role == "coordinate")
# The coordinates that are dimensions of the grid even when they take one value.
AXES = ("algorithm", "size", "temperature", "seed")
