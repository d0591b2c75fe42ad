"""The result of `critical` as text or JSON."""

import json
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from spinsweep.analysis.critical import BY_SIZE, RESULTS, TEXTS
from spinsweep.analysis.report import WIDTH, aligned, with_error
from spinsweep.analysis.scaling import PEAKS, RATIOS

NAMES = {"tc": "Tc", "nu": "nu", "beta_over_nu": "beta/nu", "gamma_over_nu": "gamma/nu"}
TITLES = dict(zip(BY_SIZE, ("Binder crossing", "xi/L crossing", "C peak", "chi peak"), strict=True))


def _studies(result: xr.Dataset) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    """The keys and results of each combination that was run."""
    dims = result["tc"].dims
    for index in np.ndindex(result["tc"].shape):
        study = result.isel(dict(zip(dims, index, strict=True)))
        if study["order_parameter"].item():
            yield {str(dim): study[dim].item() for dim in dims}, study


def as_json(result: xr.Dataset) -> str:
    """A list with an object for each combination. What could not be found is null."""
    return json.dumps([keys | _record(study) for keys, study in _studies(result)], indent=2, allow_nan=False)


def _number(value: xr.DataArray) -> float | None:
    return value.item() if math.isfinite(value.item()) else None


def _record(study: xr.Dataset) -> dict[str, Any]:
    record: dict[str, Any] = {
        name + suffix: _number(study[name + suffix])
        for name in RESULTS
        for suffix in ("", "_error", "_drift")
    }
    record |= {name: study[name].item() for name in TEXTS} | {"crossings": [], "peaks": []}
    for size in study["size"].values.tolist():
        row = study.sel(size=size)
        for name in (*RATIOS, *PEAKS):
            kind = "crossing" if name in RATIOS else "peak"
            if (temperature := _number(row[f"{name}_{kind}"])) is None:
                continue
            entry = {"temperature": temperature, "temperature_error": _number(row[f"{name}_{kind}_error"])}
            if name in RATIOS:
                which = {
                    "quantity": name.replace("length", "xi_over_l"),
                    "sizes": [int(row["smaller_size"]), size],
                }
                record["crossings"].append(which | entry | {"value": _number(row[f"{name}_at_crossing"])})
            else:
                record["peaks"].append({"quantity": name, "size": size} | entry)
    return record


def as_text(result: xr.Dataset) -> str:
    return "\n\n".join(_text(keys, study) for keys, study in _studies(result))


def _text(keys: dict[str, Any], study: xr.Dataset) -> str:
    heading = keys | {"order parameter": study["order_parameter"].item()}
    lines = [", ".join(f"{key} = {value}" for key, value in heading.items())]
    for name, label in NAMES.items():
        value, error, drift = (study[name + suffix].item() for suffix in ("", "_error", "_drift"))
        if math.isfinite(value):
            lines.append(
                f"{label:9}{with_error(value, error):16}(error from the drift with size: {drift:.2g})"
            )
    columns = [
        aligned(title, list(map(with_error, study[name].values, study[f"{name}_error"].values)))
        for name, title in TITLES.items()
        if study[name].notnull().any()
    ]
    if columns:
        rows = zip(aligned("size", list(map(str, study["size"].values))), *columns, strict=True)
        lines += ["", *("  ".join(cells).rstrip() for cells in rows)]
        lines.append("These are temperatures; a crossing is with the next smaller size.")
    for name, label in {"reason": "no result", "note": "note"}.items():
        if text := study[name].item():
            lines.append(textwrap.fill(f"{label}: {text}", WIDTH, subsequent_indent="    "))
    return "\n".join(lines)
