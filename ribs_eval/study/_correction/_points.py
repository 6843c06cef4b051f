"""The elites at some points of a run, kept so that they can be evaluated again."""

from collections import Counter
from typing import Any

import numpy as np

from ribs_eval import _typed_json
from ribs_eval._messages import warn
from ribs_eval._stored import Stored
from ribs_eval._study_format import Arrays, Summary, as_json
from ribs_eval.study._evaluation._calls import solution_key


def elite_keys(solutions: np.ndarray) -> list[Any]:
    """Returns what tells elites apart, even those with one solution in two cells."""
    seen: Counter[Any] = Counter()
    keys = []
    for key in map(solution_key, solutions):
        keys.append((key, seen[key]))
        seen[key] += 1
    return keys


def _first_at_points(evaluations: np.ndarray, points: int) -> list[int]:
    """Returns the first at or after each of equally spaced points up to the last."""
    due = np.arange(1, points + 1) * evaluations[-1]
    return np.unique(evaluations[np.searchsorted(evaluations * points, due)]).tolist()


class Snapshots(Stored):
    """Which solutions were elites when. One that stays an elite is kept once.

    Reevaluation waits until the search has ended, so that it cannot disturb a
    generator or a simulator that the search uses.
    """

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self._row_of: dict[Any, int] = {}
        self._rows: dict[int, np.ndarray] = {}  # By the evaluations until then.

    def take(self, evaluations: int, solutions: np.ndarray) -> None:
        """Notes the elites after so many evaluations."""
        known = len(self._row_of)
        keys = elite_keys(solutions)
        for key in keys:
            self._row_of.setdefault(key, len(self._row_of))
        rows = np.array([self._row_of[key] for key in keys], dtype=np.int64)
        self._parts.append(solutions[rows >= known])
        self._rows[evaluations] = rows

    def added_to(
        self, summary: Summary, arrays: Arrays, final: np.ndarray, points: int
    ) -> tuple[Summary, Arrays]:
        """Returns a result that also says who the elites were at each point.

        A run that began under other settings has its snapshots elsewhere. They will do
        unless they leave a gap of more than two spacings and a batch.
        """
        spent, budget = arrays["evaluations"], summary["evaluations"]
        taken = [*sorted(e for e in self._rows if e < budget), budget]
        chosen = _first_at_points(np.array(taken), points)
        batch_size = np.diff(spent, prepend=0).max()
        if np.diff(chosen, prepend=0).max() > 2 * budget / points + batch_size:
            warn(
                "A run that goes on was saved without the elites of its earlier "
                "corrected points, so it has only its final corrected score."
            )
            return summary, arrays
        if chosen != _first_at_points(spent, points):
            summary = summary | {"late_points": True}
            warn(
                "A run that goes on has some corrected points later than an unbroken "
                "run would, which favours its corrected_auc. A multiple of the former "
                "budget avoids that."
            )
        former, rows = self._earlier(chosen[:-1], final)
        rows.append(np.arange(len(final)))
        if former.dtype.hasobject:
            stored = {"former_solution_json": as_json(_typed_json.encode(former))}
        else:
            stored = {"former_solution": former}
        return summary | {"corrected_points": points}, arrays | stored | {
            "point_evaluations": np.array(chosen),
            "point_sizes": np.array(list(map(len, rows))),
            "point_rows": np.concatenate(rows),
        }

    def _earlier(
        self, evaluations: list[int], final: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Returns the former elites that are not final, and the rows of each snapshot.

        The rows count the final elites first, and then the former ones.
        """
        if not evaluations:
            return final[:0], []
        rows = [self._rows[e] for e in evaluations]
        new_row = np.full(len(self._row_of), -1)
        for i, key in enumerate(elite_keys(final)):
            if key in self._row_of:
                new_row[self._row_of[key]] = i
        # In order of appearance, which snapshots that are left out do not change.
        used = np.array([*dict.fromkeys(np.concatenate(rows).tolist())], dtype=int)
        former = used[new_row[used] < 0]
        new_row[former] = len(final) + np.arange(len(former))
        return np.concatenate(self._parts)[former], [new_row[r] for r in rows]
