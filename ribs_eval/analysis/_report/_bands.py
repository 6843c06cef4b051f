"""Reduces many runs to the tables that figures show.

A table of lines with 95% bands ends with columns for x, the mean, ``low`` and ``high``.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option, quote
from ribs_eval._metrics import metric
from ribs_eval.analysis._compare._comparison import Comparison
from ribs_eval.analysis._compare._overall import Lead, compared_metrics
from ribs_eval.analysis._compare._pairs import by_algorithm
from ribs_eval.analysis._compare._ratios import interval_columns, metric_mean
from ribs_eval.analysis._compare._runs import Runs, parameter_columns
from ribs_eval.analysis._compare._statistics import share_interval

_POINTS = 100
_EMITTER_GROUPS = 10
# A few terrible elites would otherwise take up a whole axis or colour scale.
LOWEST_QUANTILE = 0.01


def _band(x: tuple[str, Any], name: str, estimate: Any, **labels: str) -> pd.DataFrame:
    columns = [*labels.items(), x, *zip([name, "low", "high"], estimate, strict=True)]
    # By number, as a user's metric may have the name of another column.
    table = pd.DataFrame(dict(enumerate(values for _, values in columns)))
    return table.set_axis([key for key, _ in columns], axis=1)[np.isfinite(estimate[0])]


def _sampled(x: np.ndarray, y: np.ndarray, grid: np.ndarray, zero: bool) -> np.ndarray:
    """Returns a curve's values at ``grid``; NaN outside its logged points."""
    logged = np.isfinite(x) & np.isfinite(y)
    x, y = x[logged], y[logged]
    if not len(x):
        return np.full(len(grid), np.nan)
    if zero and x[0] > 0:
        x, y = np.r_[0, x], np.r_[0, y]
    return np.interp(grid, x, y, left=np.nan, right=np.nan)


def _end(source: Runs, row: int, against: str) -> float:
    """Returns how far a run gets along the x axis, within its budget."""
    budget = source.table["evaluations"][row]
    if against == "evaluations":
        return budget
    curves = source.curves(row, [against])
    x = curves[against][curves["evaluations"] <= budget]
    x = x[np.isfinite(x)]
    if (np.diff(x) < 0).any():
        raise ValueError(
            f"{quote(against)} falls in the run with {source.names[row]}, so curves "
            "cannot be drawn against it."
        )
    return x[-1] if len(x) else np.nan


def mean_curves(
    source: Runs, names: Sequence[str], against: str
) -> dict[str, pd.DataFrame]:
    """Returns the mean curves of those metrics that were logged.

    An algorithm's curve ends where its shortest run does. Only one run's points are
    held at a time.
    """
    bands: dict[str, list[pd.DataFrame]] = {name: [] for name in names}
    for domain, algorithms in by_algorithm(source.table):
        for algorithm, runs in algorithms.items():
            end = np.min([_end(source, row, against) for row in runs.index])
            grid = np.linspace(0, end, _POINTS + 1)
            values = np.empty((len(names), len(runs), len(grid)))
            for run, row in enumerate(runs.index):
                curves = source.curves(row, [against, *names])
                for i, name in enumerate(names):
                    zero = metric(name).from_zero and metric(name).of_archive
                    values[i, run] = _sampled(curves[against], curves[name], grid, zero)
            labels = {"domain": domain, "algorithm": algorithm}
            for name, sampled in zip(names, values, strict=True):
                estimate = metric_mean(name, sampled.T)
                bands[name].append(_band((against, grid), name, estimate, **labels))
    logged = [name for name in names if any(map(len, bands[name]))]
    return {name: pd.concat(bands[name], ignore_index=True) for name in logged}


def archive_ccdf(source: Runs, corrected: pd.Series) -> pd.DataFrame:
    """Returns the share of cells whose elite has at least each objective.

    If some archive has no fixed number of cells, it is the number of elites.
    ``corrected`` says for each run whether its corrected archive counts.
    """
    grows = source.table["archive"].str.startswith("ProximityArchive").any()
    name, parts = "num_elites" if grows else "coverage", [pd.DataFrame()]
    for domain, group in source.table.groupby("domain", sort=False):
        found = {r: source.objectives(r, corrected=corrected[r]) for r in group.index}
        if not (every := np.concatenate([*found.values()])).size:
            continue
        grid = np.linspace(
            np.quantile(every, LOWEST_QUANTILE), every.max(), _POINTS + 1
        )
        for algorithm, runs in group.groupby("algorithm", sort=False):
            counts = np.transpose([_at_least(found[row], grid) for row in runs.index])
            estimate = metric_mean(name, counts / (1 if grows else [*runs["cells"]]))
            labels = {"domain": domain, "algorithm": algorithm}
            parts.append(_band(("objective", grid), name, estimate, **labels))
    return pd.concat(parts, ignore_index=True)


