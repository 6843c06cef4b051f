"""Maps solutions in the user's units to the real vectors that sources work in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._tuning import CATEGORY_STEP, LEAST_WHOLE_STEP, STEP_OF_RANGE

KINDS = ("real", "log", "integer", "category")


class ParameterSpace(Stored):
    """The kinds and bounds of numeric solutions.

    A *point* is a flat vector of floats. It holds the logarithm of a log parameter, and
    for an integer or a category any number that rounds to it. The arrays below have an
    entry for each parameter.

    Attributes:
        lower_bounds: In the user's units.
        upper_bounds: Likewise.
        low: The lower bounds of points; they may be infinite.
        high: The upper bounds of points.
        steps: A first guess at the step sizes between points, or None if neither
            ``sigma`` nor the bounds give one.
        whole: Which parameters are rounded.
        category: Which of those have no order.
        log: Which parameters points hold the logarithm of.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        lower_bounds: ArrayLike | None = None,
        upper_bounds: ArrayLike | None = None,
        kinds: Any = None,
        sigma: ArrayLike | None = None,
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        kinds = self._kinds(kinds)
        self.log, self.category = kinds == "log", kinds == "category"
        self.whole = (kinds == "integer") | self.category | (self.dtype.kind != "f")
        self.lower_bounds, self.upper_bounds = self._bounds(lower_bounds, upper_bounds)
        # Each whole number gets an equally wide stretch, also the first and the last.
        self.low = self._scaled(self.lower_bounds - 0.5 * self.whole)
        self.high = self._scaled(self.upper_bounds + 0.5 * self.whole)
        self.steps = self._steps(sigma)

    @property
    def bounded(self) -> bool:
        """Whether every bound is finite."""
        return bool(np.isfinite(self.high - self.low).all())

    def encode(self, solutions: ArrayLike) -> Floats:
        """Returns the points of a batch of solutions."""
        return self._scaled(np.reshape(solutions, (-1, len(self.low))))

    def decode(self, points: Floats) -> NDArray[Any]:
        """Returns the allowed solutions that are nearest to a batch of points."""
        values = np.clip(points, self.low, self.high)
        if self.log.any():
            values[:, self.log] = np.exp(np.minimum(values[:, self.log], 700))
        return self.nearest(values)

    def snap(self, points: Floats) -> Floats:
        """Returns the points that would really be evaluated."""
        return self.encode(self.decode(points))

    def nearest(self, solutions: ArrayLike) -> NDArray[Any]:
        """Returns a batch of solutions, rounded and clipped to the allowed values."""
        values = np.reshape(solutions, (-1, len(self.low)))
        if self.whole.any():
            values = np.where(self.whole, np.rint(values) + 0.0, values)
        values = np.clip(values, self.lower_bounds, self.upper_bounds)
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype.name)
            values = np.clip(values, limits.min, min(limits.max, 2**62))
        return values.astype(self.dtype).reshape(-1, *self.shape)

    def check(self, solutions: ArrayLike, name: str) -> None:
        """Refuses solutions that the user gave, if they are not allowed."""
        values = np.reshape(solutions, (-1, len(self.low)))
        if self.dtype.kind == "f":
            values = values.astype(self.dtype)  # As the bounds are.
        if not ((self.lower_bounds <= values) & (values <= self.upper_bounds)).all():
            raise ValueError(f"{name} lies outside the bounds.")

    def flat(self, value: Any, name: str, *, finite: bool = True) -> Floats:
        """Returns an option that has one number, or one for each parameter."""
        values = np.asarray(value, dtype=np.float64)
        if values.shape not in [(), self.shape]:
            raise ValueError(
                f"{name} has shape {values.shape}; give one number, or an array of "
                f"shape {self.shape}."
            )
        if np.isnan(values).any() or (finite and np.isinf(values).any()):
            raise ValueError(f"{name} must be {'finite' if finite else 'numbers'}.")
        return np.full(self.shape, values).ravel()

    def _scaled(self, values: ArrayLike) -> Floats:
        points = np.array(values, dtype=np.float64)
        if self.log.any():
            points[..., self.log] = np.log(np.maximum(points[..., self.log], 1e-300))
        return points

    def _kinds(self, kinds: Any) -> NDArray[np.str_]:
        floats = self.dtype.kind == "f"
        if kinds is None:
            kinds = "real" if floats else "integer"
        kinds = np.asarray(kinds, dtype=str)
        if kinds.shape not in [(), self.shape]:
            raise ValueError(
                f"kinds has shape {kinds.shape}; give one kind, or an array of shape "
                f"{self.shape}."
            )
        if unknown := sorted(set(kinds.ravel().tolist()) - set(KINDS)):
            raise ValueError(f"kinds must be among {KINDS}, not {unknown[0]!r}.")
        if not floats and (kinds == "real").any():
            raise ValueError(
                f"kinds has 'real', but the archive stores {self.dtype}. Give it a "
                "floating-point solution_dtype."
            )
        return np.broadcast_to(kinds, self.shape).ravel()

    def _bounds(self, lower: Any, upper: Any) -> tuple[Floats, Floats]:
        least, most = (0, 1) if self.dtype == bool else (-np.inf, np.inf)
        low = self.flat(least if lower is None else lower, "lower_bounds", finite=False)
        high = self.flat(most if upper is None else upper, "upper_bounds", finite=False)
        if not (low <= high).all():
            raise ValueError("A lower bound is above its upper bound.")
        if self.dtype.kind == "f":
            low, high = np.array([low, high], self.dtype).astype(np.float64)
        low = np.where(self.whole, np.ceil(low), low)
        high = np.where(self.whole, np.floor(high), high)
        stored = np.ones(len(low), dtype=bool)
        if self.dtype.kind in "iu":
            limits, ends = np.iinfo(self.dtype.name), np.array([low, high])
            stored = (np.isinf(ends) | (ends == ends.clip(limits.min, limits.max))).all(
                0
            )
        faults = {
            "has no whole number between its bounds": low > high,
            f"has a bound that {self.dtype} cannot hold": ~stored,
            "is 'log', so it needs a lower bound above 0": self.log & (low <= 0),
            "is a 'category', so it needs both bounds, its first and last number": (
                self.category & np.isinf(high - low)
            ),
        }
        for fault, where in faults.items():
            if where.any():
                raise ValueError(f"Parameter {where.argmax()} {fault}.")
        return low, high

    def _steps(self, sigma: ArrayLike | None) -> Floats | None:
        if sigma is not None:
            steps = self.flat(sigma, "sigma")
            if not (steps > 0).all():
                raise ValueError(f"sigma must be positive, not {steps.min()}.")
        elif self.bounded:
            steps = STEP_OF_RANGE * np.where(
                self.high > self.low, self.high - self.low, 1
            )
        else:
            return None
        least = LEAST_WHOLE_STEP * (self.whole & ~self.log)
        return np.where(self.category, CATEGORY_STEP, np.maximum(steps, least))
