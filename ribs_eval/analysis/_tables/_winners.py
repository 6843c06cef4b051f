"""Reads a column that says who won each game."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from ribs_eval._messages import listing, option, quote
from ribs_eval.analysis._csv._numbers import is_number, is_text, parse_number
from ribs_eval.analysis._csv._roles import key
from ribs_eval.analysis._csv._sheet import Sheet

from ._choices import POINTS
from ._game_columns import GameColumns, other_outcomes

_TIES = {"tie", "tied", "t", "draw", "drawn", "d", "x", "equal", "same", "both"}
_TIES |= {"tiebothbad", "tiebothgood", "bothbad", "bothgood", "neither", "stalemate"}
_UNPLAYED = {"noresult", "postponed", "cancelled", "canceled", "abandoned", "tbd"}
_UNPLAYED |= {"scheduled", "timed", "notstarted", "upcoming", "suspended", "unplayed"}
_UNPLAYED |= {"incomplete", "notplayed", "pending", "ns", "pst", "canc"}
_FLAGS = {"true", "false", "yes", "no"}
_WORDS = dict.fromkeys(["w", "win", "won", "true", "yes"], 1.0)
_WORDS |= dict.fromkeys(["l", "loss", "lost", "lose", "false", "no"], 0.0)
_SCORELINE = re.compile(r"(\d+(?:[.,]\d+)?) ?[-–—−:] ?(\d+(?:[.,]\d+)?)")
# The score at half time or in a shoot-out, and the mark for extra time.
_ASIDE = re.compile(r"\([\d\s:–-]*\)|\(?a\.?e\.?t\.?\)?$", re.IGNORECASE)
# The points for a win, a draw and a loss.
_SCALES: list[tuple[float, ...]] = [(1, 0.5, 0), (1, 0, -1), (3, 1, 0)]


class Games(NamedTuple):
    """The rows, what ``outcomes`` explains, and each side's indices in ``names``."""

    sheet: Sheet
    columns: GameColumns
    explained: dict[str, str]
    names: list[str]
    agent: np.ndarray
    opponent: np.ndarray


def winner_points(games: Games, winner: int) -> np.ndarray:
    """Returns the agent's points in each game: 1, 0.5, 0, or NaN with no result.

    A cell such as ``1`` or ``a`` may be a name, a side or points, so the first
    reading that fits the whole column is used. A reading gives points for each
    distinct cell, and NaN for one that it cannot read.
    """
    sheet, found = games.sheet, games.columns
    codes, cells = sheet.distinct(winner)
    outcomes = {_plain(cell): POINTS[word] for cell, word in games.explained.items()}
    given = np.array([_plain(cell) in outcomes for cell in cells])
    settled = np.array([outcomes.get(_plain(cell), np.nan) for cell in cells])
    ties = np.array([_is_tie(cell) for cell in cells])
    known = given | ties | np.array([_is_no_result(cell, found) for cell in cells])

    def completed(points: np.ndarray) -> np.ndarray:
        neutral = np.where(ties & ~given, 0.5, settled)[codes]
        return np.where(given[codes] | np.isnan(points), neutral, points)

    by_name = _by_name(games, codes, cells)
    if (known[codes] | ~np.isnan(by_name)).all():
        return completed(by_name)

    lines = np.array([_by_scoreline(cell, found) for cell in cells])
    words = np.array([_WORDS.get(key(cell), np.nan) for cell in cells])
    readings = [_by_side(games, cells), lines, words, *_by_number(games, winner)]
    # If the user says that 0 is a win, then 1 is no longer a point.
    allowed = [not (np.abs(reading - settled) > 0).any() for reading in readings]
    for reading in itertools.compress(readings, allowed):
        if (known | ~np.isnan(reading)).all():
            _explain(games, winner, np.where(given, np.nan, reading))
            turned = _had_black(games) if reading is lines else False
            return completed(np.abs(turned - reading[codes]))

    # Spellings may be mixed where no cell can be read in two ways.
    mixed = [by_name, *(r[codes] for r in itertools.compress(readings[:4], allowed))]
    points = np.fmax.reduce(mixed)
    faulty = ~known[codes] & (points != np.fmin.reduce(mixed))
    if not faulty.any():
        return completed(points)
    odd = [cells[code] for code in dict.fromkeys(codes[faulty].tolist())]
    results = ["win", "loss", "draw"] if faulty.all() else ["skip"]
    example = _outcomes(
        games, dict(zip(odd[:50], itertools.cycle(results), strict=False))
    )
    nor = f", nor {listing(odd[1:])}" if odd[1:] else ""
    raise ValueError(
        f"{sheet.place(faulty.argmax(), winner)}: {quote(odd[0])} does not say who "
        f"won{nor}. Say whether each is a win, draw or loss for "
        f"{sheet.quoted(found.agent[0])}, or a game to skip, as in {example}. "
        f"Or choose other columns. {other_outcomes()}"
    )


def _outcomes(games: Games, words: dict[str, str]) -> str:
    """Spells the option with these cells added, as a second one would replace it."""
    pairs = (games.explained | words).items()
    return option("outcomes", ",".join(f"{cell}={word}" for cell, word in pairs))


def says_draw(cell: str) -> bool:
    """Tells whether a cell is a word for a draw, or a result such as 1-1."""
    line = _scoreline(cell)
    return line[1] == line[2] if line else _is_tie(cell)


def says_unplayed(cell: str) -> bool:
    """Tells whether a cell is a word for a game that was not played to its end."""
    return key(cell).removeprefix("status") in _UNPLAYED


def _is_tie(cell: str) -> bool:
    return key(cell) in _TIES or bool(re.match(r"=$|(tie|draw) ?\(", cell.casefold()))


