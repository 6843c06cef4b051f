"""Solutions that need no parents: the user's first ones, and space-filling samples."""

import warnings

import numpy as np
from scipy.stats import qmc

from ._operators import around_origins
from ._source import Context, Outcome, Rows, Solutions, Source, Tickets
from ._tuning import FIRST_PARENTS, MOST_LISTED, WIDEST_SEARCH


class SpaceFilling(Source):
    """Goes through a scrambled Sobol sequence between finite bounds."""

    def __init__(self, context: Context) -> None:
        self._context = context
        size = len(context.parameters.low)
        # Sobol's tables take a kilobyte or more a parameter, and help only with few.
        self._sobol = (
            qmc.Sobol(size, rng=context.rng.spawn(1)[0]) if size <= 200 else None
        )

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns the next points of the sequence."""
        space = self._context.parameters
        if self._sobol is None:
            unit = self._context.rng.random((count, len(space.low)))
        else:
            with warnings.catch_warnings(action="ignore"):  # Of counts other than 2ⁿ.
                unit = self._sobol.random(count)
        return space.decode(space.low + unit * (space.high - space.low)), np.zeros(
            count
        )

    def unseen(self, count: int) -> Solutions:
        """Returns up to ``count`` new solutions; in a small space, if there are any."""
        space, rng = self._context.parameters, self._context.rng
        levels = space.upper_bounds - space.lower_bounds + 1
        countable = (space.whole | (levels == 1)).all()
        if not countable or np.log(levels).sum() > np.log(MOST_LISTED):
            solutions = self.propose(8 * count)[0]
        else:
            numbers = rng.permutation(int(levels.prod()))[:, None]
            digits = numbers // (np.cumprod(levels) / levels) % levels
            solutions = space.nearest(space.lower_bounds + digits)
        return solutions[self._context.seen.unseen(solutions)][:count]


class Start(Source):
    """Begins the search, and goes on looking while nothing has succeeded.

    It is no player in the game: what it proposes is credited to nobody.

    Args:
        context: What the sources share.
        waiting: Solutions to evaluate first.
        sample: The space-filling source, if the bounds are finite.
        sampled: How many solutions to take from it before the other sources begin.

    Attributes:
        waiting: Those that have not been proposed yet.
    """

    cheap = False

    def __init__(
        self,
        context: Context,
        waiting: Solutions,
        sample: SpaceFilling | None = None,
        sampled: int = 0,
    ) -> None:
        self.waiting = waiting
        self.sample = sample
        self._context = context
        self._sampled = sampled
        self._failures = 0  # Since the archive last held an elite.

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns as much of ``count`` as the start needs, which is soon none."""
        solutions, self.waiting = self.waiting[:count], self.waiting[count:]
        if searched := self._to_search(count - len(solutions)):
            solutions = np.concatenate([solutions, self._search(searched)])
        return solutions, np.zeros(len(solutions))

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Lets failed solutions be parents while there are no elites, to move on."""
        parents = self._context.parents
        if self._context.archive.empty and len(parents.origins):
            self._failures += len(outcome.solutions)
            tried = np.concatenate([parents.first, outcome.solutions])[-FIRST_PARENTS:]
            parents.first = np.concatenate([parents.origins, tried])
        else:
            self._failures, parents.first = 0, parents.origins

    def _to_search(self, count: int) -> int:
        context = self._context
        if not self.sample and getattr(context.parameters, "steps", None) is None:
            return 0
        if not (self.sample or len(context.parents.origins)):
            return 0
        if not context.archive.empty:
            count = min(count, self._sampled)
        elif len(context.parents.origins):
            # Near what the user gave, the other sources may succeed first.
            share = self._failures / (1 + 2 * self._failures)
            count = int(context.rng.binomial(count, share))
        self._sampled = max(self._sampled - count, 0)
        return count

    def _search(self, count: int) -> Solutions:
        if self.sample:
            return self.sample.propose(count)[0]
        # Nothing says whether the steps are too short or too long, so try both.
        width = np.log(min(1 + self._failures, WIDEST_SEARCH))
        scales = np.exp(self._context.rng.uniform(-width, width, count))
        return around_origins(self._context, scales)
