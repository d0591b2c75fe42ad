"""Readers of single values. Each takes where the value stands and the value, and gives its canonical form."""

import math
import os
import reprlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from spinsweep.chains.algorithms import Algorithm, label
from spinsweep.errors import InputError, unknown
from spinsweep.model.parameters import canonical

Reader = Callable[[str, Any], Any]

LARGEST_WHOLE = 2**63 - 1
COLDEST, HOTTEST = 1e-100, 1e100  # so that T^2 and E / T are finite


def refusal(where: str, value: Any, rule: str) -> InputError:
    """The error for a value that breaks a rule, with the value spelt as a sweep file would spell it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        shown = str(value).lower()
    elif isinstance(value, str):
        shown = f'"{reprlib.repr(value)[1:-1]}"'
    else:
        try:
            shown = reprlib.repr(value)
        except ValueError:  # Python refuses to print an integer of thousands of digits
            shown = "huge"
    return InputError(f"{where} is {shown}, but {rule}")


def number(where: str, value: Any) -> float:
    """A finite float of 12 significant digits, so that 2.4 and 2.4000000000000004 are one point."""
    if isinstance(value, str):
        raise refusal(where, value, "it must be a number, written like 2.5 and without quotes")
    if isinstance(value, bool) or not isinstance(value, Real):
        raise refusal(where, value, "it must be a number")
    # The shortest spelling of a float32 is the number that was meant: 2.4 and not 2.400000095.
    meant: Any = float(str(value)) if isinstance(value, np.floating) else value
    if not abs(meant) < 1e308:
        raise refusal(where, value, "it must be a finite number")
    return float(f"{float(meant):.12g}") + 0.0


def whole(where: str, value: Any, least: int = 0) -> int:
    """An integer that fits the store, which may be written as a float such as 1e6."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        rounded = number(where, value)
        if rounded != math.floor(rounded):
            raise refusal(where, value, "it must be a whole number")
        if abs(rounded) > 2**53:
            raise refusal(where, value, "a whole number so large must be written out in full")
        value = round(value)
    if value < least:
        raise refusal(where, value, f"it must be at least {least}")
    if value > LARGEST_WHOLE:
        raise refusal(where, value, "it must be below 2^63")
    return int(value)


def temperature(where: str, value: Any) -> float:
    rounded = number(where, value)
    if rounded <= 0:
        raise refusal(where, value, "a temperature must be above 0")
    if not COLDEST <= rounded <= HOTTEST:
        raise refusal(where, value, f"a temperature must be between {COLDEST} and {HOTTEST}")
    return rounded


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
