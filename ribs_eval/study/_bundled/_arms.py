"""Two arms from the literature, with joints in [0, 1]: a small and a noisy one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ribs_eval._stored import stored_as
from ribs_eval.study._domain import Domain

_Pair = tuple[np.ndarray, np.ndarray]
_TIP = ["x of the tip", "y of the tip"]


def _tip(turns: np.ndarray) -> np.ndarray:
    """Returns the tip of an arm of length 1/2 whose base is at (1/2, 1/2)."""
    angles = np.cumsum(turns, axis=1)
    reach = [np.cos(angles).mean(axis=1), np.sin(angles).mean(axis=1)]
    return 0.5 + np.column_stack(reach) / 2


@stored_as("evaluate_small_arm")
def _small(x: np.ndarray) -> _Pair:
    return 1 - np.std(x, axis=1), _tip(2 * np.pi * x)


def exact_noisy_arm(x: np.ndarray) -> _Pair:
    """Returns the objectives and measures of :func:`noisy_arm` without the noise."""
    return -np.std(x, axis=1), _tip(2 * np.pi * x - np.pi)


@stored_as("evaluate_noisy_arm")
def _noisy(
    x: np.ndarray, seeds: Sequence[int], objective_noise: float, measure_noise: float
) -> _Pair:
    objective, measures = exact_noisy_arm(x)
    draws = [np.random.default_rng(seed).standard_normal(3) for seed in seeds]
    noise = np.reshape(draws, (-1, 3)) * [objective_noise, measure_noise, measure_noise]
    return objective + noise[:, 0], measures + noise[:, 1:]


def small_arm(dims: Sequence[int] = (25, 25)) -> Domain:
    """Returns the arm on which BOP-Elites is measured, for about 1,000 evaluations.

    A solution x is four joints in [0, 1], each of which turns by 2πx. The objective is
    1 − std(x), and the measures are the tip, scaled to the unit square.

    Args:
        dims: Cells along the two coordinates of the tip.

    Example:
        >>> small_arm().evaluate(np.zeros((1, 4)))
        (array([1.]), array([[1. , 0.5]]))
    """
    return Domain(
        _small,
        solution_dim=4,
        lower_bounds=0,
        upper_bounds=1,
        ranges=[(0, 1)] * 2,
        dims=dims,
        measure_names=_TIP,
    )


def noisy_arm(
    dims: Sequence[int] = (32, 32),
    *,
    objective_noise: float = 0.01,
    measure_noise: float = 0.01,
) -> Domain:
    """Returns the arm of the papers on uncertain QD, whose results have Gaussian noise.

    A solution x is eight joints in [0, 1], each of which turns by 2πx − π. The
    objective is −std(x), with a QD score offset of −0.5. The measures are the tip,
    scaled to the unit square.

    Args:
        dims: Cells along the two coordinates of the tip.
        objective_noise: The standard deviation of the noise on the objective.
        measure_noise: That of the noise on each measure.

    Raises:
        ValueError: A standard deviation is negative or not finite.

    Example:
        >>> _, measures = noisy_arm().evaluate(np.full((2, 8), 0.5), seeds=[1, 2])
        >>> measures.round(1).tolist(), bool(measures[0, 0] == measures[1, 0])
        ([[1.0, 0.5], [1.0, 0.5]], False)
    """
    noise = {"objective_noise": objective_noise, "measure_noise": measure_noise}
    for name, deviation in noise.items():
        if not 0 <= deviation < np.inf:
            raise ValueError(f"{name} must be a number from 0, not {deviation!r}.")
    return Domain(
        partial(_noisy, objective_noise=objective_noise, measure_noise=measure_noise),
        solution_dim=8,
        lower_bounds=0,
        upper_bounds=1,
        ranges=[(0, 1)] * 2,
        dims=dims,
        measure_names=_TIP,
        stochastic=True,
        qd_score_offset=-0.5,
    )
