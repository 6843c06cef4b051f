"""Any log with a count and a score: which columns hold what, and their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ribs_eval._messages import option, quote
from ribs_eval._metrics import ARCHIVE_METRICS
from ribs_eval.analysis._csv._numbers import is_text
from ribs_eval.analysis._csv._roles import PREFIX, Names, key, spellings
from ribs_eval.analysis._csv._sheet import Sheet

# The role of the column behind each label of a run.
LABELS = {"run": "run", "domain": "domain", "algorithm": "algorithm"}
LABELS["seed"] = "run_seed"
UNITS = ("evaluations", "iterations")


@dataclass(frozen=True)
class LogOptions:
    """The keywords of `read_logs`."""

    batch_size: int | None = None
    initial_evaluations: int | None = None
    x_column: str | int | None = None
    x_unit: str | None = None
    score_column: str | int | None = None
    columns: Sequence[str] = ()
    decimal: str | None = None

    def __post_init__(self) -> None:
        for keyword, least in (("batch_size", 1), ("initial_evaluations", 0)):
            value = getattr(self, keyword)
            if value is not None and not (least <= value < 2**31 and value % 1 == 0):
                raise ValueError(
                    f"{option(keyword)} takes a whole number from {least} to "
                    f"{2**31 - 1:,}; got {value!r}."
                )
        if self.x_unit not in (None, *UNITS):
            raise ValueError(
                f"x_unit is 'iterations' or 'evaluations'; got {self.x_unit!r}."
            )
        for name in {*self.columns} & {*LABELS, "evaluations", "batch_size"}:
            raise ValueError(f"columns names {quote(name)}, which is always read.")

    def scores_among(self, names: dict[int, str]) -> list[int]:
        """Returns the columns or metrics that are named like the QD score."""
        if self.score_column is None:
            return named(names, "qd_score", "archive_qd_score")
        return named(names, str(self.score_column))


@dataclass
class Curve:
    """A score column and those that go with it. Labels may split it into runs.

    Attributes:
        name: That of the run, if the header holds it.
        unit: What the count counts; None for a step, which may be either.
        columns: The sheet's column for "qd_score", for the count "_x", and where there
            is one for "batch_size", "coverage", "_iterations" and "_steps".
        points: Their numbers and those of further metrics, by the sheet's row.
    """

    name: str
    unit: str | None
    columns: dict[str, int]
    points: pd.DataFrame


def named(names: dict[int, str], *wanted: str) -> list[int]:
    """Returns the columns with one of these names or, failing that, with a prefix."""
    keys = [key(name) or name for name in wanted]
    found = Names(names).matches(keys) or Names(names, prefixed=True).matches(keys)
    return sorted(column for columns in found for column in columns)


@dataclass
class Log:
    """A plain log. A subclass for each program says how its logs depart from that.

    Attributes:
        may_be_torn: The last line has no end, as if a kill had cut it short.
        marks: The roles of the columns by which the format is known.
        batch_name: The name of the column with one iteration's evaluations.
        coverage_is_percent: This holds even if no value is above 1.
    """

    sheet: Sheet
    options: LogOptions
    may_be_torn: bool = False

    marks: ClassVar[tuple[str, ...]] = ()
    batch_name: ClassVar[str] = "batch_size"
    coverage_is_percent: ClassVar[bool] = False

    def fits(self) -> bool:
        """Tells whether the sheet is of this format."""
        return self.has(*self.marks)

    def has(self, *roles: str) -> bool:
        """Tells whether the sheet has a column for each of these roles."""
        return all(self.sheet.find(role) is not None for role in roles)

    def load(self) -> None:
        """Brings the sheet to a column for each metric, and checks the whole file."""

    def metrics_by_run(self) -> dict[str, dict[int, str]]:
        """Returns the metric in each column, by run; those under "" serve all runs."""
        return {"": dict(enumerate(self.sheet.header))}

    def archive(self) -> dict[str, np.ndarray]:
        """Returns further columns that the log implies, for all of its rows."""
        return {}

    def iterations(self, rows: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Returns the iterations done at a run's rows, which are labelled ``x``."""
        return x

    def initial_evaluations(self, x: float, score: float, batch: float) -> float:
        """Returns the evaluations before iteration 1, given a run's first point."""
        return 0 if x > 0 or score == 0 else self._one_batch("has a score", batch)

    def _one_batch(self, reason: str, batch: float) -> float:
        self.sheet.warn(
            f"Iteration 0 {reason}, so it counts as one batch of {batch:.0f} "
            f"evaluations. Give {option('initial_evaluations')} for another size, or "
            "0 to leave it out."
        )
        return batch

    def curves(self) -> list[Curve]:
        """Finds the curves by the names of the columns, and reads their numbers."""
        runs, curves = self.metrics_by_run(), []
        for run, score in self._scores(runs).items():
            unit, columns = self._counts(runs[""] | runs[run], score)
            curves.append(Curve(run, unit, columns | {"qd_score": score}, None))
            if len(found := named(runs[run], "coverage", "archive_coverage")) == 1:
                curves[-1].columns["coverage"] = found[0]
        used = sorted({c for curve in curves for c in curve.columns.values()})
        values = dict(zip(used, self.sheet.numbers(used).T, strict=True))
        for curve in curves:
            points = {name: values[column] for name, column in curve.columns.items()}
            if "coverage" in points:
                points |= self._share(curve.columns["coverage"], points.pop("coverage"))
            self._check_last_cell(curve.columns["qd_score"], points["qd_score"])
            others = self._other_metrics(runs[curve.name], curve)
            curve.points = pd.DataFrame(self.archive() | others | points)
        return curves

    def _scores(self, runs: dict[str, dict[int, str]]) -> dict[str, int]:
        """Returns the score column of each run that has one."""
        sheet, chosen, scores = self.sheet, self.options.score_column, {}
        for run, names in runs.items():
            found = [c for c in names if sheet.header[c] == chosen]
            found = found or self.options.scores_among(names)
            if len(found) > 1:
                raise ValueError(
                    f"{sheet.source} has several score columns: "
                    f"{sheet.quoted(*found)}. Choose one, as with "
                    f"{sheet.select('score_column', found[0])}."
                )
            if found:
                scores[run] = found[0]
        if scores:
            return scores
        if chosen is not None:
            score = sheet.chosen(chosen, "score_column")
            return {next((run for run in runs if score in runs[run]), ""): score}
        also = f" and {option('x_column')}, by number from 1" if sheet.no_header else ""
        advice = f"Choose with {option('score_column')}{also}."
        raise sheet.lacks("QD score column", advice)

    def _counts(
        self, names: dict[int, str], score: int
    ) -> tuple[str | None, dict[str, int]]:
        """Returns the unit of a score's count, and the columns that count."""
        found: dict[str, int | None] = {}
        if len(batch := named(names, self.batch_name)) == 1:
            found["batch_size"] = batch[0]
            del names[batch[0]]
        found["_x"] = x = self._x_column(names, score)
        title, given = self.sheet.header[x], self.options.x_unit
        unit = next((u for u in UNITS if named({x: title}, *spellings(u))), None)
        # One call may mix files, so the option leaves alone what a name has settled.
        if given and (unit is None or self.options.x_column):
            unit = given
        elif given and given != unit:
            self.sheet.warn(
                f"{quote(title)} is taken to count {unit}. To overrule its name, give "
                f"{self.sheet.select('x_column', x)} too."
            )
        if unit == "evaluations":
            names.pop(x, None)
            found["_iterations"] = self._count(names, score, "iterations")
            if found["_iterations"] is None and "batch_size" not in found:
                found["_steps"] = self._count(names, score, "steps")
        return unit, {name: c for name, c in found.items() if c is not None}

    def _x_column(self, names: dict[int, str], score: int) -> int:
        sheet, chosen = self.sheet, self.options.x_column
        if chosen is not None:
            own = named(names, chosen) if isinstance(chosen, str) else []
            return own[0] if len(own) == 1 else sheet.chosen(chosen, "x_column")
        # Under another prefix than the score's, "eval/evaluations" may count anything.
        prefixes = ("", _prefix(names.get(score, "")))
        near = {c: name for c, name in names.items() if _prefix(name) in prefixes}
        for among, roles in ((near, UNITS), (names, UNITS), (names, ["steps"])):
            x = self._count(among, score, *roles, allow_gaps=True)
            if x is None:
                continue
            if x not in near and roles is UNITS and sheet.find("steps") is not None:
                sheet.warn(
                    f"The count is taken from {sheet.quoted(x)}, not from the "
                    f"step. Choose with {option('x_column')}."
                )
            return x
        raise sheet.lacks(
            "column of iterations or evaluations, or several",
            f"Choose one with {option('x_column')}, by name or by number from 1.",
        )

    def _count(
        self, names: dict[int, str], score: int, *roles: str, allow_gaps: bool = False
    ) -> int | None:
        """Returns the first column of these roles that has a count for each score.

        With ``allow_gaps``, a gap under a name with no prefix is left to be reported.
        """
        sheet, scored = self.sheet, self.sheet.map(score, bool)
        for found in Names(names, prefixed=True).matches(spellings(*roles)):
            plain = [c for c in found if not _prefix(sheet.header[c])]
            if allow_gaps and len(plain) == 1:
                return plain[0]
            # Weights & Biases exports the step once, and again for each run.
            cells = {tuple(sheet.map(c, str, object)[scored]): c for c in found[::-1]}
            if len(full := [c for counts, c in cells.items() if all(counts)]) == 1:
                return full[0]
        return None

    def _check_last_cell(self, column: int, scores: np.ndarray) -> None:
        is_last = self.may_be_torn and column == len(self.sheet.header) - 1
        if is_last and abs(scores[-1]) < abs(scores[-2:][0]) / 2:
            self.sheet.warn(
                "The last score is far below the one before it, and its line has no "
                "end. If the file was cut short there, delete that line."
            )

    def _share(self, column: int, values: np.ndarray) -> dict[str, np.ndarray]:
        """Returns coverage as fractions, by its name; nothing if it is no share."""
        sheet = self.sheet
        if (values > 100).any():
            sheet.warn("Coverage above 100 is no share of the cells, and is left out.")
            return {}
        if sheet.map(column, lambda cell: "%" in cell).any():
            return {"coverage": values}
        evident = "%" in sheet.header[column] or (values > 1).any()
        if self.coverage_is_percent and not evident:
            sheet.warn(
                "Coverage is read as a percentage, as is usual with these columns."
            )
        whole = 100 if self.coverage_is_percent or evident else 1
        return {"coverage": values / whole}

    def _other_metrics(
        self, names: dict[int, str], curve: Curve
    ) -> dict[str, np.ndarray]:
        """Reads what the AUC does not need; a cell such as -inf becomes NaN."""
        sheet, metrics = self.sheet, {}
        for name in [*ARCHIVE_METRICS, *self.options.columns]:
            found = named(names, name, f"archive_{name}")
            if name in curve.columns or len(found) != 1:
                if name in self.options.columns and name not in curve.columns:
                    sheet.warn(f"There is no column {quote(name)}.")
                continue
            try:
                numbers = sheet.edited(found, lambda c: "" if is_text(c) else c)
                metrics[name] = numbers.numbers(found)[:, 0]
            except ValueError:
                sheet.warn(f"{quote(names[found[0]])} cannot be read, and is left out.")
                metrics[name] = np.full(len(sheet), np.nan)
        return metrics


def _prefix(name: str) -> str:
    return name.removesuffix(PREFIX.sub("", name, 1))
