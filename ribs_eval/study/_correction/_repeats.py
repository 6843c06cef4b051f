"""Evaluates elites again, and scores what is left of their archive."""

import copy
import warnings
from typing import Any

import numpy as np
from ribs.archives import CVTArchive, GridArchive

from ribs_eval._metrics import ARCHIVE_METRICS
from ribs_eval._pyribs import derived_fields, has_fixed_cells, has_thresholds
from ribs_eval._running_means import RunningMeans
from ribs_eval._stored import Stored
from ribs_eval._study_format import Arrays
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._evaluation._results import STANDARD_FIELDS
from ribs_eval.study._processes import seed_globals
from ribs_eval.study._seeds import FIRST_REPEAT
from ribs_eval.tracking._qd_score import ScoreReader

DEFAULT_BATCH = 256
NO_MEAN = "Measures that are categories have no mean to correct by."


def checked_average(name: str, average: Any) -> str:
    """Returns ``"mean"`` or ``"median"``, or raises ValueError."""
    if average not in ("mean", "median"):
        raise ValueError(f"{name} must be 'mean' or 'median', not {average!r}.")
    return str(average)


class Repeats(Stored):
    """Evaluates solutions round after round, in batches that run across the rounds.

    Args:
        solutions: What to evaluate.
        measure_dim: The number of measures.
        wanted: How many rounds to do. It can be raised later.
        average: ``"mean"`` or ``"median"``.
        spent: Repeats of other solutions that came before, whose seeds are taken.

    Attributes:
        done: Evaluations so far.
        means: Of the evaluations that succeeded: the objective, then the measures.
        values: For medians, every result by round and solution; NaN if it failed.
    """

    def __init__(
        self,
        solutions: np.ndarray,
        measure_dim: int,
        wanted: int,
        average: str = "mean",
        spent: int = 0,
    ) -> None:
        self.solutions = solutions
        self.wanted = wanted
        self.average = average
        self.done = 0
        self.means = RunningMeans(1 + measure_dim, len(solutions))
        self.values: np.ndarray | None = None
        if average == "median":
            self.values = np.empty((0, *self.means.mean.shape))
        self._first = FIRST_REPEAT + spent

    @property
    def finished(self) -> bool:
        """Whether all the rounds are done."""
        return self.done >= self.wanted * len(self.solutions)

    @property
    def number(self) -> int:
        """The number of the next evaluation."""
        return self._first + self.done

    @property
    def failures(self) -> int:
        """How many evaluations have failed."""
        return self.done - int(self.means.count.sum())

    def step(self, calls: Calls, batch_size: int) -> None:
        """Evaluates the next batch."""
        if calls.one_at_a_time:  # A small batch would only leave workers idle.
            batch_size = max(batch_size, DEFAULT_BATCH)
        end = min(self.done + batch_size, self.wanted * len(self.solutions))
        rounds, rows = np.divmod(np.arange(self.done, end), len(self.solutions))
        seed_globals(calls.seeds(self.number, 1)[0])
        batch = calls(copy.deepcopy(self.solutions[rows]), self.number)
        objective = np.zeros(len(rows)) if batch.objective is None else batch.objective
        values = np.column_stack([objective, batch.measures]).astype(float)
        finite = np.isfinite(values).all(axis=1)
        if not (calls.skip or finite.all()):
            i = np.argmin(finite)
            raise ValueError(
                f"When elite {rows[i]} was evaluated again, its objective and measures "
                f"were {values[i].tolist()}. They must be finite, unless the Domain "
                "has on_failure='skip'."
            )
        self.means.add(rows[finite], values[finite])
        if self.values is not None:
            if more := self.wanted - len(self.values):
                self.values = np.pad(self.values, [(0, more), (0, 0), (0, 0)])
            self.values[rounds, rows] = np.where(finite[:, None], values, np.nan)
        self.done = end
        if self.finished and self.failures == self.done:
            calls.failures.check_not_all_raised(self.done)

    def arrays(self) -> Arrays:
        """Returns what is known of each solution; NaN if it has never succeeded."""
        mean = np.where(self.means.count[:, None] > 0, self.means.mean, np.nan)
        arrays = {
            "mean_objective": mean[:, 0],
            "mean_measures": mean[:, 1:],
            "squared_deviations": self.means.squares,
            "successes": self.means.count,
        }
        if self.average == "median":
            assert self.values is not None
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                median = np.nanmedian(self.values, axis=0)
            arrays["median_objective"] = median[:, 0]
            arrays["median_measures"] = median[:, 1:]
        return arrays

    def start_from(self, rounds: int, arrays: Arrays) -> None:
        """Takes over the rounds of which :meth:`arrays` were the result."""
        self.done = rounds * len(self.solutions)
        mean = np.column_stack([arrays["mean_objective"], arrays["mean_measures"]])
        self.means.mean[:] = np.nan_to_num(mean)
        self.means.squares[:] = arrays["squared_deviations"]
        self.means.count[:] = arrays.get("successes", rounds)
        if "repeat_values" in arrays:
            self.values = arrays["repeat_values"].copy()


