"""Records a run's curves, and tells its callbacks and metrics of each iteration."""

import contextlib
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ribs_eval._messages import warn
from ribs_eval._pyribs import has_thresholds, remaps_from_buffer
from ribs_eval._stored import Stored
from ribs_eval._study_format import CURVES, check_metric_name
from ribs_eval._wrapper import layers, unwrap
from ribs_eval.tracking import Event, StopAtBudget
from ribs_eval.tracking._tracked import Tracked

from ._budget import BudgetSpent
from ._iteration import emitters_of

Metrics = Mapping[str, Callable[[Event], float | None]]


def _identity(archive: Any) -> str:
    """Returns what decides which solutions compete, besides size and ranges."""
    names = ["k_neighbors", "novelty_threshold", "local_competition"]
    if has_thresholds(archive):
        names += ["threshold_min", "learning_rate"]
    if remaps_from_buffer(archive):
        names += ["remap_frequency", "buffer_capacity", "lower_bounds", "upper_bounds"]
    parts = [f"{n}={getattr(archive, n)}" for n in names if hasattr(archive, n)]
    if hasattr(archive, "centroids"):
        centroids = np.ascontiguousarray(archive.centroids, dtype=float)
        digest = hashlib.sha256(centroids.tobytes()).hexdigest()[:6]
        parts.insert(0, f"centroids {digest}")
    return " ".join(parts)


class Watched(Tracked):
    """What a study's callbacks see as ``event.source``: the algorithm's scheduler."""

    def _scored_archive(self) -> Any:
        return self._inner.result_archive

    def _layers(self) -> Iterable[Any]:
        return layers(self)


class Recorder(Stored):
    """What a search has recorded.

    Attributes:
        curves: The standard curves and ``wall_seconds``.
        own_curves: By metric, its value at the iterations that have one.
        metric_names: The study's metrics, as against those of the scheduler itself.
        effort: For each iteration, the evaluations before it and the active emitters.
        seconds: The CPU and wall-clock time of the search itself.
        limit: Tells loggers which event is the last.
        overspent: Whether a metric or callback has evaluated beyond the budget.
    """

    def __init__(self, scheduler: Any, budget: int, callbacks: Iterable[Any]) -> None:
        self.limit = StopAtBudget(budget)
        callbacks = list(callbacks)
        if any(hasattr(callback, "should_stop") for callback in callbacks):
            warn("A stopping rule does not end a run, as all get the same budget.")
        self._scheduler = scheduler
        self._watched = Watched(scheduler, [*callbacks, self.limit], 0)
        # Now, as a novelty threshold may decay.
        self.archive_identity = _identity(unwrap(scheduler.result_archive))
        self.emitters = emitters_of(scheduler)
        self.curves: dict[str, list[Any]] = {n: [] for n in [*CURVES, "wall_seconds"]}
        self.own_curves: dict[str, dict[int, float]] = {}
        self.metric_names: list[str] = []
        self.effort: list[tuple[int, np.ndarray]] = []
        self.seconds = np.zeros(2)
        self.overspent = False

    def record(self, before: int, size: int, metrics: Metrics) -> None:
        """Records an iteration of ``size`` evaluations that came after ``before``."""
        self.effort.append((before, np.array(getattr(self._scheduler, "active", True))))
        if not size:
            return
        with np.errstate(over="ignore", invalid="ignore"), self._until_spent():
            self._watched._tracker.record(size)
        event: Any = self._watched._tracker.latest
        if not math.isfinite(event.auc):
            largest = np.abs(event.archive.data("objective")).max()
            raise ValueError(
                f"The QD score AUC overflows, as objectives reach ±{largest:.3g}. "
                "Scale the objective down, or use a smaller penalty."
            )
        for name in CURVES:
            self.curves[name].append(getattr(event, name))
        self.curves["wall_seconds"].append(float(self.seconds[1]))
        self._record_own(event, metrics)

    def latest_metrics(self) -> dict[str, float]:
        """Returns those of the study's metrics that the last iteration has."""
        row = len(self.curves["evaluations"]) - 1
        curves = {name: self.own_curves.get(name, {}) for name in self.metric_names}
        return {name: curve[row] for name, curve in curves.items() if row in curve}

    @contextlib.contextmanager
    def _until_spent(self) -> Iterator[None]:
        """Skips a metric or callback that evaluates beyond the budget."""
        try:
            yield
        except BudgetSpent:
            self.overspent = True

    def _record_own(self, event: Event, metrics: Metrics) -> None:
        self.metric_names = list(metrics)
        row = len(self.curves["evaluations"]) - 1
        own = getattr(self._scheduler, "metrics", None)
        values: dict[str, Any] = {}
        with self._until_spent():
            values.update(own() if callable(own) else {})
        for name, function in metrics.items():
            values[name] = None
            with self._until_spent():
                values[name] = function(event)
        for name, value in values.items():
            if name not in self.own_curves:
                self.own_curves[check_metric_name(name)] = {}
            try:
                if value is not None:
                    self.own_curves[name][row] = float(value)
            except (TypeError, ValueError):
                raise ValueError(
                    f"The metric {name!r} must be a number or None, not {value!r:.80}."
                ) from None
