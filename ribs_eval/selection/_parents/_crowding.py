"""The default parent game: good elites against the places that they crowd."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ribs_eval._pyribs import has_cells
from ribs_eval._stored import Stored
from ribs_eval.selection._game import Game, Rule, solve_game
from ribs_eval.selection._geometry import Floats, extent, farthest_points
from ribs_eval.selection._snapshot import Changes, Snapshot

from ._local_advantage import local_advantage, neighbour_steps
from ._shared_support import shared_support_nash
from ._tuning import (
    BATCHES_PER_GAME,
    GROWTH,
    LEAST_PRIORITY,
    MANY_ELITES,
    PATIENCE,
    PLAYERS,
    REACH,
    SHORTLIST,
)


def crowding_payoff(points: Floats, priority: Floats) -> Floats:
    """Returns minus the crowding that elite i causes at place j, per unit of priority.

    The equilibrium draws as much priority as it can while crowding no place more than
    the others. A copy or a close neighbour adds nothing to that.
    """
    return -np.exp(-cdist(points, points) / REACH) / priority[:, None]


def shortlist(
    advantage: Floats, draws: Floats, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """Returns the positions of the candidates of highest priority, and theirs.

    Priority is a candidate's advantage, less so the more often it has been drawn.
    """
    # Where none leads, as on a full plateau, the least drawn come first.
    least = 1e-6 * advantage.max(initial=0.0) or 1.0
    priority = (advantage + least) / (PATIENCE + draws)
    if len(priority) <= SHORTLIST:
        return np.arange(len(priority)), priority
    # Ties would otherwise go to one end of the archive.
    jittered = priority * (1 + 1e-6 * rng.random(len(priority)))
    top = np.sort(np.argpartition(-jittered, SHORTLIST)[:SHORTLIST])
    return top, priority[top]


def crowding_game(points: Floats, priority: Floats, rule: Rule) -> Game | None:
    """Plays the game among well spread candidates; ``players`` are their positions."""
    priority = np.maximum(priority / priority.max(), LEAST_PRIORITY)
    players = farthest_points(points, PLAYERS, priority)
    payoff = crowding_payoff(points[players], priority[players])
    mixes = shared_support_nash(payoff) if rule == "nash" else None
    return Game(players, payoff, *mixes) if mixes else solve_game(players, payoff, rule)


class CrowdingGame(Stored):
    """Keeps the priority of every elite, and replays the game as the archive moves.

    Attributes:
        game: The latest game that was solved.
        weights: The equilibrium's weight on each elite of the latest snapshot.
    """

    def __init__(self, rule: Rule, rng: np.random.Generator) -> None:
        self.game: Game | None = None
        self.weights = np.zeros(0)
        self._rule = rule
        self._rng = rng
        self._advantage = np.zeros(0)  # NaN until an elite has been probed.
        self._draws = np.zeros(0)

    def stands(self, archive: Any, batches: int) -> bool:
        """Whether the last game still serves, so many batches later.

        In an archive of cells, an elite's successor is then drawn in its place.
        """
        return (
            batches < BATCHES_PER_GAME
            and MANY_ELITES
            < len(self.weights)
            <= len(archive)
            < GROWTH * len(self.weights)
            and has_cells(archive)
        )

    def record(self, rows: NDArray[np.intp]) -> None:
        """Notes that these elites were drawn."""
        np.add.at(self._draws, rows, 1.0)

    def update(self, archive: Any, snapshot: Snapshot, changes: Changes) -> None:
        """Plays the game on a snapshot that is not empty."""
        self._advantage = changes.carry(self._advantage, np.nan)
        self._draws = changes.carry(self._draws, 0.0)
        if changes.in_place:  # A successor takes over its predecessor's weight.
            added = np.zeros(len(snapshot) - len(self.weights))
            self.weights = np.concatenate([self.weights, added])
        else:
            self.weights = changes.carry(self.weights, 0.0)
        self._play(archive, snapshot)
        if not self.weights.any():  # The solve failed, and no earlier player is left.
            self.weights = np.ones(len(snapshot))
        self.weights /= self.weights.sum()

    def _play(self, archive: Any, snapshot: Snapshot) -> None:
        rows = np.arange(len(snapshot))
        original = None
        if not has_cells(archive):  # Only then can two elites be copies.
            original = snapshot.originals()
            self._draws = np.bincount(original, self._draws, len(snapshot)).astype(
                float
            )
            rows = rows[original == rows]
        unit = extent(snapshot.measures)
        rows, priority = self._shortlist(archive, snapshot, rows, unit)
        game = crowding_game(snapshot.measures[rows] / unit, priority, self._rule)
        if game is None:
            return
        rows = rows[game.players]
        self.game = replace(game, players=snapshot.index[rows])
        self.weights = np.zeros(len(snapshot))
        self.weights[rows] = game.weights
        if original is not None:
            self.weights = self.weights[original] / np.bincount(original)[original]
            self._advantage = self._advantage[original]

    def _shortlist(
        self, archive: Any, snapshot: Snapshot, rows: NDArray[np.intp], unit: Floats
    ) -> tuple[NDArray[np.intp], Floats]:
        """Returns the ``rows`` of highest priority, and theirs."""
        distinct = (
            snapshot.measures if len(rows) == len(snapshot) else snapshot.measures[rows]
        )
        steps = neighbour_steps(distinct, unit, self._rng)
        # An advantage fades as an elite's neighbours improve, so the leaders are probed
        # again along with the newcomers.
        unknown = np.isnan(self._advantage[rows])
        rows = np.concatenate([rows[unknown], self._best(rows[~unknown])[0]])
        self._advantage[rows] = local_advantage(
            archive, snapshot, rows, steps, unit, self._rng
        )
        return self._best(rows)

    def _best(self, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], Floats]:
        top, priority = shortlist(self._advantage[rows], self._draws[rows], self._rng)
        return rows[top], priority
