"""Runs algorithms × domains × seeds into a folder."""

import contextlib
import itertools
import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from rich import progress as bars
from rich.console import Console

from ribs_eval._study_format import RUNS, RunKey

from ._algorithms import ALGORITHMS, Algorithm
from ._definition import describe
from ._domain import Domain
from ._domains import DOMAINS
from ._runner import run_tasks
from ._store import Store
from ._task import Task
from ._workers import LocalProcesses, ThisProcess, Workers


class FailedRuns(RuntimeError):
    """Some runs failed. All the others have finished and are stored.

    Attributes:
        errors: The traceback of each failed ``(domain, algorithm, seed)``.
    """

    def __init__(
        self, message: str, errors: Mapping[RunKey, str] | None = None
    ) -> None:
        super().__init__(message)
        self.errors = dict(errors or {})


def _named(kind: str, given: Any, bundled: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the chosen domains or algorithms by name."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [(getattr(item, "__name__", item), item) for item in given]
    chosen = {}
    for name, item in pairs:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"Each {kind} needs a name: pass a dict of them by name.")
        if isinstance(item, str):
            if item not in bundled:
                raise ValueError(
                    f"Unknown {kind} {item!r}. Choose from {', '.join(bundled)}."
                )
            item = bundled[item]
        if name in chosen:
            raise ValueError(f"Two {kind}s are named {name!r}. Give each its own name.")
        chosen[name] = item
    if not chosen:
        raise ValueError(f"A study needs at least one {kind}.")
    return chosen


def _whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, numbers.Real) or value % 1 != 0 or value < least:
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)  # type: ignore[call-overload]


def _seed_list(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(_whole("seeds", seeds, 1)))
    chosen = [_whole("Each seed", seed, 0) for seed in seeds]
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"Give at least one seed, and each only once; got {chosen}.")
    return chosen


def _pickled(kind: str, items: dict[str, Any]) -> dict[str, bytes]:
    result = {}
    for name, item in items.items():
        try:
            result[name] = cloudpickle.dumps(item)
        except Exception as error:
            raise ValueError(
                f"The {kind} {name!r} cannot be copied for each run ({error}). Open "
                "files, locks and simulators inside the function that uses them."
            ) from error
    return result


def _workers(jobs: int | None, dask: Any) -> Workers:
    if dask is not None:
        from ._dask import DaskWorkers

        return DaskWorkers(dask)
    return ThisProcess() if jobs == 1 else LocalProcesses(jobs or joblib.cpu_count())


def _progress_bar(visible: bool) -> bars.Progress:
    return bars.Progress(
        bars.TextColumn("Runs"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True, quiet=not visible),
        disable=not visible,
        redirect_stdout=False,
        refresh_per_second=1,
    )


def run_study(
    folder: str | os.PathLike[str],
    domains: Iterable[str] | Mapping[str, Domain | str],
    algorithms: Iterable[str | Algorithm] | Mapping[str, Algorithm | str],
    *,
    seeds: int | Iterable[int],
    evaluations: int,
    jobs: int | None = None,
    dask: Any = None,
    shard: tuple[int, int] | None = None,
    progress: bool = True,
) -> int:
    """Runs each algorithm on each domain with each seed, unless the folder has it.

    Args:
        folder: Where results are kept. It is created if need be.
        domains: Names of bundled domains, or a dict from names to :class:`Domain`.
        algorithms: Names of bundled algorithms and functions, or a dict from names to
            either. A function takes ``(domain, seed)`` and returns a scheduler.
        seeds: The seeds, or ``n`` for 0 to ``n - 1``. Every algorithm gets the same.
        evaluations: The exact budget of each run, gradient evaluations included.
        jobs: Number of worker processes; by default one for each core. With 1, the
            runs take place in this process.
        dask: The address of a Dask scheduler, or a ``Client``, to run there instead.
        shard: ``(i, n)`` does only the ``i``-th of ``n`` parts, counting from 0.
        progress: Whether to show a progress bar on standard error.

    Returns:
        The number of runs that this call carried out.

    Raises:
        ValueError: An argument is wrong, or conflicts with the results in the folder.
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
    named_domains = _named("domain", domains, DOMAINS)
    named_algorithms = _named("algorithm", algorithms, ALGORITHMS)
    for name, domain in named_domains.items():
        if not isinstance(domain, Domain):
            raise ValueError(
                f"The domain {name!r} is a {type(domain).__name__}. Pass Domain("
                "evaluate, solution_dim=..., ranges=..., dims=...), or call sphere()."
            )
    for name, algorithm in named_algorithms.items():
        if not callable(algorithm):
            raise ValueError(
                f"The algorithm {name!r} is a {type(algorithm).__name__}. Pass a "
                "function of (domain, seed) that returns a new scheduler."
            )
    seeds = _seed_list(seeds)
    evaluations = _whole("evaluations", evaluations, 1)
    if jobs is not None:
        jobs = _whole("jobs", jobs, 1)
        if dask is not None:
            raise ValueError("jobs counts local processes; leave it out with dask.")
    index, count = (_whole("Each part of shard", n, 0) for n in shard or (0, 1))
    if index >= count:
        raise ValueError(
            f"There is no shard {index}/{count}: in i/n, i counts from 0 to n - 1."
        )

    domain_bytes = _pickled("domain", named_domains)
    algorithm_bytes = _pickled("algorithm", named_algorithms)
    folder = Path(folder).expanduser()
    store = Store(
        folder,
        evaluations,
        {
            "domains": {n: describe(d) for n, d in named_domains.items()},
            "algorithms": {n: describe(a) for n, a in named_algorithms.items()},
        },
    )
    store.register(seeds)

    # Dealing out sorted runs gives each shard its share of the slow algorithms.
    grid = sorted(itertools.product(named_domains, named_algorithms, seeds))
    keys = [RunKey(*key) for key in grid[index::count]]
    # Seed by seed, so that an unfinished study can already be compared.
    tasks = [
        Task(key, evaluations, domain_bytes[key.domain], algorithm_bytes[key.algorithm])
        for key in sorted(keys, key=lambda key: key.seed)
        if not store.has(key)
    ]
    if not tasks:
        return 0

    done, errors = 0, {}
    with (
        contextlib.closing(_workers(jobs, dask)) as workers,
        _progress_bar(progress) as bar,
    ):
        row = bar.add_task("", total=len(keys), completed=len(keys) - len(tasks))
        for position, (key, outcome) in enumerate(run_tasks(tasks, store, workers)):
            bar.advance(row)
            failed = outcome is not None and outcome.result is None
            if outcome is not None and failed:
                errors[key] = outcome.error
            done += outcome is not None
            if not (bar.console.is_terminal or bar.console.is_jupyter):
                count = len(keys) - len(tasks) + position + 1
                line = f"{count}/{len(keys)} {'FAILED' if failed else 'done'}: {key}"
                bar.console.out(line, highlight=False)
    if errors:
        lines = [f"{key}: {errors[key].strip().splitlines()[-1]}" for key in errors]
        head = f"{len(errors)} of {len(keys)} runs failed; see {folder / RUNS}."
        raise FailedRuns("\n".join([head, *sorted(lines)]), errors)
    return done
