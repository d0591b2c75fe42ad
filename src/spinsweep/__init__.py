"""Parameter sweeps of the Ising model. Names load on first use, so that importing is instant."""

from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
    "RunError": "errors",
    "Model": "model.model",
    "exact": "analysis.exact",
    "Sweep": "sweep.spec",
    "run": "sweep.runner",
    "sample": "chains.sample",
    "cooling": "chains",
    "open": "store.grid",
    "curves": "analysis.curves",
    "reweight": "analysis.reweight",
    "critical": "analysis.critical",
    "plot": "plots.kinds",
    "solve": "search.solve",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spinsweep' has no attribute {name!r}")
    return getattr(__import__(f"spinsweep.{_HOMES[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
