"""A dimod sampler, so that Ocean code changes one line: `sampler = spinsweep.dimod.Sampler()`."""

from typing import Any

import dimod
import numpy as np

from spinsweep import checks
from spinsweep.model.model import Model
from spinsweep.search.solve import solve

DEFAULT_SWEEPS = 1000


class Sampler(dimod.Sampler):
    """Each read is an independent call of `spinsweep.solve`."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in ("num_reads", "num_sweeps", "time_limit", "target", "seed", "method")}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        num_reads: int = 1,
        num_sweeps: int | None = None,
        time_limit: float | None = None,
        target: float | None = None,
        seed: int | None = None,
        method: str = "auto",
        **others: Any,
    ) -> dimod.SampleSet:
        """A read takes `num_sweeps` (1000 by default), or its share of `time_limit` seconds."""
        self.remove_unknown_kwargs(**others)
        reads, variables = checks.whole("num_reads", num_reads, least=1), list(bqm.variables)
        if not variables:
            return dimod.SampleSet.from_samples_bqm([], bqm)
        fields, (first, second, couplings), offset, *_ = bqm.spin.to_numpy_vectors(variables)
        # dimod minimises offset + sum J s s' + sum h s, which has the opposite signs to ours.
        model = Model.from_edges(
            len(variables), np.stack([first, second], 1), -couplings.astype(float), -fields.astype(float)
        )
        limits: dict[str, Any] = {
            "time": None if time_limit is None else time_limit / reads,
            "sweeps": DEFAULT_SWEEPS if num_sweeps is None and time_limit is None else num_sweeps,
            "target": None if target is None else target - float(offset),
        }
        answers: list[Any] = []
        for own_seed in np.random.default_rng(seed).integers(2**63, size=reads).tolist():
            settled = (
                answers
                and answers[-1].method in ("enumeration", "matching", "inspection")
                and answers[-1].proven
            )
            answers.append(answers[-1] if settled else solve(model, seed=own_seed, method=method, **limits))
        spins = np.array([answer.spins.values for answer in answers])
        samples = spins if bqm.vartype is dimod.SPIN else (spins + 1) // 2
        proven = np.array([bool(answer.proven) for answer in answers])
        return dimod.SampleSet.from_samples_bqm((samples, variables), bqm, proven=proven)
