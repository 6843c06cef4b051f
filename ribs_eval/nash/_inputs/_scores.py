"""Reads agents' scores on tasks."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ribs_eval._labels import is_counter, is_summary
from ribs_eval._stored import Stored
from ribs_eval.nash._game import Floats

from ._cells import MEAN_ROUNDING, Cells, listed, named, quoted, read_cells


@dataclass(frozen=True, eq=False)
class Scale(Stored):
    """Turns mean scores into payoffs: higher is better, and tasks share a unit."""

    signs: Floats
    bounds: Floats | None
    minmax: bool

    @property
    def observed_range(self) -> bool:
        """Whether each task is scaled by its own worst and best score."""
        return self.minmax and self.bounds is None

    def of(self, tasks: NDArray[np.intp]) -> "Scale":
        """Returns the scale of the tasks at these positions."""
        bounds = None if self.bounds is None else self.bounds[tasks]
        return Scale(self.signs[tasks], bounds, self.minmax)

    def apply(self, means: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Returns the scaled scores, and the tasks that tell agents apart."""
        scores = means * self.signs
        worst = np.nanmin(scores, axis=0)
        scores = np.where(np.isnan(scores), worst, scores)
        spread = scores.max(axis=0) - worst
        informative = spread > MEAN_ROUNDING * np.abs(worst)
        if self.bounds is not None:
            low, high = np.sort(self.bounds.T * self.signs, axis=0)
            return (scores - low) / (high - low), informative
        if self.minmax:
            scores = (scores - worst) / np.where(informative, spread, np.inf)
        return scores, informative


@dataclass(frozen=True, eq=False)
class TaskRuns(Stored):
    """The runs of a score table, and how their means are scaled."""

    cells: Cells
    scale: Scale


def read_scores(table: Any, repeated: str, remarks: list[str]) -> Cells:
    """Returns the runs of a wide table or of records."""
    cells = read_cells(table, ("agent", "task", "score"), repeated)
    suspects = [name for name in cells.rows if is_summary(name)]
    suspects += [name for name in cells.cols if is_summary(name) or is_counter(name)]
    if suspects and len(cells.cols) > 1:
        remarks.append(
            f"Agents or tasks are named like summaries or row numbers: "
            f"{listed(suspects)}. They count like the others; drop any that is no data."
        )
    return cells


def task_signs(lower_is_better: Collection[Hashable] | bool, tasks: pd.Index) -> Floats:
    """Returns -1 for each task on which a lower score is better, and else 1."""
    if isinstance(lower_is_better, bool | np.bool_):
        return np.full(len(tasks), -1.0 if lower_is_better else 1.0)
    names = (
        [lower_is_better] if isinstance(lower_is_better, str) else [*lower_is_better]
    )
    for name in names:
        # A mask of booleans would otherwise be read as the tasks 0 and 1.
        if isinstance(name, bool | np.bool_) or name not in tasks:
            raise ValueError(
                f"{named('lower_is_better')} names {quoted(name)}, which is not a "
                f"task. The tasks are {listed(tasks)}."
            )
    return np.where(tasks.isin(names), -1.0, 1.0)
