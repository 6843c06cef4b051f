"""Wording that the readers share, for callers in Python and on the command line."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def command_line() -> Iterator[None]:
    """Makes messages name ``--an-option`` in place of ``a_keyword=``."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def option(keyword: str, value: str | None = None) -> str:
    """Spells an option the way that the present caller would type it."""
    if _on_command_line.get():
        return f"--{keyword.replace('_', '-')} {value or ''}".strip()
    return f"{keyword}={value!r}" if value else f"{keyword}="


def quote(text: object) -> str:
    """Quotes a cell or a name, cut to a length that fits a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[object], most: int = 10) -> str:
    """Quotes the first few names and counts the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + rest


def warn(message: str) -> None:
    """Tells the user of something that changes the meaning of the result."""
    warnings.warn(message, UserWarning, stacklevel=2)
