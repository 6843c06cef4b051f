"""Corrected scores for a loop of the user's own: once, or as a callback."""

from typing import Any

import numpy as np

from ribs_eval._pyribs import has_numeric_measures, remaps_from_buffer
from ribs_eval._stored import Stored
from ribs_eval._study_format import Arrays, repeat_statistics
from ribs_eval._wrapper import unwrap
from ribs_eval.study._domain import Domain
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._numbers import whole
from ribs_eval.study._processes import globals_restored
from ribs_eval.tracking import Event, qd_score_auc

from ._points import elite_keys
from ._repeats import DEFAULT_BATCH, NO_MEAN, Repeats, checked_average
from ._scores import corrected_figures, emptied, noise_figures


class CorrectedScore(Stored):
    """A callback that records the corrected score, as ``corrected_points`` does.

    At each point it evaluates the elites that have arrived since the last one. These
    evaluations count in no event, and leave ``np.random`` and ``random`` as they were.

    Args:
        evaluate: As for :func:`reevaluate`, like the options not named here.
        reevaluations: How often to evaluate each elite.
        every: A point is the first event at or after each multiple of so many
            evaluations. Choose a divisor of the budget, so that its end is one.
        batch_size: Solutions for each call of the function; by default as many as in
            the event. Only the last call of a point has fewer.

    Attributes:
        extra_evaluations: The evaluations that it has made.
        failures: How many of them failed, on a domain with ``on_failure="skip"``.

    Example:
        >>> from ribs_eval import TrackedScheduler
        >>> from ribs_eval.study import map_elites, sphere
        >>> domain = sphere(4, (5, 5))
        >>> corrected = CorrectedScore(domain, 8, every=100)
        >>> search = map_elites(domain, seed=0, batch_size=50)
        >>> scheduler = TrackedScheduler(search, [corrected])
        >>> for _ in range(6):
        ...     scheduler.tell(*domain.evaluate(scheduler.ask()))
        >>> corrected.history()["evaluations"].tolist()
        [100, 200, 300]
    """

    def __init__(
        self,
        evaluate: Any,
        reevaluations: int,
        *,
        every: int,
        seed: int = 0,
        stochastic: bool = True,
        corrected_by: str = "mean",
        batch_size: int | None = None,
    ) -> None:
        self._evaluate = evaluate
        self._stochastic = stochastic
        self._seed = whole("seed", seed, 0)
        self._reevaluations = whole("reevaluations", reevaluations, 1)
        self._every = whole("every", every, 1)
        self._average = checked_average("corrected_by", corrected_by)
        self._batch_size = None
        if batch_size is not None:
            self._batch_size = whole("batch_size", batch_size, 1)
        self.extra_evaluations = self.failures = 0
        self._points: list[dict[str, Any]] = []
        # What the repeats of the last point's elites gave, and the row of each.
        self._repeated: Arrays = {}
        self._row_of: dict[Any, int] = {}

    def __call__(self, event: Event) -> None:
        """Records a point, if one is due."""
        if self._points and event.evaluations <= self._points[-1]["evaluations"]:
            if event.batch_size:
                raise ValueError(
                    "This CorrectedScore has recorded another run. Give each its own."
                )
            return
        last = self._points[-1]["evaluations"] if self._points else 0
        if event.evaluations // self._every > last // self._every:
            figures, _ = self._correct(event.archive, event.batch_size)
            claimed = {"evaluations": event.evaluations, "qd_score": event.qd_score}
            self._points.append(claimed | figures)

    @property
    def auc(self) -> float:
        """The sum over points of corrected QD score × evaluations since the last."""
        sizes = np.diff([0, *(point["evaluations"] for point in self._points)])
        scores = [point["corrected_qd_score"] for point in self._points]
        return float(qd_score_auc(scores, sizes)) if scores else 0.0

    def history(self) -> Any:
        """Returns a DataFrame with a row for each point.

        Its columns are ``evaluations``, the archive's own ``qd_score``, and the figures
        that :func:`reevaluate` returns.
        """
        import pandas as pd

        first = ["evaluations", "qd_score", "corrected_qd_score"]
        return pd.DataFrame(self._points, columns=None if self._points else first)

    def _correct(self, archive: Any, batch_size: int) -> tuple[dict[str, Any], Any]:
        """Returns an archive's figures, and the corrected archive."""
        archive = unwrap(archive)
        if not has_numeric_measures(archive):
            raise ValueError(NO_MEAN)
        if remaps_from_buffer(archive):
            raise ValueError(
                f"An emptied {type(archive).__name__} would take its old solutions "
                "back. Add its elites to a GridArchive, and reevaluate that."
            )
        elites, empty = archive.data(), emptied(archive)
        keys = elite_keys(elites["solution"])
        rows = np.array([self._row_of.get(key, -1) for key in keys], dtype=int)
        new = rows < 0
        repeated = self._repeat(
            elites["solution"][new], archive.measure_dim, batch_size
        )
        rows[new] = len(self._row_of) + np.arange(new.sum())
        self._repeated = {
            name: np.concatenate([self._repeated.get(name, values[:0]), values])[rows]
            for name, values in repeated.items()
        }
        self._row_of = {key: i for i, key in enumerate(keys)}
        figures = {
            **corrected_figures(empty, elites, self._repeated),
            **noise_figures(empty, elites["measures"], self._repeated),
            "reevaluations": self._reevaluations,
            "extra_evaluations": self.extra_evaluations,
            "failed_reevaluations": self.failures,
        }
        return figures, empty

    def _repeat(self, solutions: Any, measure_dim: int, batch_size: int) -> Arrays:
        if isinstance(self._evaluate, Domain):
            calls = Calls.of(self._evaluate, self._seed)
        else:
            calls = Calls(self._evaluate, self._stochastic, self._seed)
        repeats = Repeats(
            solutions,
            measure_dim,
            self._reevaluations,
            self._average,
            self.extra_evaluations,
        )
        with calls.opened(), globals_restored():
            while not repeats.finished:
                repeats.step(calls, self._batch_size or batch_size)
        self.extra_evaluations += repeats.done
        self.failures += repeats.failures
        return repeats.arrays()


