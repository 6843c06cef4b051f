"""The evaluations that algorithms need to reach a score."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option, quote

from ._batches import common_grid, on_grid
from ._pairs import by_algorithm, for_each_domain, matched
from ._runs import Runs
from ._statistics import p_value, speedup_interval

REACH_COLUMNS = ["domain", "algorithm", "baseline", "metric", "target", "runs"]
REACH_COLUMNS += ["reached", "evaluations", "budget", "speedup", "speedup_is"]
REACH_COLUMNS += ["low", "high", "p", "p_holm_all"]


def _target(reach: Any, baseline: pd.Series, domain: str) -> float:
    """Returns the score to reach, given the baseline's final scores."""
    share = isinstance(reach, str) and reach.strip().endswith("%")
    number = math.nan
    with contextlib.suppress(TypeError, ValueError):
        number = float(reach.strip()[:-1] if share else reach)
    if not math.isfinite(number):
        raise ValueError(
            f"{option('reach')} takes a score, or a share of the baseline's final "
            f"score such as '90%'; not {quote(reach)}."
        )
    if share and not baseline.mean(skipna=False) > 0:
        raise ValueError(
            f"On {quote(domain)}, the baseline has no positive final score to take a "
            f"share of. Give {option('reach')} a score."
        )
    return number / 100 * baseline.mean() if share else number


def _costs(
    source: Runs, name: str, target: float, lower: bool, runs: Any, grid: Any = None
) -> np.ndarray:
    """Returns for each run its last count short of the target, and its first there.

    For a run that never arrives, they are its budget and infinity.
    """
    costs = []
    for row, budget in runs["evaluations"].items():
        curves = source.curves(row, [name])
        x, y = curves["evaluations"].astype(float), curves[name]
        if grid is not None:
            x, y = grid, on_grid(x, y, grid)
        logged = ~np.isnan(y) & (x <= budget)
        # The mean of equal scores can round to just above them.
        there = (target - y if lower else y - target) >= -1e-12 * abs(target)
        first = x[logged & there].min(initial=np.inf)
        # A log's point at 0 evaluations would make a ratio undefined.
        costs.append([x[logged & (x < first)].max(initial=0), max(first, 1)])
    return np.array(costs)


def _against(source: Runs, costs: Any, ours: Any, theirs: Any, test: str) -> Any:
    """Returns the speedup, its interval and its test."""
    both = pd.concat([ours, theirs])
    budget = both["evaluations"].min()
    low, high = speedup_interval(costs(ours), costs(theirs))
    # Small batches would otherwise be seen to arrive sooner.
    grid = common_grid(
        (source.curves(r, [])["evaluations"] for r in both.index), budget
    )
    budget = budget if grid is None else grid.max(initial=1)
    ours, theirs = (
        runs.assign(cost=costs(runs, grid)[:, 1]) for runs in (ours, theirs)
    )
    *samples, pairs = matched(ours, theirs)
    x, y = (runs["cost"].to_numpy() for runs in samples)
    if test == "t":
        # Any cost for a run that never arrives gives a valid test; this is the least.
        x, y = np.log(np.minimum(x, budget)), np.log(np.minimum(y, budget))
    row = {"low": low, "high": high, "p": p_value(x, y, test, paired=pairs > 0)}
    x, y = np.median(ours["cost"]), np.median(theirs["cost"])
    if math.isinf(x) and math.isinf(y):
        return row
    speedup = min(y, budget) / min(x, budget)
    kind = "above" if math.isinf(y) else "below" if math.isinf(x) else "about"
    ends = {"low": np.minimum(low, speedup), "high": np.maximum(high, speedup)}
    return row | ends | {"speedup": speedup, "speedup_is": kind}


def reach_rows(
    source: Runs,
    bases: Mapping[str, str],
    reach: Any,
    name: str,
    lower: bool,
    test: str,
) -> Iterator[dict[str, Any]]:
    """Yields the rows of a comparison's ``reach``, but for ``p_holm_all``."""
    if reach is not None and not source.curve_names:
        raise ValueError(
            f"{option('reach')} needs curves. Pass a study's folder or a table of "
            f"curves, and leave out {option('reference')}."
        )
    if reach is not None and name not in {*source.curve_names} & {*source.table}:
        raise ValueError(
            f"There is no curve of {quote(name)} for {option('reach')}. The curves "
            f"are {listing(source.curve_names, 20)}."
        )
    targets = for_each_domain("reach", reach, source.table["domain"])
    for domain, algorithms in by_algorithm(source.table):
        present = [base for base in bases.values() if base in algorithms]
        for base in dict.fromkeys(present or algorithms) if domain in targets else []:
            target = _target(targets[domain], algorithms[base][name], domain)
            costs = partial(_costs, source, name, target, lower)
            for algorithm in [base, *(a for a in algorithms if bases.get(a) == base)]:
                runs = algorithms[algorithm]
                cost, budget = costs(runs)[:, 1], runs["evaluations"].min()
                values = [domain, algorithm, base, name, target, len(runs)]
                values += [np.isfinite(cost).sum(), np.median(cost), budget]
                row = dict(zip(REACH_COLUMNS, values, strict=False))
                if algorithm != base:
                    row |= _against(source, costs, runs, algorithms[base], test)
                yield row
