"""Makes the offspring that the model screens."""

import numpy as np
from numpy.random import Generator

from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._operators import OPERATORS, offspring
from ribs_eval.selection._portfolio._parameters import ParameterSpace

from ._model import Fit
from ._tuning import (
    ASCENT_STEPS,
    GRADIENT_ERRORS,
    GRADIENT_SHARE,
    MEASURE_STEPS,
    MUTATION_STEPS,
)

# The portfolio's operators that take part, with their noise relative to each other.
_NOISE = {
    "Gaussian": 1.0,
    "sparse Gaussian": 3.0,
    "Iso+LineDD": 0.1,
    "extrapolation": 0.1,
    "uniform crossover": 0.05,
}


def log_uniform(ends: tuple[float, float], count: int, rng: Generator) -> Floats:
    """Returns a column of numbers between the ends."""
    low, high = np.log(ends)
    return np.exp(rng.uniform(low, high, (count, 1)))


def _lengths(vectors: Floats) -> Floats:
    return np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-100


def gradient_steps(jacobian: Floats, reach: float, rng: Generator) -> Floats:
    """Returns steps that move the measures at random, and raise the objective.

    The move is the shortest that does so in a linear model. The ascent is along the
    part of the objective's gradient that leaves the measures alone.

    Args:
        jacobian: ``(n, 1 + measures, parameters)``, for measures in the unit box.
        reach: The greatest length of either part.
        rng: The generator.
    """
    gradient, slopes = jacobian[:, 0], jacobian[:, 1:]
    gradient = gradient / _lengths(gradient)
    count, measures, _ = slopes.shape
    gram = slopes @ slopes.swapaxes(1, 2)
    damping = 1e-3 * np.einsum("nii->n", gram) / measures + 1e-30
    gram += damping[:, None, None] * np.eye(measures)
    shift = rng.standard_normal((count, measures))
    shift *= log_uniform(MEASURE_STEPS, count, rng)
    changes = np.dstack([shift, slopes @ gradient[..., None]])
    move, drift = (slopes.swapaxes(1, 2) @ np.linalg.solve(gram, changes)).T
    move, ascent = move.T, gradient - drift.T
    move *= np.minimum(reach / _lengths(move), 1)
    ascent *= reach * log_uniform(ASCENT_STEPS, count, rng) / _lengths(ascent)
    return move + ascent


def candidates(
    parents: Floats,
    elites: Floats,
    count: int,
    fit: Fit,
    measure_size: Floats,
    space: ParameterSpace,
    rng: Generator,
) -> Floats:
    """Returns about ``count`` offspring of ``parents``, whose mates are ``elites``."""
    share = np.interp(fit.error, GRADIENT_ERRORS, [GRADIENT_SHARE, 0])
    guided = 0 if space.category.all() else int(share * count)
    each, parts = (count - guided) // len(_NOISE), []
    for name, noise in _NOISE.items():
        chosen, mates = rng.choice(parents, each), rng.choice(elites, each)
        factors = noise * log_uniform(MUTATION_STEPS, each, rng)
        steps = factors * fit.steps * np.where(space.category, 1, fit.spread)
        parts.append(
            offspring(OPERATORS[name].pattern, chosen, mates, steps, space, rng)
        )
    if guided:
        # Gradients are dear, so each serves several steps.
        starts = parents[rng.permutation(len(parents))[: guided // 3 + 1]]
        jacobian = fit.jacobian(starts) / np.r_[1, measure_size][:, None]
        # A parameter that the objective presses against its bound stays there.
        pressed = np.where(
            jacobian[:, 0] < 0, starts <= space.low, starts >= space.high
        )
        jacobian *= ~pressed[:, None]
        rows = np.arange(guided) % len(starts)
        reach = fit.spread * np.sqrt(len(fit.steps))
        parts.append(
            starts[rows] + fit.steps * gradient_steps(jacobian[rows], reach, rng)
        )
    return np.vstack(parts)
