"""Evolution strategies that take any share of a batch of any size."""

from typing import Any

import numpy as np
from ribs.emitters.opt import CMAEvolutionStrategy, SeparableCMAEvolutionStrategy

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats, reflect

from ._baseline import SmoothBaseline
from ._operators import BuiltInOperator
from ._source import Context, Outcome, Rows, Solutions, Source, Tickets
from ._tuning import (
    ENOUGH_RESULTS,
    FIRST_STEPS,
    FULL_COVARIANCE_UP_TO,
    GREATEST_STRATEGY_SHARE,
    IMPROVEMENT_MEMORY,
    LARGEST_POPULATION,
    LEARNING_RATE,
    LEAST_GENERATIONS,
    LOSING_SHARE,
    POPULATIONS_PER_BATCH,
    RESTART_SPREAD,
    STEP_JITTER,
    TRIAL_GENERATIONS,
)


class Strategy(Stored):
    """One run of pyribs' CMA-ES, whose generation can be spread over many proposals.

    It searches in units of its first steps, so no tolerance depends on the user's. A
    parameter with a step of 0 stays as it is.

    Attributes:
        generations: How many it has completed.
        improvement: The recent mean of the values it was told, counting losses as 0.
        finished: Whether another should take its place.
    """

    def __init__(
        self, centre: Floats, steps: Floats, population: int, seed: int
    ) -> None:
        size = np.count_nonzero(steps)
        full = size <= FULL_COVARIANCE_UP_TO
        kind = CMAEvolutionStrategy if full else SeparableCMAEvolutionStrategy
        self._optimizer: Any = kind(1.0, size, population, seed)
        self._optimizer.reset(np.zeros(size))
        self._centre, self._steps = centre, steps
        self._generation = np.zeros((0, size))
        self._values = np.zeros(0)  # NaN until a result is in.
        self._asked = 0
        self.generations = 0
        self.improvement = 0.0
        self.finished = False

    @property
    def steps(self) -> Floats:
        """``(parameters,)`` its first steps, times its latest generation's spread."""
        return self._steps * np.sqrt(self._generation.var(axis=0).mean())

    def ask(self, most: int) -> tuple[Floats, Rows]:
        """Returns up to ``most`` points of the current generation, and their rows."""
        if not len(self._values):
            self._generation, self._asked = self._optimizer.ask(), 0
            self._values = np.full(len(self._generation), np.nan)
        rows = np.arange(self._asked, min(self._asked + most, len(self._values)))
        self._asked += len(rows)
        points = np.tile(self._centre, (len(rows), 1))
        moving = self._steps > 0
        points[:, moving] += self._steps[moving] * self._generation[rows]
        return points, rows

    def tell(self, rows: Rows, values: Floats) -> None:
        """Takes the values to rank by: minus infinity where there is no result."""
        self._values[rows] = values
        self.adapt_if_told(1.0)

    def adapt_if_told(self, share: float) -> None:
        """Ends the generation, if all of it is out and this share of it is back."""
        values = self._values
        if not 0 < len(values) == self._asked or np.isnan(values).mean() > 1 - share:
            return
        self._values = np.zeros(0)
        self.generations += 1
        known = values[np.isfinite(values)]
        if len(known) < 2:
            self.finished = True
            return
        values = np.where(np.isfinite(values), values, -np.inf)
        order = np.argsort(-values, kind="stable")
        self._optimizer.tell(order, values, min(len(values) // 2, len(known)))
        rate = 1 - IMPROVEMENT_MEMORY if self.generations > 1 else 1
        self.improvement += rate * (np.maximum(values, 0).mean() - self.improvement)
        spread = np.ptp(self._generation, axis=0).max()
        self.finished = bool(
            np.ptp(known) <= 1e-12 * np.abs(known).max()
            or not 1 / RESTART_SPREAD < spread < RESTART_SPREAD
            # One value, as its own test for equal values is in the objective's units.
            or self._optimizer.check_stop(known[:1])
        )


class StrategyPool(Source):
    """As many strategies as its share needs, ranked by their smooth improvement.

    The run begins with a trial of step sizes: the first strategies differ in theirs,
    and one that falls behind starts again with that of the best. A strategy keeps the
    categories of the elite that it starts from.

    A ticket is a strategy's position and serial number, a generation and a row.

    Args:
        context: What the sources share.
        gaussian: The operator whose step sizes a new strategy takes.
        batch_size: The usual size of a proposal.
        least_share: What it keeps of the batch even without gains.
    """

    def __init__(
        self,
        context: Context,
        gaussian: BuiltInOperator,
        batch_size: int,
        least_share: float,
    ) -> None:
        default = 4 + int(3 * np.log(np.count_nonzero(~context.parameters.category)))
        self._population = min(
            max(batch_size // POPULATIONS_PER_BATCH, default), LARGEST_POPULATION
        )
        self._context = context
        self._gaussian = gaussian
        self._least_share = least_share
        self._baseline = SmoothBaseline(context.archive, LEARNING_RATE)
        self._strategies: list[Strategy] = []
        self._serials: list[int] = []
        self._running = 1  # How many strategies the latest proposal reached.
        self._generations = 0.0  # Of an average strategy, since the run began.
        self._best_steps: Floats | None = None

    @property
    def limits(self) -> tuple[float, float]:
        """Its least and greatest share."""
        return self._least_share, GREATEST_STRATEGY_SHARE

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Fills ``count`` from the first strategies that wait for no results."""
        batches: list[Floats] = []
        tickets = []
        while count:
            position = len(batches)
            strategy = self._ready(position)
            points, rows = strategy.ask(count)
            origin = [position, self._serials[position], strategy.generations]
            batches.append(points)
            tickets.append(np.column_stack([np.tile(origin, (len(rows), 1)), rows]))
            count -= len(rows)
        self._running = len(batches)
        space = self._context.parameters
        # Clipping would leave a strategy nothing to go by, once it is past a bound.
        points = reflect(np.concatenate(batches), space.low, space.high)
        return space.decode(points), np.concatenate(tickets)

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Ranks its solutions, with the failed ones last."""
        if not len(rows):
            return
        values = np.full(len(rows), -np.inf)
        if (known := ~outcome.failed[rows]).any():
            values[known] = self._baseline.improvements(
                outcome.estimates[rows[known]], outcome.places[rows[known]]
            )
        self._tell(tickets, values)
        self._generations += len(rows) / (self._population * self._running)
        self._best_steps = None
        if self._generations < TRIAL_GENERATIONS:
            self._end_the_worst(self._strategies[: self._running])

    def withdraw(self, tickets: Tickets) -> None:
        """Ranks these solutions last."""
        self._tell(tickets, np.full(len(tickets), -np.inf))

    def _tell(self, tickets: Tickets, values: Floats) -> None:
        for position in np.unique(tickets[:, 0]).tolist():
            strategy = self._strategies[position]
            origin = [position, self._serials[position], strategy.generations]
            # The others are late: their generation has ended without them.
            if (current := (tickets[:, :3] == origin).all(axis=1)).any():
                strategy.tell(tickets[current, 3], values[current])

    def _ready(self, position: int) -> Strategy:
        if position == len(self._strategies):
            self._strategies.append(self._new(position))
            self._serials.append(0)
        # A slow evaluation must not hold up a whole strategy.
        self._strategies[position].adapt_if_told(ENOUGH_RESULTS)
        if self._strategies[position].finished:
            self._strategies[position] = self._new(position)
            self._serials[position] += 1
        return self._strategies[position]

    def _new(self, position: int) -> Strategy:
        space, rng = self._context.parameters, self._context.rng
        centre = space.encode(self._context.parents.draw(np.ones(1)))[0]
        steps = self._gaussian.steps * ~space.category
        if position == len(self._strategies):
            if self._generations < TRIAL_GENERATIONS:
                steps = steps * FIRST_STEPS[position % len(FIRST_STEPS)]
        elif self._best_steps is not None:
            steps = self._best_steps * np.exp(rng.normal(0, STEP_JITTER))
        return Strategy(centre, steps, self._population, int(rng.integers(2**63)))

    def _end_the_worst(self, strategies: list[Strategy]) -> None:
        best = max(strategies, key=lambda strategy: strategy.improvement)
        tried = [each for each in strategies if each.generations >= LEAST_GENERATIONS]
        worst = min(tried, key=lambda strategy: strategy.improvement, default=best)
        if worst.improvement < LOSING_SHARE * best.improvement and not best.finished:
            worst.finished, self._best_steps = True, best.steps
