"""The default parent game: promising elites against the places that they crowd."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ribs_eval.selection._census import Census, Turnover
from ribs_eval.selection._game import Game, Rule, settle
from ribs_eval.selection._geometry import Floats, extent, farthest_points
from ribs_eval.selection._promise import has_cells, neighbour_steps, promise
from ribs_eval.selection._shared_support import shared_support_nash

_PLAYERS = 32
_SHORTLIST = 160
# Elites this far apart, as a share of the archive's extent, crowd each other by 1/e.
_REACH = 0.05
# This many draws halve an elite's worth.
_PATIENCE = 5.0
# On a large archive a game stands for this many batches, or this much growth.
_LARGE = 1000
_BATCHES = 4
_GROWTH = 1.25


def crowding_payoff(points: Floats, worth: Floats) -> Floats:
    """Returns minus the crowding that elite i causes at place j, per unit of worth.

    The equilibrium draws as much worth as it can while crowding no place more than
    the others. A copy or a close neighbour adds nothing to that.
    """
    return -np.exp(-cdist(points, points) / _REACH) / worth[:, None]


class CrowdingGame:
    """Keeps the worth of every elite, and replays the game as the archive moves.

    Attributes:
        game: The latest game that was solved.
        weights: The equilibrium's weight on each elite of the latest census.
    """

    def __init__(self, rule: Rule, rng: np.random.Generator) -> None:
        self.game: Game | None = None
        self.weights = np.zeros(0)
        self._rule = rule
        self._rng = rng
        self._promise = np.zeros(0)  # NaN until an elite has been probed.
        self._draws = np.zeros(0)

    def stands(self, archive: Any, batches: int) -> bool:
        """Whether the last game still serves, so many batches later.

        In an archive of cells, an elite's successor is then drawn in its place.
        """
        return (
            batches < _BATCHES
            and _LARGE < len(self.weights) <= len(archive) < _GROWTH * len(self.weights)
            and has_cells(archive)
        )

    def record(self, rows: NDArray[np.intp]) -> None:
        """Notes that these elites were drawn."""
        np.add.at(self._draws, rows, 1.0)

    def update(self, archive: Any, census: Census, turnover: Turnover) -> None:
        """Plays the game on a census that is not empty."""
        self._promise = turnover.carry(self._promise, np.nan)
        self._draws = turnover.carry(self._draws, 0.0)
        if turnover.in_place:  # A successor takes over its predecessor's weight.
            added = np.zeros(len(census) - len(self.weights))
            self.weights = np.concatenate([self.weights, added])
        else:
            self.weights = turnover.carry(self.weights, 0.0)
        self._play(archive, census)
        if not self.weights.any():  # The solve failed, and no earlier player is left.
            self.weights = np.ones(len(census))
        self.weights /= self.weights.sum()

    def _play(self, archive: Any, census: Census) -> None:
        rows = np.arange(len(census))
        original = None
        if not has_cells(archive):  # Only then can two elites be copies.
            original = census.originals()
            self._draws = np.bincount(original, self._draws, len(census)).astype(float)
            rows = rows[original == rows]
        unit = extent(census.measures)
        rows, worth = self._shortlist(archive, census, rows, unit)
        points = census.measures[rows] / unit
        chosen = farthest_points(points, _PLAYERS, worth)
        payoff = crowding_payoff(points[chosen], worth[chosen])
        players = census.index[rows[chosen]]
        mixes = shared_support_nash(payoff) if self._rule == "nash" else None
        game = (
            Game(players, payoff, *mixes)
            if mixes
            else settle(players, payoff, self._rule)
        )
        if game is None:
            return
        self.game = game
        self.weights = np.zeros(len(census))
        self.weights[rows[chosen]] = game.weights
        if original is not None:
            self.weights = self.weights[original] / np.bincount(original)[original]
            self._promise = self._promise[original]

    def _shortlist(
        self, archive: Any, census: Census, rows: NDArray[np.intp], unit: Floats
    ) -> tuple[NDArray[np.intp], Floats]:
        """Returns the worthiest of ``rows``, and their worth relative to the best."""
        distinct = (
            census.measures if len(rows) == len(census) else census.measures[rows]
        )
        steps = neighbour_steps(distinct, unit, self._rng)
        # Promise fades as an elite's neighbours improve, so the leaders are probed
        # again along with the newcomers.
        unknown = np.isnan(self._promise[rows])
        rows = np.concatenate([rows[unknown], self._best(rows[~unknown])[0]])
        self._promise[rows] = promise(archive, census, rows, steps, unit, self._rng)
        rows, worth = self._best(rows)
        # The bound keeps the payoffs within a range that the solver resolves.
        return rows, np.maximum(worth / worth.max(), 1e-3)

    def _best(self, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats]:
        lead = self._promise[rows]
        # Where no elite leads, as on a full plateau, the least drawn come first.
        least = 1e-6 * lead.max(initial=0.0) or 1.0
        worth = (lead + least) / (_PATIENCE + self._draws[rows])
        if len(rows) <= _SHORTLIST:
            return rows, worth
        # Ties would otherwise go to one end of the archive.
        jittered = worth * (1 + 1e-6 * self._rng.random(len(rows)))
        top = np.sort(np.argpartition(-jittered, _SHORTLIST)[:_SHORTLIST])
        return rows[top], worth[top]
