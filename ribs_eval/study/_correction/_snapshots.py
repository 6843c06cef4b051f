"""The elites at some points of a run, kept so that they can be evaluated again."""

from collections import Counter
from typing import Any

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval.study._evaluation._calls import solution_key


def elite_keys(solutions: np.ndarray) -> list[Any]:
    """Returns what tells elites apart, even those with one solution in two cells."""
    seen: Counter[Any] = Counter()
    keys = []
    for key in map(solution_key, solutions):
        keys.append((key, seen[key]))
        seen[key] += 1
    return keys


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
        rows = np.array(
            [
                self._row_of.setdefault(k, len(self._row_of))
                for k in elite_keys(solutions)
            ],
            dtype=np.int64,
        )
        self._parts.append(solutions[rows >= known])
        self._rows[evaluations] = rows

    def chosen(self, budget: int, points: int, batch_size: int) -> list[int] | None:
        """Returns the first snapshot at or after each of the equally spaced points.

        A run that began under other settings has its snapshots elsewhere. The result is
        None if they leave a gap of more than two spacings and a batch.
        """
        taken = np.array([*sorted(e for e in self._rows if e < budget), budget])
        due = np.arange(1, points + 1) * budget
        chosen = np.unique(taken[np.searchsorted(taken * points, due)])
        gap = np.diff(chosen, prepend=0).max()
        return chosen.tolist() if gap <= 2 * budget / points + batch_size else None

    def earlier(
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
