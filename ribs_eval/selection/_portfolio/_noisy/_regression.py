"""Predicts a solution's results from those of its neighbours."""

import numpy as np

from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._source import Rows

from ._candidates import Candidates
from ._tuning import KERNEL_LENGTH, LEAST_SIGNAL

# The objective has one regression, and the measures share another.
OBJECTIVE, MEASURES = slice(0, 1), slice(1, None)


def nearest(
    table: Candidates, points: Floats, known: Rows, count: int, own: Rows | None = None
) -> Rows:
    """Returns the ``count`` known rows nearest to each point, but not its ``own``."""
    centre = points.mean(axis=0)
    points, others = (
        (each - centre).astype(np.float32) for each in [points, table["point"][known]]
    )
    distances = np.square(others).sum(axis=1) - 2 * points @ others.T
    if own is not None:
        distances[own[:, None] == known] = np.inf
    return known[np.argpartition(distances, count - 1, axis=1)[:, :count]]


def predict(
    table: Candidates, points: Floats, near: Rows, groups: list[slice]
) -> tuple[Floats, Floats]:
    """Returns predictions and their variances, which are infinite outside ``groups``.

    Args:
        table: Has the neighbours' results.
        points: ``(points, parameters)``.
        near: ``(points, neighbours)`` rows of the table.
        groups: The columns to predict.
    """
    kernel = correlations(table["point"][near] - points[:, None])
    values = table.means.mean[near]
    noise = table["noise"][near] / table.means.count[near, None]
    mean = np.zeros((len(points), values.shape[2]))
    variance = np.full_like(mean, np.inf)
    for columns in groups:
        mean[:, columns], variance[:, columns] = kriging(
            *kernel, values[..., columns], noise[..., columns]
        )
    return mean, variance


def correlations(offsets: Floats) -> tuple[Floats, Floats]:
    """Returns a Matérn 3/2 kernel among the neighbours, and from them to the point.

    Args:
        offsets: ``(points, neighbours, parameters)`` from each point to its neighbours.
    """
    products = offsets @ offsets.transpose(0, 2, 1)
    squares = np.diagonal(products, axis1=1, axis2=2)
    between = np.maximum(squares[:, :, None] + squares[:, None] - 2 * products, 0.0)
    unit = KERNEL_LENGTH**2 / 3 * squares.max(axis=1, keepdims=True)
    unit = np.where(unit > 0, unit, 1.0)
    among, towards = np.sqrt(between / unit[..., None]), np.sqrt(squares / unit)
    return (1 + among) * np.exp(-among), (1 + towards) * np.exp(-towards)


def kriging(
    among: Floats, towards: Floats, values: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """Returns ``(points, columns)`` predictions and their variances.

    This is a Gaussian process with an unknown constant mean, fitted around each point.
    The columns share their weights.

    Args:
        among: ``(points, neighbours, neighbours)`` correlations.
        towards: ``(points, neighbours)`` correlations.
        values: ``(points, neighbours, columns)`` the neighbours' mean results.
        noise: The variances of those means.
    """
    total = values.var(axis=1)
    signal = np.maximum(total - noise.mean(axis=1), LEAST_SIGNAL * total)
    # Strongly correlated neighbours show only a part of the process's variance.
    amplitude = signal / np.maximum(1 - among.mean(axis=(1, 2)), 1e-6)[:, None]
    ratios = noise / np.where(amplitude > 0, amplitude, np.inf)[:, None]
    matrix = among + (ratios.mean(axis=2) + 1e-6)[..., None] * np.eye(among.shape[1])
    sides = np.stack([towards, np.ones_like(towards)], axis=2)
    weights, even = np.linalg.solve(matrix, sides).transpose(2, 0, 1)
    missing = (1 - weights.sum(axis=1)) / even.sum(axis=1)
    unexplained = 1 - (weights * towards).sum(axis=1) + missing**2 * even.sum(axis=1)
    weights += missing[:, None] * even
    means = np.einsum("pn,pnc->pc", weights, values)
    return means, amplitude * np.maximum(unexplained, 0.0)[:, None]
