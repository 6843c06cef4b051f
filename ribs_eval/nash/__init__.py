"""Game maths: the max-entropy equilibrium, Nash averaging, Elo and mElo."""

from ._agent_vs_agent import agent_vs_agent
from ._agent_vs_task import agent_vs_task
from ._decomposition import Decomposition
from ._elo import MElo, elo, melo
from ._game import Equilibrium, SolverError
from ._results import AgentRatings, Ratings, TaskRatings
from ._solver import maxent_nash

__all__ = [
    "AgentRatings",
    "Decomposition",
    "Equilibrium",
    "MElo",
    "Ratings",
    "SolverError",
    "TaskRatings",
    "agent_vs_agent",
    "agent_vs_task",
    "elo",
    "maxent_nash",
    "melo",
]
