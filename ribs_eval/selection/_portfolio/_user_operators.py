"""The user's own operators and solutions, which may be any that pyribs can hold."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from ._source import Context, Solutions, Source, Tickets
from ._tuning import USER_FAVOUR, USER_RECENT_MATES, USER_RECENT_PARENTS

Vary: TypeAlias = Callable[[Any, Any, np.random.Generator], Any]


def solution_shape(archive: Any) -> tuple[int, ...]:
    """Returns the shape of one solution."""
    return tuple(np.atleast_1d(archive.solution_dim).astype(int).tolist())


def as_solutions(
    values: Iterable[Any], archive: Any, name: str, dtype: Any = None
) -> Solutions:
    """Returns solutions as one array, unless the archive's dtype would alter one."""
    shape = solution_shape(archive)
    dtype = np.dtype(archive.dtypes["solution"] if dtype is None else dtype)
    values = list(values)
    solutions = np.empty((len(values), *shape), dtype)
    for row, value in enumerate(values):
        array = _as_objects(value, shape) if dtype.kind == "O" else np.asarray(value)
        if array.shape != shape:
            raise ValueError(
                f"{name} gave {value!r:.60}, of shape {array.shape}, but the archive's "
                f"solution_dim is {shape}. For one object in each solution, build the "
                "archive with solution_dim=() and solution_dtype=object."
            )
        if not _fits(array, dtype):
            raise ValueError(
                f"{name} gave {value!r:.60}, which is not finite, or which the "
                f"archive's solution_dtype {dtype} cannot hold unchanged."
            )
        solutions[row : row + 1] = array[None]
    return solutions


def _as_objects(value: Any, shape: tuple[int, ...]) -> Solutions:
    """Returns an array of objects, which are not unpacked if they are sequences."""
    if not shape:
        return np.fromiter([value], dtype=object).reshape(())
    if len(shape) == 1 and isinstance(value, list | tuple):
        return np.fromiter(value, dtype=object)
    return np.asarray(value, dtype=object)


def _fits(array: Solutions, dtype: np.dtype[Any]) -> bool:
    if dtype.kind not in "biuf":
        return dtype.kind == "O" or np.array_equal(array.astype(dtype), array)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        return False
    return dtype.kind == "f" or np.array_equal(array.astype(dtype), array)


class UserOperator(Source):
    """Calls ``vary(parent, mate, rng)`` once for each solution that it proposes."""

    cheap = False

    def __init__(self, name: str, vary: Vary, context: Context) -> None:
        self._name = name
        self._vary = vary
        self._context = context
        self._children: list[Solutions] = []  # They outlast an error in a later call.
        if context.parameters and context.parameters.whole.all():
            self.favour = USER_FAVOUR

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns children, within the bounds and kinds if there are any."""
        context = self._context
        missing = max(count - len(self._children), 0)
        pairs = context.parents.pairs(missing, USER_RECENT_PARENTS, USER_RECENT_MATES)
        for parent, mate in zip(*pairs, strict=True):
            child = self._vary(copy.deepcopy(parent), copy.deepcopy(mate), context.rng)
            if child is None:
                raise ValueError(
                    f"The operator {self._name!r} returned None. It must return the "
                    "child, also if it changes the parent in place."
                )
            name = f"The operator {self._name!r}"
            if (space := context.parameters) is None:
                children = as_solutions([child], context.archive, name)
            else:
                children = space.nearest(
                    as_solutions([child], context.archive, name, float)
                )
            self._children.append(children)
        children = np.concatenate(self._children[:count])
        del self._children[:count]
        return children, np.zeros(count)
