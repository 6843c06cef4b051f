"""Checks a tidy table of runs or of curves, and tells its runs apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ribs_eval._messages import listing
from ribs_eval._metrics import METRICS

LABELS = ["domain", "algorithm", "seed", "run"]
_ALWAYS_NUMBERS = {
    *METRICS,
    "iterations",
    "cells",
    "qd_score_offset",
    "corrected_qd_score",
}
# What the domain of a table without any is called.
ONE_DOMAIN = "all"


def label_text(label: object) -> str | None:
    """Makes 3, 3.0 and "3" one seed, as tables from different sources have them."""
    if pd.isna(label):
        return None
    whole = isinstance(label, float) and label.is_integer()
    return f"{label:.0f}" if whole else str(label)


def numbers(frame: pd.DataFrame, column: str) -> np.ndarray:
    """Returns a column as floats."""
    try:
        return frame[column].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {column!r} must hold numbers: {error}.") from None


def _checked_labels(firsts: pd.DataFrame) -> pd.DataFrame:
    labels = pd.DataFrame(index=range(len(firsts)))
    for name in LABELS:
        absent = ONE_DOMAIN if name == "domain" else None
        texts = [*map(label_text, firsts[name])] if name in firsts else absent
        labels[name] = pd.Series(texts, index=labels.index, dtype=object)
    for name in ["domain", "algorithm"]:
        if labels[name].isna().any():
            raise ValueError(f"Some rows have no {name}. Fill in or drop them.")
    # A run is known by its seed or, if it has none, by its name.
    known = labels.assign(run=labels["run"].where(labels["seed"].isna()))
    twice = known.duplicated() & known[["seed", "run"]].notna().any(axis=1)
    names = [
        ", ".join(f"{name} {text}" for name, text in row.items() if pd.notna(text))
        for row in labels.to_dict("records")
    ]
    if twice.any():
        raise ValueError(
            f"There is more than one run with {names[twice.argmax()]}. Drop the "
            "repeats, or give each its own seed."
        )
    return labels.assign(name=names)


class TidyTable:
    """The runs in a table that has a row for each run or for each logged point.

    Attributes:
        has_curves: Whether the rows are points.
        runs: The last row of each run, with its labels as text.
        names: What messages call each run.
        curve_names: The columns that :meth:`curves` can give.
        remarks: What had to be assumed.
    """

    def __init__(self, frame: pd.DataFrame, metrics: Sequence[str] | None) -> None:
        curves = {"evaluations", "qd_score"} <= {*frame.columns}
        if "algorithm" not in frame or not (curves or "auc" in frame or metrics):
            raise ValueError(
                "The table needs a column 'algorithm', and either 'auc' for each run "
                "or 'evaluations' and 'qd_score' for each point of a curve. It has "
                f"{listing(frame.columns, 20) or 'no columns'}."
            )
        if frame.empty:
            raise ValueError("The table has no rows.")
        if frame.columns.has_duplicates:
            twice = listing(frame.columns[frame.columns.duplicated()])
            raise ValueError(f"The table has several columns called {twice}.")
        labels = [name for name in LABELS if name in frame]
        run = frame.groupby(labels, sort=False, dropna=False, observed=True).ngroup()
        counts = np.bincount(run)
        if counts.max() > 1:
            # A running `auc` beside `batch_size` is a curve, as in history().
            self.has_curves = curves and ("auc" not in frame or "batch_size" in frame)
        else:
            # Curves of one point each, unless the rows are known to be whole runs.
            has_metrics = {*(metrics or ["auc"])} <= {*frame}
            whole = has_metrics or "auc" in frame or "iterations" in frame
            self.has_curves = curves and not whole
        if self.has_curves:
            order = np.argsort(run.to_numpy(), kind="stable")
            self._rows = np.split(order, counts.cumsum()[:-1])
        else:
            self._rows = list(np.arange(len(frame))[:, None])

        lasts = frame.iloc[[rows[-1] for rows in self._rows]].reset_index(drop=True)
        checked = _checked_labels(lasts)
        self.names = checked.pop("name").tolist()
        self.runs = checked.join(lasts.drop(columns=labels))
        self._numbers = {
            name: numbers(frame, name)
            for name in frame.columns.drop(labels)
            if name in _ALWAYS_NUMBERS or name in (metrics or [])
        }
        for name in self._numbers:
            self.runs[name] = numbers(lasts, name)
        self._others = frame.select_dtypes(["number", "bool"]).drop(
            columns=[*labels, *self._numbers], errors="ignore"
        )
        self.curve_names = [*self._numbers, *self._others] if self.has_curves else []
        self.remarks = []
        if self.has_curves and "batch_size" not in frame:
            self.remarks.append(
                "The table has no column 'batch_size', so each row is taken for one "
                "iteration. If the curves skip iterations, their AUC is too high."
            )

    def curves(self, index: int, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Returns a run's evaluations, batch sizes, QD scores and named columns."""
        name, rows = self.names[index], self._rows[index]
        rows = rows[np.argsort(self._numbers["evaluations"][rows])]
        run = {
            column: self._numbers[column][rows]
            if column in self._numbers
            else numbers(self._others[[column]].iloc[rows], column)
            for column in ["evaluations", "batch_size", "qd_score", *names]
            if column in self.curve_names
        }
        x = run["evaluations"]
        if not np.isfinite([x, run["qd_score"]]).all() or x[0] < 0 or x[-1] < 1:
            raise ValueError(
                f"The run with {name} has a missing or infinite qd_score, or no valid "
                "count of evaluations. Mend or drop those rows."
            )
        if (repeats := x[1:][np.diff(x) == 0]).size:
            raise ValueError(
                f"The run with {name} has several rows at {repeats[0]:.0f} evaluations."
                " If they are different runs, tell them apart by 'seed' or 'domain'."
            )
        run.setdefault("batch_size", np.diff(x, prepend=0))
        return run
