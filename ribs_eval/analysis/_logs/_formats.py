"""How the logs of each program are recognised, loaded and named."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option, quote
from ribs_eval.analysis._csv._delimited import split_sheet
from ribs_eval.analysis._csv._numbers import is_number
from ribs_eval.analysis._csv._roles import spellings
from ribs_eval.analysis._csv._sheet import Sheet

from ._log import UNITS, Curve, Log, LogOptions

_LOG_VERSION = 1
# A number in brackets, as JAX prints it, with a copy for each device.
_ARRAY = re.compile(r"^\[+\s*([-+]?[\d.][\d.eE+-]*|nan)(?:,?\s+\1)*\s*\]+$")


def _numbers(sheet: Sheet, *roles: str) -> np.ndarray:
    return sheet.numbers([sheet.chosen(role, role) for role in roles]).T


class PyribsMetrics(Log):
    """The ``metrics.json`` of pyribs' examples, which starts before any iteration."""

    @classmethod
    def from_text(cls, text: str, source: str, options: LogOptions) -> Log:
        """Makes a row of each x of the score, and a column of each metric."""
        try:
            data = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
        except json.JSONDecodeError as error:
            advice = " Save JSON Lines as CSV." if error.msg == "Extra data" else ""
            raise ValueError(
                f"{source}, line {error.lineno}, column {error.colno}: not valid JSON "
                f"({error.msg}).{advice}"
            ) from None
        except RecursionError:
            data = None
        metrics = cls._metrics(data if isinstance(data, dict) else {}, source)
        if not metrics:
            raise ValueError(
                f"{source} holds no metrics. A JSON log looks like "
                '{"QD Score": {"x": [...], "y": [...]}, ...}.'
            )
        curves = list(metrics.values())
        found = options.scores_among(dict(enumerate(metrics)))
        points = curves[found[0]] if found else max(curves, key=len)
        if not points:
            raise ValueError(f"{source} has no rows of data: the metric is empty.")
        rows = [[at[0], *(curve.get(at, "") for curve in curves)] for at in points]
        columns, places = [*np.array(rows, dtype=object).T], np.arange(len(rows)) + 1
        sheet = Sheet(source, ["x", *metrics], columns, places, ",", ".", "", "point")
        unit = options.x_unit or "iterations"
        return cls(sheet, replace(options, x_column=1, x_unit=unit))

    @staticmethod
    def _metrics(data: dict, source: str) -> dict[str, dict[tuple[str, int], str]]:
        """Returns each y by its x and that x's count, as a resumed run repeats x."""
        metrics: dict[str, dict[tuple[str, int], str]] = {}
        for name, curve in data.items():
            axes = {k.lower(): curve[k] for k in curve} if type(curve) is dict else {}
            x, y = axes.get("x"), axes.get("y")
            if not (isinstance(x, list) and isinstance(y, list)):
                continue
            if len(x) != len(y):
                raise ValueError(
                    f"{source}: {quote(name)} has {len(x)} values of x and {len(y)} of "
                    "y. Give it one y for each x."
                )
            metrics[name], seen = {}, Counter[str]()
            for at, value in zip(map(str, x), map(str, y), strict=True):
                seen[at] += 1
                metrics[name][at, seen[at]] = value
        return metrics

    def initial_evaluations(self, x: float, score: float, batch: float) -> float:
        if x == 0 and score != 0:
            self.sheet.warn(
                "The archive has a score at iteration 0. To count the evaluations "
                f"behind it, give {option('initial_evaluations')}."
            )
        return 0


class OwnLog(Log):
    """What ``CSVLog`` writes."""

    marks = ("log_version",)

    def load(self) -> None:
        if (_numbers(self.sheet, "log_version") > _LOG_VERSION).any():
            raise ValueError(
                f"{self.sheet.source} was written by a newer ribs_eval: this one reads "
                f"log_version {_LOG_VERSION}. Upgrade ribs_eval."
            )

    def archive(self) -> dict[str, np.ndarray]:
        if not self.has("num_elites", "coverage"):
            return {}
        count, share = _numbers(self.sheet, "num_elites", "coverage")
        # An archive that grows is always full.
        telling = (share > 0) & (share < 1)
        sizes = np.unique(np.round(count[telling] / share[telling]))
        if len(sizes) != 1 or not sizes[0] > 0:
            return {}
        return {"cells": np.full(len(count), int(sizes[0]))}


class TensorBoard(Log):
    """An export of one metric under "Value", or of several with a row for each value.

    tbparse and MLflow write the second form.
    """

    _TAG = "tag metric key"
    marks = ("value", f"{_TAG} step")

    def load(self) -> None:
        sheet, chosen = self.sheet, self.options.score_column
        tag, value = sheet.find(self._TAG), sheet.chosen("value", "value")
        header = dict(enumerate(sheet.header))
        if tag is None:
            if chosen is None and not self.options.scores_among(header):
                self.options = replace(self.options, score_column=value + 1)
            return
        by_number = str(chosen) == str(value + 1)
        if by_number or self.options.scores_among(header) == [value]:
            return
        tags = sheet.values(tag)
        found = self.options.scores_among(dict(enumerate(tags)))
        if len(found) != 1:
            raise ValueError(
                f"{sheet.source} holds the metrics {listing(tags)}. Name the QD score "
                f"with {option('score_column')}."
            )
        header[value] = tags[found[0]]
        rows = sheet.take(sheet.map(tag, header[value].__eq__))
        self.sheet = replace(rows, header=list(header.values()))


