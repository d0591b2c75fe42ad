"""Steps that follow a given course of temperature and field, and write down every sweep."""

from typing import NamedTuple

import numpy as np

from spinsweep.kernels.walkers import Walkers


class Steer(NamedTuple):
    """Give all walkers the temperature and field of the next sweep."""

    walkers: Walkers
    course: np.ndarray  # (sweep, 2)
    clock: np.ndarray  # sweeps begun

    def run(self) -> None:
        for w in range(len(self.walkers.spins)):
            self.walkers.temperature[w] = self.course[self.clock[0], 0]
            self.walkers.field[w] = self.course[self.clock[0], 1]
        self.clock[0] += 1


class Trace(NamedTuple):
    """Note the first walker's energy, magnetisation, and flips accepted and attempted."""

    walkers: Walkers
    out: np.ndarray  # (4, sweep)
    clock: np.ndarray

    def run(self) -> None:
        walkers, sweep = self.walkers, self.clock[0] - 1
        self.out[0, sweep], self.out[1, sweep] = walkers.energy[0], walkers.magnetisation[0]
        for k in range(2):
            self.out[2 + k, sweep], walkers.moves[0, k] = walkers.moves[0, k], 0
