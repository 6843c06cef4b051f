"""Calls a domain's function for one run, by the numbers of its evaluations."""

import contextlib
import time
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, Self

import numpy as np
from joblib.hashing import NumpyHasher

from ribs_eval._stored import Stored
from ribs_eval.study._processes import globals_restored
from ribs_eval.study._seeds import evaluation_seeds
from ribs_eval.study._user_code._ownership import is_own
from ribs_eval.study._user_code._pickling import dumps

from ._evaluator import Evaluator
from ._failures import Failure, FailureLog, attempt
from ._results import (
    Batch,
    cause_of_failure,
    check_single,
    checked_batch,
    detached,
    is_finite,
    rows_of,
    stacked,
    with_nan_rows,
)
from ._simulators import Episodes

# By evaluation number: the solution's key, its result, and the seconds that it took.
Journal = dict[int, tuple[Any, Any, float]]


class _Hasher(NumpyHasher):
    """As ``joblib.hash``, which on a worker cannot find the script's own code."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type) and is_own(obj):
            return str, (obj.__name__,)
        if isinstance(obj, FunctionType) and is_own(obj):
            return bytes, (dumps(obj),)
        return NotImplemented


def solution_key(solution: Any) -> Any:
    """Returns what identifies a solution in a dict."""
    plain = isinstance(solution, np.ndarray | np.generic) and solution.dtype != object
    return solution.tobytes() if plain else _Hasher().hash(solution)


class Calls(Stored):
    """A domain's function, with the seeds of one run.

    Attributes:
        function: The domain's ``evaluate``.
        journal: Results of single solutions, which a resumed run need not pay for. One
            that raised is left out, as the function may have been mended by then.
        after_solution: Called when the journal has grown.
        replayed_seconds: The time that results from the journal once took.
        skip: Whether a failed evaluation gives a row of NaN, rather than an error.
        failures: The log of those.
    """

    def __init__(
        self,
        function: Any,
        stochastic: bool,
        seed: int,
        skip: bool = False,
        measure_dim: int = 1,
    ) -> None:
        self.function = function
        self.skip = skip
        self.failures = FailureLog()
        self._measure_dim = measure_dim
        self.journal: Journal | None = None
        self.after_solution: Callable[[], None] | None = None
        self.replayed_seconds = 0.0
        self._stochastic = stochastic
        self._seed = seed
        self._opened: Any = None

    @classmethod
    def of(cls, domain: Any, seed: int) -> Self:
        """Returns the calls of a :class:`Domain`, by its rule for failures."""
        skip = domain.on_failure == "skip"
        return cls(domain.evaluate, domain.stochastic, seed, skip, domain.measure_dim)

    @property
    def one_at_a_time(self) -> bool:
        """Whether the open function never sees a batch."""
        return isinstance(self._opened, Evaluator) and not self._opened.batch

    @contextlib.contextmanager
    def opened(self) -> Iterator[Self]:
        """Enters the function, if it is a context manager."""
        with contextlib.ExitStack() as stack:
            self._opened = self.function
            if isinstance(self.function, contextlib.AbstractContextManager):
                with globals_restored():  # A resumed run opens it at another point.
                    entered = stack.enter_context(self.function)
                self._opened = entered if callable(entered) else self.function
            yield self

    def seeds(self, first: int, count: int) -> list[int]:
        """Returns the seeds of the evaluations from number ``first`` on."""
        return evaluation_seeds(self._seed, first, count)

    def __call__(self, solutions: Any, first: int, seeds: Any = None) -> Batch:
        """Evaluates solutions as the evaluations from number ``first`` on."""
        if seeds is None and (self.one_at_a_time or self._stochastic):
            seeds = self.seeds(first, len(solutions))
        if self.one_at_a_time:
            with globals_restored():
                results = self._one_by_one(
                    np.asarray(solutions), first, list(map(int, seeds))
                )
            return self._batch(solutions, results)
        arguments = [solutions, seeds] if self._stochastic else [solutions]
        if not self.skip:
            return checked_batch(solutions, detached(self._opened(*arguments)))
        batch = self._attempt(arguments)
        if isinstance(batch, Failure):
            return self._batch(solutions, self._singly(arguments, batch))
        if not (is_finite(batch.objective) and is_finite(batch.measures)):
            return self._batch(solutions, rows_of(batch))
        self.failures.note(None)
        return batch

    def _attempt(self, arguments: list[Any]) -> Batch | Failure:
        # Copies, as a function may change its solutions before it raises.
        result = attempt(self._opened, *detached(arguments))
        if not isinstance(result, Failure):
            return checked_batch(arguments[0], detached(result))
        if isinstance(self._opened, Evaluator):
            self._opened._workers.reopen()
        return result

    def _singly(self, arguments: list[Any], failure: Failure) -> list[Any]:
        """Finds out which solutions have made a function of batches raise."""
        if len(arguments[0]) == 1:
            return [failure]
        outcomes = [
            self._attempt([values[i : i + 1] for values in arguments])
            for i in range(len(arguments[0]))
        ]
        return [o if isinstance(o, Failure) else rows_of(o)[0] for o in outcomes]

    def _batch(self, solutions: Any, results: list[Any]) -> Batch:
        causes = list(map(cause_of_failure, results)) if self.skip else []
        for cause in causes:
            self.failures.note(cause)
        if not any(causes):
            return checked_batch(solutions, stacked(results))
        failed = np.array([cause is not None for cause in causes])
        return with_nan_rows(solutions, results, failed, self._measure_dim)

    def _one_by_one(
        self, solutions: np.ndarray, first: int, seeds: list[int]
    ) -> list[Any]:
        batch = Episodes(solutions, seeds, self._stochastic, self.skip)
        if self.journal is None:
            return list(self._opened._workers.results(batch))
        keys, results = [solution_key(solution) for solution in solutions], {}
        for i, key in enumerate(keys):
            if (noted := self.journal.get(first + i)) and noted[0] == key:
                results[i] = noted[1]
                self.replayed_seconds += noted[2]
        due = [i for i in range(len(keys)) if i not in results]
        rest = batch._replace(solutions=solutions[due], seeds=[seeds[i] for i in due])
        clock = time.perf_counter()
        for i, result in zip(due, self._opened._workers.results(rest), strict=True):
            results[i], before, clock = result, clock, time.perf_counter()
            if not isinstance(result, Failure):
                check_single(result)  # A malformed one must not be saved and met again.
                self.journal[first + i] = keys[i], result, clock - before
            if self.after_solution:
                self.after_solution()
        return [results[i] for i in range(len(keys))]
