"""Wording that the readers share, for callers in Python and on the command line."""

import shlex
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_in_command: ContextVar[bool] = ContextVar("in_command", default=False)
# Controls, line separators and the marks that reorder what a terminal shows.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_BIDI_CONTROLS = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


@contextmanager
def command_line() -> Iterator[None]:
    """Makes messages name ``--an-option``, not ``a_keyword=``."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)


def option(keyword: str, value: str | float | None = None) -> str:
    """Spells an option the way that the present caller would type it.

    Examples:
        >>> option("missing", "drop_tasks"), option("clip", 0.01), option("seed")
        ("missing='drop_tasks'", 'clip=0.01', 'seed=')
        >>> with command_line():
        ...     option("missing", "drop_tasks"), option("task_column", "suite_id")
        ('--missing drop-tasks', '--task-column suite_id')
    """
    if not _in_command.get():
        return f"{keyword}={'' if value is None else repr(value)}"
    flag = "--" + keyword.replace("_", "-")
    if value is None or value is True:
        return flag
    text = str(value)
    # The values of these options are the user's own names, not choices of ours.
    own = keyword.endswith("_column") or keyword in ("tasks", "metric", "outcomes")
    return f"{flag} {shlex.quote(text if own else text.replace('_', '-'))}"


def printable(text: str) -> str:
    """Spells out the characters that would break a line or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        repr(c)[1:-1]
        if unicodedata.category(c) in _UNSAFE_CATEGORIES or c in _BIDI_CONTROLS
        else c
        for c in text
    )


def quote(text: object) -> str:
    """Quotes a cell or a name, cut to a length that fits a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[object], most: int = 10) -> str:
    """Quotes the first few names and counts the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + rest


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Tells the user of something that changes the meaning of the result."""
    warnings.warn(message, category, stacklevel=2)
