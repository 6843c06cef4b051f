"""Repeats of earlier solutions, as a source of the portfolio."""

import numpy as np

from ribs_eval.selection._portfolio._source import (
    Outcome,
    Rows,
    Solutions,
    Source,
    Tickets,
)

from ._insertion import NoisyInsertion
from ._tuning import (
    CHECKS,
    FIRST_REPEATS,
    GAIN_MEMORY,
    MOST_REPEATS,
    PRICE,
    REPEATS_AT_ONCE,
)


class RepeatSource(Source):
    """Repeats each candidate that is expected to gain more than a new solution does.

    It needs no weight in the game, as it knows each repeat's gain beforehand, and
    leaves what it does not want to the others. A ticket is a row and its number.
    """

    prior = 0.0
    repeats = True
    refills = False

    def __init__(self, insertion: NoisyInsertion, rng: np.random.Generator) -> None:
        self._insertion = insertion
        self._rng = rng
        self._gains = self._evaluations = 0.0  # Recent sums, of the new solutions.

    @property
    def limits(self) -> tuple[float, float]:
        """The share that it is offered."""
        return MOST_REPEATS, MOST_REPEATS

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns the repeats that are worth their price, and a few to watch noise."""
        self._insertion.catch_up()
        table = self._insertion.candidates
        rows, chosen = table.in_use, np.zeros(0, dtype=np.intp)
        if len(rows):
            chosen = self._worth_repeating(rows, count)
            share = CHECKS[self._insertion.errors.repeats >= FIRST_REPEATS]
            checks = self._rng.binomial(count, share / MOST_REPEATS) - len(chosen)
            checked = self._rng.choice(rows, min(max(checks, 0), len(rows)), False)
            table["waiting"][checked] += 1
            chosen = np.append(chosen, checked)
        tickets = np.column_stack([chosen, table["number"][chosen]])
        return table.fields["solution"][chosen], tickets

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Follows what new solutions gain, and notes the repeats that failed."""
        memory = GAIN_MEMORY**outcome.rounds
        self._gains = memory * self._gains + np.maximum(outcome.gains, 0).sum()
        self._evaluations = memory * self._evaluations + len(outcome.gains) - len(rows)
        if len(rows):
            self.withdraw(tickets)
            failed = self._kept(tickets[outcome.failed[rows]])
            np.add.at(self._insertion.candidates["failures"], failed, 1)

    def withdraw(self, tickets: Tickets) -> None:
        """Stops waiting for these repeats."""
        np.add.at(self._insertion.candidates["waiting"], self._kept(tickets), -1)

    def _kept(self, tickets: Tickets) -> Rows:
        """Returns the rows, but for those that a clearing of the archive dropped."""
        rows, numbers = tickets.T
        return rows[self._insertion.candidates["number"][rows] == numbers]

    def _worth_repeating(self, rows: Rows, count: int) -> Rows:
        price = PRICE * self._gains / max(self._evaluations, 1e-9)
        table = self._insertion.candidates
        gains = self._insertion.ranking.repeat_gains(rows)
        rows, gains = rows[gains > price], gains[gains > price]
        # A repeat is worth less after those under way, and earlier ones of the batch.
        counts = table.means.count[rows, None]
        before = table["waiting"][rows, None] + np.arange(REPEATS_AT_ONCE)
        gains = (gains[:, None] * (counts / (counts + before)) ** 2).ravel()
        best = np.argsort(-gains, kind="stable")[:count]
        chosen = rows[best[gains[best] > price] // REPEATS_AT_ONCE]
        np.add.at(table["waiting"], chosen, 1)
        return chosen
