"""Divides each proposal among the sources, by the emitter game."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._allocation._allocator import Allocator
from ribs_eval.selection._allocation._gain import Winners
from ribs_eval.selection._game import Rule
from ribs_eval.selection._geometry import Floats

from ._tuning import (
    EVALUATIONS_PER_ROUND,
    EVEN_SHARE,
    MEMORY,
    ROUNDS_PER_GAME,
    ROUNDS_PER_RUN,
    SHARE_RATE,
)

Limits = tuple[float, float] | None


def shares_within(weights: Floats, limits: Sequence[Limits]) -> Floats:
    """Returns shares that follow the weights, as ``Source.limits`` describes."""
    weights, shares = weights + 1e-9, np.zeros(len(weights))
    left = np.ones(len(weights), dtype=bool)
    for i, pair in enumerate(limits):
        if pair is not None:
            part = np.interp(weights[i] / weights[left].sum(), [0, 1], pair)
            shares[i], left[i] = part * (1 - shares.sum()), False
    if left.any():
        parts = (1 - EVEN_SHARE) * weights[left] / weights[left].sum()
        shares[left] = (parts + EVEN_SHARE / left.sum()) * (1 - shares.sum())
    return shares / shares.sum()


class SourceWeights(Stored):
    """A weight for each source, which moves towards each equilibrium of their game.

    Attributes:
        allocator: Has their gains and evaluations.
        weights: ``(sources,)``, which sum to 1.
    """

    def __init__(self, priors: Floats, measure_dim: int, rule: Rule) -> None:
        self.allocator = Allocator(np.arange(len(priors)), measure_dim)
        self.weights = priors / priors.sum()
        self._rule = rule
        self._rounds = 0.0  # Since the last game.

    def rounds(self, evaluations: int) -> float:
        """Returns how many rounds a batch of this size counts as."""
        return min(evaluations / self._round_length(), 1.0)

    def credit(
        self, owners: NDArray[np.intp], places: Floats, winners: Winners, rounds: float
    ) -> None:
        """Books a batch, of which source ``owners[i]`` made row i."""
        self.allocator.age(MEMORY**rounds)
        self.allocator.credit(owners, places, winners)
        self._rounds += rounds
        early = self._round_length() < EVALUATIONS_PER_ROUND[1]
        if self._rounds >= (1 if early else ROUNDS_PER_GAME):
            self._rounds = 0.0
            if game := self.allocator.play(self._rule):
                self.weights += SHARE_RATE * (game.weights - self.weights)

    def _round_length(self) -> float:
        shortest, longest = EVALUATIONS_PER_ROUND
        length = self.allocator.evaluations.sum() / ROUNDS_PER_RUN
        return float(min(max(length, shortest), longest))
