"""Distances in measure space that depend on no unit and no grid."""

import numpy as np
from numpy.typing import NDArray


def farthest_points(
    points: NDArray[np.float64], count: int, first: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Picks up to ``count`` distinct points, each the farthest from those before it.

    Returns:
        The rows picked, and for every point the position among them of its nearest.
    """
    columns = np.ascontiguousarray(points.T)
    distance = np.full(len(points), np.inf)
    nearest = np.zeros(len(points), dtype=np.intp)
    picked: list[int] = []
    row = first
    while len(picked) < count and distance[row] > 0:
        to_new = np.square(columns - columns[:, row, None]).sum(axis=0)
        nearest[to_new < distance] = len(picked)
        np.minimum(distance, to_new, out=distance)
        picked.append(row)
        row = int(distance.argmax())
    return np.array(picked), nearest


def spread(measures: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the range of each measure, which copies of an elite do not move."""
    extent = np.array([np.ptp(column) for column in measures.T])
    return np.where(extent > 0, extent, 1.0)
