"""Checks the arguments of ``run_study`` before anything is written or run."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from ribs_eval._messages import listing
from ribs_eval._study_format import check_metric_name

from ._bundled._algorithms import ALGORITHMS, Algorithm
from ._bundled._named import named_domains
from ._correction._repeats import NO_MEAN, checked_average
from ._domain import Domain
from ._evaluation._evaluator import Evaluator
from ._numbers import whole
from ._seeds import FIRST_REPEAT

_MOST_SEEDS = 100_000


def _named(kind: str, given: Any, bundled: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [(getattr(item, "__name__", item), item) for item in given]
    chosen = {}
    for name, item in pairs:
        if not isinstance(name, str) or name.strip() in ("", "<lambda>"):
            raise ValueError(f"Each {kind} needs a name: pass a dict of them by name.")
        if isinstance(item, str):
            if item not in bundled:
                raise ValueError(
                    f"Unknown {kind} {item!r}. Choose from {', '.join(bundled)}."
                )
            item = bundled[item]
        if name in chosen:
            raise ValueError(f"Two {kind}s are named {name!r}. Give each name once.")
        chosen[str(name)] = item
    if not chosen:
        raise ValueError(f"A study needs at least one {kind}.")
    return chosen


def domains(given: Any) -> dict[str, Domain]:
    """Returns the chosen domains by name."""
    chosen = _named("domain", given, named_domains())
    for name, domain in chosen.items():
        if not isinstance(domain, Domain):
            raise ValueError(
                f"The domain {name!r} is a {type(domain).__name__}. Pass Domain("
                "evaluate, solution_dim=..., ranges=..., dims=...), or call sphere()."
            )
    return chosen


def with_executor(named: Mapping[str, Domain], executor: int) -> dict[str, Domain]:
    """Returns the domains, with those that go by single solutions spread over cores."""
    spread = dict(named)
    for name, domain in named.items():
        if isinstance(old := domain.evaluate, Evaluator) and not old.batch:
            new = Evaluator(
                old.function, setup=old.setup, executor=executor, timeout=old.timeout
            )
            spread[name] = dataclasses.replace(domain, evaluate=new)
    return spread


def algorithms(given: Any) -> dict[str, Algorithm]:
    """Returns the chosen algorithms by name."""
    chosen = _named("algorithm", given, ALGORITHMS)
    for name, algorithm in chosen.items():
        if not callable(algorithm):
            raise ValueError(
                f"The algorithm {name!r} is a {type(algorithm).__name__}. Pass a "
                "function of (domain, seed) that returns a new scheduler."
            )
    return chosen


def budgets(given: Any, named: Mapping[str, Domain]) -> dict[str, int]:
    """Returns the budget of each domain."""
    if not isinstance(given, Mapping):
        given = dict.fromkeys(named, given)
    if missing := [name for name in named if name not in given]:
        raise ValueError(f"evaluations has no budget for {listing(missing)}.")
    chosen = {name: whole("evaluations", given[name], 1) for name in named}
    for name, budget in chosen.items():
        if named[name].stochastic and budget > FIRST_REPEAT:
            raise ValueError(
                f"A run has seeds for {FIRST_REPEAT:,} evaluations, not for {budget:,}."
            )
    return chosen


def observers(metrics: Any, callbacks: Any) -> tuple[dict[str, Any], Any]:
    """Returns the own metrics by name, and the function that makes callbacks."""
    metrics = {} if metrics is None else metrics
    if not isinstance(metrics, Mapping) or not all(map(callable, metrics.values())):
        raise ValueError("metrics must be a dict from names to functions of an event.")
    if not (callbacks is None or callable(callbacks)):
        raise ValueError(
            "Each run needs callbacks of its own. Pass a function that makes them: "
            "callbacks=lambda domain, algorithm, seed: [...]."
        )
    return {check_metric_name(name): f for name, f in metrics.items()}, callbacks


def on_change(given: Any, names: Iterable[str]) -> dict[str, str]:
    """Returns what to do with each name, should its meaning have changed."""
    names = list(names)
    chosen = dict(given) if isinstance(given, Mapping) else dict.fromkeys(names, given)
    for name, choice in chosen.items():
        if name not in names:
            raise ValueError(f"on_change names {name!r}. Choose from {listing(names)}.")
        if choice not in ("error", "redo", "keep"):
            raise ValueError(
                f"on_change must be 'error', 'redo' or 'keep', not {choice!r}."
            )
    return dict.fromkeys(names, "error") | chosen


def seeds(given: int | Iterable[int]) -> list[int]:
    """Returns the seeds, from a count or as they are listed."""
    if not isinstance(given, Iterable):
        if whole("seeds", given, 1) > _MOST_SEEDS:
            raise ValueError(
                f"seeds counts runs, at most {_MOST_SEEDS:,}, but is {given}. To "
                "choose the seeds themselves, pass a list."
            )
        given = range(int(given))
    chosen = [whole("Each seed", seed, 0) for seed in given]
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"Give at least one seed, and each only once; got {chosen}.")
    return chosen


def shard(given: tuple[int, int] | None) -> tuple[int, int]:
    """Returns which part of how many to run."""
    if given is None:
        return 0, 1
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ValueError(f"shard must be a pair (i, n), not {given!r}.")
    index, count = (whole("Each number in shard", n, 0) for n in given)
    if index >= count:
        raise ValueError(
            f"There is no shard {index}/{count}: in i/n, i counts from 0 to n - 1."
        )
    return index, count


def correction(
    reevaluations: Any, points: Any, average: Any, domains: Mapping[str, Domain]
) -> tuple[int, int, str]:
    """Returns the numbers of repeats and of corrected points, and the average."""
    reevaluations = whole("reevaluations", reevaluations, 0)
    points = whole("corrected_points", points, 0)
    if points and not reevaluations:
        raise ValueError("corrected_points needs reevaluations, such as 16.")
    for name, domain in domains.items():
        if reevaluations and domain.categories:
            raise ValueError(f"{NO_MEAN} Run {name!r} without reevaluations.")
    return reevaluations, points, checked_average("corrected_by", average)
