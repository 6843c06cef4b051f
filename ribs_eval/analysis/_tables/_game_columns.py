"""Tells which columns of a table of games or matches hold the players and results."""

import re
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from ribs_eval._labels import words_of
from ribs_eval._messages import option
from ribs_eval.analysis._csv._numbers import is_number, is_text
from ribs_eval.analysis._csv._roles import key, spellings
from ribs_eval.analysis._csv._sheet import Sheet, column_options

from ._choices import Choices

Sides = tuple[tuple[str, ...], ...]
# The words for each side, in headers ("home_team", "model_a") and as a winner ("H").
_WINNER_AND_LOSER = (("winner", "winning", "w"), ("loser", "losing", "l"))
_SIDES: list[Sides] = [
    (("white", "w"), ("black", "b")),
    (("home", "h"), ("away", "visitor", "visiting", "road", "a", "v")),
    (("a",), ("b",)),
    (("1", "one", "first"), ("2", "two", "second")),
    (("0",), ("1",)),
    (("left",), ("right",)),
    (("red",), ("blue",)),
    _WINNER_AND_LOSER,
]
_NOUNS = [*spellings("agent"), "club", "engine", "fighter", "p", ""]
_SUFFIXES = ("name", "username", "", "id")
_OWN_SCORES = [("fthg", "ftag"), ("hg", "ag"), ("gf", "ga")]
_OWN_SCORES += [("goalsfor", "goalsagainst")]
_OWN_SCORES += [(s, o + s) for s in spellings("points") for o in spellings("opponent")]


def _forms(words: tuple[str, ...], noun: str, suffix: str = "") -> list[str]:
    """Returns keys such as "hometeamid" and "teamhomeid"."""
    # Alone, such a letter more often heads a count: of wins, say, or of goals.
    usable = [w for w in words if len(noun + w + suffix) > 1 or words in _SIDES[2]]
    return [name + suffix for w in usable for name in (noun + w, w + noun)]


GAME_HEADERS = spellings("winner") + [
    name
    for sides, noun, suffix in product(_SIDES, _NOUNS, _SUFFIXES)
    for name in _forms(sum(sides, ()), noun, suffix)
    if len(name) > 1
]


@dataclass(frozen=True)
class GameColumns:
    """The meaning of the columns.

    Attributes:
        sides: The words for the agent's side and the opponent's.
        swapped: The agent is the second side, such as Black.
        scores: The agent's and the opponent's, or none.
        agent_won: The columns are those of winner and loser. Then ``winner`` and
            ``scores`` only mark the draws.
    """

    agent: list[int]
    opponent: list[int]
    sides: Sides = ((), ())
    swapped: bool = False
    winner: int | None = None
    scores: tuple[int, ...] = ()
    agent_won: bool = False

    @property
    def names(self) -> tuple[int, int]:
        """The first column of the agent's name, and of the opponent's."""
        return self.agent[0], self.opponent[0]

    def turned(self) -> Self:
        """Lets agent and opponent change places."""
        swapped = bool(self.sides[0]) and not self.swapped
        return type(self)(self.opponent, self.agent, self.sides[::-1], swapped)

    def has_side(self, word: str) -> bool:
        """Tells whether one of the sides is, say, "white"."""
        return any(word in side for side in self.sides)


def usual_pairs(sheet: Sheet) -> list[GameColumns]:
    """Returns the pairs of columns that are named like two sides, likeliest first."""
    sole, pairs = sheet.titles.sole, []
    for sides, suffix, noun in product(_SIDES, _SUFFIXES, _NOUNS):
        if found := sole(*(_forms(side, noun, suffix) for side in sides)):
            pairs.append(GameColumns([found[0]], [found[1]], sides))
    if found := sole(spellings("agent_name"), spellings("opponent")):
        pairs.append(GameColumns([found[0]], [found[1]]))

    def doubt(pair: GameColumns) -> tuple[bool, bool, bool]:
        # Beside better names, "home" or "pa" is more often a flag or a number.
        name = key(sheet.header[pair.agent[0]])
        bare = name in pair.sides[0] or len(name) < 3
        numeric = is_number(sheet.row(0)[pair.agent[0]])
        return numeric and bare, pair.sides == _WINNER_AND_LOSER, bare

    return sorted(pairs, key=doubt)


def _sided(sheet: Sheet, found: GameColumns, nouns: list[str]) -> tuple[int, ...]:
    """Returns the agent's and the opponent's column, as in "home_goals" or "wins_b"."""
    words = []
    for column, side in zip(found.names, found.sides, strict=True):
        title = key(sheet.header[column])
        words.append((*filter(None, (title, re.sub("(name|id)$", "", title))), *side))
    pairs = (sheet.titles.sole(*(_forms(w, noun) for w in words)) for noun in nouns)
    return next(filter(None, pairs), ())


