"""Distances in measure space that depend on no unit and no grid."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

Floats = NDArray[np.float64]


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
