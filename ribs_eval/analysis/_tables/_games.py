"""Adds up a table that has a row for each game into match records."""

import numpy as np
import pandas as pd

from ribs_eval._labels import is_summary, words_of
from ribs_eval._messages import listing, option, quote
from ribs_eval.analysis._csv._roles import key
from ribs_eval.analysis._csv._sheet import Sheet, column_options

from ._checks import rows_of_metric
from ._choices import Choices
from ._game_columns import GAME_HEADERS, GameColumns, game_columns
from ._outcomes import game_points
from ._winners import Games

# The first side's lead, in standard errors, that chance does not explain.
_SIDE_ADVANTAGE = 4


def read_games(sheet: Sheet, choices: Choices) -> pd.DataFrame:
    """Returns the columns player, opponent, wins, losses and draws."""
    found = game_columns(sheet, choices)
    known = {*GAME_HEADERS, "opponent", *map(key, choices.words())}
    if not sheet.no_header and known.isdisjoint(map(key, sheet.header)):
        sheet.warn(f"the row {listing(sheet.header, 4)} is taken for the header.")
    count, used = sheet.find("count"), [*found.agent, *found.opponent, *found.scores]
    if count is not None and count not in used:
        sheet.warn(
            f"each row counts as one game, whatever is under {sheet.quoted(count)}. "
            f"For counts of games, use {option('kind', 'matches')} with the columns "
            "wins, losses and draws."
        )
    sheet = rows_of_metric(sheet, choices, [], [])
    sheet = _without_subtotals(sheet, found.names)
    games = _games(sheet, found, choices.explained())
    points, deciding = game_points(games)
    played = _played(games, points)
    pairs = (games.agent * len(games.names) + games.opponent)[played]
    points = points[played]

    agent, opponent = sheet.quoted(*found.agent), sheet.quoted(*found.opponent)
    how = f"decided by {sheet.quoted(*deciding)}" if deciding else "won by the first"
    sheet.note(f"{len(points):,} games, {agent} against {opponent}, {how}.")
    if len(points) > 4 and len(games.names) == 2 * len(sheet):
        sheet.warn(
            f"no name occurs in two games. If names such as {quote(games.names[-1])} "
            "hold a count or a date, delete that part."
        )
    chance = _SIDE_ADVANTAGE * 0.5 / np.sqrt(len(points))
    if deciding and abs(points.mean() - 0.5) > max(chance, 0.02):
        sheet.warn(
            f"the side {agent} took {points.mean():.0%} of the points. If a side gives "
            "an advantage, the ratings favour the players who had it more often."
        )
    # Records with a column "opponent" often list each game from both sides. Only if
    # the sides are kept can the ratings see that, and count it once.
    sided = not {"opponent", "opp"}.isdisjoint(words_of(opponent))
    return _tally(games.names, pairs, points, sided=sided)


def _without_subtotals(sheet: Sheet, names: tuple[int, int]) -> Sheet:
    unnamed = [np.flatnonzero(sheet.columns[column] == "") for column in names]
    labels = {at: next(filter(None, sheet.row(at))) for at in np.union1d(*unnamed)}
    totals = [at for at, label in labels.items() if is_summary(label)]
    for at in totals[:1]:
        sheet.warn(f"the summary row {quote(labels[at])} is left out.", at)
    return sheet.without(totals)


def _games(sheet: Sheet, found: GameColumns, explained: dict[str, str]) -> Games:
    """Numbers the players, whichever side they are on."""
    sheet.check_spelling(found.names)
    own, first = sheet.coded_names(found.agent)
    other, second = sheet.coded_names(found.opponent)
    merged, names = pd.factorize(np.array(first + second, dtype=object))
    agent, opponent = merged[own], merged[len(first) :][other]
    return Games(sheet, found, explained, names.tolist(), agent, opponent)


def _played(games: Games, points: np.ndarray) -> np.ndarray:
    """Marks the games that count, and says which do not."""
    sheet, unplayed = games.sheet, np.isnan(points)
    for column in games.columns.names:
        for at in np.flatnonzero(~sheet.map(column, bool) & ~unplayed):
            raise ValueError(
                f"{sheet.place(at)}: a player's name is empty. Fill it in, or delete "
                "the row."
            )
    alone = (games.agent == games.opponent) & ~unplayed
    if (unplayed | alone).all():
        raise ValueError(
            f"{sheet.source} has no game between two players with a result. Check "
            f"{column_options('agent', 'opponent', 'winner')}."
        )
    for marked, what, advice in (
        (unplayed, "has no result", " If it was drawn, write 'draw' or equal scores."),
        (alone, "has the same player on both sides", ""),
    ):
        if marked.any():
            count = f"(such games: {marked.sum():,}).{advice}"
            sheet.warn(f"the game {what} and is left out {count}", marked.argmax())
    return ~(unplayed | alone)


def _tally(
    names: list[str], pairs: np.ndarray, points: np.ndarray, *, sided: bool
) -> pd.DataFrame:
    """Returns a row for each pair, or if ``sided`` for each pair on each side."""
    codes, pairs = pd.factorize(pairs)
    outcomes = 3 * codes + (2 * points).astype(np.int8)
    counts = np.bincount(outcomes, minlength=3 * len(pairs)).reshape(-1, 3)
    both = np.column_stack(np.divmod(pairs, len(names)))
    if not sided:
        # The player who came up first stands first.
        turned = np.greater(*pd.factorize(both.ravel())[0].reshape(-1, 2).T)
        both[turned], counts[turned] = both[turned, ::-1], counts[turned, ::-1]
    table = pd.DataFrame(counts, columns=["losses", "draws", "wins"], dtype=float)
    table[["player", "opponent"]] = np.array(names, dtype=object)[both]
    totals = table.groupby(["player", "opponent"], sort=False, as_index=False)
    return totals[["wins", "losses", "draws"]].sum()
