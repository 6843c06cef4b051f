"""Runs algorithms × domains × seeds into a folder.

A call checks its arguments, and ``_preparation`` compares it with the ``_folder``, by a
``_replay`` of stored runs. ``_execution`` hands what is left to workers. Each ``_run``
searches, calling the domain through ``_evaluation``, and ends with any ``_correction``.
"""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import joblib

from ribs_eval._study_format import RUNS, RunKey

from . import _arguments as arguments
from ._bundled._algorithms import Algorithm
from ._call import Call, RunOptions
from ._domain import Domain
from ._evaluation._evaluator import Evaluator
from ._evaluation._executors import is_borrowed
from ._execution._progress import progress_bar
from ._execution._runner import run_tasks
from ._execution._workers import LocalProcesses, ThisProcess, Workers
from ._numbers import seconds, whole
from ._preparation import prepare
from ._replay._definition import Definition
from ._run._recorder import Metrics
from ._user_code._code import UserCode
from ._user_code._pickling import warn_of_twins


class FailedRuns(RuntimeError):
    """Some runs failed. All the others have finished and are stored.

    Attributes:
        errors: The traceback of each failed ``(domain, algorithm, seed)``.
    """

    __module__ = "ribs_eval.study"  # What pickles and tracebacks call it.

    def __init__(
        self, message: str, errors: Mapping[RunKey, str] | None = None
    ) -> None:
        super().__init__(message)
        self.errors = dict(errors or {})


def _executors(domains: Mapping[str, Domain]) -> list[Any]:
    functions = [domain.evaluate for domain in domains.values()]
    return [f.executor for f in functions if isinstance(f, Evaluator) and f.executor]


