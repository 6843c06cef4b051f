"""A bridge to experiment loggers."""

import inspect
import pickle
import warnings
from contextlib import suppress
from typing import Any

from ribs_eval._stored import Stored
from ribs_eval.tracking._checks import count
from ribs_eval.tracking._event import Event

from ._log_clients import Client, Log, client_for


class MetricsLogger(Stored):
    """A callback that calls ``log(metrics, evaluations)`` with a flat dict of numbers.

    The dict is ``Event.metrics()``, without ``obj_max`` while the archive is empty. No
    number of evaluations is logged twice in a row.

    ``wandb.log`` and ``mlflow.log_metrics`` can be passed as they are. Weights & Biases
    then plots the metrics against evaluations, and its own step is left to your calls.
    A restored run skips the steps that the active run of either already holds.

    A logger holds open files or connections, so a pickle keeps ``log`` only if it is a
    function at the top level of a module. Otherwise the restored callback warns and
    logs nothing until you set its ``log`` attribute.

    Args:
        log: Takes the dict and the number of evaluations so far.
        every: Log every ``every``-th iteration, and when a stopping rule is met.
        prefix: Put before each key, such as ``"qd/"``, to keep them apart from yours.

    Raises:
        TypeError: ``log`` cannot be called.
        ValueError: ``every`` is not a positive whole number.

    Example:
        >>> from ribs.archives import GridArchive
        >>> from ribs_eval import TrackedArchive
        >>> logger = MetricsLogger(lambda metrics, step: print(step, metrics["auc"]))
        >>> grid = GridArchive(solution_dim=1, dims=[4], ranges=[(0, 1)])
        >>> info = TrackedArchive(grid, [logger]).add_single([0.0], 2.5, [0.1])
        1 2.5
    """

    def __init__(self, log: Log, *, every: int = 1, prefix: str = "") -> None:
        if not callable(log):
            raise TypeError(
                f"log must be a function of (metrics, step), but it is a "
                f"{type(log).__name__}. Pass, for example, wandb.log."
            )
        self.log: Log | None = log
        self._every = count("every", every)
        self._prefix = prefix
        self._warned = False
        self._logged = -1  # The evaluations at the latest call of log.
        self._client: Client | None = None
        self._restored = False

    def __call__(self, event: Event) -> None:
        """Logs the event, if it is due."""
        if event.evaluations == event.batch_size > 0:  # The logger serves a new run.
            self._logged, self._restored = -1, False
        if event.iteration % self._every and not event.source.should_stop():
            return
        if self.log is not None:
            self._send(self.log, event)
        elif not self._warned:
            self._warned = True
            warnings.warn(
                "This MetricsLogger was restored without its logger, and logs nothing. "
                "Find it in the restored run's callbacks and set its log attribute.",
                stacklevel=2,
            )

    def _send(self, log: Log, event: Event) -> None:
        if self._client is None or self._client.log != log:
            self._client = client_for(log, self._prefix + "evaluations")
            if self._restored:
                self._logged = max(self._logged, self._client.last_step())
        if event.evaluations > self._logged:
            metrics = event.metrics().items()
            flat = {self._prefix + k: v for k, v in metrics if v is not None}
            self._client.send(flat, event.evaluations)
            self._logged = event.evaluations

    def __getstate__(self) -> dict[str, Any]:
        by_name = None
        if inspect.isfunction(self.log):
            # cloudpickle would copy a script's function, with the writer it uses.
            with suppress(pickle.PicklingError, AttributeError):
                by_name = pickle.dumps(self.log)
        return {
            **super().__getstate__(),
            "log": by_name,
            "_warned": False,
            "_client": None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "log": None, "_restored": True})
        if state["log"] is not None:
            with suppress(ImportError, AttributeError):
                self.log = pickle.loads(state["log"])
