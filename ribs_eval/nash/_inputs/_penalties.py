"""Finds scores such as -1e9 that stand for a failure and flatten a task's scale."""

import numpy as np

from ribs_eval._messages import listing, option, quote
from ribs_eval.nash._game import Floats

from ._cells import Cells

# How far a score must lie from the rest, in units of their range. Real leaders are
# often far ahead, so at the good end only a penalty with the wrong sign counts.
_FAR_BELOW = 100
_FAR_ABOVE = 1e6
# A weak agent below close rivals is no penalty: that also dwarfs them in size.
_LARGER = 10


def remarks_on_penalties(cells: Cells, signs: Floats) -> list[str]:
    """Remarks if min-max scaling leaves next to no room for all but a few scores.

    Args:
        cells: The scores.
        signs: (tasks,) -1 where lower is better, and otherwise 1.
    """
    means = cells.means()
    scores = means * signs
    far = _far_below(scores, _FAR_BELOW) | _far_below(-scores, _FAR_ABOVE)
    if not far.any():
        return []
    i, j = np.unravel_index(np.where(far, np.abs(means), -1).argmax(), far.shape)
    rest = means[~far[:, j], j]
    share = (np.nanmax(rest) - np.nanmin(rest)) / (
        np.nanmax(means[:, j]) - np.nanmin(means[:, j])
    )
    return [
        f"Scores of {listing(cells.rows[far.any(axis=1)], 5)} look like penalties on "
        f"{far.any(axis=0).sum()} of {len(cells.cols)} tasks: {means[i, j]:g} on "
        f"{quote(cells.cols[j])} squeezes the other scores into {share:.2g} of the "
        "scale. Remove such agents, empty such cells and use "
        f"{option('missing', 'worst')}, set the scale with {option('bounds')}, "
        "or rank by a maximal lottery "
        f"({option('method', 'lottery')}), which needs no scale."
    ]


def _far_below(scores: Floats, factor: float) -> np.ndarray:
    """Marks the scores below a gap that is so many times the range above it."""
    ordered = np.sort(scores, axis=0)
    below, above = ordered[:-1], ordered[1:]
    top = np.fmax.reduce(scores, axis=0)
    gap = (top > above) & (above - below > factor * (top - above))
    gap &= np.abs(below) > _LARGER * np.maximum(np.abs(above), np.abs(top))
    return scores <= np.where(gap, below, -np.inf).max(axis=0, initial=-np.inf)
