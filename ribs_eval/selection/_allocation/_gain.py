"""What each solution of a batch added to an archive's QD score.

``add_info`` cannot tell this: it gives every solution that lands in an empty cell the
same status, ignores the offset, and refers to the threshold under CMA-MAE.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._pyribs import has_fixed_cells, is_categorical
from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._snapshot import (
    Snapshot,
    empty_cell_objective,
    find,
    fingerprints,
)

# So many elites of a large archive suffice to tell what an empty cell counts as, and
# keep the cost of an iteration from growing with the archive.
SAMPLED_ELITES = 10_000


class Winners(NamedTuple):
    """The rows of a batch that became elites, the niche that each took, and its gain.

    Equal solutions share a niche, and each has the whole gain. To fill a fixed cell
    with less than the offset is a loss.
    """

    rows: NDArray[np.intp]
    niches: NDArray[Any]
    gains: Floats


NO_WINNERS = Winners(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))


class CellGains(Stored):
    """Compares objectives cell by cell, for archives whose cells stay in place."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self._before = self._by_cell()

    def winners(self, objective: Floats, measures: Floats) -> Winners:
        """Takes a batch that was just added, in the archive's dtypes."""
        if len(self._before) != self._archive.cells:
            self._before = self._by_cell()  # Retessellated: the old cells say nothing.
        _, elites = self._archive.retrieve(measures)
        cells, stored = elites["index"], elites["objective"]
        rows = np.flatnonzero((stored == objective) & (self._before[cells] != stored))
        cells, objective = cells[rows], objective[rows]
        previous = self._before[cells]
        self._before[cells] = objective
        if (empty := np.isnan(previous)).any():
            previous[empty] = self._floor(objective)
        gains = objective - previous
        return Winners(rows, cells, np.where(empty, gains, np.maximum(gains, 0.0)))

    def _by_cell(self) -> Floats:
        index, objective = self._archive.data(["index", "objective"], "tuple")
        table = np.full(self._archive.cells, np.nan)
        table[index] = objective
        return table

    def _floor(self, newest: Floats) -> float:
        stride = len(self._archive) // SAMPLED_ELITES
        if stride > 1:
            sample = np.append(self._before[::stride], newest)
            sample = sample[~np.isnan(sample)]
        else:
            sample = self._archive.data("objective")
        return empty_cell_objective(sample, float(self._archive.qd_score_offset))


class SnapshotGains(Stored):
    """Recognises elites by their values, for archives that move or renumber them."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self._snapshot = Snapshot.of(archive)

    def winners(self, objective: Floats, measures: Floats) -> Winners:
        """Takes a batch that was just added, in the archive's dtypes."""
        before, snapshot = self._snapshot, Snapshot.of(self._archive)
        self._snapshot = snapshot
        changes = snapshot.since(before)
        arrival = find(
            fingerprints(objective, measures), snapshot.keys(changes.arrivals)
        )
        rows = np.flatnonzero(arrival >= 0)
        niches = changes.arrivals[arrival[rows]]
        previous = np.full(len(rows), snapshot.floor if len(rows) else 0.0)
        # Where rows were reshuffled no elite succeeds another, so all count as new.
        if changes.in_place:
            replaced = niches < len(before)
            previous[replaced] = before.objective[niches[replaced]]
        return Winners(rows, niches, np.maximum(objective[rows] - previous, 0.0))


class GainMeter(Stored):
    """Measures gains in the quickest way that is right for an archive.

    Call ``catch_up`` before a batch is added, and ``winners`` after.
    """

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self._stats: Any = None
        self._gains: Any = None

    def catch_up(self) -> None:
        """Takes note of what others have added, so that no player gets the credit."""
        archive = self._archive
        # An archive makes new stats at every change.
        if archive.stats is not self._stats:
            fixed = has_fixed_cells(archive) or is_categorical(archive)
            self._gains = CellGains(archive) if fixed else SnapshotGains(archive)
        # Unknown until the batch is measured: an interrupted add leaves the old stats.
        self._stats = None

    def winners(
        self, objective: ArrayLike, measures: ArrayLike, *, alone: bool = True
    ) -> Winners:
        """Takes the batch that was just added, or any part that has its new elites.

        Unless it was added ``alone``, the next ``catch_up`` reads the whole archive.
        """
        dtypes = self._archive.dtypes
        objective = np.asarray(objective, dtypes["objective"]).astype(np.float64)
        measures = np.asarray(measures, dtypes["measures"])
        winners = NO_WINNERS
        if len(objective) and self._gains:
            winners = self._gains.winners(objective, measures)
        self._stats = self._archive.stats if alone else None
        return winners
