"""The cells of a file, and their reading as names and numbers."""

import html
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option, quote

from ._numbers import BRACKET, SPREAD, is_text, parse_number
from ._roles import Names, key, spellings

_PLAIN = re.compile(r"[0-9eE.+\-]*")
# Emphasis in Markdown, HTML or a terminal, a final point, and the end of 7.0 for 7.
_DECORATION = re.compile(r"\*\*|</?(b|i|u|em|strong)>|\x1b\[[\d;]*m|\.$|(?<=\d)\.0$")


def column_options(*roles: str) -> str:
    """Spells the options that choose the columns of these roles."""
    *others, last = (option(f"{role}_column") for role in roles)
    return f"{', '.join(others)} and {last}" if others else last


@dataclass
class Remarks:
    """Warnings of what may change the result, and notes on how a file was read."""

    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Sheet:
    """A rectangle of cells that knows where each came from.

    Attributes:
        source: The file's name, for messages.
        header: The columns' names; all empty if the file has no header.
        columns: For each column, an array or Categorical of the cells below the header.
        lines: The line of the file on which each row starts.
        separator: What split the cells.
        decimal: The decimal mark, if the user gave one.
        no_header: Why no header was found, if none was.
        row_word: What messages call a row.
        remarks: Shared with every sheet that is made from this one.
    """

    source: str
    header: list[str]
    columns: list[Any]
    lines: np.ndarray
    separator: str = ","
    decimal: str | None = None
    no_header: str = ""
    row_word: str = "line"
    remarks: Remarks = field(default_factory=Remarks)

    def __post_init__(self) -> None:
        self._distinct: dict[int, tuple[np.ndarray, list[str]]] = {}
        self.titles = Names(dict(enumerate(self.header)))

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: Any = None, column: int | None = None) -> str:
        """Names the file, a row or a cell, for the start of a message."""
        place = "" if row is None else f", {self.row_word} {self.lines[row]}"
        if column is not None:
            name = self.header[column]
            place += f", column {quote(name) if name else column + 1}"
        return self.source + place

    def warn(self, message: str, row: Any = None, column: int | None = None) -> None:
        """Records a warning about the file, a row or a cell."""
        self.remarks.warnings.append(f"{self.place(row, column)}: {message}")

    def note(self, message: str) -> None:
        """Records how the file was read."""
        self.remarks.notes.append(f"{self.source}: {message}")

    def lacks(self, what: str, advice: str = "") -> ValueError:
        """Returns the error for a column that is not there, with those that are."""
        found = self.no_header or f"the columns are {listing(self.header, 20)}"
        return ValueError(f"{self.source} has no {what}; {found}. {advice}".strip())

    def find(self, *roles: str) -> int | None:
        """Returns the column that is named like the first of these roles, or None."""
        return self._named(spellings(*roles))

    def _named(self, keys: list[str]) -> int | None:
        for first, *others in self.titles.matches(keys):
            if others:
                raise ValueError(
                    f"{self.source}: columns {first + 1} and {others[0] + 1} are both "
                    f"called {quote(self.header[first])}. Rename or delete one."
                )
            return first
        return None

    def chosen(self, given: str | int, keyword: str) -> int:
        """Returns the column that an option gives by name or else by number from 1."""
        text = unicodedata.normalize("NFC", str(given)).strip()
        if isinstance(given, str) and text:
            if self.header.count(text) == 1:
                return self.header.index(text)
            if (found := self._named([key(text) or text])) is not None:
                return found
        if text.isdecimal() and 1 <= int(text) <= len(self.header):
            return int(text) - 1
        raise self.lacks(
            f"column {quote(given)}",
            f"Give {option(keyword)} a name, or a number from 1 to {len(self.header)}.",
        )

    def title(self, column: int) -> str:
        """Returns a column's name, or else its number."""
        return self.header[column] or str(column + 1)

    def quoted(self, *columns: int) -> str:
        """Names columns in a message."""
        return listing(map(self.title, columns))

    def select(self, keyword: str, *columns: int) -> str:
        """Spells the option that chooses these columns, ready to be pasted."""
        names = [self.header[column] for column in columns]
        plain = all(n and "," not in n and self.header.count(n) == 1 for n in names)
        numbers = [str(column + 1) for column in columns]
        return option(keyword, ",".join(names if plain else numbers))

    def take(self, rows: np.ndarray | slice) -> Self:
        """Returns a sheet of only these rows."""
        columns = [column[rows] for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def without(self, rows: list[int]) -> Self:
        """Returns a sheet of all other rows."""
        return self.take(np.delete(np.arange(len(self)), rows)) if rows else self

    def edited(self, columns: Iterable[int], edit: Callable[[str], str]) -> Self:
        """Returns a sheet in which the cells of some columns are rewritten."""
        new = {column: self.map(column, edit, object) for column in columns}
        return replace(self, columns=[new.get(*c) for c in enumerate(self.columns)])

    def row(self, at: Any) -> list[str]:
        """Returns the text of a row."""
        return [str(column[at]).strip() for column in self.columns]

    def top(self, column: int, count: int) -> list[str]:
        """Returns the first cells of a column that are not empty."""
        cells = filter(None, (str(cell).strip() for cell in self.columns[column]))
        return list(itertools.islice(cells, count))

    def distinct(self, column: int) -> tuple[np.ndarray, list[str]]:
        """Returns a code for each row, and the stripped cells that the codes index.

        Work on the few distinct cells is what makes a million rows quick.
        """
        if column not in self._distinct:
            codes, raw = pd.factorize(self.columns[column])
            cells = [str(cell).strip() for cell in raw]
            if cells != raw.tolist():
                merged, raw = pd.factorize(np.array(cells, dtype=object))
                codes, cells = merged[codes], raw.tolist()
            self._distinct[column] = codes, cells
        return self._distinct[column]

    def values(self, column: int) -> list[str]:
        """Returns each cell of a column once, in the order of their first rows."""
        return self.distinct(column)[1]

    def map(
        self, column: int, function: Callable[[str], Any], dtype: type = bool
    ) -> np.ndarray:
        """Returns the function's result for each cell of a column."""
        codes, cells = self.distinct(column)
        return np.array([function(cell) for cell in cells], dtype=dtype)[codes]

    def cells(self, column: int) -> list[str]:
        """Returns the text of a column."""
        return self.map(column, str, object).tolist()

    def coded_names(self, columns: Sequence[int]) -> tuple[np.ndarray, list[str]]:
        """Like `distinct`; a name from several columns reads "first / second"."""
        if len(columns) == 1:
            return self.distinct(columns[0])
        codes = self.groups(columns)
        rows = [self.row(at) for at in np.unique(codes, return_index=True)[1]]
        parts = ([row[c] for c in columns] for row in rows)
        return codes, [each[0] and " / ".join(filter(None, each)) for each in parts]

    def groups(self, columns: Sequence[int]) -> np.ndarray:
        """Numbers the rows so that those that agree in these columns are equal."""
        codes = np.zeros(len(self), dtype=int)
        for more, cells in map(self.distinct, columns):
            codes = pd.factorize(codes * len(cells) + more)[0]
        return codes

    def clash(self, keys: Sequence[int], column: int) -> tuple[int, str, str] | None:
        """Returns a row, its cell, and an unlike earlier cell with the same keys."""
        first: dict[int, str] = {}
        groups = self.groups(keys)
        for row, cell in enumerate(self.cells(column)):
            if (earlier := first.setdefault(groups[row], cell)) != cell:
                return row, cell, earlier
        return None

    def names(self, columns: Sequence[int]) -> list[str]:
        """Returns each row's name, which must not be empty."""
        for row in np.flatnonzero(~self.map(columns[0], bool)):
            place = self.place(row, columns[0])
            raise ValueError(
                f"{place}: the name is empty. Fill it in, or delete the row."
            )
        self.check_spelling(columns[:1])
        codes, names = self.coded_names(columns)
        return [names[code] for code in codes]

    def check_spelling(self, columns: Sequence[int]) -> None:
        """Warns of names in these columns that may be one name, spelled two ways."""
        first: dict[str, str] = {}
        for name in dict.fromkeys(n for c in columns for n in self.values(c)):
            if "\n" in name and self.separator in name:
                raise ValueError(
                    f"{self.cell(name, columns)} spans rows. Check the quotes there."
                )
            plain = unicodedata.normalize("NFKC", html.unescape(name)).casefold()
            plain = " ".join(_DECORATION.sub("", plain).split())
            if (other := first.setdefault(plain, name)) != name:
                self.remarks.warnings.append(
                    f"{self.cell(name, columns)} and {quote(other)} are taken as "
                    "different names. If they are one, spell them alike."
                )

    def cell(self, text: str, columns: Sequence[int]) -> str:
        """Places and quotes the first cell with this text, to start a message."""
        column = next(c for c in columns if text in self.values(c))
        return f"{self.place(self.cells(column).index(text), column)}: {quote(text)}"

    def numbers(self, columns: Sequence[int], advice: str = "") -> np.ndarray:
        """Returns (rows, columns) floats, NaN where a cell is missing.

        The columns are read together, because one cell such as ``0,5`` settles
        what ``1,500`` means in all the others. ``advice`` ends the error about a
        cell that is no number.
        """
        values = None
        plain = all(_PLAIN.fullmatch("".join(self.values(c))) for c in columns)
        if plain and self.decimal != "," and self.separator != ";":
            with suppress(ValueError):
                values = [self.map(c, lambda x: x or "nan", float) for c in columns]
        if values is None:
            meaning = self._spelled_numbers(columns, advice)
            values = [self.map(column, meaning.get, float) for column in columns]
        for at, row in np.argwhere(np.isinf(values))[:1]:
            cell = self.cell(self.row(row)[columns[at]], columns)
            raise ValueError(f"{cell} is too large.")
        return np.column_stack(values)

    def _spelled_numbers(
        self, columns: Sequence[int], advice: str
    ) -> dict[str, float | None]:
        def at(cell: str) -> str:
            return self.cell(cell, columns)

        warn = self.remarks.warnings.append
        cells = dict.fromkeys(cell for c in columns for cell in self.values(c))
        point = {cell: parse_number(cell, ".") for cell in cells}
        comma = {cell: parse_number(cell, ",") for cell in cells}
        needs_point = [cell for cell in cells if comma[cell] is None]
        needs_comma = [cell for cell in cells if point[cell] is None]
        for cell in filter(is_text, needs_comma):
            raise ValueError(
                f"{at(cell)} is not a finite number. Correct it (an unknown value "
                f"is an empty cell), or {advice or 'delete its row or column'}."
            )
        mark = self.decimal or ("," if needs_comma else ".")
        for cell in needs_comma if mark == "." else needs_point:
            reason = (
                option("decimal", mark) + " was given"
                if self.decimal
                else f"{quote(needs_comma[0])} has a decimal comma"
            )
            raise ValueError(
                f"{at(cell)} does not use {mark!r} as its decimal mark, but {reason}. "
                "Write all numbers one way."
            )
        if not (self.decimal or needs_point or needs_comma):
            # Semicolons come from the countries that group thousands with points.
            dotted = {c for c in cells if "." in c and self.separator == ";"}
            whole = [c for c in columns if any(map(str.isdecimal, self.values(c)))]
            grouped = [
                c for column in whole for c in self.values(column) if c in dotted
            ]
            for cell in [cell for cell in cells if "," in cell] + grouped:
                raise ValueError(
                    f"{at(cell)} may be {comma[cell]:.15g} or {point[cell]:.15g}. "
                    f"Give {option('decimal', ',')} for the first or "
                    f"{option('decimal', '.')} for the second."
                )
            for cell in [cell for cell in cells if cell in dotted][:1]:
                warn(
                    f"{at(cell)} is read as {point[cell]:.15g}. If the point groups "
                    f"thousands, give {option('decimal', ',')}."
                )
        for cell in [*filter(SPREAD.search, cells)][:1]:
            warn(f"{at(cell)} and cells like it count as their mean, with no spread.")
        for cell in [*filter(BRACKET.search, cells)][:1]:
            warn(f"{at(cell)} and cells like it count without the part in brackets.")
        meaning = point if mark == "." else comma
        for column in columns:
            own = self.values(column)
            shares = [cell for cell in own if "%" in cell]
            bare = [c for c in own if "%" not in c and abs(meaning[c] or 0) > 1]
            if shares and bare:
                warn(
                    f"{self.cell(bare[0], [column])} is read as it stands, but "
                    f"{quote(shares[0])} as {meaning[shares[0]]:.15g}. If both are "
                    "percentages, mark both."
                )
                break
        return meaning
