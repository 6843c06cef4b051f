"""Tells the rows and columns that people add to a table from those of results."""

import re

_SPREADS = {"std", "stdev", "stddev", "stderr", "sd", "sem", "deviation", "variance"}
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "all"}
_SUMMARIES |= {"median", "geomean", "iqm", "rank", "ranking", "overall", *_SPREADS}
# These may also be names, and count only beside one of the above.
_DOUBTFUL = {"min", "max", "minimum", "maximum", "best", "worst", "count", "se"}
_FILLERS = {"score", "scores", "of", "over", "grand", "human", "standard", "dev", "err"}
_FILLERS |= {"normalized", "normalised", "geometric", "harmonic", "weighted", "macro"}
_FILLERS |= {"task", "tasks", "games", "agents", "row", "column", "final", "error"}
_COUNTERS = {"id", "index", "idx", "seed", "unnamed"}


def _words(name: object) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def is_summary(name: object) -> bool:
    """Whether a name is that of a total, mean, rank or spread.

    Examples:
        >>> [is_summary(n) for n in ["Avg. Rank", "maze_std", "Mean Teacher"]]
        [True, True, False]
    """
    words = _words(name)
    if len(words) > 1 and _SPREADS & {words[0], words[-1]}:
        return True
    return bool(_SUMMARIES & {*words}) and {*words} <= _SUMMARIES | _DOUBTFUL | _FILLERS


def may_be_summary(name: object) -> bool:
    """Whether a name is that of a summary if it stands beside another."""
    return is_summary(name) or " ".join(_words(name)) in _DOUBTFUL


def is_counter(name: object) -> bool:
    """Whether a name is that of a column that numbers the rows."""
    words = _words(name)
    alone = words in (["no"], ["nr"], ["level", "0"]) or name == "#"
    return alone or bool(_COUNTERS & {*words[-1:]}) or words[:1] == ["unnamed"]
