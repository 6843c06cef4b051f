"""The domains on which the portfolio is measured, each with its budget."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.common.cells import with_stored_centroids
from benchmarks.common.harness import SEEDS
from benchmarks.common.valley import VALLEY
from ribs_eval import study


class Problem(NamedTuple):
    make: Callable[[], study.Domain]
    evaluations: int = 270_000
    batch_size: int = 540
    seeds: range = SEEDS


def many_measures(count):
    return with_stored_centroids(study.sphere(measures=count), 10_000)


def rotated_sphere():
    sphere = study.sphere()
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 100)))[0]
    return dataclasses.replace(
        sphere, evaluate=lambda x: sphere.evaluate(x @ rotation), jacobian=None
    )


MANY = "sphere, 10 measures"
SUITE = {
    "sphere": Problem(study.sphere),
    "rastrigin": Problem(study.rastrigin),
    "plateau": Problem(study.plateau),
    "arm": Problem(study.arm),
    "valley": Problem(lambda: VALLEY),
    "maze": Problem(study.maze, 54_000),
    "half_cheetah": Problem(
        partial(study.half_cheetah, steps=50), 3240, 108, SEEDS[:3]
    ),
    MANY: Problem(partial(many_measures, 10), 108_000),
}
PROBLEMS = SUITE | {"rotated sphere": Problem(rotated_sphere)}
