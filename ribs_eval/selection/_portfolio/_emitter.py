"""The portfolio as one pyribs emitter."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from ribs.emitters import EmitterBase

from ribs_eval._stored import Stored
from ribs_eval.selection._allocation._allocator import NOBODY

from ._duplicates import solution_keys
from ._insertion import Inserted, Insertion
from ._portfolio import Portfolio
from ._proposer import Part
from ._user_operators import solution_shape


class PortfolioEmitter(Stored, EmitterBase):
    """Serves a loop that adds to the archive itself. Batches may come in any order.

    Attributes:
        batch_size: The number of solutions that each ``ask`` returns.
    """

    label = "portfolio"
    # Set in one that was saved without tickets, and so may have a batch under way.
    _takes_any_batch = False

    # EmitterBase's constructor would cast infinite bounds to the solutions' dtype.
    def __init__(self, portfolio: Portfolio, batch_size: int) -> None:
        self.batch_size = batch_size
        self._portfolio = portfolio

    @property
    def archive(self) -> Any:
        """The archive that it takes parents from."""
        return self._portfolio.context.archive

    @property
    def solution_dim(self) -> Any:
        """The archive's ``solution_dim``."""
        return self.archive.solution_dim

    @property
    def lower_bounds(self) -> NDArray[Any]:
        """``solution_dim`` lower bounds."""
        return self._bounds("lower_bounds", -np.inf)

    @property
    def upper_bounds(self) -> NDArray[Any]:
        """``solution_dim`` upper bounds."""
        return self._bounds("upper_bounds", np.inf)

    @property
    def shares(self) -> dict[str, float]:
        """Each source's share of the evaluations so far."""
        return self._portfolio.shares

    def ask(self) -> NDArray[Any]:
        """Returns exactly ``batch_size`` solutions."""
        if not isinstance(self._portfolio.insertion, Insertion):
            raise RuntimeError(
                "With noisy=True the portfolio fills the archive itself. Use the "
                "scheduler's ask and tell, or its propose and report."
            )
        self._portfolio.insertion.meter.catch_up()
        return self._portfolio.propose(self.batch_size).solutions

    def tell(
        self,
        solution: ArrayLike,
        objective: ArrayLike,
        measures: ArrayLike,
        add_info: dict[str, Any],
        **fields: Any,
    ) -> None:
        """Learns from a batch of ``ask`` that the archive has just been given."""
        portfolio = self._portfolio
        solution = np.asarray(solution, self.archive.dtypes["solution"])
        keys = solution_keys(solution)
        asked = [p for p in portfolio.pending if len(p) == len(keys)]
        if len(asked) > 1:  # With one, the loop may have repaired the solutions.
            asked = [p for p in asked if solution_keys(p.solutions) == keys]
        if not asked and self._takes_any_batch:
            part = Part(NOBODY, solution, np.zeros(len(keys)))
            asked, self._takes_any_batch = [portfolio.register([part])], False
        if not asked:
            raise ValueError(
                "These solutions are no batch that ask() returned and that is still "
                "under way. For results in other groups, use the scheduler's propose "
                "and report."
            )
        asked[0].solutions[:] = solution
        failed, data = portfolio.successes(
            asked[0], objective=objective, measures=measures
        )
        winners = portfolio.insertion.meter.winners(
            data.get("objective", []), data.get("measures", []), alone=False
        )
        portfolio.learn(asked[0], failed, data, Inserted(winners))

    def _bounds(self, name: str, default: float) -> NDArray[Any]:
        space, shape = self._portfolio.context.parameters, solution_shape(self.archive)
        if space is None:
            return np.full(shape, default)
        dtype = space.dtype if space.dtype.kind == "f" else np.float64
        return getattr(space, name).astype(dtype).reshape(shape)
