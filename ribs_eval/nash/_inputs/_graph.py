"""The pairs of a league, so that a sparse one costs no more than its results."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.nash._game import Floats


@dataclass(frozen=True, eq=False)
class Graph(Stored):
    """Pairs among ``n`` agents: pair k is ``i[k]`` against the later ``j[k]``."""

    n: int
    i: NDArray[np.intp]
    j: NDArray[np.intp]

    @classmethod
    def of(cls, met: NDArray[Any]) -> Self:
        """Returns the pairs whose entry in a symmetric matrix is not 0."""
        return cls(len(met), *np.nonzero(np.triu(met, 1)))

    def __len__(self) -> int:
        return len(self.i)

    def take(self, matrix: Floats) -> Floats:
        """Returns each pair's entry of an (n, n) matrix."""
        return matrix[self.i, self.j]

    def matrix(self, values: Floats, *, sign: int, fill: float = 0.0) -> Floats:
        """Returns (..., n, n) matrices, with ``sign`` times the values for j over i."""
        matrix = np.full((*values.shape[:-1], self.n, self.n), fill)
        matrix[..., self.i, self.j], matrix[..., self.j, self.i] = values, sign * values
        return matrix

    def totals(self, first: Floats, second: Floats) -> Floats:
        """Returns each agent's sum of what it has as the first or second of a pair."""
        totals = np.bincount(self.i, first, self.n) + np.bincount(
            self.j, second, self.n
        )
        return totals.astype(float)

    def differences(self, skills: Floats) -> Floats:
        """Returns by how much the first of each pair leads."""
        return skills[self.i] - skills[self.j]

    def laplacian(self, weights: Floats) -> Floats:
        """Returns the normal equations' matrix, for skills fitted to differences."""
        laplacian = self.matrix(-weights, sign=1)
        np.fill_diagonal(laplacian, self.totals(weights, weights))
        return laplacian

    def groups(self) -> NDArray[np.intp]:
        """Numbers the groups of agents that chains of pairs link."""
        from scipy.sparse import coo_array, csgraph

        links = coo_array((np.ones(len(self)), (self.i, self.j)), (self.n, self.n))
        return csgraph.connected_components(links, directed=False)[1]
