"""Checks the results of a batch before anything is changed by them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._pyribs import is_categorical


def check_length(count: int, name: str, values: Any) -> None:
    """Refuses a result that has not one row for each solution."""
    sized = hasattr(values, "__len__") and getattr(values, "ndim", None) != 0
    if not sized or len(values) != count:
        found = f"has length {len(values)}" if sized else f"is {values!r}"
        raise ValueError(
            f"{name} should have length {count}, a row for each solution, but {found}."
        )


def failed_rows(archive: Any, name: str, values: Any) -> NDArray[np.bool_]:
    """Returns which rows of the objective or the measures lack a value.

    That is NaN, None, or a number that is infinite in the archive's dtype.
    """
    if name == "measures" and is_categorical(archive):
        return np.array([_lacks(row, archive.categories) for row in values], bool)
    try:
        array = np.asarray(values)
    except ValueError:  # A failed row may hold one NaN or None for all measures.
        array = np.fromiter(values, dtype=object)
    if array.dtype.kind != "f":
        return np.array([_lacks(row) for row in array], bool)
    dtype = np.dtype(archive.dtypes[name])
    largest = np.finfo(dtype.name if dtype.kind == "f" else float).max
    return ~(np.abs(array) <= np.float64(largest)).all(axis=tuple(range(1, array.ndim)))


def check_results(
    archive: Any, count: int, objective: Any, measures: Any, remedy: str = ""
) -> None:
    """Refuses results of the wrong length, or that lack a value."""
    for name, values in {"objective": objective, "measures": measures}.items():
        if values is None:
            continue
        check_length(count, name, values)
        if (bad := failed_rows(archive, name, values)).any():
            raise ValueError(
                f"All elements of {name} must be finite, but row {bad.argmax()} has "
                f"NaN, infinity or None. Nothing was added: give the results again "
                f"with mended values{remedy}."
            )


def _lacks(row: Any, categories: Sequence[Sequence[Any]] = ()) -> bool:
    values = row if isinstance(row, list | tuple) else np.ravel(row)
    labels = categories if len(values) == len(categories) else [()] * len(values)
    return any(
        (value is None and None not in known)
        or (isinstance(value, float | np.floating) and not np.isfinite(value))
        for value, known in zip(values, labels, strict=True)
    )
