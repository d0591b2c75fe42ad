"""Neighbour lists and colourings of a list of edges."""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels.jit import compiled


class Neighbours(NamedTuple):
    """The bonds of site i are the entries `start[i]` to `start[i + 1]`."""

    start: np.ndarray
    site: np.ndarray
    edge: np.ndarray


def neighbours(sites: int, edges: np.ndarray, both_ways: bool = True) -> Neighbours:
    """List each edge under both of its ends, or under the first alone."""
    ends = np.require(edges, np.int32, "CW").ravel()
    step = 1 if both_ways else 2
    start = np.zeros(sites + 1, np.uint32)
    np.cumsum(np.bincount(ends[::step], minlength=sites), out=start[1:])
    found = Neighbours(start, np.empty(start[-1], np.uint32), np.empty(start[-1], np.uint32))
    _distribute(ends, step, start.copy(), found.site, found.edge)
    return found


def colour_order(graph: Neighbours) -> np.ndarray:
    """The sites, sorted by a greedy colouring in which no two neighbours are alike."""
    sites = len(graph.start) - 1
    colour, taken_near = np.full(sites, sites, np.uint32), np.full(sites + 1, -1)
    _colour(graph.start, graph.site, colour, taken_near)
    return np.argsort(colour.astype(np.min_scalar_type(colour.max())), kind="stable").astype(np.uint32)


@compiled
def _distribute(ends: np.ndarray, step: int, cursor: np.ndarray, site: np.ndarray, edge: np.ndarray) -> None:
    for k in range(0, len(ends), step):
        at = cursor[ends[k]]
        site[at], edge[at] = ends[k ^ 1], k >> 1
        cursor[ends[k]] += 1


@compiled
def _colour(start: np.ndarray, site: np.ndarray, colour: np.ndarray, taken_near: np.ndarray) -> None:
    for i in range(len(colour)):
        for k in range(start[i], start[i + 1]):
            taken_near[colour[site[k]]] = i
        colour[i] = 0
        while taken_near[colour[i]] == i:
            colour[i] += 1
