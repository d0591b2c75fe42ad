"""The `solve` command."""

import json
import sys
from typing import Any

import xarray as xr

from spinsweep.errors import Interrupted
from spinsweep.model.model import Model
from spinsweep.search.solve import solve


def solve_file(path: str, as_json: bool, **options: Any) -> None:
    show = _json if as_json else _text
    try:
        answer = solve(Model.from_file(path), **options)
    except Interrupted as interruption:
        if isinstance(interruption.best, xr.Dataset):
            print(show(interruption.best))
        raise
    print(show(answer))
    target = options["target"]
    if target is not None and (answer.cut < target if options["maxcut"] else answer.energy > target):
        print(f"the target {target:.15g} was not reached", file=sys.stderr)


def _json(answer: xr.Dataset) -> str:
    fields = {name: values.values.tolist() for name, values in answer.items() if name != "best_energy"}
    history = list(zip(answer.time.values.tolist(), answer.best_energy.values.tolist(), strict=True))
    return json.dumps(fields | {"history": history})


def _text(answer: xr.Dataset) -> str:
    hits, searches = answer.hits.item(), answer.searches.item()
    evidence = f"not proven; {hits:,} of {searches:,} independent search{'es' * (searches > 1)} reached it"
    lines = {name: f"{answer[name].item():.15g}" for name in ("cut", "energy") if name in answer}
    lines["evidence"] = "proven optimal" if answer.proven else evidence
    lines["found"] = (
        f"by {answer.method.item()} after {answer.time[-1]:.3f} s, of {answer.seconds:.3f} s in all"
    )
    lines["spins"] = "".join("+" if spin > 0 else "-" for spin in answer.spins.values)
    return "\n".join(f"{key:9} {text}" for key, text in lines.items())
