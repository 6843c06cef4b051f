"""A candidate's expected gain in QD score, corrected by how earlier ones fared."""

import heapq

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d
from scipy.special import ndtr

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._cells import Indices
from ._model import Forecast
from ._tuning import (
    CALIBRATION_EVIDENCE,
    CALIBRATION_MEMORY,
    CALIBRATION_OPTIMISM,
    DISTANCE_BONUS,
    FINAL_DRAWS,
    MISS_WEIGHT,
)

# Distances from the data are classed by powers of two, from 2⁻²⁴ steps to 2²⁴.
_BANDS = 48

# What was expected of a proposed solution. Each draw has its cell, and its part
# of the chance of a new elite and of the gain. The sums are for full and empty cells.
TICKET = np.dtype(
    [
        ("number", np.int64),
        ("band", np.intp),
        ("cells", np.intp, FINAL_DRAWS),
        ("chances", np.float64, FINAL_DRAWS),
        ("gains", np.float64, FINAL_DRAWS),
        ("sums", np.float64, 2),
    ]
)


def improvement(mean: Floats, deviation: Floats, bar: Floats) -> tuple[Floats, Floats]:
    """Returns by how much a normal number passes a bar on average, and how often."""
    excess = mean - bar
    z = np.clip(excess / np.maximum(deviation, 1e-100), -30, 30)
    chance = ndtr(z)
    density = np.exp(-np.square(z) / 2) / np.sqrt(2 * np.pi)
    return np.maximum(excess * chance + deviation * density, 0), chance


def _bands(distances: Floats) -> Indices:
    powers = np.log2(np.maximum(distances, 1e-100))
    return np.clip(powers + _BANDS // 2, 0, _BANDS - 1).astype(np.intp)


class Calibration(Stored):
    """Compares forecast gains with real ones, by cell and by distance from the data.

    A model of a rough function expects too much of tiny steps, and one of a saturating
    function too much of huge ones. Filling an empty cell and beating an elite are
    counted apart, as they go wrong for different reasons.

    Attributes:
        empty: Which cells were empty at the latest proposal.
    """

    def __init__(self, cells: int) -> None:
        self.empty = np.ones(cells, dtype=bool)
        self._misses = np.zeros(cells)
        self._real, self._forecast = np.zeros((2, _BANDS, 2))
        self._evaluations = 0.0

    def cell_factors(self, cells: Indices) -> Floats:
        """Returns what is left of gains in cells where gains were expected in vain."""
        return 1 / np.square(1 + MISS_WEIGHT * self._misses[cells])

    def band_factors(self) -> Floats:
        """Returns real gain per forecast gain: by band, in full and in empty cells."""
        if not (total := self._forecast.sum()):
            return np.ones((_BANDS, 2))
        prior = CALIBRATION_EVIDENCE * total / self._evaluations
        overall = (self._real.sum(axis=0) + prior) / (
            self._forecast.sum(axis=0) + prior
        )
        untried = np.minimum(CALIBRATION_OPTIMISM * overall, 1)
        real, forecast = convolve1d([self._real, self._forecast], [0.3, 1, 0.3], axis=1)
        return (real + prior * untried) / (forecast + prior)

    def learn(self, tickets: NDArray[np.void], cells: Indices, gains: Floats) -> None:
        """Takes the cell and the gain that each of the tickets' solutions had."""
        memory = CALIBRATION_MEMORY ** len(tickets)
        self._real *= memory
        self._forecast *= memory
        self._evaluations = memory * self._evaluations + len(tickets)
        np.add.at(self._real, (tickets["band"], self.empty[cells].astype(int)), gains)
        np.add.at(self._forecast, tickets["band"], tickets["sums"])
        np.add.at(self._misses, tickets["cells"], tickets["chances"])

    def forgive(self, cells: Indices) -> None:
        """Notes that these cells have new elites, from any source."""
        self._misses[cells] = 0


class ExpectedGain:
    """Values candidates for one proposal. ``cells`` is where their draws land.

    Args:
        bars: The objective that a solution must pass in each cell. Choices raise it.
        calibration: Corrects the values.
    """

    def __init__(self, bars: Floats, calibration: Calibration) -> None:
        self._bars = bars
        self._calibration = calibration
        self._band_factors = calibration.band_factors()

    def of(self, forecast: Forecast, cells: Indices) -> Floats:
        """Returns each candidate's expected gain."""
        gains, _ = self._by_draw(forecast, cells)
        return np.sum(gains * self._factors(forecast, cells), axis=1)

    def choose(
        self, forecast: Forecast, cells: Indices, count: int
    ) -> tuple[list[int], NDArray[np.void]]:
        """Returns the rows of up to ``count`` candidates, and their tickets.

        Each choice raises the bars by what it is expected to gain, so that the next
        goes elsewhere. Values can only fall, so few need to be worked out again.
        """
        factors = self._factors(forecast, cells)
        queue = sorted(
            (-gain, row) for row, gain in enumerate(self.of(forecast, cells))
        )
        rows: list[int] = []
        tickets = np.zeros(min(count, len(queue)), TICKET)
        while len(rows) < len(tickets):
            _, row = heapq.heappop(queue)
            (gains,), (chances,) = self._by_draw(forecast.take([row]), cells[[row]])
            if queue and (entry := (-np.sum(gains * factors[row]), row)) > queue[0]:
                heapq.heappush(queue, entry)
                continue
            np.add.at(self._bars, cells[row], gains)
            counted = gains * self._calibration.cell_factors(cells[row])
            sums = np.bincount(self._calibration.empty[cells[row]], counted, 2)
            band = _bands(forecast.distance[row])
            tickets[len(rows)] = 0, band, cells[row], chances, gains, sums
            rows.append(row)
        return rows, tickets

    def _by_draw(self, forecast: Forecast, cells: Indices) -> tuple[Floats, Floats]:
        """Returns each draw's part of the gain, and of the chance of any."""
        part = forecast.success[:, None] / cells.shape[1]
        gains, chances = improvement(
            forecast.mean[:, :1], forecast.deviation[:, :1], self._bars[cells]
        )
        return part * gains, part * chances

    def _factors(self, forecast: Forecast, cells: Indices) -> Floats:
        empty = self._calibration.empty[cells].astype(int)
        by_band = self._band_factors[_bands(forecast.distance)[:, None], empty]
        bonus = forecast.distance[:, None] ** DISTANCE_BONUS
        return bonus * by_band * self._calibration.cell_factors(cells)
