"""The QD score AUC of each run in a table of logs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option, quote, warn
from ribs_eval._metrics import ARCHIVE_METRICS

from ._area import curve_area
from ._log import LABELS

_NEEDED = ["evaluations", "batch_size", "qd_score"]


def auc_table(logs: pd.DataFrame, *, budget: int | None = None) -> pd.DataFrame:
    """Returns the QD score AUC of each run.

    A run that skips iterations gets an estimate, bounds and a ``UserWarning``.

    Args:
        logs: A table from ``read_logs`` or ``QDScoreAUC.history``.
        budget: Count only this many evaluations of each run. A batch that
            overshoots counts for those that fit, at the score after the whole batch.

    Returns:
        One row for each run: its labels; ``auc``; ``exact``; the bounds
        ``auc_lower`` and ``auc_upper``, which hold if the score does not fall;
        the ``evaluations`` counted; and ``qd_score`` and, where logged,
        ``coverage``, ``num_elites`` and ``obj_max`` at the last point counted.

    Raises:
        ValueError: A column is missing, or a run is shorter than ``budget``.

    Examples:
        >>> logs = pd.DataFrame(
        ...     {"run": "a", "evaluations": [10, 20], "batch_size": 10},
        ... ).assign(qd_score=[1.0, 3.0])
        >>> auc_table(logs)[["run", "auc", "exact"]]
          run   auc  exact
        0   a  40.0   True
    """
    table, remarks = run_aucs(logs, budget)
    for remark in remarks:
        warn(remark)
    return table


def run_aucs(logs: pd.DataFrame, budget: int | None) -> tuple[pd.DataFrame, list[str]]:
    """Returns the table of `auc_table`, and its warnings as sentences."""
    if budget is not None and not budget >= 1:
        raise ValueError(f"{option('budget')} must be 1 or more; got {budget!r}.")
    if lacking := [c for c in _NEEDED if c not in logs]:
        raise ValueError(f"The table lacks {listing(lacking)}. Get it from read_logs.")
    if "run" not in logs:
        labels = [logs[c].astype(str) for c in LABELS if c in logs]
        logs = logs.assign(run=[*map("/".join, zip(*labels, strict=True))] or "run")
    if not logs.groupby("run")["evaluations"].is_monotonic_increasing.all():
        raise ValueError(
            "The evaluations of a run must rise from row to row. Sort the rows, or "
            "tell the runs apart with a column 'run'."
        )
    rows, falling = [], []
    for name, run in logs.groupby("run", sort=False):
        x, batch = run["evaluations"].to_numpy(), run["batch_size"].to_numpy()
        counted = budget or int(x[-1])
        if counted > x[-1]:
            shortest = logs.groupby("run")["evaluations"].max().min()
            raise ValueError(
                f"The run {quote(name)} ends after {x[-1]} evaluations, short of "
                f"{option('budget')}. The most that all runs reach is {shortest}."
            )
        area = curve_area(x, run["qd_score"], batch, budget=counted)
        if area.falls and not area.exact:
            falling.append(name)
        last = run[x - np.nan_to_num(batch, nan=1) < counted].tail(1)
        rows.append(
            {
                **{label: run[label].iloc[0] for label in LABELS if label in run},
                "auc": area.estimate,
                "exact": area.exact,
                "auc_lower": area.lower,
                "auc_upper": area.upper,
                "evaluations": counted,
                **{c: last[c].max() for c in ARCHIVE_METRICS if c in run},
            }
        )
    table = pd.DataFrame(rows)
    return table, list(_limits(table, falling))


def _limits(table: pd.DataFrame, falling: list[str]) -> Iterator[str]:
    if not table["exact"].all():
        yield (
            f"The AUC is an estimate for {listing(table['run'][~table['exact']], 3)}: "
            "not every iteration is logged. The bounds hold if the score never falls."
        )
    if falling:
        yield (
            f"The score falls in {listing(falling, 3)}, so the true AUC may lie "
            "outside the bounds."
        )
    least, most = table["evaluations"].min(), table["evaluations"].max()
    if least != most:
        yield (
            f"The runs spent from {least} to {most} evaluations, so their AUCs cannot "
            f"be compared. Give {option('budget')} to count the same number of each."
        )
