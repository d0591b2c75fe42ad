"""How `spinsweep run` scales: over workers, over many tiny chains, and over the cores one client can feed.

    python benchmarks/scaling.py [--scale 0.01]

Run it on an idle machine. In full it takes about eight minutes and a few gigabytes of temporary disk.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from distributed import Client

import spinsweep as ss
from spinsweep.store.table import Table
from spinsweep.sweep.planner import LONGEST_TASK, USUAL_TASK, Plan
from spinsweep.sweep.runner import fill

sys.path.insert(0, str(Path(__file__).parents[1] / "cluster"))
import machine

TEMPERATURES = {"start": 2.0, "stop": 2.6, "num": 20}
LONG = {"size": 64, "temperature": TEMPERATURES, "algorithm": "metropolis", "burn_in": 1000}
TINY = {"size": 4, "temperature": TEMPERATURES, "algorithm": "metropolis", "burn_in": 20, "evaluation": 100}
# What `spinsweep run` does, short of showing the curves.
RUN = """
import json, sys
from spinsweep import Sweep
from spinsweep.cli import exit_after
from spinsweep.sweep.runner import fill
exit_after(lambda: fill(Sweep(**json.loads(sys.argv[1])), sys.argv[2], None, int(sys.argv[3]), False))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*words: object) -> Cost:
    """The wall time and peak memory of a new Python process, start-up included."""
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {words}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def run(keys: dict, store: Path, workers: int) -> Cost:
    return measure("-c", RUN, json.dumps(keys), store, workers)


def simulating(store: Path) -> float:
    """The CPU seconds that a store's chains spent in their kernels."""
    return float(Table.open(store).column("seconds").sum())


def workers(folder: Path, seconds: float) -> None:
    run(LONG | {"evaluation": 50_000}, trial := folder / "trial", 1)
    keys = LONG | {"seed": {"count": 6}, "evaluation": int(50_000 * seconds / simulating(trial) / 6)}
    one, two = (run(keys, folder / f"workers{count}", count).seconds for count in (1, 2))
    share = 1 - simulating(folder / "workers1") / one
    print(f"One worker takes {one:.1f} s and two take {two:.1f} s: {one / two:.2f}x.")
    print(f"Start-up, planning, scheduling and writing are {share:.1%} of the run on one worker.\n")


def tiny_chains(folder: Path, counts: list[int]) -> None:
    print("| Chains | Run | Peak memory | Files | `curves` |\n| --- | --- | --- | --- | --- |")
    for count in counts:
        store, seeds = folder / f"tiny{count}", max(count // 20, 1)
        cost = run(TINY | {"seed": {"count": seeds}}, store, 2)
        files = sum(path.is_file() for path in store.rglob("*"))
        curves = measure("-m", "spinsweep", "curves", store)
        print(
            f"| {20 * seeds:,} | {cost.seconds:.1f} s | {cost.megabytes:,.0f} MB | {files:,} "
            f"| {curves.seconds:.1f} s, {curves.megabytes:,.0f} MB |"
        )


def client(folder: Path, tasks: int) -> None:
    """The CPU time of the process that holds the client, the scheduler and the writer, with TLS."""
    seeds, whole = max(tasks // 20, 1), Plan.bundles
    with machine.cluster(processes=1) as cluster, Client(cluster) as connected:

        def spent(keys: dict, name: str) -> float:
            began = time.process_time()
            fill(ss.Sweep(**keys), folder / name, connected, None, False)
            return time.process_time() - began

        spent(TINY, "warm")
        chain = spent(TINY | {"seed": range(20 * seeds)}, "bundled") / (400 * seeds)
        Plan.bundles = lambda plan, cores: [[each] for bundle in whole(plan, cores) for each in bundle]
        task = spent(TINY | {"seed": range(seeds)}, "apart") / (20 * seeds)
        Plan.bundles = whole
    print(f"\nA task costs the client and scheduler {1e3 * task:.1f} ms, and a chain {1e6 * chain:.0f} µs.")
    for length in (USUAL_TASK, LONGEST_TASK):
        print(f"With tasks of {length:g} s, one client can feed about {length / task:,.0f} cores.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="shrink every part by this factor")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as name:
        for keys in (TINY, LONG | {"evaluation": 10}):
            ss.run(ss.Sweep(**keys), progress=False)  # compiles
        workers(Path(name), 60 * scale)
        tiny_chains(Path(name), [int(100_000 * scale), int(1_000_000 * scale)])
        client(Path(name), max(int(2000 * scale), 200))
