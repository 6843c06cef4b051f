"""Reads an archive's true QD score, in constant time where that is provably right."""

import math
from typing import Any, NamedTuple

import numpy as np
from ribs.archives import CategoricalArchive, CVTArchive, GridArchive

_ROUNDOFF = 2.0**-53
_TOLERANCE = 5e-10


class Reading(NamedTuple):
    """What an archive holds at one moment."""

    qd_score: float
    coverage: float
    num_elites: int
    obj_max: float | None


class Meter:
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
            return Reading(0.0, 0.0, 0, None)
        self.below_offset = self.below_offset or bool(objective.min() < self._offset)
        return Reading(
            qd_score=float(np.sum(objective - self._offset)),
            coverage=len(objective) / int(self.archive.cells),
            num_elites=len(objective),
            obj_max=float(objective.max()),
        )


class RunningMeter(Meter):
    """Follows the changes in pyribs' running sum, between full readings.

    For float64 archives in which a cell's objective can only rise. It keeps a
    worst-case bound on the error since the last full reading, and takes another when
    the bound passes the tolerance or the archive has changed in a way it did not see.
    """

    def __init__(self, archive: Any) -> None:
        super().__init__(archive)
        self._bias = 0.0  # stats.qd_score minus the true score
        self._error = math.inf
        self._remember()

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
        if stats.obj_max is None or getattr(archive, "dims", None) is not self._dims:
            return self.read()

        if stats is not self._stats:
            objective = np.asarray(objective, dtype=np.float64)
            filled = stats.num_elites - self._stats.num_elites
            if not 0 <= filled <= len(objective):
                return self.read()
            # Only an empty cell takes an objective lower than those it has held.
            lowest = float(objective.min()) if filled else 0.0
            dip = -float(objective[objective < 0].sum()) if lowest < 0 else 0.0
            self._error += self._rounding(stats, len(objective), dip)
            if archive.best_elite is not self._best_elite:
                # A new record, or a clear() and refill, which would end the bias.
                self._error += abs(self._bias)
            if filled and lowest < self._offset and not self.below_offset:
                low = np.asarray(measures, dtype=archive.dtypes["measures"])
                _, elites = archive.retrieve(low[objective < self._offset])
                self.below_offset = bool(np.any(elites["objective"] < self._offset))

        qd_score = float(stats.qd_score) - self._bias
        if not self._error <= _TOLERANCE * abs(qd_score) < math.inf:
            return self.read()
        self._remember()
        num_elites = int(stats.num_elites)
        return Reading(
            qd_score, num_elites / int(archive.cells), num_elites, float(stats.obj_max)
        )

    def read(self) -> Reading:
        """Takes a full reading, and measures the running sum against it."""
        reading = super().read()
        self._bias = float(self.archive.stats.qd_score) - reading.qd_score
        self._error = 2 * _ROUNDOFF * abs(self._bias)
        self._remember()
        return reading

    def _rounding(self, stats: Any, rows: int, dip: float) -> float:
        """Bounds the rounding error of adding ``rows`` solutions, even one by one.

        ``dip`` bounds how far the sum can have fallen on the way: a huge penalty that
        is inserted and replaced within one batch wipes it out and leaves no trace.
        """
        largest = (
            max(abs(float(stats.qd_score)), abs(float(self._stats.qd_score)))
            + int(stats.num_elites) * abs(self._offset)
            + abs(float(stats.obj_max))
            + dip
        )
        return (2 * rows + 6) * _ROUNDOFF * largest

    def _remember(self) -> None:
        self._stats = self.archive.stats
        self._best_elite = self.archive.best_elite
        self._dims = getattr(self.archive, "dims", None)


def meter_for(archive: Any) -> Meter:
    """Returns the cheapest meter that is right for an unwrapped archive."""
    running = (
        # A subclass may keep its statistics in another way.
        type(archive) in (GridArchive, CVTArchive, CategoricalArchive)
        and archive.dtypes["objective"] == np.float64
        and archive.threshold_min == -np.inf
    )
    return RunningMeter(archive) if running else Meter(archive)
