"""Emitter selection."""

import warnings
from typing import Any

import numpy as np
from ribs.schedulers import Scheduler
from scipy.spatial.distance import cdist

from ribs_eval import nash
from ribs_eval.selection._census import Census, find, fingerprints
from ribs_eval.selection._gate import Gate
from ribs_eval.selection._geometry import farthest_points, spread


class NashScheduler:
    """Draws the active emitters from the equilibrium of emitters against regions."""

    def __init__(
        self,
        archive: Any,
        emitter_pool: Any,
        result_archive: Any = None,
        *,
        num_active: int,
        reselect: str = "terminated",
        zeta: float | None = None,
        add_mode: str = "batch",
        seed: Any = None,
    ) -> None:
        if zeta is not None:
            warnings.warn("zeta has no effect on NashScheduler.", stacklevel=2)
        self.emitter_pool = list(emitter_pool)
        self._gates = [Gate(e, archive.dtypes["solution"]) for e in emitter_pool]
        self._scheduler = Scheduler(
            archive, self._gates, result_archive, add_mode=add_mode
        )
        self.archive = archive
        self.result_archive = self._scheduler.result_archive
        self._num_active = num_active
        self._all = reselect == "all"
        self._rng = np.random.default_rng(seed)
        size = len(self._gates)
        self.active = np.zeros(size, dtype=bool)
        self.probabilities = np.full(size, 1 / size)
        self._restarts = np.zeros(size)
        self._gain = np.zeros((size, 16))
        self._cost = np.zeros(size)
        self._census = Census.of(self.result_archive)

    def ask(self) -> Any:
        """Chooses the active emitters and returns their solutions."""
        restarts = np.array([getattr(e, "restarts", -1) for e in self.emitter_pool])
        self.active &= (restarts == self._restarts) & (restarts >= 0) & (not self._all)
        self._restarts = restarts
        rates = self._gain / np.maximum(self._cost, 1e-9)[:, None]
        equilibrium = nash.maxent_nash(rates - rates.max(axis=0)).row
        self.probabilities = 0.9 * equilibrium + 0.1 / len(equilibrium)
        race = self._rng.exponential(size=len(restarts)) / self.probabilities
        order = np.lexsort((race, self._cost > 0, ~self.active))
        self.active[order[: self._num_active]] = True
        for gate, active in zip(self._gates, self.active, strict=True):
            gate.open = active
        return self._scheduler.ask()

    def tell(self, objective: Any, measures: Any, **fields: Any) -> None:
        """Adds the evaluated solutions and credits their gain to the emitters."""
        self._scheduler.tell(objective, measures, **fields)
        before, census = self._census, Census.of(self.result_archive)
        self._census = census
        rows, gain = census.arrivals(before)
        emitted = np.array([gate.emitted for gate in self._gates])
        self._gain *= 0.9
        self._cost = 0.9 * self._cost + emitted
        told = find(census.keys(rows), fingerprints(objective, measures))
        points = census.measures / spread(census.measures)
        centres, _ = farthest_points(points, 16, 0)
        region = cdist(points[rows], points[centres]).argmin(axis=1)
        owner = np.repeat(np.arange(len(emitted)), emitted)[told]
        np.add.at(self._gain, (owner, region), gain * (told >= 0))
