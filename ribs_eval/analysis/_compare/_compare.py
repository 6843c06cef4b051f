"""Compares algorithms within each domain and across domains."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option, quote
from ribs_eval._metrics import COMPARED, metric

from . import _remarks
from ._batches import COMMON_GRID, unlike_batches
from ._comparison import Comparison
from ._overall import (
    CORRECTED,
    find_lead,
    improvement_table,
    is_corrected,
    rate_overall,
)
from ._pairs import Baseline, baselines, find_pairs
from ._ratios import correct_together, interval_columns, ratio_table, summary_rows
from ._reach import REACH_COLUMNS, reach_rows
from ._runs import Results, Runs, names
from ._settings import check_alike, settings_rows
from ._tidy import LABELS, numbers

_CORRECTED = [CORRECTED, "corrected_auc", "corrected_coverage"]


def compare(
    results: Results,
    baseline: Baseline = None,
    *,
    metrics: Iterable[str] | None = None,
    lower_is_better: Iterable[str] = (),
    test: Literal["t", "rank"] = "t",
    reach: float | str | Mapping[str, float | str] | None = None,
    reach_metric: str = "qd_score",
    budget: int | None = None,
    offset: float | Mapping[str, float] | None = None,
    reference: Any = None,
    allow_unlike: bool = False,
) -> Comparison:
    """Compares algorithms by AUC, final QD score and coverage, or by other metrics.

    Intervals are 95% intervals over seeds. The same runs always give the same figures.
    ``reach``, ``offset`` and ``reference`` may each be a dict by domain.

    Args:
        results: A study's folder, or a tidy table with a column ``algorithm``, and
            optionally ``domain`` and ``seed`` or ``run``. The table has either a row
            for each run, with ``auc`` or the ``metrics``; or a row for each logged
            point, with ``evaluations``, ``qd_score`` and optionally ``batch_size``
            and other metrics. ``read_study`` and ``read_logs`` return such tables.
        baseline: The algorithm that the others are divided by and tested against, or
            a dict from algorithms to their baselines. By default the table's first.
        metrics: The columns to compare; of a curve, its last value. The first ranks
            the algorithms. By default ``auc``, ``qd_score`` and ``coverage``; in a
            reevaluated study, ``corrected_qd_score``, ``corrected_auc`` and
            ``corrected_coverage`` come before them.
        lower_is_better: The metrics that are costs. Times are known to be.
        test: ``"t"`` for a t test, paired by seed, or ``"rank"`` for the Mann-Whitney
            U test.
        reach: Also compare the evaluations needed to reach this score, or a share of
            the baseline's mean final score such as ``"90%"``. It needs curves.
        reach_metric: The curve that ``reach`` refers to.
        budget: Count only this many evaluations of each curve.
        offset: Score as if this had been the archives' ``qd_score_offset``.
        reference: Score the final elites of a study's runs on one archive: a
            ``GridArchive`` or ``CVTArchive``, the cells along each measure, or a
            number of CVT cells. There is then no AUC.
        allow_unlike: Warn, instead of refusing, if the runs on a domain differ in the
            columns ``evaluations``, ``archive``, ``cells`` or ``qd_score_offset``,
            or in how they were reevaluated.

    Raises:
        ValueError: A column is missing or faulty, a run appears twice, a baseline is
            unknown, the runs are unlike, or they lack what an option needs.

    Example:
        >>> runs = pd.DataFrame({
        ...     "algorithm": ["old"] * 5 + ["new"] * 5,
        ...     "seed": [0, 1, 2, 3, 4] * 2,
        ...     "auc": [100, 120, 90, 110, 80, 121, 139, 112, 128, 100],
        ... })
        >>> ratios = compare(runs, baseline="old").ratios
        >>> ratios[["algorithm", "pairs", "ratio"]]
          algorithm  pairs  ratio
        0       new      5    1.2
    """
    # A report passes the runs that it goes on to draw.
    scoring = metrics, budget, offset, reference
    source = results if isinstance(results, Runs) else Runs(results, *scoring)
    if test not in ("t", "rank"):
        raise ValueError(f"{option('test')} is 't' or 'rank', not {test!r}.")
    runs, caveats = source.table, [*source.remarks]
    metrics = _metrics(source, caveats)
    used = [*metrics, *([] if reach is None else [reach_metric])]
    lower = names(lower_is_better)
    if unused := [name for name in lower if name not in used]:
        raise ValueError(
            f"{option('lower_is_better')} names {quote(unused[0])}, which is not among "
            f"the metrics compared: {listing(used)}."
        )
    lower = [n for n in names(used) if n in lower or metric(n).lower_is_better]
    caveats += check_alike(runs, metrics, allow_unlike=allow_unlike)
    bases = baselines(baseline, list(runs["algorithm"].unique()))

    batches = unlike_batches(runs) if "auc" in metrics else {}
    swayed, shown = names(domain for domain, *_ in batches), runs
    if batches and COMMON_GRID in runs and COMMON_GRID not in metrics:
        metrics.insert(metrics.index("auc") + 1, COMMON_GRID)
        areas = runs[COMMON_GRID].where(runs["domain"].isin(swayed))
        shown = runs.assign(**{COMMON_GRID: areas})
    summary = pd.DataFrame(summary_rows(shown, metrics))
    pairs = list(find_pairs(shown, bases, caveats))
    ratios = ratio_table(pairs, metrics, test, batches)
    rows = reach_rows(source, bases, reach, reach_metric, reach_metric in lower, test)
    reached = pd.DataFrame(rows, columns=REACH_COLUMNS)
    correct_together(ratios, reached)
    lead = find_lead(runs, metrics, lower)
    overall, weights = rate_overall(lead, caveats)

    caveats += _remarks.on_low_scores(pairs, metrics)
    caveats += _remarks.on_batches(ratios, swayed, COMMON_GRID in metrics)
    for caveat in names(caveats):
        warnings.warn(caveat, stacklevel=2)
    tests = ratios["p_holm_all"].count() + reached["p_holm_all"].count()
    remarks = [
        *(_remarks.on_noise(runs) if {*metrics} & {*COMPARED} else []),
        *names(caveats),
        *(_remarks.on_unknown_offsets(runs) if source.curve_names else []),
        *_remarks.on_ties(ratios),
        *_remarks.on_few_runs(summary, tests, ranks=test == "rank"),
    ]
    return Comparison(
        runs=runs.dropna(axis="columns", how="all"),
        summary=summary,
        ratios=ratios,
        overall=overall,
        domain_weights=weights,
        remarks=tuple(remarks),
        improvement=improvement_table(pairs, lead),
        reach=reached,
        settings=pd.DataFrame(settings_rows(runs)),
        lower_is_better=tuple(lower),
        test=test,
    )


def _metrics(source: Runs, caveats: list[str]) -> list[str]:
    """Returns the metrics to compare, and makes their columns finite or NaN."""
    runs, asked = source.table, source.asked
    if asked == []:
        raise ValueError(f"{option('metrics')} names no column.")
    if unknown := [n for n in asked or [] if n not in runs or n in LABELS]:
        known = runs.select_dtypes("number").dropna(axis="columns", how="all")
        raise ValueError(
            f"The runs have no metric {quote(unknown[0])}. They have "
            f"{listing(known, 30)}."
        )
    metrics = []
    first = _CORRECTED if is_corrected(runs).any() else []
    for name in asked or [name for name in names([*first, *COMPARED]) if name in runs]:
        values = numbers(runs, name)
        faulty = pd.Series(~np.isfinite(values))
        runs[name] = np.where(faulty, np.nan, values)
        if (name == "auc" and faulty.any()) or (asked and faulty.all()):
            raise ValueError(
                f"The run with {source.names[faulty.argmax()]} has no finite {name}. "
                "Mend or drop it, or choose other metrics."
            )
        # A domain may well lack a metric that another has.
        gaps = faulty & ~faulty.groupby(runs["domain"]).transform("all")
        if gaps.any():
            caveats.append(
                f"{name} is missing for {listing(np.array(source.names)[gaps], 3)}, so "
                "it is not averaged for that algorithm and domain."
            )
        if not faulty.all():
            metrics.append(name)
    columns = pd.Index(["runs", *(c for m in metrics for c in interval_columns(m))])
    if columns.has_duplicates:
        raise ValueError(
            f"The summary needs the name {quote(columns[columns.duplicated()][0])} for "
            "a column of its own. Rename that metric."
        )
    return metrics
