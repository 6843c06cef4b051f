"""A table for readers, whose cells and columns say what they are."""

import itertools
import math
from typing import Any, Literal, NamedTuple

import pandas as pd

from ._tidy import ONE_DOMAIN

MISSING = "-"
# Follows an AUC ratio that batch sizes sway.
SWAYED = " (!)"


class Cell(NamedTuple):
    """A name or a rounded number, with its interval and its marks."""

    value: Any
    interval: str = ""
    best: bool = False
    swayed: bool = False

    @property
    def text(self) -> str:
        """The value alone."""
        if isinstance(self.value, float):
            return MISSING if math.isnan(self.value) else f"{self.value:z.3f}"
        return str(self.value)

    def whole(self) -> Any:
        """Returns the value, joined with its interval and mark if it has them."""
        after = f" {self.interval}".rstrip() + SWAYED * self.swayed
        return self.text + after if after else self.value


class Column(NamedTuple):
    """A column. Its role decides how it is laid out.

    A ``heading`` may stand above its rows instead of beside them. A ``metric`` may move
    to a further part of a wide table, and takes the ``p`` after it along.
    """

    title: str
    cells: list[Cell]
    role: Literal["heading", "name", "number", "metric", "p"] = "number"
    lower_is_better: bool = False

    @property
    def header(self) -> str:
        """The title, with the direction of a cost."""
        return self.title + " (lower is better)" * self.lower_is_better


class Table(NamedTuple):
    """Columns, a caption that says how they were worked out, and unrounded data."""

    columns: list[Column]
    caption: str
    data: pd.DataFrame

    def frame(self) -> pd.DataFrame:
        """Returns the cells as plain values."""
        # A user's metric may have the same title as another column.
        parts = (
            pd.Series(map(Cell.whole, c.cells), name=c.header) for c in self.columns
        )
        return pd.concat(parts, axis=1)

    def parts(self, most: int) -> list["Table"]:
        """Splits the metrics evenly among tables that have at most ``most`` each."""
        starts = [i for i, column in enumerate(self.columns) if column.role == "metric"]
        if len(starts) <= most:
            return [self]
        size = math.ceil(len(starts) / math.ceil(len(starts) / most))
        cuts = [*starts[::size], None]
        return [
            self._replace(columns=self.columns[: starts[0]] + self.columns[start:end])
            for start, end in itertools.pairwise(cuts)
        ]

    def shown(self) -> list[Column]:
        """Returns the columns that are no headings."""
        return [column for column in self.columns if column.role != "heading"]

    def sections(self) -> dict[str, list[int]]:
        """Returns the row numbers under each heading, which may be empty."""
        headings = [column for column in self.columns if column.role == "heading"]
        rows: dict[tuple[str, ...], list[int]] = {}
        for row in range(len(self.columns[0].cells)):
            rows.setdefault(tuple(c.cells[row].text for c in headings), []).append(row)
        return {_heading(*names): numbers for names, numbers in rows.items()}


def _heading(domain: str = ONE_DOMAIN, *baselines: str) -> str:
    parts = [domain] * (domain != ONE_DOMAIN) + [f"against {b}" for b in baselines]
    return ", ".join(parts)
