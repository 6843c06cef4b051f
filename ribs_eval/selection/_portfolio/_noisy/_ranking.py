"""What a candidate adds to the corrected score, and what a repeat of it would add."""

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._normal import improvement
from ribs_eval.selection._portfolio._source import Rows
from ribs_eval.selection._snapshot import empty_cell_objective

from ._candidates import Candidates
from ._estimates import share
from ._tuning import DRIFT, ELITE_LEAD, LOOK_AHEAD, PROMISE


def expected_excess(gaps: Floats, deviations: Floats) -> Floats:
    """Returns E max(0, X − gap) for X normal around 0: the knowledge gradient."""
    return improvement(0.0, deviations, gaps)[0]


class Ranking(Stored):
    """Orders each cell's candidates by their value.

    A candidate's value is its estimated objective over that of an empty cell, times the
    chance that it counts in the corrected score: that it works, and that its true
    measures lie in its cell, or else in one that no other elite reaches.

    Attributes:
        elites: The best candidate of each cell that has one, in the cells' order.
        bars: For each cell, the estimated objective of its elite or of an empty cell.
    """

    def __init__(self, candidates: Candidates, offset: float) -> None:
        self._table = candidates
        self._offset = self._floor = offset
        self._lost = 1.0  # The chance that an elite outside its cell counts nowhere.
        self.elites = np.zeros(0, dtype=np.intp)
        self.bars = np.zeros(0)
        # For each cell, the two greatest values; 0 stands for no candidate.
        self._best, self._second = np.zeros((2, 0))

    def rank(self, cells: int) -> tuple[Rows, Rows]:
        """Returns all candidates, and each one's rank in its cell, from 0."""
        table, rows = self._table, self._table.in_use
        if len(elites := np.intersect1d(self.elites, rows)):
            self._floor = empty_cell_objective(table["mean"][elites, 0], self._offset)
            self._lost = 1 - DRIFT * (1 - table["chance"][elites].mean())
        values = self._values(rows)
        order = np.lexsort((table["number"][rows], -values, table["cell"][rows]))
        rows, values, homes = rows[order], values[order], table["cell"][rows[order]]
        ranks = np.arange(len(rows)) - np.searchsorted(homes, homes)
        self._best, self._second = np.zeros((2, cells))
        for rank, best in enumerate([self._best, self._second]):
            best[homes[ranks == rank]] = values[ranks == rank]
        self.elites = rows[ranks == 0]
        self.bars = np.full(cells, self._floor)
        self.bars[homes[ranks == 0]] = table["mean"][self.elites, 0]
        return rows, ranks

    def arrival_gains(self, rows: Rows) -> Floats:
        """Returns what new candidates add to the last ranking, and may add later."""
        best = self._best[self._table["cell"][rows]]
        gaps = self._values(rows) - best
        later = expected_excess(np.abs(gaps), self._revisions(rows, LOOK_AHEAD[-1]))
        return np.where(best == 0, gaps, np.maximum(gaps, 0.0)) + PROMISE * later

    def repeat_gains(self, rows: Rows) -> Floats:
        """Returns what a repeat of each is expected to add to the corrected score."""
        cells, leads = self._table["cell"][rows], np.isin(rows, self.elites)
        rivals = np.where(leads, self._second[cells], self._best[cells])
        gaps, gains = np.abs(self._values(rows) - rivals), []
        for repeats in LOOK_AHEAD:
            deviations = self._revisions(rows, repeats)
            near = np.where(leads, np.minimum(gaps, ELITE_LEAD * deviations), gaps)
            gains.append(expected_excess(near, deviations) / repeats)
        return np.max(gains, axis=0)

    def _chances(self, rows: Rows) -> Floats:
        tried = self._table.means.count[rows] + 1
        works = tried / (tried + self._table["failures"][rows])
        return works * (1 - (1 - self._table["chance"][rows]) * self._lost)

    def _values(self, rows: Rows) -> Floats:
        lead = self._table["mean"][rows, 0] - self._floor
        return np.where(lead > 0, self._chances(rows) * lead, lead)

    def _revisions(self, rows: Rows, repeats: int) -> Floats:
        """Returns the deviation of the change in each value, after so many repeats."""
        mean, variance, noise = self._table.estimate(rows)
        resolved = share(variance, noise / repeats)
        objective = self._chances(rows) ** 2 * variance[:, 0] * resolved[:, 0]
        # If a normal number is partly revealed, its chance of being positive varies so.
        revealed = 2 / np.pi * np.arcsin(resolved[:, 1:].max(axis=1))
        inside = self._table["chance"][rows].clip(0, 1)
        stake = self._lost * np.maximum(mean[:, 0] - self._floor, 0.0)
        return np.sqrt(objective + stake**2 * inside * (1 - inside) * revealed)
