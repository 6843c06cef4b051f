"""Forecasts the results of points from a bounded choice of past evaluations."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._parameters import ParameterSpace

from ._gaussian_process import GaussianProcess, Posterior, squared_distances
from ._tuning import (
    CATEGORY_BASE,
    CATEGORY_INPUT,
    FITTED,
    LATEST,
    OBJECTIVE_FENCE,
    OBJECTIVE_MARGIN,
    SEPARATE_MEASURES,
)


class Forecast(NamedTuple):
    """What the model expects of some points, with a row for each.

    Attributes:
        points: The points.
        mean: Of the objective, and then of each measure.
        deviation: Their standard deviations.
        success: The chance that the evaluation does not fail.
        distance: To the nearest fitted point, in steps per input.
    """

    points: Floats
    mean: Floats
    deviation: Floats
    success: Floats
    distance: Floats

    def take(self, rows: Any) -> "Forecast":
        """Returns that of some of the points."""
        return Forecast(*(field[rows] for field in self))

    def join(self, other: "Forecast") -> "Forecast":
        """Returns that of these points and then the other's."""
        return Forecast(*map(np.concatenate, zip(self, other, strict=True)))


def inputs_of(points: Floats, space: ParameterSpace, steps: Floats) -> Floats:
    """Returns the ordered parameters in steps, and then the categories one-hot."""
    columns = [(points / steps)[:, ~space.category]]
    for i in np.flatnonzero(space.category):
        level = points[:, [i]] - space.lower_bounds[i]
        last = space.upper_bounds[i] - space.lower_bounds[i]
        while last:
            level, digit = np.divmod(level, CATEGORY_BASE)
            digits = np.arange(min(last + 1, CATEGORY_BASE))
            columns.append(CATEGORY_INPUT * (digit == digits))
            last //= CATEGORY_BASE
    return np.hstack(columns)


class Fit:
    """The model as it stands for one proposal.

    Attributes:
        steps: ``(parameters,)`` the units in which it measures points.
        spread: How far a typical fitted point lies from their middle, in those units.
        error: The mean leave-one-out error of the measures, in standard deviations.
    """

    def __init__(
        self,
        space: ParameterSpace,
        steps: Floats,
        inputs: Floats,
        results: list[Posterior],
        success: Posterior | None,
        ceiling: float,
    ) -> None:
        self.steps = steps
        self._space, self._results, self._success = space, results, success
        self._ceiling = ceiling
        self.error = np.hstack([posterior.error for posterior in results])[1:].mean()
        self._middle = np.median(inputs, axis=0)
        self._known = inputs - self._middle
        self.spread = np.sqrt(np.median(np.square(self._known).mean(axis=1))) or 1.0

    def forecast(self, points: Floats) -> Forecast:
        """Returns what to expect of points."""
        x = inputs_of(points, self._space, self.steps)
        parts = [posterior.predict(x) for posterior in self._results]
        mean, deviation = map(np.hstack, zip(*parts, strict=True))
        mean[:, 0] = np.minimum(mean[:, 0], self._ceiling)
        success = np.ones(len(x))
        if self._success is not None:
            label, doubt = self._success.predict(x)
            success = ndtr(label / doubt)[:, 0]
        squares = squared_distances(x - self._middle, self._known).min(axis=1)
        return Forecast(points, mean, deviation, success, np.sqrt(squares / x.shape[1]))

    def jacobian(self, points: Floats) -> Floats:
        """Returns ``(n, 1 + measures, parameters)`` changes per step; 0 by category."""
        x, ordered = inputs_of(points, self._space, self.steps), ~self._space.category
        slopes = np.hstack([posterior.jacobian(x) for posterior in self._results])
        jacobian = np.zeros((*slopes.shape[:2], len(ordered)))
        jacobian[..., ordered] = slopes[..., : ordered.sum()]
        return jacobian


class Model(Stored):
    """Keeps the latest evaluations, and the kernels. Elites stay in the archive.

    A point's *results* are its objective and then its measures.
    """

    def __init__(self, space: ParameterSpace, measure_dim: int) -> None:
        self._space = space
        self._points = self._failures = np.zeros((0, len(space.low)))
        self._results = np.zeros((0, 1 + measure_dim))
        # The columns of the results at which each further process begins.
        separate = measure_dim <= SEPARATE_MEASURES
        self._splits = list(range(1, 1 + measure_dim)) if separate else [1]
        inputs = inputs_of(self._points, space, np.ones(len(space.low))).shape[1]
        self._processes = [GaussianProcess(inputs) for _ in [0, *self._splits]]
        self._success = GaussianProcess(inputs)

    def __len__(self) -> int:
        return len(self._points)

    def learn(self, points: Floats, results: Floats) -> None:
        """Takes evaluations, of which those with NaN failed."""
        failed = np.isnan(results[:, 0])
        self._points = np.vstack([points[~failed], self._points])[:FITTED]
        self._results = np.vstack([results[~failed], self._results])[:FITTED]
        self._failures = np.vstack([points[failed], self._failures])[: FITTED // 2]

    def fit(
        self, elites: Floats, elite_results: Floats, floor: float, proposed: int
    ) -> Fit:
        """Fits the latest evaluations and the first elites.

        Args:
            elites: Their points, in random order.
            elite_results: Their results.
            floor: Objectives below it are all alike.
            proposed: How many solutions the fit is for.
        """
        space = self._space
        points = np.vstack([self._points, elites])
        steps = space.steps
        if steps is None:
            steps = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
        x = inputs_of(points, space, steps)
        rows = self._fitted_rows(x - x[0])
        x, y = x[rows], np.vstack([self._results, elite_results])[rows]
        low, high = np.percentile(np.maximum(y[:, 0], floor), [25, 90])
        fence = low - OBJECTIVE_FENCE * (high - low) if high > low else floor
        y[:, 0] = np.maximum(y[:, 0], max(fence, floor))
        ceiling = y[:, 0].max() + OBJECTIVE_MARGIN * y[:, 0].std()

        groups = zip(self._processes, np.hsplit(y, self._splits), strict=True)
        results = [process.fit(x, group, proposed) for process, group in groups]
        success = None
        if len(self._failures):
            worked, failed = x[: FITTED // 2], inputs_of(self._failures, space, steps)
            labels = np.repeat([1.0, -1.0], [len(worked), len(failed)])[:, None]
            success = self._success.fit(np.vstack([worked, failed]), labels, proposed)
        return Fit(space, steps, x, results, success, ceiling)

    def _fitted_rows(self, x: Floats) -> Any:
        """Chooses among inputs: those of the latest points, and then of elites."""
        latest = np.arange(len(self))
        elites = np.arange(len(self), len(x))
        if len(latest):
            # Fitted twice, an evaluation would look like a repeat that shows no noise.
            squares = squared_distances(x[elites], x[latest])
            same = squares.min(axis=1) <= 1e-12 * np.square(x[elites]).sum(axis=1)
            elites = np.where(same, squares.argmin(axis=1), elites)
        order = np.r_[latest[:LATEST], elites, latest[LATEST:]]
        return order[np.sort(np.unique(order, return_index=True)[1])[:FITTED]]
