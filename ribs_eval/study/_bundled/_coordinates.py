"""Maps a domain's solutions to the plain real vectors that pyribs' emitters vary."""

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval.study._domain import Domain, search_options

# Without a sigma, each range is scaled to a width of 1, and this is the step.
_BOX_SIGMA = 0.1
# A shorter step would seldom reach another whole number.
_LEAST_WHOLE_STEP = 0.5


class Coordinates(Stored):
    """A domain's bounds, kinds, dtype and shape.

    A *point* is a solution flattened, with log parameters on a log scale, and scaled so
    that one step size suits all parameters. Categories count as integers.

    Attributes:
        sigma: That step size.
        size: The length of a point.
    """

    def __init__(self, domain: Domain) -> None:
        self._shape = np.shape(domain.x0)
        self._dtype = np.dtype(domain.solution_dtype)
        self.size = np.size(domain.x0)

        def each(value: object, default: object = None) -> np.ndarray:
            given = np.asarray(default if value is None else value)
            return np.broadcast_to(given, self._shape).flatten()

        kinds = each(domain.kinds, "real")
        self._log = kinds == "log"
        self._whole = np.isin(kinds, ["integer", "category"]) | (
            self._dtype.kind != "f"
        )
        least, most = _limits(self._dtype)
        low = np.maximum(each(domain.lower_bounds, -np.inf), least)
        high = np.minimum(each(domain.upper_bounds, np.inf), most)
        self._low = np.where(self._whole, np.ceil(low), low)
        self._high = np.where(self._whole, np.floor(high), high)

        # Each whole number gets an equal part of the box, the outermost too.
        margin = np.where(self._whole & ~self._log, 0.5, 0)
        box = self._logarithms(np.array([self._low - margin, self._high + margin]))
        if "sigma" in search_options(domain) or np.isinf(box).any():
            self.sigma = float(np.mean(domain.sigma))
            steps = each(domain.sigma)
        else:
            self.sigma = _BOX_SIGMA
            steps = _BOX_SIGMA * (box[1] - box[0])
        steps = np.maximum(steps, _LEAST_WHOLE_STEP * (margin > 0))
        self._scale = np.where(steps > 0, steps / self.sigma, 1.0)
        self._box = box / self._scale

    def _logarithms(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.copy(), where=self._log)

    def points(self, solutions: np.ndarray) -> np.ndarray:
        """Returns the ``(batch_size, size)`` points of solutions."""
        flat = np.reshape(solutions, (-1, self.size)).astype(float)
        return self._logarithms(flat) / self._scale

    def solutions(self, points: np.ndarray) -> np.ndarray:
        """Returns the allowed solutions that are nearest to points."""
        values = np.clip(points, *self._box) * self._scale
        return self.allowed(np.exp(values, out=values, where=self._log))

    def allowed(self, solutions: np.ndarray) -> np.ndarray:
        """Returns solutions rounded to their kinds and clipped to their bounds."""
        flat = np.reshape(solutions, (-1, self.size))
        flat = np.clip(np.where(self._whole, flat.round(), flat), self._low, self._high)
        return flat.reshape(-1, *self._shape).astype(self._dtype)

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
