"""The ground-state energy per spin of the 2D Gaussian glass, averaged over realisations on the torus."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import spinsweep as ss

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, default="results", help="where to save the figure")
parser.add_argument("--quick", action="store_true", help="run at a reduced size")
options = parser.parse_args()
sizes, realisations = (
    np.array([4, 5, 6] if options.quick else [6, 8, 12, 16, 24]),
    5 if options.quick else 400,
)


def energy_per_spin(size, realisation):
    glass = ss.Model.lattice("square", size, bonds="gaussian", realisation=realisation)
    # Much of the scatter follows the mean |J|. Adding its excess, which averages to 0, cancels that part.
    excess = np.abs(glass.couplings).mean() - np.sqrt(2 / np.pi)
    return ss.solve(glass, sweeps=500).energy.item() / glass.sites + 1.8 * excess


energies = np.array([[energy_per_spin(size, r) for r in range(realisations)] for size in sizes])
means, errors = energies.mean(1), energies.std(1, ddof=1) / np.sqrt(realisations)
for size, mean, error in zip(sizes, means, errors, strict=True):
    print(f"L = {size:2}: e = {mean:.4f} +- {error:.4f}")

# The leading correction on a torus falls about as 1 / N.
line, covariance = np.polyfit(1 / sizes**2, means, 1, w=1 / errors, cov="unscaled")
print(f"infinite lattice: e = {line[1]:.4f} +- {np.sqrt(covariance[1, 1]):.4f}")

axes = Figure(layout="constrained").subplots()
axes.errorbar(1 / sizes**2, means, errors, fmt="o")
axes.axline((0, line[1]), slope=line[0], color="grey", linewidth=1)
axes.set(xlabel="1 / N", ylabel="ground-state energy per spin", xlim=0)
options.folder.mkdir(parents=True, exist_ok=True)
axes.figure.savefig(options.folder / "ground_states.png")
