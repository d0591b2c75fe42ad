"""What the two solutions of the square lattice ask of a model."""

from spinsweep.model.model import Model


def is_square_without_field(model: Model) -> bool:
    """Whether the model is a square lattice with bonds between first neighbours only, and no fields."""
    keys = model.parameters
    return keys.lattice == "square" and not (keys.j2 or keys.j3 or keys.field or keys.random_field)


def axis_couplings(model: Model) -> tuple[float, float]:
    """The couplings along the first and the last axis, before any disorder."""
    return model.parameters.coupling, model.parameters.coupling * model.parameters.anisotropy
