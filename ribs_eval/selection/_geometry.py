"""Distances in measure space that depend on no unit and no grid."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from ribs_eval._pyribs import is_categorical

Floats = NDArray[np.float64]


def coordinates(archive: Any, measures: ArrayLike) -> Floats:
    """Returns measures as numbers. Categories stand in a row, in their order."""
    if is_categorical(archive):
        measures = archive.int_to_grid_index(archive.index_of(measures))
    return np.asarray(measures, dtype=np.float64)


def extent(measures: Floats) -> Floats:
    """Returns the range of each measure: a unit that copies and crowds do not move."""
    ranges = np.ptp(measures, axis=0)
    return np.where(ranges > 0, ranges, 1.0)


def farthest_points(points: Floats, count: int, weights: Floats) -> NDArray[np.intp]:
    """Picks up to ``count`` distinct points, greedily by weight times distance.

    The heaviest point comes first; distance is to the nearest point picked so far.
    """
    reach = cdist(points, points) * weights
    merit = np.full(len(points), np.inf)
    picked = [int(weights.argmax())]
    while len(picked) < count:
        np.minimum(merit, reach[picked[-1]], out=merit)
        best = int(merit.argmax())
        if merit[best] == 0:
            break
        picked.append(best)
    return np.array(picked)


def reflect(points: Floats, low: Floats, high: Floats) -> Floats:
    """Folds points back between bounds, which may be infinite, as mirrors would."""
    if ((low <= points) & (points <= high)).all():
        return points
    under, over = np.maximum(low - points, 0.0), np.maximum(points - high, 0.0)
    period = 2 * (high - low)
    past = (under + over) % np.where(period > 0, period, np.inf)
    inwards = np.clip(period - past, 0.0, past)
    return np.clip(points, low, high) + np.where(under > 0, inwards, -inwards)
