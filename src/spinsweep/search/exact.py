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
    if method == "enumeration" or bound.sum() <= (QUICK_SPINS if method == "auto" else 0):
        return _enumerated(problem, bound)
    if method == "auto":
        return _if_cheap(problem, model, maxcut, seconds)
    if method != "matching":
        return None
    if (known := _matched(problem.model() if maxcut else model)) is None:
        raise InputError("matching needs a planar graph with no fields, and at most a few million bonds")
    return known


def _enumerated(problem: Problem, bound: np.ndarray) -> Known:
    """A site that is `bound` to no other follows its field."""
    spins, count = np.where(problem.fields < 0, -1, 1).astype(np.int8), int(bound.sum())
    if count > MAX_SITES:
        raise InputError(f"enumeration takes at most {MAX_SITES} coupled spins, and this model has {count:,}")
    if count:
        edges = (bound.cumsum() - 1)[problem.edges]
        spins[bound] = lowest_state(Model.from_edges(count, edges, problem.couplings, problem.fields[bound]))
    return Known(spins, True, "enumeration")


def _if_cheap(problem: Problem, model: Model, maxcut: bool, seconds: float) -> Known | None:
    if problem.sites <= LARGE and len(problem.couplings) > 3 * problem.sites:
        return None  # too many bonds to be planar
    model = problem.model() if maxcut else model
    if problem.sites > LARGE and model.ground_state is not None:
        return Known(model.ground_state, True, "inspection")
    in_time = MATCHING_SECONDS * len(problem.couplings) <= max(seconds, 1.0)  # it cannot be cut short
    return _matched(model) if in_time else None


def _matched(model: Model) -> Known | None:
    found = planar_ground_state(model)
    return None if found is None else Known(*found, "matching")
