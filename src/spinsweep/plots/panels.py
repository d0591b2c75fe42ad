"""The four main curves, as lines or as heat maps."""

from collections.abc import Hashable
from itertools import product
from math import prod

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from spinsweep.analysis.select import has_random_signs
from spinsweep.errors import InputError
from spinsweep.plots.canvas import (
    FAINT,
    GREY,
    INK,
    Canvas,
    Entry,
    Style,
    axis_label,
    caption,
    describe,
    dress,
    title_of,
)
from spinsweep.plots.lines import Lines, convergence_entries, ran, varying
from spinsweep.plots.reference import exact_curves

MOST_MAPS = 6
SMOOTH = 6  # values along both keys, from which a map says more than lines
PEAKED = 30  # a maximum of this many medians gets logarithmic colours
GLASS = {"overlap2": "mean square overlap [⟨q²⟩]", "overlap_binder": "Binder ratio of q"}
EXACT: Style = {"color": INK, "lw": 1.0, "zorder": 1.8}
CROSS: Style = {"marker": "x", "ls": "", "color": GREY, "ms": 4, "mew": 0.9}


def has_field(curves: xr.Dataset) -> bool:
    return "field" in curves.coords and "signed_magnetisation" in curves and bool(curves["field"].any())


def main_curves(curves: xr.Dataset, in_field: bool) -> tuple[xr.Dataset, dict[str, str]]:
    """The curves, with the order parameter that suits each point as `magnetisation`, and four labels.

    In a field that is the signed magnetisation, and for an antiferromagnet the staggered one.
    """
    staggered = curves.get("orders_staggered", xr.DataArray(False)) & ("staggered_magnetisation" in curves)
    shown = {}
    for name in ("magnetisation", "magnetisation_error", "susceptibility", "susceptibility_error"):
        if name in curves:
            shown[name] = curves[f"signed_{name}" if in_field else name]
            if staggered.any():
                shown[name] = curves[f"staggered_{name}"].where(staggered, shown[name])
    symbol = "⟨m⟩" if in_field else "⟨|m|⟩"
    order, response = f"magnetisation {symbol}", "signed susceptibility χ" if in_field else "susceptibility χ"
    if staggered.any():
        order, response = f"order parameter {symbol} or ⟨mₛ⟩", "susceptibility χ or χₛ"
        if (staggered | ~ran(curves)).all():
            order, response = "staggered magnetisation ⟨mₛ⟩", "staggered susceptibility χₛ"
    labels = {
        "magnetisation": order,
        "energy": "energy per site ⟨e⟩",
        "heat_capacity": "heat capacity per site C",
        "susceptibility": response,
    }
    if missing := [name for name in labels if name not in curves]:
        raise InputError(f"this plot needs the variable {missing[0]}, which the Dataset does not have")
    return curves.assign(shown), labels


def four_panels(curves: xr.Dataset) -> Figure:
    """Points with error bars, on the exact curves where those are known. A glass adds its overlap."""
    shown, labels = main_curves(curves, has_field(curves))
    if has_random_signs(curves):
        labels |= {name: label for name, label in GLASS.items() if name in curves}
    lines = Lines(ran(curves))
    solutions, all_solved = exact_curves(curves, lines)
    exact = [main_curves(solution, has_field(curves))[0] for solution in solutions]
    known: list[Entry] = [("exact", EXACT)] if exact else []
    canvas = Canvas(
        len(labels), title_of(curves, [lines.x]), lines.legend + known + convergence_entries(curves)
    )
    for axes, (name, label) in zip(canvas.axes, labels.items(), strict=True):
        solved = [solution[name] for solution in exact if solution[name].notnull().any()]
        for values in solved:
            axes.plot(values[lines.x], values, **EXACT)
        lines.draw(axes, shown, name, label, joined=not all_solved or len(solved) < len(exact))
    return canvas.figure


def suits_map(curves: xr.Dataset) -> bool:
    """Whether two continuous keys are swept finely, and little else varies."""
    points = ran(curves)
    fine = [key for key in varying(points, "f") if points.sizes[key] >= SMOOTH]
    return len(fine) == 2 and prod(size for key, size in points.sizes.items() if key not in fine) <= MOST_MAPS


def heat_maps(curves: xr.Dataset) -> Figure:
    """The four quantities over two continuous keys, in a row for each combination of the other keys."""
    shown, labels = main_curves(curves, has_field(curves))
    points = ran(curves)
    keys = sorted(varying(points, "f"), key=lambda key: -points.sizes[key])[:2]
    if len(keys) < 2:
        raise InputError("a map needs two continuous keys that vary, such as temperature and field")
    x, y = sorted(keys, key=lambda key: key == "temperature")
    others = [key for key in varying(points) if key not in keys]
    if (count := prod(points.sizes[key] for key in others)) > MOST_MAPS:
        names = " or ".join(map(str, others))
        raise InputError(
            f"that would be {count:,} maps, and the limit is {MOST_MAPS}; select values of {names}"
        )
    legend: list[Entry] = [("not converged", CROSS)] if convergence_entries(curves) else []
    columns, panel = (2, (3.5, 2.65)) if count == 1 else (4, (2.5, 2.0))
    canvas = Canvas(4 * count, title_of(curves), legend, columns, panel, (0.85, 0.8, 0.9))
    panels = iter(canvas.axes)
    for place in product(*(range(points.sizes[key]) for key in others)):
        plane = shown.isel(dict(zip(others, place, strict=True))).squeeze()
        for name, label in labels.items():
            axes = next(panels)
            _heat_map(axes, plane, name, x, y)
            caption(
                axes,
                "\n".join([", ".join(describe(key, plane[key].item()) for key in others), label]).strip(),
            )
    return canvas.figure


def _heat_map(axes: Axes, plane: xr.Dataset, name: str, x: Hashable, y: Hashable) -> None:
    values = np.ma.masked_invalid(plane[name].transpose(y, x).values)
    dress(axes, axis_label(x), axis_label(y), grid=False)
    axes.set_facecolor(FAINT)
    signed = name == "magnetisation" and (values < -0.05).filled(False).any()
    ramp = "RdBu_r" if signed else "viridis" if name in ("magnetisation", "energy") else "magma"
    mesh = axes.pcolormesh(plane[x], plane[y], values, shading="nearest", cmap=ramp, rasterized=True)
    if signed:
        mesh.set_clim(-abs(values).max(), abs(values).max())
    elif (
        name == "susceptibility"
        and values.count()
        and values.max() > PEAKED * (median := np.ma.median(values)) > 0
    ):
        mesh.set_norm(LogNorm(median / PEAKED, values.max(), clip=True))
    bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.04, 1)), format="%g")
    bar.outline.set_visible(False)
    bar.ax.tick_params(color=GREY, labelcolor=INK, labelsize=8.5, length=2)
    if "converged" in plane:
        rows, columns = np.nonzero((ran(plane) & ~plane["converged"]).transpose(y, x).values)
        axes.plot(plane[x].values[columns], plane[y].values[rows], **CROSS)
