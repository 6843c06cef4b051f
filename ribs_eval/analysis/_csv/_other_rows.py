"""Deals with the rows that are no data: titles, comments, footers and other tables."""

import itertools
import re
from functools import partial

import numpy as np

from ribs_eval._labels import is_derived, is_summary, may_be_name, may_be_summary
from ribs_eval._messages import listing, quote

from ._layout import SAMPLE_ROWS, Layout
from ._numbers import is_number, is_text
from ._roles import key
from ._rows import Row, as_row
from ._sheet import Sheet

_MOST_FOOTER_ROWS = 12


def without_non_data(sheet: Sheet, layout: Layout, text: str) -> Sheet:
    """Leaves out blank rows, rules, comments and repeats of the header."""
    # In a column that data always fills, such a row shows by its cell alone.
    filled = [at for at in range(layout.width) if all(layout.column(at))]
    probe = max(
        filled, key=lambda at: sheet.columns[at].dtype.name == "category", default=0
    )
    name = sheet.header[probe]
    suspect = sheet.map(probe, lambda cell: cell[:1] in "#`-=:+|" or cell == name)
    if "#" in text:
        suspect |= sheet.map(0, lambda cell: cell.startswith("#"))
    skipped, comments, repeats, names = [], [], [], [*filter(None, sheet.header)]
    for at in np.flatnonzero(suspect).tolist():
        cells = sheet.row(at)
        row = as_row(sheet.lines[at], cells, sheet.separator)
        # Among records of text, "#1 seed,oak,1-0" is one more.
        is_name = cells[0][1:2] not in " #" and sum(map(bool, cells)) >= layout.width
        if row is None:
            skipped.append(at)
        # Files that were joined end to end repeat their header.
        elif [*filter(None, row.cells)] == names:
            repeats.append(at)
        elif row.comment and not (is_name and layout.typical[0].texts > 1):
            skipped.append(at)
            comments.append(row)
    _name_skipped(sheet, layout, comments)
    return sheet.without(skipped + repeats + _titles(sheet, layout, repeats))


def _titles(sheet: Sheet, layout: Layout, repeats: list[int]) -> list[int]:
    """Returns the titles above repeats of the header, and warns if one is new."""
    titles = {}
    for repeat in repeats:
        at = next((r for r in reversed(range(repeat)) if any(sheet.row(r))), repeat)
        first, *others = filter(None, sheet.row(at))
        # One # starts a comment, and more a heading in Markdown.
        if is_text(first) and not others and not re.match("#(?!#)", first):
            titles[at] = first
    # "Run 2" goes on where "Run 1" ended.
    words = partial(re.sub, r"[\W\d]", "")
    usual = {words("".join(row.cells)) for row in layout.preamble} | {""}
    for at in [at for at in titles if words(titles[at]) not in usual][:1]:
        sheet.warn(
            f"the rows under the title {quote(titles[at])} count with those above. If "
            "they measure something else, save each table in its own file.",
            at,
        )
    return list(titles)


def _name_skipped(sheet: Sheet, layout: Layout, comments: list[Row]) -> None:
    """Names skipped lines that hold numbers; in a warning if they look like data."""

    def named(rows: list[Row]) -> str:
        first = quote(sheet.separator.join(rows[0].cells[: rows[0].filled_width]))
        rest = f" and {len(rows) - 1:,} more, up to line {rows[-1].line}"
        return f"line {rows[0].line} ({first}){rest if rows[1:] else ''}"

    comments = [r for r in comments if r.numbers or not layout.typical[0].numbers]
    if lost := [row for row in comments if row.filled_width == layout.width]:
        sheet.warn(f"rows that start with # are left out: {named(lost)}.")
    above = [row for row in layout.preamble if row.numbers and not row.comment]
    if len(above) > 1 or any(row.numbers > row.texts for row in above):
        sheet.warn(f"numbers above the table are skipped: {named(above)}.")
    elif titles := [row for row in layout.preamble + comments if row.numbers]:
        sheet.note(f"skipped as a title or comment: {named(titles)}.")


def check_one_table(sheet: Sheet, layout: Layout) -> None:
    """Refuses a file with another table above or below the one that was found."""
    if above := _table_above(layout):
        first, end, second = above[0].line, above[-1].line, layout.start
    elif at := _header_below(sheet, layout):
        titled = at > 1 and sum(map(bool, sheet.row(at - 1))) == 1
        first, (end, second) = layout.start, sheet.lines[[at - 1 - titled, at]]
    else:
        return
    raise ValueError(
        f"{sheet.source} holds two tables: one on lines {first} to {end}, and one from "
        f"line {second} on. Save each in its own file, or join them under one header."
    )


def _table_above(layout: Layout) -> list[Row]:
    """Returns skipped rows that are results, and not settings such as "seed,42"."""
    names = {cell for row in layout.data for cell in row.cells if is_text(cell)}
    plain = [r for r in layout.preamble if not r.comment and r.filled_width > 1]
    for _, (top, *rows) in itertools.groupby(plain, lambda row: len(row.cells)):
        same_names = any(row.numbers and row.cells[0] in names for row in rows)
        results = layout.familiar(top) or all(row.numbers > 1 for row in rows)
        if same_names or (results and top.filled_width > 2 and len(rows) > 1):
            return [top, *rows]
    return []


def _header_below(sheet: Sheet, layout: Layout) -> int:
    """Returns the row at which a second table starts, or 0."""
    gaps = np.flatnonzero(np.diff(sheet.lines) > 1)[:SAMPLE_ROWS] + 1
    # A title may stand between the gap and the header.
    apart = {*gaps, *(gaps + 1)}
    # A header of numbers is still among the rows.
    top = list(sheet.header if layout.header or not len(sheet) else sheet.row(0))
    corner = next(filter(None, sheet.header), None)
    for at in sorted(r for r in {*range(1, SAMPLE_ROWS), *apart} if r < len(sheet) - 1):
        row = Row(0, sheet.row(at))
        first, *others = names = [cell for cell in row.cells if cell]
        distinct = others and len({*names}) == len(names)
        if distinct and at in apart and row.numbers > 1 and row.cells[1:] == top[1:]:
            return at
        if not distinct or (row.numbers and first != corner):
            continue
        pairs = zip(row.cells, sheet.row(at + 1), strict=True)
        heads = sum(is_text(name) and is_number(below) for name, below in pairs)
        if at in apart and (first == corner or heads >= row.texts - 1 > 0):
            return at
        if heads and (first == corner or key(first) in layout.known):
            return at
    return 0


def without_footer(sheet: Sheet) -> Sheet:
    """Leaves out a summary at the foot of a table, and the rows that go with it."""
    last = range(len(sheet))[-_MOST_FOOTER_ROWS:]
    labels = [next(filter(is_text, sheet.row(at)), "") for at in last]
    for at, start in enumerate(last):
        foot = labels[at:]
        summaries = [*filter(is_summary, itertools.takewhile(may_be_summary, foot))]
        # A name that occurs twice belongs to records, not to a summary of them.
        counts = (sum(np.sum(c == label) for c in sheet.columns) for label in foot)
        if not (summaries and all(foot)) or max(counts) > 1:
            continue
        # Only remarks follow a summary, but "Mean" may also be a baseline.
        sure = len(foot) <= start and not all(map(may_be_name, summaries))
        names = listing(foot, len(foot))
        if sure or all(may_be_summary(name) or is_derived(name) for name in foot):
            sheet.warn(
                f"left out as summaries: {names}. Rename any that is data.", start
            )
            return sheet.take(slice(start))
        sheet.warn(f"these count as data: {names}. Delete any summary.", start)
    return sheet
