"""Steer a run: choose emitters and parents from the equilibrium of a game."""

from ._emitters._scheduler import NashScheduler
from ._game import Game
from ._parents._archive import NashArchive
from ._portfolio._build import nash_portfolio
from ._portfolio._ranker import SmoothImprovementRanker
from ._self_play._emitter import AntitheticEmitter
from ._self_play._progress import SelfPlayProgress
from ._self_play._two_archives import agents_and_tasks, two_populations

__all__ = [
    "AntitheticEmitter",
    "Game",
    "NashArchive",
    "NashScheduler",
    "SelfPlayProgress",
    "SmoothImprovementRanker",
    "agents_and_tasks",
    "nash_portfolio",
    "two_populations",
]
