"""Aims offspring at chosen cells, by regressing solutions on their measures."""

import numpy as np

from ribs_eval.selection._geometry import Floats

from ._source import Context, Outcome, Rows, Solutions, Source, Tickets
from ._tuning import (
    AIMED_AT_EMPTY,
    INVERSE_MEMORY,
    INVERSE_REACH,
    INVERSE_RIDGE,
    LONGEST_WAY,
    TRIES_FOR_EMPTY,
)


class InverseRegression(Source):
    """Moves an elite by the step that would take its measures towards another cell.

    Among many measures, some cells border on no place that the search has been to, so
    no small step shows the way to them.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        inputs = 1 + context.archive.measure_dim
        # Recent sums of (1, place) times (1, place, point), over all sources' results.
        self._sums = np.zeros((inputs, inputs + len(context.parameters.low)))

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns offspring, or none until it has seen the measures vary."""
        context = self._context
        archive, space, rng = context.archive, context.parameters, context.rng
        moments = self._sums / max(self._sums[0, 0], 1.0)
        covariance = (moments - moments[:, :1] * moments[0])[1:, 1:]
        among, across = np.split(covariance, [archive.measure_dim], axis=1)
        if archive.empty or (variance := np.trace(among)) < 1e-12:
            return context.parents.first[:0], np.zeros(0)
        ridge = INVERSE_RIDGE * variance / len(among) * np.eye(len(among))
        slopes = np.linalg.solve(among + ridge, across) * ~space.category

        elites = archive.sample_elites(count)
        ways = self._targets(count) - context.measures.locate(elites["measures"])
        lengths = np.linalg.norm(ways, axis=1, keepdims=True) / np.sqrt(variance)
        ways *= rng.uniform(*INVERSE_REACH, (count, 1))
        ways /= np.maximum(lengths / LONGEST_WAY, 1.0)
        points = space.encode(elites["solution"]) + ways @ slopes
        return space.decode(points), np.zeros(count)

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Adds the results to the sums."""
        points = self._context.parameters.encode(outcome.solutions[~outcome.failed])
        inputs = np.column_stack(
            [np.ones(len(points)), outcome.places[~outcome.failed]]
        )
        self._sums *= np.exp(-len(points) / INVERSE_MEMORY)
        self._sums += inputs.T @ np.column_stack([inputs, points])

    def _targets(self, count: int) -> Floats:
        archive, rng = self._context.archive, self._context.rng
        cells = rng.integers(archive.cells, size=(TRIES_FOR_EMPTY, count))
        empty = ~np.isin(cells, archive.data("index"), kind="table")
        tries = np.where(rng.random(count) < AIMED_AT_EMPTY, empty.argmax(axis=0), 0)
        return self._context.measures.centres(cells[tries, np.arange(count)])
