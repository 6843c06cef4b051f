"""The game of elites against each other."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval.nash._game import TIE
from ribs_eval.selection._game import solve_game
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._snapshot import find

from ._noise import Evidence, Noise
from ._payoff_cache import PayoffCache, Play
from ._population import Mix, Population, Strategies, among
from ._tie_check import EXACT_PAIRS, exactly_even, warn_of_other_tie
from ._user_game import PlayOptions, UserGame


class HeadToHead(UserGame):
    """Elites against each other, on margins: a payoff less that of an even game."""

    def __init__(
        self, archive: Any, play: Play, tie: float | None, options: PlayOptions
    ) -> None:
        if tie is not None and (
            isinstance(tie, bool) or not isinstance(tie, Real) or not math.isfinite(tie)
        ):
            raise ValueError(
                f"tie is {tie!r}. Give the payoff of an even game, such as 0, or 0.5 "
                "for win rates."
            )
        super().__init__([Population(archive, options.memory)], options)
        self._results = PayoffCache(play)
        self._tie = tie
        self._pairs_to_check = EXACT_PAIRS

    @property
    def played(self) -> int:
        """The number of games played."""
        return self._results.played

    def solve_among(self, contenders: list[Strategies]) -> bool:
        """Solves the game among the contenders."""
        (players,) = contenders
        if game := solve_game(players.ids, self._margins(players, players), self.rule):
            self.solved = [game]
        return game is not None

    def mean_results(self, seat: int, strategies: Strategies) -> Floats:
        """Returns the mean margins over the mix."""
        opponents, weights = self.populations[seat].mix()
        margins = self._margins(strategies, opponents)
        lead = margins @ weights
        # All of the mix ties with it. Rounding must not decide who keeps a cell.
        return np.where(
            np.abs(lead) > TIE * np.abs(margins).max(initial=0.0), lead, 0.0
        )

    def evidence(self, seat: int, strategies: Strategies) -> Evidence:
        """Returns the games against each member of the mix."""
        opponents, weights = self.populations[seat].mix()
        ours = self._results.counts(strategies, opponents)
        theirs = self._results.counts(opponents, strategies).T
        counts = ours + theirs
        if self._tie is None:  # A margin weighs the two orders equally.
            counts = 4 * ours * theirs / counts
        counts[strategies.ids[:, None] == opponents.ids] = np.inf
        return Evidence(counts, weights)

    def replay(
        self, seat: int, strategies: Strategies, games: NDArray[np.intp], noise: Noise
    ) -> None:
        """Plays more games against the members of the mix."""
        opponents, _ = self.populations[seat].mix()
        # A pair of two members is in the table twice, and its games serve both.
        rows = find(opponents.ids, strategies.ids)
        twice = rows[rows >= 0, None], np.flatnonzero(rows >= 0)
        games[twice] = np.tril(np.maximum(games[twice], games[twice].T))
        if self._tie is None:
            ours = theirs = (games + 1) // 2
        else:  # In the order in which the pair first played.
            ours = games * (self._results.counts(strategies, opponents) > 0)
            theirs = games - ours
        self._results.replay(strategies, opponents, ours, noise)
        self._results.replay(opponents, strategies, theirs.T, noise)

    def margin_between(self, ours: list[Mix], theirs: list[Mix]) -> float:
        """Returns the mean margin of one mix over another."""
        payoff = self._results.between(ours[0], theirs[0])
        if self._tie is not None:
            return payoff - self._tie
        return payoff / 2 - self._results.between(theirs[0], ours[0]) / 2

    def forget(self) -> None:
        """Drops the results of solutions that have left."""
        gone = self.populations[0].forget()
        self._results.forget(gone, gone)

    def _margins(self, strategies: Strategies, opponents: Strategies) -> Floats:
        """Returns by how much each solution beats each opponent; 0 is an even game."""
        results = self._results
        if self._tie is None:
            ours, theirs = (
                results.table(strategies, opponents),
                results.table(opponents, strategies),
            )
            return ours / 2 - theirs.T / 2
        ours = results.known(strategies, opponents)
        theirs = results.known(opponents, strategies).T
        ids = strategies.ids[:, None]
        missing = np.isnan(ours) & np.isnan(theirs) & (ids != opponents.ids)
        if missing.any():
            # A pair within both sets is in the table twice, and is played as the
            # newer against the older.
            twice = among(ids, opponents.ids) & among(opponents.ids, strategies.ids)
            missing &= ~twice | (ids > opponents.ids)
            ours = results.fill(ours, missing, strategies, opponents)
            theirs = results.known(opponents, strategies).T
            if self._pairs_to_check:
                self._check_tie(self._tie, ours, missing, strategies, opponents)
        margins = np.where(np.isnan(ours), self._tie - theirs, ours - self._tie)
        return np.where(np.isnan(margins), 0.0, margins)

    def _check_tie(
        self,
        tie: float,
        payoffs: Floats,
        new: NDArray[np.bool_],
        strategies: Strategies,
        opponents: Strategies,
    ) -> None:
        """Plays a few new pairs in the other order, in games that are not counted."""
        row = new.sum(axis=1).argmax(keepdims=True)
        columns = np.flatnonzero(new[row])
        few = columns[: self._pairs_to_check]
        back = self._results.play(opponents.solutions[few], strategies.solutions[row])
        if exactly_even(payoffs[row, few], back[:, 0], tie):
            self._pairs_to_check -= len(few)
        else:
            self._pairs_to_check = 0
            solutions = [strategies.solutions[row], opponents.solutions[columns]]
            warn_of_other_tie(self._results, np.concatenate(solutions), tie)
