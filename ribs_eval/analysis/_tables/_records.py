"""Reads a table that has a row for each result, or for each pair's matches."""

from itertools import product

import pandas as pd

from ribs_eval._messages import listing, option, quote
from ribs_eval.analysis._csv._numbers import is_number, is_text
from ribs_eval.analysis._csv._roles import Names, spellings
from ribs_eval.analysis._csv._sheet import Sheet, column_options

from ._checks import check_direction, check_repeats, rows_of_metric
from ._choices import Choices
from ._game_columns import fitting_kind, has_outcome, owning, players, win_counts

# The columns of the result for each kind, and the option that chooses each.
_ROLES = {
    "scores": {"agent": "agent", "task": "task", "score": "score"},
    "payoff": {"agent": "agent", "opponent": "opponent", "payoff": "score"},
    "win_rate": {"agent": "agent", "opponent": "opponent", "win_rate": "score"},
    "matches": {"player": "agent", "opponent": "opponent", "wins": "score"}
    | {"losses": "opponent_score"},
}
_USUAL = {"agent": "agent_name", "player": "agent_name", "task": "task_name"}
_NAMES = ("agent", "player", "task", "opponent", "seed")


def read_records(sheet: Sheet, choices: Choices) -> pd.DataFrame | None:
    """Returns a long table with standard headers; None if the table is wide."""
    kind, roles = choices.kind, _columns(sheet, choices)
    lacking = [role for role, columns in roles.items() if not columns]
    if not _are_records(sheet, choices, lacking):
        return None
    options = column_options(*(_ROLES[kind][role] for role in lacking or roles))
    advice = f"Choose with {options}, by name or number."
    used = [column for columns in roles.values() for column in columns]
    if lacking:
        fitting = fitting_kind(sheet)
        if fitting not in (None, kind) and (fitting != "games" or has_outcome(sheet)):
            advice = f"They fit {option('kind', fitting)}. Or: {advice}"
        elif kind == "scores":
            advice += f" If each task has a column, name those with {option('tasks')}."
        raise sheet.lacks(f"column {quote(lacking[0])} for records", advice)
    if choices.transpose:
        raise ValueError(
            f"{sheet.source} holds records, whose header says which column has the "
            f"agents. Leave out {option('transpose', True)}."
        )
    if len(set(used)) < len(used):
        raise ValueError(
            f"{sheet.source}: {listing(roles)} each need their own column. {advice}"
        )

    spare = [column for column in range(len(sheet.header)) if column not in used]
    if kind == "matches":
        roles |= _draws(sheet, spare)
    else:
        (agent, side, (result,)), value = roles.values(), list(roles)[-1]
        _check_result(sheet, choices, value, result)
        if (seed := sheet.find("seed")) is not None and seed in spare:
            roles["seed"] = [seed]
        if choices.tasks is not None:
            sheet = choices.task_rows(sheet, sheet.names(side))
        sheet = rows_of_metric(sheet, choices, roles.get("task", []), used)
        check_repeats(sheet, choices, agent, side + roles.get("seed", []), spare)
        _check_budgets(sheet, side)

    if any([*map(sheet.title, columns)] != [role] for role, columns in roles.items()):
        said = (f"{role} from {sheet.quoted(*found)}" for role, found in roles.items())
        sheet.note(f"each row gives {'; '.join(said)}.")
    values = {role: columns[0] for role, columns in roles.items() if role not in _NAMES}
    numbers = sheet.numbers(list(values.values()))
    names = {role: sheet.names(roles[role]) for role in roles if role in _NAMES}
    return pd.DataFrame(names | dict(zip(values, numbers.T, strict=True)))


def _columns(sheet: Sheet, choices: Choices) -> dict[str, list[int]]:
    """Returns the columns of each role, by option or else by name; none if unknown."""
    kind = choices.kind
    found = {r: choices.columns(sheet, f"{o}_column") for r, o in _ROLES[kind].items()}
    agent, side, *values = found.values()
    for role, columns in found.items():
        usual = None if columns else sheet.find(_USUAL.get(role, role))
        if usual is not None and usual not in agent + side:
            columns.append(usual)
    paired = kind == "matches" or (kind != "scores" and fitting_kind(sheet) == kind)
    if paired and (pair := players(sheet, agent, side)):
        if choices.score_column is not None:
            pair = owning(sheet, choices, pair, values[0][0])
        elif values[0] and not (agent or side) and pair.agent > pair.opponent:
            first, second = map(sheet.quoted, pair.opponent + pair.agent)
            sheet.warn(
                f"{sheet.quoted(values[0][0])} is read as the result of {second}. If "
                f"it is that of {first}, give "
                f"{sheet.select('agent_column', *pair.opponent)}."
            )
        agent[:], side[:] = pair.agent, pair.opponent
        for columns, count in zip(values, win_counts(sheet, pair), strict=False):
            columns[:] = columns or [count]
    return found


def _are_records(sheet: Sheet, choices: Choices, lacking: list[str]) -> bool:
    given = [choices.score_column, choices.opponent_column]
    if choices.kind == "matches" or given != [None, None]:
        return True
    if choices.task_column is not None:
        return not choices.transpose
    tasks = choices.task_names(sheet.header)
    if any(task in sheet.header for task in tasks if not task.isdecimal()):
        return False
    if not lacking or not (tasks or fitting_kind(sheet) in (None, "scores")):
        return True
    # A wide table may have a task called "game", or an agent called "opponent".
    named = choices.columns(sheet, "agent_column")
    found = (sheet.find(role) for role in ("task_name", "opponent"))
    others = [sheet.values(c) for c in found if c is not None and c not in named]
    others = [names for names in others if any(map(is_text, names))]
    if "agent" not in lacking:
        return bool(others)
    # With no agents' column, rows of tasks are a wide table unless they repeat.
    repeat = any(len(names) < len(sheet) for names in others)
    texts = sum(map(is_text, sheet.row(0)))
    return repeat and texts > 1 and sheet.find("score") is not None


def _draws(sheet: Sheet, spare: list[int]) -> dict[str, list[int]]:
    """Returns the column of draws by its role, and warns of other numbers."""
    names = Names({c: sheet.header[c] for c in spare if "%" not in sheet.header[c]})
    forms = product(spellings("draws", "d"), ["{}", "n{}", "num{}", "{}count"])
    draws = [*names.sole(form.format(word) for word, form in forms)]
    numeric = [c for c in spare if is_number(sheet.row(0)[c]) and sheet.header[c]]
    if unused := [sheet.header[c] for c in numeric if c not in draws]:
        sheet.warn(
            f"only wins, losses and draws count, not {listing(unused)}. Rename a "
            "column that holds draws."
        )
    return {"draws": draws} if draws else {}


def _check_result(sheet: Sheet, choices: Choices, role: str, result: int) -> None:
    if role == "score":
        check_direction(sheet, choices, [sheet.header[result]])
    alike = [c for found in sheet.titles.matches(spellings(role)) for c in found]
    if len(alike) > 1 and choices.score_column is None:
        sheet.warn(
            f"the results are taken from {sheet.quoted(result)}, not "
            f"{sheet.quoted(*alike[1:])}. Choose with {option('score_column')}."
        )


def _check_budgets(sheet: Sheet, task: list[int]) -> None:
    column = sheet.find("evaluations")
    if column is not None and (clash := sheet.clash(task, column)):
        row, cell, earlier = clash
        sheet.warn(
            f"this run has {quote(cell)} evaluations, and an earlier one on its task "
            f"{quote(earlier)}. Results at unlike budgets do not compare.",
            row,
        )
