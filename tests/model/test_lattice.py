from collections import Counter
from itertools import product

import numpy as np
import pytest

from spinsweep import Model
from spinsweep.model.cells import CELLS

# Sites in a cell, and the numbers of first, second and third neighbours.
KNOWN = {
    "chain": (1, 2, 2, 2),
    "square": (1, 4, 4, 4),
    "triangular": (1, 6, 6, 6),
    "honeycomb": (2, 3, 6, 3),
    "kagome": (3, 4, 4, 6),
    "cubic": (1, 6, 12, 8),
    "bcc": (1, 8, 6, 12),
    "fcc": (1, 12, 6, 24),
    "diamond": (2, 4, 12, 12),
    "hypercubic4": (1, 8, 24, 32),
}


def bonds_of(model):
    return Counter(zip(map(frozenset, model.edges.tolist()), model.couplings.tolist(), strict=True))


@pytest.mark.parametrize("size", [2, 3, 4, 5])
@pytest.mark.parametrize("name", CELLS)
def test_coordination_numbers_and_bond_counts(name, size):
    basis, nearest, second, third = KNOWN[name]
    model = Model.lattice(name, size)
    assert model.sites == basis * size ** CELLS[name].dimension
    assert len(model.edges) == model.parameters.bond_count == model.sites * nearest // 2
    assert set(np.bincount(model.edges.ravel())) == {nearest}
    assert np.abs([link.offset for link in model.geometry.links]).max() == 1

    further = Model.lattice(name, size, j2=100, j3=10_000)
    assert (further.edges[:, 0] != further.edges[:, 1]).all()
    assert (
        further.energy(np.ones(model.sites)) == -model.sites * (nearest + 100 * second + 10_000 * third) / 2
    )


@pytest.mark.parametrize("name", CELLS)
def test_an_open_lattice_joins_exactly_the_sites_at_the_three_shortest_distances(name):
    model = Model.lattice(name, 4, boundary="open", j2=2, j3=3)
    points = model.geometry.coordinates()
    distances = np.linalg.norm(points[:, None] - points, axis=-1).round(6)
    expected = Counter(
        (frozenset(pair), shell)
        for shell in (1, 2, 3)
        for pair in np.argwhere(np.triu(distances == np.unique(distances)[shell])).tolist()
    )
    assert bonds_of(model) == expected


@pytest.mark.parametrize("boundary", list(product(["periodic", "open", "antiperiodic"], repeat=2)))
@pytest.mark.parametrize(
    ("name", "size", "aspect"), [("square", 2, 1), ("kagome", 2, 1.5), ("triangular", 3, 2)]
)
def test_boundaries_follow_the_links_one_axis_at_a_time(name, size, aspect, boundary):
    model = Model.lattice(name, size, aspect=aspect, boundary=",".join(boundary), j2=2, j3=3)
    lattice = model.geometry
    assert lattice.shape == (size, size * aspect)
    expected, offset = Counter(), 0
    for link, cell in product(lattice.links, np.ndindex(lattice.shape)):
        wraps, other = np.divmod(np.add(cell, link.offset), lattice.shape)
        if wraps[np.equal(boundary, "open")].any():
            continue
        coupling = link.coupling * (-1.0) ** wraps[np.equal(boundary, "antiperiodic")].sum()
        i, j = (
            np.ravel_multi_index(site, (lattice.basis, *lattice.shape))
            for site in [(link.source, *cell), (link.target, *other)]
        )
        if i == j:
            offset -= coupling
        else:
            expected[frozenset((i, j)), coupling] += 1
    assert bonds_of(model) == expected
    assert model.offset == offset


def test_a_periodic_side_of_two_keeps_both_bonds():
    energies = Model.lattice("square", 2).energy(list(product([1, -1], repeat=4)))
    assert np.average(energies, weights=np.exp(-energies / 2.5)) / 4 == pytest.approx(-1.6022, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "share"),
    [("chain", 1), ("square", 2), ("honeycomb", 3), ("kagome", 3), ("bcc", 4), ("fcc", 6), ("diamond", 4)],
)
def test_anisotropy_multiplies_one_direction(name, share):
    model = Model.lattice(name, 3, anisotropy=0.25)
    assert share * (model.couplings == 0.25).sum() == len(model.edges)


def test_anisotropy_acts_along_the_last_axis_and_spares_diagonals():
    links = Model.lattice("square", 5, anisotropy=0.5, j2=3, j3=8).geometry.links
    expected = {(1, 0): 1, (0, 1): 0.5, (1, 1): 3, (1, -1): 3, (2, 0): 8, (0, 2): 4}
    assert {link.offset: link.coupling for link in links} == expected


def test_the_complete_graph_has_an_extensive_energy():
    assert Model.lattice("complete", 100, coupling=2).energy(np.ones(100)) == pytest.approx(-99)
    assert Model.lattice("complete", 200, bonds="gaussian").couplings.var() == pytest.approx(
        1 / 200, rel=0.03
    )
    assert set(Model.lattice("complete", 16, bonds="bimodal").couplings) == {-0.25, 0.25}
    assert set(Model.lattice("complete", 16, bonds="diluted").couplings) == {0, 1 / 16}
