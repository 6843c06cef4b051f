"""What a source of solutions is, and what it is given."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._duplicates import SeenSolutions
from ._parents import Parents
from ._space import MeasureSpace

Rows: TypeAlias = NDArray[np.intp]
# A batch in the user's units, with the archive's shape and dtype.
Solutions: TypeAlias = NDArray[Any]
# A row for each solution, with all that its source must remember about it.
Tickets: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Context(Stored):
    """What the sources of a portfolio share.

    Attributes:
        archive: Where the elites are, and gain is measured.
        parameters: The ``ParameterSpace``, or None if solutions are no numbers.
        measures: Places measures in the unit box.
        parents: Draws parents.
        seen: The solutions that have been proposed.
        rng: The search's generator.
    """

    archive: Any
    parameters: Any
    measures: MeasureSpace
    parents: Parents
    seen: SeenSolutions
    rng: np.random.Generator


class Outcome(NamedTuple):
    """The results of one proposal, with a row for each solution.

    Attributes:
        solutions: As they were evaluated.
        failed: Which evaluations failed.
        objective: NaN where failed.
        measures: As numbers, with categories by their position. NaN where failed.
        estimates: The objectives or, under noise, estimates of their means.
        places: The measures, or their estimates, in the unit box.
        gains: What each added to the QD score or, under noise, to the corrected one.
        rounds: How far these results move the run on, at most 1. Evidence ages by it.
    """

    solutions: Solutions
    failed: NDArray[np.bool_]
    objective: Floats
    measures: Floats
    estimates: Floats
    places: Floats
    gains: Floats
    rounds: float


class Source(Stored):
    """Makes solutions for the portfolio, and learns from their results.

    Any number of proposals may be under way. Each ticket comes back once, to ``learn``
    or to ``withdraw``, in any order.

    Attributes:
        prior: Its weight until the first game, relative to the others'.
        favour: A factor on its share, for good.
        repeats: Whether it means to propose solutions again.
        cheap: Whether a solution that is likely to fail may be passed over.
        refills: Whether it is asked again, to replace what was passed over.
    """

    prior = 1.0
    favour = 1.0
    cheap = True
    refills = True
    repeats = False

    @property
    def limits(self) -> tuple[float, float] | None:
        """Its least and greatest share of what the sources before it have left.

        Its weight in the equilibrium decides where in between. With None, it is one of
        the operators, which divide what is left at the end.
        """
        return None

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns up to ``count`` solutions. Other sources make up for a shortfall."""
        raise NotImplementedError

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Takes every outcome, after the archive has. It made ``rows``, maybe none."""

    def withdraw(self, tickets: Tickets) -> None:
        """Takes back solutions that will not be evaluated, such as duplicates."""
