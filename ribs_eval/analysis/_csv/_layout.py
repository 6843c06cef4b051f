"""Finds the separator, and tells title, header and data apart."""

import itertools
import statistics

from ribs_eval._labels import is_remark

from ._numbers import is_text
from ._roles import key
from ._rows import Row, as_row, records

# Commas and spaces also occur inside numbers and names, so they are tried last.
_SEPARATORS = "\t;|, "
SAMPLE_ROWS = 60
_SAMPLE_CELLS = 20_000


class Layout:
    """What one separator makes of the top of a file.

    Args:
        sample: The first rows, of which one at least has two cells.
        separator: What split them.
        known: The keys of likely names of columns, which tell a header from a title.

    Attributes:
        typical: Rows that show what data looks like.
        width: Their number of cells.
        header: The row of names, if there is one.
        names: The name of each column; all are empty if there is no header.
        start: The line on which the table starts, with any header.
        first_line: Where the data starts.
        data: The rows of the sample from there on, without comments.
        preamble: The rows above the table.
    """

    def __init__(self, sample: list[Row], separator: str, known: set[str]) -> None:
        self.sample, self.separator, self.known = sample, separator, known
        self._split = [r for r in sample if not r.comment and len(r.cells) > 1]
        # Titles stand at the top, so the lower rows are data.
        lower = self._split[len(self._split) // 2 :]
        lower = [row for row in lower if row.numbers] or lower
        widths = [len(row.cells) for row in sample]
        common = statistics.multimode(len(row.cells) for row in reversed(lower))
        self.width = max(common, key=widths.count)
        self.typical = [row for row in lower if len(row.cells) == self.width]
        self._filled = max(row.filled_width for row in self.typical)
        self._texts = min(row.texts for row in self.typical)
        self.header, self.first_line = self._find_header()
        self.data = [r for r in sample if r.line >= self.first_line and not r.comment]
        self.names, self.start = [""] * self.width, self.first_line
        if self.header:
            self.names = [""] * self._lacks_corner(self.header) + self.header.cells
            self.start = self.header.line
        self.preamble = [row for row in sample if row.line < self.start]

    def familiar(self, row: Row) -> int:
        """Counts the cells that are likely names of columns."""
        return sum(key(cell) in self.known for cell in row.cells)

    def column(self, at: int) -> list[str]:
        """Returns a column's cells in the sample's data."""
        return [cell for row in self.data for cell in row.cells[at : at + 1]]

    def why_no_header(self) -> str:
        """Explains, for a message, why ``header`` is None."""
        if not self.preamble:
            return "the file has no header"
        above = self.preamble[-1]
        return (
            f"line {above.line} is no header: it has {above.filled_width} cells, and "
            f"the rows below have {self.width}"
        )

    def merit(self) -> tuple[bool, bool]:
        """Tells whether the rows are clearly a table, and whether they may be one."""
        even = sum(len(row.cells) in (self.width, len(self.names)) for row in self.data)
        even_rows = 2 * even >= len(self.data) > 0
        if self.header:
            telling = self.typical[0].numbers or self.familiar(self.header)
            split = all(len(row.cells) > 1 for row in self.data[:1])
            return even_rows and telling > 0 and split, split and self.separator != " "
        # Split at its commas, "a 1,5 2,5" has numbers too, but mostly broken ones.
        broken = any(" " in c and is_text(c) for c in self.typical[0].cells[1:])
        numeric = self._texts <= min(1, self.width - 2) and not broken
        return even_rows and numeric, even_rows

    def _find_header(self) -> tuple[Row | None, int]:
        """Returns the row above the data that is most like one, and the next line."""
        # Whatever stands above a row of familiar names is a preamble, numbers and all.
        named = (r for r in self.sample if self.familiar(r) and self._may_be_header(r))
        familiar = list(itertools.islice(named, 1))
        below = [r for r in self._split if not familiar or r.line > familiar[0].line]
        first = next(filter(self._is_data, below), self._split[-1])
        above = [row for row in self.sample if row.line < first.line]
        plain = [row for row in above if not row.comment]
        # Any sentence splits at its spaces, so there only the nearest lines count.
        near = plain[-1:] if self.separator == " " and first.numbers else plain
        fitting = filter(self._may_be_header, [*near, *above[-1:], *familiar])
        # On a tie the upper row wins: a row of units below it then fails loudly.
        if header := max(fitting, key=self._likeness, default=None):
            return header, header.line + 1
        if len(self._split) == 1 and not first.numbers:
            return first, first.line + 1
        # A row that is mostly numbers is data, and its faults must be reported.
        return None, next(r.line for r in below if r is first or r.numbers > r.texts)

    def _likeness(self, row: Row) -> tuple[bool, int, int, bool]:
        # Above rows of text, more text says nothing.
        texts = row.texts if self.typical[0].numbers else 0
        full = len(row.cells) == self.width
        return self._is_aligned(row), texts, self.familiar(row), full

    def _is_data(self, row: Row) -> bool:
        full = len(row.cells) == self.width and sum(map(bool, row.cells)) > 1
        if not row.numbers:
            return full and not self.typical[0].numbers and self._recurs(row)
        # One cell of text is a name, even if the names further down are numbers.
        wide = full or row.filled_width >= self._filled
        return wide and row.texts <= max(full, self._texts)

    def _may_be_header(self, row: Row) -> bool:
        if sum(map(bool, row.cells)) < 2 or not row.texts or self._recurs(row):
            return False
        numeric = row.numbers and row.texts <= max(1, self._texts) and not row.comment
        if numeric or row.line >= self._split[-1].line:
            return False
        # Every row may omit the last cells.
        named = self.familiar(row) + self._texts > 0 and self.separator != " "
        omitted = len(row.cells) > self.width and (named or is_remark(row.cells[-1]))
        return omitted or self._is_aligned(row)

    def _recurs(self, row: Row) -> bool:
        """Tells a record of several names from a header, whose names are its own."""
        others = [r.cells for r in self.typical if r.cells != row.cells]
        pairs = (p for cells in others for p in zip(row.cells, cells, strict=False))
        return self._texts > 1 and any(a == b and is_text(a) for a, b in pairs)

    def _is_aligned(self, row: Row) -> bool:
        if len(row.cells) == self.width or row.filled_width == self._filled:
            return True
        if len(row.cells) < self.width:
            return self._lacks_corner(row)
        below = (r for r in self._split if r.line > row.line and r.numbers)
        return any(r.filled_width == row.filled_width > self.width for r in below)

    def _lacks_corner(self, row: Row) -> bool:
        """R and pandas leave out the header's cell above the rows' names."""
        short = len(row.cells) == self.width - 1 and row.filled_width < self._filled
        # Under "agent" stands the name, and the cell too many is a decimal comma.
        named = key(row.cells[0]) in self.known and self.typical[0].numbers > 0
        numbered = self._texts > 1 and not is_text(self.typical[0].cells[0])
        return short and self._texts > 0 and (numbered or not named)


def find_layout(text: str, known: set[str]) -> Layout | None:
    """Returns the layout under the likeliest separator; None if none splits a row."""
    layouts = []
    for separator in _SEPARATORS:
        sample = _top_rows(text, separator)
        if any(len(row.cells) > 1 and not row.comment for row in sample):
            layouts.append(Layout(sample, separator, known))
            if layouts[-1].merit()[0]:
                return layouts[-1]
    return max(layouts, key=Layout.merit, default=None)


def _top_rows(text: str, separator: str) -> list[Row]:
    """Returns enough rows to reach past any preamble."""
    sample, cells = [], 0
    for line, raw, _ in itertools.islice(records(text, separator), 50 * SAMPLE_ROWS):
        if row := as_row(line, raw, separator):
            sample.append(row)
            cells += len(raw)
            count = sum(not row.comment for row in sample)
            if count >= SAMPLE_ROWS or (cells > _SAMPLE_CELLS and count >= 8):
                break
    return sample