def _scores(sheet: Sheet, found: GameColumns) -> tuple[int, ...]:
    step = -1 if found.swapped else 1
    own = (sheet.titles.sole([a], [b])[::step] for a, b in _OWN_SCORES)
    # Arenas mark the winner with a 1 under "winner_model_a" or "winner_model_b".
    sided = _sided(sheet, found, [*spellings("points"), "winner"])
    return sided or next(filter(None, own), ())


def win_counts(sheet: Sheet, found: GameColumns) -> tuple[int, ...]:
    """Returns the columns that count the agent's wins and its losses, or none."""
    plain = sheet.titles.sole(spellings("wins"), spellings("losses"))
    return plain or _sided(sheet, found, spellings("wins"))


def fitting_kind(sheet: Sheet) -> str | None:
    """Returns the kind of records that a sheet's columns are named for, if any."""
    for pair in usual_pairs(sheet)[:1]:
        shared = {*sheet.values(pair.agent[0])} & {*sheet.values(pair.opponent[0])}
        if any(map(is_text, shared)) or not pair.sides[0]:
            named = (k for k in ("payoff", "win_rate") if sheet.titles.sole([key(k)]))
            return "matches" if win_counts(sheet, pair) else next(named, "games")
    roles = map(spellings, ("agent_name", "task_name", "score"))
    return "scores" if sheet.titles.sole(*roles) else None


def players(sheet: Sheet, agent: list[int], opponent: list[int]) -> GameColumns | None:
    """Completes the columns that are given, if any, to the likeliest pair."""
    if set(agent) & set(opponent):
        both = column_options("agent", "opponent")
        raise ValueError(f"{both} name the same column. Give each its own.")
    for pair in (p for usual in usual_pairs(sheet) for p in (usual, usual.turned())):
        if agent[:1] in ([], pair.agent) and opponent[:1] in ([], pair.opponent):
            return replace(
                pair, agent=agent or pair.agent, opponent=opponent or pair.opponent
            )
    return GameColumns(agent, opponent) if agent and opponent else None


def game_columns(sheet: Sheet, choices: Choices) -> GameColumns:
    """Finds the columns by the options, and otherwise by their names."""
    given = [choices.columns(sheet, f"{r}_column") for r in ("agent", "opponent")]
    if (found := players(sheet, *given)) is None:
        both = column_options("agent", "opponent")
        advice = f"Choose with {both}, by name or by number from 1."
        raise sheet.lacks("two columns that are named like players", advice)
    winner = choices.column(sheet, "winner_column")
    chosen = (choices.column(sheet, f"{r}score_column") for r in ("", "opponent_"))
    scores = tuple(dict.fromkeys(c for c in chosen if c is not None))
    if scores and (len(scores) == 1 or winner is not None):
        raise ValueError(f"A game needs a winner or two scores. {other_outcomes()}")
    if winner in found.agent + found.opponent:
        found = found.turned() if winner in found.opponent else found
        return replace(found, agent_won=True)
    if not scores and winner is None:
        return _with_usual_outcome(sheet, found)
    found = owning(sheet, choices, found, scores[0] if winner is None else winner)
    return replace(found, winner=winner, scores=scores)


def has_outcome(sheet: Sheet) -> bool:
    """Tells whether the columns' names show how each game ended."""
    try:
        return bool(game_columns(sheet, Choices("games")))
    except ValueError:
        return False


def _with_usual_outcome(sheet: Sheet, found: GameColumns) -> GameColumns:
    if found.has_side("winner"):
        found = replace(found.turned() if found.swapped else found, agent_won=True)
    winner = sheet.find("result outcome" if found.agent_won else "winner")
    if (scores := _scores(sheet, found)) or winner is not None or found.agent_won:
        return replace(found, winner=winner, scores=scores)
    advice = "If one of the players' columns always holds the winner, name that."
    if win_counts(sheet, found):
        advice = f"Counts of wins and losses are {option('kind', 'matches')}."
    elif vague := sheet.titles.sole(spellings("verdict", "points")):
        return replace(found, winner=vague[0])
    raise sheet.lacks("column for the winner", f"{other_outcomes()} {advice}")


def other_outcomes() -> str:
    """Says how to choose the columns that decide a game."""
    scores = column_options("score", "opponent_score")
    return f"Give {option('winner_column')}, or {scores}."


def owning(
    sheet: Sheet, choices: Choices, found: GameColumns, column: int
) -> GameColumns:
    """Makes the agent that side which a column such as "away_won" is about."""
    words = set(words_of(sheet.header[column]))
    own, other = (not words.isdisjoint(side) for side in found.sides)
    if (own or not other) and _scores(sheet, found)[1:] != (column,):
        return found
    if choices.agent_column is not None or choices.opponent_column is not None:
        raise ValueError(
            f"{sheet.place(None, column)} is named like a result of the opponent, but "
            f"is given for the agent. Exchange {column_options('agent', 'opponent')}."
        )
    return found.turned()
