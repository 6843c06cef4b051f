"""Splits a text file into a header and rows, however it was saved."""

import csv
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ribs_eval._labels import is_remark

from ._layout import Layout, find_layout
from ._other_rows import check_one_table, without_footer, without_non_data
from ._roles import key
from ._rows import Row, records, split_columns
from ._sheet import Sheet

MAX_BYTES = 200_000_000


def read_text(path: str | os.PathLike[str]) -> str:
    """Returns the text of a UTF-8 file."""
    if (size := Path(path).stat().st_size) > MAX_BYTES:
        raise ValueError(
            f"{path} has {size:,} bytes; the limit is {MAX_BYTES:,}. Split it, or "
            "delete the columns that are not needed."
        )
    not_text = ValueError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    if not text or text.isspace():
        raise ValueError(f"{path} is empty: it has no rows.")
    return text


def split_sheet(
    text: str,
    source: str,
    *,
    decimal: str | None,
    known: Iterable[str],
    may_be_torn: bool = False,
) -> Sheet:
    """Finds the separator and the header, and returns the rows of data.

    Args:
        text: The file's text.
        source: The file's name, for messages.
        decimal: ``"."``, ``","`` or None to let the numbers decide.
        known: Likely names of columns, which tell a header from a title.
        may_be_torn: A program wrote the file, so a short row was cut off, as by a kill.
            The last is left out, and any other is refused.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ','; got {decimal!r}.")
    has_end = text.endswith("\n")
    text = unicodedata.normalize("NFC", text if has_end else text + "\n")
    layout = find_layout(text, {*map(key, known)} - {""})
    if layout is None:
        raise ValueError(
            f"{source} has no rows of data: no line holds two cells, separated by a "
            "comma, semicolon, tab, bar or space."
        )
    width = len(layout.names)
    sample = [layout.column(at) for at in range(max(width, layout.width))]
    try:
        columns, lines = split_columns(
            text, layout.separator, layout.first_line, sample
        )
    except csv.Error as error:
        raise ValueError(f"{source}, {error}. Check the quotes there.") from None
    header = layout.names + [""] * (len(columns) - width)
    why = "" if layout.header else layout.why_no_header()
    sheet = Sheet(source, header, columns, lines, layout.separator, decimal, why)

    sheet = without_non_data(sheet, layout, text)
    check_one_table(sheet, layout)
    ends_early = may_be_torn and not has_end
    if ends_early and len(sheet) - 1 in _short_rows(sheet, text, width):
        sheet.warn("the last line is cut short; left out.", -1)
        sheet = sheet.take(slice(-1))
    sheet = without_footer(sheet)
    if not len(sheet):
        raise ValueError(f"{source} has no rows of data below its header.")
    _check_lengths(sheet, layout, text, may_be_torn)
    # A Markdown table has empty columns at its edges, and so may a spreadsheet.
    used = [c for c in range(width) if header[c] or sheet.top(c, 1)]
    if len(used) == len(header):
        return sheet
    inner = slice(used[0], used[-1] + 1)
    return replace(sheet, header=header[inner], columns=sheet.columns[inner])


def _short_rows(sheet: Sheet, text: str, width: int) -> dict[int, int]:
    """Returns the number of cells in each row that had fewer before it was padded."""
    empty = np.flatnonzero(sheet.columns[width - 1] == "").tolist()
    lines, short = text.split("\n") if empty else [], {}
    for row in empty:
        line = lines[sheet.lines[row] - 1]
        countable = '"' not in line and sheet.separator != " "
        if not countable or line.count(sheet.separator) < width - 1:
            _, cells, goes_on = next(records(line + "\n", sheet.separator))
            if len(cells) < width and not goes_on:
                short[row] = len(cells)
    return short


def _check_lengths(sheet: Sheet, layout: Layout, text: str, strict: bool) -> None:
    """Refuses long rows, and reports short ones, as any cell may be the lost one."""
    width = len(layout.names)
    for column in reversed(range(width, len(sheet.header))):
        for row in np.flatnonzero(sheet.map(column, bool)).tolist():
            raise ValueError(
                f"{sheet.place(row)} has {column + 1} cells, where {width} are "
                "expected. Put quotes around names and numbers that hold the separator."
            )
    # Remarks at the end of a row may be omitted.
    while width > 1:
        name, cells = sheet.header[width - 1], Row(0, layout.column(width - 1))
        remarks = is_remark(name) or (cells.texts and not cells.numbers)
        if not remarks if name else cells.filled_width:
            break
        width -= 1
    short = _short_rows(sheet, text, width)
    for row, count in list(short.items())[:1]:
        found = f"{sheet.place(row)} has {count} cells, where {width} are expected"
        # Between spaces, an empty cell in the middle of a row leaves no trace.
        if strict or (sheet.separator == " " and layout.typical[0].texts < 2):
            raise ValueError(f"{found}. Write NA for each cell that is missing.")
        sheet.remarks.warnings.append(
            f"{found} (such rows: {len(short):,}). The last ones count as missing."
        )
