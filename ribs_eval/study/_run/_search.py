"""A run's search: iterations up to exactly the budget."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval._wrapper import unwrap
from ribs_eval.study._correction._points import Snapshots
from ribs_eval.study._domain import Domain, with_fields
from ribs_eval.study._evaluation._calls import Calls

from ._budget import BudgetSpent, CountedEvaluate
from ._clock import clock
from ._iteration import Iteration
from ._recorder import Metrics, Recorder

_MAX_EMPTY_BATCHES = 1000


def start(algorithm: Any, domain: Domain, seed: int, evaluate: CountedEvaluate) -> Any:
    """Returns the algorithm's scheduler, on a domain that counts its evaluations."""
    try:
        return algorithm(with_fields(domain, evaluate=evaluate), seed)
    except BudgetSpent:
        raise ValueError(
            f"The algorithm spent all {evaluate.budget:,} evaluations while it was "
            "being set up."
        ) from None


class Search(Stored):
    """The loop of a run, with everything that it needs to go on.

    Attributes:
        whole: Whether the budget had room for all of the last iteration.
    """

    def __init__(
        self,
        algorithm: Any,
        domain: Domain,
        seed: int,
        calls: Calls,
        budget: int,
        callbacks: Iterable[Any] = (),
    ) -> None:
        began = clock()
        self.evaluate = CountedEvaluate(calls, budget, domain.measure_dim)
        self.scheduler = start(algorithm, domain, seed, self.evaluate)
        self._iteration = Iteration(self.scheduler, self.evaluate, domain.jacobian)
        self.recorder = Recorder(self.scheduler, budget, callbacks)
        if len(self.archive) > self.evaluate.spent:
            raise ValueError(
                f"The archive starts with {len(self.archive)} elites, whose "
                "evaluations the budget would miss. Give them to an emitter as "
                "initial_solutions."
            )
        self.snapshots = Snapshots()
        self.whole = True
        self._reported = self._empty = 0
        self._smallest, self._largest = math.inf, 0
        self.recorder.seconds += clock() - began

    @property
    def archive(self) -> Any:
        """The scored archive, without wrappers."""
        return unwrap(self.scheduler.result_archive)

    @property
    def finished(self) -> bool:
        """Whether the budget is spent."""
        return self._reported >= self.evaluate.budget

    @property
    def may_be_cut(self) -> bool:
        """Whether the next iteration could overshoot, to judge by those so far."""
        room = self.evaluate.budget - self.evaluate.spent
        return room < 2 * self._largest - self._smallest

    def set_budget(self, budget: int) -> None:
        """Sets the budget of a search that was saved under another."""
        self.evaluate.budget = self.recorder.limit.evaluations = budget

    def step(self, metrics: Metrics, corrected_points: int = 0) -> bool:
        """Does one iteration, and returns whether it has evaluated anything."""
        calls, before = self.evaluate.calls, self._reported
        began = clock() + np.array([0, calls.replayed_seconds])
        try:
            self.whole = self._iteration()
        except ValueError:
            self._check_latest_batch()
            raise
        self.recorder.seconds += clock() + np.array([0, calls.replayed_seconds]) - began
        self.evaluate.latest = None
        size = self.evaluate.spent - before
        self._empty = 0 if size else self._empty + 1
        if self._empty == _MAX_EMPTY_BATCHES:
            raise ValueError(
                f"The scheduler gave {self._empty} empty batches in a row."
            )
        self._reported += size
        self.recorder.record(before, size, metrics)
        self.whole &= not self.recorder.overspent
        if size:
            self._smallest = min(self._smallest, size)
            self._largest = max(self._largest, size)
            self.evaluate.extra_fields.prune(self.archive)
        spent = np.array([before, self._reported])
        if np.ptp(spent * corrected_points // self.evaluate.budget):
            self.snapshots.take(self._reported, self.archive.data("solution"))
        return size > 0

    def _check_latest_batch(self) -> None:
        """Names the evaluation that an archive has refused, if one is at fault."""
        if (batch := self.evaluate.latest) is None:
            return
        first = self.evaluate.spent - len(batch.solutions)
        for name, values in [
            ("objective", batch.objective),
            ("measures", batch.measures),
        ]:
            values, dtype = np.asarray(values), np.dtype(self.archive.dtypes[name])
            if values.dtype.kind != "f" or dtype.kind != "f":
                continue
            fits = (np.abs(values) <= np.finfo(dtype).max).reshape(len(values), -1)
            if not fits.all():
                i = int(np.argmin(fits.all(axis=1)))
                cause = (
                    "is not a number"
                    if np.isnan(values[i]).any()
                    else f"overflows {dtype}"
                )
                raise ValueError(
                    f"Evaluation {first + i:,} gave the {name} {values[i].tolist()}, "
                    f"which {cause}. Have the domain's function clip it, or return a "
                    "finite penalty. To go on past NaN, give it on_failure='skip'."
                )
