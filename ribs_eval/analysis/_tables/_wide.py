"""Reads a table that has a column for each task or opponent."""

import re
from dataclasses import replace

import pandas as pd

from ribs_eval._labels import is_counter, is_fact, is_remark, is_summary
from ribs_eval._messages import listing, option, quote
from ribs_eval.analysis._csv._numbers import is_number, is_text
from ribs_eval.analysis._csv._roles import key, spellings
from ribs_eval.analysis._csv._sheet import Sheet, column_options

from ._checks import check_facts, check_repeats, rows_of_metric
from ._choices import Choices

_CORNERS = {w + s for w in spellings("agent", "task", "row_name") for s in ("", "s")}
_NUMBER_LIKE = re.compile(r"(?!\d{4}-\d\d-\d\d)\W*(\d|inf(inity)?$)", re.IGNORECASE)
_COUNT = re.compile(r"\d*(\.0*)?")


def wide_scores(sheet: Sheet, choices: Choices) -> pd.DataFrame:
    """Returns (agents, tasks) scores, or records if the table has a seed column."""
    transpose, sheet = choices.transpose, _with_header(sheet, square=False)
    chosen = [] if transpose else choices.columns(sheet, "tasks")
    label = _row_names(sheet, choices, chosen)
    if transpose and choices.tasks is not None:
        sheet = choices.task_rows(sheet, _names(sheet, label))
    sheet = rows_of_metric(sheet, choices, label if transpose else [], label + chosen)
    rows, seed = _names(sheet, label), []
    if label and (found := sheet.find("seed")) is not None:
        # "run" is also the name of a task, so there the names must repeat.
        is_task = key(sheet.header[found]) == "run" and len(set(rows)) == len(rows)
        seed = [] if is_task or found in label + chosen else [found]
    spare = [c for c in range(len(sheet.header)) if c not in label + seed + chosen]
    if label and len(set(rows)) < len(rows):
        facts = [c for c in spare if _text_share(sheet, c) or is_fact(sheet.header[c])]
        check_repeats(sheet, choices, label, seed, spare if chosen else facts)

    columns = chosen or _value_columns(sheet, spare)
    header = [sheet.title(column) for column in columns]
    if sheet.no_header and not (label or chosen):
        header = _numbered(len(columns))
    elif not label:
        sheet.warn(
            "there is no column of names, so the rows are numbered from 0. If one "
            "holds the names, choose it with "
            f"{option('task_column' if transpose else 'agent_column')}."
        )
    advice = "" if transpose else f"choose the tasks with {option('tasks')}"
    values = sheet.numbers(columns, advice)
    table = pd.DataFrame(values, rows, header)
    table = table.T if transpose else table
    check_facts(sheet, table, choices)
    if not seed:
        return table.rename_axis(index="agent", columns="task")
    own, other = ("task", "agent") if transpose else ("agent", "task")
    records = pd.DataFrame({own: rows, "seed": sheet.names(seed)})
    records = records.merge(pd.Series(header, name=other), how="cross")
    return records[["agent", "task", "seed"]].assign(score=values.ravel())


def _row_names(sheet: Sheet, choices: Choices, tasks: list[int]) -> list[int]:
    """Returns the columns that name the rows of a table of scores."""
    flag = option("transpose", True)
    own, other = ("task", "agent") if choices.transpose else ("agent", "task")
    if choices.transpose and choices.agent_column is not None:
        raise ValueError(
            f"With {flag} the rows are tasks, so their names are chosen with "
            f"{option('task_column')}, not {option('agent_column')}."
        )
    given = choices.columns(sheet, f"{own}_column")
    label = given or _label_column(sheet, square=False)
    for column in set(label) & set(tasks):
        raise ValueError(
            f"{sheet.source}: the column {sheet.quoted(column)} names the "
            f"agents. Leave it out of {option('tasks')}, or choose another with "
            f"{option('agent_column')}."
        )
    if given or not label:
        return label
    if sheet.no_header and not tasks:
        raise ValueError(
            f"{sheet.source} does not name its columns: {sheet.no_header}. Add a "
            "header such as agent,task1,task2, with quotes around any name that "
            f"holds the separator, or give {sheet.select(f'{own}_column', *label)}."
        )
    corner = sheet.header[label[0]]
    if key(corner).removesuffix("s") in spellings(other):
        sheet.warn(
            f"the rows are read as {own}s, though their column is {quote(corner)}. "
            f"{'Leave out' if choices.transpose else 'Give'} {flag} to rank the "
            f"{'rows' if choices.transpose else 'columns'}."
        )
    return label


