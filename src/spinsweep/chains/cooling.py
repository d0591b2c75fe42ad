"""Ready-made cooling schedules: a temperature for each sweep, to pass to `sample`."""

import numpy as np

from spinsweep.errors import InputError


def geometric(hot: float, cold: float, sweeps: int) -> np.ndarray:
    """Colder by the same factor at every sweep."""
    _check(hot=hot, cold=cold, sweeps=sweeps)
    return np.geomspace(hot, cold, int(sweeps))


def linear(hot: float, cold: float, sweeps: int) -> np.ndarray:
    """Colder by the same amount at every sweep."""
    _check(hot=hot, cold=cold, sweeps=sweeps)
    return np.linspace(hot, cold, int(sweeps))


def stepped(hot: float, sweeps: int, every: int = 500, factor: float = 0.9) -> np.ndarray:
    """Constant for `every` sweeps at a time, and then colder by `factor`."""
    _check(hot=hot, sweeps=sweeps, every=every, factor=factor)
    return np.maximum(hot * factor ** (np.arange(int(sweeps)) // every), 1e-100)


def _check(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < np.inf:
            raise InputError(f"{name} is {value}, but must be above 0")
