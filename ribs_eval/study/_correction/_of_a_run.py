"""Adds corrected scores to the result of a search.

The solutions to evaluate again are the final elites, and after them the *former*
ones, which were elites only at an earlier corrected point.
"""

import copy
import json
from typing import Any

import numpy as np

from ribs_eval import _study_format as layout
from ribs_eval import _typed_json
from ribs_eval._messages import warn
from ribs_eval._study_format import CORRECTED_CURVES, Arrays, Summary
from ribs_eval.tracking import qd_score_auc

from ._repeats import NO_MEAN, Repeats
from ._scores import corrected_figures, noise_figures, plain_archive

_FORMER = "former_"


def _solutions(elites: Arrays, arrays: Arrays) -> np.ndarray:
    former = arrays.get("former_solution", elites["solution"][:0])
    if "former_solution_json" in arrays:
        former = _typed_json.decode(
            json.loads(arrays["former_solution_json"].tobytes())
        )
    return np.concatenate([elites["solution"], former])


def _repeated(arrays: Arrays) -> Arrays:
    """Returns what earlier repeats gave, for the final and the former elites."""
    return {
        name: np.concatenate([values, arrays.get(_FORMER + name, values[:0])])
        for name, values in arrays.items()
        if name in layout.REPEAT_ARRAYS
    } | {name: arrays[name] for name in ["repeat_values"] if name in arrays}


def repeats_of(summary: Summary, arrays: Arrays, wanted: int, average: str) -> Repeats:
    """Returns the repeats of a result, with those that it has had already."""
    if "solution" not in summary["fields"]:
        raise ValueError("Solutions that cannot be stored cannot be reevaluated.")
    elites = layout.decode_elites(summary, arrays)
    if elites["measures"].dtype.kind not in "fiub":
        raise ValueError(NO_MEAN)
    if layout.altered_solutions(summary, elites):
        warn(
            "Format 2 stored tuples in solutions as lists, and keys as text. If they "
            "had any, the corrected scores are wrong: delete the files in runs/ and "
            "state/."
        )
    measure_dim = elites["measures"].shape[1]
    repeats = Repeats(_solutions(elites, arrays), measure_dim, wanted, average)
    if summary["reevaluations"] and (average == "mean" or "repeat_values" in arrays):
        repeats.start_from(summary["reevaluations"], _repeated(arrays))
    elif summary["reevaluations"]:
        warn(
            "Only the means of the stored repeats were kept, so for their medians they "
            "are evaluated again."
        )
    return repeats


def batch_size_of(summary: Summary, arrays: Arrays) -> int:
    """Returns how many solutions the search usually gave its function at a time."""
    sizes, counts = np.unique(
        np.diff(arrays["evaluations"], prepend=0), return_counts=True
    )
    return summary.get("call_size") or int(sizes[::-1][np.argmax(counts[::-1])])


def empty_archive(summary: Summary, arrays: Arrays, solutions: np.ndarray) -> Any:
    """Returns an archive with a run's cells, which must be a grid or a CVT."""
    return plain_archive(
        {"solution": solutions, "measures": arrays["elite_measures"]},
        ranges=summary["ranges"],
        dims=summary["dims"] or None,
        centroids=arrays.get("centroids"),
        qd_score_offset=summary["qd_score_offset"],
    )


def with_corrected_scores(
    summary: Summary, arrays: Arrays, repeats: Repeats, empty: Any
) -> tuple[Summary, Arrays]:
    """Returns a result with the figures of finished repeats.

    Args:
        summary: Of the search, and perhaps of earlier repeats.
        arrays: Likewise.
        repeats: What :func:`repeats_of` gave, once it has finished.
        empty: An archive with the run's cells.
    """
    elites, repeated = layout.decode_elites(summary, arrays), repeats.arrays()
    count = len(elites["solution"])
    final = {name: values[:count] for name, values in repeated.items()}
    corrected = copy.deepcopy(empty)
    summary = summary | {
        **corrected_figures(corrected, elites, final),
        **noise_figures(corrected, elites["measures"], final),
        "reevaluations": repeats.wanted,
        "extra_evaluations": repeats.done,
        "failed_reevaluations": repeats.failures,
        "corrected_by": repeats.average,
    }
    arrays = {name: a for name, a in arrays.items() if "median_" not in name} | final
    arrays["corrected_objective"] = corrected.data("objective")
    if repeats.values is not None:
        arrays["repeat_values"] = repeats.values
    if summary["corrected_points"]:
        arrays |= {_FORMER + name: values[count:] for name, values in repeated.items()}
        summary["corrected_auc"], curves = _curves(arrays, repeats, empty, summary)
        arrays |= curves
    return summary, arrays


def _curves(
    arrays: Arrays, repeats: Repeats, empty: Any, final: Summary
) -> tuple[float, Arrays]:
    """Returns the corrected AUC, and curves that are NaN between the points."""
    repeated, points = repeats.arrays(), []
    for rows in np.split(arrays["point_rows"], arrays["point_sizes"].cumsum())[:-2]:
        elites = {"solution": repeats.solutions[rows]}
        then = {name: values[rows] for name, values in repeated.items()}
        points.append(corrected_figures(copy.deepcopy(empty), elites, then))
    points.append(final)
    when = arrays["point_evaluations"]
    curves = {}
    for name in CORRECTED_CURVES:
        curves[name] = np.full(len(arrays["evaluations"]), np.nan)
        curves[name][np.isin(arrays["evaluations"], when)] = [p[name] for p in points]
    scores = [point["corrected_qd_score"] for point in points]
    return float(qd_score_auc(scores, np.diff(when, prepend=0))), curves
