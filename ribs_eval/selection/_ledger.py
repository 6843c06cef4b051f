"""Each emitter's recent QD gain per evaluation, by region of measure space."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from ribs_eval.selection._census import Census, find, fingerprints
from ribs_eval.selection._geometry import Floats, extent

_REGIONS = 16
# The weight that an iteration's evidence keeps in the next iteration.
_MEMORY = 0.9


class Ledger:
    """Credits what an archive gains to the emitters whose solutions brought it.

    An idle emitter keeps its last rates, though they count for less and less against
    its next batch. Gains shrink over a run, so it is tried again sooner or later.

    Attributes:
        rates: ``(emitters, regions)`` recent gain per evaluation.
        evaluations: ``(emitters,)`` all evaluations so far.
    """

    def __init__(self, archive: Any, emitters: int) -> None:
        self.rates = np.zeros((emitters, _REGIONS))
        self.evaluations = np.zeros(emitters, dtype=np.int64)
        self._evidence = np.zeros(emitters)
        self._archive = archive
        self._census = Census.of(archive)
        # Evenly spread centres in the box around the elites, in any dimension.
        sobol = qmc.Sobol(archive.measure_dim, scramble=False)
        self._centres = sobol.random(_REGIONS) + 0.5 / _REGIONS

    def age(self) -> None:
        """Starts an iteration."""
        self._evidence *= _MEMORY

    def credit(
        self,
        emitted: NDArray[np.intp],
        objective: ArrayLike | None,
        measures: ArrayLike,
    ) -> None:
        """Books a batch that was just added, of which emitter i made ``emitted[i]``."""
        before, census = self._census, Census.of(self._archive)
        self._census = census
        turnover = census.since(before)
        gains = np.zeros_like(self.rates)
        if len(turnover.arrivals) and emitted.any():
            arrival = find(
                self._keys(objective, measures), census.keys(turnover.arrivals)
            )
            owner = np.repeat(np.arange(len(emitted)), emitted)
            # Emitters that made the same solution are each credited with it, once.
            count = len(turnover.arrivals)
            owner, arrival = np.divmod(
                np.unique((owner * count + arrival)[arrival >= 0]), count
            )
            region = self._regions(census, turnover.arrivals[arrival])
            np.add.at(gains, (owner, region), turnover.gain[arrival])

        self.evaluations += emitted
        self._evidence += emitted
        ran = emitted > 0
        surprise = gains[ran] - emitted[ran, None] * self.rates[ran]
        self.rates[ran] = np.maximum(
            self.rates[ran] + surprise / self._evidence[ran, None], 0.0
        )

    def _keys(
        self, objective: ArrayLike | None, measures: ArrayLike
    ) -> NDArray[np.uint64]:
        """Returns the fingerprints that the batch's rows have once they are stored."""
        dtypes = self._archive.dtypes
        stored = np.asarray(measures, dtype=dtypes["measures"])
        objective = np.zeros(len(stored)) if objective is None else objective
        return fingerprints(np.asarray(objective, dtype=dtypes["objective"]), stored)

    def _regions(self, census: Census, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        places: Floats = census.measures[rows] - census.measures.min(axis=0)
        return cdist(places / extent(census.measures), self._centres).argmin(axis=1)
