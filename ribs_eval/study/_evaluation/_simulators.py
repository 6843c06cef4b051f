"""Keeps one open simulator for each thread that evaluates, in whatever process."""

import contextlib
import copy
import multiprocessing
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, wait
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

import cloudpickle

from ribs_eval.study._processes import process_pool, seed_globals

from ._failures import Failure, attempt
from ._results import detached

# Above that of multiprocessing's queues, through which a process is told to end.
_BEFORE_QUEUES = 20


def enter(stack: contextlib.ExitStack, resource: Any) -> Any:
    """Returns a resource ready for use, and has ``stack`` close it if it can."""
    if isinstance(resource, contextlib.AbstractContextManager):
        return stack.enter_context(resource)
    if hasattr(resource, "close"):
        stack.callback(resource.close)
    return resource


class Episodes(NamedTuple):
    """Some solutions to evaluate one at a time.

    Attributes:
        skip: Whether an error becomes a :class:`Failure` in place of a result.
    """

    solutions: Any
    seeds: Sequence[int | None]
    stochastic: bool = False
    skip: bool = False

    def split(self, size: int) -> list["Episodes"]:
        """Returns parts of at most ``size`` solutions."""
        parts = (slice(i, i + size) for i in range(0, len(self.seeds), size))
        return [
            self._replace(solutions=self.solutions[part], seeds=self.seeds[part])
            for part in parts
        ]


class OpenSimulator:
    """A function together with what its ``setup`` has opened."""

    def __init__(
        self, function: Callable[..., Any], setup: Callable[[], Any] | None
    ) -> None:
        self._function = function
        self._setup = setup
        self._stack = contextlib.ExitStack()
        self._open()
        # Unlike atexit, this also runs when a pool's worker process ends.
        self.close = Finalize(None, self._stack.close, exitpriority=0)

    def _open(self) -> None:
        self._last = () if self._setup is None else (enter(self._stack, self._setup()),)

    def reopen(self) -> None:
        """Replaces a simulator that an error may have left in any state."""
        with contextlib.suppress(Exception):
            self._stack.close()
        self._open()

    def __call__(self, solutions: Any, seeds: Any) -> Any:
        """Calls the function, with seeds unless they are None."""
        noise = () if seeds is None else (seeds,)
        return detached(self._function(solutions, *noise, *self._last))

    def results(self, episodes: Episodes) -> Iterator[Any]:
        """Calls the function on one solution at a time, with the globals seeded."""
        # A copy, as a worker has: what the function does to it stays there.
        solutions = map(copy.deepcopy, episodes.solutions)
        for solution, seed in zip(solutions, episodes.seeds, strict=True):
            if seed is not None:
                seed_globals(seed)
            arguments = solution, seed if episodes.stochastic else None
            result = attempt(self, *arguments) if episodes.skip else self(*arguments)
            if isinstance(result, Failure):
                self.reopen()
            yield result


class SimulatorProcess:
    """An open simulator in a process that is replaced if it dies or hangs.

    Args:
        functions: The pickled function and ``setup``.
        timeout: Seconds for one solution. Starting the process does not count.
    """

    def __init__(self, functions: bytes, timeout: float | None) -> None:
        self._functions = functions
        self._timeout = timeout
        self._pool: Any = None
        self._closed = False
        self._lock = threading.Lock()
        self._at_exit = Finalize(None, self.close, exitpriority=_BEFORE_QUEUES)

    def results(self, episodes: Episodes) -> list[Any]:
        """Returns the result of each solution."""
        # Only a solution that is sent alone can be timed, or blamed for a crash.
        alone = episodes.skip or self._timeout is not None
        parts = episodes.split(1) if alone else [episodes]
        return [result for part in parts for result in self._evaluate(part)]

    def close(self, *, kill: bool = False) -> None:
        """Ends the process, which unless it is killed closes its simulator."""
        self._at_exit.cancel()
        with self._lock:
            self._closed = True
        self._stop(kill=kill)

    def _stop(self, *, kill: bool) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool is not None:
            pool.shutdown(kill_workers=kill)

    def _start(self) -> None:
        with self._lock:
            if self._closed:
                raise RuntimeError("The evaluator has been closed.")
            # Dask's workers are daemons, which may have no children for fear of
            # orphans. Ours end with their parent.
            multiprocessing.current_process().daemon = False
            self._pool = self._pool or process_pool(1)
            opening = self._pool.submit(
                evaluate_on_worker, Episodes([], []), WorkerOptions(""), self._functions
            )
        opening.result()

    def _evaluate(self, episodes: Episodes) -> list[Any]:
        if self._pool is None:
            self._start()
        error: Exception
        try:
            future = self._pool.submit(evaluate_on_worker, episodes, WorkerOptions(""))
            if wait([future], self._timeout).done:
                if (results := future.result()) is None:
                    self._start()  # The pool has replaced a process that leaked.
                return results or self._evaluate(episodes)
            error = TimeoutError(
                f"An evaluation passed its timeout of {self._timeout:g} seconds."
            )
        except BrokenExecutor as death:
            error = death
        self._stop(kill=True)
        if not episodes.skip:
            raise error
        return [Failure(error)]


class WorkerOptions(NamedTuple):
    """How an executor's workers evaluate for one run.

    Attributes:
        token: Tells the run's simulators from those of others.
        isolated: Whether each evaluates in a further process.
    """

    token: str
    isolated: bool = False
    timeout: float | None = None


_OPENED: dict[tuple[WorkerOptions, int], OpenSimulator | SimulatorProcess] = {}


def evaluate_on_worker(
    episodes: Episodes, worker: WorkerOptions, functions: bytes | None = None
) -> list[Any] | None:
    """Evaluates on a worker. Returns None if it has never been sent ``functions``."""
    key = worker, threading.get_ident()
    if key not in _OPENED:
        if functions is None:
            return None
        _OPENED[key] = (
            SimulatorProcess(functions, worker.timeout)
            if worker.isolated
            else OpenSimulator(*cloudpickle.loads(functions))
        )
    return list(_OPENED[key].results(episodes))


def close_simulators(token: str) -> None:
    """Closes what this process has opened for one run."""
    for key in list(_OPENED):
        if key[0].token == token:
            _OPENED.pop(key).close()
