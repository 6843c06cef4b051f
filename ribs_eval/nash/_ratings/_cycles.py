"""Finds the strongest cycles in a table of payoffs."""

import numpy as np

from ribs_eval.nash._game import Floats

# Past this many agents, finding all the cycles takes far longer than finding a few.
_LARGE = 300


def strongest_cycles(odds: Floats, cycles: int) -> tuple[Floats, Floats]:
    """Returns (n, cycles) x, y with ``x @ y.T - y @ x.T`` nearest the cyclic part."""
    means = odds.mean(axis=1)
    cyclic = 1j * (odds - means[:, None] + means)
    if len(odds) > max(_LARGE, 20 * cycles) and cyclic.any():
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).normal(size=len(odds))
        strengths, vectors = eigsh(cyclic, cycles, which="LA", v0=start, tol=1e-8)
    else:
        strengths, vectors = np.linalg.eigh(cyclic)
    strongest = np.argsort(strengths, kind="stable")[::-1][:cycles]
    strengths, vectors = strengths[strongest], vectors[:, strongest]
    # Any rotation of a cycle's plane fits; put its farthest agent on the x axis.
    farthest = vectors[np.abs(vectors).round(6).argmax(axis=0), np.arange(cycles)]
    points = vectors * np.exp(-1j * np.angle(farthest)) * np.sqrt(2 * np.abs(strengths))
    return points.real, -points.imag
