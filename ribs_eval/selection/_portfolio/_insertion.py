"""How results enter the archive when evaluations are exact."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._allocation._gain import GainMeter, Winners
from ribs_eval.selection._geometry import Floats


class Inserted(NamedTuple):
    """What results gained and, under noise, the estimates that they led to."""

    winners: Winners
    objective: Floats | None = None
    measures: Floats | None = None


class Insertion(Stored):
    """Adds results to the archive as they are, and measures what they gain."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self.meter = GainMeter(archive)

    def add(self, data: dict[str, NDArray[Any]]) -> Inserted:
        """Takes the arguments of ``archive.add``, with at least one row."""
        self.meter.catch_up()
        # Finding a cell is slow among many measures, so it is not done for the rest.
        taken = np.flatnonzero(self._archive.add(**data)["status"])
        rows, cells, gains = self.meter.winners(
            data["objective"][taken], data["measures"][taken]
        )
        return Inserted(Winners(taken[rows], cells, gains))

    def holds(self, solutions: NDArray[Any]) -> NDArray[np.bool_]:
        """Says that recent elites stand, as only a newcomer can take their cells."""
        return np.ones(len(solutions), dtype=bool)
