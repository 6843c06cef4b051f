"""Renders tables as text in which users' names stay text."""

import csv
import functools
import io
import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from tabulate import DataRow, TableFormat, tabulate

from ribs_eval._messages import printable

_DIGITS = 6
_MISSING = "-"
# An underscore inside a word is no emphasis, and map\_elites is hard to read.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = {
    **{special: "\\" + special for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    # At the start of a row these would be read as options of the preceding \\.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def format_table(frame: pd.DataFrame, fmt: str = "table") -> str:
    """Renders the columns of a DataFrame (not its index) as text.

    Names cannot act as formulas, markup or terminal escapes in any format.
    ``csv`` and ``json`` keep every digit; the others show about six.

    Args:
        frame: The table. Call ``reset_index()`` first to include its index.
        fmt: ``table`` (aligned plain text, never cut to a width), ``csv``,
            ``json`` (a list of objects; NaN and infinities are ``null``),
            ``markdown`` or ``latex`` (a ``tabular`` that needs no package).

    Returns:
        The text, with no final newline.

    Raises:
        ValueError: ``fmt`` is none of these.

    Examples:
        >>> frame = pd.DataFrame({"run": ["a", "=b"], "auc": [1.5, 20.25]})
        >>> print(format_table(frame))
        run    auc
        ---  -----
        a     1.50
        =b   20.25
        >>> print(format_table(frame, "csv"))
        run,auc
        a,1.5
        '=b,20.25
    """
    header = [str(name) for name in frame.columns]
    columns = [[_plain(value) for value in column] for _, column in frame.items()]
    rows = zip(*columns, strict=True)
    if fmt == "table":
        return "\n".join(_lines(header, columns, str, DataRow("", "  ", "")))
    if fmt == "markdown":
        escape = functools.partial(_MARKDOWN.sub, r"\\\g<0>")
        row = DataRow("| ", " | ", " |")
        return "\n".join(_lines(header, columns, escape, row, ":"))
    if fmt == "latex":
        top, _, *body = _lines(header, columns, latex_text, DataRow("", " & ", r" \\"))
        sides = "".join("r" if _is_numeric(column) else "l" for column in columns)
        body = [r"\hline", top, r"\hline", *body, r"\hline"]
        return "\n".join([rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}"])
    if fmt == "csv":
        text = io.StringIO()
        cells = (map(_csv_cell, row) for row in [header, *rows])
        csv.writer(text, lineterminator="\n").writerows(cells)
        return text.getvalue().removesuffix("\n")
    if fmt == "json":
        return format_json([dict(zip(header, row, strict=True)) for row in rows])
    raise ValueError(
        f"Unknown format {fmt!r}. Use one of table, csv, json, markdown, latex."
    )


def format_json(data: Any) -> str:
    """Renders nested dicts, lists and Series as JSON; NaN and infinities are null."""
    return json.dumps(_jsonable(data), indent=2, allow_nan=False)


def format_notes(notes: list[str], fmt: str) -> str:
    """Renders our own remarks on a table: as a list, as comments, or plainly."""
    start = {"markdown": "- ", "latex": "% "}.get(fmt, "")
    return "\n".join(start + note for note in notes)


def _plain(value: Any) -> Any:
    """Returns a Python scalar, with None for every kind of missing value."""
    if isinstance(value, np.generic):
        value = value.item()
    return None if pd.api.types.is_scalar(value) and pd.isna(value) else value


def _jsonable(value: Any) -> Any:
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_jsonable(item) for item in value]
    value = _plain(value)
    if isinstance(value, float) and math.isinf(value):
        return None
    return value if isinstance(value, int | float | None) else str(value)


def _is_numeric(column: list[Any]) -> bool:
    return all(value is None or type(value) in (int, float) for value in column)


def _decimals(column: list[Any]) -> int:
    """Returns the decimals that a column shares, so that its points line up."""
    values = [v for v in column if isinstance(v, float) and math.isfinite(v)]
    before_point = math.floor(math.log10(max([1, *map(abs, values)]))) + 1
    most = max(0, _DIGITS - before_point)
    return next(
        n for n in range(most + 1) if all(round(v, n) == round(v, most) for v in values)
    )


def _cell(value: Any, decimals: int, escape: Callable[[str], str]) -> str:
    if value is None:
        return _MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return escape(printable(str(value)))
    if abs(value) >= 1e15:
        return f"{value:.{_DIGITS}g}"
    # A value far below its neighbours must not be shown as 0, or to one digit.
    if abs(round(value, decimals) - value) > 0.005 * abs(value):
        return f"{value:.3g}"
    return f"{value:z.{decimals}f}"


def _lines(
    header: list[str],
    columns: list[list[Any]],
    escape: Callable[[str], str],
    row: DataRow,
    right_mark: str = "-",
) -> list[str]:
    """Returns the header, a rule of dashes and the rows, with aligned columns."""

    def rule(widths: list[int], sides: list[str]) -> str:
        dashes = [
            "-" * (width - 1) + (right_mark if side == "right" else "-")
            for width, side in zip(widths, sides, strict=True)
        ]
        return row.begin + row.sep.join(dashes) + row.end

    cells = []
    for name, column in zip(header, columns, strict=True):
        decimals = _decimals(column)
        cells.append([_cell(value, decimals, escape) for value in [name, *column]])
    if not cells:
        return [row.begin + row.end] * 2
    # tabulate pads headers by two, so ours goes in as a row. These placeholders make
    # each column at least three wide, as Markdown's rule needs.
    _, dashes, top, *rows = tabulate(
        zip(*cells, strict=True),
        headers=["-"] * len(cells),
        tablefmt=TableFormat(None, rule, None, None, row, row, 0, None),
        colalign=["right" if _is_numeric(column) else "left" for column in columns],
        disable_numparse=True,
        preserve_whitespace=True,
    ).split("\n")
    return [top, dashes, *rows]


def latex_text(text: str) -> str:
    """Escapes text so that LaTeX prints it as it is."""
    escaped = "".join(_LATEX.get(c, c) for c in text)
    return re.sub("-(?=-)", "-{}", escaped)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | None):
        return value
    text = printable(str(value))
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
