"""Made-up rows whose values follow from their seed, so that a misplaced value shows."""

import numpy as np

from spinsweep.store.schema import BLOCKS, COLUMNS, COORDINATES, Rows
from spinsweep.store.table import Table
from spinsweep.store.writer import Writer

FEW = ("tau", "e", "spins")
DEFAULTS = {"algorithm": "wolff", "lattice": "square", "size": 4, "temperature": 2.0}


def make_rows(seeds, names=FEW, **given) -> Rows:
    """One row a seed, with the coordinates and the columns `names`. `given` sets columns outright."""
    seeds = np.array(seeds, np.int64)
    rows: Rows = {}
    for name in names:
        column = COLUMNS[name]
        if column.ragged:
            rows[name] = [(1 + (seed + np.arange(seed % 7)) % 100).astype(column.dtype) for seed in seeds]
        elif column.dim:
            rows[name] = np.sin(seeds[:, None] + np.arange(BLOCKS) / BLOCKS)
        else:
            rows[name] = np.array(seeds.tolist(), column.dtype)
    coordinates = {name: DEFAULTS.get(name, np.zeros((), COLUMNS[name].dtype)) for name in COORDINATES}
    for name, value in (coordinates | {"seed": seeds} | given).items():
        rows[name] = value if COLUMNS[name].ragged else np.broadcast_to(value, seeds.shape)
    return rows


def write(path, *commits: Rows) -> Table:
    with Writer(path) as writer:
        for rows in commits:
            writer.append(rows)
            writer.commit()
    return writer.table


def assert_holds(table: Table, rows: Rows, where=None) -> None:
    for name, expected in rows.items():
        found = table.ragged(name, where) if COLUMNS[name].ragged else table.column(name, where)
        assert len(found) == len(expected), name
        for mine, theirs in zip(found, expected, strict=True):
            assert np.array_equal(mine, theirs), name
