"""How sure it is that a solution belongs in the cell of its estimated measures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ribs_eval._pyribs import is_categorical
from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats, extent
from ribs_eval.selection._portfolio._nearest import NearestPoints

# A CVT cell is taken to end halfway to so many of the nearest other centroids.
_WALLS = 6


class CellChances(Stored):
    """Gives the chance that true measures lie in the cell of their estimate."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self._nearest = None
        if hasattr(archive, "centroids"):
            centroids = np.asarray(archive.centroids, dtype=np.float64)
            # One unit for all measures, as the archive's distances have.
            self._low, self._unit = centroids.min(axis=0), extent(centroids).max()
            points = (centroids - self._low) / self._unit
            self._nearest = NearestPoints(points, 1 + _WALLS)

    def __call__(self, cells: NDArray[Any], mean: Floats, variance: Floats) -> Floats:
        """Takes the estimates of the measures, with the variances of their errors."""
        archive = self._archive
        if is_categorical(archive) or not variance.any():
            return np.ones(len(mean))
        if self._nearest:
            _, others = self._nearest.query((mean - self._low) / self._unit)
            own, others = archive.centroids[cells, None], archive.centroids[others]
            margins = ((others - own) * ((others + own) / 2 - mean[:, None])).sum(
                axis=2
            )
            variances = np.einsum("pwm,pm->pw", np.square(others - own), variance)
            return _within(margins, np.sqrt(variances)).prod(axis=1)
        positions = archive.int_to_grid_index(cells)
        width = np.asarray(archive.interval_size, dtype=np.float64) / archive.dims
        above = mean - archive.lower_bounds - positions * width
        # The outermost cells take all that lies beyond them.
        below = np.where(positions == archive.dims - 1, np.inf, width - above)
        above = np.where(positions == 0, np.inf, above)
        deviations = np.sqrt(variance)
        return (_within(above, deviations) + _within(below, deviations) - 1).prod(
            axis=1
        )


def _within(margins: Floats, deviations: Floats) -> Floats:
    exact = deviations == 0
    return np.where(exact, 1.0, ndtr(margins / np.where(exact, 1.0, deviations)))
