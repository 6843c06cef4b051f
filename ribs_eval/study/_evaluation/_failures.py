"""Evaluations that fail, in a domain with ``on_failure="skip"``."""

import traceback
from collections.abc import Callable
from typing import Any

from ribs_eval._stored import Stored

# So many that a search can find a small region that works, yet a typo ends the run.
MOST_RAISED_IN_A_ROW = 1000


def one_line(error: BaseException) -> str:
    """Returns an error's type and message as one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


class Failure:
    """Stands in for the result of an evaluation that raised or was ended.

    Attributes:
        text: The error in one line, and then its traceback.
    """

    def __init__(self, error: BaseException) -> None:
        self.text = f"{one_line(error)}\n\n{''.join(traceback.format_exception(error))}"


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Returns what a function does, or a :class:`Failure` if it raises."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        return Failure(error)


class FailureLog(Stored):
    """How many evaluations have failed, and why the first did.

    Attributes:
        count: Failed evaluations.
        in_a_row: How many of the latest evaluations have raised.
        first: The first traceback. Until there is one, the first result that was not
            finite.
    """

    def __init__(self) -> None:
        self.count = 0
        self.first = ""
        self._has_traceback = False
        self.in_a_row = 0
        self._first_of_the_row = ""

    def note(self, cause: Failure | str | None) -> None:
        """Counts one evaluation: its failure, what is wrong with its result, or None.

        Raises:
            RuntimeError: Too many have raised in a row.
        """
        self.count += cause is not None
        if not isinstance(cause, Failure):
            self.in_a_row = 0
            self.first = self.first or cause or ""
            return
        if not self._has_traceback:
            self.first, self._has_traceback = cause.text, True
        if not self.in_a_row:
            self._first_of_the_row = cause.text
        self.in_a_row += 1
        self.check_not_all_raised(MOST_RAISED_IN_A_ROW)

    def check_not_all_raised(self, latest: int) -> None:
        """Raises RuntimeError if each of the ``latest`` evaluations has raised."""
        if self.in_a_row >= latest > 0:
            raise RuntimeError(
                f"{latest:,} evaluations in a row have raised an error. The first was "
                f"{self._first_of_the_row}"
            )
