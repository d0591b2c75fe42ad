"""Wrong answers that published codes give."""

import numpy as np
import pytest
from oracle import SIGMAS, TC, assert_exact, model_of, simulate

import spinsweep as ss


def near(curves, name, value, error):
    measured, own = curves[name].item(), curves[f"{name}_error"].item()
    return own < error and abs(measured - value) < SIGMAS * own + 5e-5


@pytest.mark.parametrize("field", [0.0, 1e-9])
@pytest.mark.parametrize("size", [64, 256], ids=["lanes", "packed"])
def test_ordered_metropolis_is_ergodic_on_a_ring(size, field):
    keys = {"lattice": "chain", "size": size, "field": field, "temperature": 1.0, "start": "random"}
    curves = ss.curves(
        simulate(**keys, algorithm="metropolis", seed=range(16), burn_in=2000, evaluation=20_000)
    )
    assert near(curves, "energy", -0.7616, 0.003)


def test_ordered_metropolis_is_ergodic_on_a_small_torus():
    keys = {"size": 3, "temperature": 2.5, "start": "random", "burn_in": 100, "evaluation": 2000}
    assert near(
        ss.curves(simulate(**keys, algorithm="metropolis", seed=range(256))), "energy", -1.4621, 0.003
    )


def test_a_periodic_side_of_two_keeps_both_bonds():
    assert near(ss.curves(simulate(size=2, temperature=2.5, seed=range(32))), "energy", -1.6022, 0.004)


@pytest.mark.parametrize(("lattice", "size"), [("triangular", 3), ("triangular", 4), ("square", 5)])
def test_odd_and_non_bipartite_lattices_never_update_neighbours_together(lattice, size):
    keys = {"lattice": lattice, "size": size, "temperature": 3.5}
    curves = ss.curves(simulate(**keys, algorithm="metropolis", seed=range(16), burn_in=100, evaluation=8000))
    assert_exact(curves, ss.exact(model_of(keys), temperature=3.5))


def test_a_cold_start_does_not_freeze_into_stripes():
    chains = simulate(size=64, temperature=0.5, seed=range(40))
    assert (chains.abs_m.min("block") > 0.9999).all()
    assert ss.curves(chains).magnetisation.item() == pytest.approx(1, abs=1e-5)


def test_wolff_is_not_biased_by_when_it_measures():
    keys = {"size": 4, "temperature": TC}
    curves = ss.curves(simulate(**keys, algorithm="wolff", seed=range(16), burn_in=100, evaluation=30_000))
    assert_exact(curves, ss.exact(model_of(keys), temperature=TC), precision=0.01)


def test_susceptibility_uses_the_absolute_magnetisation():
    curves = ss.curves(simulate(size=32, temperature=TC, algorithm="wolff", burn_in=200, evaluation=10_000))
    assert (curves.signed_susceptibility / curves.susceptibility).item() == pytest.approx(14, rel=0.15)


def test_no_two_chains_of_a_grid_share_a_stream():
    """So hot that spins follow the random numbers alone."""
    keys = {"size": 16, "temperature": [1e6, 2e6], "seed": [1, 2, 3], "burn_in": 0, "evaluation": 50}
    spins = simulate(**keys, algorithm=["gibbs", "swendsen_wang"]).spins.values.reshape(12, -1).astype(float)
    assert abs(spins @ spins.T / 256 - np.eye(12)).max() < 0.25


def test_heat_capacity_leaves_out_the_scatter_between_realisations():
    keys = {"lattice": "cubic", "size": 4, "bonds": "gaussian", "temperature": 0.9, "realisation": range(64)}
    curves = ss.curves(simulate(**keys, algorithm="parallel_tempering", burn_in=1000, evaluation=1000))
    assert curves.heat_capacity.item() == pytest.approx(0.22, abs=0.05)


@pytest.mark.parametrize("bonds", ["bimodal", "gaussian"])
def test_the_link_identity_is_asked_of_gaussian_bonds_only(bonds):
    keys = {
        "lattice": "cubic",
        "size": 4,
        "bonds": bonds,
        "temperature": [1.1, 1.4, 1.8],
        "realisation": range(100),
    }
    curves = ss.curves(simulate(**keys, algorithm="parallel_tempering", burn_in=2000, evaluation=4000))
    assert curves.converged.all()
    assert curves.link_identity.notnull().all() == (bonds == "gaussian")


def test_a_glass_with_far_too_short_a_burn_in_fails_its_verdict():
    keys = {
        "lattice": "cubic",
        "size": 8,
        "bonds": "bimodal",
        "temperature": [1.0, 1.2, 1.5],
        "realisation": range(32),
    }
    curves = ss.curves(simulate(**keys, algorithm="parallel_tempering", burn_in=2, evaluation=300))
    assert not curves.converged.any()
    assert curves.energy.notnull().all()


def test_rounding_in_float32_does_not_show_in_stored_energies():
    keys = {"size": 6, "bonds": "gaussian", "coupling": 0.7, "field": 0.1, "random_field": 0.3}
    chains = simulate(
        **keys, temperature=1.0, algorithm="metropolis", seed=range(4), burn_in=50, evaluation=1
    ).squeeze()
    np.testing.assert_allclose(chains.series_e, model_of(keys).energy(chains.spins.values) / 36, rtol=1e-14)
