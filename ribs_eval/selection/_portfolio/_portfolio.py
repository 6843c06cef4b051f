"""The portfolio's core: proposals go out, and their results come back in any order."""

import copy
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._allocation._allocator import NOBODY
from ribs_eval.selection._allocation._gain import Winners
from ribs_eval.selection._checks import check_length, check_results, failed_rows
from ribs_eval.selection._geometry import coordinates

from ._duplicates import solution_keys
from ._insertion import Inserted, Insertion
from ._proposer import Part, Proposer
from ._shares import SourceWeights
from ._source import Context, Outcome, Solutions
from ._tuning import LARGEST_RESULT


@dataclass(frozen=True, eq=False)
class Proposal(Stored):
    """Solutions to evaluate. A copy or a pickle of it can be reported in its place.

    Attributes:
        solutions: ``(n, *solution_dim)``, in the archive's dtype.
        sources: The name of each solution's source, or None for the first solutions.
    """

    solutions: Solutions
    sources: tuple[str | None, ...] = field(repr=False)
    _key: tuple[int, int] = field(repr=False)

    def __len__(self) -> int:
        return len(self.solutions)


class Portfolio(Stored):
    """Keeps the proposals under way, and hands their results to all who learn.

    Args:
        context: What the sources share.
        proposer: Has the sources.
        weights: Theirs in the game.
        insertion: Puts results into the archive, with ``add``.
        skips_failures: Whether NaN marks a failure, and is no error.

    Attributes:
        failures: How many evaluations have failed.
        skips_failures: As above.
    """

    def __init__(
        self,
        context: Context,
        proposer: Proposer,
        weights: SourceWeights,
        insertion: Any,
        skips_failures: bool,
    ) -> None:
        self.context = context
        self.insertion = insertion
        self.failures = 0
        self._proposer = proposer
        self._weights = weights
        self.skips_failures = skips_failures
        self._proposals = 0
        self._pending: dict[tuple[int, int], tuple[Proposal, list[Any]]] = {}

    @property
    def shares(self) -> dict[str, float]:
        """Each source's share of the evaluations that sources have had."""
        shares = self._weights.allocator.shares.tolist()
        return dict(zip(self._proposer.sources, shares, strict=True))

    @property
    def pending(self) -> tuple[Proposal, ...]:
        """The proposals under way, oldest first."""
        return tuple(proposal for proposal, _ in self._pending.values())

    def propose(self, count: int) -> Proposal:
        """Returns a proposal of ``count`` solutions."""
        return self.register(self._proposer.fill(count, self._weights.weights))

    def register(self, parts: list[Part]) -> Proposal:
        """Returns a proposal of these parts, which is now under way."""
        solutions = np.concatenate([part.solutions for part in parts])
        names = [*self._proposer.sources, None]
        sources = tuple(names[p.owner] for p in parts for _ in range(len(p.solutions)))
        # After a resume, a number alone could name a proposal that the run has lost.
        ends = solution_keys(solutions[[0, -1]])
        self._proposals += 1
        key = self._proposals, zlib.crc32(repr([len(solutions), ends]).encode())
        if self._keeps_originals:
            solutions = np.concatenate(
                [copy.deepcopy(row) for row in solutions[:, None]]
            )
        proposal = Proposal(solutions, sources, key)
        self._pending[key] = proposal, [tuple(part) for part in parts]
        return proposal

    def abandon(self, proposal: Proposal) -> None:
        """Drops a proposal that will get no results."""
        self._proposer.withdraw(self._parts(proposal))
        del self._pending[proposal._key]

    def successes(
        self, proposal: Proposal, **results: Any
    ) -> tuple[NDArray[np.bool_], dict[str, NDArray[Any]]]:
        """Returns which results failed, and the others as ``add`` takes them."""
        self._parts(proposal)
        archive, count = self.context.archive, len(proposal)
        for name, values in results.items():
            check_length(count, name, values)
        objective, measures = results["objective"], results["measures"]
        failed = failed_rows(archive, "objective", objective)
        failed |= failed_rows(archive, "measures", measures)
        if failed.any() and not self.skips_failures:
            remedy = ', or build the portfolio with on_failure="skip"'
            check_results(archive, count, objective, measures, remedy)
        if failed.all():
            return failed, {}
        dtypes, data = archive.dtypes, {}
        for name, values in (results | {"solution": self._solutions(proposal)}).items():
            if failed.any():
                listed = isinstance(values, list | tuple)
                rows = np.flatnonzero(~failed)
                values = (
                    [values[i] for i in rows] if listed else np.asarray(values)[rows]
                )
            data[name] = np.asarray(values, dtypes.get(name))
        return failed, data

    def learn(
        self,
        proposal: Proposal,
        failed: NDArray[np.bool_],
        data: dict[str, NDArray[Any]],
        inserted: Inserted,
    ) -> None:
        """Ends a proposal, whose successes the archive has been given."""
        parts, solutions = self._parts(proposal), self._solutions(proposal)
        del self._pending[proposal._key]
        self.failures += int(failed.sum())
        rows, cells, gains = inserted.winners
        gains = gains.clip(-LARGEST_RESULT, LARGEST_RESULT)
        winners = Winners(np.flatnonzero(~failed)[rows], cells, gains)
        inserted = inserted._replace(winners=winners)
        outcome = self._outcome(solutions, failed, data, inserted)
        owners = np.concatenate([np.full(len(p.solutions), p.owner) for p in parts])
        self._weights.credit(owners, outcome.places, winners, outcome.rounds)

        cells, first = np.unique(winners.niches, return_index=True)
        rows = winners.rows[first]
        self.context.parents.recent.update(
            outcome.solutions[rows],
            outcome.places[rows],
            cells,
            winners.gains[first],
            outcome.rounds,
            self.insertion.holds,
        )
        if model := self._proposer.failure_model:
            model.learn(self.context.parameters.encode(outcome.solutions), failed)
        for owner in range(NOBODY, len(self._proposer.sources)):
            own = [part.tickets for part in parts if part.owner == owner]
            tickets = np.concatenate(own) if own else np.zeros(0)
            rows = np.flatnonzero(owners == owner)
            self._proposer.source(owner).learn(tickets, rows, outcome)

    def _outcome(
        self,
        solutions: Solutions,
        failed: NDArray[np.bool_],
        data: dict[str, NDArray[Any]],
        inserted: Inserted,
    ) -> Outcome:
        archive, count = self.context.archive, len(failed)
        objective, gains = np.full(count, np.nan), np.zeros(count)
        measures = np.full((count, archive.measure_dim), np.nan)
        if data:
            objective[~failed] = data["objective"]
            measures[~failed] = coordinates(archive, data["measures"])
        estimates, places = objective.copy(), measures.copy()
        if inserted.objective is not None:
            estimates[~failed], places[~failed] = inserted.objective, inserted.measures
        gains[inserted.winners.rows] = inserted.winners.gains
        return Outcome(
            solutions,
            failed,
            objective,
            measures,
            estimates,
            self.context.measures.place(places),
            gains,
            self._weights.rounds(count),
        )

    @property
    def _keeps_originals(self) -> bool:
        """Whether objects go out as copies: one that is changed would be no repeat."""
        objects = self.context.parents.first.dtype.kind == "O"
        return objects and not isinstance(self.insertion, Insertion)

    def _solutions(self, proposal: Proposal) -> Solutions:
        """Returns the solutions to store. As in pyribs, the loop may repair them."""
        if self._keeps_originals:
            return np.concatenate([part.solutions for part in self._parts(proposal)])
        return proposal.solutions

    def _parts(self, proposal: Proposal) -> list[Part]:
        if not isinstance(proposal, Proposal):
            raise TypeError(
                "Give the proposal that propose() returned, not "
                f"{type(proposal).__name__}."
            )
        if proposal._key not in self._pending:
            raise ValueError(
                "This proposal is not under way: it was already reported or abandoned, "
                "or comes from another run. See the scheduler's pending."
            )
        return [Part(*part) for part in self._pending[proposal._key][1]]