def square_table(sheet: Sheet, choices: Choices) -> pd.DataFrame:
    """Returns each agent's result against each other, columns in the rows' order."""
    sheet = _with_header(sheet, square=True)
    label = choices.columns(sheet, "agent_column")
    sheet = rows_of_metric(sheet, choices, [], label)
    label = label or _label_column(sheet, square=True)
    columns = _value_columns(sheet, sorted({*range(len(sheet.header))} - {*label}))
    values = sheet.numbers(columns)
    if len(columns) != len(sheet):
        raise sheet.lacks(
            f"square, but {len(sheet)} rows and {len(columns)} columns of numbers",
            f"For records, give {column_options('agent', 'opponent', 'score')}.",
        )
    header = [sheet.header[column] for column in columns]
    rows = _names(sheet, label) if label or sheet.no_header else header
    spelling = {name.casefold(): name for name in rows}
    if sheet.no_header:
        header = rows
    elif len(spelling) == len(rows):
        header = [spelling.get(name.casefold(), name) for name in header]
    table = pd.DataFrame(values, rows, header)
    if len(set(rows)) == len(rows) and set(rows) == set(header):
        table = table[rows]
    table = table.T if choices.transpose else table
    return table.rename_axis(index="agent", columns="opponent")


def _names(sheet: Sheet, label: list[int]) -> list[str]:
    return sheet.names(label) if label else _numbered(len(sheet))


def _numbered(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def _are_ids(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(map(str.isdecimal, cells))


def _with_header(sheet: Sheet, *, square: bool) -> Sheet:
    """Takes the first row for the header where its names are numbers."""
    if not sheet.no_header or len(sheet) == 1:
        header = [re.sub(r"^Unnamed: \d+$", "", name) for name in sheet.header]
        return replace(sheet, header=header)
    top, second = sheet.row(0), sheet.row(1)
    at = next((c for c in range(len(top)) if is_text(top[c]) or is_text(second[c])), 0)
    (corner, *down), across = sheet.cells(at), top[:at] + top[at + 1 :]
    worded = any(map(is_text, [corner, *down]))
    if square and len(top) == len(sheet):
        found = not is_number(corner) and sorted(across) == sorted(down)
        # With no word to go by, a bare table with an empty diagonal must not pass.
        if found and not worded:
            sums = (int(a) + int(b) for a, b in zip(across, down, strict=True))
            found = len(across) > 1 and _are_ids(across) and set(sums) != {100}
    elif square:
        found = len(top) == len(down) and _are_ids(top)
    elif corner == "" or key(corner) in _CORNERS:
        numbered = _are_ids(down) and (bool(corner) or _are_ids(across))
        found = numbered or any(map(is_text, down))
    else:
        found = len(top) > 2 and top == _numbered(len(top))
    if not found:
        return sheet
    if not (square or worded):
        sheet.warn("the row holds only numbers, but is taken for the header.", 0)
    return replace(sheet.without([0]), header=top, no_header="")


def _text_share(sheet: Sheet, column: int) -> float:
    """Returns the share of text among the filled cells at the top of a column."""
    cells = sheet.top(column, 20)
    texts = sum(map(is_text, cells))
    return texts and texts / (texts + sum(map(is_number, cells)))


def _label_column(sheet: Sheet, *, square: bool) -> list[int]:
    """Returns the column that names the rows, if there is one."""
    columns = range(len(sheet.header))
    if square and len(columns) == len(sheet):
        return [0] if _text_share(sheet, 0) > 0.5 else []

    def announced(column: int) -> bool:
        name = sheet.header[column]
        return not sheet.no_header and (not name or key(name) in _CORNERS)

    textual = [c for c in columns if _text_share(sheet, c) > 0.5 * (not announced(c))]
    if textual:
        return [max(textual, key=lambda c: (announced(c), len(sheet.values(c))))]
    for column in filter(announced, columns):
        if column == 0 or all(map(str.isdecimal, sheet.values(column))):
            return [column]
    if not square:
        return [0] if _text_share(sheet, 0) and not sheet.no_header else []
    if sheet.no_header and len(columns) == len(sheet) + 1:
        return [0] if _are_ids(sheet.cells(0)) else []
    return [c for c in columns if set(sheet.values(c)) <= set(sheet.header)][:1]


def _value_columns(sheet: Sheet, among: list[int]) -> list[int]:
    """Returns the columns of results, and says which others are left out."""
    columns, texts, summaries = [], [], []
    for column in among:
        name, cells = sheet.header[column], sheet.values(column)
        # Results that are spelled oddly, such as "(3)" or "12 ms", are no remarks.
        share = _text_share(sheet, column)
        if (share and (is_fact(name) or is_remark(name))) or (
            share == 1 and not any(map(_NUMBER_LIKE.match, cells))
        ):
            texts.append(column)
        elif is_summary(name) or (
            is_counter(name) and all(map(_COUNT.fullmatch, cells))
        ):
            summaries.append(name)
        elif sheet.no_header or (name and (any(cells) or not is_remark(name))):
            columns.append(column)
        # Otherwise it is a spacer, or the row numbers that pandas writes.
        elif any(cells) and (column or not _are_ids(sheet.cells(column))):
            raise ValueError(
                f"{sheet.source}: column {column + 1} has numbers but no name. Name "
                "it in the header, or delete it."
            )
    if not columns:
        # Reading the last column as numbers quotes a cell that is none.
        sheet.numbers(texts[-1:] or [0])
        raise sheet.lacks("column of results")
    if texts:
        sheet.warn(f"columns of text are left out: {sheet.quoted(*texts)}.")
    if summaries:
        sheet.warn(
            "columns that look like summaries or row numbers are left out: "
            f"{listing(summaries)}. Rename any that is data, or name it in "
            f"{option('tasks')}."
        )
    return columns
