"""Sets the tables of a comparison for a paper, with booktabs."""

import itertools
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping

from ribs_eval._messages import printable
from ribs_eval.analysis._compare._table import MISSING, SWAYED, Cell, Column, Table
from ribs_eval.analysis._export import latex_text

# Widths in characters of \footnotesize. A two-column page's text is at least 469 pt
# wide, and a column 229 pt; these leave slack for wide letters and bold type.
_PAGE = 104
_COLUMN = 47
_LONGEST_NAME = 28
_NARROWEST_HEADER = 12
# Stacked metrics that would take more rows than this get a float each.
_MOST_ROWS = 36
# LaTeX has no commands for the capitals that look like Latin ones, nor for omicron.
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_SYMBOLS = {"×": r"$\times$", "≤": r"$\leq$", "≥": r"$\geq$", "−": "$-$"}
_SYMBOLS |= {"†": r"$^\dagger$", "↓": r"$\downarrow$"}
for _letter in _GREEK:
    _name = unicodedata.name(_letter).split()[-1].replace("LAMDA", "LAMBDA")
    _SYMBOLS[_letter] = f"$\\{_name.title() if _letter.isupper() else _name.lower()}$"
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def _text(text: str) -> str:
    return "".join(_SYMBOLS.get(c, c) for c in latex_text(printable(text)))


def _stacked(text: str, width: int, side: str, anchor: str) -> str:
    """Breaks a text into lines within one cell."""
    lines = [_text(line) for line in textwrap.wrap(printable(text), width)]
    if len(lines) < 2:
        return "".join(lines)
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"


def _number(text: str) -> str:
    return _text(text.replace("-", "−")).replace("inf", r"$\infty$")


def _estimate(cell: Cell) -> str:
    """Sets a number, with its interval in smaller type."""
    value = "--" if cell.text == MISSING else _number(cell.text)
    value = rf"\textbf{{{value}}}" if cell.best else value
    if cell.interval:
        value += rf" {{\scriptsize {_number(cell.interval)}}}"
    return value + _text("†") * cell.swayed


def _title(column: Column) -> str:
    return "p" if column.role == "p" else column.title + " ↓" * column.lower_is_better


def _width(column: Column, longest_name: int) -> int:
    # An interval is set smaller, and has many narrow signs.
    cells = max(len(c.text) + c.swayed + 0.8 * len(c.interval) for c in column.cells)
    if column.role == "name":
        return int(min(max(cells, len(column.title)), longest_name))
    return int(max(cells, min(len(_title(column)), _NARROWEST_HEADER)))


def _layout(table: Table) -> tuple[list[Table], int, int]:
    """Returns the parts to stack, the length at which names wrap, and the width.

    Metrics that do not fit side by side are stacked. After that, names wrap sooner.
    """
    stackings = [(most, _LONGEST_NAME) for most in range(len(table.columns), 0, -1)]
    wrappings = [(1, n) for n in range(_LONGEST_NAME, _NARROWEST_HEADER, -1)]
    for most, longest in stackings + wrappings:
        parts = table.parts(most)
        widths = ([_width(c, longest) + 2 for c in part.shown()] for part in parts)
        width = sum(map(max, itertools.zip_longest(*widths, fillvalue=0)))
        if width <= _PAGE:
            break
    return parts, longest, width


def _rows(part: Table, longest: int, count: int) -> Iterator[str]:
    """Yields the lines of one part, in a ``tabular`` with ``count`` columns."""
    columns = part.shown()
    end = " &" * (count - len(columns)) + r" \\"
    titles = [
        _stacked(_title(c), _width(c, longest) + 2, _side(c), "b") for c in columns
    ]
    yield from [r"\toprule", " & ".join(titles) + end]
    for heading, rows in part.sections().items():
        yield r"\midrule"
        if heading:
            text = _stacked(heading, _COLUMN, "l", "t")
            yield rf"\multicolumn{{{count}}}{{@{{}}l}}{{\itshape {text}}} \\"
        for row in rows:
            cells = [
                _stacked(c.cells[row].text, longest, "l", "t")
                if c.role == "name"
                else _estimate(c.cells[row])
                for c in columns
            ]
            yield " & ".join(cells) + end


def _side(column: Column) -> str:
    return "l" if column.role == "name" else "r"


def _tabular(parts: list[Table], longest: int) -> str:
    sides = "".join(map(_side, parts[0].shown()))
    lines = [
        r"{\footnotesize\setlength{\tabcolsep}{4pt}% Needs booktabs and graphicx.",
        _FIT,
        rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}",
        *(line for part in parts for line in _rows(part, longest, len(sides))),
    ]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}}"])


def paper_table(table: Table) -> str:
    """Returns a ``tabular`` that needs booktabs and graphicx, and fits its line.

    It is laid out for the text of a two-column page, and shrinks if given less.
    """
    return _tabular(*_layout(table)[:2])


def _floats(name: str, table: Table) -> Iterator[str]:
    """Yields a table with its caption, in one column if it fits and else in both."""
    parts, longest, width = _layout(table)
    kind = "table*" if width > _COLUMN else "table"
    caption = table.caption.replace(SWAYED, " †")
    caption += " ↓: lower is better." * any(c.lower_is_better for c in table.columns)
    rows = sum(1 + len(section) for section in table.sections().values())
    stacks = [[part] for part in parts] if len(parts) * rows > _MOST_ROWS else [parts]
    for number, stack in enumerate(stacks, 1):
        label = name.replace("_", "-") + (f"-{number}" if number > 1 else "")
        yield (
            f"\\begin{{{kind}}}[tp]\n\\centering\n\\caption{{{_text(caption)}}}\n"
            f"\\label{{tab:{label}}}\\smallskip\n{_tabular(stack, longest)}\n"
            f"\\end{{{kind}}}"
        )


def paper_floats(tables: Mapping[str, Table]) -> str:
    """Returns all tables with their captions."""
    return "\n\n".join(text for item in tables.items() for text in _floats(*item))
