"""Checks what a domain's function returns, and makes batches of it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._failures import Failure

STANDARD_FIELDS = {"solution", "objective", "measures", "threshold", "index"}


class Batch(NamedTuple):
    """Solutions with what their evaluation gave."""

    solutions: Any
    objective: Any
    measures: Any
    fields: Mapping[str, Any]


def or_zeros(objective: Any, measures: Any) -> Any:
    """Returns a batch's objectives. Archives that ignore them accept None."""
    return np.zeros(len(measures)) if objective is None else objective


def detached(result: Any) -> Any:
    """Returns a copy of a result, which may be a view of a simulator's memory."""
    if type(result) in (tuple, list) and len(result) <= 3:
        return type(result)(map(detached, result))
    if type(result) is dict:
        return {name: detached(value) for name, value in result.items()}
    try:
        return copy.deepcopy(result)
    except Exception:  # An extra field may be a handle, which no result file keeps.
        return result


def column(values: list[Any]) -> np.ndarray:
    """Returns an array with a row for each value."""
    try:
        return np.array(values)
    except ValueError:  # Of unequal lengths, as trajectories are.
        return np.fromiter(values, dtype=object)


def _is_result(result: Any) -> bool:
    paired = isinstance(result, tuple | list) and len(result) in (2, 3)
    return paired and all(isinstance(part, Mapping) for part in result[2:])


def check_single(result: Any) -> None:
    """Raises ValueError unless a function of one solution may return this."""
    if not _is_result(result):
        raise ValueError(
            "A function of one solution must return (objective, measures) or "
            "(objective, measures, dict of extra fields), with all measures in "
            f"one list, but it returned {result!r:.200}."
        )


def stacked(results: Sequence[Any]) -> tuple[Any, ...]:
    """Returns the results of single solutions as the result of a batch."""
    for result in results:
        check_single(result)
    objective, measures = (column([result[i] for result in results]) for i in [0, 1])
    if measures.dtype.kind == "U":  # Beside a text, a number would become one too.
        measures = np.array([result[1] for result in results], dtype=object)
    extras: list[Any] = [result[2] if len(result) == 3 else {} for result in results]
    names = dict.fromkeys(name for extra in extras for name in extra)
    fields = {name: column([extra.get(name) for extra in extras]) for name in names}
    return (objective, measures, fields) if fields else (objective, measures)


def checked_batch(solutions: Any, result: Any) -> Batch:
    """Returns a function's result for these solutions, or raises ValueError."""
    if not _is_result(result):
        raise ValueError(
            "A domain's function must return two arrays, the objectives and the "
            "measures, and may add a dict of extra fields. For DQD, give the gradients "
            "as the Domain's jacobian."
        )
    batch = Batch(solutions, result[0], result[1], result[2] if result[2:] else {})
    for name in batch.fields:
        if not isinstance(name, str) or name in STANDARD_FIELDS:
            raise ValueError(f"An extra field cannot be named {name!r}.")
    # Archives that ignore the objective accept None.
    parts = {} if batch.objective is None else {"objectives": batch.objective}
    for name, values in (parts | {"measures": batch.measures, **batch.fields}).items():
        sized = hasattr(values, "__len__") and getattr(values, "ndim", 1) != 0
        if not sized or len(values) != len(solutions):
            raise ValueError(
                f"A domain's function got {len(solutions)} solutions, but gave "
                f"{len(values) if sized else 'a single value'} for {name!r}. For a "
                "function of one solution, use Evaluator(function)."
            )
    return batch


def rows_of(batch: Batch) -> list[Any]:
    """Returns the results of a batch as those of single solutions."""
    objective = [None] * len(batch.solutions)
    return [
        (value, measures, dict(zip(batch.fields, extras, strict=True)))
        for value, measures, *extras in zip(
            objective if batch.objective is None else batch.objective,
            batch.measures,
            *batch.fields.values(),
            strict=True,
        )
    ]


def is_finite(values: Any) -> bool:
    """Whether no number is NaN or infinite. Categories and None are no numbers."""
    array = np.asarray(values)
    if array.dtype.kind == "f":
        return bool(np.isfinite(array).all())
    return array.dtype.kind in "iub" or all(
        np.isfinite(value)
        for value in np.asarray(values, dtype=object).flat
        if isinstance(value, float | np.floating)
    )


def cause_of_failure(result: Any) -> Failure | str | None:
    """Returns why the evaluation of one solution has failed, or None."""
    if isinstance(result, Failure):
        return result
    check_single(result)
    if is_finite(result[0]) and is_finite(result[1]):
        return None
    objective, measures = (np.asarray(part).tolist() for part in result[:2])
    return f"An evaluation gave the objective {objective} and the measures {measures}."


def with_nan_rows(
    solutions: Any, results: list[Any], failed: np.ndarray, measure_dim: int
) -> Batch:
    """Returns a batch in which each failed row has NaN as objective and measures."""
    count = len(solutions)
    if failed.all():
        nothing = np.full((count, 1 + measure_dim), np.nan)
        return Batch(solutions, nothing[:, 0], nothing[:, 1:], {})
    # Extra fields keep their shape and dtype if a failed row borrows its own.
    spare = results[np.argmin(failed)]
    filled = [spare if bad else r for r, bad in zip(results, failed, strict=True)]
    batch = checked_batch(solutions, stacked(filled))
    numeric = batch.measures.dtype.kind in "fiub"
    measures = batch.measures.astype(float if numeric else object)
    measures[failed] = np.nan
    if spare[0] is None:
        return batch._replace(objective=None, measures=measures)
    objective = np.where(failed, np.nan, batch.objective)
    return batch._replace(objective=objective, measures=measures)


def failed_rows(batch: Batch) -> np.ndarray:
    """Returns which rows :func:`with_nan_rows` has marked."""
    if batch.objective is None:
        return np.array([not is_finite(row) for row in batch.measures], dtype=bool)
    return np.isnan(np.asarray(batch.objective, dtype=float))


def successes(batch: Batch, failed: np.ndarray) -> Batch:
    """Returns a batch without its failed rows."""
    if not failed.any():
        return batch

    def kept(values: Any) -> Any:
        return None if values is None else np.asarray(values)[~failed]

    fields = {name: kept(values) for name, values in batch.fields.items()}
    return Batch(
        kept(batch.solutions), kept(batch.objective), kept(batch.measures), fields
    )
