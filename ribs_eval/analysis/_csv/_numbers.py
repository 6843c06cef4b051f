"""Reads one cell as a number, in the spellings that tables use."""

import math
import re
import unicodedata
from functools import lru_cache

_MISSING = {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "?"}
_MISSING |= {"-", "--", "–", "—", "x", "×"}
SPREAD = re.compile(r"\s*(?:±|\+/?-)\s*(?=[\d.,])")
# A spread, a rank or a count, as in 93.3 (0.5).
BRACKET = re.compile(r"(?<=[\d%]) ?\((?:±|\+/?-)? ?[\d.,]+%?\)$")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"([+-]?{digits}(?:[eE][+-]?\d+)?) ?(%?)", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse_number(cell: str, decimal: str) -> float | None:
    """Returns the number in a cell: NaN if it is missing, None if it is text.

    Examples:
        >>> [parse_number(c, ".") for c in ["1,486.5", "−3 ± 1", "55%", "n/a", "1,5"]]
        [1486.5, -3.0, 0.55, nan, None]
    """
    if cell.casefold() in _MISSING:
        return math.nan
    # A Markdown leaderboard sets its best scores in bold.
    if cell.startswith("**"):
        cell = cell.replace("**", "", 2)
    if not cell.isascii():
        # NFKC would turn 10² into 102, and a footnote mark into a digit.
        if any(unicodedata.category(c) == "No" for c in cell):
            return None
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    cell = BRACKET.sub("", cell)
    mean, *spread = (_PATTERNS[decimal].fullmatch(p) for p in SPREAD.split(cell, 1))
    if mean is None or None in spread:
        return None
    digits = re.sub(rf"[^\deE+\-{decimal}]", "", mean[1]).replace(",", ".")
    return float(digits) / (100 if cell.endswith("%") or mean[2] else 1)


def is_number(cell: str) -> bool:
    """Tells whether a cell is a number with either decimal mark."""
    return cell.casefold() not in _MISSING and not is_text(cell)


@lru_cache(maxsize=4096)
def is_text(cell: str) -> bool:
    """Tells whether a cell is neither a number nor a missing one."""
    return parse_number(cell, ".") is None and parse_number(cell, ",") is None
