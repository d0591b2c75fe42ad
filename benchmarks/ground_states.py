"""Holds `solve` to known optima, and times it beside dwave-samplers on one core.

    python benchmarks/ground_states.py FOLDER [optima] [speed] [planar]

FOLDER holds edge-list files and optima.tsv, with the columns `file`, `optimum_is` ("cut", or else an
energy per spin) and `optimum`.
"""

import csv
import math
import os
import statistics
import sys
import time
from pathlib import Path

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import spinsweep as ss

SECONDS, SEEDS = 10, 5
TIMED = ("G1.txt", "G11.txt", "G43.txt", "t3g7_5555", "toruspm3-8-50.dat")
RUNS = 300
DWAVE_SWEEPS, DWAVE_SECONDS = (300, 1000, 3000, 10_000, 30_000), 6


def instances(folder):
    with (folder / "optima.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            model, maxcut = ss.Model.from_file(folder / row["file"]), row["optimum_is"] == "cut"
            target = float(row["optimum"]) if maxcut else (float(row["optimum"]) + 1e-6) * model.sites
            yield row, model, {"maxcut": maxcut, "target": target}


def optima(folder):
    """The target only ends a run early, once it has the known value."""
    print("| File | Spins | Known | Median found | Best found | Seeds that reach it | Median seconds |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for row, model, goal in instances(folder):
        answers = [ss.solve(model, SECONDS, seed=seed, **goal) for seed in range(SEEDS)]
        answers.sort(key=lambda answer: answer.energy.item())
        if goal["maxcut"]:
            found, reached = (
                [a.cut.item() for a in answers],
                sum(a.cut.item() >= goal["target"] for a in answers),
            )
        else:
            found = [a.energy.item() / model.sites for a in answers]
            reached = sum(a.energy.item() <= goal["target"] for a in answers)
        values = " | ".join(f"{value:.9g}" for value in (float(row["optimum"]), found[SEEDS // 2], found[0]))
        seconds = statistics.median(answer.seconds.item() for answer in answers)
        print(f"| {row['file']} | {model.sites} | {values} | {reached} | {seconds:.3f} |", flush=True)


def our_time(model, goal):
    """The time within which 99 % of whole calls reach the optimum."""
    times = []
    for seed in range(RUNS + 1):
        began = time.perf_counter()
        answer = ss.solve(model, SECONDS, seed=seed, **goal)
        times.append(time.perf_counter() - began if answer.cut >= goal["target"] else math.inf)
    return np.quantile(times[1:], 0.99, method="higher")


def dwave_time(model, goal, sweeps):
    """The usual t ln(0.01) / ln(1 - p), from reads made ten or more to a call."""
    bonds = (*model.edges.T, model.couplings)
    problem = dimod.BQM.from_numpy_vectors(np.zeros(model.sites), bonds, 0, "SPIN")
    energies, began = [], time.perf_counter()
    while time.perf_counter() - began < DWAVE_SECONDS:
        reads = SimulatedAnnealingSampler().sample(
            problem, num_reads=max(10, 100_000 // sweeps), num_sweeps=sweeps, seed=len(energies)
        )
        energies += list(reads.record.energy)
    each = (time.perf_counter() - began) / len(energies)
    chance = np.mean((model.couplings.sum() - np.array(energies)) / 2 >= goal["target"])
    return each * math.log(0.01) / math.log(1 - min(chance, 0.99)) if chance else math.inf


def speed(folder):
    print(
        "| File | spinsweep, ms | dwave-samplers, ms | At sweeps | Ratio |\n"
        "| --- | ---: | ---: | ---: | ---: |"
    )
    for row, model, goal in instances(folder):
        if row["file"] in TIMED:
            own = our_time(model, goal)
            theirs, sweeps = min((dwave_time(model, goal, sweeps), sweeps) for sweeps in DWAVE_SWEEPS)
            print(
                f"| {row['file']} | {1e3 * own:.0f} | {1e3 * theirs:,.0f} | {sweeps} | {theirs / own:.0f} |",
                flush=True,
            )


def planar(_):
    began = time.perf_counter()
    answer = ss.solve(ss.Model.lattice("square", 256, boundary="open", bonds="gaussian"))
    print(f"Open 256x256 Gaussian glass: {time.perf_counter() - began:.1f} s, proven: {answer.proven.item()}")


PARTS = {"optima": optima, "speed": speed, "planar": planar}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
        print()
