"""Steer a run: choose emitters and parents from the equilibrium of a game."""

from ribs_eval.selection._archive import NashArchive
from ribs_eval.selection._game import Game
from ribs_eval.selection._pair import agents_and_tasks
from ribs_eval.selection._scheduler import NashScheduler

__all__ = ["Game", "NashArchive", "NashScheduler", "agents_and_tasks"]
