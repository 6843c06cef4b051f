"""The game on regret, and that of elites against a fixed set of tasks."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval.nash._game import MAX_ENTRIES, MAX_SIDE
from ribs_eval.selection._game import Game, Rule, solve_game
from ribs_eval.selection._geometry import Floats

from ._noise import Evidence, Noise
from ._payoff_cache import call, checked
from ._population import Ids, Population, Strategies
from ._user_game import EquilibriumScore, PlayOptions, UserGame

Scores: TypeAlias = Callable[[NDArray[Any]], ArrayLike] | str


def regret_game(players: Ids, scores: Floats, best: Floats, rule: Rule) -> Game | None:
    """Solves the game in which an agent pays what it lacks to a task's best score.

    On raw scores, a task that every agent fails would take all the weight.
    """
    payoff = scores - best
    # Where one agent is best at everything, any mix of tasks is optimal. Those that
    # tell no agents apart still get none.
    telling = np.asarray(payoff.any(axis=0))
    if rule != "nash" or not telling.any():
        telling[:] = True
    game = solve_game(players, payoff[:, telling], rule)
    if game is None:
        return None
    task_weights = np.zeros(len(telling))
    task_weights[telling] = game.opponent_weights
    return Game(players, payoff, game.weights, task_weights)


def check_limit(agents: int, tasks: int) -> None:
    """Refuses a game on regret, in which all pairs play, past the solver's limit."""
    if max(agents, tasks) > MAX_SIDE or agents * tasks > MAX_ENTRIES:
        raise ValueError(
            f"A {agents:,} x {tasks:,} game is past the size limit of {MAX_SIDE:,} a "
            f"side and {MAX_ENTRIES:,} entries. Use fewer cells or fewer tasks."
        )


class FixedTasks(UserGame):
    """Elites against a set of tasks, with scores from a function or a field."""

    on_regret = True

    def __init__(self, archive: Any, scores: Scores, options: PlayOptions) -> None:
        if isinstance(scores, str):
            if options.noisy:
                raise ValueError(
                    f"noisy=True scores solutions again, which the field {scores!r} "
                    "cannot. Give scores a function."
                )
            _check_field(archive, scores)
        elif not callable(scores):
            raise TypeError(
                f"scores is a {type(scores).__name__}. Give a function of a batch of "
                "solutions, or the name of one of the archive's fields."
            )
        field = scores if isinstance(scores, str) else "solution"
        super().__init__([Population(archive, options.memory, field)], options)
        self._source = scores
        self._scores: dict[int, Floats] = {}
        self._counts: dict[int, float] = {}  # Of those scored more than once.
        self._tasks: int | None = None
        self._played = 0

    @property
    def played(self) -> int:
        """The number of scores that the user's function has returned."""
        return self._played

    def solve_among(self, contenders: list[Strategies]) -> bool:
        """Solves the game of the contenders against all tasks."""
        (players,), everyone = contenders, self.populations[0].strategies
        check_limit(len(everyone), self._tasks or 1)
        table = self._table(everyone)
        check_limit(*table.shape)
        scores = table[np.searchsorted(everyone.ids, players.ids)]
        if game := regret_game(players.ids, scores, table.max(axis=0), self.rule):
            self.solved = [game]
            self.even_scores = [EquilibriumScore(game, scores, scores)]
        return game is not None

    def mean_results(self, seat: int, strategies: Strategies) -> Floats:
        """Returns the mean scores on the mix of tasks."""
        table = self._table(strategies)
        return table @ self._task_weights if self.solved else table.mean(axis=1)

    def evidence(self, seat: int, strategies: Strategies) -> Evidence:
        """Returns how often each solution was scored, which is on all tasks at once."""
        counts = [[self._counts.get(i, 1.0)] for i in strategies.ids.tolist()]
        return Evidence(np.array(counts), np.linalg.norm([self._task_weights], axis=1))

    def replay(
        self, seat: int, strategies: Strategies, games: NDArray[np.intp], noise: Noise
    ) -> None:
        """Scores solutions again, on all tasks."""
        rows = np.arange(len(strategies)).repeat(games[:, 0])
        results = self._call(strategies.solutions[rows])
        means, tasks = self._table(strategies), results.shape[1]
        merged, counts = noise.average(
            means.ravel(),
            self.evidence(seat, strategies).counts.repeat(tasks),
            (rows[:, None] * tasks + np.arange(tasks)).ravel(),
            results.ravel(),
        )
        self._store(strategies, merged.reshape(means.shape))
        self._counts.update(zip(strategies.ids.tolist(), counts[::tasks], strict=True))

    def decisive(self, seat: int) -> Ids:
        """Returns the mix, and whoever is best at a task that has weight."""
        everyone = self.populations[seat].strategies
        best = self._table(everyone).argmax(axis=0)[self._task_weights > 0]
        return np.append(super().decisive(seat), everyone.ids[best])

    def forget(self) -> None:
        """Drops the scores of solutions that have left."""
        for number in self.populations[0].forget().tolist():
            self._scores.pop(number, None)
            self._counts.pop(number, None)

    @property
    def _task_weights(self) -> Floats:
        return self.solved[0].opponent_weights

    def _table(self, strategies: Strategies) -> Floats:
        if isinstance(self._source, str):
            return checked(
                strategies.solutions,
                f"The field {self._source!r}",
                len(strategies),
                None,
            )
        new = strategies[
            np.array([i not in self._scores for i in strategies.ids.tolist()])
        ]
        if len(new):
            self._store(new, self._call(new.solutions))
        return np.array([self._scores[i] for i in strategies.ids.tolist()])

    def _call(self, solutions: NDArray[Any]) -> Floats:
        answer = call(cast(Callable[..., Any], self._source), "scores", solutions)
        rows = checked(answer, "The scores function", len(solutions), self._tasks)
        self._tasks = rows.shape[1]
        self._played += rows.size
        return rows

    def _store(self, strategies: Strategies, rows: Floats) -> None:
        # Copies, since a view would keep its whole batch in memory.
        copies = map(np.copy, rows)
        self._scores.update(zip(strategies.ids.tolist(), copies, strict=True))


def _check_field(archive: Any, name: str) -> None:
    if name not in archive.field_list:
        raise ValueError(
            f"The archive has no field {name!r}, only {list(archive.field_list)}. "
            f"Build it with extra_fields={{{name!r}: ((tasks,), float)}}."
        )
    stored = archive.data()[name]
    if stored.ndim != 2 or stored.dtype.kind not in "biuf":
        raise ValueError(
            f"The field {name!r} has shape {stored.shape[1:]} and dtype "
            f"{stored.dtype}. Give it a number for each task: ((tasks,), float)."
        )
