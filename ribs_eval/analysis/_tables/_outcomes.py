"""Works out each game's outcome from all the columns that bear on it."""

import numpy as np

from ribs_eval._labels import words_of
from ribs_eval._messages import listing, option
from ribs_eval.analysis._csv._sheet import Sheet

from ._game_columns import other_outcomes
from ._winners import Games, says_draw, says_unplayed, winner_points

_FLAGS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], "1")
_FLAGS |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n"], "0")


def game_points(games: Games) -> tuple[np.ndarray, tuple[int, ...]]:
    """Returns the agent's points (1, 0.5, 0 or NaN), and the columns that decided."""
    sheet, found, winner = games.sheet, games.columns, games.columns.winner
    if games.explained and (winner is None or found.agent_won):
        raise ValueError(
            f"{option('outcomes')} explains a column that says who won. Name one with "
            f"{option('winner_column')}."
        )
    deciding: tuple[int, ...] = ()
    if found.agent_won:
        points = np.where(_draws(games), 0.5, 1.0)
    elif winner is None:
        points, deciding = _by_scores(games), found.scores
    elif found.scores and not games.explained:
        points, deciding = _by_winner_and_scores(games, winner)
    else:
        points, deciding = winner_points(games, winner), (winner,)
    if (status := sheet.find("status")) is not None:
        # Lichess leaves the winner of a draw empty, and says so here.
        drawn = sheet.map(status, lambda cell: cell in ("draw", "stalemate"))
        points[np.isnan(points) & drawn] = 0.5
        points[sheet.map(status, says_unplayed)] = np.nan
    played = sheet.find("played")
    if played is not None and _are_flags(sheet, played):
        points[sheet.map(played, lambda cell: _flag(cell) == "0")] = np.nan
    return points, deciding


def _flag(cell: str) -> str:
    """Writes true and false as 1 and 0."""
    return _FLAGS.get(cell.casefold(), cell)


def _are_flags(sheet: Sheet, column: int) -> bool:
    return {*map(_flag, sheet.values(column))} <= {"0", "1", ""}


def _by_scores(games: Games) -> np.ndarray:
    sheet, columns = games.sheet, games.columns.scores
    flags = [c for c in columns if "true" in map(str.casefold, sheet.values(c))]
    own, other = (sheet.edited(columns, _flag) if flags else sheet).numbers(columns).T
    points = (1 + np.sign(own - other)) / 2
    # Where no other game has a score below 0, one such as -1 to -1 was not played.
    below = (own < 0) | (other < 0)
    if (points[below] == 0.5).all():
        points[below] = np.nan
    draws = sheet.find("draws")
    signs_of_totals = [
        {"wins", "won"} & {*words_of(sheet.header[columns[0]])},
        draws is not None and not _are_flags(sheet, draws),
        len(own) > 2 and np.ptp(own + other) == 0,
    ]
    if any(signs_of_totals) and (own + other > 1).any():
        sheet.warn(
            f"{sheet.quoted(*columns)} look like a pair's totals, but each "
            f"row counts as one game. For totals, give {option('kind', 'matches')}."
        )
    return points


def _by_winner_and_scores(
    games: Games, winner: int
) -> tuple[np.ndarray, tuple[int, ...]]:
    sheet, columns = games.sheet, games.columns.scores
    name, scores = sheet.quoted(winner), sheet.quoted(*columns)
    try:
        scored = _by_scores(games)
    except ValueError:
        # Scores such as cricket's 250/6 are no numbers, and the winner needs none.
        return winner_points(games, winner), (winner,)
    try:
        points = winner_points(games, winner)
    except ValueError:
        sheet.warn(
            f"{name} does not say who won every game, so the games are decided by "
            f"{scores}."
        )
        return scored, columns
    if (opposed := np.abs(points - scored) == 1).any():
        at, count = opposed.argmax(), opposed.sum()
        clash = f"{name} and {scores} give different winners (such games: {count:,})."
        # A few results are overturned after the game; most are not.
        if count > (np.abs(points + scored - 1) == 1).sum():
            raise ValueError(f"{sheet.place(at)}: {clash} {other_outcomes()}")
        sheet.warn(f"{clash} They count as {name} says.", at)
    # Beside two scores, the winner of a draw is often left empty.
    empty = np.isnan(points) & ~sheet.map(winner, says_unplayed)
    return np.where(empty, scored, points), (winner,)


def _draws(games: Games) -> np.ndarray:
    """Marks the draws in a table of winners and losers."""
    sheet, found = games.sheet, games.columns
    drawn = np.zeros(len(sheet), dtype=bool)
    if (flag := sheet.find("draws")) is not None:
        if not _are_flags(sheet, flag):
            raise ValueError(
                f"{sheet.place(None, flag)} should mark draws, but holds "
                f"{listing(sheet.values(flag))}. Write true or false, or rename it."
            )
        drawn |= sheet.map(flag, lambda cell: _flag(cell) == "1")
    if found.winner is not None:
        drawn |= sheet.map(found.winner, says_draw)
    if found.scores:
        points = _by_scores(games)
        # If a loser has more, these are no scores of the game but, say, ranking points.
        if (equal := (points == 0.5) & ~drawn & (points != 0).all()).any():
            sheet.warn(
                "the scores are equal, so the game counts as a draw (such games: "
                f"{equal.sum():,}). If the first player won them, give "
                f"{sheet.select('winner_column', found.agent[0])}.",
                equal.argmax(),
            )
        drawn |= equal
    return drawn
