"""Turns the count in a run log into evaluations."""

import numpy as np
import pandas as pd

from ribs_eval._messages import option, quote
from ribs_eval.analysis._csv._sheet import Sheet

from ._log import Curve, Log


def counted(log: Log, curve: Curve, run: pd.DataFrame) -> pd.DataFrame:
    """Returns a run's points in order, with ``evaluations`` and ``batch_size``."""
    sheet, options = log.sheet, log.options
    for name in run.columns.intersection(["_x", "_iterations", "batch_size"]):
        x, column = run[name], curve.columns[name]
        for row in run.index[~((x >= 0) & (x % 1 == 0) & (x < 2**53))]:
            raise ValueError(
                f"{sheet.place(row, column)}: expected a count (a whole number, 0 or "
                f"more); found {quote(sheet.row(row)[column])}."
            )
    if "batch_size" in run:
        # An iteration that evaluated nothing adds nothing.
        run = run[(run["batch_size"] > 0) | ~run["_x"].duplicated()]
    elif "_iterations" in run:
        _check_running_total(sheet, curve, run)
    run = _in_order(sheet, curve, run)

    x = run["_x"].to_numpy()
    if curve.unit == "evaluations":
        if options.initial_evaluations:
            sheet.warn(
                "The log counts its own evaluations, so "
                f"{option('initial_evaluations')} is not used."
            )
        spent, batch = x, _last_batches(log, curve, run)
    else:
        x = log.iterations(run.index.to_numpy(), x)
        batch = _batches_of_iterations(log, curve, run, x)
        initial: float | None = options.initial_evaluations
        if initial is None:
            initial = log.initial_evaluations(x[0], run["qd_score"].iloc[0], batch[0])
        spent = initial + np.cumsum(np.diff(x, prepend=0) * batch)
        batch = np.where(x == 0, initial, batch)
    if spent[-1] == 0:
        raise ValueError(f"{sheet.source} has a run with no rows after iteration 0.")
    if spent[-1] > 2**53:
        raise ValueError(
            f"{sheet.source} comes to {spent[-1]:.3g} evaluations. Check "
            f"{option('batch_size')} and {option('x_column')}."
        )
    return run.assign(evaluations=spent.astype("int64"), batch_size=batch)


def _check_running_total(sheet: Sheet, curve: Curve, run: pd.DataFrame) -> None:
    """Refuses evaluations that are counted anew in each iteration, as DEAP does."""
    # Of an iteration that a restart repeated, the last row counts.
    last = run.drop_duplicates("_iterations", keep="last").sort_values("_iterations")
    for row in last.index[last["_x"].diff() <= 0]:
        raise ValueError(
            f"{sheet.place(row, curve.columns['_x'])}: the evaluations do not rise "
            "with the iterations, so they are no running total. If they are those "
            "of one iteration, call the column 'batch_size'."
        )


def _in_order(sheet: Sheet, curve: Curve, run: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows by rising count, each count once."""
    x, scores = run["_x"].to_numpy(), run["qd_score"].to_numpy()
    _, first, same = np.unique(x, return_index=True, return_inverse=True)
    if (scores == scores[first][same]).all():
        if (np.diff(first) < 0).any():
            sheet.warn("The rows were out of order, and are sorted as one run.")
        elif (np.diff(x) < 0).any():
            sheet.warn("Rows that a restart repeated unchanged count once.")
        return run.iloc[first]

    # A row 0 for the empty archive comes before the start of the run.
    start, lines = int(x[0] == 0 == scores[0] and x[1] > 0), sheet.lines[run.index]
    for at in np.flatnonzero(x[start + 1 :] <= x[start]) + start + 1:
        raise ValueError(
            f"{sheet.place(run.index[at], curve.columns['_x'])}: the count goes back "
            f"to {x[at]:.0f}, and it started at {x[start]:.0f} on {sheet.row_word} "
            f"{lines[start]}. If these are two runs, tell them apart with a column "
            "'run'; if the run began again, delete the rows before."
        )
    kept = x < np.minimum.accumulate(np.append(x[1:], np.inf)[::-1])[::-1]
    sheet.warn(
        f"The count goes back on {sheet.row_word} {lines[1:][np.diff(x) <= 0][0]}, as "
        f"after a restart from a checkpoint. Later rows replace {(~kept).sum()} "
        "earlier ones, whose evaluations are not counted."
    )
    return run[kept]


def _own_batches(log: Log, run: pd.DataFrame) -> np.ndarray:
    if log.options.batch_size and (run["batch_size"] != log.options.batch_size).any():
        log.sheet.warn(
            f"The log's own batch sizes are used, not {option('batch_size')}."
        )
    return run["batch_size"].to_numpy()


def _last_batches(log: Log, curve: Curve, run: pd.DataFrame) -> np.ndarray:
    """Returns the size of the batch that ends at each row; NaN where it is unknown."""
    sheet, given = log.sheet, log.options.batch_size
    gaps = np.diff(run["_x"], prepend=0)
    if "batch_size" in run:
        return np.minimum(_own_batches(log, run), gaps)
    single = gaps <= 1
    if "_iterations" in run:
        single |= np.isin(np.diff(run["_iterations"], prepend=0), (0, 1))
    elif "_steps" in run and not given:
        stepped = np.isin(np.diff(run["_steps"], prepend=0), (0, 1))
        if stepped[1:].any():
            single |= stepped
            sheet.warn(
                f"Each {sheet.quoted(curve.columns['_steps'])} is taken for one "
                "iteration. If only some iterations were logged, give "
                f"{option('batch_size')}."
            )
    batch = np.where(single, gaps, given or np.nan)
    # The first and the last batch may be smaller than the rest.
    for at in np.flatnonzero((gaps < batch)[1:-1]) + 1:
        raise ValueError(
            f"{sheet.place(run.index[at])} comes {gaps[at]:.0f} evaluations after the "
            f"point before it, but {option('batch_size')} is {given}. Correct it, or "
            "leave it out."
        )
    if np.isnan(batch).any():
        sheet.warn(
            "The batch size is unknown, so iterations may lie between the rows. Give "
            f"{option('batch_size')} to narrow the bounds; the AUC is exact if every "
            "batch is logged."
        )
    return np.minimum(batch, gaps)


def _batches_of_iterations(
    log: Log, curve: Curve, run: pd.DataFrame, x: np.ndarray
) -> np.ndarray:
    """Returns the batch size of the iterations ``x`` and of those that they skip."""
    sheet, column = log.sheet, curve.columns["_x"]
    title = sheet.header[column]
    name = quote(title) if title else f"column {column + 1}"
    if_evaluations = f"counts evaluations, give {option('x_unit', 'evaluations')}."
    if curve.unit is None:
        sheet.warn(f"Here {name} is taken to count iterations. If it {if_evaluations}")
    no_gaps = (np.diff(x, prepend=0) <= 1).all()
    if "batch_size" in run and (no_gaps or run["batch_size"].nunique() == 1):
        return _own_batches(log, run)
    if log.options.batch_size:
        return np.full(len(x), float(log.options.batch_size))
    raise ValueError(
        f"{sheet.source} does not give the batch size of its iterations. Give "
        f"{option('batch_size')} (the solutions evaluated in one iteration, over all "
        "emitters)." + ("" if curve.unit else f" Or, if {name} {if_evaluations}")
    )
