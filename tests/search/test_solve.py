import os
import signal
import threading
import unittest

import dimod
import dimod.testing
import networkx as nx
import numpy as np
import pytest

import spinsweep as ss
from spinsweep.dimod import Sampler
from spinsweep.model.exact.enumeration import lowest_state


def random_graph(seed, sites=18, scale=1.0, fields=True):
    rng = np.random.default_rng(seed)
    weights = np.triu(
        rng.normal(size=(sites, sites)) * (rng.random((sites, sites)) < rng.uniform(0.15, 0.9)), 1
    )
    return ss.Model.from_matrix(scale * (weights + weights.T), scale * rng.normal(size=sites) * fields)


def lowest(model):
    return model.energy(lowest_state(model))


@pytest.mark.parametrize("method", ["auto", "annealing", "parallel_tempering", "descent"])
@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e9])
def test_every_method_finds_the_ground_state_at_any_scale(method, scale):
    for seed in range(4):
        model = random_graph(seed, scale=scale, fields=seed % 2)
        best = ss.solve(model, sweeps=3000, method=method)
        assert best.energy == pytest.approx(lowest(model), rel=1e-12)
        assert best.energy == model.energy(best.spins.values)
        assert best.proven == (method == "auto")


@pytest.mark.parametrize("bonds", ["gaussian", "bimodal"])
@pytest.mark.parametrize("realisation", range(3))
def test_annealing_reaches_what_matching_proves(bonds, realisation):
    model = ss.Model.lattice("square", 30, boundary="open", bonds=bonds, realisation=realisation)
    exact = ss.solve(model)
    assert (exact.method, exact.proven) == ("matching", True)
    assert ss.solve(model, sweeps=3000, method="annealing").energy == pytest.approx(
        exact.energy.item(), rel=1e-12
    )


@pytest.mark.parametrize("method", ["auto", "annealing", "parallel_tempering"])
def test_models_with_few_or_no_bonds(method):
    fields = np.tile([0.001, -0.001], 50)
    free = ss.solve(ss.Model.from_matrix(np.zeros((100, 100)), fields), method=method)
    assert (free.energy, free.proven) == (pytest.approx(-0.1), True)
    assert ss.solve(ss.Model.from_matrix(np.zeros((3, 3))), method=method).energy == 0
    sparse = ss.Model.from_edges(500, [[0, 1], [1, 2], [0, 2], [7, 9]], [-1.0, -1.0, -1.0, 1e-6])
    assert ss.solve(sparse, sweeps=500, method=method).energy == pytest.approx(-1 - 1e-6, rel=1e-12)


def test_weights_of_very_different_sizes_are_all_optimised():
    strong, weak = random_graph(1, 20, 1e4), random_graph(2, 20, 1e-4)
    model = ss.Model.from_edges(
        40,
        np.vstack([strong.edges, weak.edges + 20]),
        [*strong.couplings, *weak.couplings],
        [*strong.site_fields, *weak.site_fields],
    )
    spins = ss.solve(model, sweeps=3000).spins.values
    assert weak.energy(spins[20:]) == pytest.approx(lowest(weak))


def test_a_cut_is_the_weight_between_unlike_spins():
    best = ss.solve(ss.Model.from_networkx(nx.petersen_graph()), maxcut=True)
    assert (best.cut, best.energy, best.proven) == (12, 15 - 2 * 12, True)
    even = ss.solve(ss.Model.from_networkx(nx.hypercube_graph(6)), maxcut=True)
    assert (even.cut, even.proven, even.label.values[1]) == (192, True, (0, 0, 0, 0, 0, 1))


GLASS = ss.Model.lattice("cubic", 6, bonds="bimodal")


def test_a_limit_on_sweeps_is_reproducible_on_any_number_of_workers():
    one, again, two, other = (
        ss.solve(GLASS, sweeps=4000, seed=seed, workers=workers)
        for seed, workers in ((1, 1), (1, 1), (1, 2), (2, 1))
    )
    for same in (again, two):
        assert (same.spins == one.spins).all()
        assert (same.hits, same.searches) == (one.hits, one.searches)
    assert (other.spins != one.spins).any()


def test_a_target_stops_the_search_and_the_history_leads_to_it():
    full = ss.solve(GLASS, sweeps=10_000)
    assert (full.hits > 1, full.proven) == (True, False)
    best = ss.solve(GLASS, time=60, target=full.energy.item() + 4)
    assert (best.searches, best.best_energy[-1]) == (1, best.energy)
    assert (best.best_energy.diff("time") < 0).all()


def test_a_schedule_is_followed():
    frozen = ss.solve(ss.Model.lattice("complete", 200, bonds="gaussian"), sweeps=5, schedule=[1e-9] * 5)
    cooled = ss.solve(
        ss.Model.lattice("complete", 200, bonds="gaussian"),
        sweeps=500,
        schedule=ss.cooling.linear(1, 0.1, 500),
    )
    assert cooled.energy < frozen.energy - 1


def test_ctrl_c_hands_over_the_best_so_far():
    ss.solve(GLASS, sweeps=1)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        ss.solve(GLASS, time=600)
    assert caught.value.best.energy == GLASS.energy(caught.value.best.spins.values) < -300


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"time": 0}, "time is 0"),
        ({"time": np.nan}, "time is nan"),
        ({"sweeps": -5}, "sweeps is -5"),
        ({"method": "anealing"}, 'did you mean "annealing"'),
        ({"method": "matching"}, "planar"),
        ({"method": "enumeration"}, "at most 28"),
        ({"schedule": [1, -1]}, "schedule holds -1"),
        ({"workers": 0}, "workers is 0"),
    ],
)
def test_bad_input_names_its_cause(keys, cause):
    with pytest.raises(ss.InputError, match=cause):
        ss.solve(GLASS, **keys)


@dimod.testing.load_sampler_bqm_tests(Sampler)
class TestDimodsOwn(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(Sampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_the_dimod_sampler_minimises_dimods_energy(vartype):
    bqm = dimod.generators.gnp_random_bqm(
        12, 0.6, vartype, random_state=3, bias_generator=lambda n: np.linspace(-1, 1.3, n)
    )
    bqm.offset = 4.5
    for method in ("auto", "annealing"):
        samples = Sampler().sample(bqm, num_reads=3, seed=1, method=method)
        assert len(samples) == 3
        assert samples.first.energy == pytest.approx(dimod.ExactSolver().sample(bqm).first.energy)
