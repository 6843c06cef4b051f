"""Reads the run logs of pyribs, QDax, TensorBoard and others into one table."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from ribs_eval._messages import quote, warn
from ribs_eval._metrics import METRICS
from ribs_eval.analysis._csv._delimited import read_text
from ribs_eval.analysis._csv._sheet import Remarks, Sheet

from ._axis import counted
from ._formats import open_log
from ._log import LABELS, Log, LogOptions

_COLUMNS = [*LABELS, *METRICS, "cells"]


def read_logs(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    batch_size: int | None = None,
    initial_evaluations: int | None = None,
    x_column: str | int | None = None,
    x_unit: Literal["iterations", "evaluations"] | None = None,
    score_column: str | int | None = None,
    columns: Sequence[str] = (),
    decimal: Literal[".", ","] | None = None,
) -> pd.DataFrame:
    """Reads run logs into one table with a row for each logged point.

    It takes this package's CSV log, pyribs' ``metrics.json``, the ``summary.csv``
    of the DQD, CMA-MAE and PPGA code, the CSV of QDax and qdpy, exports from
    TensorBoard and Weights & Biases, and any other table with a count and a score.
    Whatever changes the meaning of the numbers is reported as a ``UserWarning``.

    Args:
        paths: One file or several.
        batch_size: Solutions evaluated in one iteration, over all emitters. A log
            that counts only iterations needs it.
        initial_evaluations: Evaluations before iteration 1, in logs that count
            iterations. By default, one batch if a CSV log has a score at
            iteration 0, and otherwise none.
        x_column: The column that counts iterations or evaluations: its name, or its
            number from 1.
        x_unit: What ``x_column``, a column called "Step" or JSON's ``x`` counts.
        score_column: The column or metric that holds the QD score, likewise.
        columns: The names of further columns of numbers to keep.
        decimal: The decimal mark, where the numbers leave it open.

    Returns:
        The columns ``run`` (a distinct name), ``evaluations`` (spent so far),
        ``batch_size`` (evaluations in the iteration that ends at the point; NaN
        if unknown) and ``qd_score``; and, where a log has them, ``domain``,
        ``algorithm``, ``seed``, ``coverage`` (a fraction), ``num_elites``,
        ``obj_max``, ``cells`` and those in ``columns``.

    Raises:
        ValueError: A file has no rows, no score column or no known batch size,
            or a cell is faulty or ambiguous. The message names the place.
        OSError: A file cannot be opened.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "metrics.json")
        ...     _ = path.write_text('{"QD Score": {"x": [0, 1, 2], "y": [0, 5, 8]}}')
        ...     read_logs(path, batch_size=30)
               run  evaluations  batch_size  qd_score
        0  metrics            0         0.0       0.0
        1  metrics           30        30.0       5.0
        2  metrics           60        30.0       8.0
    """
    columns = [columns] if isinstance(columns, str) else list(columns)
    keywords = {name: value for name, value in locals().items() if name != "paths"}
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    logs, remarks = load_logs(files, LogOptions(**keywords))
    for remark in remarks.warnings:
        warn(remark)
    return logs


def load_logs(
    files: Sequence[str | os.PathLike[str]], options: LogOptions
) -> tuple[pd.DataFrame, Remarks]:
    """Returns the table of `read_logs`, and what there is to say about the files."""
    runs, warnings, notes = [], {}, {}
    for path, name in zip(files, _file_names(files), strict=True):
        log = open_log(read_text(path), str(path), options)
        runs += [(name, label, run) for label, run in _runs(log)]
        warnings[str(path)] = log.sheet.remarks.warnings
        notes[str(path)] = log.sheet.remarks.notes
    return _combine(runs, options.columns), Remarks(_merged(warnings), _merged(notes))


def _merged(remarks: dict[str, list[str]]) -> list[str]:
    """A hundred logs of one kind should give one remark."""
    files: dict[str, list[str]] = {}
    for source, own in remarks.items():
        for remark in dict.fromkeys(own):
            files.setdefault(remark.removeprefix(source), []).append(source)
    return [
        f"{first}{f' and {len(others)} more' if others else ''}{remark}"
        for remark, (first, *others) in files.items()
    ]


def _file_names(files: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Names files by the part of the path that tells them apart."""
    if not files:
        raise ValueError("No log was given. If a pattern chose them, check it.")
    full = [Path(os.path.abspath(path)) for path in files]  # noqa: PTH100 (keeps links)
    for path, count in Counter(full).items():
        if count > 1:
            raise ValueError(f"{path} is given {count} times. Give each log once.")
    if len({path.anchor for path in full}) == 1:
        folder = os.path.commonpath([path.parent for path in full])
        full = [path.relative_to(folder) for path in full]
    stems = [(path.parent / path.stem).as_posix() for path in full]
    return stems if len(set(stems)) == len(stems) else [p.as_posix() for p in full]


def _labels(sheet: Sheet) -> dict[str, list[str]]:
    """Returns the columns that tell the runs in a file apart."""
    labels = {
        label: sheet.names([column])
        for label, role in LABELS.items()
        if (column := sheet.find(role)) is not None and any(sheet.values(column))
    }
    if "seed" in labels:
        labels["seed"] = [re.sub(r"^(\d+)\.0+$", r"\1", s) for s in labels["seed"]]
    return labels


def _runs(log: Log) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the label, which may be empty, and the points of each run in a file."""
    sheet, curves = log.sheet, log.curves()
    if all(curve.points["qd_score"].isna().all() for curve in curves):
        names = sheet.quoted(*(curve.columns["qd_score"] for curve in curves))
        raise ValueError(f"{sheet.source} has no rows with a score: {names} is empty.")
    labels = _labels(sheet)
    for curve in curves:
        points = curve.points.assign(**labels, _curve=curve.name)
        for parts, run in points.groupby([*labels, "_curve"], sort=False):
            label = "/".join(filter(None, parts))
            blank = run.index[run["qd_score"].isna()]
            if len(blank) == len(run):
                sheet.warn(f"{quote(label)} has no scores, and is left out.")
                continue
            # Runs that stand side by side share their rows, so each has gaps.
            if len(blank) and not curve.name:
                sheet.warn(
                    f"Rows with no score are left out: {len(blank)}, from "
                    f"{sheet.row_word} {sheet.lines[blank[0]]}."
                )
            yield label, counted(log, curve, run.drop(index=blank))


def _combine(
    runs: list[tuple[str, str, pd.DataFrame]], columns: Sequence[str]
) -> pd.DataFrame:
    names = [label or file for file, label, _ in runs]
    if len(set(names)) < len(names):
        names = [f"{file}/{label}" if label else file for file, label, _ in runs]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} runs are called {quote(name)}. Rename one.")
    logs = pd.concat(
        [run.assign(run=name) for name, (*_, run) in zip(names, runs, strict=True)],
        ignore_index=True,
    )
    if "seed" in logs and logs["seed"].str.fullmatch(r"0|[1-9][0-9]{0,17}").eq(1).all():
        logs["seed"] = logs["seed"].astype("int64")
    return logs[[c for c in dict.fromkeys([*_COLUMNS, *columns]) if c in logs]]
