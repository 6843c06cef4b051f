"""Checks what a domain says about its solutions, and chooses where search starts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._numbers import whole

_KINDS = ("real", "log", "integer", "category")
_WHOLE_KINDS = ["integer", "category"]
_UNBOUNDED_SIGMA = 0.5
_SIGMA_PER_WIDTH = 0.1

Shape = tuple[int, ...]


def checked_solutions(given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a domain's fields that describe solutions, in their normal form.

    An ``x0`` or ``sigma`` that is None is chosen here, and noted in ``_chosen``.
    """
    sizes = given["solution_dim"]
    shape = tuple(whole("solution_dim", n, 1) for n in np.atleast_1d(sizes).tolist())
    dtype = _dtype(given["solution_dtype"])
    normal: dict[str, Any] = {
        "solution_dim": shape[0] if len(shape) == 1 else shape,
        "solution_dtype": None if given["solution_dtype"] is None else dtype,
        "initial_solutions": _initial(given["initial_solutions"], shape, dtype),
        "operators": _operators(given["operators"]),
    }
    if dtype.kind in "fiub":
        return normal | _numeric(given, shape, dtype, normal["initial_solutions"])
    for name in ["lower_bounds", "upper_bounds", "kinds", "x0", "sigma"]:
        if given[name] is not None:
            raise ValueError(
                f"{name} is for numbers, but solution_dtype is {dtype}. Leave it out."
            )
    return normal | {"x0": None, "sigma": None, "_chosen": None}


def _dtype(dtype: Any) -> np.dtype:
    try:
        dtype = np.dtype(dtype)
    except TypeError:
        raise ValueError(
            f"solution_dtype must be a NumPy dtype, such as int, not {dtype!r}."
        ) from None
    # NumPy would keep one character of each text.
    return dtype if dtype.itemsize else np.dtype(object)


def _operators(operators: Any) -> dict[str, Any] | None:
    if operators is None:
        return None
    if not isinstance(operators, Mapping) or not all(
        isinstance(name, str) and callable(function)
        for name, function in operators.items()
    ):
        raise ValueError(
            "operators must be a dict from names to functions of (parent, mate, rng), "
            f"not {operators!r:.80}."
        )
    return dict(operators) or None


def _initial(solutions: Any, shape: Shape, dtype: np.dtype) -> np.ndarray | None:
    if solutions is None:
        return None
    if isinstance(solutions, str | Mapping) or not hasattr(solutions, "__len__"):
        raise ValueError(
            f"initial_solutions must be a list of solutions, not {solutions!r:.80}."
        )
    try:
        if dtype.hasobject and not shape:  # A solution may itself be a list.
            return np.fromiter(solutions, dtype=object) if len(solutions) else None
        array = np.array(solutions, dtype=dtype)
        exact = dtype.kind in "fO" or np.array_equal(array, solutions)
    except (TypeError, ValueError, OverflowError):
        exact = False
    if not exact:
        raise ValueError(
            f"initial_solutions do not fit an array of {dtype}. For text, trees and "
            "other objects, give solution_dim=() and solution_dtype=object."
        )
    if array.shape[1:] != shape or not len(array):
        raise ValueError(
            f"initial_solutions has shape {array.shape}; give a list of one or more "
            f"solutions of shape {shape}."
        )
    return array


def _each(name: str, value: Any, shape: Shape, dtype: type = float) -> np.ndarray:
    """Returns a value for each parameter, given one for all or one for each."""
    if np.shape(value) not in [(), shape]:
        one = "number" if dtype is float else "name"
        raise ValueError(
            f"{name} has shape {np.shape(value)}; give one {one} or "
            f"{' × '.join(map(str, shape)) or 1} of them."
        )
    return np.array(np.broadcast_to(np.asarray(value, dtype=dtype), shape))


def _bound(name: str, value: Any, shape: Shape, missing: float) -> np.ndarray:
    value = np.asarray(value, dtype=object)
    return _each(name, np.where(np.equal(value, np.array(None)), missing, value), shape)


def _numeric(
    given: Mapping[str, Any], shape: Shape, dtype: np.dtype, initial: Any
) -> dict[str, Any]:
    low = _bound("lower_bounds", given["lower_bounds"], shape, -np.inf)
    high = _bound("upper_bounds", given["upper_bounds"], shape, np.inf)
    plain = "real" if dtype.kind == "f" else "integer"
    kinds = _each(
        "kinds", plain if given["kinds"] is None else given["kinds"], shape, str
    )
    _check_kinds(kinds, low, high, dtype)

    defaults = {"x0": _middle(low, high, kinds), "sigma": _sigma(high - low)}
    chosen = {name: value for name, value in defaults.items() if given[name] is None}
    x0 = _each("x0", chosen.get("x0", given["x0"]), shape)
    for name, points in [("x0", x0), ("initial_solutions", initial)]:
        if points is not None:
            # A bound such as 0.1 is another number in single precision.
            rounded = dtype if points is initial and dtype.kind == "f" else float
            if ((points < low.astype(rounded)) | (points > high.astype(rounded))).any():
                raise ValueError(f"{name} must lie between the lower and upper bounds.")
    normal = chosen | {"x0": x0, "_chosen": chosen}
    if given["lower_bounds"] is not None or given["upper_bounds"] is not None:
        normal |= {"lower_bounds": low, "upper_bounds": high}
    if given["kinds"] is not None and not isinstance(given["kinds"], str):
        normal["kinds"] = kinds.tolist()
    return normal


def _check_kinds(
    kinds: np.ndarray, low: np.ndarray, high: np.ndarray, dtype: np.dtype
) -> None:
    counted = np.isin(kinds, _WHOLE_KINDS)
    faults = {
        f"its kind must be one of {', '.join(_KINDS)}": ~np.isin(kinds, _KINDS),
        "its lower bound must not be above its upper bound": ~(low <= high),
        "its lower bound must be above 0": (kinds == "log") & (low <= 0),
        "it needs finite bounds": (kinds == "category") & np.isinf(high - low),
        "no whole number lies between them": counted & (np.ceil(low) > high),
        f"solution_dtype {dtype} holds only whole numbers": (
            (kinds == "real") & (dtype.kind != "f")
        ),
    }
    for rule, broken in faults.items():
        if broken.any():
            i = np.argmax(broken)
            raise ValueError(
                f"Parameter {i} is {str(kinds.flat[i])!r} with bounds {low.flat[i]:g} "
                f"and {high.flat[i]:g}, but {rule}."
            )


def _middle(low: np.ndarray, high: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Returns the middle of each finite range, and else the value nearest to 0."""
    with np.errstate(invalid="ignore"):
        middle = np.where(kinds == "log", np.sqrt(low * high), (low + high) / 2)
    middle = np.clip(np.where(np.isfinite(middle), middle, 0), low, high)
    rounded = np.clip(np.round(middle), np.ceil(low), np.floor(high))
    return np.where(np.isin(kinds, _WHOLE_KINDS), rounded, middle)


def _sigma(widths: np.ndarray) -> float:
    if np.isinf(widths).any() or not widths.any():
        return _UNBOUNDED_SIGMA
    return float(_SIGMA_PER_WIDTH * widths[widths > 0].min())
