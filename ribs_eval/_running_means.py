"""Running means and variances of solutions that are evaluated more than once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ribs_eval._stored import Stored


class RunningMeans(Stored):
    """A table with a row for each solution: its count, means and spread so far.

    The columns are usually the objective and then the measures. The arrays grow, so
    index them afresh after :meth:`allocate`.

    Args:
        columns: Numbers in one evaluation.
        rows: How many rows are in use from the start.

    Attributes:
        count: Evaluations, of shape (capacity,). It is 0 in a row that is not in use.
        mean: Shape (capacity, columns).
        squares: Sums of squared deviations from the mean, of the same shape.

    Example:
        >>> means = RunningMeans(columns=1)
        >>> first, second = means.allocate(2)
        >>> means.add([first, second, first], [[1.0], [5.0], [3.0]])
        >>> means.mean[first], means.squares[first]
        (array([2.]), array([2.]))
    """

    def __init__(self, columns: int, rows: int = 0) -> None:
        self.count = np.zeros(rows, dtype=np.int64)
        self.mean = np.zeros((rows, columns))
        self.squares = np.zeros((rows, columns))
        self._in_use = np.ones(rows, dtype=bool)

    def __len__(self) -> int:
        return int(self._in_use.sum())

    def allocate(self, count: int) -> np.ndarray:
        """Returns the indices of empty rows, which are in use from now on."""
        missing = count - (len(self._in_use) - len(self))
        if missing > 0:
            more = (0, max(missing, len(self._in_use) // 2))
            self.count = np.pad(self.count, more)
            self.mean = np.pad(self.mean, (more, (0, 0)))
            self.squares = np.pad(self.squares, (more, (0, 0)))
            self._in_use = np.pad(self._in_use, more)
        rows = np.flatnonzero(~self._in_use)[:count]
        self._in_use[rows] = True
        return rows

    def release(self, rows: Any) -> None:
        """Empties rows, and lets :meth:`allocate` hand them out again."""
        self.count[rows] = self.mean[rows] = self.squares[rows] = 0
        self._in_use[rows] = False

    def add(self, rows: ArrayLike, values: ArrayLike) -> None:
        """Adds finite ``values``, of shape (n, columns), to ``rows``, which may repeat.

        The result does not depend on how evaluations are split between calls.
        """
        rows = np.asarray(rows, dtype=np.intp)
        values = np.asarray(values, dtype=float)
        while len(rows):
            # Welford's update, for the first evaluation of each row that is left.
            once, first = np.unique(rows, return_index=True)
            self.count[once] += 1
            change = values[first] - self.mean[once]
            self.mean[once] += change / self.count[once, None]
            self.squares[once] += change * (values[first] - self.mean[once])
            rows, values = np.delete(rows, first), np.delete(values, first, axis=0)
