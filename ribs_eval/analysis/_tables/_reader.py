"""Reads scores, win rates, payoffs, matches and games for `ribs_eval.nash`."""

import os
import re
from typing import Literal

import pandas as pd

from ribs_eval._messages import warn
from ribs_eval.analysis._csv._delimited import read_text, split_sheet
from ribs_eval.analysis._csv._roles import spellings
from ribs_eval.analysis._csv._sheet import Remarks

from ._checks import check_players, check_runs, check_tasks
from ._choices import Choices, Column, Columns, Kind, Outcomes
from ._game_columns import GAME_HEADERS
from ._games import read_games
from ._records import read_records
from ._wide import square_table, wide_scores

_JSON_OR_PGN = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[Event "')


def read_table(
    path: str | os.PathLike[str],
    *,
    kind: Kind = "scores",
    transpose: bool = False,
    agent_column: Columns | None = None,
    task_column: Columns | None = None,
    opponent_column: Columns | None = None,
    score_column: Column | None = None,
    winner_column: Column | None = None,
    opponent_score_column: Column | None = None,
    outcomes: Outcomes | None = None,
    tasks: Columns | None = None,
    metric: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> pd.DataFrame:
    """Reads a table in the form that `nash.agent_vs_task` or `agent_vs_agent` takes.

    The separator, the header and the layout are found from the file. Rows and
    columns that are left out, and results that look doubtful, are reported as a
    ``UserWarning``. A column is given by its name or its number from 1, and several
    as a list or as ``"a,b"``.

    Args:
        path: A UTF-8 text file.
        kind: "scores", "win_rate", "payoff", "matches", or "games" for a row for each
            game. Games are returned as matches.
        transpose: The agents are the columns of a wide or square table.
        agent_column: The column that names the agent, or several that do together.
        task_column: Likewise for the task, in records or a transposed table.
        opponent_column: Likewise for the opponent.
        score_column: The column of results in records; in games, the agent's score;
            in matches, its wins.
        winner_column: In games, the column that says who won.
        opponent_score_column: In games and matches, the same for the opponent.
        outcomes: In games, what cells of the winner column mean for the agent: "win",
            "draw", "loss" or "skip". A mapping, or text such as ``"0=win,1=loss"``.
        tasks: The tasks to keep: the columns of a wide table, or else their names.
        metric: Keep only the rows with this in the column ``metric``.
        decimal: The decimal mark, where the numbers leave it open.

    Returns:
        For a wide or square table, floats with a row for each agent. For records,
        the columns ``agent``, ``task`` and ``score``; ``agent``, ``opponent`` and
        ``win_rate`` or ``payoff`` (each with ``seed``, if the file has one); or
        ``player``, ``opponent``, ``wins``, ``losses`` and perhaps ``draws``. Names
        are strings, and a missing cell is NaN.

    Raises:
        ValueError: The file is no such table, or a cell is faulty or ambiguous. The
            message names the place.
        OSError: The file cannot be opened.

    Examples:
        >>> import pathlib, tempfile
        >>> from ribs_eval import nash
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "scores.csv")
        ...     lines = ["agent;maze;arm", "a;1.486,5;2", "b;900;7"]
        ...     _ = path.write_text(chr(10).join(lines))
        ...     table = read_table(path)
        >>> table["maze"].to_dict()
        {'a': 1486.5, 'b': 900.0}
        >>> nash.agent_vs_task(table).ratings.to_dict()
        {'a': 0.5, 'b': 0.5}
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    table, remarks = load_table(path, Choices(**keywords))
    for remark in remarks.warnings:
        warn(remark)
    return table


def load_table(
    path: str | os.PathLike[str], choices: Choices
) -> tuple[pd.DataFrame, Remarks]:
    """Returns the table of `read_table`, and what there is to say about the file."""
    text, kind = read_text(path), choices.kind
    if _JSON_OR_PGN.match(text):
        raise ValueError(
            f"{path} looks like JSON or PGN, and only tables such as CSV are read. "
            "Save it as CSV, with a row for each result."
        )
    known = [*spellings("agent", "opponent"), *choices.words()]
    known += GAME_HEADERS if kind == "games" else spellings("task")
    sheet = split_sheet(text, str(path), decimal=choices.decimal, known=known)
    if kind == "games":
        table = read_games(sheet, choices)
    elif (table := read_records(sheet, choices)) is None:
        table = (wide_scores if kind == "scores" else square_table)(sheet, choices)
    if kind == "scores":
        check_tasks(sheet, table, choices)
    elif not table.columns.name:
        check_players(sheet, table)
    check_runs(sheet, table)
    return table, sheet.remarks
