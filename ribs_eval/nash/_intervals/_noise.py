"""Draws what could be true, given estimates and their noise."""

import numpy as np

from ribs_eval.nash._game import Floats
from ribs_eval.nash._inputs._cells import Cells

# A cell's variance leans on its column's as on this many further runs. Two runs that
# agree by luck would otherwise pass for an exact score.
_BORROWED_RUNS = 2
_SIZES = np.linspace(0, 1, 40)


class CellNoise:
    """The noise in the means of a table's cells.

    A cell with one run takes its column's spread. One whose runs all agree is exact.

    Attributes:
        variances: (m, n) squared standard errors, infinite for cells without runs.
    """

    def __init__(self, cells: Cells) -> None:
        runs, own = cells.totals(), cells.variances()
        freedom = np.maximum(runs - 1, 0)
        pooled = (own * freedom).sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
        self._freedom = freedom + _BORROWED_RUNS
        spread = (own * freedom + pooled * _BORROWED_RUNS) / self._freedom
        spread[(own == 0) & (runs > 1)] = 0.0
        self._errors = np.sqrt(spread / np.maximum(runs, 1))
        self.variances = np.where(runs > 0, self._errors**2, np.inf)

    def draw(self, rng: np.random.Generator) -> Floats:
        """Returns an error for each mean, from Student's t distribution."""
        return self._errors * rng.standard_t(self._freedom)


def draw_effects(
    estimates: Floats, variances: Floats, rng: np.random.Generator, widen: float = 1.0
) -> tuple[Floats, Floats]:
    """Draws effects that scatter about 0, and the variance with which they do.

    The effects are Gaussian, and their size has a half-Cauchy prior on the scale of the
    noise. So estimates that differ little more than noise would make them are pulled
    together; less so if ``widen`` multiplies that size. A variance may be 0, or
    infinite for an effect without an estimate. Leading axes that only ``estimates``
    has hold separate tables.
    """
    known = np.isfinite(variances)
    squares, noise = estimates[..., known] ** 2, variances[known]
    largest = squares.max(initial=0.0) + noise.max(initial=0.0)
    if largest == 0:
        return np.zeros_like(estimates), np.zeros(1)
    typical = max(float(np.sort(noise)[len(noise) // 2]), 1e-12 * largest)
    sizes = typical / 1000 * (10_000 * largest / typical) ** _SIZES
    totals = sizes[:, None] + noise
    odds = np.log(sizes) / 2 - np.log(sizes + typical)
    odds = odds - (np.log(totals).sum(axis=1) + squares @ (1 / totals).T) / 2
    size = widen**2 * sizes[(odds + rng.gumbel(size=odds.shape)).argmax(axis=-1)]
    size = np.expand_dims(size, tuple(range(-variances.ndim, 0)))
    trust = size / (size + variances)
    errors = np.sqrt(size * (1 - trust)) * rng.normal(size=estimates.shape)
    return trust * estimates + errors, size
