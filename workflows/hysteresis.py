"""Hysteresis loops of the square ferromagnet: the colder it is, the stronger the field that reverses it."""

import argparse
from pathlib import Path

import numpy as np

import spinsweep as ss

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default="results", help="where to save the figure")
parser.add_argument("--quick", action="store_true", help="run at a reduced size")
options = parser.parse_args()
size, period = (16, 400) if options.quick else (128, 4000)

model = ss.Model.lattice("square", size)
field = np.cos(2 * np.pi * np.arange(period + 1) / period)
# Glauber's rule at random sites is a model of real dynamics, with one sweep as the unit of time.
loops = {f"T = {t}": ss.sample(model, t, field, algorithm="glauber") for t in (1.2, 1.6, 2.0, 2.6)}

for label, loop in loops.items():
    area = -np.trapezoid(loop.magnetisation, field)
    print(f"{label}: the loop dissipates {area:.3f} per site")

options.folder.mkdir(parents=True, exist_ok=True)
ss.plot(loops, path=options.folder / "hysteresis.png")
