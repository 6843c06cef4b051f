"""Draws of normal numbers, and their expected improvement."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ribs_eval.selection._geometry import Floats


def normal_draws(count: int, size: int, rng: np.random.Generator) -> Floats:
    """Returns a Latin hypercube of standard normal vectors, after one of zeros."""
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    draws = rng.permuted(np.tile(quantiles[:, None], size), axis=0)
    return np.vstack([np.zeros(size), draws])


def improvement(
    mean: ArrayLike, deviation: Floats, bar: Floats
) -> tuple[Floats, Floats]:
    """Returns by how much a normal number passes a bar on average, and how often."""
    excess = np.subtract(mean, bar)
    z = np.clip(excess / np.maximum(deviation, 1e-100), -30, 30)
    chance = ndtr(z)
    density = np.exp(-np.square(z) / 2) / np.sqrt(2 * np.pi)
    return np.maximum(excess * chance + deviation * density, 0), chance
