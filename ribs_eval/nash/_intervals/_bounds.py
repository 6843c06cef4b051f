"""Turns the ratings of drawn tables into an interval for each agent."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ribs_eval.nash._feedback import progress
from ribs_eval.nash._game import Floats
from ribs_eval.nash._ratings._averaging import Averages

# Ratings jump where the equilibrium changes its support, so a true rating can be a rare
# one among tables like the true one. If every draw changes the support, the tails left
# out shrink to this share, and the interval is then stretched by this one. Both were
# tuned in simulations: a stretch of 0.5 alone was as wide, and covered less often.
_TAIL, _STRETCH = 0.3, 0.3


class Rated(NamedTuple):
    """A drawn table's ratings, and the two sides' mixes."""

    ratings: Floats
    row: Floats
    col: Floats


def intervals(
    observed: Averages, kinds: list[Iterator[Rated]], draws: int, confidence: float
) -> tuple[Floats, Floats, Floats]:
    """Returns the low and high ends, and how often each agent has weight.

    An interval spans the rating and the percentile interval of each kind of table, of
    which ``draws`` are taken. The first kind tells how often an agent has weight.
    """
    tables = chain.from_iterable(islice(kind, draws) for kind in kinds)
    found = list(progress(tables, "Resampling", draws * len(kinds)))
    ends, supports = [observed.ratings], []
    for start in range(0, len(found), draws):
        ratings, row, col = map(np.array, zip(*found[start:][:draws], strict=True))
        changed = ((col > 0) != (observed.col > 0)).any(axis=1)
        tail = (1 - confidence) / 2 * _TAIL ** changed.mean()
        shares = [tail, 0.5, 1 - tail]
        # Of the ways to read percentiles, this one is not too narrow with few draws.
        low, middle, high = np.quantile(ratings, shares, axis=0, method="weibull")
        stretch = _STRETCH * changed.mean()
        ends += [low + stretch * (low - middle), high + stretch * (high - middle)]
        supports.append((row > 0).mean(axis=0))
    return np.min(ends, axis=0), np.max(ends, axis=0), supports[0]
