"""Turns a finished search into the summary and arrays of a result file."""

import math
from typing import Any

import numpy as np
from ribs.archives import CVTArchive, GridArchive, ProximityArchive

from ribs_eval import _study_format as layout
from ribs_eval._messages import listing, warn
from ribs_eval._metrics import metric
from ribs_eval._study_format import Arrays, Summary
from ribs_eval._wrapper import unwrap
from ribs_eval.study._domain import Domain
from ribs_eval.tracking import qd_score_auc

from ._search import Search

_SHARE_BINS = 100


def _archive_summary(archive: Any) -> Summary:
    """Returns what must agree for the QD scores of two runs to be comparable."""
    kind = type(archive).__name__
    # Other archives take their bounds from their elites.
    fixed = isinstance(archive, GridArchive) or hasattr(archive, "centroids")
    dims = np.asarray(getattr(archive, "dims", [])).tolist()
    ranges = []
    if fixed:
        ranges = np.stack([archive.lower_bounds, archive.upper_bounds], 1).tolist()
    grows = isinstance(archive, ProximityArchive)
    size = " x ".join(map(str, dims)) or ("" if grows else str(archive.cells))
    spans = " ".join(f"[{low:.6g}, {high:.6g}]" for low, high in ranges)
    return {
        "archive": " ".join(filter(None, [kind, size, spans])),
        "plain_cells": type(archive) in (GridArchive, CVTArchive),
        "cells": int(archive.cells),
        "qd_score_offset": float(archive.qd_score_offset),
        "dims": dims if fixed else [],
        "ranges": ranges,
    }


def scores_of(search: Search) -> list[Any]:
    """Returns what a trace notes of an iteration: the archive and its scores."""
    curves, cells = search.recorder.curves, _archive_summary(search.archive)["archive"]
    return [curves["qd_score"][-1], curves["num_elites"][-1], cells]


def _effort(search: Search) -> np.ndarray:
    sizes = np.array([getattr(e, "batch_size", 1) for e in search.recorder.emitters])
    effort = np.zeros((_SHARE_BINS, len(sizes)))
    for before, active in search.recorder.effort if len(sizes) else []:
        effort[before * _SHARE_BINS // search.evaluate.budget] += sizes * active
    return effort


def check_finished(search: Search) -> None:
    """Raises or warns if a search that has spent its budget says nothing of itself."""
    failures, budget = search.evaluate.calls.failures, search.evaluate.budget
    failures.check_not_all_raised(budget)
    if failures.count == budget:
        warn(f"Every evaluation has failed. {failures.first}")
    if len(search.recorder.curves["evaluations"]) - (not search.whole) < 2:
        warn(
            f"The budget of {budget:,} evaluations is less than two batches, so the "
            "algorithm hardly gets to learn. Give it a smaller batch_size."
        )


def result_of(
    search: Search, domain: Domain, corrected_points: int = 0
) -> tuple[Summary, Arrays]:
    """Returns the figures, the curves, and the elites at the end and at each point."""
    archive, recorder = search.archive, search.recorder
    arrays: Arrays = {
        name: np.array(values, dtype=metric(name).dtype)
        for name, values in recorder.curves.items()
    }
    batch_sizes = np.diff(arrays["evaluations"], prepend=0)
    finals = {}
    for i, (name, points) in enumerate(recorder.own_curves.items()):
        curve = arrays[f"metric_{i}"] = np.full(len(batch_sizes), np.nan)
        curve[list(points)] = list(points.values())
        finals[name] = next(
            (v for v in reversed(points.values()) if not math.isnan(v)), None
        )

    elites = archive.data()
    elites |= search.evaluate.extra_fields.of(elites)
    fields, encoded = layout.encode_elites(elites)
    if lost := [name for name in elites if name not in fields]:
        warn(
            f"The elites are stored without {listing(lost)}: a result holds numbers, "
            "text, arrays, dataclasses and collections of them. Give any other class "
            "the methods to_plain() and from_plain(value)."
        )
    arrays |= encoded | {"emitter_effort": _effort(search)}
    if hasattr(archive, "centroids"):
        arrays["centroids"] = np.asarray(archive.centroids)
    failures, sizes = search.evaluate.calls.failures, search.evaluate.sizes
    summary = {
        "format_version": layout.FORMAT_VERSION,
        "iterations": len(batch_sizes),
        "auc": float(qd_score_auc(arrays["qd_score"], batch_sizes)),
        **{name: values[-1] for name, values in recorder.curves.items()},
        **_archive_summary(archive),
        "archive_identity": recorder.archive_identity,
        "seconds": float(recorder.seconds[0]),
        "failures": failures.count,
        "first_failure": failures.first,
        "call_size": max(sizes, key=lambda size: (sizes[size], size), default=0),
        "reevaluations": 0,
        "corrected_points": 0,
        "measure_names": list(domain.measure_names or []),
        "metrics": finals,
        "fields": fields,
        "emitters": [
            str(getattr(e, "label", type(unwrap(e)).__name__))
            for e in search.recorder.emitters
        ],
    }
    if corrected_points and "solution" in fields:
        final = elites["solution"]
        return search.snapshots.added_to(summary, arrays, final, corrected_points)
    return summary, arrays


def without_solutions(summary: Summary, arrays: Arrays) -> tuple[Summary, Arrays]:
    """Returns a result that keeps all but the elites' solutions."""
    fields = dict(summary["fields"])
    dropped = fields.pop("solution", None)
    return summary | {"fields": fields}, {
        n: v for n, v in arrays.items() if n != dropped and "former_solution" not in n
    }
