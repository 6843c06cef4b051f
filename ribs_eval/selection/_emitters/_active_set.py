"""How the set of active emitters is drawn from the emitter game."""

import numpy as np
from numpy.typing import NDArray

from ribs_eval.selection._game import Game
from ribs_eval.selection._geometry import Floats


def systematic_sample(
    weights: Floats, count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draws up to ``count`` distinct positions with positive weight.

    Each is drawn with a chance proportional to its weight, capped at 1. Drawing one
    after another would favour an emitter with many copies.
    """
    left = rng.permutation(np.flatnonzero(weights > 0))
    if len(left) <= count:
        return left
    drawn = left[:0]
    while len(drawn) < count:
        wanted = count - len(drawn)
        chance = weights[left] * (wanted / weights[left].sum())
        sure = chance > 1 - 1e-9
        if not sure.any():
            marks = rng.random() + np.arange(wanted)
            return np.append(
                drawn, left[np.searchsorted(np.cumsum(chance)[:-1], marks, "right")]
            )
        drawn, left = np.append(drawn, left[sure]), left[~sure]
    return drawn


def draw_active(
    game: Game, idle: NDArray[np.bool_], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draws exactly ``count`` of the idle emitters from the game's equilibrium.

    An emitter fills one place at most. Places that the equilibrium's support cannot
    fill go to the best replies to the adversary.
    """
    drawn = systematic_sample(game.weights * idle, count, rng)
    # The adversary's mix may rest on two regions; the others still tell emitters apart.
    rating = game.payoff @ game.opponent_weights + game.payoff.mean(axis=1)
    others = rng.permutation(np.flatnonzero(idle & (game.weights == 0)))
    others = others[np.argsort(-rating[others], kind="stable")]
    return np.append(drawn, others[: count - len(drawn)])
