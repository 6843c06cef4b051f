"""The games between two archives: on raw payoffs, or on regret."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval.selection._game import Game, solve_game
from ribs_eval.selection._geometry import Floats

from ._noise import Evidence, Noise
from ._payoff_cache import PayoffCache, Play
from ._population import Mix, Population, Strategies
from ._tasks import check_limit, regret_game
from ._user_game import EquilibriumScore, PlayOptions, UserGame

ROWS, COLUMNS = 0, 1


class TwoPopulations(UserGame):
    """Rows that maximise the payoff, against columns that minimise it."""

    def __init__(
        self, rows: Any, columns: Any, play: Play, options: PlayOptions
    ) -> None:
        populations = [Population(each, options.memory) for each in (rows, columns)]
        super().__init__(populations, options)
        self._results = PayoffCache(play)

    @property
    def played(self) -> int:
        """The number of games played."""
        return self._results.played

    def solve_among(self, contenders: list[Strategies]) -> bool:
        """Solves the game among some rows and columns."""
        rows, columns = contenders
        if (game := self._solve(rows, columns)) is None:
            return False
        reverse = Game(columns.ids, -game.payoff.T, game.opponent_weights, game.weights)
        results = self._results.table(rows, columns)
        self.solved = [game, reverse]
        self.even_scores = [
            EquilibriumScore(game, results, results),
            EquilibriumScore(reverse, reverse.payoff, results),
        ]
        return True

    def mean_results(self, seat: int, strategies: Strategies) -> Floats:
        """Returns what each solution wins against the other seat's mix."""
        opponents, weights = self._opponents(seat)
        if seat == ROWS:
            return self._results.table(strategies, opponents) @ weights
        return -weights @ self._results.table(opponents, strategies)

    def evidence(self, seat: int, strategies: Strategies) -> Evidence:
        """Returns the games against each member of the other seat's mix."""
        opponents, weights = self._opponents(seat)
        if seat == ROWS:
            return Evidence(self._results.counts(strategies, opponents), weights)
        return Evidence(self._results.counts(opponents, strategies).T, weights)

    def replay(
        self, seat: int, strategies: Strategies, games: NDArray[np.intp], noise: Noise
    ) -> None:
        """Plays more games against the opponents in ``evidence``."""
        opponents, _ = self._opponents(seat)
        if seat == ROWS:
            self._results.replay(strategies, opponents, games, noise)
        else:
            self._results.replay(opponents, strategies, games.T, noise)

    def margin_between(self, ours: list[Mix], theirs: list[Mix]) -> float:
        """Returns the mean over both seats, so that a seat's advantage cancels."""
        between = self._results.between
        return between(ours[0], theirs[1]) / 2 - between(theirs[0], ours[1]) / 2

    def forget(self) -> None:
        """Drops the results of solutions that have left."""
        self._results.forget(*(each.forget() for each in self.populations))

    def _opponents(self, seat: int) -> tuple[Strategies, Floats]:
        return self.populations[1 - seat].mix()

    def _solve(self, rows: Strategies, columns: Strategies) -> Game | None:
        return solve_game(rows.ids, self._results.table(rows, columns), self.rule)


class AgentsAndTasks(TwoPopulations):
    """Agents on the rows against tasks, which score the regret that they cause."""

    on_regret = True

    def mean_results(self, seat: int, strategies: Strategies) -> Floats:
        """Returns agents' scores on the mix of tasks, or the regret on tasks."""
        if seat == ROWS:
            return super().mean_results(seat, strategies)
        agents, weights = self._opponents(seat)
        scores = self._results.table(agents, strategies)
        return weights @ (scores.max(axis=0, initial=-np.inf) - scores)

    def evidence(self, seat: int, strategies: Strategies) -> Evidence:
        """For a task, the games of the mix and of its best agent count."""
        counts, mix = super().evidence(seat, strategies)
        if seat == ROWS:
            return Evidence(counts, mix)
        best = self._results.table(self._opponents(seat)[0], strategies).argmax(axis=0)
        weights = np.tile(-mix, (len(strategies), 1))
        weights[np.arange(len(strategies)), best] += 1
        # A mix of the best agent alone has no regret, but a rival may be unlucky.
        weights[~weights.any(axis=1)] = mix
        return Evidence(counts, np.abs(weights))

    def _opponents(self, seat: int) -> tuple[Strategies, Floats]:
        """A task meets all the agents, as any may be the best at it."""
        if seat == ROWS:
            return super()._opponents(seat)
        return self.populations[ROWS].strategies, self.populations[ROWS].weights

    def _solve(self, rows: Strategies, columns: Strategies) -> Game | None:
        agents, tasks = (each.strategies for each in self.populations)
        check_limit(len(agents), len(tasks))
        best = self._results.table(agents, columns).max(axis=0)
        scores = self._results.table(rows, columns)
        return regret_game(rows.ids, scores, best, self.rule)
