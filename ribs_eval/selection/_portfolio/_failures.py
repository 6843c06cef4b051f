"""Tells which solutions are likely to fail, from those that did."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._tuning import (
    FAILURE_MEMORY,
    FAILURE_NEIGHBOURS,
    FAILURE_PARAMETERS,
    MOST_AVOIDED,
)


def failure_chances(points: Floats, known: Floats, failed: NDArray[np.bool_]) -> Floats:
    """Returns the share of failures among each point's nearest known points.

    Distance counts a parameter by how much it has to do with failure, at one end of
    its range or at both. A last coordinate is the direction towards the failures.
    """
    centre, spread = known.mean(axis=0), known.std(axis=0)
    both = (np.concatenate([known, points]) - centre) / np.where(spread, spread, 1)
    label = (failed - failed.mean()) / (failed.std() * len(failed))
    slope = label @ both[: len(known)]
    weights = np.hypot(slope, label @ np.abs(both[: len(known)]))
    chosen = np.argsort(-weights)[:FAILURE_PARAMETERS]
    both = np.column_stack([both[:, chosen] * weights[chosen], both @ slope])
    distances = cdist(both[len(known) :], both[: len(known)], "sqeuclidean")
    count = min(FAILURE_NEIGHBOURS, len(known))
    return failed[np.argpartition(distances, count - 1)[:, :count]].mean(axis=1)


class FailureModel(Stored):
    """Keeps the latest points and whether they failed."""

    def __init__(self, parameters: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._points = np.zeros((0, parameters))
        self._failed = np.zeros(0, dtype=bool)

    def learn(self, points: Floats, failed: NDArray[np.bool_]) -> None:
        """Takes evaluated points."""
        self._points = np.concatenate([self._points, points])[-FAILURE_MEMORY:]
        self._failed = np.concatenate([self._failed, failed])[-FAILURE_MEMORY:]

    def worth_trying(self, points: Floats) -> NDArray[np.bool_]:
        """Returns which points to evaluate. Each has some chance."""
        if self._failed.all() or not self._failed.any():
            return np.ones(len(points), dtype=bool)
        chances = failure_chances(points, self._points, self._failed)
        # One failed neighbour may be a crash that had nothing to do with the solution.
        avoided = np.clip(2 * (chances - 1 / FAILURE_NEIGHBOURS), 0, MOST_AVOIDED)
        return self._rng.random(len(points)) >= avoided
