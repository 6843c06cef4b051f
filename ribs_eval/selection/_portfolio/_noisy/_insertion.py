"""How results enter the archive when they are noisy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._pyribs import has_fixed_cells, is_categorical
from ribs_eval._stored import Stored
from ribs_eval._wrapper import unwrap
from ribs_eval.selection._allocation._gain import Winners
from ribs_eval.selection._geometry import Floats, coordinates
from ribs_eval.selection._portfolio._insertion import Inserted
from ribs_eval.selection._portfolio._source import Context, Rows, Solutions
from ribs_eval.selection._portfolio._tuning import LARGEST_RESULT
from ribs_eval.selection._portfolio._user_operators import solution_shape

from ._candidates import Candidates
from ._cells import CellChances
from ._estimates import ErrorModel, Estimate
from ._ranking import Ranking
from ._regression import MEASURES, OBJECTIVE, nearest, predict
from ._tuning import (
    DEPTH,
    MOST_KNOWN,
    MOSTLY_NOISE,
    NEIGHBOURS,
    NOISE_SETTLES,
    RECENT,
    SCREEN_NEIGHBOURS,
    STALE_FACTOR,
)

# Predictions at a time, which bounds their memory.
_AT_ONCE = 256


def _parts(rows: NDArray[Any]) -> list[NDArray[Any]]:
    return np.array_split(rows, 1 + len(rows) // _AT_ONCE)


class NoisyInsertion(Stored):
    """Keeps the archive filled with each cell's most valuable candidate.

    Attributes:
        candidates: The solutions that it keeps.
        ranking: Has their values.
        errors: What it has learned of the noise.
    """

    def __init__(self, context: Context) -> None:
        archive = context.archive
        if not (has_fixed_cells(archive) or is_categorical(archive)):
            raise ValueError(
                f"noisy=True needs cells that stay in place, which those of a "
                f"{type(unwrap(archive)).__name__} do not. Use a Grid, CVT or "
                "Categorical archive."
            )
        self._context = context
        self._numeric = np.dtype(archive.dtypes["solution"]).kind in "biuf"
        size = (
            np.prod(solution_shape(archive)) if self._numeric else archive.measure_dim
        )
        self.candidates = Candidates(archive, int(size))
        self.errors = ErrorModel(1 + archive.measure_dim)
        # The least and the greatest result, beyond which no estimate may lie.
        self._extremes = np.zeros((0, 1 + archive.measure_dim))
        self._cell_chances = CellChances(archive)
        self._learned = np.zeros((2, 1 + archive.measure_dim))  # At the last renewal.
        self.ranking = Ranking(self.candidates, float(archive.qd_score_offset))
        self._stats: Any = None

    def add(self, data: dict[str, NDArray[Any]]) -> Inserted:
        """Takes the arguments of ``archive.add``. A known solution is a repeat."""
        self.candidates.check(data)
        self.catch_up()
        rows, new = self._record(data)
        table, firsts = self.candidates, rows[new]
        cells = table["cell"][firsts]
        gains = self.ranking.arrival_gains(firsts)
        order = np.argsort(-gains, kind="stable")
        order = order[gains[order] != 0]
        # Of several for one cell, only the best adds anything.
        order = order[np.unique(cells[order], return_index=True)[1]]
        winners = Winners(new[order], cells[order], gains[order])
        estimates = table["mean"][rows]
        self._fill_archive()
        return Inserted(winners, estimates[:, 0], estimates[:, 1:])

    @property
    def predicts(self) -> bool:
        """Whether it has seen noise, and enough solutions for a forecast."""
        enough = len(self.candidates.in_use) > NEIGHBOURS
        return enough and bool(self.errors.noise.any())

    def forecast(self, solutions: Solutions) -> tuple[Floats, Floats]:
        """Returns the mean results expected of untried numbers, and their errors."""
        table, found = self.candidates, []
        known = self._some(table.in_use)
        for points in _parts(self._points(solutions)):
            near = nearest(table, points, known, SCREEN_NEIGHBOURS)
            found.append(predict(table, points, near, [OBJECTIVE, MEASURES]))
        mean, nominal = np.concatenate(found, axis=1)
        return mean, np.sqrt(self.errors.scale * nominal)

    def holds(self, solutions: Solutions) -> NDArray[np.bool_]:
        """Returns which solutions are elites. A repeat may have shown their luck."""
        return np.isin(self.candidates.find(solutions), self.ranking.elites)

    def catch_up(self) -> None:
        """Follows what others did to the archive. An elite of theirs counts once."""
        archive, table = self._context.archive, self.candidates
        if archive.stats is self._stats:
            return
        data = {name: archive.data(name) for name in table.fields}
        if archive.empty:
            table.drop(table.in_use)
        elif (unknown := table.find(data["solution"]) < 0).any():
            self._record({name: values[unknown] for name, values in data.items()})
        if len(table.in_use):
            self._estimate(table.in_use)
        self._fill_archive()

    def statistics(self) -> dict[str, NDArray[Any]]:
        """Returns the elites' counts and standard errors, in their order."""
        self.catch_up()
        index, elites = self._context.archive.data("index"), self.ranking.elites
        rows = elites[np.searchsorted(self.candidates["cell"][elites], index)]
        errors = np.sqrt(self.candidates["variance"][rows])
        if not self.errors.repeats:
            errors[:] = np.nan
        return {
            "index": index,
            "count": self.candidates.means.count[rows],
            "objective_error": errors[:, 0],
            "measures_error": errors[:, 1:],
        }

    def _record(self, data: dict[str, NDArray[Any]]) -> tuple[Rows, Rows]:
        """Books results. Returns their rows, and the positions of new solutions."""
        table, errors = self.candidates, self.errors
        measures = coordinates(self._context.archive, data["measures"])
        results = np.column_stack([data["objective"], measures])
        results = results.clip(-LARGEST_RESULT, LARGEST_RESULT)
        seen = np.vstack([self._extremes, results])
        self._extremes = np.array([seen.min(axis=0), seen.max(axis=0)])
        known = table.in_use
        # Solutions that are no numbers have neighbours by their measures.
        if self._numeric:
            points = self._points(data["solution"])
        else:
            points = self._context.measures.place(measures)
        rows, new = table.enter(data, points)
        if (again := table.means.count[rows] > 0).any():
            before = table.sample(rows[again]), table.estimate(rows[again])
            errors.learn_noise(results[again], *before)
        table.means.add(rows, results)
        changed = np.unique(rows)
        learned = np.array([errors.noise, np.cbrt(errors.scale)])
        low, high = np.sort([learned, self._learned], axis=0)
        if (high > STALE_FACTOR * low).any():
            self._learned = learned
            self._estimate(table.in_use)
            # Predictions that took the noise for less would be trusted for good.
            if errors.repeats <= NOISE_SETTLES + again.sum():
                changed = table.in_use
        # Without noise, a prediction has nothing to add.
        if errors.noise.any() and len(known) > NEIGHBOURS:
            for part in _parts(changed):
                self._predict(part, self._some(known))
            priors = table["predicted"][rows[new]], table["nominal"][rows[new]]
            errors.learn_errors(results[new], *priors)
        self._estimate(changed)
        return rows, new

    def _points(self, solutions: Solutions) -> Floats:
        """Returns numeric solutions as what their neighbours are found by."""
        space = self._context.parameters
        if space is None:
            return solutions.reshape(len(solutions), -1)
        return space.encode(solutions) / (1 if space.steps is None else space.steps)

    def _some(self, known: Rows) -> Rows:
        """Returns the rows among which neighbours are sought."""
        if len(known) <= MOST_KNOWN:
            return known
        return self._context.rng.choice(known, MOST_KNOWN, replace=False)

    def _predict(self, rows: Rows, known: Rows) -> None:
        table, means, noise = self.candidates, self.candidates.means, self.errors.noise
        points = table["point"][rows].astype(float)
        near = nearest(table, points, known, NEIGHBOURS, rows)
        table["near_squares"][rows] = means.squares[near].sum(axis=1)
        table["near_freedom"][rows] = (means.count[near] - 1).sum(axis=1)
        groups = [OBJECTIVE]
        if self._numeric and not is_categorical(self._context.archive):
            spread = means.mean[known, MEASURES].var(axis=0)
            if (noise[MEASURES] <= MOSTLY_NOISE * spread).all():
                groups.append(MEASURES)
        table["predicted"][rows], table["nominal"][rows] = predict(
            table, points, near, [group for group in groups if noise[group].any()]
        )

    def _estimate(self, rows: Rows) -> None:
        archive, table = self._context.archive, self.candidates
        sample = table.sample(rows)
        found = self.errors.estimate(
            sample, table["predicted"][rows], table["nominal"][rows]
        )
        np.clip(found.mean, *self._extremes, out=found.mean)
        for name, column in zip(Estimate._fields, found, strict=True):
            table[name][rows] = column
        cells = table["cell"][rows] = archive.index_of(self._measures(rows))
        measures = found.mean[:, 1:], found.variance[:, 1:]
        table["chance"][rows] = self._cell_chances(cells, *measures)
        if is_categorical(archive):
            table["chance"][rows] /= 1 + sample.squares[:, 1:].any(axis=1)

    def _measures(self, rows: Rows) -> NDArray[Any]:
        """Returns the measures to store. Categories have no mean, so the first."""
        first, mean = self.candidates.fields["measures"], self.candidates["mean"][rows]
        if is_categorical(self._context.archive):
            return first[rows]
        return mean[:, 1:] if first.dtype.kind == "f" else np.rint(mean[:, 1:])

    def _fill_archive(self) -> None:
        """Stores each cell's best candidate, and drops the worst."""
        archive, table = self._context.archive, self.candidates
        rows, ranks = self.ranking.rank(archive.cells)
        # A pyribs archive can neither lower nor remove one elite.
        archive.clear()
        if len(elites := rows[ranks == 0]):
            data = {name: column[elites] for name, column in table.fields.items()}
            data["objective"] = table["mean"][elites, 0]
            archive.add(**data | {"measures": self._measures(elites)})
        self._stats = archive.stats
        old = table["number"][rows] < table.arrivals - RECENT
        table.drop(rows[(ranks >= DEPTH) & old & (table["waiting"][rows] == 0)])
