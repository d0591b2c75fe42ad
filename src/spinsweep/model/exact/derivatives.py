"""Energy, its variance and entropy from a formula for log Z, by steps in the complex plane."""

from collections.abc import Callable

import numpy as np


def thermodynamics(
    excess: Callable[[np.ndarray], np.ndarray],
    floor: float,
    sites: int,
    temperatures: np.ndarray,
    step: float,
) -> dict[str, np.ndarray]:
    """The solution, given the analytic function excess(beta) = log Z + beta * floor.

    With f(d) = excess(beta (1 + d)) and d = step * exp(i pi / 4),
        Im f(d) - Im f(-d) = sqrt(2) step f' + O(step^3),    Im f(d) + Im f(-d) = step^2 f'' + O(step^6).
    Imaginary parts are as small as the step, so rounding costs 1e-16 / step and not 1e-16 / step^2.
    A `floor` at the ground-state energy keeps f bounded at low temperature.
    """
    shift = step * np.exp(0.25j * np.pi)
    ahead, behind = excess(np.concatenate([(1 + shift) / temperatures, (1 - shift) / temperatures])).reshape(
        2, -1
    )
    value = (ahead.real + behind.real) / 2
    slope = (ahead.imag - behind.imag) / (np.sqrt(2) * step)
    curvature = (ahead.imag + behind.imag) / step**2
    return {
        "log_z": value - floor / temperatures,
        "entropy": (value - slope) / sites,
        "e": (floor - temperatures * slope) / sites,
        "var_e": curvature * (temperatures / sites) ** 2,
    }
