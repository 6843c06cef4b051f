"""Problems with 200 to 2,000 evaluations."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ribs_eval import study


@dataclass(frozen=True)
class Problem:
    """A domain with its budget. One without bounds starts from its x0 and sigma."""

    domain: study.Domain
    budget: int
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    kinds: list[str] | None = None
    fails: bool = False
    dear: bool = False  # Its evaluations take most of a run's time.

    def evaluator(self, seed) -> Callable:
        """Returns the function of solutions alone, with any noise seeded."""
        if not self.domain.stochastic:
            return lambda x: self.domain.evaluate(x)[:2]
        rng = np.random.default_rng(seed)
        return lambda x: self.domain.evaluate(
            x, rng.integers(2**31, size=len(x)).tolist()
        )[:2]


def _boxed(evaluate, low, high, ranges, dims, budget, **options):
    cells = {"dims": dims} if np.ndim(dims) else {"centroids": dims}
    domain = study.Domain(evaluate, solution_dim=len(low), ranges=ranges, **cells)
    return Problem(
        domain, budget, np.array(low, float), np.array(high, float), **options
    )


def _arm(x):
    """The arm of the BOP-Elites paper, with any number of joints."""
    angles = np.cumsum(2 * np.pi * x - np.pi, axis=1)
    tip = np.column_stack([np.sin(angles).sum(axis=1), np.cos(angles).sum(axis=1)])
    return 1 - x.std(axis=1), tip / (2 * x.shape[1]) + 0.5


def _cantilever(x):
    """A steel beam of five 1 m steps, each with a width and a height in cm.

    It carries 50 kN at its tip, and fails if a step's stress passes 140 MPa or its
    height is over 20 times its width. The objective is the share of steel saved. The
    measures are the tip's deflection in cm, and the centre of mass along the beam.
    """
    width, height = x[:, :5], x[:, 5:]
    reach = 100.0 * np.arange(5, 0, -1)
    stress = 6 * 5e4 * reach / (width * height**2)
    bending = (reach**3 - (reach - 100) ** 3) / (width * height**3 / 12)
    deflection = 5e4 * bending.sum(axis=1) / (3 * 2e7)
    area = width * height
    centre = area @ np.linspace(0.1, 0.9, 5) / area.sum(axis=1)
    failed = ((stress > 14_000) | (height > 20 * width)).any(axis=1)
    saved = 100 * (1 - area.mean(axis=1) / (6 * 70))
    return np.where(failed, np.nan, saved), np.column_stack([deflection, centre])


@functools.cache
def _digits():
    from sklearn.datasets import load_digits
    from sklearn.decomposition import PCA

    images, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))[:550]
    return PCA(40, svd_solver="full").fit_transform(images[order] / 16), labels[order]


def _support_vectors(x):
    """A support vector classifier of digits, trained on 250 images and tested on 300.

    The parameters are C, gamma, coef0, the kernel, its degree, the number of principal
    components, and how far these are whitened. The objective is the accuracy. The
    measures are the share of images kept as support vectors, and the components.
    """
    from sklearn.svm import SVC

    images, labels = _digits()
    results = []
    for c, gamma, coef0, kernel, degree, components, whitening in x:
        inputs = (images / images.std(axis=0) ** whitening)[:, : int(components)]
        model = SVC(
            C=c,
            gamma=gamma,
            coef0=coef0,
            kernel=["rbf", "poly", "sigmoid"][int(kernel)],
            degree=int(degree),
            max_iter=20_000,
        ).fit(inputs[:250], labels[:250])
        accuracy = np.mean(model.predict(inputs[250:]) == labels[250:])
        results.append([100 * accuracy, len(model.support_) / 250, components])
    return np.array(results)[:, 0], np.array(results)[:, 1:]


def _in_box(domain, budget):
    edge = np.full(domain.solution_dim, 5.12)
    return Problem(domain, budget, -edge, edge)


_UNIT = [(0, 1)] * 2
PROBLEMS = {
    "arm_10x10": _boxed(_arm, [0] * 4, [1] * 4, _UNIT, (10, 10), 1000),
    "arm_25x25": _boxed(_arm, [0] * 4, [1] * 4, _UNIT, (25, 25), 1250),
    "cantilever": _boxed(
        _cantilever,
        [2.5] * 5 + [30] * 5,
        [6] * 5 + [70] * 5,
        [(0.6, 3), (0.35, 0.6)],
        (20, 20),
        800,
        fails=True,
    ),
    "rastrigin": _in_box(study.rastrigin(10, (25, 25)), 1500),
    "six_measures": _in_box(study.sphere(24, measures=6, centroids=500), 1000),
    "maze": Problem(study.maze((20, 20)), 1500),
    "support_vectors": _boxed(
        _support_vectors,
        [1e-2, 1e-3, 0, 0, 2, 2, 0],
        [1e3, 10, 2, 2, 5, 40, 1],
        [(0.3, 1), (2, 40)],
        (12, 12),
        200,
        kinds=["log", "log", "real", "category", "integer", "integer", "real"],
        dear=True,
    ),
    "half_cheetah": Problem(study.half_cheetah((10, 10), steps=100), 600, dear=True),
}
# No choice in the surrogate's design was made on these.
HELD_OUT = ["support_vectors", "half_cheetah"]
