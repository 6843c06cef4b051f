"""The scheduler that ``nash_portfolio`` returns."""

import numbers
from typing import Any

from numpy.typing import ArrayLike, NDArray
from ribs.schedulers import Scheduler

from ribs_eval._stored import Stored, old_names
from ribs_eval.selection._allocation._gain import NO_WINNERS

from ._emitter import PortfolioEmitter
from ._insertion import Inserted, Insertion
from ._portfolio import Portfolio, Proposal

__getattr__ = old_names(__name__)


def check_count(name: str, count: Any) -> int:
    """Returns a number of solutions, or refuses it."""
    if not isinstance(count, numbers.Integral) or count < 1:
        raise ValueError(f"{name} must be a positive integer, not {count!r}.")
    return int(count)


class PortfolioScheduler(Stored, Scheduler):
    """A pyribs ``Scheduler`` whose one emitter is the portfolio.

    Besides ``ask`` and ``tell`` it has ``propose`` and ``report``, with which any
    number of batches can be under way. Call it from one thread.
    """

    def __init__(
        self, archive: Any, result_archive: Any, portfolio: Portfolio, batch_size: int
    ) -> None:
        emitter = PortfolioEmitter(portfolio, batch_size)
        super().__init__(archive, [emitter], result_archive)
        self._portfolio = portfolio
        self._asked: Proposal | None = None
        self._refused = False

    @property
    def shares(self) -> dict[str, float]:
        """Each source's share of the evaluations so far, by name.

        Initial solutions and the first space-filling sample count for none.
        """
        return self._portfolio.shares

    @property
    def batch_size(self) -> int:
        """The number of solutions that each ``ask`` returns."""
        emitter: Any = self.emitters[0]
        return emitter.batch_size

    @property
    def on_failure(self) -> str:
        """What a result with NaN leads to: ``"raise"`` or ``"skip"``."""
        return "skip" if self._portfolio.skips_failures else "raise"

    @property
    def failures(self) -> int:
        """How many evaluations have failed."""
        return self._portfolio.failures

    @property
    def pending(self) -> tuple[Proposal, ...]:
        """The proposals under way. After a resume, report or abandon each."""
        return self._portfolio.pending

    def elite_statistics(self) -> dict[str, NDArray[Any]]:
        """Returns how well each elite is known, in the order of ``archive.data()``.

        Returns:
            Its cell's ``index``, its ``count`` of evaluations, and the standard errors
            of what the archive stores: ``objective_error`` and, of shape ``(elites,
            measure_dim)``, ``measures_error``. These are NaN until the first repeat.

        Raises:
            ValueError: The portfolio was built without ``noisy=True``.
        """
        if isinstance(self._portfolio.insertion, Insertion):
            raise ValueError("Only a portfolio with noisy=True repeats its elites.")
        return self._portfolio.insertion.statistics()

    def propose(self, n: int | None = None) -> Proposal:
        """Returns ``n`` solutions, by default a batch, as ``proposal.solutions``.

        ``proposal.sources`` names where each came from.
        """
        count = self.batch_size if n is None else check_count("n", n)
        return self._portfolio.propose(count)

    def report(
        self,
        proposal: Proposal,
        objective: ArrayLike,
        measures: ArrayLike,
        **fields: Any,
    ) -> None:
        """Takes the results of a proposal, at any time after it was made.

        Args:
            proposal: What ``propose`` returned.
            objective: ``(n,)`` objectives.
            measures: ``(n, measure_dim)`` measures.
            fields: The archive's extra fields.

        Raises:
            ValueError: The proposal was reported or abandoned before. Or a shape is
                wrong, or a value is not finite without ``on_failure="skip"``; the
                proposal is then still under way.
        """
        portfolio = self._portfolio
        failed, data = portfolio.successes(
            proposal, objective=objective, measures=measures, **fields
        )
        inserted = Inserted(NO_WINNERS)
        if data:
            if self.archive is not self.result_archive:
                self.archive.add(**data)
            inserted = portfolio.insertion.add(data)
        portfolio.learn(proposal, failed, data, inserted)
        self._forget(proposal)

    def abandon(self, proposal: Proposal) -> None:
        """Drops a proposal that will get no results. It counts as no evaluation."""
        self._portfolio.abandon(proposal)
        self._forget(proposal)

    def ask(self) -> NDArray[Any]:
        """Returns exactly ``batch_size`` solutions.

        Raises:
            RuntimeError: The last batch has not been told.
        """
        if self._asked is not None:
            if not self._refused:
                raise RuntimeError(
                    "ask cannot be called immediately after ask. To have several "
                    "batches under way, use propose and report."
                )
            self.abandon(self._asked)
        self._asked, self._refused = self.propose(), False
        return self._asked.solutions

    def tell(self, objective: Any, measures: ArrayLike, **fields: Any) -> None:
        """Takes the results for ``ask``, as ``report`` does.

        If it refuses them, tell them again with mended values, or ``ask`` anew.
        """
        if self._asked is None:
            raise RuntimeError("tell() was called without calling ask().")
        self._refused = True
        self.report(self._asked, objective, measures, **fields)

    def _forget(self, proposal: Proposal) -> None:
        if self._asked is not None and self._asked._key == proposal._key:
            self._asked = None
