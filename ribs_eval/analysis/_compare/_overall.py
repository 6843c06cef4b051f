"""Chooses the score that leads a comparison, and sums it up across domains."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ribs_eval._messages import listing
from ribs_eval._metrics import metric
from ribs_eval.nash._ratings._agent_vs_task import rate_scores

from ._batches import COMMON_GRID
from ._pairs import Pair
from ._statistics import improvement_interval, iqm_interval

CORRECTED = "corrected_qd_score"
_IQM = ["iqm", "iqm_low", "iqm_high"]
_NASH = {"rank": "nash_rank", "rating": "nash_rating", "weight": "nash_weight"}


def is_corrected(runs: pd.DataFrame) -> pd.Series:
    """Returns for each run whether all runs on its domain have a corrected score."""
    known = runs.reindex(columns=[CORRECTED])[CORRECTED].notna()
    return known.groupby(runs["domain"]).transform("all")


class Lead(NamedTuple):
    """The metric that ranks algorithms: the ``runs`` have it as their ``score``."""

    name: str
    lower: bool
    runs: pd.DataFrame

    @property
    def title(self) -> str:
        """What readers see it called."""
        return metric(self.name).title

    def means(self) -> pd.DataFrame:
        """Returns the means by algorithm and domain; NaN where a run has no score."""
        # Sorted, so that a mean does not depend on the order of the runs.
        cells = self.runs.sort_values("score").groupby(["algorithm", "domain"])["score"]
        means = cells.mean().where(cells.count() == cells.size()).unstack()
        return means.loc[self.runs["algorithm"].unique(), self.runs["domain"].unique()]

    def relative(self) -> pd.Series | None:
        """Returns each run's score relative to the best mean on its domain.

        Only the domains on which all algorithms ran count. The result is None if there
        are none, or if the scores are not positive enough to be divided.
        """
        means = self.means().dropna(axis="columns")
        best = means.min() if self.lower else means.max()
        runs = self.runs[self.runs["domain"].isin(means.columns)]
        if runs.empty or (runs["score"] if self.lower else best).min() <= 0:
            return None
        scale = runs["domain"].map(best).astype(float)
        return scale / runs["score"] if self.lower else runs["score"] / scale


def find_lead(runs: pd.DataFrame, metrics: Sequence[str], lower: Sequence[str]) -> Lead:
    """Returns the first metric, or its fair form."""
    name = COMMON_GRID if metrics[0] == "auc" and COMMON_GRID in metrics else metrics[0]
    scores = runs[name]
    if name == CORRECTED and "qd_score" in metrics:
        # Without noise the two are equal; with it, a remark says that luck is in.
        scores = scores.where(is_corrected(runs), runs["qd_score"])
    labels = runs[["domain", "algorithm"]].assign(seed=runs.get("seed"))
    return Lead(name, name in lower, labels.assign(score=scores))


def compared_metrics(comparison: Any) -> list[str]:
    """Returns the metrics of a ``Comparison``, in order."""
    return [name for name in comparison.summary if f"{name}_low" in comparison.summary]


def lead_of(comparison: Any) -> Lead:
    """Returns what a ``Comparison`` ranks by."""
    metrics = compared_metrics(comparison)
    return find_lead(comparison.runs, metrics, comparison.lower_is_better)


def rate_overall(lead: Lead, remarks: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the ``overall`` and ``domain_weights`` tables of a comparison."""
    means = lead.means()
    common = means.dropna(axis="columns")
    if min(means.shape) > 1 and common.shape != means.shape:
        remarks.append(
            "The rating across domains leaves out those on which not every algorithm "
            f"has a result: {listing(means.columns.difference(common.columns))}."
        )
    if min(common.shape) < 2:
        overall = pd.DataFrame(columns=["algorithm", *_IQM, *_NASH.values()])
        return overall, pd.DataFrame(columns=["domain", "weight"])
    result = rate_scores(-common if lead.lower else common, remarks)
    ranking = result.ranking[list(_NASH)].rename(columns=_NASH)
    overall = _iqm(lead, remarks).loc[ranking.index].join(ranking)
    weights = result.task_weights.rename_axis("domain")
    return overall.rename_axis("algorithm").reset_index(), weights.reset_index()


def _iqm(lead: Lead, remarks: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(np.nan, lead.runs["algorithm"].unique(), _IQM)
    if (scores := lead.relative()) is None:
        remarks.append(
            f"There is no interquartile mean, as the {lead.title} is not positive on "
            "every domain."
        )
        return table
    for algorithm, group in scores.groupby(lead.runs["algorithm"], sort=False):
        samples = [part.to_numpy() for _, part in group.groupby(lead.runs["domain"])]
        if len({*map(len, samples)}) > 1:
            remarks.append(
                "Domains with more runs count for more in the interquartile mean."
            )
        table.loc[algorithm] = iqm_interval(samples)
    return table


def improvement_table(pairs: Iterable[Pair], lead: Lead) -> pd.DataFrame:
    """Returns the ``improvement`` table of a comparison."""
    samples: dict[tuple[str, str], list[tuple[np.ndarray, np.ndarray]]] = {}
    scores = lead.runs["score"] * (-1 if lead.lower else 1)
    for pair in pairs:
        x, y = scores[pair.ours.index].to_numpy(), scores[pair.theirs.index].to_numpy()
        if not np.isnan([*x, *y]).any():
            samples.setdefault((pair.algorithm, pair.baseline), []).append((x, y))
    rows = [[*k, len(d), *improvement_interval(d)] for k, d in samples.items()]
    columns = ["algorithm", "baseline", "domains", "probability", "low", "high"]
    return pd.DataFrame(rows, columns=columns)
