"""Nash averaging of agents' scores on tasks."""

from collections.abc import Collection, Hashable, Mapping
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ribs_eval._messages import option
from ribs_eval.nash._feedback import remarks_as_warnings
from ribs_eval.nash._game import Floats, check_choice
from ribs_eval.nash._inputs._cells import Cells, listed, named, quoted
from ribs_eval.nash._inputs._penalties import remarks_on_penalties
from ribs_eval.nash._inputs._scores import Scale, TaskRuns, read_scores, task_signs

from ._averaging import nash_averages
from ._results import TaskRatings

Bounds: TypeAlias = tuple[float, float] | Mapping[Hashable, tuple[float, float]]


def agent_vs_task(
    scores: pd.DataFrame | ArrayLike,
    *,
    scaling: Literal["minmax", "none"] = "minmax",
    bounds: Bounds | None = None,
    lower_is_better: Collection[Hashable] | bool = False,
    missing: Literal["error", "drop_tasks", "drop_agents", "worst"] = "error",
    repeated: Literal["error", "mean"] = "error",
) -> TaskRatings:
    """Rates agents against the hardest mix of tasks.

    Copies of an agent or task change no rating. A task on which all agents score the
    same gets weight 0, with a warning.

    Args:
        scores: A wide (agents, tasks) DataFrame or array; an (agents, tasks, runs)
            array; or a DataFrame of records with the columns ``agent``, ``task``,
            ``score`` and optionally ``seed``. A cell's runs are averaged, and NaN is a
            run that is absent.
        scaling: "minmax" maps each task's worst and best score to 0 and 1. "none"
            leaves the scores as they are, for tasks that share a unit.
        bounds: Fixed ``(low, high)`` scores to scale by in place of the observed ones,
            for all tasks or as a mapping with every task. Scores may lie outside them.
        lower_is_better: The tasks on which a lower score is better; True for all.
        missing: What to do about a cell with no score: raise, drop its task, drop its
            agent, or give it the worst score of any agent on that task.
        repeated: What to do about a repeated name, or about records of one cell that
            no seed tells apart: raise, or average them as runs.

    Returns:
        Ratings, weights, the ranking, task difficulty and the redundant tasks.

    Raises:
        ValueError: The table is empty, too large or ambiguous, or an option is invalid.
        SolverError: The game could not be solved.

    Example:
        >>> scores = pd.DataFrame(
        ...     {"maze": [9, 1], "maze_v2": [90, 10], "arm": [2, 7]}, index=["a", "b"]
        ... )
        >>> result = agent_vs_task(scores)
        >>> result.ratings.round(2).to_dict(), result.means.round(2).to_dict()
        ({'a': 0.5, 'b': 0.5}, {'a': 0.67, 'b': 0.33})
        >>> result.task_copies
        [['maze', 'maze_v2']]
    """
    with remarks_as_warnings() as remarks:
        return rate_scores(
            scores, remarks, scaling, bounds, lower_is_better, missing, repeated
        )


def rate_scores(
    scores: pd.DataFrame | ArrayLike,
    remarks: list[str],
    scaling: str = "minmax",
    bounds: Bounds | None = None,
    lower_is_better: Collection[Hashable] | bool = False,
    missing: str = "error",
    repeated: str = "error",
) -> TaskRatings:
    """Does the work of `agent_vs_task`, and adds its warnings to ``remarks``."""
    check_choice("scaling", scaling, "minmax", "none")
    check_choice("missing", missing, "error", "drop_tasks", "drop_agents", "worst")
    if bounds is not None and scaling == "none":
        raise ValueError(
            f"{named('bounds')} scales the scores and {option('scaling', 'none')} "
            "does not. Use one."
        )
    cells = read_scores(scores, repeated, remarks)
    signs = pd.Series(task_signs(lower_is_better, cells.cols), cells.cols)
    cells = _settle_missing(cells, missing, remarks)
    scale = Scale(
        signs=signs[signs.index.isin(cells.cols)].to_numpy(),
        bounds=None if bounds is None else _task_bounds(bounds, cells.cols),
        minmax=scaling == "minmax",
    )
    if scale.observed_range:
        remarks += remarks_on_penalties(cells, scale.signs)
    payoffs, informative = scale.apply(cells.means())
    if not informative.all():
        remarks.append(
            f"All agents score the same on {listed(cells.cols[~informative])}."
            " Such a task carries no information and gets weight 0."
        )
    return TaskRatings(
        pd.DataFrame(payoffs, cells.rows.rename("agent"), cells.cols.rename("task")),
        _averages=nash_averages(payoffs, informative),
        _runs=TaskRuns(cells, scale),
    )


def _settle_missing(cells: Cells, missing: str, remarks: list[str]) -> Cells:
    absent = cells.totals() == 0
    if not absent.any():
        return cells
    if missing == "error":
        raise ValueError(
            f"The cell {cells.name(*np.argwhere(absent)[0])} has no score "
            f"({absent.sum()} of {absent.size} are missing). Fill it in, or use "
            f"{option('missing', 'drop_tasks')}, {option('missing', 'drop_agents')} or "
            f"{option('missing', 'worst')}. To rank the table as it is, use a "
            "maximal lottery (maximal_lottery, or rank --method lottery)."
        )
    rows = np.flatnonzero(~absent.any(axis=1) | (missing != "drop_agents"))
    cols = np.flatnonzero(~absent.any(axis=0) | (missing != "drop_tasks"))
    if missing == "worst":
        cols = np.flatnonzero(~absent.all(axis=0))
    if len(rows) == 0 or len(cols) == 0:
        raise ValueError(
            f"{option('missing', missing)} leaves nothing to rate, as {absent.sum()} "
            f"of {absent.size} cells have no score. Fill them in or choose another way."
        )
    for names, kept in ((cells.rows, rows), (cells.cols, cols)):
        if len(kept) < len(names):
            remarks.append(f"Dropped {listed(names.delete(kept))} for missing scores.")
    return cells.subtable(rows, cols)


def _task_bounds(bounds: Bounds, tasks: pd.Index) -> Floats:
    """Returns a (tasks, 2) array of low and high scores."""
    pairs = []
    for task in tasks:
        pair = bounds.get(task) if isinstance(bounds, Mapping) else bounds
        if pair is None:
            raise ValueError(
                f"{named('bounds')} has no (low, high) for the task {quoted(task)}."
            )
        ends = np.asarray(pair, dtype=float)
        if ends.shape != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
            raise ValueError(
                f"The bounds of the task {quoted(task)} are {pair!r}. Give a finite "
                "(low, high) with low < high, also where lower is better."
            )
        pairs.append(ends)
    return np.array(pairs)
