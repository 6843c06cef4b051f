"""Draws score tables that could be the true one."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ribs_eval.nash._game import Floats
from ribs_eval.nash._inputs._scores import Scale, TaskRuns
from ribs_eval.nash._ratings._averaging import nash_averages
from ribs_eval.nash._solver._copies import distinct, exact_originals

from ._bounds import Rated
from ._noise import CellNoise, draw_effects

# The sampler starts from no effects, and forgets that within a few draws.
_WARM_UP = 20


def why_no_task_draws(runs: TaskRuns) -> str | None:
    """Says why a table cannot be resampled, if it cannot."""
    if runs.cells.totals().max() > 1:
        return None
    return (
        "Every cell has one run, so there is nothing to resample. Give records with "
        "the columns agent, task, seed and score."
    )


def task_draws(runs: TaskRuns, rng: np.random.Generator) -> list[Iterator[Rated]]:
    """Rates tables drawn around the observed one, and tables that are pooled."""
    # Agents or tasks that repeat another run for run stay copies in every table.
    cells = runs.cells.sorted()
    seen: dict[bytes, int] = {}
    split = np.split(cells.values + 0.0, cells.totals().cumsum().astype(int)[:-1])
    ids = np.array([seen.setdefault(run.tobytes(), len(seen)) for run in split], float)
    ids = ids.reshape(len(cells.rows), -1)
    rows, cols = exact_originals(ids), exact_originals(ids.T)
    cells = cells.subtable(distinct(rows), distinct(cols))
    expand = np.ix_(*(np.searchsorted(distinct(x), x) for x in (rows, cols)))
    means, noise = cells.means(), CellNoise(cells)

    def around() -> Iterator[Floats]:
        while True:
            yield means + noise.draw(rng)

    def rate(table: Floats) -> Rated:
        found = nash_averages(*runs.scale.apply(table[expand]))
        return Rated(found.ratings, found.row, found.col)

    pooled = _pooled(means, noise.variances, runs.scale.of(distinct(cols)), rng)
    return [map(rate, around()), map(rate, islice(pooled, _WARM_UP, None))]


def _pooled(
    means: Floats, variances: Floats, scale: Scale, rng: np.random.Generator
) -> Iterator[Floats]:
    """Gibbs-samples true means as an agent's, a task's and a cell's effect."""
    present = np.isfinite(variances)
    if scale.observed_range:
        # The tasks share no unit, so each is measured in its own noise.
        origin = np.nanmean(means, axis=0)
        unit = np.sqrt(np.mean(variances, axis=0, where=present))
    elif scale.bounds is None:
        origin, unit = np.zeros(len(scale.signs)), np.ones(len(scale.signs))
    else:
        origin, unit = scale.bounds.mean(axis=1), np.ptp(scale.bounds, axis=1)
    used = unit > 0
    unit, noisy = (scale.signs * unit)[used], (present & (variances > 0))[:, used]
    while not noisy.any():
        yield means
    scores = np.nan_to_num((means - origin)[:, used] / unit)
    scores -= scores.mean(where=present[:, used])
    variances = variances[:, used] / unit**2
    tasks, size = np.zeros(len(unit)), variances[noisy].mean()
    while True:
        weights = 1 / (variances + size)
        agents = _draw_rows(scores - tasks, weights, rng)[:, None]
        tasks = _draw_rows((scores - agents).T, weights.T, rng)
        rest = scores - agents - tasks
        own, size = draw_effects(rest, variances, rng)
        table = means.copy()
        table[:, used] += np.where(noisy, own - rest, 0.0) * unit
        yield table


def _draw_rows(scores: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Draws each row's effect, around the level that all rows share."""
    precisions = weights.sum(axis=1)
    means = (weights * scores).sum(axis=1) / np.where(precisions > 0, precisions, 1)
    level = rng.normal((weights * scores).sum(), np.sqrt(weights.sum())) / weights.sum()
    with np.errstate(divide="ignore"):
        return level + draw_effects(means - level, 1 / precisions, rng)[0]