def _jobs(jobs: Any, dask: Any, executors: list[Any]) -> int:
    """Returns how many runs take place on this machine at a time."""
    if jobs is not None and dask is not None:
        raise ValueError("jobs counts local processes; leave it out with dask.")
    if jobs is not None:
        jobs = whole("jobs", jobs, 1)
    if any(map(is_borrowed, executors)) and (jobs not in (None, 1) or dask is not None):
        raise ValueError(
            "An open executor serves only this process. Leave out jobs and dask, or "
            "give the Evaluator a function that returns an executor."
        )
    # An executor of unknown size may well fill the machine.
    sizes = [e if isinstance(e, int) else joblib.cpu_count() for e in executors]
    return jobs or max(1, joblib.cpu_count() // max(sizes, default=1))


def _workers(
    jobs: Any, dask: Any, timeout: float | None, executors: list[Any]
) -> Workers:
    jobs = _jobs(jobs, dask, executors)
    if dask is not None:
        from ._execution._dask import DaskWorkers

        return DaskWorkers(dask, timeout)
    # Only another process can be ended at any moment.
    killable = timeout is not None and not any(map(is_borrowed, executors))
    return (
        LocalProcesses(jobs, timeout) if jobs > 1 or killable else ThisProcess(timeout)
    )


def run_study(
    folder: str | os.PathLike[str],
    domains: Iterable[str] | Mapping[str, Domain | str],
    algorithms: Iterable[str | Algorithm] | Mapping[str, Algorithm | str],
    *,
    seeds: int | Iterable[int],
    evaluations: int | Mapping[str, int],
    reevaluations: int = 0,
    corrected_points: int = 0,
    corrected_by: str = "mean",
    metrics: Metrics | None = None,
    callbacks: Callable[[str, str, int], Iterable[Any]] | None = None,
    keep_solutions: bool = True,
    checkpoint_seconds: float | None = 60,
    timeout: float | None = None,
    on_change: str | Mapping[str, str] = "error",
    jobs: int | None = None,
    dask: Any = None,
    shard: tuple[int, int] | None = None,
    progress: bool = True,
) -> int:
    """Runs each algorithm on each domain with each seed, unless the folder has it.

    A run's saved state is a pickle, which can run code: resume only folders that you
    trust. Reading results never loads it.

    Args:
        folder: Where results are kept. It is created if need be.
        domains: Names of bundled domains, or a dict from names to :class:`Domain`.
        algorithms: Names of bundled algorithms and functions, or a dict from names to
            either. A function takes ``(domain, seed)`` and returns a scheduler, or an
            object with ``result_archive`` and ``step(evaluate)``.
        seeds: The seeds, or ``n`` for 0 to ``n - 1``. Every algorithm gets the same.
        evaluations: The exact budget of each run, gradient evaluations included, or a
            dict with one for each domain. A larger one continues the stored runs.
        reevaluations: How often to evaluate each final elite again, outside the
            budget, for corrected scores. Finished runs get them without a new search.
        corrected_points: At how many equally spaced points of the budget to correct
            the archive, for corrected curves and ``corrected_auc``. A run holds the
            solutions of all these points. With a larger budget, each point that is
            past takes the next archive that the run had kept.
        corrected_by: Whether an elite counts by the ``"mean"`` of its repeats, or by
            the ``"median"`` of the objective and of each measure.
        metrics: Functions of an ``Event`` by name, stored as curves. One that returns
            None skips that iteration.
        callbacks: Called as ``callbacks(domain, algorithm, seed)`` with a run's names,
            to return that run's callbacks.
        keep_solutions: Whether results hold the elites' solutions, and finished runs
            keep their saved state.
        checkpoint_seconds: How much work a kill may lose. None saves no state.
        timeout: Seconds after which a run is stopped and counts as failed.
        on_change: For a name that has runs and now means something else: ``"error"``,
            ``"redo"`` them, or ``"keep"`` them unchecked. A dict chooses by name.
            The check spends up to 8 evaluations a domain, or a second's worth.
        jobs: Number of worker processes; by default as many as fill the cores. With 1
            and no ``timeout``, runs take place in this process, on your own objects.
        dask: The address of a Dask scheduler, or a ``Client``, to run there instead.
        shard: ``(i, n)`` does only the ``i``-th of ``n`` parts, counting from 0.
        progress: Whether to show a progress bar on standard error.

    Returns:
        The number of runs that this call carried out, continued or reevaluated.

    Raises:
        ValueError: An argument is wrong or conflicts with the results in the folder,
            or the workers' copy of a domain gives other results than the original.
        OSError: A result cannot be stored, or the Dask scheduler cannot be reached.
        FailedRuns: Some runs failed. Calling again tries only those.

    Example:
        >>> import tempfile
        >>> from ribs_eval.study import sphere
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for seeds in [2, 3]:
        ...         run_study(folder, {"small": sphere(10)}, ["map_elites"],
        ...                   seeds=seeds, evaluations=2000, jobs=1, progress=False)
        2
        1
    """
    domains = arguments.domains(domains)
    algorithms = arguments.algorithms(algorithms)
    seeds = arguments.seeds(seeds)
    budgets = arguments.budgets(evaluations, domains)
    metrics, callbacks = arguments.observers(metrics, callbacks)
    policy = arguments.on_change(on_change, [*domains, *algorithms, *metrics])
    index, count = arguments.shard(shard)
    options = RunOptions(
        *arguments.correction(reevaluations, corrected_points, corrected_by, domains),
        bool(keep_solutions),
        seconds("checkpoint_seconds", checkpoint_seconds, zero=True),
    )
    timeout = seconds("timeout", timeout, zero=False)
    warn_of_twins(algorithms)
    named: dict[str, Mapping[str, Any]] = {
        "domains": domains,
        "algorithms": algorithms,
        "metrics": metrics,
    }
    definitions = {
        kind: {name: Definition(item) for name, item in items.items()}
        for kind, items in named.items()
    }
    # Dealing out sorted runs gives each shard its share of the slow algorithms.
    grid = sorted(itertools.product(domains, algorithms, seeds))
    keys = [RunKey(*key) for key in grid[index::count]]
    folder = Path(folder).expanduser()
    call = Call(folder, definitions, seeds, keys, budgets, policy, options)
    code = {n: UserCode(d, algorithms, metrics, callbacks) for n, d in domains.items()}

    done, errors = 0, {}
    with contextlib.closing(
        _workers(jobs, dask, timeout, _executors(domains))
    ) as workers:
        store, tasks = prepare(call, code, workers)
        visible = progress and bool(tasks)
        with progress_bar(
            len(keys) - len(tasks), len(keys), visible=visible
        ) as advance:
            for key, outcome in run_tasks(tasks, store, workers):
                done += outcome is not None
                if outcome is not None and outcome.error:
                    errors[key] = outcome.error
                advance(key, errors.get(key))
    if errors:
        lines = [f"{key}: {errors[key].splitlines()[0]}" for key in errors]
        head = f"{len(errors)} of {len(keys)} runs failed; see {folder / RUNS}."
        raise FailedRuns("\n".join([head, *sorted(lines)]), errors)
    return done
