"""Reads an archive's true QD score, in constant time where that is provably right."""

import math
from typing import Any

import numpy as np

from ribs_eval._pyribs import has_exact_running_sum
from ribs_eval._stored import Stored

_ROUNDOFF = 2.0**-53
_TOLERANCE = 5e-10

# The QD score, coverage, number of elites and best objective.
Reading = tuple[float, float, int, float | None]


class ScoreReader(Stored):
    """Sums an archive's objectives afresh for each reading.

    ``archive.stats`` will not do: it sums in the archive's dtype, counts elites twice
    after ``retessellate``, and keeps an ``obj_max`` that CMA-MAE has overwritten.

    Attributes:
        archive: The archive, without wrappers.
        below_offset: Whether a reading has found an elite below the offset.
    """

    def __init__(self, archive: Any) -> None:
        self.archive = archive
        self.below_offset = False
        self._offset = float(archive.qd_score_offset)

    def before_add(self) -> None:
        """Marks the start of an add that ``after_add`` will be told about."""

    def after_add(self, objective: Any, measures: Any) -> Reading:
        """Returns the reading after a batch has been added."""
        return self.read()

    def read(self) -> Reading:
        """Returns the reading, whatever has been done to the archive."""
        objective = np.asarray(self.archive.data("objective"), dtype=np.float64)
        if len(objective) == 0:
            return 0.0, 0.0, 0, None
        self.below_offset = self.below_offset or bool(objective.min() < self._offset)
        qd_score, num_elites = float(np.sum(objective - self._offset)), len(objective)
        coverage = num_elites / int(self.archive.cells)
        return qd_score, coverage, num_elites, float(objective.max())


class RunningScoreReader(ScoreReader):
    """Follows the changes in pyribs' running sum, between full readings.

    For float64 archives in which a cell's objective can only rise. It keeps a
    worst-case bound on the error since the last full reading, and takes another when
    the bound passes the tolerance or the archive has changed in a way it did not see.
    """

    def __init__(self, archive: Any) -> None:
        super().__init__(archive)
        self._bias = 0.0  # stats.qd_score minus the true score
        self._error = math.inf
        self._reading: Reading = (0.0, 0.0, 0, None)
        self._stats = self._best_elite = self._dims = None

    def before_add(self) -> None:
        """Distrusts the running sum if anything else has touched it."""
        # pyribs makes a new stats object for each change.
        if self.archive.stats is not self._stats:
            self._error = math.inf

    def after_add(self, objective: Any, measures: Any) -> Reading:
        """Returns the reading, at a cost that depends on the batch alone."""
        archive = self.archive
        stats = archive.stats
        # retessellate() makes a new dims array, even for the same dimensions.
        if getattr(archive, "dims", None) is not self._dims:
            return self.read()
        if stats is self._stats:
            return self._reading

        score_before, _, elites_before, _ = self._reading
        num_elites, rows = int(stats.num_elites), len(measures)
        if not (num_elites and 0 <= num_elites - elites_before <= rows):
            return self.read()
        # Only an empty cell can take an objective that lowers the sum.
        dip = self._dip(objective, measures) if num_elites > elites_before else 0.0
        qd_score, obj_max = float(stats.qd_score) - self._bias, float(stats.obj_max)

        # Added one by one, each row rounds twice, at no more than this magnitude.
        largest = (
            max(abs(qd_score), abs(score_before))
            + abs(self._bias)
            + num_elites * abs(self._offset)
            + abs(obj_max)
            + dip
        )
        self._error += (2 * rows + 6) * _ROUNDOFF * largest
        if self._bias and archive.best_elite is not self._best_elite:
            # A new record, or a clear() and refill, which would end the bias.
            self._error += abs(self._bias)
            self._best_elite = archive.best_elite
        if not self._error <= _TOLERANCE * abs(qd_score) < math.inf:
            return self.read()
        self._stats = stats
        self._reading = (qd_score, float(stats.coverage), num_elites, obj_max)
        return self._reading

    def read(self) -> Reading:
        """Takes a full reading, and measures the running sum against it."""
        archive = self.archive
        self._reading = super().read()
        self._bias = float(archive.stats.qd_score) - self._reading[0]
        self._error = 0.0
        self._stats, self._best_elite = archive.stats, archive.best_elite
        self._dims = getattr(archive, "dims", None)
        return self._reading

    def _dip(self, objective: Any, measures: Any) -> float:
        """Bounds how far a batch lowered the sum, and looks for elites below offset.

        A huge penalty that is inserted and replaced within one batch wipes out the
        running sum and leaves no other trace.
        """
        objective = np.asarray(objective, dtype=np.float64)
        lowest = objective.item(objective.argmin())  # Quicker than min().
        if not math.isfinite(lowest):  # A failed evaluation, which was skipped.
            objective = np.where(np.isfinite(objective), objective, np.inf)
            lowest = objective.min()
        if lowest < self._offset and not self.below_offset:
            self.below_offset = self._holds_low(measures, objective < self._offset)
        return -float(objective[objective < 0].sum()) if lowest < 0 else 0.0

    def _holds_low(self, measures: Any, rows: np.ndarray) -> bool:
        """Whether the cell of one of the rows has an elite below the offset."""
        try:
            low = np.asarray(measures, dtype=self.archive.dtypes["measures"])[rows]
            objective = self.archive.retrieve(low)[1]["objective"]
        except (ValueError, KeyError):  # A failed evaluation's measures name no cell.
            objective = self.archive.data("objective")
        return bool(np.any(objective < self._offset))


def reader_for(archive: Any) -> ScoreReader:
    """Returns the cheapest reader that is right for an unwrapped archive."""
    running = has_exact_running_sum(archive)
    return RunningScoreReader(archive) if running else ScoreReader(archive)
