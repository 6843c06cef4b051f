"""Aims offspring at chosen cells, by regressing solutions on their measures."""

import numpy as np

from ribs_eval.selection._geometry import Floats

from ._source import Context, Outcome, Rows, Solutions, Source, Tickets
from ._tuning import AIMED_AT_EMPTY, INVERSE_MEMORY, INVERSE_REACH, INVERSE_RIDGE


def inverse_map(places: Floats, points: Floats) -> Floats:
    """Returns ``(measures, parameters)`` how points change as their measures do."""
    places = places - places.mean(axis=0)
    products = places.T @ places
    ridge = INVERSE_RIDGE * np.trace(products) / len(products) or 1.0
    return np.linalg.solve(products + ridge * np.eye(len(products)), places.T @ points)


class InverseRegression(Source):
    """Moves an elite by the step that would take its measures towards another cell.

    Among many measures, some cells border on no place that the search has been to, so
    no small step shows the way to them.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._points = np.zeros((0, len(context.parameters.low)))
        self._places = np.zeros((0, context.archive.measure_dim))

    def propose(self, count: int) -> tuple[Solutions, Tickets]:
        """Returns offspring, or none until it has seen some results."""
        context = self._context
        archive, space, rng = context.archive, context.parameters, context.rng
        if archive.empty or len(self._points) < 2:
            return context.parents.first[:0], np.zeros(0)
        empty = np.ones(archive.cells, dtype=bool)
        empty[archive.data("index")] = False
        cells = rng.integers(archive.cells, size=count)
        if empty.any():
            aimed = rng.binomial(count, AIMED_AT_EMPTY)
            cells[:aimed] = rng.choice(np.flatnonzero(empty), aimed)
        elites = archive.sample_elites(count)
        way = context.measures.centres(cells) - context.measures.locate(
            elites["measures"]
        )
        steps = way @ inverse_map(self._places, self._points) * ~space.category
        steps *= rng.uniform(*INVERSE_REACH, (count, 1))
        return space.decode(space.encode(elites["solution"]) + steps), np.zeros(count)

    def learn(self, tickets: Tickets, rows: Rows, outcome: Outcome) -> None:
        """Keeps the latest results of all sources."""
        points = self._context.parameters.encode(outcome.solutions[~outcome.failed])
        places = outcome.places[~outcome.failed]
        self._points = np.concatenate([self._points, points])[-INVERSE_MEMORY:]
        self._places = np.concatenate([self._places, places])[-INVERSE_MEMORY:]
