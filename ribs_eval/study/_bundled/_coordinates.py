"""Maps a domain's solutions to the plain real vectors that pyribs' emitters vary."""

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval.selection._portfolio._parameters import ParameterSpace
from ribs_eval.study._domain import Domain, search_options

# Without a sigma, each range is scaled to a width of 1, and this is the step.
_BOX_SIGMA = 0.1
# A shorter step would seldom reach another whole number.
_LEAST_WHOLE_STEP = 0.5


class Coordinates(Stored):
    """The portfolio's points, scaled so that one step size suits all parameters.

    Attributes:
        space: The domain's bounds, kinds, dtype and shape.
        sigma: That step size.
        size: The length of a point.
    """

    def __init__(self, domain: Domain) -> None:
        shape, dtype = np.shape(domain.x0), np.dtype(domain.solution_dtype)
        low, high = limits = _limits(dtype)
        if domain.lower_bounds is not None:
            low, high = np.clip([domain.lower_bounds, domain.upper_bounds], *limits)
        self.space = space = ParameterSpace(shape, dtype, low, high, domain.kinds)
        self.size = np.size(domain.x0)

        # Each whole number gets an equal part of the box, the outermost too.
        margin = np.where(space.whole & ~space.log, 0.5, 0)
        box = space.encode([space.lower_bounds - margin, space.upper_bounds + margin])
        if "sigma" in search_options(domain) or not space.bounded:
            self.sigma = float(np.mean(domain.sigma))
            steps = np.broadcast_to(domain.sigma, shape).ravel()
        else:
            self.sigma = _BOX_SIGMA
            steps = _BOX_SIGMA * (box[1] - box[0])
        steps = np.maximum(steps, _LEAST_WHOLE_STEP * (margin > 0))
        self._scale = np.where(steps > 0, steps / self.sigma, 1.0)
        self._box = box / self._scale

    def points(self, solutions: np.ndarray) -> np.ndarray:
        """Returns the ``(batch_size, size)`` points of solutions."""
        return self.space.encode(solutions) / self._scale

    def solutions(self, points: np.ndarray) -> np.ndarray:
        """Returns the allowed solutions that are nearest to points."""
        return self.space.decode(np.clip(points, *self._box) * self._scale)

    def mirrored(self, points: np.ndarray) -> np.ndarray:
        """Returns points with whatever lies beyond a bound mirrored in it."""
        return 2 * np.clip(points, *self._box) - points

    def uniform(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Returns random solutions between finite bounds."""
        low, high = self._box
        return self.solutions(rng.uniform(low, high, (count, self.size)))


def _limits(dtype: np.dtype) -> tuple[float, float]:
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind in "iu":
        return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
    return -np.inf, np.inf
