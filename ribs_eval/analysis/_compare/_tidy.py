"""Checks a tidy table of runs or of curves, and tells its runs apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ribs_eval._messages import listing
from ribs_eval._metrics import METRICS

LABELS = ["domain", "algorithm", "seed", "run"]
_NUMBERS = {*METRICS, "iterations", "cells", "qd_score_offset", "corrected_qd_score"}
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


def _labels(runs: pd.DataFrame) -> pd.DataFrame:
    """Returns all four labels of each run, as text or None."""
    given = runs.reindex(columns=LABELS).assign(domain=runs.get("domain", ONE_DOMAIN))
    texts = {name: [*map(label_text, given[name])] for name in LABELS}
    for name in ["domain", "algorithm"]:
        if None in texts[name]:
            raise ValueError(f"Some rows have no {name}. Fill in or drop them.")
    return pd.DataFrame(texts, dtype=object)


def _names(labels: pd.DataFrame) -> list[str]:
    """Returns what messages call each run, and refuses a run that occurs twice."""
    names = [
        ", ".join(f"{name} {text}" for name, text in row.items() if pd.notna(text))
        for row in labels.to_dict("records")
    ]
    # A run is known by its seed or, if it has none, by its name.
    known = labels.assign(run=labels["run"].where(labels["seed"].isna()))
    if (twice := known.duplicated() & known[["seed", "run"]].notna().any(axis=1)).any():
        raise ValueError(
            f"There is more than one run with {names[twice.argmax()]}. Drop the "
            "repeats, or give each its own seed."
        )
    return names


class TidyTable:
    """The runs in a table that has a row for each run or for each logged point.

    Attributes:
        runs: The last row of each run, with its labels as text.
        names: What messages call each run.
        curve_names: The columns that have curves; none if the rows are whole runs.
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
        if run.duplicated().any():
            # A running `auc` beside `batch_size` is a curve, as in history().
            curves &= "auc" not in frame or "batch_size" in frame
        # Curves of one point each, unless the rows are known to be whole runs.
        elif {*(metrics or ["auc"])} <= {*frame} or {"auc", "iterations"} & {*frame}:
            curves = False
        run = run.to_numpy() if curves else np.arange(len(frame))
        ends = np.bincount(run).cumsum()
        self._rows = np.split(run.argsort(kind="stable"), ends[:-1])

        last_rows = [rows[-1] for rows in self._rows]
        lasts = frame.iloc[last_rows].reset_index(drop=True)
        self.runs = _labels(lasts).join(lasts.drop(columns=labels))
        self.names = _names(self.runs[LABELS])
        values = frame.columns.drop(labels)
        needed = [name for name in values if name in {*_NUMBERS, *(metrics or [])}]
        for name in needed:
            self.runs[name] = numbers(frame, name)[last_rows]
        others = lasts[values.drop(needed)].select_dtypes(["number", "bool"])
        self.curve_names = [*needed, *others] if curves else []
        self._points = {name: numbers(frame, name) for name in self.curve_names}
        self.remarks = []
        if curves and "batch_size" not in frame:
            self.remarks.append(
                "The table has no column 'batch_size', so each row is taken for one "
                "iteration. If the curves skip iterations, their AUC is too high."
            )

    def curves(self, index: int, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Returns a run's evaluations, batch sizes, QD scores and named columns."""
        name, rows = self.names[index], self._rows[index]
        rows = rows[np.argsort(self._points["evaluations"][rows])]
        wanted = {"evaluations", "batch_size", "qd_score", *names}
        run = {c: values[rows] for c, values in self._points.items() if c in wanted}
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
