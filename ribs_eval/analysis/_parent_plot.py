"""Shows where in measure space a parent selector draws."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

# The marker area, in square points, of an elite that got every draw.
_WHOLE = 3000.0


def plot_parents(archive: Any, ax: Axes, *, measures: tuple[int, int] = (0, 1)) -> Axes:
    """Circles the favoured parents; each circle's area is that elite's chance.

    Elites with no more than an even chance get no circle. Draw a heatmap of the
    archive on the same Axes first to see the circles in their place.

    Args:
        archive: A ``NashArchive``.
        ax: Where to draw.
        measures: Which measures go on the x and y axes. An archive with one measure
            has the objective on the y axis.

    Returns:
        ``ax``.

    Raises:
        TypeError: The archive does not select parents.
        ValueError: The archive has no such measure.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from ribs.archives import GridArchive
        >>> import ribs_eval
        >>> grid = GridArchive(solution_dim=2, dims=[20, 20], ranges=[(-3, 3)] * 2)
        >>> archive = ribs_eval.NashArchive(grid, seed=0)
        >>> points = np.random.default_rng(0).normal(size=(200, 2))
        >>> _ = archive.add(points, np.ones(200), points)
        >>> ax = plot_parents(archive, Figure().subplots())
    """
    chance = getattr(archive, "probabilities", None)
    if chance is None or not hasattr(archive, "sample_elites"):
        raise TypeError(
            f"plot_parents needs a NashArchive, not a {type(archive).__name__}."
        )
    places = archive.data(["measures", "objective"], "tuple")
    points = np.column_stack(places)
    shown = max(archive.measure_dim, 2)
    if len(measures) != 2 or not all(0 <= m < shown for m in measures):
        raise ValueError(
            f"measures must be two numbers from 0 to {shown - 1}, not {measures}."
        )
    favoured = chance * len(chance) > 1 + 1e-9
    x, y = points[favoured][:, list(measures)].T
    ax.scatter(
        x,
        y,
        s=_WHOLE * chance[favoured],
        facecolors="none",
        edgecolors="tab:cyan",
        linewidths=1.5,
        label="Parents",
        zorder=3,
    )
    return ax
