"""Evaluates solutions again, for their means or medians."""

import copy
import warnings
from typing import Any

import numpy as np

from ribs_eval._running_means import RunningMeans
from ribs_eval._stored import Stored
from ribs_eval._study_format import Arrays
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._evaluation._results import or_zeros
from ribs_eval.study._processes import seed_globals
from ribs_eval.study._seeds import FIRST_REPEAT

DEFAULT_BATCH = 256
NO_MEAN = "Measures that are categories have no mean to correct by."


def checked_average(name: str, average: Any) -> str:
    """Returns ``"mean"`` or ``"median"``, or raises ValueError."""
    if average not in ("mean", "median"):
        raise ValueError(f"{name} must be 'mean' or 'median', not {average!r}.")
    return str(average)


class Repeats(Stored):
    """Evaluates solutions round after round, in batches that run across the rounds.

    Args:
        solutions: What to evaluate.
        measure_dim: The number of measures.
        wanted: How many rounds to do.
        average: ``"mean"`` or ``"median"``.
        spent: Repeats of other solutions that came before, whose seeds are taken.

    Attributes:
        done: Evaluations so far.
        means: Of the evaluations that succeeded: the objective, then the measures.
        values: For medians, every result by round and solution; NaN if it failed.
    """

    def __init__(
        self,
        solutions: np.ndarray,
        measure_dim: int,
        wanted: int,
        average: str = "mean",
        spent: int = 0,
    ) -> None:
        self.solutions = solutions
        self.average = average
        self.done = 0
        self.means = RunningMeans(1 + measure_dim, len(solutions))
        self.values: np.ndarray | None = None
        if average == "median":
            self.values = np.empty((0, *self.means.mean.shape))
        self._first = FIRST_REPEAT + spent
        self.want(wanted)

    def want(self, rounds: int) -> None:
        """Sets how many rounds to do, which is at least as many as have begun."""
        self.wanted = rounds
        if self.values is not None:
            more = max(rounds - len(self.values), 0)
            self.values = np.pad(self.values[:rounds], [(0, more), (0, 0), (0, 0)])

    @property
    def finished(self) -> bool:
        """Whether all the rounds are done."""
        return self.done >= self.wanted * len(self.solutions)

    @property
    def number(self) -> int:
        """The number of the next evaluation."""
        return self._first + self.done

    @property
    def failures(self) -> int:
        """How many evaluations have failed."""
        return self.done - int(self.means.count.sum())

    def step(self, calls: Calls, batch_size: int) -> None:
        """Evaluates the next batch."""
        if calls.one_at_a_time:  # A small batch would only leave workers idle.
            batch_size = max(batch_size, DEFAULT_BATCH)
        end = min(self.done + batch_size, self.wanted * len(self.solutions))
        rounds, rows = np.divmod(np.arange(self.done, end), len(self.solutions))
        seed_globals(calls.seeds(self.number, 1)[0])
        batch = calls(copy.deepcopy(self.solutions[rows]), self.number)
        objective = or_zeros(batch.objective, batch.measures)
        values = np.column_stack([objective, batch.measures]).astype(float)
        finite = np.isfinite(values).all(axis=1)
        if not (calls.skip or finite.all()):
            i = np.argmin(finite)
            raise ValueError(
                f"When elite {rows[i]} was evaluated again, its objective and measures "
                f"were {values[i].tolist()}. They must be finite, unless the Domain "
                "has on_failure='skip'."
            )
        self.means.add(rows[finite], values[finite])
        if self.values is not None:
            self.values[rounds, rows] = np.where(finite[:, None], values, np.nan)
        self.done = end
        if self.finished and self.failures == self.done:
            calls.failures.check_not_all_raised(self.done)

    def arrays(self) -> Arrays:
        """Returns what is known of each solution; NaN if it has never succeeded."""
        mean = np.where(self.means.count[:, None] > 0, self.means.mean, np.nan)
        arrays = {
            "mean_objective": mean[:, 0],
            "mean_measures": mean[:, 1:],
            "squared_deviations": self.means.squares,
            "successes": self.means.count,
        }
        if self.average == "median":
            assert self.values is not None
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                median = np.nanmedian(self.values, axis=0)
            arrays["median_objective"] = median[:, 0]
            arrays["median_measures"] = median[:, 1:]
        return arrays

    def start_from(self, rounds: int, arrays: Arrays) -> None:
        """Takes over the rounds of which :meth:`arrays` were the result."""
        self.done = rounds * len(self.solutions)
        mean = np.column_stack([arrays["mean_objective"], arrays["mean_measures"]])
        self.means.mean[:] = np.nan_to_num(mean)
        self.means.squares[:] = arrays["squared_deviations"]
        self.means.count[:] = arrays.get("successes", rounds)
        if "repeat_values" in arrays:
            self.values = arrays["repeat_values"]
            self.want(self.wanted)
