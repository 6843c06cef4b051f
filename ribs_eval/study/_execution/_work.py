"""How a worker carries out a run or a replay, and what it sends back."""

import ctypes
import functools
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from threadpoolctl import threadpool_limits

from ribs_eval.study._processes import Abandoned, globals_restored
from ribs_eval.study._run._clock import start_up_left_out
from ribs_eval.study._run._saved_state import Channel

# The global generators and thread limits belong to a process, so runs take turns.
_TURN = threading.RLock()
_CLOSING_SECONDS = 2


class Outcome(NamedTuple):
    """What an attempt gave. A search whose reevaluation failed has a result too.

    Attributes:
        result: The contents of a result file.
        error: One line, and then a traceback.
        state: What a larger budget can go on from.
        observed: What a replay saw.
    """

    result: bytes | None = None
    error: str = ""
    state: bytes | None = None
    warnings: tuple[str, ...] = ()
    observed: Any = None


def timed_out(seconds: float | None, stack: str) -> Outcome:
    """Returns the outcome of a run that was stopped."""
    line = f"TimeoutError: The run passed its timeout of {seconds:g} seconds."
    return Outcome(error=f"{line}\n\n{stack}")


class Work(Protocol):
    """A run or a replay."""

    def attempt(self, channel: Channel) -> Outcome:
        """Does it, and returns an error rather than raising it."""


def _within(seconds: float, attempt: Callable[[], Outcome]) -> Outcome:
    """Stops an attempt in a process that must live on, as far as Python can."""
    outcomes: list[Any] = []

    def work() -> None:
        try:
            outcomes.append(attempt())
        except BaseException as error:
            outcomes.append(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        thread.join(seconds)
    finally:
        frame = sys._current_frames().get(thread.ident or 0)
        if stopped := not outcomes:
            stack = "".join(traceback.format_stack(frame))
            # It takes effect when the thread next runs Python code.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Abandoned)
            )
    if stopped:
        thread.join(_CLOSING_SECONDS)
        return timed_out(seconds, stack)
    if isinstance(outcomes[0], BaseException):
        raise outcomes[0]
    return outcomes[0]


def execute(task: Work, channel: Channel, timeout: float | None) -> Outcome:
    """Carries out a run or a replay, and returns its error rather than raising it."""
    with (
        _TURN,
        warnings.catch_warnings(record=True) as caught,
        threadpool_limits(1),
        globals_restored(),
        start_up_left_out(),
    ):
        attempt = functools.partial(task.attempt, channel)
        outcome = attempt() if timeout is None else _within(timeout, attempt)
    messages = dict.fromkeys(str(warning.message) for warning in caught)
    return outcome._replace(warnings=tuple(messages))
