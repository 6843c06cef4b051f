"""What the games that a user supplies have in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.nash._game import TIE
from ribs_eval.selection._game import Game, Rule, check_rule
from ribs_eval.selection._geometry import Floats

from ._noise import Evidence, Noise
from ._population import Ids, Mix, Population, Strategies


class PlayOptions(NamedTuple):
    """How a user's game is played; see ``NashArchive``."""

    rule: Rule
    noisy: bool
    memory: bool

    @classmethod
    def of(cls, rule: Rule, noisy: bool, memory: bool) -> Self:
        """Checks the options. Noise needs memory, or luck would evict the mix."""
        check_rule(rule)
        if rule != "nash" and (noisy or memory):
            raise ValueError(
                f"noisy and memory serve the equilibrium, which rule={rule!r} does not "
                "use. Leave them out."
            )
        return cls(rule, bool(noisy), bool(memory or noisy))


class EquilibriumScore(Stored):
    """The score that all members of a mix have, but for rounding.

    Rounding must not decide which of them keeps a cell.

    Args:
        game: The solved game, with that mix on its rows.
        scores: The rows' scores against the columns.
        results: What the user's function returned for them, in any order.
    """

    def __init__(self, game: Game, scores: Floats, results: Floats) -> None:
        self.value = float(game.weights @ scores @ game.opponent_weights)
        # The solver errs by a share of the range, and a sum by one of the size.
        self._slack = TIE * np.ptp(game.payoff) + 1e-14 * np.abs(results).max()

    def snap(self, objective: Floats) -> Floats:
        """Gives exactly that score to all who come so near."""
        near = np.abs(objective - self.value) <= self._slack
        return np.where(near, self.value, objective)


class UserGame(Stored, ABC):
    """A game's rules, its results so far and its latest equilibrium.

    Each archive in it has a *seat*: 0, or 1 for the second of two.

    Attributes:
        populations: Each seat's solutions and their mix.
        noise: What is known of the noise, in a noisy game.
        rule: How the players are weighed.
        solved: The game as last solved, for each seat with its solutions' numbers as
            the players. It is empty while a seat has no solutions.
        even_scores: The score of each seat's mix in that game, unless it is 0.
        solved_at: The versions of the populations at that time.
        warned_of_size: Whether the user knows that there are too many contenders.
    """

    # A new best score on any task changes such a game, even if it loses to the mix.
    on_regret = False

    def __init__(self, populations: list[Population], options: PlayOptions) -> None:
        self.populations = populations
        self.noise = Noise() if options.noisy else None
        self.rule = options.rule
        self.solved: list[Game] = []
        self.even_scores: list[EquilibriumScore] = []
        self.solved_at: list[int] = []
        self.warned_of_size = False

    @property
    @abstractmethod
    def played(self) -> int:
        """The number of games played."""

    @abstractmethod
    def solve_among(self, contenders: list[Strategies]) -> bool:
        """Solves the game among some solutions of each seat; False if that fails."""

    @abstractmethod
    def mean_results(self, seat: int, strategies: Strategies) -> Floats:
        """Returns the mean results of some solutions against the opposing mix."""

    @abstractmethod
    def evidence(self, seat: int, strategies: Strategies) -> Evidence:
        """Returns the games behind ``score``, which has been called."""

    @abstractmethod
    def replay(
        self, seat: int, strategies: Strategies, games: NDArray[np.intp], noise: Noise
    ) -> None:
        """Plays so many more games for each entry of ``evidence``."""

    @abstractmethod
    def forget(self) -> None:
        """Drops the results of solutions that have left."""

    def score(self, seat: int, strategies: Strategies) -> Floats:
        """Returns ``mean_results``, exactly equal for all that tie with the mix."""
        results = self.mean_results(seat, strategies)
        return self.even_scores[seat].snap(results) if self.even_scores else results

    def leads(self, seat: int, strategies: Strategies) -> Floats:
        """Returns by how much some solutions score more than their seat's mix."""
        even = self.even_scores[seat].value if self.even_scores else 0.0
        return self.score(seat, strategies) - even

    def decisive(self, seat: int) -> Ids:
        """Returns the solutions whose results the equilibrium is computed from."""
        return self.populations[seat].mix()[0].ids

    def margin_between(self, ours: list[Mix], theirs: list[Mix]) -> float:
        """Returns by how much one mix for each seat beats another; 0 is an even game.

        Its games are neither remembered nor counted. A game on regret has no margins.
        """
        raise NotImplementedError
