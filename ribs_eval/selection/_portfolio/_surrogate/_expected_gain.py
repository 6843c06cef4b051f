"""Values candidates by their expected gain in QD score, and chooses a batch."""

import heapq

import numpy as np
from numpy.typing import NDArray

from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._cells import Indices
from ribs_eval.selection._portfolio._normal import improvement

from ._calibration import Calibration, bands_of, blank_tickets
from ._model import Forecast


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
        tickets = blank_tickets(min(count, len(queue)), forecast.mean.shape[1] - 1)
        while len(rows) < len(tickets):
            _, row = heapq.heappop(queue)
            (gains,), (chances,) = self._by_draw(forecast.take([row]), cells[[row]])
            if queue and (entry := (-np.sum(gains * factors[row]), row)) > queue[0]:
                heapq.heappush(queue, entry)
                continue
            np.add.at(self._bars, cells[row], gains)
            counted = gains * self._calibration.cell_factors(cells[row])
            sums = np.bincount(self._calibration.empty[cells[row]], counted, 2)
            band, measures = bands_of(forecast.distance[row]), forecast.mean[row, 1:]
            tickets[len(rows)] = 0, band, measures, cells[row], chances, gains, sums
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
        calibration, bands = self._calibration, bands_of(forecast.distance)
        by_band = self._band_factors[
            bands[:, None], calibration.empty[cells].astype(int)
        ]
        by_region = calibration.region_factors(forecast.mean[:, 1:])[:, None]
        return calibration.cell_factors(cells) * by_band * by_region
