"""The `run` command: the sweep, then its table and figure."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import spinsweep
from spinsweep.errors import InputError, RunError

if TYPE_CHECKING:
    from distributed import Client

TABLE_ROWS = 200


def figure_path(store: str, kind: str) -> str:
    folder = Path(store).expanduser()
    folder = folder if folder.name not in ("", "..") else folder.resolve()
    return str(folder.with_name(f"{folder.name.removesuffix('.zarr')}-{kind}.png"))


def run_sweep(
    path: str, store: str, workers: int | None, scheduler: "Client | str | None", figure: bool
) -> None:
    began, sweep = time.monotonic(), spinsweep.Sweep.from_file(path)
    from spinsweep.sweep.progress import duration
    from spinsweep.sweep.runner import fill

    table = fill(sweep, store, scheduler, workers, progress=True)
    print(
        f"{store} holds the {sweep.points:,} chains of {path} ({duration(time.monotonic() - began)})",
        file=sys.stderr,
    )

    from spinsweep.analysis.report import report

    curves = spinsweep.curves(spinsweep.open(table))
    print(report(curves, TABLE_ROWS))
    if figure and curves["energy"].size > 1:  # one point makes no curve
        try:
            spinsweep.plot(curves, path=figure_path(store, "curves"))
            print(f"wrote {figure_path(store, 'curves')}", file=sys.stderr)
        except (InputError, RunError) as error:  # the run itself has succeeded
            print(f"no figure: {error}", file=sys.stderr)
