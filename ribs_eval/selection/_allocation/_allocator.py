"""The emitter game: players against regions of measure space, on their recent gains."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from ribs_eval._stored import Stored
from ribs_eval.selection._game import Game, Rule, solve_game
from ribs_eval.selection._geometry import Floats, extent

from ._gain import Winners

# On one region a game is merely greedy; on many, each has too few gains to tell the
# players apart.
REGIONS = 16
# The owner of a solution that no player made, such as an initial one.
NOBODY = -1


def regret_payoff(rates: Floats) -> Floats:
    """Returns each player's gain in each region, less the best gain there.

    The adversary looks for the region where the selector forgoes most, so a region
    counts as far as there is something to gain in it. Barren regions are left out.
    """
    best = rates.max(axis=0)
    return (rates - best)[:, best > 0] if best.any() else rates[:, :1].copy()


class Allocator(Stored):
    """Follows each player's recent QD gain per evaluation, by region.

    The players are a scheduler's emitters or a portfolio's sources. An idle one keeps
    its last rates, though they count for less and less against its next batch. Gains
    shrink over a run, so it is tried again sooner or later.

    Args:
        kinds: ``(players,)`` each player's account. Copies share one.
        measure_dim: The number of measures.

    Attributes:
        evaluations: ``(players,)`` all evaluations so far.
    """

    def __init__(self, kinds: NDArray[np.intp], measure_dim: int) -> None:
        self.evaluations = np.zeros(len(kinds), dtype=np.int64)
        self._kinds = kinds
        self._rates = np.zeros((kinds.max() + 1, REGIONS))
        self._evidence = np.zeros(len(self._rates))
        self._corners = np.zeros((0, measure_dim))  # Of the box around all gains.
        spread = qmc.Sobol(measure_dim, scramble=False).random(REGIONS)
        self._centres = spread + 0.5 / REGIONS

    @property
    def rates(self) -> Floats:
        """``(players, regions)`` recent gain per evaluation."""
        return self._rates[self._kinds]

    @property
    def shares(self) -> Floats:
        """``(players,)`` each player's share of the evaluations so far."""
        return self.evaluations / max(self.evaluations.sum(), 1)

    def age(self, memory: float) -> None:
        """Leaves the evidence so far with this much of its weight."""
        self._evidence *= memory

    def credit(
        self, owners: NDArray[np.intp], places: Floats, winners: Winners
    ) -> None:
        """Books a batch, whose row i ``owners[i]`` made and lies at ``places[i]``."""
        made = owners[owners != NOBODY]
        self.evaluations += np.bincount(made, minlength=len(self._kinds))
        size = len(self._rates)
        rows, niches, gain = (part[owners[winners.rows] != NOBODY] for part in winners)
        accounts = self._kinds[owners[rows]]
        # A player that made the same elite twice is credited once.
        _, once = np.unique(
            niches.astype(np.int64) * size + accounts, return_index=True
        )
        entries = accounts[once] * REGIONS + self._regions(places[rows[once]])
        gains = np.bincount(entries, gain[once], self._rates.size).reshape(size, -1)

        spent = np.bincount(self._kinds[made], minlength=size)
        self._evidence += spent
        ran = np.flatnonzero(spent)
        evidence = self._evidence[ran, None]
        kept = 1 - spent[ran, None] / evidence
        self._rates[ran] = kept * self._rates[ran] + gains[ran] / evidence

    def play(self, rule: Rule) -> Game | None:
        """Returns the game on the present rates, or None if the solve fails."""
        # A gain in estimated score may be negative. That is no worse than none.
        payoff = regret_payoff(np.maximum(self.rates, 0.0))
        return solve_game(np.arange(len(payoff)), payoff, rule)

    def _regions(self, places: Floats) -> NDArray[np.intp]:
        if not len(places):
            return np.zeros(0, dtype=np.intp)
        seen = np.concatenate([self._corners, places]).T.copy()
        self._corners = np.array([seen.min(axis=1), seen.max(axis=1)])
        places = (places - self._corners[0]) / extent(self._corners)
        return cdist(places, self._centres, "sqeuclidean").argmin(axis=1)
