"""Lets an algorithm that knows nothing of failures go on past them.

A pyribs scheduler must be told a finite result for every solution that it gave. So a
failed row gets the worst objective, and during the iteration each archive of the
algorithm leaves such rows out of what it is given.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from ribs.archives import ArchiveBase
from ribs.schedulers import BayesianOptimizationScheduler

from ribs_eval._pyribs import has_cells
from ribs_eval._wrapper import layers, unwrap
from ribs_eval.selection._portfolio._scheduler import PortfolioScheduler
from ribs_eval.study._evaluation._results import Batch, failed_rows, successes
from ribs_eval.tracking import TrackedArchive

from ._budget import CountedEvaluate
from ._extra_fields import solution_keys

WORST = -1e30
# Below this, an objective is WORST after an algorithm has scaled or averaged it.
_FAILED_BELOW = -1e24
# The add_info of no solutions, with whatever one of pyribs' rankers may read.
_NO_ROWS = {"status": np.empty(0, np.int32)} | dict.fromkeys(
    ["value", "novelty", "local_competition", "density"], np.empty(0)
)


@contextlib.contextmanager
def failures_filtered(scheduler: Any, evaluate: CountedEvaluate) -> Iterator[None]:
    """Filters one iteration's failures, unless the scheduler deals with them itself."""
    if evaluate.calls.skip:
        _tell_to_skip(unwrap(scheduler))
    with contextlib.ExitStack() as stack:
        if evaluate.calls.skip and getattr(scheduler, "on_failure", None) != "skip":
            failures = _FailureFilter(scheduler)
            failures.apply(stack)
            evaluate.stand_ins = failures.stand_ins
            stack.callback(setattr, evaluate, "stand_ins", None)
        yield


def _tell_to_skip(scheduler: Any) -> None:
    """A portfolio's means and models could not bear a stand-in for a failure."""
    if isinstance(scheduler, PortfolioScheduler):
        archives = [*layers(scheduler.archive), *layers(scheduler.result_archive)]
        # A tracked one would not count the rows that the portfolio holds back.
        if not any(issubclass(type(each), TrackedArchive) for each in archives):
            scheduler._portfolio.skips_failures = True


def _archives(scheduler: Any) -> list[Any]:
    """Returns the archives that an algorithm holds, itself or in its schedulers."""
    held = [scheduler, *getattr(unwrap(scheduler), "__dict__", {}).values()]
    held += [item for items in held if type(items) in (list, tuple) for item in items]
    named = [getattr(h, n, None) for h in held for n in ["archive", "result_archive"]]
    archives = [scheduler.result_archive, getattr(scheduler, "archive", None)]
    archives += [a for a in held + named if isinstance(a, ArchiveBase)]
    return [archive for archive in archives if hasattr(archive, "add")]


class _Replacement:
    """Takes the place of one object's method. A copy of the object has its own."""

    def __init__(self, owner: Any, name: str, function: Callable[..., Any]) -> None:
        self._place = owner, name
        self._call = partial(function, getattr(owner, name))

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._call(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, self._place


@contextlib.contextmanager
def _replaced(owner: Any, name: str, function: Callable[..., Any]) -> Iterator[None]:
    own = vars(owner).get(name)
    vars(owner)[name] = _Replacement(owner, name, function)
    try:
        yield
    finally:
        del vars(owner)[name]
        if own is not None:
            vars(owner)[name] = own


class _FailureFilter:
    """Keeps the failed rows of one iteration out of an algorithm's archives."""

    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._failed: dict[Any, Any] = {}
        self._succeeded: set[Any] = set()

    def stand_ins(self, batch: Batch) -> Batch:
        """Returns a batch with finite values in place of those of its failed rows."""
        failed = failed_rows(batch)
        solutions = np.asarray(batch.solutions)
        self._succeeded.update(solution_keys(solutions[~failed]))
        if not failed.any():
            return batch
        lost = solutions[failed]
        self._failed.update(zip(solution_keys(lost), lost, strict=True))
        archive = self._scheduler.result_archive
        if hasattr(archive, "categories"):
            measures = batch.measures.astype(object)
            measures[failed] = [values[0] for values in archive.categories]
        else:
            measures = np.where(failed[:, None], 0, batch.measures)
        if batch.objective is None:
            return batch._replace(measures=measures)
        # A Gaussian process could learn nothing else beside so large a number.
        models = isinstance(self._scheduler, BayesianOptimizationScheduler)
        worst = archive.qd_score_offset if models else WORST
        objective = np.where(failed, worst, batch.objective)
        return batch._replace(objective=objective, measures=measures)

    def apply(self, stack: contextlib.ExitStack) -> None:
        """Has the archives leave out failed rows, as if they had rejected them."""
        held = {id(x): x for a in _archives(self._scheduler) for x in layers(a)}
        for archive in held.values():
            methods: dict[str, Any] = {}
            if hasattr(archive, "sample_elites"):
                methods["sample_elites"] = partial(self._sample_elites, archive)
            if archive is unwrap(archive):
                methods["add"] = self._add
                # The add_single of an archive without cells calls add.
                if has_cells(archive) and hasattr(archive, "add_single"):
                    methods["add_single"] = partial(self._add_single, archive)
            for name, method in methods.items():
                stack.enter_context(_replaced(archive, name, method))

    def _has_failed(self, solution: Any, objective: Any) -> np.ndarray:
        failed = np.zeros(len(solution), dtype=bool)
        if objective is not None:
            failed |= np.asarray(objective, dtype=float) < _FAILED_BELOW
        if self._failed and len(solution):
            keys = solution_keys(solution)
            failed |= [k in self._failed and k not in self._succeeded for k in keys]
        return failed

    def _add(
        self, add: Any, solution: Any, objective: Any, measures: Any, **fields: Any
    ) -> Any:
        failed = self._has_failed(solution, objective)
        if len(failed) and failed.all():  # Not every archive takes an empty batch.
            return _with_rejections(_NO_ROWS, failed)
        kept = successes(Batch(solution, objective, measures, fields), failed)
        info = add(*kept[:3], **kept.fields)
        return _with_rejections(info or {}, failed) if failed.any() else info

    def _add_single(
        self,
        archive: Any,
        add: Any,
        solution: Any,
        objective: Any,
        measures: Any,
        **fields: Any,
    ) -> Any:
        shape = np.array(archive.solution_dim, dtype=int, ndmin=1)
        row = np.empty((1, *shape), archive.dtypes["solution"])
        row[0] = solution
        objectives = None if objective is None else [objective]
        if not self._has_failed(row, objectives)[0]:
            return add(solution, objective, measures, **fields)
        return {"status": np.int32(0), "value": WORST}

    def _sample_elites(self, archive: Any, sample: Any, n: int, **options: Any) -> Any:
        if not (self._failed and archive.empty):
            return sample(n, **options)
        # An evolution strategy restarts from an elite. With none, it wanders on.
        tried = list(self._failed.values())
        return {"solution": np.array([tried[i % len(tried)] for i in range(n)])}


def _with_rejections(info: dict[str, Any], failed: np.ndarray) -> dict[str, Any]:
    """Returns ``add_info`` with rows for the failures, which each ranker puts last."""
    whole = {}
    for name, values in info.items():
        values = np.asarray(values)
        worst = {"status": 0, "density": -WORST}.get(name, WORST)
        whole[name] = np.zeros((len(failed), *values.shape[1:]), values.dtype)
        whole[name][~failed] = values
        if values.dtype.kind == "f":
            whole[name][failed] = worst
    return whole
