"""The runs of a table or a study, scored as the caller asks."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ribs_eval._messages import option, quote
from ribs_eval._study_format import CORRECTED_CURVES, PARAMETER_PREFIX
from ribs_eval.analysis._logs._auc import run_aucs
from ribs_eval.analysis._study_reader import StudyFolder

from ._batches import COMMON_GRID, batch_columns, common_grid, on_grid
from ._elites import Elites, final_elites, reference_cells, scores_on_cells
from ._offset import new_offsets, rescored
from ._pairs import for_each_domain
from ._tidy import LABELS, TidyTable

Results: TypeAlias = "pd.DataFrame | str | os.PathLike[str] | StudyFolder | Runs"

_NOT_FINAL_VALUES = ["evaluations", "batch_size", "iterations", "qd_score_offset"]
_NOT_FINAL_VALUES += ["auc", "corrected_auc"]
# The columns of a study that hold at any budget.
_LASTING = [*LABELS, "archive", "cells", "qd_score_offset", "stochastic"]


class Runs:
    """Gives each run's final values, curves and elites, as far as they are known.

    Attributes:
        table: A row for each run, with its labels, metrics and settings.
        names: What messages call each run.
        asked: The metrics that the caller named, if any.
        study: The folder that the runs come from, if any.
        curve_names: The metrics that have curves.
        has_elites: Whether the final archives are at hand.
        remarks: Caveats on the runs and on how they were scored.
    """

    def __init__(
        self,
        results: Results,
        metrics: Iterable[str] | None = None,
        budget: int | None = None,
        offset: Any = None,
        reference: Any = None,
    ) -> None:
        if isinstance(results, str | os.PathLike):
            results = StudyFolder(results)
        self.study = results if isinstance(results, StudyFolder) else None
        frame = self.study.table() if self.study else results
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(
                f"Expected a DataFrame or a study's folder, not "
                f"{type(results).__name__}. Get a table from read_study or read_logs."
            )
        self.asked = None if metrics is None else names(metrics)
        tidy = TidyTable(frame, self.asked)
        self._source = self.study or tidy
        self.table, self.names = tidy.runs, tidy.names
        self.curve_names = self._source.curve_names
        self.remarks = list(self._source.remarks)
        self.has_elites = self.study is not None and budget is None
        self._references: dict[str, Any] = {}
        offsets = new_offsets(self.table, offset)
        self._shifts = (self.table.get("qd_score_offset", 0) - offsets).fillna(0)

        if reference is not None:
            self._use_references(reference, offsets)
            return
        if self._shifts.any():
            self._rescore(offsets)
        if self.curve_names:
            if self.study is None or budget is not None or self._shifts.any():
                self._measure(budget)
            self.table = self.table.assign(**batch_columns(self.table, self.curves))
        elif budget is not None:
            raise ValueError(
                f"{option('budget')} cuts curves short, but the table has one row for "
                "each run. Pass the study's folder, or a table of curves."
            )

    def curves(self, row: int, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Returns a run's ``evaluations``, ``batch_size`` and named curves, whole."""
        shift = self._shifts[row] if any("qd_score" in name for name in names) else 0
        if not shift:
            return self._source.curves(row, names)
        curves = self._source.curves(row, [*names, *self.curve_names])
        return curves | rescored(curves, shift)

    def read(self, row: int, names: Iterable[str]) -> tuple[Any, Any]:
        """Returns the summary and the named arrays of a study's run."""
        assert self.study is not None
        return self.study.read(self.study.keys[row], names)

    def elites(self, row: int, *, corrected: bool = False) -> Elites:
        """Returns a run's final archive, on the reference archive if there is one."""
        elites = final_elites(partial(self.read, row), corrected=corrected)
        cells = self._references.get(self.table["domain"][row])
        return elites._replace(**cells).best_in_each_cell() if cells else elites

    def objectives(self, row: int, *, corrected: bool) -> np.ndarray:
        """Returns the objective in each filled cell of a run's final archive."""
        name = "corrected_objective" if corrected else "elite_objective"
        # Format 2 did not store the corrected archive.
        old = corrected and name not in self.read(row, [])[0]["arrays"]
        if old or self._references:
            return self.elites(row, corrected=corrected).best_in_each_cell().objective
        return self.read(row, [name])[1][name].astype(float)

    def _rescore(self, offsets: pd.Series) -> None:
        """Moves final scores to new offsets, and drops the areas that need curves."""
        stale = ["corrected_auc", "auc" if self.curve_names else COMMON_GRID]
        self.table = self.table.drop(columns=stale, errors="ignore")
        self.curve_names = [name for name in self.curve_names if name not in stale]
        self.table = self.table.assign(**rescored(self.table, self._shifts))
        self.table["qd_score_offset"] = offsets.fillna(self.table["qd_score_offset"])

    def _measure(self, budget: int | None) -> None:
        """Works out each run's areas and final values from its curves."""
        names = [name for name in self.curve_names if name not in _NOT_FINAL_VALUES]
        finals = {}
        # A domain at a time, because each may have its own budget.
        for domain, runs in self.table.groupby("domain", sort=False):
            logs = [self._log(row) for row in runs.index]
            areas, remarks = run_aucs(pd.concat(logs), budget)
            self.remarks += remarks
            end = self._shared_end(logs, budget, domain) if budget else None
            for row, area in zip(runs.index, areas.itertuples(), strict=True):
                values = _finals(self.curves(row, names), names, area.evaluations, end)
                finals[row] = {"auc": area.auc, **values}
        if self.study and budget is not None:
            kept = [*_LASTING, *parameter_columns(self.table)]
            kept += ["reevaluations", "corrected_by"] * ("corrected_qd_score" in names)
            self.table = self.table.filter(kept)
        for name, values in pd.DataFrame.from_dict(finals, "index", float).items():
            self.table[name] = values

    def _log(self, row: int) -> pd.DataFrame:
        names = ["evaluations", "batch_size", "qd_score"]
        log = pd.DataFrame(self.curves(row, ["qd_score"]), columns=names)
        return log.assign(run=self.names[row])

    def _shared_end(self, logs: list[Any], budget: int, domain: str) -> float | None:
        """Returns where to read final scores, if the runs overshoot unequally."""
        if len({log["evaluations"][_counted(log, budget)].max() for log in logs}) < 2:
            return None
        grid = common_grid((log["evaluations"].to_numpy() for log in logs), budget)
        if grid is None or budget in grid:
            return budget
        if not len(grid):
            raise ValueError(
                f"On {quote(domain)}, {option('budget', budget)} ends so early that "
                "the runs, whose batches differ, have no point in common. Raise it."
            )
        self.remarks.append(
            f"On {quote(domain)}, final scores are read after {grid[-1]:,.0f} "
            "evaluations, as the budget lies deep inside a batch of some runs."
        )
        return grid[-1]

    def _use_references(self, reference: Any, offsets: pd.Series) -> None:
        """Replaces the scores by those of the final elites on a reference archive."""
        if not self.has_elites:
            raise ValueError(
                f"{option('reference')} scores the final elites of each run. Pass a "
                f"study's folder, and leave out {option('budget')}."
            )
        stale = ["auc", "corrected_auc", "own_cell_share"]
        table = self.table.drop(columns=stale, errors="ignore")
        given = for_each_domain("reference", reference, table["domain"])
        for domain, runs in table.groupby("domain"):
            ranges = [self.elites(row).ranges for row in runs.index]
            cells = reference_cells(given.get(domain), ranges, domain)
            self._references[domain] = cells
        own = {d: getattr(a, "qd_score_offset", np.nan) for d, a in given.items()}
        offsets = offsets.fillna(table["domain"].map(own).astype(float))
        table["qd_score_offset"] = offsets.fillna(table["qd_score_offset"])
        scores = [scores_on_cells(self.elites, *run) for run in table.iterrows()]
        self.table, self.curve_names = table.assign(**pd.DataFrame(scores)), []
        self.remarks.append(
            "Scores are those of the final elites on the reference archive. They "
            "still favour runs whose own archives kept more elites."
        )


