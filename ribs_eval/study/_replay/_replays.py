"""Does again a little of what a stored run did, in this process or in a worker."""

import contextlib
import json
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ribs_eval._study_format import RunKey
from ribs_eval._typed_json import decode
from ribs_eval._wrapper import layers
from ribs_eval.study._domain import with_fields
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._evaluation._failures import Failure, one_line
from ribs_eval.study._evaluation._results import Batch
from ribs_eval.study._execution._work import Outcome
from ribs_eval.study._processes import (
    globals_restored,
    seed_run,
    set_global_random_state,
)
from ribs_eval.study._run._result import scores_of
from ribs_eval.study._run._saved_state import Channel
from ribs_eval.study._run._search import Search
from ribs_eval.study._seeds import FIRST_REPEAT
from ribs_eval.study._user_code._code import UserCode, unpacked
from ribs_eval.study._user_code._ownership import digest
from ribs_eval.study._versions import environment
from ribs_eval.tracking import Checkpoint, CSVLog, MetricsLogger, ProgressBar
from ribs_eval.tracking._dispatch import Dispatcher
from ribs_eval.tracking._tracked import Tracked

from ._trace import JACOBIAN, Values, all_values, as_batch, probe, signature

# A check has up to three passes: in a worker, in the caller, and a repeat of two. So a
# slow function is called 8 times, and a quick one for a second.
FEW = 3
SECONDS_A_PASS = 0.2
_WRITERS = CSVLog | Checkpoint | MetricsLogger | ProgressBar

Probe = dict[str, Any]
Observation = dict[str, Values]


class Replay(NamedTuple):
    """A call of a function below, as ``function(code, key)``."""

    code: UserCode | bytes
    key: RunKey
    function: Callable[..., dict[str, Any]]

    def attempt(self, channel: Channel) -> Outcome:
        """Returns what the function saw, and under ``"with"`` the environment."""
        try:
            code = unpacked(self.code)
            with code.variables(self.key.algorithm).generators_rewound():
                observed = self.function(code, self.key)
        except (Exception, SystemExit) as cause:
            return Outcome(error=Failure(cause).text)
        return Outcome(observed=observed | {"with": environment()})


def key_of(probe: Probe) -> str:
    """Returns what a probe is called in an observation."""
    return digest(json.dumps([probe["solution"], probe["seed"]]))


def expected_of(trace: dict[str, Any]) -> dict[str | None, Observation]:
    """Returns what :func:`iterations` should see of each metric; None is the search."""
    steps = {f"batch {i + 1}": b["solutions"] for i, b in enumerate(trace["batches"])}
    parts: dict[str | None, Observation] = {None: steps}
    for i, iteration in enumerate(trace["iterations"], 1):
        steps[f"the archive after iteration {i}"] = iteration["scores"]
        for name, value in iteration["metrics"].items():
            parts.setdefault(name, {})[f"iteration {i}"] = [value]
    return parts


class _End(BaseException):
    """Ends a replay. No ``except Exception`` of the user's can swallow it."""


class _Intercepted(Calls):
    """Hands each batch to a function of ours in place of the domain's."""

    def __call__(self, solutions: Any, first: int, seeds: Any = None) -> Batch:
        seeds = self.seeds(first, len(solutions)) if seeds is None else seeds
        return self.function(solutions, seeds)


def _leave_out_writers(scheduler: Any) -> None:
    archives = scheduler.result_archive, getattr(scheduler, "archive", None)
    for part in [scheduler, *archives]:
        for layer in layers(part):
            if issubclass(type(layer), Tracked):
                quiet = [c for c in layer.callbacks if not isinstance(c, _WRITERS)]
                layer._tracker.dispatcher = Dispatcher(quiet)


def _steps(
    code: UserCode, key: RunKey, budget: int, answer: Any, jacobian: Any
) -> Iterator[Search]:
    """Runs an algorithm without evaluations, and without the logs of its own."""
    seed_run(key.seed)
    jacobian = code.domain.jacobian and jacobian
    domain = with_fields(code.domain, evaluate=answer, jacobian=jacobian)
    with contextlib.suppress(_End):
        calls = _Intercepted.of(domain, key.seed)
        search = Search(code.algorithms[key.algorithm], domain, key.seed, calls, budget)
        _leave_out_writers(search.scheduler)
        yield search
        while not search.finished:
            if search.step(code.metrics):
                yield search


def _or_none(metric: Callable[[Any], Any], event: Any) -> float | None:
    """A metric may need what only a real evaluation leaves behind."""
    with contextlib.suppress(Exception):
        return float(metric(event))
    return None


