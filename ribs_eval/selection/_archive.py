"""Parent selection."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ribs_eval import nash
from ribs_eval._wrapper import ArchiveWrapper
from ribs_eval.selection._census import Census, require_numeric_elites
from ribs_eval.selection._geometry import farthest_points, spread


class NashArchive(ArchiveWrapper):
    """Wraps an archive so that emitters get their parents from an equilibrium."""

    def __init__(
        self, archive: Any, *, exploration: float = 0.3, seed: Any = None
    ) -> None:
        require_numeric_elites(
            archive, "Wrap an archive of elites with numeric measures."
        )
        super().__init__(archive)
        self._exploration = exploration
        self._rng = np.random.default_rng(seed)
        self._drawn = 0
        self._due = 0

    def sample_elites(self, n: int, replace: bool = True) -> dict[str, Any]:
        """Draws ``n`` parents."""
        if self._inner.empty or not replace:
            return self._inner.sample_elites(n, replace=replace)
        census = Census.of(self._inner)
        if self._drawn >= self._due:
            points = 3.5 * census.measures / spread(census.measures)
            rows, _ = farthest_points(points, 48, int(self._rng.integers(len(census))))
            self._places = census.measures[rows]
            similarity = np.exp(-cdist(points[rows], points[rows]))
            self._weights = nash.maxent_nash(-similarity).row
            self._due = self._drawn + 3 * max(n, 36)
        self._drawn += n
        places = np.where(
            self._rng.random((n, 1)) < self._exploration,
            self._rng.choice(census.measures, n),
            self._rng.choice(self._places, n, p=self._weights),
        )
        return self._inner.retrieve(places)[1]
