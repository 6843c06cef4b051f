"""Fills a proposal from the sources, without duplicates or likely failures."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._allocation._allocator import NOBODY
from ribs_eval.selection._geometry import Floats

from ._failures import FailureModel
from ._shares import shares_within
from ._source import Context, Solutions, Source, Tickets
from ._start import Start
from ._tuning import DUPLICATES_IN_A_ROW, LATEST_NEW, MOST_TRIES, TRIES_NEARBY


class Part(NamedTuple):
    """Some solutions of one source, which ``owner`` gives by its position."""

    owner: int
    solutions: Solutions
    tickets: Tickets


class Proposer(Stored):
    """Asks the sources for their shares, and again for what it had to pass over.

    Attributes:
        sources: By name. Those with limits come in the order in which they are served.
        start: Is served before them.
        failure_model: None if failures are errors, or solutions are no numbers.
    """

    def __init__(
        self,
        context: Context,
        sources: dict[str, Source],
        start: Start,
        failure_model: FailureModel | None,
    ) -> None:
        self.sources = sources
        self.start = start
        self.failure_model = failure_model
        self._context = context
        self._found = True  # Whether the last proposal had any new solution.
        self._latest = start.waiting[:0]
        self._tries_nearby = TRIES_NEARBY

    def source(self, owner: int) -> Source:
        """Returns the source at a position, or the start."""
        return self.start if owner == NOBODY else list(self.sources.values())[owner]

    def fill(self, count: int, weights: Floats) -> list[Part]:
        """Returns exactly ``count`` solutions. If a source raises, none is lost."""
        parts: list[Part] = []
        try:
            self._fill(parts, count, weights)
        except BaseException:
            self.withdraw(parts)
            made = [part.solutions for part in parts]
            self.start.waiting = np.concatenate([*made, self.start.waiting])
            raise
        finally:
            self._context.parents.stand_ins = None
        return parts

    def withdraw(self, parts: list[Part]) -> None:
        """Takes back solutions that will not be evaluated."""
        for owner, solutions, tickets in parts:
            self.source(owner).withdraw(tickets)
            if not self.source(owner).repeats:
                self._context.seen.forget(solutions)

    def _fill(self, parts: list[Part], count: int, weights: Floats) -> None:
        able = np.ones(len(self.sources), dtype=bool)
        # Operators can be slow, so a space that seems used up is not searched long.
        least, patience = (MOST_TRIES, DUPLICATES_IN_A_ROW) if self._found else (2, 0)
        self._found, in_vain = False, 0
        for attempt in itertools.count():
            before, passed_over = _size(parts), [self.start.waiting[:0]]
            anything = attempt >= least and in_vain >= patience
            for owner, wanted in self._orders(parts, count, weights, able):
                source = self.source(owner)
                part = Part(owner, *source.propose(wanted))
                if owner != NOBODY:
                    able[owner] = source.refills and len(part.solutions) == wanted
                passed_over.append(self._take(parts, part, attempt, anything))
            if attempt == least - 1 and self.start.sample and _size(parts) < count:
                solutions = self.start.sample.unseen(count - _size(parts))
                part = Part(NOBODY, solutions, np.zeros(len(solutions)))
                self._take(parts, part, attempt, False)
            if _size(parts) == count:
                # The next proposal would try the same exhausted parents.
                self._tries_nearby = 0 if attempt > self._tries_nearby else TRIES_NEARBY
                return
            rest = np.concatenate(passed_over)
            in_vain = in_vain + len(rest) if _size(parts) == before else 0
            if len(rest) and attempt >= self._tries_nearby:
                self._context.parents.stand_ins = np.concatenate([rest, self._latest])
            if _size(parts) == before and not len(rest) and attempt > len(able):
                raise RuntimeError(
                    "No source of the portfolio can propose a solution. It needs x0, "
                    "initial_solutions, finite bounds, or an archive with elites."
                )

    def _orders(
        self, parts: list[Part], count: int, weights: Floats, able: NDArray[np.bool_]
    ) -> Iterator[tuple[int, int]]:
        """Yields how many to ask of whom: the start, and the rest by their shares."""
        if missing := count - _size(parts):
            yield NOBODY, missing
        # Without a given start, there are no parents until a result is in.
        context = self._context
        orphaned = context.archive.empty and not len(context.parents.first)
        if (missing := count - _size(parts)) and able.any() and not orphaned:
            owners = np.flatnonzero(able)
            sources = [self.source(owner) for owner in owners.tolist()]
            shares = shares_within(weights[able], [each.limits for each in sources])
            shares *= [each.favour for each in sources]
            ends = np.cumsum(shares[:-1]) / shares.sum()
            marks = (context.rng.random() + np.arange(missing)) / missing
            counts = np.bincount(np.searchsorted(ends, marks), minlength=len(owners))
            for i in np.flatnonzero(counts):
                yield int(owners[i]), int(counts[i])

    def _take(
        self, parts: list[Part], part: Part, attempt: int, anything: bool
    ) -> Solutions:
        """Adds what is worth evaluating to ``parts``, and returns the rest."""
        owner, solutions, tickets = part
        source, context = self.source(owner), self._context
        kept = np.ones(len(solutions), dtype=bool)
        if len(solutions) and not source.repeats:
            if self.failure_model and source.cheap and attempt < TRIES_NEARBY:
                points = context.parameters.encode(solutions)
                kept = self.failure_model.worth_trying(points)
            new = context.seen.claim(solutions[kept])
            if new.any():
                # They lie at the edge of what has been seen.
                latest = np.concatenate([self._latest, solutions[kept][new]])
                self._found, self._latest = True, latest[-LATEST_NEW:]
            kept[kept] = new | anything
        if kept.any():
            parts.append(Part(owner, solutions[kept], tickets[kept]))
        if not kept.all():
            source.withdraw(tickets[~kept])
        return solutions[~kept]


def _size(parts: list[Part]) -> int:
    return sum(len(part.solutions) for part in parts)
