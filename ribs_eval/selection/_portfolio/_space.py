"""Places an archive's measures, and its cells, in the unit box."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import qmc

from ribs_eval._pyribs import has_cells, is_categorical, stores_elites
from ribs_eval._stored import Stored
from ribs_eval._wrapper import unwrap
from ribs_eval.selection._geometry import Floats, coordinates, extent


class MeasureSpace(Stored):
    """The box that an archive's cells fill. Categories stand in a row, in their order.

    Raises:
        ValueError: The archive has no cells, or no finite ``qd_score_offset``.
    """

    def __init__(self, archive: Any) -> None:
        if not (stores_elites(archive) and has_cells(archive)):
            raise ValueError(
                f"{type(unwrap(archive)).__name__} has no cells of elites. Use a Grid, "
                "CVT, SlidingBoundaries or Categorical archive."
            )
        if not np.isfinite(offset := float(archive.qd_score_offset)):
            raise ValueError(
                f"The archive's qd_score_offset must be finite, not {offset}. Give a "
                "lower bound of the objective, or leave it at 0."
            )
        self._archive = archive
        if is_categorical(archive):
            corners = np.array([0 * archive.dims, archive.dims]) - 0.5
        elif hasattr(archive, "centroids"):
            corners = np.array(archive.centroids, dtype=np.float64)
        else:
            corners = np.array([archive.lower_bounds, archive.upper_bounds], np.float64)
        self._low, self._size = corners.min(axis=0), extent(corners)

    def locate(self, measures: ArrayLike) -> Floats:
        """Returns where measures lie in the box; those outside it lie on its edge."""
        return self.place(coordinates(self._archive, measures))

    def place(self, numbers: Floats) -> Floats:
        """Does the same for measures whose categories are given by their positions."""
        return np.clip((numbers - self._low) / self._size, 0.0, 1.0)

    def centres(self, cells: NDArray[np.integer]) -> Floats:
        """Returns the places of some cells' centres."""
        archive = self._archive
        if hasattr(archive, "centroids"):
            return self.locate(archive.centroids[cells])
        return (archive.int_to_grid_index(cells) + 0.5) / archive.dims

    def points(self, most: int) -> Floats:
        """Returns the centre of each cell, or ``most`` points spread among them."""
        archive = self._archive
        if hasattr(archive, "centroids"):
            # Any fixed order will do, unless it is the centroids' own.
            order = np.random.default_rng(0).permutation(archive.cells)
            return self.centres(order[:most])
        if archive.cells <= most:
            return self.centres(np.arange(archive.cells))
        return qmc.Halton(archive.measure_dim, rng=0).random(most)
