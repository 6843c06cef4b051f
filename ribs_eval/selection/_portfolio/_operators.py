"""The built-in variation operators, each with a step size learned from its gains."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from ribs_eval.selection._geometry import Floats

from ._parameters import ParameterSpace
from ._source import Context, Outcome, Rows, Solutions, Source, Tickets
from ._tuning import (
    LARGEST_DEVIATION,
    LINE_SIGMA,
    SPARSE_PARAMETERS,
    STEP_EVIDENCE,
    STEP_LIMITS,
    STEP_RATE,
    STEP_RETURN,
    STEP_SPREAD,
    WIDE_SPREAD,
    WIDE_STEP,
)

# An offspring is parent + mix × (mate - parent) + mask × noise. An operator gives the
# mix and the mask, for a count of offspring and a number of parameters.
Pattern: TypeAlias = Callable[[int, int, Generator], tuple[Any, Any]]


def _gaussian(count: int, size: int, rng: Generator) -> tuple[Any, Any]:
    return 0.0, 1.0


def _sparse(count: int, size: int, rng: Generator) -> tuple[Any, Any]:
    changed = rng.random((count, size)) < min((SPARSE_PARAMETERS - 1) / size, 0.25)
    changed[np.arange(count), rng.integers(size, size=count)] = True
    return 0.0, changed


def _line(count: int, size: int, rng: Generator) -> tuple[Any, Any]:
    return rng.normal(0, LINE_SIGMA, (count, 1)), 1.0


def _away(count: int, size: int, rng: Generator) -> tuple[Any, Any]:
    return -np.abs(rng.normal(0, LINE_SIGMA, (count, 1))), 1.0


def _uniform(count: int, size: int, rng: Generator) -> tuple[Any, Any]:
    return rng.random((count, size)) < rng.uniform(0, 0.5, (count, 1)), 1.0


def _two_point(count: int, size: int, rng: Generator) -> tuple[Any, Any]:
    first, length = rng.integers(size, size=(2, count, 1))
    return (np.arange(size) - first) % size <= length // 2, 1.0


class Operator(NamedTuple):
    """A way to make an offspring.

    Attributes:
        pattern: Gives the mix and the mask.
        step: The noise to begin with, in units of the parameters' steps.
        recent_parents: The share of parents that are recent elites, not uniform draws.
        recent_mates: The same for mates.
    """

    pattern: Pattern
    step: float
    recent_parents: float
    recent_mates: float


OPERATORS = {
    "Gaussian": Operator(_gaussian, 0.5, 1, 0),
    "sparse Gaussian": Operator(_sparse, 4, 1, 0),
    "Iso+LineDD": Operator(_line, 0.1, 0, 0.5),
    "Iso+LineDD from recent elites": Operator(_line, 0.1, 1, 0),
    "extrapolation": Operator(_away, 0.1, 1, 0.4),
    "uniform crossover": Operator(_uniform, 0.05, 1, 0.4),
    "two-point crossover": Operator(_two_point, 0.05, 1, 0.4),
}


def offspring(
    pattern: Pattern,
    parents: Floats,
    mates: Floats,
    steps: Floats,
    space: ParameterSpace,
    rng: Generator,
) -> Floats:
    """Returns a point for each parent, with noise of ``(count, parameters)`` steps."""
    mix, mask = pattern(len(parents), parents.shape[1], rng)
    noise = mask * steps * rng.standard_normal(parents.shape)
    points = parents + mix * (mates - parents) + noise
    if space.whole.any():
        crossing, chance, level = rng.random((3, *parents.shape))
        # Rounded at random, so that steps below a half still move some.
        points = np.where(space.whole & ~space.log, np.floor(points + chance), points)
        # A category has no neighbours: its noise is the chance of any other one.
        kept = np.where(crossing < mix, mates, parents)
        first = np.where(space.category, space.lower_bounds, 0)
        levels = np.where(space.category, space.upper_bounds - first + 1, 1)
        other = first + (kept - first + np.ceil(level * (levels - 1))) % levels
        drawn = np.where(chance < np.abs(noise), other, kept)
        points = np.where(space.category, drawn, points)
    return points


class BuiltInOperator(Source):
    """One of ``OPERATORS``. A ticket is the log of a step over the usual one."""

    def __init__(self, name: str, context: Context, log_factor: float = 0.0) -> None:
        self._name = name
        self._context = context
        self._log_factor = log_factor

    @property
    def steps(self) -> Floats:
        """``(parameters,)`` the parameters' steps, times the factor learned so far."""
        return self._context.parameters.steps * np.exp(self._log_factor)

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns offspring with noise of many sizes around its own."""
        space, rng = self._context.parameters, self._context.rng
        pattern, step, *recent = OPERATORS[self._name]
        parents, mates = map(space.encode, self._context.parents.pairs(count, *recent))
        deviations = rng.normal(0, STEP_SPREAD, count)
        deviations = deviations.clip(-LARGEST_DEVIATION, LARGEST_DEVIATION)
        steps = step * np.exp(deviations[:, None]) * self.steps
        points = offspring(pattern, parents, mates, steps, space, rng)
        return space.decode(points), deviations

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Moves the step size towards those of the offspring that gained."""
        factor, gains = self._log_factor, outcome.gains[rows]
        if gains.any():
            gains = gains / np.abs(gains).max()
            # The mean deviation is of total² / squares gains in effect.
            total, squares = np.abs(gains).sum(), gains @ gains
            doubt = total**2 + STEP_EVIDENCE * squares
            factor += STEP_RATE * float(gains @ tickets) * total / doubt
        factor *= (1 - STEP_RETURN) ** outcome.rounds
        self._log_factor = min(max(factor, STEP_LIMITS[0]), STEP_LIMITS[1])


def around_origins(context: Context, scales: Floats) -> Solutions:
    """Returns a mutant of a first solution for each multiple of the steps."""
    space, rng, origins = context.parameters, context.rng, context.parents.origins
    points = space.encode(origins[rng.integers(len(origins), size=len(scales))])
    steps = scales[:, None] * space.steps
    return space.decode(offspring(_gaussian, points, points, steps, space, rng))


class WideGaussian(BuiltInOperator):
    """Samples widely around the first solutions, where there are no bounds to fill."""

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns samples of nearly one width, as a far wider one would score badly."""
        deviations = self._context.rng.uniform(-1, 1, count)
        scales = WIDE_STEP * np.exp(self._log_factor + WIDE_SPREAD * deviations)
        return around_origins(self._context, scales), deviations
