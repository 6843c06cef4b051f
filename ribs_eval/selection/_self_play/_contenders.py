"""Finds a game's equilibrium from few of its pairs: a double oracle over the archive.

The game is solved among some solutions, the *contenders*. Each of the others plays
only the resulting mix, and joins the contenders unless it loses. A solution that loses
to an equilibrium is in none. So once all the others lose, the contenders' mix is the
max-entropy equilibrium of everyone, and the losers need never meet each other.
"""

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from . import _tuning as tuning
from ._population import Population, Strategies, among
from ._user_game import UserGame

Mask = NDArray[np.bool_]


def refresh(game: UserGame) -> None:
    """Solves the game again if other solutions are in it, or more games are due."""
    for population in game.populations:
        population.sync()
    if _versions(game) == game.solved_at:
        return
    game.forget()
    sizes = [len(population.strategies) for population in game.populations]
    if not all(sizes):
        game.solved, game.even_scores = [], []
    elif not _solve(game) and not game.warned_of_size:
        game.warned_of_size = True
        warnings.warn(
            f"More than {tuning.MAX_CONTENDERS} of the {max(sizes):,} elites contend "
            f"for the equilibrium, so it is that of {tuning.MAX_CONTENDERS} of them. "
            "Use an archive with fewer cells for an exact one.",
            RuntimeWarning,
            stacklevel=2,
        )
    for population in game.populations:
        # Without a new solution, those left of the last mix share its weight.
        weights = population.weights + (not population.weights.any())
        population.weights = weights / weights.sum()
    game.solved_at = _versions(game)


def race(game: UserGame, seat: int, strategies: Strategies) -> None:
    """In a noisy game, replays solutions against the mix while they may change it."""
    if (noise := game.noise) is None or not game.solved:
        return
    decisive, spread = game.decisive(seat), float(game.solved[seat].payoff.std())
    while len(strategies):
        leads = game.leads(seat, strategies)
        leads[among(strategies.ids, decisive)] = np.inf
        evidence = game.evidence(seat, strategies)
        games = evidence.shortfall(noise.wanted(leads, evidence.games(), spread))
        if not games.any():
            break
        game.replay(seat, strategies, games, noise)


def _versions(game: UserGame) -> list[int]:
    versions = [population.version for population in game.populations]
    return [*versions, game.noise.offered] if game.noise else versions


def _solve(game: UserGame) -> bool:
    """Gives each seat its mix; returns False if there were too many contenders."""
    populations, seats = game.populations, range(len(game.populations))
    # Even with memory a mix can lose members: to clear(), or those that only joined.
    whole = all(math.isclose(each.weights.sum(), 1) for each in populations)
    if populations[0].memory and game.solved and whole:
        inside, challenged = zip(*(_screen(game, seat) for seat in seats), strict=True)
        if not (any(challenged) or game.noise or game.on_regret):
            return True
    else:
        inside = tuple(_first_contenders(game, seat) for seat in seats)
        if game.noise:  # A first mix, for the others to be measured against.
            _solve_among(game, inside)
            for seat, mask in enumerate(inside):
                race(game, seat, populations[seat].strategies)
                _let_in(populations[seat], mask, _challengers(game, seat, mask))
    # Under noise, one more solve would let in whoever was luckiest against its mix.
    while _solve_among(game, inside) and not game.noise:
        waiting = [_challengers(game, seat, inside[seat]) for seat in seats]
        if not sum(map(_let_in, populations, inside, waiting)):
            return not any(map(len, waiting))
    return True


def _solve_among(game: UserGame, inside: tuple[Mask, ...]) -> bool:
    pairs = list(zip(game.populations, inside, strict=True))
    solved = game.solve_among([each.strategies[mask] for each, mask in pairs])
    for seat, (population, mask) in enumerate(pairs):
        if solved:
            population.weights = np.zeros(len(mask))
            population.weights[mask] = game.solved[seat].weights
            if population.memory:
                population.remember_mix()
        elif not population.weights.any():
            # Not all elites, since each would have to play the whole mix.
            population.weights = mask.astype(float)
    return solved


def _first_contenders(game: UserGame, seat: int) -> Mask:
    """Returns everyone, or else the last mix's heaviest members, or the newest."""
    weights = game.populations[seat].weights
    if len(weights) <= tuning.ROUND_ROBIN or game.rule != "nash" or game.on_regret:
        return np.ones(len(weights), dtype=bool)
    # Half of the places stay open, or a full game could never take a newcomer.
    size = min(int(np.count_nonzero(weights)), tuning.MAX_CONTENDERS // 2)
    inside = np.zeros(len(weights), dtype=bool)
    inside[np.argsort(weights, kind="stable")[-(size or tuning.ROUND_ROBIN) :]] = True
    return inside


def _screen(game: UserGame, seat: int) -> tuple[Mask, bool]:
    """Plays all against the last mix, and dismisses the reserves that do not beat it.

    Returns the contenders: recent members of the mix, and those that beat it most
    clearly. Also returns whether there are any of the second kind.
    """
    population = game.populations[seat]
    ids = population.strategies.ids
    race(game, seat, population.strategies)
    recent = among(ids, population.recent)
    winners = ids[_challengers(game, seat, np.zeros(len(ids), dtype=bool))]
    population.dismiss(ids[~recent & ~among(ids, winners)])

    ids = population.strategies.ids
    inside = among(ids, population.recent[: tuning.MAX_CONTENDERS * 3 // 4])
    rows = np.searchsorted(ids, winners)
    _let_in(population, inside, rows[~inside[rows]])
    return inside, bool(len(winners))


def _challengers(game: UserGame, seat: int, inside: Mask) -> NDArray[np.intp]:
    """Returns the rows of the outsiders that should contend, strongest first."""
    population, others = game.populations[seat], np.flatnonzero(~inside)
    if not len(others) or not game.solved:
        return others
    leads = game.leads(seat, population.strategies[others])
    order = np.argsort(-leads, kind="stable")
    # Of the range, so that a constant added to all payoffs changes nothing.
    radius = np.ptp(game.solved[seat].payoff) / 2
    tie = tuning.NEAR_TIE * max(radius, np.abs(leads).max())
    if population.memory:  # Or it would fill up with solutions that only tie.
        return others[order[leads[order] > tie]]
    return others[order[leads[order] >= -tie]]


def _let_in(population: Population, inside: Mask, challengers: NDArray[np.intp]) -> int:
    """Marks the first few challengers as contenders, and returns how many."""
    size = int(inside.sum())
    least = tuning.MEMORY_CHALLENGERS if population.memory else tuning.CHALLENGERS
    room = max(tuning.MAX_CONTENDERS - size, 0)
    chosen = challengers[: min(max(least, size // 4), room)]
    inside[chosen] = True
    return len(chosen)
