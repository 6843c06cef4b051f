"""Which elites an archive holds, and what the newcomers among them gained.

``add_info`` cannot tell this: it gives every solution that lands in an empty cell the
same status, ignores the offset, and refers to the threshold under CMA-MAE.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._archives import stores_elites
from ribs_eval._wrapper import unwrap


def require_numeric_elites(archive: Any, remedy: str) -> None:
    """Refuses an archive whose elites cannot be placed in measure space."""
    name = type(unwrap(archive)).__name__
    if not stores_elites(archive):
        raise ValueError(f"{name} holds no elites. {remedy}")
    if np.dtype(archive.dtypes["measures"]).kind not in "iufb":
        raise ValueError(f"{name} has no numeric measures, so no distances. {remedy}")


def fingerprints(objective: ArrayLike, measures: ArrayLike) -> NDArray[np.uint64]:
    """Returns a hash of each row, an identity that lasts where ``index`` does not."""
    bits = np.column_stack([objective, measures]).astype(np.float64).view(np.uint64)
    keys = np.zeros(len(bits), dtype=np.uint64)
    for column in bits.T:
        keys = (keys ^ column ^ (column >> np.uint64(32))) * np.uint64(
            0x9E3779B97F4A7C15
        )
        keys ^= keys >> np.uint64(29)
    return keys


def find(keys: NDArray[Any], among: NDArray[Any]) -> NDArray[np.intp]:
    """Returns the position of each key in ``among``, or -1."""
    if not len(among):
        return np.full(len(keys), -1)
    order = np.argsort(among)
    found = order[
        np.minimum(np.searchsorted(among, keys, sorter=order), len(among) - 1)
    ]
    return np.where(among[found] == keys, found, -1)


@dataclass(frozen=True)
class Census:
    """The elites of an archive at one moment, in the order of ``archive.data()``."""

    objective: NDArray[np.float64]
    measures: NDArray[np.float64]
    index: NDArray[np.int32]
    offset: float

    @classmethod
    def of(cls, archive: Any) -> Self:
        """Reads everything but the solutions, which can be large."""
        data = archive.data(["objective", "measures", "index"])
        return cls(
            np.asarray(data["objective"], dtype=np.float64),
            np.asarray(data["measures"], dtype=np.float64),
            data["index"],
            float(getattr(archive, "qd_score_offset", 0.0)),
        )

    def __len__(self) -> int:
        return len(self.objective)

    def keys(self, rows: NDArray[np.intp]) -> NDArray[np.uint64]:
        """Returns the fingerprints of some elites."""
        return fingerprints(self.objective[rows], self.measures[rows])

    def arrivals(self, before: Self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Returns the rows that are new since ``before``, and the gain of each."""
        shared = min(len(self), len(before))
        differs = self.objective[:shared] != before.objective[:shared]
        for now, then in zip(self.measures.T, before.measures.T, strict=True):
            differs |= now[:shared] != then[:shared]
        changed = np.flatnonzero(differs)
        rows = np.concatenate([changed, np.arange(shared, len(self))])
        vacated = np.concatenate([changed, np.arange(shared, len(before))])

        moved_from = find(self.keys(rows), before.keys(vacated))
        reordered = (moved_from >= 0).any()
        rows = rows[moved_from < 0]
        if not len(rows):
            return rows, np.zeros(0)

        # A filled cell must count for something, whatever the offset.
        lowest, highest = self.objective.min(), self.objective.max()
        floor = self.offset
        if lowest <= floor and highest <= floor:
            floor = lowest - ((highest - lowest) or 1.0)
        gain = self.objective[rows] - min(floor, lowest)
        if not reordered:
            replaced = rows[rows < shared]
            gain[: len(replaced)] = (
                self.objective[replaced] - before.objective[replaced]
            )
        return rows, np.maximum(gain, 0.0)
