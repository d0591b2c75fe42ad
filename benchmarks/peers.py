"""Nanoseconds for one spin update in mcising and peapods, with e and m measured every sweep."""

import time

import mcising
import numpy as np
import peapods

import spinsweep as ss

SECONDS = 1.0
MCISING_LATTICES = ("chain", "square", "triangular", "honeycomb", "cubic")
PEAPODS_LATTICES = ("chain", "square", "cubic", "hypercubic4", "triangular", "bcc", "fcc")


def fastest(keys):
    """The time and name of the quicker peer. Neither has open boundaries, so both run periodic ones."""
    times = {name: timer(keys) for name, timer in (("mcising", time_mcising), ("peapods", time_peapods))}
    return min((ns, name) for name, ns in times.items() if ns)


def nanoseconds(run):
    """`run(sweeps)` returns how many updates it made."""
    sweeps = 1
    while True:
        began = time.perf_counter()
        updates = run(sweeps)
        if (elapsed := time.perf_counter() - began) > SECONDS / 2:
            return 1e9 * elapsed / updates
        sweeps = max(2 * sweeps, int(sweeps * min(SECONDS / elapsed, 30)))


def mcising_chain(keys):
    """An ordered start, then enough sweeps for clusters to have their usual size."""
    couplings = (
        keys.get(name, default) for name, default in (("coupling", 1), ("j2", 0), ("j3", 0), ("field", 0))
    )
    chain = mcising.IsingSimulation(keys["size"], *couplings, 1, keys["algorithm"], keys["lattice"])
    chain.set_spins(np.ones_like(chain.get_spins()))
    chain.sweep(30 if chain.num_sites > 10**5 else 300, temperature=keys["temperature"])
    return chain


def clusters_a_sweep(chain, keys):
    """One of mcising's Wolff sweeps is one cluster."""
    if keys["algorithm"] != "wolff":
        return 1
    return max(1, round(50 * chain.num_sites / chain.sweep(50, temperature=keys["temperature"])[1]))


def time_mcising(keys):
    local, plain = keys["algorithm"] == "metropolis", not (keys.get("field") or keys.get("j2"))
    if keys["lattice"] not in MCISING_LATTICES or "bonds" in keys:
        return None
    if not (local or (plain and keys["algorithm"] in ("wolff", "swendsen_wang"))):
        return None
    chain, temperature = mcising_chain(keys), keys["temperature"]
    steps = clusters_a_sweep(chain, keys)

    def from_python(sweeps):
        updates = 0
        for _ in range(sweeps):
            updates += chain.sweep(steps, temperature=temperature)[1]
            chain.energy(), chain.magnetization()
        return updates

    def in_rust(sweeps):
        chain.production_sweeps(sweeps, 1, temperature=temperature, store_configs=False)
        return sweeps * chain.num_sites

    return min(map(nanoseconds, [from_python] if keys["algorithm"] == "wolff" else [from_python, in_rust]))


def time_peapods(keys):
    """peapods makes cluster moves only beside a local sweep, so it is no peer for them."""
    tempering, update = keys["algorithm"].startswith("parallel"), keys["algorithm"].rpartition(":")[2]
    if keys["lattice"] not in PEAPODS_LATTICES or update not in ("metropolis", "gibbs") or keys.get("j2"):
        return None
    shape = ss.Model.lattice(keys["lattice"], keys["size"]).geometry.shape
    geometry = keys["lattice"] if keys["lattice"] in ("triangular", "bcc", "fcc") else None
    temperatures, replicas = np.atleast_1d(keys["temperature"]), 2 if "bonds" in keys else 1
    model = peapods.Ising(shape, keys.get("bonds", "ferro"), temperatures, replicas, geometry=geometry)

    @np.errstate(invalid="ignore")  # its Binder ratio after a single sweep
    def run(sweeps):
        model.sample(sweeps, update, pt_interval=1 if tempering else None, warmup_ratio=0, sequential=True)
        return sweeps * model.n_spins * len(temperatures) * replicas

    return nanoseconds(run)
