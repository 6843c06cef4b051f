"""The verdict, findings and caveats of a comparison, as sentences."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option, quote
from ribs_eval._metrics import metric

from ._batches import COMMON_GRID
from ._overall import CORRECTED, Lead, is_corrected, lead_of
from ._pairs import Pair, by_algorithm, matched
from ._ratios import PAIR
from ._statistics import ALPHA, p_value
from ._tidy import ONE_DOMAIN

_NEGLIGIBLE = 0.001
# A wider gap that fails the test shows a lack of seeds, not a tie.
_CLOSE = 0.05
_ENOUGH_RUNS = 5
_EXAMPLES = 2


def _winners(comparison: Any, lead: Lead) -> Iterator[tuple[str, str, list[str]]]:
    """Yields each domain, its best algorithm, and those that it does not clearly beat.

    A p counts at the level where Holm's correction stopped, as those in the tables do.
    """
    ratios, means = comparison.ratios, lead.means()
    printed = [*ratios["p_holm_all"], *comparison.reach.get("p_holm_all", [])]
    level = ALPHA / max(1, sum(p >= ALPHA for p in printed))
    swayed = {*ratios["domain"][(ratios["remark"] != "") & (lead.name == "auc")]}
    for domain, algorithms in by_algorithm(lead.runs):
        order = means[domain].dropna().sort_values(ascending=lead.lower, kind="stable")
        close = []
        for name in order.index[1:]:
            *both, pairs = matched(algorithms[order.index[0]], algorithms[name])
            x, y = (runs["score"].to_numpy() for runs in both)
            p = p_value(x, y, comparison.test, paired=pairs > 0)
            # On the shared seeds alone, the order may be another.
            ahead = (x.mean() < y.mean()) == lead.lower
            if domain in swayed or not (ahead and p < level):
                close.append(name)
        if len(order) > 1:
            yield domain, order.index[0], close


def verdict(comparison: Any) -> str:
    """Says which algorithm wins a ``Comparison``; nothing if none has a rival."""
    lead = lead_of(comparison)
    winners = list(_winners(comparison, lead))
    title = lead.title.replace("Corrected", "corrected")
    if len(comparison.overall):
        first, *tied = comparison.overall.query("nash_rank == 1")["algorithm"]
        if tied:
            return (
                f"By {title}, {listing([first, *tied], 6)} share the first rank across "
                "the domains."
            )
        won = [not close for _, best, close in winners if best == first]
        return (
            f"By {title}, {quote(first)} ranks first across the domains: it has the "
            f"best mean on {len(won)} of {len(winners)}, and is significantly ahead of "
            f"all other algorithms on {sum(won)}."
        )
    sentences = []
    for domain, best, close in winners:
        place = f" on {quote(domain)}" * (domain != ONE_DOMAIN)
        sure = "but is not" if close else "and is"
        sentences.append(
            f"{quote(best)} has the best mean {title}{place}, {sure} "
            f"significantly ahead of {listing(close, 6) or 'all others'}."
        )
    return " ".join(sentences)


def on_noise(runs: pd.DataFrame) -> Iterator[str]:
    """Yields where scores include luck, and where luck changes the ranking."""
    corrected = is_corrected(runs)
    # A table of the user's may show its noise only in some runs' corrected scores.
    both = runs.reindex(columns=[CORRECTED, "qd_score"]).dropna().astype(float)
    moved = both.index[~np.isclose(both[CORRECTED], both["qd_score"])]
    noisy = runs["domain"].isin(runs["domain"][moved]) | (runs.get("stochastic") == 1)
    if (lucky := ~corrected & noisy).any():
        yield (
            f"Scores on {listing(runs['domain'][lucky].unique())} include luck, as "
            "evaluations are noisy and an archive keeps the luckiest. Corrected scores "
            "leave it out: give the study reevaluations and corrected points."
        )
    claimed = [name for name in ["qd_score", "auc"] if name in runs]
    for domain, group in runs[corrected].groupby("domain", sort=False):
        means = group.groupby("algorithm", sort=False)[[CORRECTED, *claimed]].mean()
        # Single precision, so that rounding breaks no tie.
        ranks = means.astype("float32").rank(method="min", ascending=False)
        changes: dict[str, list[str]] = {}
        for name in claimed:
            # The greatest fall, and of equal ones that from the highest place.
            fall = (ranks[CORRECTED] - ranks[name])[ranks[name].sort_values().index]
            if fall.max() > 0:
                old, new = ranks.loc[fall.idxmax(), [name, CORRECTED]]
                text = f"{quote(fall.idxmax())} falls to place {new:.0f} from"
                changes.setdefault(text, []).append(
                    f"{old:.0f} by {metric(name).title}"
                )
        if falls := [f"{text} {' and '.join(old)}" for text, old in changes.items()]:
            yield (
                f"On {quote(domain)}, the ranking by corrected QD score disagrees with "
                f"the uncorrected one, which includes luck: {'; '.join(falls)}."
            )


def on_low_scores(pairs: Iterable[Pair], metrics: Sequence[str]) -> Iterator[str]:
    """Yields a remark for each baseline whose scores cannot be divided by."""
    scores = [*{*metrics} & {"auc", "qd_score", "corrected_auc", CORRECTED}]
    for pair in pairs:
        if (pair.theirs[scores] <= 0).any(axis=None):
            yield (
                f"On {quote(pair.domain)}, {quote(pair.baseline)} has scores of 0 or "
                "below, so some ratios are undefined or misleading. Set "
                f"{option('offset')} to the lowest objective."
            )


def on_batches(
    ratios: pd.DataFrame, domains: Iterable[str], has_grid: bool
) -> Iterator[str]:
    """Yields a remark for each domain on which batch sizes sway the AUC."""
    grid = ratios[ratios["metric"] == COMMON_GRID].set_index(PAIR)
    for domain in domains:
        swayed = ratios[(ratios["remark"] != "") & (ratios["domain"] == domain)]
        sentences = [
            f"On {quote(domain)}, the AUC favours larger batches, because it credits a "
            "whole batch with the score at its end."
        ]
        for row in swayed.head(_EXAMPLES).itertuples():
            text = (
                f"With {row.remark}, {quote(row.algorithm)} has {row.ratio:.3f} times "
                f"the AUC of {quote(row.baseline)}"
            )
            if has_grid:
                fair = grid.loc[domain, row.algorithm, row.baseline]
                text += f", and {fair.ratio:.3f} times on a common grid of evaluations"
                text += ": no significant difference" * bool(fair.p_holm_all >= ALPHA)
            sentences.append(f"{text}.")
        if len(swayed) > _EXAMPLES:
            sentences.append(f"It sways {len(swayed)} ratios in all.")
        if not has_grid:
            sentences.append("Pass the curves or the study's folder for a common grid.")
        yield " ".join(sentences)


def on_ties(ratios: pd.DataFrame) -> Iterator[str]:
    """Yields a sentence for each pair that ends level but differs in AUC."""
    for (domain, name, base), rows in ratios.groupby(PAIR, sort=False):
        kind = "corrected_" if CORRECTED in {*rows["metric"]} else ""
        tests = {
            row.metric.removeprefix(kind): row
            for row in rows.itertuples()
            if row.metric.startswith(kind)
        }
        if not {"auc", "qd_score"} <= {*tests}:
            continue
        auc, final = tests.get(COMMON_GRID, tests["auc"]), tests["qd_score"]
        # The uncorrected p: a correction would make ties easier to claim.
        final_gap, auc_gap = abs(final.ratio - 1), abs(auc.ratio - 1)
        tie = final_gap < (_CLOSE if final.p >= ALPHA else _NEGLIGIBLE)
        if tie and auc.p_holm_all < ALPHA and auc_gap > max(2 * final_gap, _NEGLIGIBLE):
            yield (
                f"On {quote(domain)}, {quote(name)} and {quote(base)} tie in final "
                f"{kind.replace('_', ' ')}QD score (ratio {final.ratio:.3f}), but "
                f"AUC separates them (ratio {auc.ratio:.3f}): "
                f"{quote(name if auc.ratio > 1 else base)} gets there sooner."
            )


def on_unknown_offsets(runs: pd.DataFrame) -> Iterator[str]:
    """Yields a sentence if nothing shows that the curves were scored alike."""
    if "qd_score_offset" not in runs and runs["algorithm"].nunique() > 1:
        yield (
            "The curves have no column 'qd_score_offset', so the runs on a domain are "
            "taken to be scored alike. Check that their archives and offsets agree."
        )


def on_few_runs(summary: pd.DataFrame, tests: int, *, ranks: bool) -> Iterator[str]:
    """Yields what so few runs cannot show."""
    if summary["runs"].min() == 1:
        yield "A single run gives no interval and no test. Add seeds."
    if summary["runs"].between(2, _ENOUGH_RUNS - 1).any():
        yield (
            f"With fewer than {_ENOUGH_RUNS} runs, tests can mislead and intervals "
            "cover less than 95% if some seeds end far from the rest. Add seeds "
            "before publishing."
        )
    needed = 2
    while 2 * tests / math.comb(2 * needed, needed) >= ALPHA:
        needed += 1
    if ranks and tests and summary["runs"].max() < needed:
        yield (
            f"After the correction for {tests} tests, a rank test needs {needed} runs "
            "of each algorithm to find any difference. Add seeds, or choose fewer "
            "metrics."
        )
