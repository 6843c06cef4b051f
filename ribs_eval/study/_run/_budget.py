"""The ``evaluate`` that an algorithm is given, which counts and stops at the budget."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._evaluation._results import Batch, failed_rows

from ._extra_fields import ExtraFields


class BudgetSpent(BaseException):
    """Ends an iteration that does not fit. No ``except Exception`` can swallow it.

    Attributes:
        batch: The part of the batch that did fit, if any.
    """

    def __init__(self, batch: Batch | None) -> None:
        self.batch = batch


class CountedEvaluate(Stored):
    """A domain's function as the algorithm of a run sees it.

    Attributes:
        spent: Evaluations so far.
        latest: The last batch of this iteration.
        failed: Which rows of the last batch have failed, and were skipped.
        sizes: How often the function has been called with each number of solutions.
        stand_ins: If set, it replaces the NaN of failed rows for the algorithm.
    """

    stand_ins: Callable[[Batch], Batch] | None = None

    def __init__(self, calls: Calls, budget: int, measure_dim: int) -> None:
        self.calls = calls
        self.budget = budget
        self.spent = 0
        self.extra_fields = ExtraFields()
        self.latest: Batch | None = None
        self.failed = np.zeros(0, dtype=bool)
        self.sizes: Counter[int] = Counter()
        self._measure_dim = measure_dim

    def __call__(self, solutions: Any, seeds: Any = None) -> tuple[Any, ...]:
        """Returns what the domain's function does. By default the run picks seeds."""
        _, objective, measures, fields = self.batch(solutions, seeds)
        return (objective, measures, fields) if fields else (objective, measures)

    def batch(self, solutions: Any, seeds: Any = None) -> Batch:
        """Evaluates all the solutions, or those that fit and then ends the run."""
        if not len(solutions):
            return Batch(solutions, np.empty(0), np.empty((0, self._measure_dim)), {})
        room = self.budget - self.spent
        if not room:
            raise BudgetSpent(None)
        cut = len(solutions) > room
        if cut:
            solutions, seeds = solutions[:room], None if seeds is None else seeds[:room]
        self.latest = batch = self.calls(solutions, self.spent, seeds)
        self.spent += len(solutions)
        self.sizes[len(solutions)] += not cut
        self.extra_fields.note(batch)
        skip = self.calls.skip
        self.failed = failed_rows(batch) if skip else np.zeros(len(solutions), bool)
        if self.stand_ins:
            self.latest = batch = self.stand_ins(batch)
        if cut:
            raise BudgetSpent(batch)
        return batch

    def spend(self, count: int) -> None:
        """Counts work that is about to be done, such as games, as evaluations."""
        if not 0 <= count == int(count):
            raise ValueError(f"spend takes a whole number from 0, not {count!r}.")
        if self.spent + count > self.budget:
            self.spent = self.budget
            raise BudgetSpent(None)
        self.spent += int(count)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"stand_ins": None}
