"""What a worker is given, how it carries it out, and what it sends back."""

import ctypes
import functools
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import cloudpickle
from threadpoolctl import threadpool_limits

from ribs_eval.study._domain import Domain
from ribs_eval.study._processes import Abandoned, globals_restored, seed_globals
from ribs_eval.study._run._clock import start_up_left_out
from ribs_eval.study._run._recorder import Metrics
from ribs_eval.study._run._saved_state import Channel
from ribs_eval.study._seeds import spawn_seeds
from ribs_eval.study._user_code._variables import Variables

# The global generators and thread limits belong to a process, so runs take turns.
_TURN = threading.RLock()
_CLOSING_SECONDS = 2


class Job(NamedTuple):
    """The user's code for the runs on one domain.

    This process uses it as it is. A worker gets it in one pickle, so that its parts
    share the script's globals there too.
    """

    domain: Domain
    algorithms: Mapping[str, Any]
    metrics: Metrics
    callbacks: Any
    # In this process, it keeps a run's metrics from counting the runs before it.
    reset: Callable[[], None] | None = None

    def searchers(self, algorithm: str) -> dict[str, Any]:
        """Returns the code that chooses an algorithm's solutions."""
        return {
            "algorithm": self.algorithms[algorithm],
            "operators": self.domain.operators,
        }

    def watchers(self) -> dict[str, Any]:
        """Returns the metrics and the function that makes callbacks."""
        metrics = {f"metrics.{name}": f for name, f in self.metrics.items()}
        return metrics | {"callbacks": self.callbacks}

    def variables(self, algorithm: str) -> Variables:
        """Returns the variables of the runs of one algorithm."""
        roots = {"domain": self.domain, "algorithm": self.algorithms[algorithm]}
        return Variables(roots | self.watchers())

    def shared(
        self, algorithm: str, labels: list[str], *readers: dict[str, Any]
    ) -> list[str]:
        """Returns those of a run's variables that each of ``readers`` can reach."""
        reached = [{*Variables(roots).places().values()} for roots in readers]
        places = self.variables(algorithm).places()
        return [n for n in labels if all(places.get(n) in found for found in reached)]


def unpacked(job: Job | bytes) -> Job:
    """Returns the caller's own job, or a new copy of a pickled one."""
    if isinstance(job, bytes):
        return cloudpickle.loads(job)
    if job.reset:
        job.reset()
    return job


def seed_run(seed: int) -> None:
    """Seeds the global generators as at the start of a run."""
    seed_globals(spawn_seeds(seed, 1, "globals")[0])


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
