"""Readers of a sweep's own kinds of value. They work like those in `checks`."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from spinsweep.chains.algorithms import Algorithm, label
from spinsweep.checks import number, refusal, whole
from spinsweep.errors import InputError, unknown
from spinsweep.model.parameters import canonical

Reader = Callable[[str, Any], Any]


def precision(where: str, value: Any) -> float | None:
    if value is None:
        return None
    if not 0 < (rounded := number(where, value)) < 1:
        raise refusal(where, value, "a relative error must be between 0 and 1; 0.01 means 1 %")
    return rounded


def length(where: str, value: Any, least: int) -> int | str:
    """A number of sweeps, or "auto"."""
    if not isinstance(value, str):
        return whole(where, value, least)
    if label(value) != "auto":
        raise refusal(where, value, 'it must be "auto" or a number of sweeps without quotes')
    return "auto"


def choice(where: str, value: Any, kind: str, choices: Collection[str]) -> str:
    with _located(where):
        if (chosen := _name(where, value)) not in choices:
            raise unknown(kind, chosen, choices)
    return chosen


def algorithm(where: str, value: Any) -> str:
    with _located(where):
        if (chosen := _name(where, value)) != "auto":
            Algorithm.parse(chosen)
    return chosen


def model_name(where: str, value: Any) -> str:
    """A value of `lattice`, `boundary` or `bonds`."""
    with _located(where):
        return canonical(where.partition("[")[0], _name(where, value))


def file_name(where: str, value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise refusal(where, value, "it must be the name of an edge-list file")
    return str(text)


def _name(where: str, value: Any) -> str:
    """A name in any case, with spaces or hyphens for underscores."""
    if not isinstance(value, str) or not value.strip():
        raise refusal(where, value, "it must be a name in quotes")
    return label(value)


@contextmanager
def _located(where: str) -> Iterator[None]:
    """Put the key and index before an error about a name that stands in a list."""
    try:
        yield
    except InputError as error:
        if where.endswith("]") and not str(error).startswith(where):
            raise InputError(f"{where}: {error}") from None
        raise
