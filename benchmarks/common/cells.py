"""CVT cells that are placed once, since k-means takes up to minutes."""

import dataclasses

import numpy as np

from .harness import RUNS


def with_stored_centroids(domain, count):
    """Returns the domain on ``count`` k-means cells, the same as ``Domain`` places."""
    low, high = domain.ranges[0]
    assert set(domain.ranges) == {(low, high)}, "The file's name holds one range."
    path = RUNS / f"centroids_{count}_{len(domain.ranges)}_{low:g}_{high:g}.npy"
    if not path.exists():
        RUNS.mkdir(exist_ok=True)
        placed = dataclasses.replace(domain, dims=None, centroids=count).archive()
        np.save(path, placed.centroids)
    return dataclasses.replace(domain, dims=None, centroids=np.load(path))
