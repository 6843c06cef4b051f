"""Keeps the extra fields that an archive has no place for, until a run ends."""

import copy
from typing import Any

import numpy as np

from ribs_eval._pyribs import remaps_from_buffer
from ribs_eval._stored import Stored
from ribs_eval.study._evaluation._calls import solution_key
from ribs_eval.study._evaluation._results import Batch, column, failed_rows, or_zeros

# An algorithm may add a solution some iterations after its evaluation.
_RECENT = 2_000


def solution_keys(solutions: Any) -> list[Any]:
    """Returns what identifies each solution, in a batch and in an archive alike."""
    solutions = np.asarray(solutions)
    if solutions.dtype.kind in "fiub":  # An archive may hold them in single precision.
        with np.errstate(over="ignore"):
            solutions = solutions.astype(np.float32)
    return [solution_key(solution) for solution in solutions]


def _outcomes(objective: Any, measures: Any) -> np.ndarray:
    measures = np.asarray(measures)
    numeric = (
        measures if measures.dtype.kind in "fiub" else np.empty((len(measures), 0))
    )
    return np.column_stack([or_zeros(objective, measures), numeric]).astype(float)


class ExtraFields(Stored):
    """The fields of the elites and of the latest solutions.

    Attributes:
        declared: The fields that the archive stores itself.
    """

    def __init__(self) -> None:
        self.declared: set[str] = set()
        self._names: dict[str, None] = {}
        # By solution, the outcome and the fields of each of its evaluations.
        self._rows: dict[Any, list[tuple[np.ndarray, dict[str, Any]]]] = {}

    def note(self, batch: Batch) -> None:
        """Remembers the fields of a batch."""
        fields = {n: v for n, v in batch.fields.items() if n not in self.declared}
        if not fields:
            return
        self._names |= dict.fromkeys(fields)
        outcomes = _outcomes(batch.objective, batch.measures)
        for key, outcome, failed, *values in zip(
            solution_keys(batch.solutions),
            outcomes,
            failed_rows(batch),
            *fields.values(),
            strict=True,
        ):
            if failed:
                continue
            # A view would keep its whole batch in memory.
            row = dict(zip(fields, map(copy.copy, values), strict=True))
            self._rows[key] = [*self._rows.pop(key, []), (outcome.copy(), row)]

    def prune(self, archive: Any) -> None:
        """Forgets the solutions that are no elites, once there are many."""
        if len(self._rows) > 2 * (len(archive) + _RECENT) and not remaps_from_buffer(
            archive
        ):
            kept = {
                *solution_keys(archive.data("solution")),
                *list(self._rows)[-_RECENT:],
            }
            self._rows = {key: rows for key, rows in self._rows.items() if key in kept}

    def of(self, elites: dict[str, Any]) -> dict[str, np.ndarray]:
        """Returns the fields of the elites, with None where one was not evaluated."""
        names = [name for name in self._names if name not in elites]
        if not names:
            return {}
        chosen = []
        outcomes = _outcomes(elites["objective"], elites["measures"])
        for key, outcome in zip(
            solution_keys(elites["solution"]), outcomes, strict=True
        ):
            # Of several noisy evaluations of one solution, the one that got in.
            rows = self._rows.get(key, [(outcome, {})])
            nearest = np.argmin([np.abs(seen - outcome).sum() for seen, _ in rows])
            chosen.append(rows[nearest][1])
        return {name: column([row.get(name) for row in chosen]) for name in names}
