"""The commands and their options. Results go to standard output, and all else to standard error."""

import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from spinsweep import __version__
from spinsweep.chains.algorithms import SCHEDULES, UPDATES

app = typer.Typer(
    help="Parameter sweeps of the Ising model, from a laptop to a Dask cluster.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SweepFile = Annotated[str, typer.Argument(metavar="SWEEP.toml", help="The sweep file.")]
Store = Annotated[str, typer.Argument(metavar="STORE", help="A store that `run` wrote.")]
StoreOption = Annotated[
    str | None, typer.Option("-o", "--output", metavar="STORE", help="The store; by default SWEEP.zarr here.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="Keep a value, a list A,B or a range LOW:HIGH. May be repeated."),
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Cores of this machine to use.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS_OR_FILE", help="Use this Dask scheduler.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"spinsweep {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None: ...


def _store_for(sweep: str, output: str | None) -> str:
    return f"{Path(sweep).stem}.zarr" if output is None else output


@app.command()
def example() -> None:
    """Print a sweep file to start from."""
    print(files(__package__).joinpath("starter.toml").read_text("utf-8"), end="")


@app.command(
    epilog=f"Algorithms: auto, {', '.join(UPDATES)}; A+B; and {', '.join(SCHEDULES)}, each with :UPDATE."
)
def run(
    sweep: SweepFile,
    output: StoreOption = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    figure: Annotated[
        bool, typer.Option(help="Save the curves as STORE-curves.png (the default).", show_default=False)
    ] = True,
) -> None:
    """Run the chains that the store lacks, and show the curves."""
    from spinsweep.cli.running import run_sweep

    run_sweep(sweep, _store_for(sweep, output), workers, scheduler, figure)


@app.command()
def plan(sweep: SweepFile, output: StoreOption = None) -> None:
    """Show what would run and what is stored, with the time and disk."""
    from spinsweep.cli.summaries import forecast

    print(forecast(sweep, _store_for(sweep, output)))


@app.command()
def status(store: Store) -> None:
    """Show what a store holds, even while it is being written."""
    from spinsweep.cli.summaries import contents

    print(contents(store))


@app.command()
def curves(
    store: Store,
    where: Where = None,
    reweight: Annotated[
        int | None, typer.Option(metavar="NUM", help="Reweight to this many temperatures.")
    ] = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help=".csv, .json, .nc or .zarr")
    ] = None,
) -> None:
    """Print or export the curves, with their errors."""
    import spinsweep
    from spinsweep.analysis import export, report, select

    if output is not None:
        export.check_export(output)
    chains = select.where(spinsweep.open(store), where or [])
    found = spinsweep.curves(chains) if reweight is None else spinsweep.reweight(chains, reweight)
    if output is None:
        print(report.report(found))
    else:
        export.export(found, output)
        print(f"wrote {output}", file=sys.stderr)


@app.command()
def critical(
    store: Store,
    where: Where = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Find Tc and the exponents by finite-size scaling."""
    import spinsweep
    from spinsweep.analysis import critical_report, select

    found = spinsweep.critical(select.where(spinsweep.open(store), where or []))
    print(critical_report.as_json(found) if json else critical_report.as_text(found))


@app.command()
def plot(
    store: Store,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="The kind of figure; `list` shows them.")
    ] = None,
    where: Where = None,
    output: Annotated[
        str | None,
        typer.Option("-o", "--output", metavar="FILE", help=".png, .svg or .pdf; by default STORE-KIND.png."),
    ] = None,
) -> None:
    """Save a figure: by default the four curves."""
    import spinsweep
    from spinsweep.analysis import select
    from spinsweep.cli.running import figure_path
    from spinsweep.plots.kinds import KINDS

    if kind == "list":
        print("\n".join(f"{name:15}{each.description}" for name, each in KINDS.items()))
        return
    chains = select.where(spinsweep.open(store, timings=kind in KINDS and KINDS[kind].timings), where or [])
    spinsweep.plot(chains, kind, output := output or figure_path(store, kind or "curves"))
    print(f"wrote {output}", file=sys.stderr)


@app.command()
def solve(
    graph: Annotated[str, typer.Argument(metavar="GRAPH", help="An edge-list file.")],
    maxcut: Annotated[bool, typer.Option("--maxcut", help="Find the largest cut of these weights.")] = False,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="How long to search; by default up to 10 s.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Stop at this energy, or with --maxcut this cut.")
    ] = None,
    sweeps: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after this many sweeps, reproducibly.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the searches.")] = 0,
    method: Annotated[
        str,
        typer.Option(metavar="NAME", help="annealing, parallel_tempering, descent, enumeration or matching."),
    ] = "auto",
    schedule: Annotated[
        tuple[float, float, int] | None,
        typer.Option(metavar="HOT COLD NUM", help="Geometric temperatures for an anneal, or for the ladder."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Find a ground state or a maximum cut."""
    from spinsweep.chains.cooling import geometric
    from spinsweep.cli.solving import solve_file

    stops = {"time": time, "target": target, "sweeps": sweeps}
    ways = {
        "method": method,
        "schedule": schedule and geometric(*schedule),
        "client": scheduler,
        "workers": workers,
    }
    solve_file(graph, as_json, maxcut=maxcut, seed=seed, **stops, **ways)