def _is_no_result(cell: str, found: GameColumns) -> bool:
    # In chess, 0-0 is a game that both players forfeited.
    forfeit = cell == "0-0" and found.has_side("white")
    missing = not (is_text(cell) or is_number(cell))
    return forfeit or missing or not cell.strip("*-–: ") or says_unplayed(cell)


def _had_black(games: Games) -> np.ndarray | bool:
    """Marks the games in a player's own record in which 1-0 is a loss."""
    sheet, colour = games.sheet, games.sheet.find("colour")
    if colour is None or games.columns.sides[0]:
        return False
    if (black := sheet.map(colour, lambda cell: key(cell) in ("black", "b"))).any():
        sheet.warn(
            "1-0 is read as a win for White, so as a loss where "
            f"{sheet.quoted(colour)} is black. If it is always the player's "
            "win, rename that column."
        )
    return black


def _by_name(games: Games, codes: np.ndarray, cells: list[str]) -> np.ndarray:
    """Returns points for each game, as a name wins on either side."""
    numbers = {name.casefold(): k for k, name in enumerate(games.names)}
    numbers |= {name: k for k, name in enumerate(games.names)}
    # pandas writes the number 7 as 7.0 in a column with gaps.
    found = [
        numbers.get(c, numbers.get(c.casefold().removesuffix(".0"), -1)) for c in cells
    ]
    winners = np.array(found)[codes]
    return np.select(
        [winners == games.agent, winners == games.opponent], [1, 0], np.nan
    )


def _by_side(games: Games, cells: list[str]) -> np.ndarray:
    found, first = games.columns, float(not games.columns.swapped)
    words = {} if found.has_side("home") else {"a": first, "b": 1 - first}
    for column, side, points in zip(found.names, found.sides, (1, 0), strict=True):
        for word in filter(None, [key(games.sheet.header[column]), *side]):
            words |= {word + end: points for end in ("", "win", "wins", "won")}
    return np.array([None if is_number(c) else words.get(key(c)) for c in cells], float)


def _number(cell: str) -> float | None:
    """Reads a code or a point, in which a comma can only be a decimal mark."""
    return parse_number(cell.replace(",", "."), ".")


def _plain(cell: str) -> str | float | None:
    return _number(cell) if is_number(cell) else cell.casefold()


def _halves(cell: str) -> str:
    return re.sub(r"(\d*)½", r"0\1.5", cell.replace("1/2", "½"))


def _scoreline(cell: str) -> re.Match[str] | None:
    return _SCORELINE.fullmatch(_halves(_ASIDE.sub("", cell).strip()))


def _by_scoreline(cell: str, found: GameColumns) -> float:
    if not (line := _scoreline(cell)) or _is_no_result(cell, found):
        return np.nan
    first, second = (float(n.replace(",", ".")) for n in line.groups())
    return (1 + np.sign(second - first if found.swapped else first - second)) / 2


def _by_number(games: Games, winner: int) -> list[np.ndarray]:
    """Returns the readings of numbers as points or as sides, likeliest first."""
    numbers = [_number(_halves(cell)) for cell in games.sheet.values(winner)]
    found, scales = games.columns, list(_SCALES)
    step = -1 if found.swapped else 1
    if 2 in numbers:
        scales.append((1, np.nan, 2)[::step])
    if key(games.sheet.header[winner]).startswith("winner"):
        if found.has_side("0"):
            scales.insert(0, (0, -1, 1)[::step])
        elif found.has_side("2") and 2 in numbers:
            scales.append((1, 0, 2)[::step])
    points: list[dict] = [
        dict(zip(scale, (1, 0.5, 0), strict=True)) for scale in scales
    ]
    return [np.array([each.get(n) for n in numbers], dtype=float) for each in points]


def _explain(games: Games, winner: int, reading: np.ndarray) -> None:
    """Says how numbers were read; warns if such tables are also written in reverse."""
    sheet, found, title = games.sheet, games.columns, games.sheet.title(winner)
    agent, opponent = map(sheet.quoted, found.names)
    meaning = {1: f"a win for {agent}", 0.5: "a draw", 0: f"a win for {opponent}"}
    read = {c: p for c, p in zip(sheet.values(winner), reading, strict=True) if p >= 0}
    coded = {c: p for c, p in read.items() if is_number(c) or key(c) in _FLAGS}
    numbers = set(map(_number, coded))
    # Under these headers, numbers may as well stand for the sides as count points.
    chosen = key(title).startswith(("winner", "label", "prefer", "vote"))
    chosen = chosen and not found.has_side("0") and not numbers <= {1, 2}
    away_first = (
        found.has_side("home") and (found.agent > found.opponent) != found.swapped
    )
    # With no sides to number, 2 and 1 may be the points for a win and a loss.
    if coded and (chosen or away_first or (2 in numbers and not found.sides[0])):
        said = "; ".join(
            f"{quote(c)} is read as {meaning[p]}" for c, p in coded.items()
        )
        word = {points: word for word, points in POINTS.items()}
        sheet.warn(
            f"under {quote(title)}, {said}. Some programs mean the reverse. Confirm "
            f"with {_outcomes(games, {c: word[p] for c, p in coded.items()})}, or give "
            f"{_outcomes(games, {c: word[1 - p] for c, p in coded.items()})}."
        )
    elif coded:
        said = "; ".join(f"{cell} is {meaning[p]}" for cell, p in coded.items())
        sheet.note(f"under {quote(title)}, {said}.")
    decided = [cell for cell, p in read.items() if _scoreline(cell) and p != 0.5]
    if away_first and decided:
        sheet.remarks.warnings.append(
            f"{sheet.cell(decided[0], [winner])} is read as "
            f"{meaning[read[decided[0]]]}. If that is wrong, write the winners' names."
        )
