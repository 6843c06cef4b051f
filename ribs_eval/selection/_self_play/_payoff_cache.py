"""Calls the user's game in batches, and remembers each result."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._noise import Noise
from ._population import Ids, Mix, Strategies, among

Play: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], ArrayLike]
Block: TypeAlias = tuple[NDArray[np.intp], NDArray[np.intp]]

# A pair's code has the first solution's number above these bits, the second's below.
_BITS = 32


def checked(answer: Any, source: str, rows: int, columns: int | None) -> Floats:
    """Returns a table of finite floats, or says what is wrong with ``source``."""
    wanted = f"({rows}, {'tasks' if columns is None else columns})"
    try:
        if answer is None or np.iscomplexobj(answer):
            raise TypeError("it is not real")
        if type(answer) is not np.ndarray:  # It may be masked, or hold masked rows.
            answer = np.ma.filled(np.ma.array(answer, dtype=np.float64), np.nan)
        table = np.array(answer, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{source} gave a {type(answer).__name__} that is no table of numbers "
            f"({error}). Give real numbers of shape {wanted}."
        ) from None
    fits = table.ndim == 2 and len(table) == rows and table.shape[1] > 0
    if not fits or columns not in (None, table.shape[1]):
        raise ValueError(
            f"{source} gave shape {table.shape}. Give shape {wanted}: a row for each "
            "solution, and a column for each opponent or task."
        )
    if not np.isfinite(table).all():
        i, j = np.argwhere(~np.isfinite(table))[0]
        found = "NaN" if np.isnan(table[i, j]) else table[i, j]
        raise ValueError(
            f"{source} gave {found} in row {i}, column {j} of a table of shape "
            f"{table.shape}. Give a finite number, also for a game that failed."
        )
    return table


def call(function: Callable[..., Any], name: str, *batches: NDArray[Any]) -> Any:
    """Calls the user's function; its error says how it came to be called."""
    try:
        return function(*batches)
    except Exception as error:
        shapes = " and ".join(str(batch.shape) for batch in batches)
        error.add_note(
            f"A NashArchive called its {name} function on arrays of shape {shapes}. "
            "The elites and the results of earlier calls are intact."
        )
        raise


def blocks(games: NDArray[Any]) -> Iterator[Block]:
    """Yields few lists of rows and columns that pair up as often as ``games`` says."""
    by_row, by_column = _alike(games), _alike(games.T)
    all_rows, all_columns = map(np.arange, games.shape)
    if len(by_row) <= len(by_column):
        for rows in by_row:
            yield np.array(rows), all_columns.repeat(games[rows[0]])
    else:
        for columns in by_column:
            yield all_rows.repeat(games[:, columns[0]]), np.array(columns)


def _alike(games: NDArray[Any]) -> list[list[int]]:
    groups: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(games.any(axis=1)).tolist():
        groups.setdefault(games[row].tobytes(), []).append(row)
    return list(groups.values())


class PayoffCache(Stored):
    """The mean payoffs of the ordered pairs played so far, at 24 bytes each.

    Attributes:
        played: How many payoffs the user's function has returned.
    """

    def __init__(self, play: Play) -> None:
        if not callable(play):
            raise TypeError(
                f"payoff is a {type(play).__name__}. Give a function that takes two "
                "batches of solutions and returns a table of payoffs."
            )
        self.played = 0
        self._play = play
        # Sorted. The last code is past any pair's, so that every search lands on one.
        self._codes = np.array([np.iinfo(np.int64).max])
        self._payoffs = np.array([np.nan])
        self._counts = np.zeros(1)

    def play(self, solutions: NDArray[Any], opponents: NDArray[Any]) -> Floats:
        """Returns the payoffs of new games, and neither remembers nor counts them."""
        answer = call(self._play, "payoff", solutions, opponents)
        return checked(answer, "The payoff function", len(solutions), len(opponents))

    def between(self, first: Mix, second: Mix) -> float:
        """Returns the payoff of one mix against another, from games not counted."""
        table = self.play(first[0].copy(), second[0].copy())
        return float(first[1] @ table @ second[1])

    def known(self, strategies: Strategies, opponents: Strategies) -> Floats:
        """Returns the table of payoffs, with NaN for a pair that has not played."""
        return self._payoffs[self._find(_codes(strategies, opponents))]

    def counts(self, strategies: Strategies, opponents: Strategies) -> Floats:
        """Returns how often each pair has played."""
        return self._counts[self._find(_codes(strategies, opponents))]

    def table(self, strategies: Strategies, opponents: Strategies) -> Floats:
        """Returns the table of payoffs, and plays the pairs that it lacks."""
        table = self.known(strategies, opponents)
        return self.fill(table, np.isnan(table), strategies, opponents)

    def fill(
        self,
        table: Floats,
        missing: NDArray[np.bool_],
        strategies: Strategies,
        opponents: Strategies,
    ) -> Floats:
        """Plays the ``missing`` pairs, and returns ``table`` with them filled in."""
        for rows, columns in blocks(missing):
            first, second = strategies[rows], opponents[columns]
            payoffs = self.play(first.solutions, second.solutions)
            self._insert(_codes(first, second).ravel(), payoffs.ravel())
            table[rows[:, None], columns] = payoffs
        return table

    def replay(
        self,
        strategies: Strategies,
        opponents: Strategies,
        games: NDArray[np.intp],
        noise: Noise,
    ) -> None:
        """Adds ``games`` more results to the means of pairs that have played."""
        for rows, columns in blocks(games):
            first, second = strategies[rows], opponents[columns]
            payoffs = self.play(first.solutions, second.solutions).ravel()
            codes, pairs = np.unique(_codes(first, second).ravel(), return_inverse=True)
            at = self._find(codes)
            self._payoffs[at], self._counts[at] = noise.average(
                self._payoffs[at], self._counts[at], pairs, payoffs
            )
            self.played += len(payoffs)

    def forget(self, firsts: Ids, seconds: Ids) -> None:
        """Drops the pairs that start with one of ``firsts`` or end in ``seconds``."""
        if len(firsts) or len(seconds):
            kept = ~among(self._codes >> _BITS, firsts)
            kept &= ~among(self._codes & (2**_BITS - 1), seconds)
            self._keep(kept, self._codes, self._payoffs, self._counts)

    def _find(self, codes: Ids) -> NDArray[np.intp]:
        """Returns where each code is; the last place, if its pair has not played."""
        at = np.searchsorted(self._codes, codes)
        return np.where(self._codes[at] == codes, at, -1)

    def _insert(self, codes: Ids, payoffs: Floats) -> None:
        merged = np.concatenate([self._codes, codes])
        self._keep(
            np.argsort(merged, kind="stable"),  # Linear, as most are in order.
            merged,
            np.concatenate([self._payoffs, payoffs]),
            np.concatenate([self._counts, np.ones(len(codes))]),
        )
        self.played += len(codes)

    def _keep(
        self, rows: NDArray[Any], codes: Ids, payoffs: Floats, counts: Floats
    ) -> None:
        self._codes, self._payoffs, self._counts = (
            codes[rows],
            payoffs[rows],
            counts[rows],
        )


def _codes(strategies: Strategies, opponents: Strategies) -> Ids:
    return (strategies.ids[:, None] << _BITS) | opponents.ids