class WeightsAndBiases(Log):
    """An export with columns ``RUN - METRIC``, each with a ``__MIN`` and ``__MAX``."""

    _TWIN = re.compile(r"__(MIN|MAX)$", re.IGNORECASE)

    def fits(self) -> bool:
        return any(" - " in n or self._TWIN.search(n) for n in self.sheet.header)

    def metrics_by_run(self) -> dict[str, dict[int, str]]:
        runs: dict[str, dict[int, str]] = {"": {}}
        for column, name in enumerate(self.sheet.header):
            if not self._TWIN.search(name):
                run, _, metric = name.rpartition(" - ")
                runs.setdefault(run, {})[column] = metric
        return runs

    def curves(self) -> list[Curve]:
        sheet, curves = self.sheet, super().curves()
        names = np.array([self._TWIN.sub("", name) for name in sheet.header])
        for curve in curves:
            alike = np.flatnonzero(names == names[curve.columns["qd_score"]])
            if (abs(np.diff(sheet.numbers(alike.tolist()))) > 0).any():
                sheet.warn(
                    "__MIN and __MAX differ from the score, so it is a mean over "
                    "several runs or steps."
                )
        return curves


class QDax(Log):
    """What QDax's ``CSVLogger`` writes in its examples."""

    coverage_is_percent = True
    marks = ("max_fitness", "time loop")

    def iterations(self, rows: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Corrects the older logs, which label a loop by its first iteration."""
        if not self.has("loop"):
            return x
        loop = _numbers(self.sheet, "loop")[0, rows]
        if loop[-1] == 1 and x[-1] == 1:
            raise ValueError(
                f"{self.sheet.source}: a QDax log with one loop does not show how many "
                "iterations the loop had. Write that number under 'iteration'."
            )
        period = (x[-1] - 1) / max(loop[-1] - 1, 1)
        # Loop 0 is the initial population, and has no first iteration.
        labels = np.where(loop == 0, 0, 1 + (loop - 1) * period)
        if period <= 1 or period % 1 or (x != labels).any():
            return x
        self.sheet.warn(
            "This older QDax form labels each loop by its first iteration; the rows "
            f"are read as iterations {period:.0f}, {2 * period:.0f} and so on."
        )
        return loop * period

    def initial_evaluations(self, x: float, score: float, batch: float) -> float:
        if x == 0:
            return self._one_batch("is the initial population", batch)
        self.sheet.warn(
            "QDax evaluates an initial population before iteration 1, and this log "
            f"has no row 0 for it. Give {option('initial_evaluations')} to count it."
        )
        return 0


class Qdpy(Log):
    """qdpy's table of iterations, which it numbers from 0."""

    batch_name = "evals"
    marks = ("evals", "cont_size container_size")

    def archive(self) -> dict[str, np.ndarray]:
        """Reads ``filled/cells``. A container with no limit shows only the first."""
        cells = self.sheet.cells(self.sheet.find("cont_size container_size") or 0)
        sizes = pd.Series(cells).str.extract(r"^([0-9]+)/([1-9][0-9]*)$")
        filled, size = sizes.to_numpy(dtype=float, na_value=np.nan).T
        if np.isnan(size).all():
            return {}
        return {"coverage": filled / size, "num_elites": filled, "cells": size}

    def initial_evaluations(self, x: float, score: float, batch: float) -> float:
        return batch if x == 0 else 0


class DQDSummary(Log):
    """The ``summary.csv`` of the DQD and CMA-MAE papers' code.

    PPGA writes the same header over a total score and a fraction of coverage, which
    is how a plain log is read.
    """

    coverage_is_percent = True

    def fits(self) -> bool:
        names = ("qd_score", "coverage", "average")
        if not self.has("maximum", *names):
            return False
        score, coverage, average = _numbers(self.sheet, *names)
        # The two are equal for a score per cell. A total is at least 100 times more.
        per_cell = coverage / 100 * average
        return not np.nansum(np.abs(score)) > 10 * np.nansum(np.abs(per_cell))

    def load(self) -> None:
        self.sheet.warn(
            "The DQD and CMA-MAE code logs the QD score per cell, so this AUC is per "
            "cell too. Multiply it by the number of cells to compare it with others."
        )


_CSV_FORMATS = [OwnLog, QDax, Qdpy, DQDSummary, TensorBoard, WeightsAndBiases, Log]


def open_log(text: str, source: str, options: LogOptions) -> Log:
    """Recognises the program that wrote a log, and loads it."""
    if text.lstrip()[0] == "{" or Path(source).suffix.lower() == ".json":
        return PyribsMetrics.from_text(text, source, options)
    given = [c for c in (options.x_column, options.score_column) if isinstance(c, str)]
    known = [*spellings(*UNITS, "steps"), *(c for c in given if not is_number(c))]
    sheet = split_sheet(
        text, source, decimal=options.decimal, known=known, may_be_torn=True
    )
    if "[" in text:
        sheet = sheet.edited(range(len(sheet.header)), lambda c: _ARRAY.sub(r"\1", c))
    logs = (each(sheet, options, not text.endswith("\n")) for each in _CSV_FORMATS)
    log = next(log for log in logs if log.fits())
    log.load()
    return log
