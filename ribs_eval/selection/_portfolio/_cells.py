"""Finds the cells in which forecast measures may land."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._pyribs import is_categorical
from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats, extent

from ._nearest import NearestPoints
from ._tuning import MEASURE_MARGIN, NEAR_CELLS

Indices = NDArray[np.intp]


class CellFinder(Stored):
    """Looks up measures that are numbers, with categories given by their positions."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self._nearest = None
        if hasattr(archive, "centroids"):
            centroids = np.array(archive.centroids, dtype=np.float64)
            # One unit for all measures, since the archive's distance has one.
            self._origin, self._unit = centroids.min(axis=0), extent(centroids).max()
            self._centroids = (centroids - self._origin) / self._unit
            self._nearest = NearestPoints(self._centroids, NEAR_CELLS)

    @property
    def size(self) -> Floats:
        """``(measures,)`` the archive's extent."""
        return extent(self._corners())

    def clip(self, measures: Floats) -> Floats:
        """Moves far outliers near to the archive, as how far they lie is of no use."""
        low, high = self._corners()
        margin = MEASURE_MARGIN * self.size
        return np.clip(measures, low - margin, high + margin)

    def index_of(self, measures: Floats) -> Indices:
        """Returns the cell of each row."""
        archive = self._archive
        if is_categorical(archive):
            positions = np.clip(np.rint(measures), 0, archive.dims - 1).astype(int)
            return archive.grid_to_int_index(positions).astype(np.intp)
        return archive.index_of(measures).astype(np.intp)

    def landings(self, mean: Floats, deviation: Floats, draws: Floats) -> Indices:
        """Returns ``(n, draws)`` cells of the mean plus each draw of deviations."""
        if self._nearest is None:
            measures = self.clip(mean)[:, None] + deviation[:, None] * draws
            return self.index_of(measures.reshape(-1, mean.shape[1])).reshape(
                len(mean), -1
            )
        # Comparing every draw with every centroid would take most of the time.
        centres = (self.clip(mean) - self._origin) / self._unit
        squares, near = self._nearest.query(centres)
        shifts = deviation[:, None] / self._unit * draws
        squares = squares[:, None] - 2 * shifts @ self._centroids[near].swapaxes(1, 2)
        return np.take_along_axis(near, squares.argmin(axis=2), axis=1)

    def _corners(self) -> Floats:
        archive = self._archive
        if is_categorical(archive):
            return np.array([0 * archive.dims, archive.dims]) - 0.5
        return np.array([archive.lower_bounds, archive.upper_bounds], np.float64)
