"""Chooses the game that the options of a ``NashArchive`` ask for."""

from typing import Any

import numpy as np

from ribs_eval._pyribs import stores_elites
from ribs_eval._wrapper import unwrap
from ribs_eval.selection._elite_game import EliteGame
from ribs_eval.selection._self_play._head_to_head import HeadToHead
from ribs_eval.selection._self_play._payoff_cache import Play
from ribs_eval.selection._self_play._side import Side
from ribs_eval.selection._self_play._tasks import FixedTasks, Scores
from ribs_eval.selection._self_play._user_game import PlayOptions
from ribs_eval.selection._snapshot import require_numeric_elites

from ._default_game import DefaultGame


def require_elites(archive: Any) -> None:
    """Refuses an archive that has no elites to play."""
    if not stores_elites(archive):
        raise ValueError(
            f"{type(unwrap(archive)).__name__} holds no elites. Wrap an archive that "
            "does, such as a GridArchive."
        )


def game_for(
    archive: Any,
    payoff: Play | None,
    tie: float | None,
    scores: Scores | None,
    options: PlayOptions,
    rng: np.random.Generator,
) -> EliteGame:
    """Returns the user's game, or else the default one."""
    if payoff is not None and scores is not None:
        raise ValueError("Both payoff and scores are given. Choose one game.")
    if payoff is None and tie is not None:
        raise ValueError("tie is given without payoff, the only game that has ties.")
    if payoff is not None:
        require_elites(archive)
        return Side(HeadToHead(archive, payoff, tie, options))
    if scores is not None:
        require_elites(archive)
        return Side(FixedTasks(archive, scores, options))
    if options.memory:
        raise ValueError("noisy and memory need a game. Give payoff or scores too.")
    require_numeric_elites(
        archive, "Wrap a Grid, CVT, SlidingBoundaries, Proximity or DNS archive."
    )
    return DefaultGame(archive, options.rule, rng)
