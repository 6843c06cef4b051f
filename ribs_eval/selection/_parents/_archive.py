"""Parent selection: an archive whose ``sample_elites`` follows an equilibrium."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._wrapper import ArchiveWrapper
from ribs_eval.selection._elite_game import EliteGame, Rows
from ribs_eval.selection._game import Game, Rule, check_exploration
from ribs_eval.selection._seeding import Seed, generator, reseed
from ribs_eval.selection._self_play._payoff_cache import Play
from ribs_eval.selection._self_play._tasks import Scores
from ribs_eval.selection._self_play._user_game import PlayOptions

from ._bypass import BypassCheck
from ._game_options import game_for, require_elites


class NashArchive(ArchiveWrapper):
    """Wraps an archive so that emitters get their parents from an equilibrium.

    By default, elites that stand out from their surroundings play against an adversary
    who looks for the most crowded place in measure space. With ``payoff`` or ``scores``
    they play your game instead. The wrapper changes what ``sample_elites`` draws;
    only ``evaluate`` and ``rescore`` change what is stored. Build the emitters on it.

    Args:
        archive: A pyribs archive of elites. The default game needs numeric measures.
        payoff: Elites play each other. ``payoff(solutions, opponents)`` returns the
            ``(len(solutions), len(opponents))`` payoff of each against each, which may
            be a win rate. The equilibrium is exact unless it takes more than 500
            elites to find it, which gives a warning.
        tie: The payoff of an even game, such as 0, or 0.5 for win rates. If given,
            each pair plays in one order only, which halves the games. A few also play
            in the other, and there is a warning if they contradict it. That takes 4
            games, or about 130 if results vary, which ``games_played`` leaves out.
        scores: Elites play against tasks, on their regret: the best elite's score on
            a task less their own. Either a function from a batch of solutions to
            ``(len(solutions), tasks)`` scores, or the name of a field that holds them.
            At most 10,000 elites and 6,250,000 scores.
        noisy: Whether results vary from game to game. Each pair then keeps a running
            mean, and plays again where that can change the mix: a solution may be in
            one batch many times. It turns ``memory`` on. Without it, no pair of
            elites plays twice.
        memory: Whether any solution added that beats the mix can enter it, and stay
            while it is needed, with or without a cell. Recommended for self-play.
        exploration: The share of parents drawn uniformly, outside the equilibrium.
        rule: For ablations: ``"uniform"`` weighs the game's players equally, and
            ``"greedy"`` takes the one with the best mean payoff.
        seed: Seeds every random choice of the wrapper. By default the seed follows from
            the archive's seed and first batch, so a seeded script stays reproducible.

    Raises:
        TypeError: ``payoff`` is no function, or ``scores`` neither that nor a name.
        ValueError: The archive holds no elites (Density, Discount), the default game
            finds no numeric measures (Categorical), or an option is out of range.

    Example:
        >>> from ribs.archives import GridArchive
        >>> grid = GridArchive(solution_dim=1, dims=[1000], ranges=[(0, 1000)])
        >>> archive = NashArchive(grid, exploration=0, seed=0)
        >>> places = [[x + 0.5] for x in [*range(10), 800]]  # A crowd and a loner.
        >>> _ = archive.add(places, np.ones(11), places)
        >>> bool(archive.probabilities[-1] > 1 / 3)
        True
        >>> archive.sample_elites(3)["solution"].shape
        (3, 1)

        Rock, paper and two scissors:

        >>> def play(hands, opponents):
        ...     return (hands - opponents.T + 1) % 3 - 1
        >>> grid = GridArchive(solution_dim=1, dims=[4], ranges=[(0, 4)])
        >>> archive = NashArchive(grid, payoff=play, exploration=0, seed=0)
        >>> _ = archive.add([[0], [1], [2], [2]], np.zeros(4), [[0], [1], [2], [3]])
        >>> archive.probabilities.round(2), archive.games_played
        (array([0.33, 0.33, 0.17, 0.17]), 9)
    """

    _needs_archive_seed = False

    def __init__(
        self,
        archive: Any,
        *,
        payoff: Play | None = None,
        tie: float | None = None,
        scores: Scores | None = None,
        noisy: bool = False,
        memory: bool = False,
        exploration: float = 0.3,
        rule: Rule = "nash",
        seed: int | np.random.SeedSequence | None = None,
    ) -> None:
        options = PlayOptions.of(rule, noisy, memory)
        rng = generator(seed)
        game_rng = rng.spawn(1)[0]
        game = game_for(archive, payoff, tie, scores, options, game_rng)
        self._set_up(archive, game, exploration, rng)
        self._unseeded = [rng, game_rng] if seed is None else []
        self._needs_archive_seed = seed is None

    @classmethod
    def _playing(
        cls,
        archive: Any,
        game: EliteGame,
        exploration: float,
        rng: np.random.Generator,
        seed: Seed,
    ) -> Self:
        """Wraps one side of a game that involves another archive too."""
        require_elites(archive)
        wrapper = cls.__new__(cls)
        wrapper._set_up(archive, game, exploration, rng)
        wrapper._unseeded = [rng] if seed is None else []
        wrapper._needs_archive_seed = seed is None
        return wrapper

    def _set_up(
        self,
        archive: Any,
        game: EliteGame,
        exploration: float,
        rng: np.random.Generator,
    ) -> None:
        check_exploration(exploration)
        super().__init__(archive)
        self._game = game
        self._exploration = exploration
        self._rng = rng
        self._bypass: BypassCheck | None = BypassCheck()

    @property
    def dtypes(self) -> Any:
        """The wrapped archive's ``dtypes``."""
        self._bypass = None
        return self._inner.dtypes

    @property
    def empty(self) -> bool:
        """Whether the archive holds no elites."""
        if self._bypass:
            self._bypass.scheduled = True
        return self._inner.empty

    @property
    def game(self) -> Game | None:
        """The game behind the latest draw, or None before the first.

        A game of your own is brought up to date first, and is None without elites.
        """
        return self._game.game()

    @property
    def games_played(self) -> int:
        """How many payoffs or scores your function has returned so far."""
        return self._game.played

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """``(len(archive),)`` each elite's chance of being the next parent.

        The order is that of ``data()``. Reading it does not change the run. In a game
        of your own it plays the games that the next draw needs, and keeps the results.
        With ``memory``, what the chances lack to 1 goes to solutions without a cell.
        """
        if self._inner.empty:
            return np.zeros(0)
        chances = self._chances(self._game.weights())[: len(self._inner)]
        return np.pad(chances, (0, len(self._inner) - len(chances)))

    def mix(self) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Returns the equilibrium of your game, ready to deploy.

        To play it, draw one of the solutions by its weight before each match. The
        weights leave out ``exploration``. Like ``game``, it first plays the games that
        the next draw needs.

        Returns:
            ``(n, solution_dim)`` distinct solutions, the heaviest first, and their
            ``(n,)`` weights, which are positive and sum to 1. Without elites, n is 0.

        Raises:
            ValueError: There is no game of your own, or its function returns the wrong
                shape or a value that is not finite.
        """
        return self._game.mix()

    def evaluate(
        self, solutions: ArrayLike, *, join: bool = False
    ) -> NDArray[np.float64]:
        """Scores solutions against the equilibrium, and rescores the elites to match.

        With ``payoff``, the score is the mean margin over the mix of opponents: 0 is an
        even game, and also the score while there are no elites. With ``scores``, it is
        the mean score on the mix of tasks. With ``noisy``, two standard errors are
        taken off, except for members of the mix. An archive with thresholds (CMA-MAE)
        needs ``memory``, and is not rescored.

        Args:
            solutions: ``(batch_size, solution_dim)`` solutions or, if ``scores`` names
                a field, their ``(batch_size, tasks)`` values of that field.
            join: Whether the solutions join the elites in the game before it is solved.
                It suits games with tasks; between players, ``memory`` does more with
                fewer games. Give the whole batch in one call.

        Returns:
            ``(batch_size,)`` objectives, to be passed to ``tell`` or ``add``.

        Raises:
            ValueError: As for ``rescore``, but thresholds only without ``memory``; or
                ``solutions`` has the wrong shape.

        Example:
            >>> from ribs.archives import GridArchive
            >>> grid = GridArchive(solution_dim=1, dims=[9], ranges=[(0, 9)])
            >>> archive = NashArchive(grid, payoff=lambda a, b: a - b.T)
            >>> _ = archive.add([[1], [4]], [0, 0], [[1], [4]])
            >>> archive.evaluate([[6]]), archive.data("objective")
            (array([2.]), array([-3.,  0.]))
        """
        return self._game.evaluate(solutions, join)

    def rescore(self, archive: Any = None) -> None:
        """Replaces the stored objectives with those against the current equilibrium.

        It keeps every elite and its other fields, but can reorder ``data()``. Tracking
        counts no evaluations for it.

        Args:
            archive: Another archive to rescore instead, such as a result archive.

        Raises:
            ValueError: There is no game of your own, its function returns the wrong
                shape or a value that is not finite, or the archive has thresholds
                (CMA-MAE) or sliding boundaries. Nothing stored is changed.
        """
        self._game.rescore(self._inner if archive is None else archive)

    def add(
        self,
        solution: ArrayLike,
        objective: ArrayLike | None,
        measures: ArrayLike,
        **fields: Any,
    ) -> Any:
        """Adds a batch, as the wrapped archive does."""
        self._game.note_batch()
        info = self._inner.add(solution, objective, measures, **fields)
        fields |= {"solution": solution, "objective": objective, "measures": measures}
        self._note_added(fields, measures)
        return info

    def add_single(
        self,
        solution: ArrayLike,
        objective: ArrayLike | None,
        measures: ArrayLike,
        **fields: Any,
    ) -> Any:
        """Adds one solution, as the wrapped archive does."""
        self._game.note_batch()
        info = self._inner.add_single(solution, objective, measures, **fields)
        fields |= {"solution": solution, "objective": objective, "measures": measures}
        self._note_added({k: [v] for k, v in fields.items() if v is not None}, measures)
        return info

    def sample_elites(self, n: int, replace: bool = True) -> dict[str, Any]:
        """Draws parents.

        Args:
            n: How many.
            replace: If False, all differ; elites with no chance at all make up the
                number if the others do not suffice.

        Returns:
            Every field of the archive, each with ``n`` rows. With ``memory``, a parent
            without a cell has the ``index`` -1.

        Raises:
            IndexError: The archive is empty.
            ValueError: ``replace`` is False and there are fewer than ``n`` elites, or
                your game gives the wrong shape or a value that is not finite.
        """
        if self._inner.empty:
            raise IndexError("No elements in archive.")
        if n < 0 or (not replace and n > len(self._inner)):
            raise ValueError(
                f"Cannot draw {n} parents from {len(self._inner)} elites with "
                f"replace={replace}."
            )
        self._bypass = None
        if self._needs_archive_seed and len(self._inner) > 1:
            # Trials may share their first batch, and differ in the archive's seed.
            self._needs_archive_seed = False
            reseed([self._rng], self._inner.sample_elites(64)["index"])
        draw = partial(self._draw if replace else self._draw_distinct, n)
        return self._game.parents(draw, exact=not replace)

    def clear(self) -> None:
        """Removes all elites."""
        self._game.note_clearing()
        self._inner.clear()

    def _note_added(self, batch: dict[str, Any], measures: ArrayLike) -> None:
        self._game.note_offered(batch)
        reseed(self._unseeded, measures)
        if self._bypass:
            self._bypass.note_batch()

    def _chances(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return (1 - self._exploration) * weights + self._exploration / len(weights)

    def _draw(self, n: int, weights: NDArray[np.float64], support: Rows) -> Rows:
        uniform = self._rng.binomial(n, self._exploration)
        rows = [
            self._rng.integers(len(weights), size=uniform),
            self._rng.choice(support, n - uniform, p=weights[support]),
        ]
        # An emitter may take the first half as parents and the second as mates.
        return self._rng.permutation(np.concatenate(rows))

    def _draw_distinct(self, n: int, weights: NDArray[np.float64], _: Rows) -> Rows:
        chances = np.maximum(self._chances(weights), 1e-200)
        race = self._rng.exponential(size=len(chances)) / chances
        return np.argsort(race)[:n]