def _at_least(values: Any, grid: np.ndarray) -> np.ndarray:
    return len(values) - np.searchsorted(np.sort(values), grid)


def performance_profile(lead: Lead) -> pd.DataFrame:
    """Returns the share of each algorithm's runs with at least each relative score."""
    scores, algorithms = lead.relative(), lead.runs["algorithm"]
    if scores is None or algorithms.nunique() < 2:
        return pd.DataFrame()
    margin = 0.03 * (np.ptp(scores) or 1)
    grid = np.linspace(scores.min() - margin, scores.max() + margin, _POINTS + 1)
    parts = []
    for name, group in scores.groupby(algorithms, sort=False):
        shares = share_interval(_at_least(group, grid), len(group))
        x = "relative_score", grid
        parts.append(_band(x, "share_of_runs", shares, algorithm=name))
    return pd.concat(parts, ignore_index=True)


def _families(algorithms: pd.DataFrame, column: str) -> pd.Series:
    """Names the line of each algorithm: what it shares with others but for a value."""
    swept = algorithms[algorithms[column].notna()]
    functions = swept.get("function", pd.Series("", swept.index)).fillna("").astype(str)
    families = pd.Series(algorithms.index, algorithms.index)
    for function, group in swept.groupby(functions):
        others = group[[c for c in parameter_columns(group) if c != column]]
        others = others.loc[:, others.astype(str).nunique(dropna=False) > 1]
        for algorithm in group.index:
            values = others.loc[algorithm].dropna().items()
            words = [f"{key.removeprefix('param_')}={value}" for key, value in values]
            families[algorithm] = " ".join([function, *words]).strip() or "swept"
    # Two algorithms at one value differ in something unknown; no line joins them.
    clashes = pd.concat([families, algorithms[column]], axis=1).duplicated()
    return families.where(~families.isin(families[clashes]), algorithms.index)


def sweeps(comparison: Comparison, parameter: str) -> Iterator[tuple[str, Any]]:
    """Yields each metric against a parameter; NaN for an algorithm without it."""
    runs = comparison.runs
    column = next((c for c in [f"param_{parameter}", parameter] if c in runs), None)
    if column is None or column in ("domain", "algorithm"):
        known = [name.removeprefix("param_") for name in parameter_columns(runs)]
        raise ValueError(
            f"{option('sweep')} names {quote(parameter)}, which no algorithm has. "
            f"Their parameters are: {listing(known) or 'none'}. In a study, set one "
            "with functools.partial; in a table, add it as a column."
        )
    varied = runs.groupby("algorithm")[column].nunique(dropna=False) > 1
    if varied.any():
        raise ValueError(
            f"The runs of {quote(varied.idxmax())} have several values of "
            f"{quote(parameter)}. Give each value its own algorithm name."
        )
    algorithms = runs.drop_duplicates("algorithm").set_index("algorithm")
    summary = comparison.summary
    columns = [
        summary[["domain", "algorithm"]],
        summary["algorithm"].map(_families(algorithms, column)).rename("line"),
        summary["algorithm"].map(algorithms[column]).rename(parameter),
    ]
    for name in compared_metrics(comparison):
        values = summary[interval_columns(name)].set_axis([name, "low", "high"], axis=1)
        yield name, pd.concat([*columns, values], axis=1)[summary[name].notna()]


def mean_shares(source: Runs, runs: pd.DataFrame) -> pd.DataFrame:
    """Returns each kind of emitter's share of the evaluations, along the budget.

    It is empty where alike emitters always have the same shares.
    """
    totals: dict[str, Any] = {}
    for row in runs.index:
        summary, arrays = source.read(row, ["emitter_effort"])
        kinds, effort = summary["emitters"], arrays["emitter_effort"]
        # A batch may span several parts of the budget.
        spent = effort.sum(axis=1)
        began = np.maximum.accumulate(np.arange(len(spent)) * (spent > 0))
        shares = (effort / np.where(spent > 0, spent, 1)[:, None])[began]
        if len(set(kinds)) < 2:
            if np.allclose(shares, shares[0]):
                continue
            kinds = _numbered(len(kinds))
        for kind, share in zip(kinds, shares.T, strict=True):
            totals[kind] = totals.get(kind, 0) + share
    total = pd.DataFrame(totals)
    edges = np.linspace(0, runs["evaluations"].max(), len(total), endpoint=False)
    return total.div(total.sum(axis=1), axis=0).set_axis(edges)


def _numbered(count: int) -> list[str]:
    """Names alike emitters by their numbers, in a few groups."""
    size = math.ceil(count / _EMITTER_GROUPS)
    firsts = [number - number % size for number in range(count)]
    spans = ((first, min(first + size, count) - 1) for first in firsts)
    return [f"emitters {a}–{b}" if a < b else f"emitter {a}" for a, b in spans]
