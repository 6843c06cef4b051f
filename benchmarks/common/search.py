"""One search in a plain loop, and the figures that the benchmarks keep of it."""

import contextlib

import numpy as np

from ribs_eval import study

POINTS = 20


@contextlib.contextmanager
def evaluation(domain, seed):
    """Yields a function from solutions to their objectives and measures."""
    rng = np.random.default_rng(study.spawn_seeds(seed, 1, "episodes")[0])

    def evaluate(solutions):
        seeds = [rng.integers(2**31, size=len(solutions)).tolist()] * domain.stochastic
        return domain.evaluate(solutions, *seeds)[:2]

    managed = isinstance(domain.evaluate, contextlib.AbstractContextManager)
    with domain.evaluate if managed else contextlib.nullcontext():
        yield evaluate


def qd_score(archive):
    """Returns the QD score per cell."""
    return float(archive.stats.qd_score) / int(archive.cells)


def iterations(domain, scheduler, evaluations, seed):
    """Runs a search, and yields the count of evaluations after each iteration."""
    done = 0
    with evaluation(domain, seed) as evaluate:
        while done < evaluations:
            solutions = scheduler.ask()
            scheduler.tell(*evaluate(solutions))
            done += len(solutions)
            yield done


def summary(counts, scores, evaluations):
    """Returns the figures of a curve, cut at the budget.

    They are ``auc``, the QD score AUC per evaluation and cell; the last ``qd_score``
    per cell; and ``curve``, that score at ``POINTS`` even steps up to the budget.
    """
    counts = np.minimum([0, *counts], evaluations)
    steps = np.linspace(0, evaluations, POINTS + 1)[1:]
    return {
        "auc": float(np.diff(counts) @ scores / evaluations),
        "qd_score": scores[-1],
        "curve": [float(f"{y:.5g}") for y in np.interp(steps, counts, [0, *scores])],
    }


def search(domain, scheduler, evaluations, seed):
    """Runs a search, and returns its :func:`summary` and final ``coverage``."""
    archive, counts, scores = scheduler.result_archive, [], []
    for done in iterations(domain, scheduler, evaluations, seed):
        counts.append(done)
        scores.append(qd_score(archive))
    coverage = float(archive.stats.coverage)
    return summary(counts, scores, evaluations) | {"coverage": coverage}
