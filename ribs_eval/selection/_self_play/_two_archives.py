"""Two archives that choose each other's opponents: on regret, or on raw payoffs."""

from typing import Any

import numpy as np

from ribs_eval._wrapper import unwrap
from ribs_eval.selection._game import Rule
from ribs_eval.selection._parents._archive import NashArchive
from ribs_eval.selection._seeding import Seed, generator

from ._payoff_cache import Play
from ._side import Side
from ._two_sides import AgentsAndTasks, TwoPopulations
from ._user_game import PlayOptions


def agents_and_tasks(
    agents: Any,
    tasks: Any,
    payoff: Play,
    *,
    noisy: bool = False,
    memory: bool = False,
    exploration: float = 0.3,
    rule: Rule = "nash",
    seed: int | np.random.SeedSequence | None = None,
) -> tuple[NashArchive, NashArchive]:
    """Wraps an archive of agents and one of tasks as the two sides of one game.

    The game is played on regret: the best score of any elite agent on a task, less the
    agent's own. A task that all agents fail has none, and gets no weight. The agents'
    ``evaluate`` returns their mean score on the equilibrium mix of tasks. The tasks'
    returns the regret of the equilibrium mix of agents.

    Args:
        agents: A pyribs archive of agents.
        tasks: A pyribs archive of tasks. Each archive may hold 10,000 elites, and
            the two together may make 6,250,000 pairs.
        payoff: ``payoff(agents, tasks)`` takes two batches of solutions and returns
            ``(len(agents), len(tasks))`` scores. Higher is better for the agent.
        noisy: Whether a pair's score varies from game to game; see ``NashArchive``.
        memory: Whether the mixes keep solutions without a cell; see ``NashArchive``.
        exploration: The share of parents drawn uniformly, outside the equilibrium.
        rule: For ablations: ``"uniform"`` weighs all agents and all tasks equally, and
            ``"greedy"`` takes the agent with the best mean on them.
        seed: Seeds the draws of parents from both archives.

    Returns:
        The agents' and the tasks' ``NashArchive``. Build the emitters on these, and
        pickle them together.

    Raises:
        TypeError: ``payoff`` is no function.
        ValueError: The two archives are one, an archive holds no elites (Density,
            Discount), or an option is out of range.

    Example:
        >>> from ribs.archives import GridArchive
        >>> def grid():
        ...     return GridArchive(solution_dim=1, dims=[10], ranges=[(0, 10)])
        >>> def solves(agents, tasks):
        ...     return agents == tasks.T
        >>> agents, tasks = agents_and_tasks(grid(), grid(), solves, exploration=0)
        >>> _ = agents.add([[1], [2]], [0, 0], [[1], [2]])
        >>> _ = tasks.add([[1], [2], [9]], [0, 0, 0], [[1], [2], [9]])
        >>> tasks.probabilities.round(2)  # Nobody solves the last one.
        array([0.5, 0.5, 0. ])
        >>> agents.evaluate([[1], [3]]).round(2)
        array([0.5, 0. ])
    """
    game = AgentsAndTasks(agents, tasks, payoff, PlayOptions.of(rule, noisy, memory))
    return _wrap(game, exploration, seed)


def two_populations(
    rows: Any,
    columns: Any,
    payoff: Play,
    *,
    noisy: bool = False,
    memory: bool = False,
    exploration: float = 0.3,
    rule: Rule = "nash",
    seed: int | np.random.SeedSequence | None = None,
) -> tuple[NashArchive, NashArchive]:
    """Wraps two archives as the sides of a zero-sum game: attacker and defender, say.

    The rows maximise the payoff and the columns minimise it. Each side's ``evaluate``
    returns what a solution wins against the other side's equilibrium mix, so that of
    the columns is minus the payoff.

    Args:
        rows: A pyribs archive of the side that maximises.
        columns: A pyribs archive of the side that minimises. Its solutions and measures
            need not be like those of the rows.
        payoff: ``payoff(rows, columns)`` takes a batch of solutions from each side, and
            returns the ``(len(rows), len(columns))`` payoffs to the rows.
        noisy: Whether a pair's payoff varies from game to game; see ``NashArchive``.
        memory: Whether the mixes keep solutions without a cell; see ``NashArchive``.
        exploration: The share of parents drawn uniformly, outside the equilibrium.
        rule: For ablations: ``"uniform"`` weighs all rows and all columns equally, and
            ``"greedy"`` takes the row with the best mean against them.
        seed: Seeds the draws of parents from both archives.

    Returns:
        The rows' and the columns' ``NashArchive``. Build the emitters on these, and
        pickle them together.

    Raises:
        TypeError: ``payoff`` is no function.
        ValueError: The two archives are one, an archive holds no elites (Density,
            Discount), or an option is out of range.

    Example:
        >>> from ribs.archives import GridArchive
        >>> def grid():
        ...     return GridArchive(solution_dim=1, dims=[2], ranges=[(0, 2)])
        >>> def play(rows, columns):
        ...     table = np.array([[0, 10], [1, 2]])
        ...     return table[rows.astype(int), columns.astype(int).T]
        >>> rows, columns = two_populations(grid(), grid(), play)
        >>> for side in rows, columns:
        ...     _ = side.add([[0], [1]], [0, 0], [[0], [1]])
        >>> rows.mix(), columns.mix()
        ((array([[1.]]), array([1.])), (array([[0.]]), array([1.])))
        >>> columns.evaluate([[0], [1]])
        array([-1., -2.])
    """
    game = TwoPopulations(rows, columns, payoff, PlayOptions.of(rule, noisy, memory))
    return _wrap(game, exploration, seed)


def _wrap(
    game: TwoPopulations, exploration: float, seed: Seed
) -> tuple[NashArchive, NashArchive]:
    archives = [population.archive for population in game.populations]
    if unwrap(archives[0]) is unwrap(archives[1]):
        raise ValueError(
            "Both sides are the same archive. For elites that play each other, use "
            "NashArchive(archive, payoff=...)."
        )
    first, second = (
        NashArchive._playing(archives[seat], Side(game, seat), exploration, rng, seed)
        for seat, rng in enumerate(generator(seed).spawn(2))
    )
    return first, second
