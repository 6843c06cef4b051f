"""A smooth estimate, over measure space, of the objectives found so far."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._allocation._gain import SAMPLED_ELITES
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._snapshot import empty_cell_objective

from ._nearest import NearestPoints
from ._space import MeasureSpace
from ._tuning import BANDWIDTH_RANK, MOST_POINTS, NEAREST_POINTS, POINTS_FOR_ONE_MEASURE


class SmoothBaseline(Stored):
    """Keeps a value at each of some points, and interpolates between them.

    Attributes:
        space: Gives the places that ``improvements`` takes.
        floor: The objective that an empty cell counts as, where each value starts.
    """

    def __init__(self, archive: Any, learning_rate: float) -> None:
        self._archive = archive
        self.space = MeasureSpace(archive)
        wanted = POINTS_FOR_ONE_MEASURE * 2 ** (int(archive.measure_dim) - 1)
        points = self.space.points(min(wanted, MOST_POINTS))
        self._nearest = NearestPoints(points, NEAREST_POINTS)
        self._rate = learning_rate * len(points) / archive.cells
        # A baseline is learned + unlearned × floor, so that the floor can still move.
        self._learned = np.zeros(len(points))
        self._unlearned = np.ones(len(points))
        self.floor = float(archive.qd_score_offset)
        self._floor_age = 0

    def improvements(self, objective: ArrayLike, places: Floats) -> Floats:
        """Returns the objectives less the baseline, and then raises the baseline."""
        objective = np.asarray(objective, dtype=np.float64)
        excess, points = self._nearest.query(places)
        bandwidth = excess[:, :BANDWIDTH_RANK][:, -1].mean() or 1.0
        weights = np.exp(-2 * excess / bandwidth)
        if weights.shape[1] == NEAREST_POINTS:
            # A point fades out before another takes its place, so there are no jumps.
            weights += 1e-9 - weights[:, -1:]
        weights /= weights.sum(axis=1, keepdims=True)

        self._follow_floor()
        baseline = self._learned[points] + self._unlearned[points] * self.floor
        lead = objective[:, None] - baseline
        self._raise(points, weights * (lead > 0), objective)
        return (weights * lead).sum(axis=1)

    def _raise(
        self, points: NDArray[np.intp], weights: Floats, objective: Floats
    ) -> None:
        """Moves each point's baseline towards the objectives that beat it."""
        mass = np.bincount(points.ravel(), weights.ravel())
        total = np.bincount(points.ravel(), (weights * objective[:, None]).ravel())
        met = np.flatnonzero(mass)
        step = -np.expm1(-self._rate * mass[met])
        self._learned[met] += step * (total[met] / mass[met] - self._learned[met])
        self._unlearned[met] *= 1 - step

    def _follow_floor(self) -> None:
        """Reads what an empty cell counts as; in a large archive, only now and then."""
        archive = self._archive
        self._floor_age += 1
        if 0 < len(archive) <= self._floor_age * SAMPLED_ELITES:
            self._floor_age = 0
            self.floor = empty_cell_objective(
                archive.data("objective"), float(archive.qd_score_offset)
            )
