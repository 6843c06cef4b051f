"""Agents aim a cannon; a task is a distance and a wind. Some are out of reach."""

import numpy as np
from ribs.archives import GridArchive

AGENT_DIM = 10
NEAREST, FARTHEST, WIND = 0.1, 1.4, 0.15
# Tasks are points of [-1, 1] x [-1, 1]. An agent's measures are its aim at these two.
_REFERENCE = np.array([[-0.8, 0.0], [0.3, 0.0]])


def _conditions(tasks):
    distance = NEAREST + (FARTHEST - NEAREST) * (tasks[:, 0] + 1) / 2
    return distance, WIND * tasks[:, 1]


def aim(agents, tasks):
    """Returns the elevation, which is a cubic in the task, in radians."""
    x, y = tasks.T
    terms = np.array([x**i * y**j for i in range(4) for j in range(4 - i)])
    return np.clip(np.pi / 8 + agents @ terms, 0, np.pi / 2)


def play(agents, tasks):
    """Returns 1 for a hit, less by a factor of e for each 0.1 that the shot is off."""
    distance, wind = _conditions(tasks)
    angle = aim(agents, tasks)
    landing = np.sin(2 * angle) + 2 * wind * np.sin(angle) ** 2
    return np.exp(-np.abs(landing - distance) / 0.1)


def reachable(tasks):
    distance, wind = _conditions(tasks)
    return distance <= wind + np.hypot(1, wind)


def measures(agents):
    return aim(agents, _REFERENCE)


def random_tasks(rng, count):
    return rng.uniform(-1, 1, (count, 2))


def agent_grid(seed):
    return GridArchive(
        solution_dim=AGENT_DIM, dims=[10, 10], ranges=[(0, 0.4), (0.3, 0.9)], seed=seed
    )


def task_grid(seed):
    return GridArchive(solution_dim=2, dims=[10, 10], ranges=[(-1, 1)] * 2, seed=seed)
