"""Random bonds and fields. A draw depends on the model's shape and `realisation`, and on nothing thermal."""

from hashlib import sha256

import numpy as np

from spinsweep.model.parameters import BONDS, Parameters


def bond_factors(parameters: Parameters, digest: str, count: int) -> np.ndarray:
    """The factors that multiply the first `count` bonds. A longer draw starts with the shorter one."""
    return BONDS[parameters.bonds].draw(_generator("bonds", parameters, digest), count, parameters.p)


def random_fields(parameters: Parameters, digest: str) -> np.ndarray:
    """A Gaussian field of width `random_field` for each site."""
    return parameters.random_field * _generator("fields", parameters, digest).standard_normal(
        parameters.sites
    )


def _generator(purpose: str, parameters: Parameters, digest: str) -> np.random.Generator:
    identity = (
        purpose,
        parameters.lattice,
        *parameters.shape,
        parameters.bonds,
        parameters.realisation,
        digest,
    )
    entropy = np.frombuffer(sha256(" ".join(map(str, identity)).encode()).digest(), "<u4")
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(entropy)))
