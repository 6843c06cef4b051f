"""The surrogate as a source of the portfolio."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ribs_eval.selection._geometry import Floats, coordinates
from ribs_eval.selection._portfolio._cells import CellFinder, Indices
from ribs_eval.selection._portfolio._normal import normal_draws
from ribs_eval.selection._portfolio._parameters import ParameterSpace
from ribs_eval.selection._portfolio._source import (
    Context,
    Outcome,
    Rows,
    Solutions,
    Source,
    Tickets,
)
from ribs_eval.selection._portfolio._user_operators import solution_shape

from ._calibration import Calibration, blank_tickets
from ._candidates import candidates, log_uniform
from ._expected_gain import ExpectedGain
from ._model import Fit, Forecast, Model
from ._tuning import (
    CANDIDATE_LIMITS,
    CANDIDATES,
    DRAWS,
    FINAL_DRAWS,
    FIRST_RESULTS,
    FIRST_STEPS,
    FITTED,
    GENERATIONS,
    GREATEST_SHARES,
    HANDICAP,
    HANDICAP_ERRORS,
    LEAD_MEMORY,
    LEADS,
    LEAST_PARENTS,
    LEAST_SHARES,
    MOST_PARAMETERS,
    MOST_PROPOSED,
    PARENTS,
    PRIOR,
)


def _parameter_space(context: Context) -> ParameterSpace:
    archive = context.archive
    shape, dtype = solution_shape(archive), np.dtype(archive.dtypes["solution"])
    if dtype.kind not in "biuf":
        raise ValueError(
            f"surrogate=True needs solutions that are numbers, but the archive's "
            f"solution_dtype is {dtype}. Leave surrogate out, or store numeric arrays."
        )
    if (size := int(np.prod(shape))) > MOST_PARAMETERS:
        raise ValueError(
            f"surrogate=True takes at most {MOST_PARAMETERS:,} parameters, but "
            f"solutions have {size:,}. Leave surrogate out, or search fewer parameters."
        )
    return context.parameters or ParameterSpace(shape, dtype)


def _tamed(objective: ArrayLike) -> Floats:
    """Cuts off stand-ins for infinity, whose squares would overflow."""
    return np.clip(np.asarray(objective, np.float64), -1e100, 1e100)


class Surrogate(Source):
    """Proposes the candidates with the most expected gain in QD score.

    Args:
        context: What the sources share.
        operators: The user's.
        operator_calls: How many children of theirs it may ask for, for each solution
            that it proposes. With 1 there is nothing to choose from, so it asks none.
        mutates: Whether it may also vary solutions itself, given a scale for steps.
    """

    prior = PRIOR
    cheap = False
    refills = False

    def __init__(
        self,
        context: Context,
        operators: Sequence[Source],
        operator_calls: int,
        mutates: bool = True,
    ) -> None:
        self._context = context
        self._space = space = _parameter_space(context)
        self._operators = list(operators) if operator_calls > 1 else []
        self._operator_calls = operator_calls
        varies = (space.lower_bounds < space.upper_bounds).any()
        self._mutates = bool(mutates and varies and space.steps is not None)
        if operators and not (self._mutates or self._operators):
            warnings.warn(
                "surrogate=True has nothing to screen, as only your operators vary the "
                "solutions. Allow it more calls of them, such as operator_calls=20.",
                stacklevel=3,
            )
        self._cells = CellFinder(context.archive)
        self._model = Model(space, context.archive.measure_dim)
        self._calibration = Calibration(context.archive.cells, self._cells.size)
        self._runners_up = np.zeros((0, len(space.low)))
        self._pending = blank_tickets(0, context.archive.measure_dim)
        self._proposed = 0
        self._error = 0.0  # Of the latest fit.
        self._floor = float(_tamed(context.archive.qd_score_offset))
        # Recent sums, of its own screened solutions and of all others since then.
        self._gains, self._evaluations = np.zeros((2, 2))

    @property
    def limits(self) -> tuple[float, float]:
        """Its least and greatest share of a batch.

        In a small batch the other sources are too seldom tried for their rates by
        region to mean much, and the game follows their luck. So both limits rise
        with its lead over all of them together.
        """
        if not (self._mutates or self._operators):
            return 0.0, 0.0
        own, others = self._gains / np.maximum(self._evaluations, 1e-9)
        lead = own / (own + others) if own + others and self._evaluations.all() else 1.0
        lead -= np.interp(self._error, HANDICAP_ERRORS, [0, HANDICAP])
        least = float(np.interp(lead, LEADS, LEAST_SHARES))
        return least, float(np.interp(lead, LEADS, GREATEST_SHARES))

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns up to ``count`` solutions, the most promising first."""
        archive, count = self._context.archive, min(count, MOST_PROPOSED)
        if archive.empty or max(len(self._model), len(archive)) < FIRST_RESULTS:
            points = self._first_points(count)
            return self._space.decode(points), blank_tickets(
                len(points), archive.measure_dim
            )

        self._follow_cells()
        elites, results, self._floor, bars = self._read_archive()
        fit = self._model.fit(elites, results, self._floor, count)
        self._error = float(fit.error)
        gain = ExpectedGain(bars, self._calibration)
        finalists = self._search(fit, gain, elites, count)
        cells = self._landings(finalists, FINAL_DRAWS)[:, 1:]
        rows, tickets = gain.choose(finalists, cells, count)
        others = np.delete(finalists.points, rows, axis=0)
        self._runners_up = others[: max(PARENTS * count, LEAST_PARENTS)]
        tickets["number"] = self._proposed + 1 + np.arange(len(tickets))
        self._proposed += len(tickets)
        self._pending = np.concatenate([self._pending, tickets])
        return self._space.decode(finalists.points[rows]), tickets

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Learns from the results of every source, and checks its own forecasts."""
        self._follow_cells()
        results = np.c_[_tamed(outcome.objective), self._cells.clip(outcome.measures)]
        self._model.learn(self._space.encode(outcome.solutions), results)
        # Forecasts count from the floor, so a gain over a penalty below it must too.
        gains = np.maximum(np.fmin(outcome.gains, results[:, 0] - self._floor), 0)
        cells = np.zeros(len(results), np.intp)
        if (gained := (gains > 0) & ~outcome.failed).any():
            cells[gained] = self._cells.index_of(outcome.measures[gained])
        if len(rows):
            screened = np.isin(tickets["number"], self._pending["number"])
            rows = rows[screened]
            self._calibration.learn(tickets[screened], cells[rows], gains[rows])
            self.withdraw(tickets)
        self._calibration.forgive(cells[gained])
        if len(rows) or self._evaluations.any():
            memory, own = LEAD_MEMORY**outcome.rounds, gains[rows].sum()
            self._gains = memory * self._gains + [own, max(gains.sum() - own, 0)]
            spent = [len(rows), len(gains) - len(rows)]
            self._evaluations = memory * self._evaluations + spent

    def withdraw(self, tickets: Tickets) -> None:
        """Stops counting on these solutions' gains."""
        ended = np.isin(self._pending["number"], tickets["number"])
        self._pending = self._pending[~ended]

    def _follow_cells(self) -> None:
        """Forgets what it knew of each cell, if the archive was retessellated."""
        if (cells := self._context.archive.cells) != len(self._calibration.empty):
            self._calibration = Calibration(cells, self._cells.size)
            self._pending = self._pending[:0]

    def _first_points(self, count: int) -> Floats:
        """Returns points for a model to begin with, widely spread around parents."""
        space, rng = self._space, self._context.rng
        if not self._mutates or space.steps is None:
            return np.zeros((0, len(space.low)))
        first = self._context.parents.first
        if len(first):
            origins = first[rng.integers(len(first), size=count)]
        else:
            origins = self._context.parents.draw(np.zeros(count))
        steps = space.steps * log_uniform(FIRST_STEPS, count, rng)
        return space.encode(origins) + steps * rng.standard_normal(steps.shape)

    def _read_archive(self) -> tuple[Floats, Floats, float, Floats]:
        """Returns some elites' points and results, the floor, and each cell's bar.

        The floor is the bar of an empty cell. Proposals under way raise the bars.
        """
        archive = self._context.archive
        cells, objective, measures = archive.data(
            ["index", "objective", "measures"], "tuple"
        )
        objective, floor = _tamed(objective), float(_tamed(archive.qd_score_offset))
        low, high = np.percentile(objective, [10, 90], method="nearest")
        if high <= floor:  # It is no lower bound, so new cells would seem a loss.
            floor = float(low - ((high - low) or abs(low) or 1.0))
        bars = np.full(archive.cells, floor)
        bars[cells] = np.maximum(objective, floor)
        np.add.at(bars, self._pending["cells"], self._pending["gains"])
        self._calibration.empty[:] = True
        self._calibration.empty[cells] = False

        some = self._context.rng.permutation(len(cells))[:FITTED]
        _, elites = archive.retrieve(measures[some])
        numbers = self._cells.clip(coordinates(archive, elites["measures"]))
        results = np.c_[objective[some], numbers]
        return self._space.encode(elites["solution"]), results, floor, bars

    def _search(
        self, fit: Fit, gain: ExpectedGain, elites: Floats, count: int
    ) -> Forecast:
        """Breeds candidates from the best so far, and returns the best of all."""
        space, rng = self._space, self._context.rng
        least, most = CANDIDATE_LIMITS
        size = min(max(CANDIDATES * count, least), most)
        leaders = max(PARENTS * count, LEAST_PARENTS)
        points, parents = np.vstack([self._runners_up, *self._children(count)]), elites
        best = fit.forecast(elites[:1]).take(slice(0))
        values, homes = np.zeros(0), np.zeros(0, np.intp)
        for _ in range(GENERATIONS if self._mutates else 1):
            if self._mutates:
                box = self._cells.size
                bred = candidates(parents, elites, size, fit, box, space, rng)
                points = np.vstack([points, bred])
            points = self._new(space.snap(points), best.points)
            if not len(points):
                continue
            forecast = fit.forecast(points)
            cells = self._landings(forecast, DRAWS)
            values = np.r_[values, gain.of(forecast, cells[:, 1:])]
            homes = np.r_[homes, cells[:, 0]]
            # The best of each cell come first, so that the batch can spread out.
            order = np.argsort(-values, kind="stable")
            firsts = np.sort(np.unique(homes[order], return_index=True)[1])[:leaders]
            kept = np.r_[order[firsts], np.delete(order, firsts)[:leaders]]
            best, values, homes = (
                best.join(forecast).take(kept),
                values[kept],
                homes[kept],
            )
            points, parents = points[:0], best.points[:leaders]
        return best

    def _new(self, points: Floats, kept: Floats) -> Floats:
        """Leaves out points that were proposed or are kept, and copies of others."""
        if not (self._space.whole.any() or self._operators):
            return points  # Among real numbers they are too rare to look for.
        solutions = self._space.decode(np.vstack([kept, points]))
        return points[self._context.seen.unseen(solutions)[len(kept) :]]

    def _children(self, count: int) -> list[Floats]:
        """Returns as many children of the user's operators as are allowed."""
        if not self._operators:
            return []
        rng, size = self._context.rng, len(self._operators)
        calls = rng.multinomial(self._operator_calls * count, np.full(size, 1 / size))
        return [
            self._space.encode(operator.propose(int(wanted))[0])
            for operator, wanted in zip(self._operators, calls, strict=True)
            if wanted
        ]

    def _landings(self, forecast: Forecast, draws: int) -> Indices:
        """Returns the cell of each candidate's mean, and then those of its draws."""
        mean, deviation = forecast.mean[:, 1:], forecast.deviation[:, 1:]
        if not len(mean):
            return np.zeros((0, 1 + draws), np.intp)
        normal = normal_draws(draws, mean.shape[1], self._context.rng)
        return self._cells.landings(mean, deviation, normal)
