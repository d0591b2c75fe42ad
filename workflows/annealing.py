"""Plain Metropolis beside annealing on one spin glass: a quench gets stuck, and slow cooling goes deeper."""

import argparse
from pathlib import Path

import spinsweep as ss

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default="results", help="where to save the figure")
parser.add_argument("--quick", action="store_true", help="run at a reduced size")
options = parser.parse_args()
size, sweeps = (8, 500) if options.quick else (32, 20_000)

glass = ss.Model.lattice("square", size, bonds="gaussian")
temperatures = {"plain Metropolis": 0.1, "annealing": ss.cooling.geometric(2.0, 0.1, sweeps)}
traces = {label: ss.sample(glass, temperature, sweeps=sweeps) for label, temperature in temperatures.items()}

for label, trace in traces.items():
    print(f"{label}: lowest energy per site {trace.best_energy.item():.4f}")

options.folder.mkdir(parents=True, exist_ok=True)
ss.plot(traces, path=options.folder / "annealing.png")
