"""Decides which solutions of a noisy game play again, and how often."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from . import _tuning as tuning


class Evidence(NamedTuple):
    """What some solutions' scores rest on: each is a weighted sum of mean results.

    Attributes:
        counts: ``(solutions, opponents)`` the games behind each mean.
        weights: The weight of each mean, in a shape that broadcasts to that.
    """

    counts: Floats
    weights: Floats

    def games(self) -> Floats:
        """Returns the number of single games whose mean is as precise as each score."""
        with np.errstate(divide="ignore"):
            return 1 / (self.weights**2 / self.counts).sum(axis=1)

    def shortfall(self, wanted: Floats) -> NDArray[np.intp]:
        """Returns the games that each pair lacks for ``games()`` to reach ``wanted``.

        Games in proportion to the weights give the least error for their number.
        """
        shares = self.weights * self.weights.sum(axis=-1, keepdims=True)
        lacking = wanted[:, None] * shares - self.counts
        # Often a whole number, which rounding error must not raise to the next.
        return np.ceil(lacking - 1e-6).clip(0).astype(np.intp)


class Noise(Stored):
    """The variance of a game's results, pooled over all pairs that have played again.

    Attributes:
        offered: How many solutions have been offered to the archives. The precision
            that a score needs grows with it.
    """

    def __init__(self) -> None:
        self.offered = 0
        self._squares = 0.0
        self._replays = 0

    def average(
        self, means: Floats, counts: Floats, pairs: NDArray[np.intp], results: Floats
    ) -> tuple[Floats, Floats]:
        """Returns means and counts with more results, each for an entry of those."""
        totals = counts + np.bincount(pairs, minlength=len(counts))
        surprises = results - means[pairs]
        shifts = np.bincount(pairs, surprises, minlength=len(counts)) / totals
        self._squares += float(surprises @ surprises - totals @ shifts**2)
        self._replays += len(results)
        return means + shifts, totals

    def error(self, games: Floats) -> Floats:
        """Returns the standard errors of the means of so many games."""
        return np.sqrt(self._variance / games)

    def wanted(self, leads: Floats, games: Floats, spread: float) -> Floats:
        """Returns the games that each solution should reach next, or 0 if it is done.

        Args:
            leads: By how much each seems to beat the mix; infinite for its members.
            games: The games that each lead rests on.
            spread: The standard deviation of the payoffs among the contenders.
        """
        enough = max(
            tuning.LEAST_GAMES, tuning.GAMES_FACTOR * self.offered**tuning.GAMES_POWER
        )
        if self._replays < max(tuning.LEAST_REPLAYS, enough):
            # Too few to go by, so the leaders play again to measure the noise.
            order = np.argsort(-leads, kind="stable")
            leaders = order[np.isfinite(games[order])][: tuning.LEADERS]
            wanted = np.zeros(len(leads))
            wanted[leaders] = tuning.GROWTH * games[leaders]
            return wanted
        if self._variance == 0:
            return np.zeros(len(leads))
        if spread > (deviation := math.sqrt(self._variance)):
            enough *= (deviation / spread) ** 2
        chance = ndtr(np.minimum(leads, 0) / np.maximum(self.error(games), 1e-300))
        due = games < tuning.NEARLY * enough * (2 * chance) ** tuning.HASTE
        return np.where(due, np.minimum(tuning.GROWTH * games, enough), 0.0)

    @property
    def _variance(self) -> float:
        return max(self._squares, 0.0) / max(self._replays, 1)
