"""Turns wide tables and long records into labelled cells with one or more runs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ribs_eval._messages import option
from ribs_eval._stored import Stored
from ribs_eval.nash._game import Floats, check_choice, check_size

# Equal means of different runs can differ in their last bits, by this share.
MEAN_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Cells(Stored):
    """Observations of a table: run k lies in row ``i[k]`` and column ``j[k]``."""

    rows: pd.Index
    cols: pd.Index
    i: NDArray[np.intp]
    j: NDArray[np.intp]
    values: Floats

    @property
    def positions(self) -> NDArray[np.intp]:
        """Each run's position in the flattened table."""
        return self.i * len(self.cols) + self.j

    def totals(self, values: Floats | None = None) -> Floats:
        """Returns each cell's sum of ``values``; without them, its number of runs."""
        shape = len(self.rows), len(self.cols)
        sums = np.bincount(self.positions, values, minlength=shape[0] * shape[1])
        return sums.reshape(shape).astype(float)

    def means(self) -> Floats:
        """Returns each cell's mean, which is NaN where it has no run."""
        with np.errstate(invalid="ignore"):
            return self.totals(self.values) / self.totals()

    def variances(self) -> Floats:
        """Returns the sample variance of each cell's runs, 0 with fewer than two."""
        deviations = self.values - self.means()[self.i, self.j]
        # The mean of equal runs can differ from them in its last bits.
        deviations[np.abs(deviations) <= MEAN_ROUNDING * np.abs(self.values)] = 0.0
        return self.totals(deviations**2) / np.maximum(self.totals() - 1, 1)

    def where(self, keep: NDArray[np.bool_]) -> Self:
        """Returns the same table with only some of the runs."""
        return replace(self, i=self.i[keep], j=self.j[keep], values=self.values[keep])

    def subtable(self, rows: NDArray[np.intp], cols: NDArray[np.intp]) -> Self:
        """Returns the rows and columns at these ascending positions."""
        kept = self.where(np.isin(self.i, rows) & np.isin(self.j, cols))
        i, j = np.searchsorted(rows, kept.i), np.searchsorted(cols, kept.j)
        return replace(kept, rows=self.rows[rows], cols=self.cols[cols], i=i, j=j)

    def sorted(self) -> Self:
        """Returns the runs by cell and value, so that input order has no effect."""
        order = np.lexsort((self.values, self.positions))
        return replace(
            self, i=self.i[order], j=self.j[order], values=self.values[order]
        )

    def name(self, i: int, j: int) -> str:
        """Returns a cell's name for a message."""
        return f"({quoted(self.rows[i])}, {quoted(self.cols[j])})"


def quoted(label: Hashable) -> str:
    """Returns a label as it is shown in a message."""
    return repr(str(label)) if isinstance(label, str) else str(label)


def listed(labels: Sequence[Hashable] | pd.Index) -> str:
    """Returns the first few labels for a message."""
    more = f" and {len(labels) - 5} more" if len(labels) > 5 else ""
    return ", ".join(quoted(label) for label in labels[:5]) + more


def named(keyword: str) -> str:
    """Returns an option's name as the subject of a sentence."""
    return option(keyword).removesuffix("=")


def as_records(table: Any, *columns: str) -> pd.DataFrame | None:
    """Returns the table with lower-case headers, if it has all these columns."""
    if not isinstance(table, pd.DataFrame):
        return None
    headers = [str(header).strip().lower() for header in table.columns.tolist()]
    if not set(columns) <= set(headers):
        return None
    for column in (*columns, "seed", "draws"):
        if headers.count(column) > 1:
            raise ValueError(f"Two columns are called {column!r}. Keep one of them.")
    return table.set_axis(headers, axis="columns")


def record_cells(
    records: pd.DataFrame, row: str, col: str, value: str, *, square: bool = False
) -> Cells:
    """Returns one run for each record; a blank value is NaN."""
    for column in (row, col):
        if (blank := records[column].isna()).any():
            raise ValueError(
                f"Record {blank.argmax() + 1} has no {column}. Name it or remove it."
            )
    names = records[[row, col]].to_numpy(dtype=object)
    if square:
        codes, rows = pd.factorize(names.ravel())
        i, j, cols = codes[::2], codes[1::2], rows
    else:
        (i, rows), (j, cols) = pd.factorize(names[:, 0]), pd.factorize(names[:, 1])
    check_size(len(rows), len(cols))
    rows, cols = (pd.Index(list(x), tupleize_cols=False) for x in (rows, cols))
    return _numeric(Cells(rows, cols, i, j, records[value].to_numpy()))


