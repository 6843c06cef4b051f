"""Corrects forecast gains by how earlier ones turned out."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d
from scipy.spatial.distance import cdist

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._cells import Indices

from ._tuning import (
    BAND_EVIDENCE,
    BAND_MEMORY,
    BAND_OPTIMISM,
    FINAL_DRAWS,
    MISS_WEIGHT,
    REGION_EVIDENCE,
    REGION_MEMORY,
    REGION_RESULTS,
    REGION_WIDTH,
)

_BANDS = 48


def bands_of(distances: Floats) -> Indices:
    """Classes distances from the data by powers of two, from 2⁻²⁴ steps to 2²⁴."""
    powers = np.log2(np.maximum(distances, 1e-100))
    return np.clip(powers + _BANDS // 2, 0, _BANDS - 1).astype(np.intp)


def blank_tickets(count: int, measure_dim: int) -> NDArray[np.void]:
    """Returns records of what was expected of proposed solutions.

    Each draw has its cell, and its part of the chance of a new elite and of the gain.
    The sums of those gains are for full and for empty cells. A solution that was not
    screened keeps the number 0.
    """
    fields = [
        ("number", np.int64, ()),
        ("band", np.intp, ()),
        ("measures", np.float64, (measure_dim,)),
        ("cells", np.intp, (FINAL_DRAWS,)),
        ("chances", np.float64, (FINAL_DRAWS,)),
        ("gains", np.float64, (FINAL_DRAWS,)),
        ("sums", np.float64, (2,)),
    ]
    return np.zeros(count, fields)


class Calibration(Stored):
    """Gives three factors for a forecast gain. Each corrects what those before leave.

    1. By cell: some cannot be reached, though the model's doubt spills over into them.
    2. By distance from the data: a model expects too much of tiny steps on a rough
       function, and of huge ones on one that saturates. Filling an empty cell and
       beating an elite are counted apart.
    3. By region of the forecast measures: one side of a frontier may be a wall.

    Args:
        cells: How many the archive has.
        measure_size: The archive's extent along each measure.

    Attributes:
        empty: Which cells were empty at the latest proposal.
    """

    def __init__(self, cells: int, measure_size: Floats) -> None:
        self.empty = np.ones(cells, dtype=bool)
        self._misses = np.zeros(cells)
        self._real, self._forecast = np.zeros((2, _BANDS, 2))
        self._evaluations = 0.0
        self._region = REGION_WIDTH * np.sqrt(len(measure_size)) * measure_size
        # Of the latest solutions: forecast measures, and real and forecast gains.
        self._measures = np.zeros((0, len(measure_size)))
        self._gains = np.zeros((0, 2))

    def cell_factors(self, cells: Indices) -> Floats:
        """Returns what is left of gains in cells where gains were expected in vain."""
        return 1 / np.square(1 + MISS_WEIGHT * self._misses[cells])

    def band_factors(self) -> Floats:
        """Returns real gain per forecast gain: by band, in full and in empty cells."""
        if not (
            prior := BAND_EVIDENCE * self._forecast.sum() / (self._evaluations or 1)
        ):
            return np.ones((_BANDS, 2))
        overall = (self._real.sum(axis=0) + prior) / (
            self._forecast.sum(axis=0) + prior
        )
        untried = np.minimum(BAND_OPTIMISM * overall, 1)
        real, forecast = convolve1d([self._real, self._forecast], [0.3, 1, 0.3], axis=1)
        return (real + prior * untried) / (forecast + prior)

    def region_factors(self, measures: Floats) -> Floats:
        """Returns real gain per forecast gain, around each row of forecast measures."""
        if not self._gains[:, 1].sum() > 1e-200:
            return np.ones(len(measures))
        squares = cdist(
            measures / self._region, self._measures / self._region, "sqeuclidean"
        )
        weights = np.exp(-np.minimum(squares, 50)) * REGION_MEMORY ** np.arange(
            len(self._gains)
        )
        prior = REGION_EVIDENCE * self._gains[:, 1].mean()
        real, forecast = (weights @ self._gains + prior).T
        return real / forecast

    def learn(self, tickets: NDArray[np.void], cells: Indices, gains: Floats) -> None:
        """Takes the cell and the gain that each of the tickets' solutions had."""
        bands = tickets["band"]
        expected = np.sum(tickets["sums"] * self.band_factors()[bands], axis=1)
        self._gains = np.vstack([np.c_[gains, expected], self._gains])[:REGION_RESULTS]
        self._measures = np.vstack([tickets["measures"], self._measures])[
            :REGION_RESULTS
        ]

        memory = BAND_MEMORY ** len(tickets)
        self._real *= memory
        self._forecast *= memory
        self._evaluations = memory * self._evaluations + len(tickets)
        np.add.at(self._real, (bands, self.empty[cells].astype(int)), gains)
        np.add.at(self._forecast, bands, tickets["sums"])
        np.add.at(self._misses, tickets["cells"], tickets["chances"])

    def forgive(self, cells: Indices) -> None:
        """Notes that these cells have new elites, from any source."""
        self._misses[cells] = 0
