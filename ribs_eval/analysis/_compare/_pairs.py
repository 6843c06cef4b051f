"""Says which algorithms and which of their runs are compared with each other."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from ribs_eval._messages import listing, option, quote

Baseline = str | Mapping[str, str] | None


class Pair(NamedTuple):
    """All runs of an algorithm and of its baseline on one domain."""

    domain: str
    algorithm: str
    baseline: str
    ours: pd.DataFrame
    theirs: pd.DataFrame


def by_algorithm(runs: pd.DataFrame) -> Iterator[tuple[str, dict[str, pd.DataFrame]]]:
    """Yields each domain's runs by algorithm, in order of first appearance."""
    order = runs["algorithm"].unique()
    for domain, group in runs.groupby("domain", sort=False):
        found = dict(iter(group.groupby("algorithm")))
        yield domain, {name: found[name] for name in order if name in found}


def for_each_domain(keyword: str, value: Any, domains: Iterable[str]) -> dict[str, Any]:
    """Returns an option that is one value or a dict by domain, as such a dict."""
    domains = list(dict.fromkeys(domains))
    if not isinstance(value, Mapping):
        return {} if value is None else dict.fromkeys(domains, value)
    given = {str(domain): item for domain, item in value.items()}
    if unknown := [domain for domain in given if domain not in domains]:
        raise ValueError(
            f"{option(keyword)} names the domain {quote(unknown[0])}, which has no "
            f"runs. The domains are {listing(domains)}."
        )
    return given


def baselines(baseline: Baseline, algorithms: list[str]) -> dict[str, str]:
    """Returns the baseline of each algorithm that has one other than itself."""
    if isinstance(baseline, Mapping):
        pairs = {str(name): str(base) for name, base in baseline.items()}
    else:
        first = algorithms[0] if baseline is None else str(baseline)
        pairs = dict.fromkeys(algorithms, first)
    for name in [*pairs, *pairs.values()]:
        if name not in algorithms:
            raise ValueError(
                f"There are no runs of {quote(name)} to compare. The algorithms are "
                f"{listing(algorithms)}."
            )
    return {name: base for name, base in pairs.items() if name != base}


def find_pairs(
    runs: pd.DataFrame, bases: Mapping[str, str], remarks: list[str]
) -> Iterator[Pair]:
    """Yields each algorithm with its baseline, on each domain where both ran."""
    for domain, algorithms in by_algorithm(runs):
        for name in filter(bases.__contains__, algorithms):
            base = bases[name]
            ours, theirs = algorithms[name], algorithms.get(base)
            pair = f"{quote(name)} against {quote(base)} on {quote(domain)}"
            if theirs is None:
                remarks.append(f"{pair}: the baseline has no runs there.")
                continue
            shared = matched(ours, theirs)[2]
            if not shared and ours["seed"].count() + theirs["seed"].count():
                remarks.append(
                    f"{pair}: few or no seeds are shared, so the runs are not paired."
                )
            elif 0 < shared < max(len(ours), len(theirs)):
                remarks.append(
                    f"{pair}: ratios and tests use only the shared seeds ({shared})."
                )
            yield Pair(domain, name, base, ours, theirs)


def matched(
    ours: pd.DataFrame, theirs: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """Returns the runs to compare, and their number if they are paired by seed."""
    common = sorted({*ours["seed"].dropna()} & {*theirs["seed"].dropna()})
    if 2 * len(common) <= min(len(ours), len(theirs)):
        return ours, theirs, 0
    ours, theirs = (runs.set_index("seed").loc[common] for runs in (ours, theirs))
    return ours, theirs, len(common)
