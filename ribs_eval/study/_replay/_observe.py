"""Does again a little of what a stored run did, in this process or in a worker."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ribs_eval._typed_json import decode
from ribs_eval._wrapper import layers
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._evaluation._failures import Failure, one_line
from ribs_eval.study._evaluation._results import Batch
from ribs_eval.study._execution._work import Job, Outcome, seed_run, unpacked
from ribs_eval.study._processes import globals_restored, set_global_random_state
from ribs_eval.study._run._result import scores_of
from ribs_eval.study._run._saved_state import Channel
from ribs_eval.study._run._search import Search, with_fields
from ribs_eval.study._seeds import FIRST_REPEAT
from ribs_eval.study._user_code._ownership import digest
from ribs_eval.study._versions import environment
from ribs_eval.tracking import Checkpoint, CSVLog, MetricsLogger, ProgressBar
from ribs_eval.tracking._dispatch import Dispatcher
from ribs_eval.tracking._tracked import Tracked

from ._trace import Values, all_values, as_batch, probe, signature

# A check has up to three passes: in a worker, in the caller, and a repeat of two. So a
# slow function is called 8 times, and a quick one for a second.
FEW = 3
SECONDS_A_PASS = 0.2
_WRITERS = CSVLog | Checkpoint | MetricsLogger | ProgressBar

Probe = dict[str, Any]
Observation = dict[str, Values]


class Replay(NamedTuple):
    """A call of a function below, as ``function(job, algorithm, seed)``."""

    job: Job | bytes
    algorithm: str
    seed: int
    function: Callable[..., dict[str, Any]]

    def attempt(self, channel: Channel) -> Outcome:
        """Returns what the function saw, and under ``"with"`` the environment."""
        try:
            job = unpacked(self.job)
            with job.variables(self.algorithm).generators_rewound():
                observed = self.function(job, self.algorithm, self.seed)
        except (Exception, SystemExit) as cause:
            return Outcome(error=Failure(cause).text)
        return Outcome(observed=observed | {"with": environment()})


def key_of(probe: Probe) -> str:
    """Returns what a probe is called in an observation."""
    return digest(json.dumps([probe["solution"], probe["seed"]]))


def expected_of(trace: dict[str, Any]) -> dict[str | None, Observation]:
    """Returns what :func:`algorithm` should see of each metric; None is the search."""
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


def _iterations(
    job: Job, name: str, seed: int, budget: int, answer: Any, jacobian: Any
) -> Iterator[Search]:
    """Runs an algorithm without evaluations, and without the logs of its own."""
    seed_run(seed)
    domain = with_fields(
        job.domain, evaluate=answer, jacobian=job.domain.jacobian and jacobian
    )
    with contextlib.suppress(_End):
        calls = _Intercepted.of(domain, seed)
        search = Search(job.algorithms[name], domain, seed, calls, budget)
        _leave_out_writers(search.scheduler)
        yield search
        while not search.finished:
            if search.step(job.metrics):
                yield search


def _or_none(metric: Callable[[Any], Any], event: Any) -> float | None:
    """A metric may need what only a real evaluation leaves behind."""
    with contextlib.suppress(Exception):
        return float(metric(event))
    return None


def _set_generators(stored: dict[str, Any]) -> None:
    set_global_random_state({n: decode(s) for n, s in stored["generators"].items()})


def algorithm(job: Job, name: str, seed: int, trace: dict[str, Any]) -> dict[str, Any]:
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

    noted, order = expected_of(trace), job.variables(name).string_order()
    job = job._replace(
        metrics={n: partial(_or_none, f) for n, f in job.metrics.items() if n in noted}
    )
    steps = _iterations(
        job, name, seed, trace["budget"], answer, lambda x: results(x)["<jacobian>"]
    )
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


def _at_first_batch(job: Job, name: str, seed: int, budget: int, use: Any) -> Any:
    """Returns ``use(solutions, seeds)`` of an algorithm's first batch."""
    found = []

    def answer(solutions: Any, seeds: Any) -> Batch:
        found.append(use(as_batch(solutions), seeds))
        raise _End

    for _ in _iterations(job, name, seed, budget, answer, job.domain.jacobian):
        pass
    return found[0]


@contextlib.contextmanager
def _opened(job: Job, seed: int) -> Iterator[Calls]:
    calls = Calls.of(job.domain, seed)
    with contextlib.ExitStack() as stack:
        with globals_restored():
            calls.open(stack)
        yield calls


def _evaluated(calls: Calls, probes: list[Probe]) -> Observation:
    parts = [decode(probe["solution"]) for probe in probes]
    solutions = (
        [p[0] for p in parts] if type(parts[0]) is list else np.concatenate(parts)
    )
    seeds = [probe["seed"] for probe in probes]
    batch = calls(solutions, 0, None if None in seeds else seeds)
    return dict(zip(map(key_of, probes), all_values(batch), strict=True))


def _last_two(solutions: Any, seeds: Any) -> list[Probe]:
    return [probe(solutions, i, int(seeds[i]), []) for i in range(len(solutions))[-2:]]


def domain(
    job: Job,
    name: str,
    seed: int,
    groups: list[list[Probe]],
    gradient: Probe | None = None,
    *,
    all_groups: bool = True,
) -> dict[str, Any]:
    """Evaluates groups of probes: all, or else the first and what time allows.

    Without any, it takes solutions of an algorithm's first batch.
    """
    groups = groups or [_at_first_batch(job, name, seed, FIRST_REPEAT, _last_two)]
    values: Observation = {}
    done: list[list[Probe]] = []
    with _opened(job, seed) as calls:
        calls.skip = False  # A simulator that is missing is no change of results.
        seed_run(seed)
        began = time.perf_counter()
        for group in groups:
            each = (time.perf_counter() - began) / max(len(values), 1)
            if (
                all_groups
                or not done
                or each * (len(values) + len(group)) < SECONDS_A_PASS
            ):
                values |= _evaluated(calls, group)
                done.append(group)
    if gradient and job.domain.jacobian:
        values["the jacobian"] = signature(
            np.asarray(job.domain.jacobian(decode(gradient["solution"])))
        )
    return {"values": values, "groups": done}


def first_batch(job: Job, name: str, seed: int, budget: int) -> dict[str, Any]:
    """Evaluates a run's first batch twice, with the global generators as they were.

    That repeats a function which draws from them, or looks at its whole batch.
    """

    def twice(solutions: Any, seeds: Any) -> dict[str, Any]:
        seen: dict[str, Any] = {"solutions": signature(solutions), "passes": []}
        with _opened(job, seed) as calls:
            for _ in range(2):
                with globals_restored():
                    seen["passes"].append(all_values(calls(solutions.copy(), 0, seeds)))
        return seen

    return _at_first_batch(job, name, seed, budget, twice)
