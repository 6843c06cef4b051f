"""Keeps the size of a batch from deciding a comparison.

The AUC credits a whole batch with the score at its end, so larger batches gain area
for nothing. Reading all curves at the same evaluations removes that gain.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ._pairs import by_algorithm, matched
from ._statistics import difference_error

# Takes a run's row and names, to give its evaluations, batch sizes and those curves.
ReadCurves = Callable[[int, Sequence[str]], Mapping[str, np.ndarray]]

COMMON_GRID = "auc_common_grid"
# A bias matters from this share of the AUC, or from this share of a standard error,
# which turns 5% of false findings into 5.7%.
_SHARE_OF_AUC = 0.01
_SHARE_OF_ERROR = 0.25
_ROUNDING = 1e-9
# The product of the distances to a curve's two nearest points, each as a share of the
# evaluations so far. A straight line then misses a power law by at most 0.6%, and the
# cubic by much less.
_DEEPEST = 0.05


def _is_known(x: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Returns where a curve logged at ``x`` has a point, or can be interpolated."""
    x = x[x > 0]
    after = np.searchsorted(x, grid).clip(max=len(x) - 1)
    depth = (x[after] - grid) * (grid - x[np.maximum(after - 1, 0)]) / grid**2
    return (x[0] <= grid) & (grid <= x[-1]) & (depth <= _DEEPEST)


def common_grid(points: Iterable[np.ndarray], end: float) -> np.ndarray | None:
    """Returns evaluations up to ``end`` at which the score of every run is known.

    They are ``end`` and those of the run with the fewest points, but for any that lie
    deep inside another run's batch. The result is None if all runs log the same.
    """
    cut = (x[: np.searchsorted(x, end) + 1].astype(float) for x in points)
    distinct = list({x[x > 0].tobytes(): x for x in cut}.values())
    if len(distinct) < 2:
        return None
    coarsest = min(distinct, key=len)
    grid = np.append(coarsest[(coarsest > 0) & (coarsest < end)], end)
    return grid[np.all([_is_known(x, grid) for x in distinct], axis=0)]


def on_grid(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Returns a curve's values at ``grid``; NaN outside its logged points."""
    from scipy.interpolate import pchip_interpolate

    x, y = x[np.isfinite(y)].astype(float), y[np.isfinite(y)]
    values = np.full(len(grid), np.nan)
    inside = (grid >= x.min(initial=np.inf)) & (grid <= x.max(initial=0))
    # Straight lines would lie below a curve that flattens, and bias the other way.
    values[inside] = pchip_interpolate(x, y, grid[inside]) if len(x) > 1 else y.sum()
    return values


def batch_columns(runs: pd.DataFrame, read: ReadCurves) -> pd.DataFrame:
    """Returns each run's usual ``batch_size``, and its AUC on the common grid."""
    sizes, areas = np.empty(len(runs)), runs["auc"].to_numpy(float, copy=True)

    def points(rows: Iterable[int]) -> Iterator[np.ndarray]:
        for row in rows:
            curves = read(row, [])
            batches = np.sort(curves["batch_size"][curves["batch_size"] > 0])
            sizes[row] = batches[len(batches) // 2] if len(batches) else np.nan
            yield curves["evaluations"]

    for rows in runs.groupby("domain", sort=False).indices.values():
        grid = common_grid(points(rows), runs["evaluations"].iloc[rows].min())
        # No point is shared only if budgets differ, which has its own refusal.
        if grid is None or not len(grid):
            continue
        for row in rows:
            curves = read(row, ["qd_score"])
            x, y = curves["evaluations"], curves["qd_score"]
            if x[0] > 0:
                x, y = np.r_[0, x], np.r_[0, y]
            areas[row] = np.diff(grid, prepend=0) @ on_grid(x, y, grid)
    return pd.DataFrame({"batch_size": sizes, COMMON_GRID: areas}, runs.index)


def area_columns(runs: pd.DataFrame, read: ReadCurves) -> pd.DataFrame:
    """Returns what a table with a row for each run must keep of the curves.

    These are the columns of :func:`batch_columns`, and ``elites_auc``, the area under
    the number of elites, which gives the AUC under any other offset.
    """
    curves = (read(row, ["num_elites"]) for row in range(len(runs)))
    areas = [np.diff(c["evaluations"], prepend=0.0) @ c["num_elites"] for c in curves]
    return batch_columns(runs, read).assign(elites_auc=areas)


def usual_batch(runs: pd.DataFrame) -> float:
    """Returns the batch size of some runs of one algorithm; NaN if it is unknown."""
    if "batch_size" in runs:
        return float(runs["batch_size"].mean())
    if {"evaluations", "iterations"} <= {*runs}:
        return float((runs["evaluations"] / runs["iterations"]).mean())
    return np.nan


def _gain(runs: pd.DataFrame, domain: pd.DataFrame) -> float:
    """Returns the area that runs owe to their batches, up to a constant."""
    if COMMON_GRID in runs:
        # The grid stops short of a budget that falls inside a batch.
        scale = domain["auc"].abs().sum() / (domain[COMMON_GRID].abs().sum() or 1)
        return float((runs["auc"] - scale * runs[COMMON_GRID]).mean())
    # Summed over a run, half of each batch times its rise in score.
    return usual_batch(runs) / 2 * domain.get("qd_score", pd.Series([np.nan])).mean()


def _matters(ours: pd.DataFrame, theirs: pd.DataFrame, domain: pd.DataFrame) -> bool:
    schedules = [
        [usual_batch(runs), runs.get("iterations", pd.Series([0])).mean()]
        for runs in (ours, theirs)
    ]
    if np.isnan(schedules).any() or schedules[0] == schedules[1]:
        return False
    size = domain["auc"].abs().mean()
    limit = _SHARE_OF_AUC * size
    x, y, pairs = matched(ours, theirs)
    if min(len(x), len(y)) > 1:
        samples = x["auc"].to_numpy(), y["auc"].to_numpy()
        error, _ = difference_error(*samples, paired=pairs > 0)
        limit = min(limit, _SHARE_OF_ERROR * error)
    bias = abs(_gain(ours, domain) - _gain(theirs, domain))
    # A bias that cannot be worked out may be of any size.
    return not bias <= max(limit, _ROUNDING * size)


def unlike_batches(runs: pd.DataFrame) -> dict[tuple[str, str, str], str]:
    """Finds the pairs of algorithms whose batch sizes sway their AUC ratio.

    Returns:
        For each domain, algorithm and other algorithm, their two sizes as text.
    """
    found = {}
    for domain, algorithms in by_algorithm(runs):
        whole = runs[runs["domain"] == domain]
        for (a, ours), (b, theirs) in itertools.combinations(algorithms.items(), 2):
            if _matters(ours, theirs, whole):
                x, y = (f"{usual_batch(group):.0f}" for group in (ours, theirs))
                same = "batches of unlike sizes"
                found[domain, a, b] = same if x == y else f"batches of {x} and {y}"
                found[domain, b, a] = same if x == y else f"batches of {y} and {x}"
    return found
