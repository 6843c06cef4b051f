"""Checks the results of a batch before anything is changed by them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def failed_rows(count: int, **results: Any) -> NDArray[np.bool_]:
    """Returns which of ``count`` rows hold NaN, infinity or None in any result.

    Raises:
        ValueError: A result has another number of rows.
    """
    failed = np.zeros(count, dtype=bool)
    for name, values in results.items():
        check_length(count, name, values)
        try:
            array = np.asarray(values)
        except ValueError:  # A failed row may hold one NaN or None for all measures.
            array = np.fromiter(values, dtype=object)
        if array.dtype == object:
            failed |= np.fromiter(map(_lacks_a_value, array), dtype=bool)
        elif array.dtype.kind == "f":
            failed |= ~np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
    return failed


def check_length(count: int, name: str, values: Any) -> None:
    """Refuses a result that has not one row for each solution."""
    sized = hasattr(values, "__len__") and getattr(values, "ndim", None) != 0
    if not sized or len(values) != count:
        found = f"has length {len(values)}" if sized else f"is {values!r}"
        raise ValueError(
            f"{name} should have length {count}, a row for each solution, but {found}."
        )


def check_results(count: int, objective: Any, measures: Any, remedy: str = "") -> None:
    """Refuses results of the wrong length, or with a value that is not finite."""
    for name, values in {"objective": objective, "measures": measures}.items():
        if values is not None and (bad := failed_rows(count, **{name: values})).any():
            raise ValueError(
                f"All elements of {name} must be finite, but row {bad.argmax()} has "
                f"NaN, infinity or None. Nothing was added: give the results again "
                f"with mended values{remedy}."
            )


def _lacks_a_value(row: Any) -> bool:
    values = row if isinstance(row, list | tuple) else np.ravel(row)
    return any(
        value is None
        or (isinstance(value, float | np.floating) and not np.isfinite(value))
        for value in values
    )
