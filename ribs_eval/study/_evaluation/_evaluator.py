"""Makes a domain's function out of a rollout, a simulator and some cores."""

import contextlib
import uuid
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval.study._numbers import seconds
from ribs_eval.study._processes import globals_restored

from ._executors import is_borrowed, open_workers
from ._results import stacked
from ._simulators import Episodes

# An open executor cannot be pickled, so the copies in this process look it up here.
_BORROWED: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


class Evaluator(Stored):
    """A domain's ``evaluate``, made from a function of one solution.

    A run, or a ``with`` block, opens the simulator and the executor once and closes
    them at its end, also after an error. A call outside either opens them for that
    call alone.

    Args:
        function: Called as ``function(solution, seed, simulator)``, without ``seed``
            unless the domain is stochastic, and without ``simulator`` unless there is
            a ``setup``. It returns the objective, the measures and, if it likes, a
            dict of extra fields. A study seeds ``np.random`` and ``random`` for each
            solution, but threads share them. Nothing else may carry over from one call
            to the next, so seed the simulator here and not in ``setup``.
        setup: Returns the simulator, once in each process or thread that evaluates.
            A context manager is entered, and anything with ``close`` is closed.
        executor: Where to evaluate; by default in the run's own process. A number
            starts so many local processes, and by default fewer runs then take place
            at a time. A function that returns a ``concurrent.futures`` executor or a
            Dask ``Client`` is called by each run, which closes what it returns. An
            open one stays open, and the runs take turns in the caller's process. Runs
            that are themselves on the client's cluster evaluate their own solutions.
        batch: Whether ``function`` takes a whole batch and its seeds instead. It then
            has no use for ``executor``, but ``setup`` may return a pool.
        timeout: Seconds after which the evaluation of one solution is ended, and raises
            TimeoutError. Evaluations then take place in processes of their own.

    Raises:
        ValueError: An argument is of the wrong kind.

    Example:
        >>> def rollout(solution, seed):
        ...     return np.random.default_rng(seed).normal(solution.sum()), solution[:2]
        >>> objective, measures = Evaluator(rollout)(np.zeros((3, 5)), [1, 2, 3])
        >>> objective.shape, measures.shape
        ((3,), (3, 2))
    """

    _users = 0  # The runs and blocks that have it open.

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        setup: Callable[[], Any] | None = None,
        executor: Any = None,
        batch: bool = False,
        timeout: float | None = None,
    ) -> None:
        if not callable(function) or not (setup is None or callable(setup)):
            raise ValueError(
                "function and setup must be functions. Pass what makes the simulator, "
                "such as setup=partial(gymnasium.make, name), not the simulator."
            )
        if isinstance(executor, int | np.integer) and executor >= 1:
            executor = int(executor) if executor > 1 else None
        elif not (
            executor is None or callable(executor) or hasattr(executor, "submit")
        ):
            raise ValueError(
                "executor must be a number of processes, an executor, a Dask Client or "
                f"a function that returns one, not {executor!r}."
            )
        self.timeout = seconds("timeout", timeout, zero=False)
        if batch and (executor is not None or self.timeout):
            raise ValueError(
                "executor and timeout apply to single solutions; leave out batch=True."
            )
        self.function = function
        self.setup = setup
        self.executor = executor
        self.batch = batch

    def __enter__(self) -> Self:
        if not self._users:
            functions = self.function, self.setup
            with contextlib.ExitStack() as stack:
                workers = open_workers(functions, self.executor, self.timeout, stack)
                self._workers, self._stack = workers, stack.pop_all()
        self._users += 1
        return self

    def __exit__(self, *error: Any) -> None:
        self._users -= 1
        if not self._users:
            self._stack.__exit__(*error)

    def __call__(self, solutions: Any, seeds: Sequence[int] | None = None) -> Any:
        """Returns the objectives, the measures and any extra fields of a batch."""
        with self:
            if self.batch:
                return self._workers(solutions, seeds)
            if seeds is None:
                batch = Episodes(np.asarray(solutions), [None] * len(solutions))
                return stacked(list(self._workers.results(batch)))
            if len(seeds) != len(solutions):
                raise ValueError(
                    f"Got {len(seeds)} seeds for {len(solutions)} solutions."
                )
            batch = Episodes(np.asarray(solutions), list(map(int, seeds)), True)
            with globals_restored():
                return stacked(list(self._workers.results(batch)))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {"_users": 0, "_workers": None, "_stack": None}
        if is_borrowed(self.executor):
            token = next((t for t, e in _BORROWED.items() if e is self.executor), None)
            state["executor"] = token = token or uuid.uuid4().hex
            _BORROWED[token] = self.executor
        return state

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if isinstance(self.executor, str):
            self.executor = _BORROWED.get(self.executor, self.executor)
