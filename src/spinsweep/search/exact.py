"""Ground states that need no search."""

from typing import NamedTuple

import numpy as np

from spinsweep.errors import InputError
from spinsweep.model.exact.enumeration import MAX_SITES, lowest_state
from spinsweep.model.exact.matching import planar_ground_state
from spinsweep.model.model import Model
from spinsweep.search.problem import Problem

METHODS = ("enumeration", "matching")
QUICK_SPINS = 24  # to enumerate unasked
MATCHING_SECONDS = 1.5e-5  # a bond
LARGE = 5000  # sites; a search satisfies a smaller unfrustrated model sooner than it is recognised


class Known(NamedTuple):
    spins: np.ndarray
    proven: bool
    method: str


def attempt(problem: Problem, model: Model, maxcut: bool, method: str, seconds: float) -> Known | None:
    """The answer by a named exact method or, for "auto", by any that is cheap. `model` has the geometry."""
    bound = np.zeros(problem.sites, bool)
    bound[problem.first] = bound[problem.second] = True
    spins = np.where(problem.fields < 0, -1, 1).astype(np.int8)  # a site with no bond follows its field
    count = int(bound.sum())
    if method == "enumeration" and count > MAX_SITES:
        raise InputError(f"enumeration takes at most {MAX_SITES} coupled spins, and this model has {count:,}")
    if not count or method == "enumeration" or (method == "auto" and count <= QUICK_SPINS):
        if count:
            edges = (bound.cumsum() - 1)[problem.edges]
            spins[bound] = lowest_state(
                Model.from_edges(count, edges, problem.couplings, problem.fields[bound])
            )
        return Known(spins, True, "enumeration")
    if method not in ("auto", "matching"):
        return None
    if method == "auto" and problem.sites <= LARGE and len(problem.couplings) > 3 * problem.sites:
        return None  # too many bonds to be planar
    model = problem.model() if maxcut else model
    if method == "auto" and problem.sites > LARGE and model.ground_state is not None:
        return Known(model.ground_state, True, "inspection")
    if method == "auto" and MATCHING_SECONDS * len(problem.couplings) > max(seconds, 1.0):
        return None  # it cannot be cut short
    if (found := planar_ground_state(model)) is None and method == "matching":
        raise InputError("matching needs a planar graph with no fields, and at most a few million bonds")
    return None if found is None else Known(*found, "matching")
