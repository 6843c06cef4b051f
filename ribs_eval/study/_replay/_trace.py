"""What a run notes so that a later call can tell whether its code has changed.

A *probe* is an evaluated solution with its seed and result. The *trace* of a run is
some probes, and the batches and scores of its first iterations.
"""

import contextlib
import copy
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ribs_eval._stored import Stored
from ribs_eval._typed_json import NotStorable, encode
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._evaluation._results import Batch, or_zeros
from ribs_eval.study._processes import global_random_state
from ribs_eval.study._run._clock import clock
from ribs_eval.study._seeds import FIRST_REPEAT
from ribs_eval.study._user_code._ownership import digest

_PROBES = 12
# Probes are chosen each time the evaluations have grown by this factor.
_GROWTH = 1.25
# The trace ends at the first of these limits, but not before its second batch.
_MOST_ITERATIONS = 30
_MOST_BATCHES = 200
_MOST_EVALUATIONS = 2_000
_MOST_ALGORITHM_SECONDS = 2.0
# Characters of JSON: for one array of results, and for all.
_LARGE_RESULT = 150_000
_LARGE_TRACE = 300_000
# Among the results of a batch, where no extra field has such a name.
JACOBIAN = "<jacobian>"

Values = list[Any]


def as_batch(solutions: Any) -> Any:
    """Returns solutions as an array, unless they are a list, whose items may be any."""
    return solutions if type(solutions) is list else np.asarray(solutions)


def signature(values: Any) -> Values:
    """Returns a few numbers that an edit of an array changes, and rounding hardly."""
    array = values if isinstance(values, np.ndarray) else np.fromiter(values, object)
    if array.dtype.kind not in "fiub":
        with contextlib.suppress(NotStorable):
            return [len(array), digest(json.dumps(encode(array)))]
        return [len(array)]
    flat = np.nan_to_num(array.astype(float), posinf=0, neginf=0).ravel()
    weights = 2 + np.cos(np.arange(len(flat)))
    with np.errstate(over="ignore", invalid="ignore"):
        return [len(array), float(weights @ flat), float(weights @ np.abs(flat))]


def values_of(objective: Any, measures: Any) -> Values:
    """Returns one solution's objective and measures, as numbers or else as text."""
    values: Values = []
    for value in [0 if objective is None else objective, *measures]:
        try:
            values.append(float(value))
        except (TypeError, ValueError):
            values.append(str(value))
    return values


def all_values(objective: Any, measures: Any) -> list[Values]:
    """Returns :func:`values_of` each solution of a batch."""
    return list(map(values_of, or_zeros(objective, measures), measures))


