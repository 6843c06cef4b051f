"""Where runs are executed: in this process or in local worker processes."""

import abc
import faulthandler
import tempfile
import uuid
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

from ribs_eval.study._evaluation._failures import one_line
from ribs_eval.study._processes import process_pool
from ribs_eval.study._run._saved_state import FileChannel

from ._work import Outcome, Work, execute, timed_out

POLL_SECONDS = 0.5


class Workers(abc.ABC):
    """Executes runs and replays, and stops each after its timeout.

    Attributes:
        are_remote: Whether they lack the user's files.
    """

    are_remote = False

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout

    def capacity(self) -> int:
        """Returns how many runs may be unfinished at a time."""
        return 1

    @abc.abstractmethod
    def submit(self, task: Work, files: FileChannel) -> Future:
        """Starts a run, whose state belongs in ``files``."""

    def outcome(self, future: Future) -> Outcome:
        """Returns what became of a run that has ended, also if its worker died."""
        try:
            return future.result()
        except Exception as error:
            cause = one_line(error)
            return Outcome(None, f"The worker died or could not start the run. {cause}")

    def collect_states(self) -> None:  # noqa: B027
        """Writes the states that workers have sent, as they cannot reach the files."""

    def close(self) -> None:  # noqa: B027
        """Abandons unfinished runs and frees the workers."""

    def do_all(self, tasks: Sequence[Work]) -> list[Outcome]:
        """Returns the outcomes of tasks that save no state."""
        futures: list[Future] = []
        for task in tasks:
            while len(busy := [f for f in futures if not f.done()]) >= self.capacity():
                wait(busy, return_when=FIRST_COMPLETED)
            futures.append(self.submit(task, FileChannel(None, Path())))
        while wait(futures, POLL_SECONDS).not_done:
            self.capacity()  # It notices a cluster that is lost, or has no workers.
        return list(map(self.outcome, futures))


class ThisProcess(Workers):
    """Executes each run at once, where a debugger can follow it."""

    def submit(self, task: Work, files: FileChannel) -> Future:
        future: Future = Future()
        future.set_result(execute(task, files, self._timeout))
        return future


def _execute_or_exit(
    task: Work, files: FileChannel, timeout: float | None, stack: Path
) -> Outcome:
    """Ends this worker at the timeout, even within C code, and notes where it was."""
    if timeout is None:
        return execute(task, files, None)
    with stack.open("w") as file:
        faulthandler.dump_traceback_later(timeout, exit=True, file=file)
        try:
            return execute(task, files, None)
        finally:
            faulthandler.cancel_dump_traceback_later()


class LocalProcesses(Workers):
    """Long-lived worker processes, so that numba compiles once in each.

    Each has an executor of its own. In a shared one, the death of a worker would end
    the runs of all the others, and hide which run caused it.
    """

    def __init__(self, count: int, timeout: float | None) -> None:
        super().__init__(timeout)
        self._count = count
        self._latest: dict[Any, Future] = {}
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._stacks: dict[Future, Path] = {}

    def capacity(self) -> int:
        return self._count

    def submit(self, task: Work, files: FileChannel) -> Future:
        executor = self._idle() or process_pool(1)
        stack = Path(self._scratch.name, uuid.uuid4().hex)
        future = executor.submit(_execute_or_exit, task, files, self._timeout, stack)
        self._latest[executor] = future
        self._stacks[future] = stack
        return future

    def outcome(self, future: Future) -> Outcome:
        stack = self._stacks.pop(future)
        if future.exception() and stack.exists() and stack.stat().st_size:
            return timed_out(self._timeout, stack.read_text(errors="replace"))
        return super().outcome(future)

    def _idle(self) -> Any:
        for executor, future in list(self._latest.items()):
            if future.done():
                if future.exception() is None:
                    return executor
                executor.shutdown(kill_workers=True)
                del self._latest[executor]
        return None

    def close(self) -> None:
        for executor, future in self._latest.items():
            executor.shutdown(kill_workers=not future.done())
        self._scratch.cleanup()
