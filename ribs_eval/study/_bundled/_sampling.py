"""MAP-Elites that judges each solution by the mean of several evaluations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ribs_eval._stored import Stored


class Candidate(Stored):
    """A solution with the sum of its results.

    Attributes:
        solution: A batch of just that solution.
        total: The objective and the measures, summed over ``count`` evaluations.
        means: Their means when it was last placed.
        waiting: How many more evaluations it gets before it is placed.
        cell: Where it was last placed, if anywhere.
    """

    def __init__(self, solution: np.ndarray) -> None:
        self.solution = solution.copy()
        self.total: Any = 0.0
        self.means: Any = None
        self.count = self.waiting = 0
        self.cell: int | None = None


class SamplingScheduler(Stored):
    """ME-sampling and, with a depth and extraction, Extract-ME.

    Each ``ask`` returns ``batch_size`` rows, in which a solution stands ``samples``
    times. Those that do not fit begin the next batch.

    Attributes:
        archive: The best candidate of each cell, by its means.
        emitters: The one emitter, which draws its parents from ``archive``.
        batch_size: Evaluations in each iteration.
        on_failure: With ``"skip"``, a row with NaN is left out of the means.
    """

    def __init__(
        self,
        archive: Any,
        emitter: Any,
        *,
        batch_size: int,
        samples: int,
        depth: int,
        extracted: float,
        on_failure: str,
        seed: int,
    ) -> None:
        self.archive, self.emitters = archive, [emitter]
        self.batch_size, self.on_failure = batch_size, on_failure
        self._samples, self._depth, self._extracted = samples, depth, extracted
        self._rng = np.random.default_rng(seed)
        self._cells: dict[int, list[Candidate]] = {}  # Each with its best first.
        self._queue: list[Candidate] = []
        self._asked = False
        self._extractions_due = 0.0

    @property
    def result_archive(self) -> Any:
        """The same as ``archive``."""
        return self.archive

    def ask(self) -> np.ndarray:
        """Returns the next batch."""
        if self._asked:
            raise RuntimeError("ask cannot be called again before tell.")
        while len(self._queue) < self.batch_size:
            offspring = self.emitters[0].ask()
            chosen = [Candidate(offspring[i : i + 1]) for i in range(len(offspring))]
            self._extractions_due += (
                len(chosen) * self._extracted / (1 - self._extracted)
            )
            count, self._extractions_due = divmod(self._extractions_due, 1)
            for candidate in chosen + self._extract(int(count)):
                candidate.waiting = self._samples
                self._queue += [candidate] * self._samples
        self._asked = True
        return np.concatenate([c.solution for c in self._queue[: self.batch_size]])

    def _extract(self, count: int) -> list[Candidate]:
        """Draws candidates from the cells, with the weight exp(-rank in the cell)."""
        if not (count and self._cells):
            return []
        cells = list(self._cells.values())
        held = np.arange(self._depth) < np.array([len(c) for c in cells])[:, None]
        rows, ranks = np.nonzero(held)
        weights = np.exp(-ranks)
        drawn = self._rng.choice(
            len(rows), min(count, len(rows)), replace=False, p=weights / weights.sum()
        )
        chosen = (cells[rows[i]][ranks[i]] for i in drawn)
        return [candidate for candidate in chosen if not candidate.waiting]

    def tell(self, objective: ArrayLike, measures: ArrayLike) -> None:
        """Takes the results of the batch. After a refusal, it can be told again.

        Raises:
            RuntimeError: ``ask`` has not been called.
            ValueError: A shape is wrong, or a value is not finite.
        """
        self._take(self.batch_size, objective, measures)

    def tell_part(self, objective: ArrayLike, measures: ArrayLike) -> None:
        """Takes the results of the first rows, when a budget cuts the batch."""
        self._take(min(np.size(objective), self.batch_size), objective, measures)

    def _take(self, rows: int, objective: ArrayLike, measures: ArrayLike) -> None:
        if not self._asked:
            raise RuntimeError("tell was called without ask.")
        shapes = (rows,), (rows, self.archive.measure_dim)
        if (np.shape(objective), np.shape(measures)) != shapes:
            raise ValueError(
                f"objective and measures have shapes {np.shape(objective)} and "
                f"{np.shape(measures)}, but must have {shapes[0]} and {shapes[1]}."
            )
        results = np.column_stack([objective, measures]).astype(float)
        worked = np.isfinite(results).all(axis=1)
        if not (worked.all() or self.on_failure == "skip"):
            raise ValueError(
                f"Row {worked.argmin()} has the objective and measures "
                f"{results[worked.argmin()].tolist()}. They must be finite, unless the "
                "domain has on_failure='skip'."
            )
        told, self._queue = self._queue[:rows], self._queue[rows:]
        self._asked = False
        finished = []
        for candidate, result, counts in zip(told, results, worked, strict=True):
            if counts:
                candidate.total = candidate.total + result
                candidate.count += 1
            candidate.waiting -= 1
            if candidate.count and not candidate.waiting:
                candidate.means = candidate.total / candidate.count
                finished.append(candidate)
        if finished:
            self._place(finished)

    def _place(self, candidates: list[Candidate]) -> None:
        batch = _batch(candidates)
        if not self._extracted and self._depth == 1:
            self.archive.add(*batch)
            return
        for candidate in candidates:
            if candidate.cell is not None:
                self._cells[candidate.cell].remove(candidate)
                if not self._cells[candidate.cell]:
                    del self._cells[candidate.cell]
        cells = self.archive.index_of(batch[2]).tolist()
        for candidate, cell in zip(candidates, cells, strict=True):
            candidate.cell = cell
            held = self._cells.setdefault(cell, [])
            held.append(candidate)
            held.sort(key=lambda c: -c.means[0])
            if len(held) > self._depth:
                held.pop().cell = None
        # A pyribs archive can neither lower nor remove one elite.
        self.archive.clear()
        self.archive.add(*_batch([held[0] for held in self._cells.values()]))


def _batch(candidates: list[Candidate]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the solutions, mean objectives and mean measures."""
    means = np.array([c.means for c in candidates])
    return np.concatenate([c.solution for c in candidates]), means[:, 0], means[:, 1:]
