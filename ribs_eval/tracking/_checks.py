"""Checks of the numbers that users pass as options."""

import math
from numbers import Real
from typing import Any


def finite(name: str, value: Any) -> float:
    """Returns ``value`` as a float, or raises ValueError."""
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, but it is {value!r}.")
    return float(value)


def count(name: str, value: Any, minimum: int = 1) -> int:
    """Returns ``value``, which may be written as ``1e6``, as an int."""
    whole = isinstance(value, Real) and float(value).is_integer()
    if not whole or value < minimum:
        raise ValueError(
            f"{name} must be a whole number of at least {minimum}, but it is {value!r}."
        )
    return int(value)
