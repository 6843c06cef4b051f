"""The solutions that a noisy search keeps, with their results so far."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._pyribs import derived_fields
from ribs_eval._running_means import RunningMeans
from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._portfolio._duplicates import solution_keys
from ribs_eval.selection._portfolio._source import Rows

from ._estimates import Estimate, Sample


class Candidates(Stored):
    """A table with a row for each solution. Rows are reused.

    Attributes:
        means: The running means of the objective and the measures.
        fields: The archive's fields, as each solution's first evaluation gave them.
        table: What the search has worked out about each; see ``__init__``.
    """

    def __init__(self, archive: Any, inputs: int) -> None:
        columns = 1 + archive.measure_dim
        self.means = RunningMeans(columns)
        self.fields = {
            name: values[:0].copy()
            for name, values in archive.data().items()
            if name not in derived_fields(archive)
        }
        self.table = np.zeros(
            0,
            [
                ("key", np.int64),
                ("number", np.int64),  # In order of arrival.
                ("waiting", np.int32),  # Repeats under way.
                ("failures", np.int32),
                ("near_freedom", float),
                ("cell", np.int64),
                ("chance", float),  # That it counts in that cell.
                ("point", np.float32, (inputs,)),  # What the regression knows it by.
                *(
                    (name, float, (columns,))
                    for name in ["predicted", "nominal", "near_squares"]
                ),
                *((name, float, (columns,)) for name in Estimate._fields),
            ],
        )
        self.arrivals = 0
        self._rows: dict[int, int] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.table[name]

    @property
    def in_use(self) -> Rows:
        """The rows that have a result."""
        return np.flatnonzero(self.means.count)

    def sample(self, rows: Rows) -> Sample:
        """Returns the results in some rows."""
        own = (
            self.means.count[rows, None],
            self.means.mean[rows],
            self.means.squares[rows],
        )
        return Sample(
            *own, self["near_squares"][rows], self["near_freedom"][rows, None]
        )

    def estimate(self, rows: Rows) -> Estimate:
        """Returns the estimates in some rows."""
        return Estimate(*(self.table[name][rows] for name in Estimate._fields))

    def find(self, solutions: NDArray[Any]) -> Rows:
        """Returns each solution's row, or -1."""
        keys = solution_keys(solutions)
        return np.array([self._rows.get(key, -1) for key in keys], dtype=np.intp)

    def check(self, data: dict[str, NDArray[Any]]) -> None:
        """Refuses results that the archive would, as it must not be left empty."""
        if data.keys() != self.fields.keys():
            raise ValueError(
                f"The results have the fields {sorted(data)}, but the archive has "
                f"{sorted(self.fields)}."
            )
        for name, values in data.items():
            if values.shape[1:] != (shape := self.fields[name].shape[1:]):
                raise ValueError(
                    f"A row of {name} must have shape {shape}, not {values.shape[1:]}."
                )

    def enter(self, data: dict[str, NDArray[Any]], points: Floats) -> tuple[Rows, Rows]:
        """Returns each solution's row, and the positions of those that are new."""
        keys = solution_keys(data["solution"])
        firsts = {key: i for i, key in reversed(list(enumerate(keys)))}
        new = np.array(sorted(i for k, i in firsts.items() if k not in self._rows), int)
        rows = self.means.allocate(len(new))
        if more := len(self.means.count) - len(self.table):
            self.table = _longer(self.table, more)
            self.fields = {k: _longer(v, more) for k, v in self.fields.items()}
        for name, values in self.fields.items():
            values[rows] = data[name][new]
        self.table[rows] = 0
        self["key"][rows] = np.take(keys, new)
        self["number"][rows] = self.arrivals + np.arange(len(new))
        self["point"][rows] = points[new]
        self["nominal"][rows] = np.inf
        self.arrivals += len(new)
        self._rows.update(zip(self["key"][rows].tolist(), rows.tolist(), strict=True))
        return np.array([self._rows[key] for key in keys], dtype=np.intp), new

    def drop(self, rows: Rows) -> None:
        """Frees rows."""
        for key in self["key"][rows].tolist():
            del self._rows[key]
        self["number"][rows] = -1
        self.means.release(rows)


def _longer(array: NDArray[Any], more: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros((more, *array.shape[1:]), array.dtype)])
