"""Means of each algorithm, and their ratios and tests against its baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval._metrics import metric

from ._pairs import Pair, by_algorithm, matched
from ._runs import parameter_columns
from ._statistics import (
    difference_interval,
    holm,
    mean_interval,
    p_value,
    ratio_interval,
)

PAIR = ["domain", "algorithm", "baseline"]
# Facts on a run that the summary averages, but that rank nothing; and their wording.
RELIABILITY = {
    "failures": ("Failures", ",.1f"),
    "extra_evaluations": ("Reevaluations", ",.0f"),
    "failed_reevaluations": ("Failed reevaluations", ",.1f"),
    "own_cell_share": ("Elites in their own cell", ".1%"),
}
_COLUMNS = [*PAIR, "metric", "pairs", "ratio", "low", "high", "p", "p_holm"]
_COLUMNS += ["p_holm_all", "difference", "difference_low", "difference_high", "remark"]


def metric_mean(name: str, values: np.ndarray) -> np.ndarray:
    """Returns the mean over the last axis and its interval, within a metric's range."""
    known = metric(name)
    low = 0 if known.from_zero and not (values < 0).any() else -np.inf
    # Some logs give a percentage.
    high = 1 if known.is_share and not (values > 1).any() else np.inf
    return np.clip(mean_interval(values), low, high)


def interval_columns(name: str) -> list[str]:
    """Returns the columns of an estimate and of the two ends of its interval."""
    return [name, f"{name}_low", f"{name}_high"]


def summary_rows(
    runs: pd.DataFrame, metrics: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Yields the rows of a comparison's ``summary``."""
    others = runs.drop(columns=metrics)
    known = others.select_dtypes("number").filter(RELIABILITY)
    # A count that is 0 everywhere says nothing, but a share of 0 does.
    facts = known.columns[known.add(known.columns == "own_cell_share").any()]
    for domain, algorithms in by_algorithm(runs):
        for algorithm, group in algorithms.items():
            row = {"domain": domain, "algorithm": algorithm, "runs": len(group)}
            for name in metrics:
                estimate = metric_mean(name, group[name].to_numpy())
                row.update(zip(interval_columns(name), estimate, strict=True))
            row |= {name: group[name].astype(float).mean() for name in facts}
            yield row | {
                name: group[name].iloc[0]
                for name in parameter_columns(others)
                if group[name].astype(str).nunique() == 1
            }


def ratio_table(
    pairs: Iterable[Pair],
    metrics: Sequence[str],
    test: str,
    batches: Mapping[tuple[str, str, str], str],
) -> pd.DataFrame:
    """Returns a comparison's ``ratios``, but for ``p_holm_all``.

    ``batches`` has a remark for each pair whose batch sizes sway its AUC ratio.
    """
    rows = []
    for pair in pairs:
        ours, theirs, shared = matched(pair.ours, pair.theirs)
        for name in metrics:
            x, y = ours[name].to_numpy(), theirs[name].to_numpy()
            if np.isnan([*x, *y]).all():
                continue
            if not shared:
                # So that no digit depends on the order of the rows.
                x, y = np.sort(x), np.sort(y)
            ratio = ratio_interval(x, y, paired=shared > 0)
            p = [p_value(x, y, test, paired=shared > 0), np.nan, np.nan]
            difference = difference_interval(x, y, paired=shared > 0)
            remark = batches.get(pair[:3], "") if name == "auc" else ""
            rows.append([*pair[:3], name, shared, *ratio, *p, *difference, remark])
    ratios = pd.DataFrame(rows, columns=_COLUMNS)
    for _, family in ratios.groupby("metric"):
        ratios.loc[family.index, "p_holm"] = holm(family["p"].to_numpy())
    return ratios


def correct_together(ratios: pd.DataFrame, reach: pd.DataFrame) -> None:
    """Sets ``p_holm_all``: Holm's correction over every fair test of both tables."""
    fair = ratios["p"].where(ratios["remark"] == "")
    adjusted = holm(np.concatenate([fair, reach["p"]]).astype(float))
    ratios["p_holm_all"], reach["p_holm_all"] = np.split(adjusted, [len(ratios)])
