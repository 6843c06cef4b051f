"""Remembers which solutions have been proposed, in bounded memory."""

import hashlib
import io
import pickle
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored


def solution_keys(solutions: NDArray[Any]) -> list[int]:
    """Returns a hash of each solution, which is the same in every process."""
    rows: Iterable[bytes]
    if solutions.dtype == object:
        rows = (_pickled(solutions[i : i + 1].flat) for i in range(len(solutions)))
    else:
        if solutions.dtype.kind == "f":
            solutions = solutions + solutions.dtype.type(0)  # -0.0 is 0.0.
        rows = (solutions[i : i + 1].tobytes() for i in range(len(solutions)))
    return [int.from_bytes(hashlib.sha1(row).digest()[:7]) for row in rows]


class _KeyPickler(pickle.Pickler):
    """Writes bytes that tell objects apart, and need not be readable again."""

    def persistent_id(self, obj: Any) -> Any:
        """Names code, and sorts sets, whose order differs between processes."""
        if isinstance(obj, set | frozenset):
            return sorted(_pickled([item]) for item in obj)
        if isinstance(obj, CodeType):
            return obj.co_code, obj.co_consts, obj.co_names
        if isinstance(obj, FunctionType) and "<" in obj.__qualname__:  # As a lambda.
            cells = [cell.cell_contents for cell in obj.__closure__ or ()]
            others = [cell for cell in cells if cell is not obj]
            return obj.__code__, obj.__defaults__, others
        return obj.__qualname__ if isinstance(obj, type | FunctionType) else None


def _pickled(values: Iterable[Any], *, memo: bool = False) -> bytes:
    values = [v.item() if isinstance(v, np.generic) else v for v in values]
    pickler = _KeyPickler(file := io.BytesIO(), protocol=4)
    # Without a memo, it does not matter which equal parts are the same object.
    pickler.fast = not memo
    try:
        pickler.dump(values)
    except (ValueError, RecursionError):  # Parts refer to the whole.
        if memo:
            raise
        return _pickled(values, memo=True)
    return file.getvalue()


class SeenSolutions(Stored):
    """Knows at least the latest ``capacity`` solutions, and at most twice as many."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def __len__(self) -> int:
        return len(self._recent) + len(self._older)

    def unseen(self, solutions: NDArray[Any]) -> NDArray[np.bool_]:
        """Returns which solutions are new, counting only the first of equal ones."""
        return self._new(solution_keys(solutions))

    def claim(self, solutions: NDArray[Any]) -> NDArray[np.bool_]:
        """Returns the same as ``unseen``, and notes the solutions as seen."""
        keys = solution_keys(solutions)
        new = self._new(keys)
        if len(self._recent) >= self._capacity:
            self._recent, self._older = set(), self._recent
        self._recent.update(keys)
        return new

    def forget(self, solutions: NDArray[Any]) -> None:
        """Lets solutions that were never evaluated be proposed again."""
        keys = solution_keys(solutions)
        self._recent.difference_update(keys)
        self._older.difference_update(keys)

    def _new(self, keys: list[int]) -> NDArray[np.bool_]:
        first = {key: row for row, key in reversed(list(enumerate(keys)))}
        new = np.zeros(len(keys), dtype=bool)
        new[[first[key] for key in set(first) - self._recent - self._older]] = True
        return new