def read_cells(
    table: Any, header: tuple[str, str, str], repeated: str, *, square: bool = False
) -> Cells:
    """Returns the runs in long records with this header, or in a wide table."""
    check_choice("repeated", repeated, "error", "mean")
    records = as_records(table, *header)
    if records is None:
        cells = _wide_cells(table, header, repeated, square)
    else:
        cells = record_cells(records, *header, square=square)
        keys = [*header[:2], *(["seed"] if "seed" in records else [])]
        if repeated == "error" and (again := records.duplicated(keys)).any():
            k = again.argmax()
            seed = f" for seed {records['seed'].iloc[k]}" if "seed" in records else ""
            raise ValueError(
                f"The cell {cells.name(cells.i[k], cells.j[k])} is repeated{seed}. "
                f"Give each run its own seed, or use {option('repeated', 'mean')} to "
                "average them."
            )
    return cells.where(~np.isnan(cells.values))


def _wide_cells(
    table: Any, header: tuple[str, str, str], repeated: str, square: bool
) -> Cells:
    if isinstance(table, dict):
        raise ValueError("Found a dict. Give a DataFrame, with a row for each agent.")
    array = np.asarray(table)
    if array.ndim not in (2, 3):
        found = "an empty table" if array.size == 0 else "a table"
        raise ValueError(
            f"Found {found} of shape {array.shape}. Give a row for each {header[0]} "
            f"and a column for each {header[1]}."
        )
    m, n = array.shape[:2]
    check_size(m, n)
    if np.ma.is_masked(table):
        array = np.where(table.mask, np.nan, array)
    rows, cols = pd.RangeIndex(m), pd.RangeIndex(n)
    if isinstance(table, pd.DataFrame):
        rows, cols = table.index.to_flat_index(), table.columns.to_flat_index()
    i, j = np.indices(array.shape)[:2].reshape(2, -1)
    layout = f" Names belong in the index, or in columns called {', '.join(header)}."
    unnamed = isinstance(rows, pd.RangeIndex) and not (square and m == n)
    if unnamed and as_records(table, header[0]) is not None:
        # Agents that are numbered would otherwise be rated on their numbers.
        raise ValueError(f"The table has a column called {header[0]!r}.{layout}")
    cells = _numeric(Cells(rows, cols, i, j, array.ravel()), layout)
    if square and m == n and rows.equals(pd.RangeIndex(m)) and not _same(rows, cols):
        rows = cols
    elif square and m == n and cols.equals(pd.RangeIndex(n)) and not _same(rows, cols):
        cols = rows
    i, rows = _merge_names(i, rows, header[0], repeated)
    j, cols = _merge_names(j, cols, header[1], repeated)
    if square:
        j, cols = _match_columns(rows, cols)[j], rows
    return Cells(rows, cols, i, j, cells.values)


def _same(rows: pd.Index, cols: pd.Index) -> bool:
    return set(map(str, rows)) == set(map(str, cols))


def _merge_names(
    codes: NDArray[np.intp], names: pd.Index, what: str, repeated: str
) -> tuple[NDArray[np.intp], pd.Index]:
    if names.is_unique:
        return codes, names
    if repeated == "error":
        raise ValueError(
            f"The {what} name {quoted(names[names.duplicated()][0])} is repeated. "
            f"Rename one, or use {option('repeated', 'mean')} to treat them as runs of "
            "one."
        )
    merged, names = names.factorize(use_na_sentinel=False)
    return merged[codes], names


def _match_columns(rows: pd.Index, cols: pd.Index) -> NDArray[np.intp]:
    """Returns the row of each column's agent. A CSV header turns 1 into "1"."""
    if len(rows) != len(cols):
        raise ValueError(
            f"The table has {len(rows)} rows and {len(cols)} columns. Agent against "
            "agent needs a square table, with a row and a column for each agent."
        )
    place = {str(name): k for k, name in enumerate(rows)}
    order = np.array([place.pop(str(name), -1) for name in cols])
    if (order < 0).any():
        raise ValueError(
            f"The column {quoted(cols[order.argmin()])} matches no row; the rows "
            f"without a column are {listed(list(place))}. Use the same names for both."
        )
    return order


def _numeric(cells: Cells, advice: str = "") -> Cells:
    """Returns the cells with float values, or names the first that is no number."""
    raw = cells.values
    if raw.dtype.kind in "biuf":
        values = raw.astype(float)
    else:
        values = np.full(len(raw), np.nan)
        for k in np.flatnonzero(~pd.isna(raw)):
            try:
                values[k] = float(raw.item(k) if raw.dtype.kind in "cUO" else raw[k])
            except (TypeError, ValueError):
                raise ValueError(
                    f"The cell {cells.name(cells.i[k], cells.j[k])} holds "
                    f"{quoted(raw[k])}, which is not a number.{advice}"
                ) from None
    if (infinite := np.isinf(values)).any():
        k = infinite.argmax()
        raise ValueError(
            f"The cell {cells.name(cells.i[k], cells.j[k])} is infinite. "
            "Give a finite number."
        )
    return replace(cells, values=values)
