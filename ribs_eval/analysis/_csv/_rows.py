"""Splits text into rows of cells."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ._numbers import SPREAD, is_number, is_text

_LINE = re.compile(r".*\n")
# A no-break space between digits groups thousands.
_BLANK = re.compile(r"\t|(?<!\d)\xa0|\xa0(?!\d{3})")
_RULE = re.compile(r"```.*|(?=.*(---|===|\|:?-+:?\|))[-=:|+,; \t]*")


@dataclass
class Row:
    """The stripped cells of a line; a comment has lost its #."""

    line: int
    cells: list[str]
    comment: bool = False

    @cached_property
    def texts(self) -> int:
        """How many cells are neither numbers nor missing."""
        return sum(map(is_text, self.cells))

    @cached_property
    def numbers(self) -> int:
        """How many cells are numbers."""
        return sum(map(is_number, self.cells))

    @cached_property
    def filled_width(self) -> int:
        """The number of cells up to the last that is not empty."""
        return max((at + 1 for at, cell in enumerate(self.cells) if cell), default=0)


def as_row(line: int, raw: list[str], separator: str) -> Row | None:
    """Strips the cells and takes the # off a comment; None for a blank or a rule."""
    row = Row(line, [cell.strip() for cell in raw])
    if not any(row.cells) or _RULE.fullmatch(separator.join(row.cells)):
        return None
    # "#1,0.5" is a name and a number; "# 1,0.5" and "#a,b" are comments.
    first, *rest = row.cells
    if first.startswith("#") and (first[1:2] in " #" or not row.numbers):
        first = first.lstrip("# ")
        return Row(line, [first, *rest] if first or separator != " " else rest, True)
    return row


def records(text: str, separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """Yields each record's line, its cells, and whether a quote in it stays open.

    Such a quote, as in a title or a comment, does not swallow the lines below it.
    """
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    lines, number = _lines(text, separator), 1
    while first := next(lines, ""):
        lines, ahead = itertools.tee(lines)
        reader = split(itertools.chain([first], ahead), strict=True)
        # A cell may hold a whole conversation.
        limit = csv.field_size_limit(len(text))
        try:
            cells, used, is_open = next(reader), reader.line_num, False
        except csv.Error:
            cells, used = next(split([first])), 1
            is_open = "\n" in cells[-1]
        finally:
            csv.field_size_limit(limit)
        yield number, cells, is_open
        number += used
        for _ in range(used - 1):
            next(lines)


def split_columns(
    text: str, separator: str, first_line: int, sample: list[list[str]]
) -> tuple[list[Any], np.ndarray]:
    """Returns the columns from a line on, and each row's line.

    ``sample`` has the first cells of each column that is expected. There may be more.

    Raises:
        csv.Error: A quote in a row of data is never closed.
    """
    if separator == " ":
        text = "".join(_lines(text, separator))
    body = text.encode().split(b"\n", first_line - 1)[-1]
    # pandas is ten times as fast, but knows neither lines nor comments. Its answer
    # holds if each line gave one row, and none was longer than this first one, whose
    # text also keeps pandas from turning the category "007" into 7.
    types = [*map(_fastest_type, sample)]
    lead = separator.join("text" if each else "0" for each in types)
    with suppress(pd.errors.ParserError):
        frame = pd.read_csv(
            io.BytesIO(f"{lead}\n".encode() + body),
            sep=separator,
            header=None,
            dtype={at: each for at, each in enumerate(types) if each},
            low_memory=None not in types,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
        if len(frame) - 1 == body.count(b"\n"):
            lines = np.arange(len(frame) - 1) + first_line
            return [frame[column].values[1:] for column in frame], lines
    starts, rows, are_open = zip(*records(body.decode(), separator), strict=True)
    lines = np.array(starts) + first_line - 1
    for at in np.flatnonzero(are_open):
        if not rows[at][0].startswith("#"):
            raise csv.Error(f"line {lines[at]}: a quote is not closed")
    columns = itertools.zip_longest([""] * len(types), *rows, fillvalue="")
    return [np.array(column[1:], dtype=object) for column in columns], lines


def _fastest_type(cells: list[str]) -> str | None:
    """Returns the dtype for a column that starts so; None if it numbers the rows."""
    # Dates repeat too, but there are too many of them.
    if len(set(cells)) < len(cells) and not re.search(r"\d{4}", cells[0]):
        return "category"
    numbered = len(cells) > 50 and all(re.fullmatch(r"0|[1-9]\d*", c) for c in cells)
    return None if numbered else "object"


def _lines(text: str, separator: str) -> Iterator[str]:
    """Yields the lines; if blanks separate the cells, with spaces for all blanks."""
    for found in _LINE.finditer(text):
        line = found[0]
        if separator == " ":
            line = SPREAD.sub("±", _BLANK.sub(" ", line).strip()) + "\n"
        yield line
