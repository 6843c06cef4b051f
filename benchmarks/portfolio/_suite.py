"""The domains on which the portfolio is measured, each with its budget."""

import dataclasses
from typing import NamedTuple

import numpy as np

from benchmarks.common.publish import RUNS
from benchmarks.common.valley import VALLEY
from ribs_eval import study

SHORT, FULL = 540_000, 5_400_000
_ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 100)))[0]
_SPHERE = study.sphere()


def _rotated(x):
    return _SPHERE.evaluate(x @ _ROTATION)


ROTATED = dataclasses.replace(_SPHERE, evaluate=_rotated, jacobian=None)


def sphere_10():
    """Returns the sphere with 10 measures. Its cells take minutes, so they are kept."""
    path = RUNS / "centroids_10.npy"
    if not path.exists():
        RUNS.mkdir(exist_ok=True)
        np.save(path, study.sphere(measures=10).archive().centroids)
    return study.sphere(measures=10, centroids=np.load(path))


class Group(NamedTuple):
    """Domains that share a folder and a budget."""

    folder: str
    domains: dict
    evaluations: int = SHORT
    batch_size: int = 540
    seeds: range = range(100, 103)
    reevaluations: int = 0


def groups():
    functions = {
        name: study.DOMAINS[name] for name in ["sphere", "rastrigin", "plateau", "arm"]
    }
    return [
        Group("portfolio", functions | {"valley": VALLEY}),
        Group("portfolio_maze", {"maze": study.maze()}, 108_000),
        Group(
            "portfolio_cheetah",
            {"half_cheetah": study.half_cheetah(steps=50)},
            5400,
            108,
        ),
        Group(
            "portfolio_lander",
            {"lunar_lander": study.lunar_lander()},
            3240,
            108,
            reevaluations=4,
        ),
        Group(
            "portfolio_10", {"sphere, 10 measures": sphere_10()}, seeds=range(100, 101)
        ),
    ]
