"""Rounds and words the tables of a comparison for readers."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval._metrics import metric

from ._batches import COMMON_GRID
from ._overall import compared_metrics, lead_of
from ._ratios import PAIR, RELIABILITY, interval_columns
from ._settings import SETTINGS
from ._table import MISSING, SWAYED, Cell, Column, Table

_DIGITS = 4
_MOST_LISTED = 3
_ALWAYS_STATED = ["evaluations", "batch_size", "archive", "qd_score_offset"]
_DEFINITIONS = {
    "corrected_qd_score": "Corrected scores are those of the elites' repeated "
    "evaluations, which leave out luck.",
    "auc": "AUC is the sum over iterations of batch size times QD score.",
    COMMON_GRID: "The common-grid AUC reads all curves at the same evaluations.",
}


def worded_tables(comparison: Any) -> dict[str, Table]:
    """Returns those tables of a ``Comparison`` that have something to say."""
    stated = comparison.settings.columns.isin(_ALWAYS_STATED).any()
    wording = {
        "summary": (_summary, True),
        "ratios": (_ratios, len(comparison.ratios)),
        "reach": (_reach, len(comparison.reach)),
        "overall": (_overall, len(comparison.overall)),
        "domain_weights": (_weights, len(comparison.domain_weights)),
        "improvement": (_improvement, len(comparison.improvement)),
        "reliability": (_reliability, {*RELIABILITY} & {*comparison.summary}),
        "settings": (_settings, stated),
    }
    return {name: word(comparison) for name, (word, due) in wording.items() if due}


def _column(title: str, values: Iterable[Any], role: Any = "number") -> Column:
    return Column(title, [Cell(value) for value in values], role)


def _labels(table: pd.DataFrame, names: Sequence[str]) -> list[Column]:
    """Returns columns of names; a domain and its baseline are headings."""
    headings = ["domain", "baseline"] if "domain" in names else []
    roles = ["heading" if name in headings else "name" for name in names]
    return [*map(_column, map(str.capitalize, names), (table[n] for n in names), roles)]


def _estimate(row: Sequence[float], decimals: int, prefix: str = "") -> Cell:
    """Rounds an estimate and the two ends of its interval."""
    value, low, high = (f"{number:z.{decimals}f}" for number in row)
    if np.isnan(row[0]):
        return Cell(MISSING)
    return Cell(prefix + value, "" if np.isnan(row[1:]).any() else f"[{low}, {high}]")


def _estimates(values: pd.DataFrame, decimals: int) -> list[Cell]:
    return [_estimate(row, decimals) for row in values.to_numpy(float)]


def _magnitude(value: float) -> int:
    return math.floor(math.log10(value)) if value > 0 else 0


def _amounts(name: str, values: pd.DataFrame, domains: pd.Series) -> tuple[str, Any]:
    """Returns a unit to put after the title, and estimates of a metric in it."""
    sizes = values.iloc[:, 0].abs().groupby(domains).max().dropna()
    power = 0
    if sizes.max() >= 1e7:
        power = max(0, _magnitude(sizes.min()) // 3 * 3)
    elif sizes.max() < 1e-3:
        power = _magnitude(sizes.max()) // 3 * 3
    unit, scale = f" (1e{power})" * bool(power), 10.0**power
    if metric(name).is_share:
        # Some logs give a percentage already.
        unit, scale = (" (%)", 0.01) if sizes.max() <= 1 else ("", 1)
    decimals = [_DIGITS - 1 - _magnitude(sizes.get(d, 0) / scale) for d in domains]
    rows = zip(values.to_numpy(float) / scale, decimals, strict=True)
    return unit, [_estimate(row, max(0, places)) for row, places in rows]


def _mark_best(cells: list[Cell], values: pd.Series, groups: Any = lambda _: 0) -> None:
    """Marks the cells that show the greatest finite value of a group of several."""
    for _, group in values.dropna().groupby(groups):
        top = cells[group.idxmax()].value
        if len(group) > 1 and np.isfinite(group.max()):
            for row in group.index:
                cells[row] = cells[row]._replace(best=cells[row].value == top)


def _summary(comparison: Any) -> Table:
    summary, metrics = comparison.summary, compared_metrics(comparison)
    columns = [*_labels(summary, PAIR[:2]), _column("Runs", summary["runs"])]
    swayed = comparison.ratios["domain"][comparison.ratios["remark"] != ""]
    for name in metrics:
        lower = name in comparison.lower_is_better
        unit, cells = _amounts(name, summary[interval_columns(name)], summary["domain"])
        values = -summary[name] if lower else summary[name]
        if name == "auc":
            # Where batch sizes sway the AUC, it names no winner.
            values = values.mask(summary["domain"].isin(swayed))
            values = values.where(summary.get(COMMON_GRID, values * np.nan).isna())
        _mark_best(cells, values, summary["domain"])
        columns.append(Column(metric(name).title + unit, cells, "metric", lower))
    caption = [
        "Means over runs, with 95% intervals.",
        "The best is bold, even if its lead is not significant.",
        *(_DEFINITIONS[name] for name in metrics if name in _DEFINITIONS),
    ]
    return Table(columns, " ".join(caption), summary)


def _p_values(title: str, values: pd.Series) -> Column:
    texts = (
        MISSING if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
        for p in values
    )
    return _column(title, texts, "p")


def _p_caption(comparison: Any) -> str:
    test = "t test, paired by seed where seeds are shared"
    test = "Mann-Whitney U test" if comparison.test == "rank" else test
    return (
        f"Each p is from a two-sided {test}, with Holm's correction over all tests of "
        "the comparison."
    )


def _ratios(comparison: Any) -> Table:
    ratios = comparison.ratios
    pairs = ratios[PAIR].drop_duplicates()
    columns = _labels(pairs, PAIR)
    for name in filter({*ratios["metric"]}.__contains__, compared_metrics(comparison)):
        rows = pairs.merge(ratios[ratios["metric"] == name], "left", PAIR)
        kind, cells = "ratio", _estimates(rows[["ratio", "low", "high"]], 3)
        if (rows["ratio"].isna() & rows.get("difference", rows["ratio"]).notna()).any():
            values = rows[interval_columns("difference")]
            unit, cells = _amounts(name, values, rows["domain"])
            kind = f"difference{unit}"
        for row in np.flatnonzero(rows["remark"].fillna("") != ""):
            cells[row] = cells[row]._replace(swayed=True)
        title, lower = metric(name).title, name in comparison.lower_is_better
        columns.append(Column(f"{title} {kind}", cells, "metric", lower))
        columns.append(_p_values(f"{title} p", rows["p_holm_all"]))
    caption = "Each mean against the baseline's, with a 95% interval. "
    caption += _p_caption(comparison)
    if (ratios["remark"] != "").any():
        caption += f"{SWAYED} marks a ratio that batch sizes sway; it is not tested."
    return Table(columns, caption, ratios)


def _reach(comparison: Any) -> Table:
    reach = comparison.reach
    rows, signs = list(reach.itertuples()), {"above": ">", "below": "<"}
    medians = [
        Cell(f"{r.evaluations:,.0f}" if r.evaluations < np.inf else f">{r.budget:,.0f}")
        for r in rows
    ]
    _mark_best(medians, -reach["evaluations"], [reach["domain"], reach["baseline"]])
    speedups = [
        _estimate([r.speedup, r.low, r.high], 2, signs.get(r.speedup_is, ""))
        for r in rows
    ]
    columns = [
        *_labels(reach, PAIR),
        _column("Target", [f"{target:,.6g}" for target in reach["target"]]),
        _column("Reached", [f"{row.reached}/{row.runs}" for row in rows]),
        Column("Evaluations", medians),
        Column("Speedup", speedups),
        _p_values("p", reach["p_holm_all"]),
    ]
    caption = (
        f"Median evaluations to reach a target {metric(rows[0].metric).title}. Runs "
        "that never reach it count as the slowest, and > marks a median beyond the "
        "budget. Evaluations are rounded up to the end of a batch. The speedup is the "
        "baseline's median over the algorithm's, both rounded to the larger batch; its "
        f"95% interval allows for the rounding. {_p_caption(comparison)}"
    )
    return Table(columns, caption, reach)


def _overall(comparison: Any) -> Table:
    overall, title = comparison.overall, lead_of(comparison).title
    iqm = _estimates(overall[interval_columns("iqm")], 3)
    ratings = _column("Nash rating", overall["nash_rating"].round(3))
    _mark_best(iqm, overall["iqm"])
    _mark_best(ratings.cells, overall["nash_rating"])
    columns = [
        *_labels(overall, ["algorithm"]),
        Column(f"IQM of relative {title}", iqm),
        _column("Nash rank", overall["nash_rank"]),
        ratings,
        _column("Nash weight", overall["nash_weight"].round(3)),
    ]
    caption = (
        f"{title} across domains. The IQM is the mean of the middle half of all runs, "
        "each relative to its domain's best mean, with a 95% interval. The Nash rating "
        "is the mean, scaled from 0 to 1 on each domain, under the domains' weights. "
        "Equal ratings are ranked by their mean over distinct domains. An algorithm's "
        "weight is not its skill."
    )
    return Table(columns, caption, overall)


def _weights(comparison: Any) -> Table:
    weights = comparison.domain_weights
    domains = _column("Domain", weights["domain"], "name")
    shares = _column("Weight", weights["weight"].round(3))
    caption = "The domains' weights in the Nash rating. Copies share one weight."
    return Table([domains, shares], caption, weights)


def _improvement(comparison: Any) -> Table:
    table = comparison.improvement
    chances = _estimates(table[["probability", "low", "high"]], 2)
    columns = [*_labels(table, PAIR[1:]), _column("Domains", table["domains"])]
    columns.append(Column("Probability of improvement", chances))
    caption = (
        "The probability that a run of the algorithm beats a run of the baseline in "
        f"{lead_of(comparison).title}, averaged over domains, with a 95% interval. A "
        "tie counts half."
    )
    return Table(columns, caption, table)


def _reliability(comparison: Any) -> Table:
    names = [name for name in RELIABILITY if name in comparison.summary]
    table = comparison.summary[[*PAIR[:2], *names]]
    columns = _labels(table, PAIR[:2])
    for name in names:
        title, form = RELIABILITY[name]
        texts = (MISSING if np.isnan(x) else format(x, form) for x in table[name])
        columns.append(_column(title, texts))
    caption = (
        "Means over runs. Failures count against the budget; reevaluations do not."
    )
    if "own_cell_share" in names:
        caption += " An elite is in its own cell if its reevaluated measures lie there."
    return Table(columns, caption, table)


def _settings(comparison: Any) -> Table:
    settings = comparison.settings
    names = [name for name in SETTINGS if name in (*settings, *_ALWAYS_STATED)]
    if "archive" in settings and settings["archive"].notna().all():
        names = [name for name in names if name != "cells"]  # The text has the size.
    texts = settings.reindex(columns=names).astype(object).fillna("unknown")
    rows = []
    for domain, group in texts.groupby(settings["domain"], sort=False):
        kinds = group.groupby(names, sort=False)
        # The commonest comes last, where it can be called "all others".
        for values, alike in sorted(kinds, key=lambda kind: len(kind[1])):
            algorithms = ", ".join(settings["algorithm"][alike.index])
            if len(alike) == len(group) > 1:
                algorithms = "all"
            elif len(alike) > max(_MOST_LISTED, len(group) / 2):
                algorithms = "all others"
            rows.append([domain, algorithms, *values])
    titles = ["Domain", "Algorithm", *(SETTINGS[name] for name in names)]
    words = [*titles[:3], "Archive"]
    roles = ["name" if title in words else "number" for title in titles]
    columns = [*map(_column, titles, zip(*rows, strict=True), roles)]
    caption = (
        "Seeds, budget in evaluations, and archive. The offset is subtracted from each "
        "elite's objective in the QD score, so ratios of QD scores and AUCs depend "
        "on it."
    )
    return Table(columns, caption, settings)
