"""A Dataset of curves as styled lines: one key along x, and a line for each combination of the others."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from spinsweep.analysis.quantities import Array
from spinsweep.errors import InputError
from spinsweep.plots.canvas import GREY, Entry, Style, axis_label, colours, describe, dress, spread

MOST_LINES = 256
MOST_ENTRIES = 14  # colours named in the legend
MOST_MARKERS = 60  # a line of more points is drawn as a band
SHAPES = (
    ("o", "-"),
    ("s", "--"),
    ("^", ":"),
    ("D", "-."),
    ("v", (0, (6, 2))),
    ("P", (0, (3, 1, 1, 1, 1, 1))),
)
HOLLOW: Entry = ("not converged", {"marker": "o", "ls": "", "color": GREY, "mfc": "white", "ms": 5})


class Line(NamedTuple):
    place: dict[Hashable, int]  # along the other keys
    style: Style


def ran(curves: xr.Dataset) -> xr.DataArray:
    """Which points were run."""
    return curves["chains"] > 0 if "chains" in curves else curves["energy"].notnull()


def varying(points: xr.DataArray, kinds: str = "iufOUT") -> list[Hashable]:
    """The dimensions with several values, of these kinds of dtype."""
    return [dim for dim in points.dims if points.sizes[dim] > 1 and points[dim].dtype.kind in kinds]


def abscissa(points: xr.DataArray) -> Hashable:
    """Temperature if it varies, or else the numeric key with the most values."""
    keys = varying(points, "iuf")
    return "temperature" if "temperature" in keys or not keys else max(keys, key=points.sizes.__getitem__)


class Lines:
    """The lines through the `points` that are true. Colour tells them apart, and shape for a second key."""

    def __init__(self, points: xr.DataArray, x: Hashable | None = None) -> None:
        self.x = abscissa(points) if x is None else x
        self.keys = [key for key in varying(points) if key != self.x]
        self.points = points
        self.xs = np.atleast_1d(points[self.x].values)
        present = np.argwhere(self.table(points).any(-1)).tolist()
        if not present:
            raise InputError("there is nothing to plot: none of these points has been run")
        if len(present) > MOST_LINES:
            raise InputError(
                f"that would be {len(present):,} lines, and the limit is {MOST_LINES}; "
                f"select fewer values of {' or '.join(map(str, self.keys))}"
            )
        self.lines = [Line(dict(zip(self.keys, index, strict=True)), {}) for index in present]
        self.legend = self._style()

    def table(self, values: xr.DataArray) -> Array:
        """The values with axes (*keys, x)."""
        order = [*self.keys, self.x]
        variable = values.variable.isel({dim: 0 for dim in values.dims if dim not in order})
        return variable.set_dims({dim: self.points.sizes.get(dim, 1) for dim in order}).values

    def _style(self) -> list[Entry]:
        """Style the lines, and return a legend that explains each colour and each shape once."""
        few = [key for key in self.keys if self.points.sizes[key] <= len(SHAPES)]
        few.sort(key=lambda key: (key != "window", key != "algorithm", key == "size"))
        shaping = few[:1] if len(self.keys) > 1 else []
        tinting = [key for key in self.keys if key not in shaping]
        tints, shapes = self._labels(tinting), self._labels(shaping)
        ordered = len(tinting) == 1 and tinting[0] in varying(self.points, "iuf")
        palette = dict(zip(tints, colours(len(tints), ordered), strict=True))
        forms = {shape: {"marker": m, "ls": ls} for shape, (m, ls) in zip(shapes, SHAPES, strict=False)}
        for line in self.lines:
            line.style.update(forms[tuple(line.place[key] for key in shaping)], ms=4.2, lw=1.2)
            line.style["color"] = palette[tuple(line.place[key] for key in tinting)]
        entries: list[Entry] = [(tints[tint], {"color": palette[tint], "lw": 2.5}) for tint in tints if tint]
        legend = [entries[index] for index in spread(len(entries), MOST_ENTRIES)]
        if len(legend) < len(entries):
            legend.append((f"and {len(entries) - len(legend)} between", {"ls": ""}))
        plain = {"color": GREY, "ms": 4.5, "lw": 1.2}
        return legend + [(shapes[shape], forms[shape] | plain) for shape in shapes if shape]

    def _labels(self, keys: list[Hashable]) -> dict[tuple[int, ...], str]:
        values = [self.points[key].values.tolist() for key in keys]
        places = sorted({tuple(line.place[key] for key in keys) for line in self.lines})
        return {
            place: ", ".join(describe(key, each[i]) for key, each, i in zip(keys, values, place, strict=True))
            for place in places
        }

    def draw(self, axes: Axes, curves: xr.Dataset, name: str, label: str, joined: bool = True) -> None:
        """One panel: a variable with its errors, hollow where not converged."""
        dress(axes, axis_label(self.x), label)
        values = curves[name]
        errors = curves.get(f"{name}_error", xr.DataArray(np.nan))
        tables = [self.table(each) for each in (values, errors, curves.get("converged", xr.DataArray(True)))]
        run = self.table(self.points)
        drawn = set()
        for line in self.lines:
            own = tuple(index for key, index in line.place.items() if key in values.dims)
            if own not in drawn:
                drawn.add(own)
                place = tuple(line.place.values())
                y, error, converged = (table[place][run[place]] for table in tables)
                draw_line(axes, self.xs[run[place]], y, error, converged, line.style, joined)
        # Withheld points keep their place on the axis.
        axes.update_datalim([(x, 0) for x in self.xs[[0, -1]]], updatey=False)
        if self.xs.dtype.kind in "iu" and len(self.xs) <= 6:
            axes.set_xticks(self.xs)


def draw_line(
    axes: Axes, x: Array, y: Array, error: Array, converged: Array, style: Style, joined: bool = True
) -> None:
    y = np.where(np.isfinite(y), y, np.nan)
    if len(x) > MOST_MARKERS:
        draw_band(axes, x, y, error, style)
    else:
        # All the bars as one broken line, which is many times quicker than `errorbar`
        bars = np.stack([y - error, y + error, np.full(len(y), np.nan)], axis=1)
        axes.plot(np.repeat(x, 3), bars.ravel(), color=style["color"], lw=1.1, solid_capstyle="butt")
        axes.plot(x, y, **style)[0].set_linestyle(style["ls"] if joined else "")
    if not converged.all():
        hollow: Style = style | {"ls": "", "mfc": "white", "ms": 5, "zorder": 3}
        axes.plot(x[~converged], y[~converged], **hollow)


def draw_band(axes: Axes, x: Array, y: Array, error: Array, style: Style) -> None:
    axes.fill_between(x, y - error, y + error, color=style["color"], alpha=0.25, lw=0)
    axes.plot(x, y, **style)[0].set_marker("")


def convergence_entries(curves: xr.Dataset) -> list[Entry]:
    """What the legend must say about points that did not converge."""
    if "converged" not in curves:
        return []
    failed = ran(curves) & ~curves["converged"]
    withheld = int((failed & curves["energy"].isnull()).sum())
    note: list[Entry] = [(f"{withheld:,} withheld", {"ls": ""})] if withheld else []
    return [HOLLOW] * (int(failed.sum()) > withheld) + note