def names(given: Iterable[str]) -> list[str]:
    """Returns one name or several as a list without repeats."""
    return [given] if isinstance(given, str) else list(dict.fromkeys(given))


def parameter_columns(table: pd.DataFrame) -> list[str]:
    """Returns the columns that hold the parameters of algorithms."""
    return [name for name in table if str(name).startswith(PARAMETER_PREFIX)]


def _counted(curves: Any, budget: float) -> Any:
    """Returns which points end a batch that starts within the budget."""
    return curves["evaluations"] - np.nan_to_num(curves["batch_size"], nan=1) < budget


def _finals(curves: Any, names: list[str], budget: float, end: Any) -> dict[str, float]:
    """Returns a run's last values within the budget, or with ``end`` those there."""
    x, batch = curves["evaluations"], curves["batch_size"]
    counted = _counted(curves, budget)
    batches = np.diff(x, prepend=0) / np.where(batch > 0, batch, np.inf)
    finals = {"evaluations": budget, "iterations": batches[counted].sum().round()}
    last = end or x[counted].max(initial=0)
    for name in names:
        values = curves[name][x <= last]
        # Corrected scores have few points, so the last one may be long past.
        if end or name in CORRECTED_CURVES:
            values = np.append(values, on_grid(x, curves[name], np.array([last])))
        finals[name] = np.append(np.nan, values[~np.isnan(values)])[-1]
    scores = curves.get("corrected_qd_score", x * np.nan)
    if (known := ~np.isnan(scores)).sum() > 1 and x[known][0] <= last:
        widths = np.diff(x[known].clip(max=budget), prepend=0)
        finals["corrected_auc"] = widths @ scores[known]
    return finals
