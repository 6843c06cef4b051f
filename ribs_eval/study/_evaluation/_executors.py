"""Spreads the solutions of a batch over an evaluator's workers."""

import contextlib
import os
import queue
import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ribs_eval._messages import warn
from ribs_eval.study._user_code._pickling import dumps

from ._simulators import (
    Episodes,
    OpenSimulator,
    SimulatorProcess,
    WorkerOptions,
    close_simulators,
    enter,
    evaluate_on_worker,
)

# Fewer messages to our own processes, yet enough parts to even out long episodes.
_PARTS_PER_PROCESS = 32
# Bytes. A function up to this size goes with every solution, which needs no retries.
_SMALL_FUNCTION = 20_000
_RETRY_GROWTH = 4

Functions = tuple[Callable[..., Any], Callable[[], Any] | None]


def is_borrowed(executor: Any) -> bool:
    """Whether it is an open executor, which only its own process can use."""
    return hasattr(executor, "submit") and not isinstance(executor, type)


@contextlib.contextmanager
def _cancelled_at_exit(futures: list[Future]) -> Iterator[list[Future]]:
    try:
        yield futures
    finally:
        for future in futures:
            future.cancel()


class _OwnProcesses:
    """Local processes. Each has a thread, which waits for it and times it."""

    def __init__(
        self,
        functions: Functions,
        count: int,
        timeout: float | None,
        stack: contextlib.ExitStack,
    ) -> None:
        pickled = dumps(functions)
        self._count = count
        self._threads = stack.enter_context(ThreadPoolExecutor(count))
        self._idle: queue.SimpleQueue[SimulatorProcess] = queue.SimpleQueue()
        for process in [SimulatorProcess(pickled, timeout) for _ in range(count)]:
            self._idle.put(process)
            # After an error, it may be in an episode that never ends.
            stack.push(lambda kind, *_, p=process: p.close(kill=kind is not None))

    def results(self, batch: Episodes) -> Iterator[Any]:
        size = max(1, len(batch.seeds) // (_PARTS_PER_PROCESS * self._count))
        futures = [self._threads.submit(self._each, s) for s in batch.split(size)]
        with _cancelled_at_exit(futures):
            for future in futures:
                yield from future.result()

    def _each(self, episodes: Episodes) -> list[Any]:
        process = self._idle.get()
        try:
            return process.results(episodes)
        finally:
            self._idle.put(process)


class _UserExecutor:
    """A ``concurrent.futures`` executor or a Dask client, with workers unknown."""

    def __init__(
        self,
        functions: Functions,
        executor: Any,
        timeout: float | None,
        stack: contextlib.ExitStack,
    ) -> None:
        self._token = uuid.uuid4().hex
        self._timeout = timeout
        self._executor = executor
        stack.callback(close_simulators, self._token)
        self._functions = dumps(functions, remote=_is_dask(executor))
        self._always_sent = len(self._functions) <= _SMALL_FUNCTION
        if _is_dask(executor):
            stack.callback(executor.run, close_simulators, self._token)
            self._executor = executor.get_executor(pure=False)
            # As the result of a task, it reaches each worker once.
            self._functions = executor.submit(bytes, self._functions, pure=False)
            self._always_sent = True

    def results(self, batch: Episodes) -> Iterator[Any]:
        # A crash in a worker itself would break a whole pool, or go round a cluster.
        survives = batch.skip and not isinstance(self._executor, ThreadPoolExecutor)
        worker = WorkerOptions(
            self._token, survives or bool(self._timeout), self._timeout
        )
        waiting = dict(enumerate(batch.split(1)))
        done: dict[int, list[Any]] = {}
        turn, sent_with = 0, len(waiting) if self._always_sent else 0
        # No executor can address one worker. So those that lack the function hand
        # their solutions back, and each round sends it with more of them.
        while waiting:
            functions = [self._functions] * sent_with + [None] * len(waiting)
            futures = [
                self._executor.submit(evaluate_on_worker, episodes, worker, sent)
                for episodes, sent in zip(waiting.values(), functions, strict=False)
            ]
            with _cancelled_at_exit(futures):
                for i, future in zip(list(waiting), futures, strict=True):
                    if results := future.result():
                        done[i] = results
                        del waiting[i]
                    while turn in done:
                        yield from done.pop(turn)
                        turn += 1
            sent_with = _RETRY_GROWTH * max(sent_with, 1)


def _is_dask(executor: Any) -> bool:
    return hasattr(executor, "get_executor")


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _occupies_a_worker(client: Any) -> bool:
    """Whether the caller is itself a task on a Dask client's cluster."""
    in_thread = threading.current_thread() is not threading.main_thread()
    return in_thread and _this_process() in client.run(_this_process).values()


def open_workers(
    functions: Functions,
    executor: Any,
    timeout: float | None,
    stack: contextlib.ExitStack,
) -> Any:
    """Returns an object whose ``results`` evaluates a batch, until ``stack`` closes."""
    if isinstance(executor, str):
        raise ValueError(
            "An open executor cannot be used from another process. Pass a function "
            "that returns one, such as executor=partial(Client, address)."
        )
    if callable(executor) and not is_borrowed(executor):
        executor = enter(stack, executor())
    if _is_dask(executor) and _occupies_a_worker(executor):
        warn(
            "Runs occupy the workers of the Evaluator's cluster, and would wait for "
            "each other, so each evaluates its own solutions. To spread solutions "
            "instead of runs, leave out run_study's dask."
        )
        executor = None
    if executor is None and timeout is None:
        here = OpenSimulator(*functions)
        stack.callback(here.close)
        return here
    if executor is None or isinstance(executor, int):
        return _OwnProcesses(functions, executor or 1, timeout, stack)
    return _UserExecutor(functions, executor, timeout, stack)