def _set_generators(stored: dict[str, Any]) -> None:
    set_global_random_state({n: decode(s) for n, s in stored["generators"].items()})


def iterations(code: UserCode, key: RunKey, trace: dict[str, Any]) -> dict[str, Any]:
    """Replays the first iterations of a run from its stored results."""
    seen: dict[str, Any] = {"batches": [], "iterations": []}

    def results(solutions: Any) -> dict[str, Any]:
        if len(seen["batches"]) == len(trace["batches"]):
            raise _End
        stored = trace["batches"][len(seen["batches"])]
        seen["batches"].append({"solutions": signature(as_batch(solutions))})
        if len(solutions) != stored["solutions"][0] or stored["results"] is None:
            raise _End
        _set_generators(stored)
        return {field: decode(values) for field, values in stored["results"].items()}

    def answer(solutions: Any, seeds: Any) -> Batch:
        fields = results(solutions)
        return Batch(
            solutions, fields.pop("objective", None), fields.pop("measures"), fields
        )

    noted, order = expected_of(trace), code.variables(key.algorithm).string_order()
    code = code._replace(
        metrics={n: partial(_or_none, f) for n, f in code.metrics.items() if n in noted}
    )
    steps = _steps(code, key, trace["budget"], answer, lambda x: results(x)[JACOBIAN])
    error = ""
    try:
        next(steps, None)
        for stored, search in zip(trace["iterations"], steps, strict=False):
            metrics = search.recorder.latest_metrics()
            seen["iterations"].append({"scores": scores_of(search), "metrics": metrics})
            _set_generators(stored)
        if len(seen["batches"]) < len(trace["batches"]):
            next(steps, None)
    except Exception as cause:  # What it did before may show a change.
        error = one_line(cause)
    return {"parts": expected_of(seen), "error": error, "order": order}


def _first_solutions(code: UserCode, key: RunKey, budget: int) -> tuple[Any, Any]:
    """Returns the solutions and seeds of an algorithm's first batch."""
    found = []

    def answer(solutions: Any, seeds: Any) -> Batch:
        found.append((as_batch(solutions), seeds))
        raise _End

    list(_steps(code, key, budget, answer, code.domain.jacobian))
    return found[0]


def _evaluated(calls: Calls, group: list[Probe]) -> Observation:
    parts = [decode(probe["solution"]) for probe in group]
    solutions = (
        [p[0] for p in parts] if type(parts[0]) is list else np.concatenate(parts)
    )
    seeds = [probe["seed"] for probe in group]
    batch = calls(solutions, 0, None if None in seeds else seeds)
    return dict(zip(map(key_of, group), all_values(*batch[1:3]), strict=True))


def probes(
    code: UserCode,
    key: RunKey,
    groups: list[list[Probe]],
    gradient: Probe | None = None,
    seconds: float = math.inf,
) -> dict[str, Any]:
    """Evaluates the first group of probes, and as many more as fit in ``seconds``.

    Without any, it takes the last two solutions of an algorithm's first batch.
    """
    if not groups:
        solutions, seeds = _first_solutions(code, key, FIRST_REPEAT)
        rows = range(len(solutions))[-2:]
        groups = [[probe(solutions, i, int(seeds[i]), []) for i in rows]]
    values: Observation = {}
    done: list[list[Probe]] = []
    with Calls.of(code.domain, key.seed).opened() as calls:
        calls.skip = False  # A simulator that is missing is no change of results.
        seed_run(key.seed)
        began = time.perf_counter()
        for group in groups:
            each = (time.perf_counter() - began) / max(len(values), 1)
            if not done or each * (len(values) + len(group)) < seconds:
                values |= _evaluated(calls, group)
                done.append(group)
    if gradient and code.domain.jacobian:
        gradients = code.domain.jacobian(decode(gradient["solution"]))
        values["the jacobian"] = signature(np.asarray(gradients))
    return {"values": values, "groups": done}


def first_batch(code: UserCode, key: RunKey, budget: int) -> dict[str, Any]:
    """Evaluates a run's first batch twice, with the global generators as they were.

    That repeats a function which draws from them, or looks at its whole batch.
    """
    solutions, seeds = _first_solutions(code, key, budget)
    passes = []
    with Calls.of(code.domain, key.seed).opened() as calls:
        for _ in range(2):
            with globals_restored():
                passes.append(all_values(*calls(solutions.copy(), 0, seeds)[1:3]))
    return {"solutions": signature(solutions), "passes": passes}
