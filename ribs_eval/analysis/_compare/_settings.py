"""The settings that scores depend on: states them, and refuses runs that differ."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from ribs_eval._messages import listing, option, quote

from ._pairs import by_algorithm
from ._tidy import label_text

SETTINGS = {
    "seeds": "Seeds",
    "evaluations": "Budget",
    "batch_size": "Batch size",
    "archive": "Archive",
    "cells": "Cells",
    "qd_score_offset": "Offset",
    "reevaluations": "Repeats",
    "corrected_points": "Corrected points",
    "corrected_by": "Corrected by",
    "extra_evaluations": "Extra evaluations",
}
# What messages call the values of each, and the remedy with the option it names.
_ONE_ARCHIVE = "Score a study's elites on one archive with {}", "reference"
_ONE_CORRECTION = "Reevaluate all runs alike, or choose other {}", "metrics"
_MUST_AGREE = {
    "evaluations": ("budgets", "Cut the curves to one length with {}", "budget"),
    "archive": ("archives", *_ONE_ARCHIVE),
    "cells": ("numbers of cells", *_ONE_ARCHIVE),
    "qd_score_offset": ("offsets", "Score them all under one offset with {}", "offset"),
    "reevaluations": ("numbers of repeats", *_ONE_CORRECTION),
    "corrected_by": ("averages of repeats", *_ONE_CORRECTION),
    "corrected_points": ("numbers of corrected points", *_ONE_CORRECTION),
}
# How studies of format 1 describe archives whose cells they did not record.
_UNRECORDED = re.compile(r"CVTArchive \d+( \[.*)?|ProximityArchive")


def _drawn_for_each_seed(runs: pd.DataFrame) -> bool:
    """Whether each seed has its own CVT centroids, which all algorithms share."""
    return bool(
        runs["archive"].astype(str).str.startswith("CVTArchive").all()
        and runs.get("cells", pd.Series([0])).nunique() == 1
        and runs["seed"].notna().all()
        and runs.groupby("seed")["archive"].nunique().max() == 1
        and runs.groupby("seed").size().max() == runs["algorithm"].nunique()
    )


def check_alike(
    runs: pd.DataFrame, metrics: list[str], *, allow_unlike: bool
) -> Iterator[str]:
    """Refuses, or remarks on, runs on one domain whose scores mean different things."""
    corrected = [name for name in metrics if name.startswith("corrected_")]
    # The scores that a setting bears on, where that is not all of them.
    scores = dict.fromkeys(["reevaluations", "corrected_by"], corrected)
    scores["corrected_points"] = [*{*corrected} & {"corrected_auc"}]
    columns = [column for column in _MUST_AGREE if column in runs]
    if {"archive", "cells"} <= {*columns} and runs["archive"].notna().all():
        # The archive's text has its size, unless it grows as ProximityArchive does.
        columns.remove("cells")
    domains = runs.groupby("domain", sort=False)
    for (domain, group), column in itertools.product(domains, columns):
        plural, remedy, keyword = _MUST_AGREE[column]
        remedy = remedy.format(option(keyword))
        if column in scores:
            group = group[group[scores[column]].notna().any(axis=1)]
        known = group[column].notna()
        if known.any() and not known.all():
            yield (
                f"On {quote(domain)}, the {plural} of "
                f"{listing(group['algorithm'][~known].unique(), 3)} are unknown, and "
                "taken to be like the others."
            )
        kinds = group[known].drop_duplicates(column)[["algorithm", column]].to_numpy()
        text = str(kinds[0, 1]) if len(kinds) == 1 else ""
        if _UNRECORDED.fullmatch(text) and group["algorithm"].nunique() > 1:
            what = "centroids" if text.startswith("CVT") else "novelty thresholds"
            yield (
                f"The runs on {quote(domain)} do not record their {what}. If those "
                f"differ, the comparison is not fair. {remedy}."
            )
        if len(kinds) < 2 or (column == "archive" and _drawn_for_each_seed(group)):
            continue
        found = " but ".join(f"{quote(a)} has {label_text(x)}" for a, x in kinds[:2])
        problem = f"The runs on {quote(domain)} have unlike {plural}"
        if not allow_unlike:
            raise ValueError(
                f"{problem}: {found}. {remedy}, or set {option('allow_unlike')} to "
                "compare them as they are."
            )
        yield f"{problem}, so the comparison is not fair: {found}."


def _seeds(seeds: pd.Series) -> str | None:
    """Lists seeds, with consecutive numbers as a range."""
    texts = seeds.dropna().tolist()
    if not all(re.fullmatch(r"0|[1-9][0-9]*", text) for text in texts):
        return ", ".join(texts)
    parts = []
    ordered = enumerate(sorted(map(int, texts)))
    for _, streak in itertools.groupby(ordered, lambda item: item[1] - item[0]):
        first, *rest = (seed for _, seed in streak)
        parts.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ", ".join(parts) or None


def _span(values: Iterable[Any]) -> str | None:
    """Words what some runs have for one setting."""
    known = list(dict.fromkeys(value for value in values if pd.notna(value)))
    if not known:
        return None
    if any(isinstance(value, str) for value in known):
        more = f", and {len(known) - 1} more" if len(known) > 1 else ""
        return f"{known[0]}{more}"
    return " to ".join(f"{end:z,.12g}" for end in sorted({min(known), max(known)}))


def settings_rows(runs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yields the seeds and settings of each algorithm on each domain, as text."""
    for domain, algorithms in by_algorithm(runs):
        for algorithm, group in algorithms.items():
            row = {"domain": domain, "algorithm": algorithm, "seeds": None}
            known = {name: _span(group[name]) for name in SETTINGS if name in runs}
            if "extra_evaluations" in runs:
                # They vary with each run's elites, so one range serves the domain.
                extra = runs["extra_evaluations"][runs["domain"] == domain]
                known["extra_evaluations"] = _span(extra)
            yield row | known | {"seeds": _seeds(group["seed"])}
