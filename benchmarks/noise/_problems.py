"""Noisy problems, each with its budgets and the rivals' step sizes."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.common.cells import with_stored_centroids
from benchmarks.common.harness import SEEDS
from benchmarks.small_budgets import _problems as exact_problems
from ribs_eval import study
from ribs_eval.study._bundled._arms import exact_noisy_arm

BATCH = 108


class Problem(NamedTuple):
    """A domain, with how it is searched and scored.

    Attributes:
        steps: The rivals' settings of Iso+LineDD, as (iso_sigma, line_sigma).
        samples: ME-sampling's evaluations of each solution.
        budgets: A short and a long one. The short run is the start of the long.
        reevaluations: Of each elite, for the corrected score.
    """

    about: str
    make: Callable[[], study.Domain]
    steps: tuple = ((0.005, 0.05), (0.04, 0.2))
    samples: tuple = (8, 32)
    budgets: tuple = (10_800, 54_000)
    reevaluations: int = 64
    seeds: range = SEEDS
    held_out: bool = False


def noisy(domain, exact, *, objective=0.0, measures=0.0, parameters=0.0, slips=0.0):
    """Returns the domain with Gaussian noise, and a chance of losing 1 in objective."""

    def evaluate(x, seeds):
        # A generator for each solution would cost more than the searches do.
        rng = np.random.default_rng(seeds[0])
        if parameters:
            x = x + rng.normal(0, parameters, x.shape)
        value, place = exact(x)
        value = value + rng.normal(0, objective, len(x)) - (rng.random(len(x)) < slips)
        return value, place + rng.normal(0, measures, place.shape)

    offset = domain.qd_score_offset - slips
    return dataclasses.replace(
        domain, evaluate=evaluate, stochastic=True, qd_score_offset=offset
    )


def arm(**noise):
    domain = with_stored_centroids(study.noisy_arm(), 1024)
    return noisy(domain, exact_noisy_arm, **noise)


def sphere(**noise):
    domain = study.sphere(20, (30, 30))
    return noisy(domain, domain.evaluate, **noise)


def maze():
    domain = study.maze((25, 25))
    return noisy(domain, domain.evaluate, parameters=0.02)


def cantilever():
    """The beam of the small budgets, in the unit box. One that breaks scores 0."""
    beam = exact_problems.PROBLEMS["cantilever"]

    def exact(x):
        saved, measures = beam.domain.evaluate(beam.low + x * (beam.high - beam.low))
        return np.nan_to_num(saved), measures

    box = {"lower_bounds": 0, "upper_bounds": 1, "x0": 0.5, "sigma": 0.1}
    return noisy(dataclasses.replace(beam.domain, **box), exact, parameters=0.02)


PROBLEMS = {
    "arm_objective": Problem(
        "the arm, with noise of 0.1 on the objective", partial(arm, objective=0.1)
    ),
    "arm_measures": Problem(
        "the arm, with 0.01 on the measures", partial(arm, measures=0.01)
    ),
    "arm_both": Problem(
        "the arm, with 0.01 on both", partial(arm, objective=0.01, measures=0.01)
    ),
    "arm_two_modes": Problem(
        "the same, with a 15% chance of −1 on the objective",
        partial(arm, objective=0.01, measures=0.01, slips=0.15),
        held_out=True,
    ),
    "arm_parameters": Problem(
        "the arm, with 0.01 on each joint", partial(arm, parameters=0.01)
    ),
    "sphere": Problem(
        "20 parameters and 30 × 30 cells of width 3.4, with 5 on the objective and 2 "
        "on the measures",
        partial(sphere, objective=5, measures=2),
        steps=((0.5, 0.2), (1.0, 0.2)),
    ),
    "maze": Problem(
        "the bundled maze on 25 × 25 cells, with 0.02 on each weight of the controller",
        maze,
        steps=((0.2, 0.2), (0.5, 0.2)),
        budgets=(5400, 27_000),
        reevaluations=32,
    ),
    "cantilever": Problem(
        "a steel beam on 20 × 20 cells, with 2% of the range on each of its 10 sizes; "
        "it scores 0 if it breaks",
        cantilever,
        steps=((0.02, 0.2), (0.1, 0.2)),
        budgets=(2160, 10_800),
        held_out=True,
    ),
    "lunar_lander": Problem(
        "the bundled Box2D task on 10 × 10 cells, with a new terrain in each episode",
        partial(study.lunar_lander, (10, 10)),
        steps=((1.0, 0.2),),
        samples=(8,),
        budgets=(2160, 6480),
        reevaluations=8,
        seeds=SEEDS[:3],
    ),
}
WITHOUT_NOISE = {
    "exact_arm": Problem("the arm", arm, budgets=(27_000,), reevaluations=1),
    "exact_sphere": Problem("the sphere", sphere, budgets=(27_000,), reevaluations=1),
}
