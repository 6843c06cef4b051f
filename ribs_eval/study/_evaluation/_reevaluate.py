"""Corrected scores: what is left of an archive when its elites are evaluated again."""

from typing import Any

import numpy as np

from ribs_eval._metrics import ARCHIVE_METRICS
from ribs_eval._pyribs import (
    derived_fields,
    has_fixed_cells,
)
from ribs_eval._stored import Stored
from ribs_eval._study_format import Arrays, repeat_statistics
from ribs_eval.study._processes import seed_globals
from ribs_eval.study._seeds import FIRST_REPEAT
from ribs_eval.tracking._qd_score import ScoreReader

from ._calls import Calls
from ._repeats import emptied  # noqa: F401

# Whatever the run's own batches were, so that a study and a plain loop agree.
_BATCH = 256


class Repeats(Stored):
    """Evaluates every elite in rounds, and keeps running means (Welford's method).

    Attributes:
        wanted: How many rounds to do. It can be raised later.
        rounds: How many are finished.
    """

    def __init__(self, elites: Arrays, wanted: int) -> None:
        if elites["measures"].dtype.kind not in "fiub":
            raise ValueError("Measures that are categories have no mean to correct by.")
        self.elites = elites
        self.wanted = wanted
        self.rounds = 0
        self._next = 0
        self._mean = np.zeros(
            (len(elites["measures"]), 1 + elites["measures"].shape[1])
        )
        self._squares = np.zeros_like(self._mean)

    def start_from(self, rounds: int, arrays: Arrays) -> None:
        """Takes over the rounds of which ``arrays`` were the result."""
        self.rounds = rounds
        self._mean = np.column_stack(
            [arrays["mean_objective"], arrays["mean_measures"]]
        )
        self._squares = arrays["squared_deviations"].copy()

    @property
    def finished(self) -> bool:
        """Whether all the rounds are done."""
        return self.rounds >= self.wanted or not len(self._mean)

    @property
    def number(self) -> int:
        """The number of the next evaluation."""
        return FIRST_REPEAT + self.rounds * len(self._mean) + self._next

    def step(self, calls: Calls) -> None:
        """Evaluates the next batch of elites."""
        rows = slice(self._next, self._next + _BATCH)
        seed_globals(calls.seeds(self.number, 1)[0])
        batch = calls(self.elites["solution"][rows].copy(), self.number)
        objective = (
            np.zeros(len(batch.measures))
            if batch.objective is None
            else batch.objective
        )
        values = np.column_stack([objective, batch.measures]).astype(float)
        if not np.isfinite(values).all():
            elite = self._next + np.argmin(np.isfinite(values).all(axis=1))
            raise ValueError(
                f"When elite {elite} was evaluated again, its objective and measures "
                f"were {values[elite - self._next].tolist()}. They must be finite."
            )
        change = values - self._mean[rows]
        self._mean[rows] += change / (self.rounds + 1)
        self._squares[rows] += change * (values - self._mean[rows])
        self._next += _BATCH
        if self._next >= len(self._mean):
            self._next, self.rounds = 0, self.rounds + 1

    def arrays(self) -> Arrays:
        """Returns what a result file holds for each elite."""
        return {
            "mean_objective": self._mean[:, 0],
            "mean_measures": self._mean[:, 1:],
            "squared_deviations": self._squares,
        }

    def score(self, empty: Any) -> dict[str, Any]:
        """Adds the elites to an archive by their means, and returns its figures."""
        statistics = repeat_statistics(self.wanted, self.arrays())
        spread = np.full(2, np.nan)
        if len(self._mean):
            fields = {*empty.field_list} - {*derived_fields(empty)}
            means = {
                name: statistics[f"mean_{name}"] for name in ["objective", "measures"]
            }
            empty.add(**{name: self.elites[name] for name in fields} | means)
            if has_fixed_cells(empty):
                widths = empty.upper_bounds - empty.lower_bounds
            else:
                widths = np.ptp(self.elites["measures"], axis=0)
            shares = statistics["measures_std"] / np.where(widths > 0, widths, 1)
            spread[:] = statistics["objective_std"].mean(), shares.mean()
        reading = zip(ARCHIVE_METRICS, ScoreReader(empty).read(), strict=True)
        return {
            **{f"corrected_{name}": value for name, value in reading},
            "objective_std": float(spread[0]),
            "measures_std": float(spread[1]),
            "reevaluations": self.wanted,
            "extra_evaluations": self.wanted * len(self._mean),
        }
