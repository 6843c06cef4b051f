"""Chooses among an operator's offspring by what their neighbours predict."""

import numpy as np

from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._cells import CellFinder
from ribs_eval.selection._portfolio._normal import improvement, normal_draws
from ribs_eval.selection._portfolio._source import (
    Outcome,
    Rows,
    Solutions,
    Source,
    Tickets,
)

from ._insertion import NoisyInsertion
from ._tuning import SCREEN_DRAWS, SCREENED


class Screened(Source):
    """Asks a cheap source for more than is wanted, and proposes the most promising.

    Repeats leave fewer evaluations for new solutions. This makes up for them, with the
    regression that the estimates need anyway.
    """

    def __init__(
        self,
        source: Source,
        insertion: NoisyInsertion,
        cells: CellFinder,
        rng: np.random.Generator,
    ) -> None:
        self._source = source
        self._insertion = insertion
        self._cells = cells
        self._rng = rng

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns the offspring with the most expected gain in QD score."""
        self._insertion.catch_up()
        factor = SCREENED if self._insertion.predicts else 1
        solutions, tickets = self._source.propose(factor * count)
        if len(solutions) <= count:
            return solutions, tickets
        order = np.argsort(-self._gains(solutions), kind="stable")
        self._source.withdraw(tickets[order[count:]])
        return solutions[order[:count]], tickets[order[:count]]

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Passes the outcome on."""
        self._source.learn(tickets, rows, outcome)

    def withdraw(self, tickets: Tickets) -> None:
        """Passes the tickets on."""
        self._source.withdraw(tickets)

    def _gains(self, solutions: Solutions) -> Floats:
        mean, deviation = self._insertion.forecast(solutions)
        draws = normal_draws(SCREEN_DRAWS, mean.shape[1] - 1, self._rng)[1:]
        cells = self._cells.landings(mean[:, 1:], deviation[:, 1:], draws)
        bars = self._insertion.ranking.bars[cells]
        return improvement(mean[:, :1], deviation[:, :1], bars)[0].mean(axis=1)