def _spread(objective: Any, measures: Any) -> list[int]:
    """Returns the best row, and then each time the one farthest from those before."""
    try:
        points = np.column_stack([objective, measures]).astype(float)
    except (TypeError, ValueError):  # Categories.
        return [*range(0, len(measures), len(measures) // _PROBES + 1)]
    rows = np.flatnonzero((np.abs(points) < 1e150).all(axis=1))
    if not len(rows):
        return []
    chosen = [int(np.argmax(points[rows, 0]))]
    points = points[rows, 1:] / (np.ptp(points[rows, 1:], axis=0) + 1e-150)
    distances = np.full(len(rows), np.inf)
    while len(chosen) < min(_PROBES, len(rows)):
        latest = np.abs(points - points[chosen[-1]]).sum(axis=1)
        distances = np.minimum(distances, latest)
        distances[chosen[-1]] = -1
        chosen.append(int(np.argmax(distances)))
    return rows[chosen].tolist()


def probe(solutions: Any, row: int, seed: int | None, values: Values) -> dict[str, Any]:
    """Returns a probe. Its solution is a batch of one, which keeps dtype and shape."""
    return {
        "solution": encode(solutions[row : row + 1]),
        "seed": seed,
        "values": values,
    }


def probes_of(batch: Batch, seeds: Any) -> list[dict[str, Any]]:
    """Returns probes that are spread over a batch."""
    objective = or_zeros(batch.objective, batch.measures)
    return [
        probe(batch.solutions, i, seeds[i], values_of(objective[i], batch.measures[i]))
        for i in _spread(objective, batch.measures)
    ]


def _stored(values: Any) -> Any:
    """Returns results as JSON; None if they are too large or cannot be stored."""
    if hasattr(values, "__array__"):
        values = np.asarray(values)
    with contextlib.suppress(NotStorable):
        if len(json.dumps(encoded := encode(values))) <= _LARGE_RESULT:
            return encoded
    return None


class Trace(Stored):
    """Collects a run's trace, as JSON.

    Attributes:
        data: ``probes``; ``gradient``, a probe of the jacobian; ``batches``, each with
            a signature of its solutions and its results; ``iterations``, each with its
            scores and metrics; and what else a replay needs.
        is_open: Whether batches and iterations are still noted.
        exact: Whether to refuse solutions that no result can hold.
        next_probes: The evaluation from which on probes are chosen again.
    """

    def __init__(self, *, is_open: bool, exact: bool) -> None:
        self.data: dict[str, Any] = {"probes": [], "batches": [], "iterations": []}
        self.is_open = is_open
        self.exact = exact
        self.next_probes = 0
        self._size = 0
        self._seconds = 0.0
        self._generators: dict[str, Any] = {}

    def _changed_generators(self) -> dict[str, Any]:
        """A replay skips evaluations and callbacks, which may draw from these."""
        states = {name: encode(s) for name, s in global_random_state().items()}
        hashes = {name: digest(json.dumps(state)) for name, state in states.items()}
        before, self._generators = self._generators or hashes, hashes
        return {n: s for n, s in states.items() if before.get(n) != hashes[n]}

    def begin(self) -> None:
        """Starts the algorithm's clock, as a run starts or goes on."""
        self._since = clock()[1]
        if not self._generators:
            self._changed_generators()

    def _append(self, kind: str, entry: dict[str, Any]) -> None:
        entry["generators"] = self._changed_generators()
        self.data[kind].append(entry)
        self._size += len(json.dumps(entry))
        self._since = clock()[1]

    @contextlib.contextmanager
    def batch(self, solutions: Any) -> Iterator[dict[str, Any]]:
        """Notes a call. Its results go into the dict that this yields."""
        if not self.is_open:
            yield {}
            return
        start = clock()[1]
        self._seconds += start - self._since
        results: dict[str, Any] = {}
        entry: dict[str, Any] = {"solutions": signature(solutions)}
        yield results
        entry["seconds"] = clock()[1] - start
        stored = {name: _stored(values) for name, values in results.items()}
        entry["results"] = {n: v for n, v in stored.items() if v is not None}
        self._append("batches", entry)
        needed = {n for n in ["measures", JACOBIAN] if n in results}
        if needed - {*entry["results"]}:
            entry["results"] = None
            self.is_open = False
        elif len(self.data["batches"]) >= _MOST_BATCHES or self._is_costly():
            self.is_open = False

    def _is_costly(self) -> bool:
        costly = self._seconds > _MOST_ALGORITHM_SECONDS or self._size > _LARGE_TRACE
        return costly and len(self.data["batches"]) >= 2

    def iteration(self, spent: int, scores: Values, metrics: dict[str, float]) -> None:
        """Notes the end of an iteration."""
        self._seconds += clock()[1] - self._since
        self._append("iterations", {"scores": scores, "metrics": metrics})
        count = len(self.data["iterations"])
        enough = count >= _MOST_ITERATIONS or (count > 1 and spent >= _MOST_EVALUATIONS)
        self.is_open = not (enough or self._is_costly())

    def add_probes(self, probes: list[dict[str, Any]]) -> None:
        """Keeps those of the old and new probes that are farthest apart."""
        probes = [*self.data["probes"], *probes]
        values = [probe["values"] for probe in probes]
        rows = _spread([v[0] for v in values], [v[1:] for v in values])
        self.data["probes"] = [probes[row] for row in rows]


class TracedCalls(Calls):
    """The domain's function, which notes a trace. It is saved without the function."""

    trace: Trace
    _pending: tuple[Any, int, Any] | None = None

    def __call__(self, solutions: Any, first: int, seeds: Any = None) -> Batch:
        """Evaluates solutions as the evaluations from number ``first`` on."""
        trace = self.trace
        if first >= FIRST_REPEAT or (not trace.is_open and first < trace.next_probes):
            return super().__call__(solutions, first, seeds)
        # A copy, as the function may change its argument.
        given = copy.deepcopy(as_batch(solutions))
        if trace.exact and not trace.next_probes:
            _refuse_unless_storable(given)
        used = self.seeds(first, len(given)) if seeds is None else list(map(int, seeds))
        self._pending = given, first, used
        with trace.batch(given) as noted:
            batch = super().__call__(solutions, first, seeds)
            noted |= {"objective": batch.objective, "measures": batch.measures}
            noted |= batch.fields
        if first >= trace.next_probes:
            trace.next_probes = int(_GROWTH * first) + 1
            # Malformed results are for the archive to refuse.
            with contextlib.suppress(TypeError, ValueError):
                trace.add_probes(probes_of(batch._replace(solutions=given), used))
        self._pending = None
        return batch

    def noted(self) -> dict[str, Any]:
        """Returns the trace. Within the first batch, the journal gives its probes."""
        if self.trace.data["probes"] or not (self._pending and self.journal):
            return self.trace.data
        solutions, first, seeds = self._pending
        probes = []
        for i in range(min(len(solutions), _PROBES)):
            with contextlib.suppress(KeyError, TypeError, ValueError):
                values = values_of(*self.journal[first + i][1][:2])
                probes.append(probe(solutions, i, seeds[i], values))
        return self.trace.data | {"probes": probes}

    def __getstate__(self) -> dict[str, Any]:
        reopened = ["function", "journal", "after_solution", "_opened", "_pending"]
        return super().__getstate__() | dict.fromkeys(reopened)


class TracedJacobian(Stored):
    """A domain's jacobian, whose first results go into the trace."""

    def __init__(self, jacobian: Callable[..., Any], trace: Trace) -> None:
        self._jacobian = jacobian
        self._trace = trace

    def __call__(self, solutions: Any) -> Any:
        """Returns the gradients."""
        if not self._trace.is_open:
            return self._jacobian(solutions)
        with self._trace.batch(solutions) as noted:
            noted[JACOBIAN] = gradients = self._jacobian(solutions)
        # The latest, as the first may be the origin, where many gradients vanish.
        values = signature(np.asarray(gradients)[-1:])
        self._trace.data["gradient"] = probe(
            solutions, len(solutions) - 1, None, values
        )
        return gradients


def _refuse_unless_storable(solutions: Any) -> None:
    try:
        encode(solutions)
    except NotStorable as error:
        raise ValueError(
            f"A solution holds {error}, which a result cannot store. Make it a "
            "dataclass, or give its class a method to_plain() that returns numbers, "
            "text, lists, tuples and dicts, and a class method from_plain(value). Or "
            "pass keep_solutions=False, without reevaluations."
        ) from None