def _averages(repeated: Arrays) -> tuple[np.ndarray, np.ndarray]:
    by = "median" if "median_objective" in repeated else "mean"
    return repeated[f"{by}_objective"], repeated[f"{by}_measures"]


def corrected_figures(empty: Any, elites: Arrays, repeated: Arrays) -> dict[str, Any]:
    """Adds elites to an archive by their averages, and returns its figures.

    Args:
        empty: The archive. It gets zeros for the extra fields that ``elites`` lacks.
        elites: At least the solutions.
        repeated: The elites' rows of :meth:`Repeats.arrays`.
    """
    objective, measures = _averages(repeated)
    known = ~np.isnan(objective)
    if known.any():
        data = {
            name: np.zeros((len(known), *nothing.shape[1:]), nothing.dtype)
            for name, nothing in empty.data().items()
            if name not in derived_fields(empty)
        }
        data |= {name: elites[name] for name in data if name in elites}
        data |= {"objective": objective, "measures": measures}
        empty.add(**{name: values[known] for name, values in data.items()})
    reading = zip(ARCHIVE_METRICS, ScoreReader(empty).read(), strict=True)
    return {f"corrected_{name}": value for name, value in reading}


def noise_figures(
    archive: Any, claimed: np.ndarray, repeated: Arrays
) -> dict[str, float]:
    """Returns how much elites vary, and how many stay where their measures claimed."""
    figures = dict.fromkeys(["objective_std", "measures_std", "own_cell_share"], np.nan)
    fixed = has_fixed_cells(archive)
    if (twice := repeated["successes"] > 1).any():
        freedom = repeated["successes"][twice, None] - 1
        std = np.sqrt(repeated["squared_deviations"][twice] / freedom)
        widths = (
            archive.upper_bounds - archive.lower_bounds
            if fixed
            else np.ptp(claimed, axis=0)
        )
        figures["objective_std"] = float(std[:, 0].mean())
        figures["measures_std"] = float(
            (std[:, 1:] / np.where(widths > 0, widths, 1)).mean()
        )
    if fixed and len(claimed):
        cells = archive.index_of(np.nan_to_num(_averages(repeated)[1]))
        stays = (cells == archive.index_of(claimed)) & (repeated["successes"] > 0)
        figures["own_cell_share"] = float(stays.mean())
    return figures


def emptied(archive: Any) -> Any:
    """Returns an empty archive with the same cells, which take the best solution."""
    if not has_thresholds(archive):
        empty = copy.deepcopy(archive)
        empty.clear()
        return empty
    # CMA-MAE's cells would refuse a mean below threshold_min.
    if type(archive) not in (GridArchive, CVTArchive):
        raise ValueError(
            f"A {type(archive).__name__} with thresholds cannot be corrected. Use a "
            "result archive that has no threshold_min."
        )
    data = archive.data()
    cells = "dims" if type(archive) is GridArchive else "centroids"
    return type(archive)(
        solution_dim=archive.solution_dim,
        ranges=list(zip(archive.lower_bounds, archive.upper_bounds, strict=True)),
        qd_score_offset=archive.qd_score_offset,
        extra_fields={
            name: (values.shape[1:], values.dtype)
            for name, values in data.items()
            if name not in STANDARD_FIELDS
        },
        **{cells: getattr(archive, cells)},
        **{f"{n}_dtype": data[n].dtype for n in ["solution", "objective", "measures"]},
    )
