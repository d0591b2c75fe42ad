"""Planar ground states by matching, against enumeration and against states known by construction."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import Delaunay

from spinsweep.model.exact import matching, planar
from spinsweep.model.exact.enumeration import lowest_state
from spinsweep.model.exact.matching import planar_ground_state
from spinsweep.model.model import Model

WEIGHTS = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "tiny": lambda rng, n: 1e-6 * rng.normal(size=n),
    "huge": lambda rng, n: 1e9 * rng.normal(size=n),
    "signs": lambda rng, n: 1e9 * rng.choice([-1, 1], n),
    "decimals and zeros": lambda rng, n: rng.integers(-3, 4, n) / 10,
    "near ties": lambda rng, n: rng.choice([-1, 1], n) + 1e-9 * rng.normal(size=n),
    "mixed scales": lambda rng, n: rng.choice([1e-2, 1e9], n) * rng.normal(size=n),
}


def random_planar(rng, weights):
    """A thinned triangulation: it has bridges, separate pieces, isolated nodes and parallel edges."""
    sites = rng.integers(4, 14)
    triangles = Delaunay(rng.random((sites, 2))).simplices
    edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    edges = edges[rng.random(len(edges)) < rng.uniform(0.4, 1.2)]
    edges = np.concatenate([edges, edges[rng.random(len(edges)) < 0.1, ::-1]])
    return Model.from_edges(sites, edges, WEIGHTS[weights](rng, len(edges)))


def solved(model):
    """Whether the answer is proven, and whether it is right."""
    spins, proven = planar_ground_state(model)
    assert spins.dtype == np.int8
    excess = model.energy(spins) - model.energy(lowest_state(model))
    return proven, excess <= 1e-14 * abs(model.couplings).sum()


def as_graph(model, order=None):
    return Model.from_edges(
        model.sites, model.edges if order is None else order[model.edges], model.couplings
    )


@pytest.fixture
def without_networkx(monkeypatch):
    monkeypatch.delattr(nx, "check_planarity")


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("graphs", [25, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_planar_graphs_match_enumeration(weights, graphs):
    rng = np.random.default_rng(1)
    proven, right = np.transpose([solved(random_planar(rng, weights)) for _ in range(graphs)])
    assert right[proven].all()
    assert proven.mean() >= (0.9 if weights in ("near ties", "mixed scales") else 1)


def test_a_proof_is_never_claimed_for_a_state_that_rounding_spoilt(monkeypatch):
    monkeypatch.setattr(matching, "HEAVIEST", 7)
    monkeypatch.setattr(matching, "MOST_PROOFS", 1)
    rng = np.random.default_rng(2)
    proven, right = np.transpose([solved(random_planar(rng, "gaussian")) for _ in range(100)])
    assert right[proven].all()
    assert proven.any()
    assert not right.all()


def test_coarse_rounding_is_overcome_by_branching(monkeypatch):
    monkeypatch.setattr(matching, "HEAVIEST", 15)
    rng = np.random.default_rng(3)
    assert all(all(solved(random_planar(rng, "gaussian"))) for _ in range(40))


@pytest.mark.parametrize(
    ("lattice", "size", "keys"),
    [
        ("chain", 9, {"boundary": "antiperiodic"}),
        ("chain", 12, {"boundary": "open", "j2": 0.7}),
        ("square", 2, {"j3": 0.5}),
        ("square", 4, {"boundary": "antiperiodic,open"}),
        ("triangular", 4, {"boundary": "open"}),
        ("triangular", 3, {"boundary": "periodic,open"}),
        ("honeycomb", 3, {"boundary": "open,periodic"}),
        ("kagome", 2, {"boundary": "open"}),
        ("cubic", 2, {}),
        ("complete", 4, {}),
    ],
)
@pytest.mark.parametrize("bonds", ["gaussian", "bimodal", "diluted"])
def test_planar_lattices_match_enumeration(lattice, size, keys, bonds):
    assert all(solved(Model.lattice(lattice, size, bonds=bonds, coupling=-1, p=0.3, **keys)))


@pytest.mark.usefixtures("without_networkx")
@pytest.mark.parametrize("lattice", ["square", "triangular", "honeycomb", "kagome"])
@pytest.mark.parametrize("boundary", ["open", "periodic,open", "open,antiperiodic"])
def test_lattices_are_drawn_from_their_geometry(lattice, boundary):
    assert planar_ground_state(Model.lattice(lattice, 12, bonds="gaussian", boundary=boundary))[1]


@pytest.mark.usefixtures("without_networkx")
@pytest.mark.parametrize("lattice", ["square", "triangular"])
def test_a_grid_numbered_by_rows_needs_no_planarity_test(lattice):
    model = Model.lattice(lattice, 12, aspect=1.5, bonds="gaussian", boundary="open")
    spins, proven = planar_ground_state(as_graph(model))
    assert proven
    assert model.energy(spins) == model.energy(planar_ground_state(model)[0])


def test_numbering_does_not_change_the_energy(monkeypatch):
    model = Model.lattice("square", 24, bonds="gaussian", boundary="open")
    shuffled = as_graph(model, np.random.default_rng(4).permutation(model.sites))
    spins, proven = planar_ground_state(shuffled)
    assert proven
    assert shuffled.energy(spins) == pytest.approx(model.energy(planar_ground_state(model)[0]), rel=1e-13)
    monkeypatch.setattr(planar, "MOST_TESTED", 100)
    assert planar_ground_state(shuffled) is None


def test_degenerate_decimal_couplings_are_proven():
    model = Model.lattice("square", 32, bonds="bimodal", boundary="open", coupling=1e-6, anisotropy=0.7)
    assert planar_ground_state(model)[1]


def test_a_path_too_long_for_32_bits_is_found():
    """One frustrated face in the middle of nearly equal bonds, whose way out is straight."""
    size = 160
    edges = Model.lattice("square", size, boundary="open").edges
    rows, columns = np.divmod(edges, size)
    wall = (rows == (size // 2, size // 2 + 1)).all(1)
    couplings = 1 + 1e-3 * np.random.default_rng(5).random(len(edges)) - 0.1 * wall
    couplings[wall & (columns[:, 0] > size // 2 - 3)] *= -1
    spins, proven = planar_ground_state(Model.from_edges(size**2, edges, couplings))
    assert proven
    assert ((couplings * spins[edges].prod(1) < 0) == (wall & (columns[:, 0] <= size // 2 - 3))).all()


@pytest.mark.parametrize("couplings", [[], [0.0], [1.0, -1.0]])
def test_a_model_without_bonds_is_solved(couplings):
    edges = np.array([(0, 2)] * len(couplings), int).reshape(-1, 2)
    assert all(solved(Model.from_edges(3, edges, couplings)))


def test_zero_couplings_do_not_count_against_planarity():
    edges = Model.lattice("complete", 5).edges
    assert all(solved(Model.from_edges(5, edges, -np.arange(10.0))))


@pytest.mark.parametrize(
    "model",
    [
        Model.lattice("square", 4, boundary="open", field=0.1),
        Model.lattice("square", 4, boundary="open", random_field=0.1),
        Model.lattice("square", 3),
        Model.lattice("square", 4096, boundary="open"),
        Model.lattice("square", 8, boundary="open", j2=0.5),
        Model.lattice("square", 32, bonds="diluted", p=0.1),
        Model.lattice("cubic", 3, boundary="open"),
        Model.lattice("complete", 5),
        as_graph(Model.lattice("honeycomb", 20)),
        Model.from_networkx(nx.complete_bipartite_graph(3, 3)),
        Model.from_networkx(nx.petersen_graph()),
    ],
    ids=repr,
)
def test_other_models_are_turned_down(model):
    assert planar_ground_state(model) is None


@pytest.mark.usefixtures("without_networkx")
def test_a_sparse_random_graph_is_turned_down_without_a_planarity_test():
    assert planar_ground_state(Model.from_networkx(nx.random_regular_graph(3, 2000, seed=1))) is None