def reevaluate(
    archive: Any,
    evaluate: Any,
    reevaluations: int,
    *,
    seed: int = 0,
    stochastic: bool = True,
    corrected_by: str = "mean",
    batch_size: int = DEFAULT_BATCH,
) -> dict[str, Any]:
    """Returns an archive's corrected scores, as a study would. It is left unchanged.

    Each elite is evaluated again several times, and goes into an empty copy of the
    archive by its mean objective and mean measures.

    Args:
        archive: A pyribs archive, or a wrapper of one.
        evaluate: A :class:`Domain`, or a function such as its ``evaluate``.
        reevaluations: How often to evaluate each elite.
        seed: Decides the seeds. None is one that a study's search uses with this seed.
        stochastic: Whether a function takes seeds as its second argument.
        corrected_by: ``"mean"``, or ``"median"`` to take that of the objective and of
            each measure instead.
        batch_size: Solutions for each call of the function. Only the last has fewer.

    Returns:
        A dict with ``corrected_qd_score``, ``corrected_coverage`` and the other
        columns that ``reevaluations=`` adds to a study. ``archive`` is the corrected
        archive. ``elites`` is the given archive's ``data()``, with ``mean_objective``,
        ``mean_measures``, ``objective_std``, ``measures_std`` and any medians.

    Raises:
        ValueError: The measures are categories, the archive moves its boundaries, or
            an evaluation is not finite and the domain does not skip failures.

    Example:
        >>> def evaluate(x, seeds):
        ...     return [np.random.default_rng(s).normal(5, 1) for s in seeds], x
        >>> domain = Domain(evaluate, solution_dim=1, ranges=[(0, 1)], dims=[1])
        >>> archive = domain.archive()
        >>> lucky = archive.add_single([0.5], 9.0, [0.5])
        >>> round(reevaluate(archive, evaluate, 100)["corrected_qd_score"])
        5
    """
    once = CorrectedScore(
        evaluate,
        reevaluations,
        every=1,
        seed=seed,
        stochastic=stochastic,
        corrected_by=corrected_by,
        batch_size=batch_size,
    )
    figures, corrected = once._correct(archive, DEFAULT_BATCH)
    elites = unwrap(archive).data() | repeat_statistics(reevaluations, once._repeated)
    return figures | {"archive": corrected, "elites": elites}
