"""Checks the user's ``tie``: the two orders of a pair must pay that on average."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from ribs_eval.selection._geometry import Floats

from ._payoff_cache import PayoffCache

# If so many pairs give the tie exactly, the game has no noise and the tie is right.
EXACT_PAIRS = 4
# Otherwise a t-test is made after each call, from this many pairs up to that many. It
# finds an error of half a game's standard deviation more often than not.
_FEWEST_PAIRS, _MOST_PAIRS = 12, 64
_LEVEL = 1e-5
# Of the margins, which may have been computed in single precision.
_ROUNDING = 1e-5


def exactly_even(forth: Floats, back: Floats, tie: float) -> bool:
    """Returns whether each pair's two payoffs average ``tie``, but for rounding."""
    rounding = _ROUNDING * np.abs(forth - tie).max() + 1e-14 * abs(tie)
    return bool(np.abs(forth / 2 + back / 2 - tie).max() <= rounding)


def warn_of_other_tie(
    results: PayoffCache, solutions: NDArray[Any], tie: float
) -> None:
    """Plays pairs in both orders, and warns if noise does not explain their mean."""
    rng, means = np.random.default_rng(0), np.zeros(0)
    while len(means) < _MOST_PAIRS:
        first, second = np.array_split(rng.permutation(len(solutions))[:4], 2)
        forth = results.play(solutions[first], solutions[second])
        back = results.play(solutions[second], solutions[first]).T
        means = np.append(means, forth / 2 + back / 2)
        if len(means) < _FEWEST_PAIRS or exactly_even(forth, back, tie):
            continue
        with np.errstate(divide="ignore"):
            t = abs(means.mean() - tie) * np.sqrt(len(means)) / means.std(ddof=1)
        if 2 * stdtr(len(means) - 1, -t) < _LEVEL:
            warnings.warn(
                f"tie is {tie:.10g}, but {len(means)} pairs that played in both orders "
                f"were paid {means.mean():.10g} on average, so the equilibrium will be "
                "wrong. Give the payoff of an even game or, if the order matters, "
                "leave tie out.",
                stacklevel=2,
            )
            return
