"""Finds what would be ranked in silence, and should not be."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ribs_eval._labels import is_derived, is_fact, is_lower_better, is_summary
from ribs_eval._messages import listing, option, quote
from ribs_eval.analysis._csv._numbers import is_text
from ribs_eval.analysis._csv._sheet import Sheet, column_options

from ._choices import Choices


def check_direction(sheet: Sheet, choices: Choices, labels: Iterable[str]) -> None:
    """Warns of the tasks, metrics or columns that are named like an error."""
    if not choices.lower_is_better and (lower := [*filter(is_lower_better, labels)]):
        sheet.warn(
            f"less is usually better for {listing(lower, 30)}, but more counts as "
            f"better unless {option('lower_is_better')} names the task."
        )


def rows_of_metric(
    sheet: Sheet, choices: Choices, task: list[int], in_use: list[int]
) -> Sheet:
    """Keeps the chosen metric's rows, and refuses a task that has several metrics.

    Args:
        sheet: The table.
        choices: The user's options.
        task: The columns that name a row's task; none if all rows share their tasks.
        in_use: The columns that name something or hold results.
    """
    column, chosen = sheet.find("metric"), choices.metric
    metrics = [] if column is None else sheet.values(column)
    if chosen is not None and chosen not in metrics:
        has = f"has {listing(metrics)}" if metrics else "has no column 'metric'"
        raise ValueError(f"The metric is {quote(chosen)}, but {sheet.source} {has}.")
    if column is None or (chosen is None and column in in_use):
        return sheet
    if chosen is not None:
        sheet, metrics = sheet.take(sheet.map(column, chosen.__eq__)), [chosen]
    if choices.kind == "games":
        if len(metrics) > 1:
            sheet.warn(
                f"games under the metrics {listing(metrics)} count alike, and a higher "
                f"score always wins. Choose one with {option('metric')}."
            )
    elif len(metrics) < 2 or not any(map(is_text, metrics)):
        check_direction(sheet, choices, metrics)
    elif clash := sheet.clash(task, column):
        row, cell, earlier = clash
        advice = f"Choose one, as with {option('metric', earlier)}"
        if task or (choices.kind == "scores" and sheet.find("score") is not None):
            apart = sheet.select("task_column", *task, column)
            advice += f", or keep them apart with {apart}"
        raise ValueError(
            f"{sheet.place(row, column)}: {quote(cell)} would be "
            f"ranked against {quote(earlier)}. The metrics are {listing(metrics)}. "
            f"{advice}."
        )
    else:
        sheet.warn(
            f"the tasks have different metrics: {listing(metrics)}. Name those on "
            f"which less is better with {option('lower_is_better')}, or choose one "
            f"with {option('metric')}."
        )
    return sheet


def check_repeats(
    sheet: Sheet, choices: Choices, name: list[int], rest: list[int], spare: list[int]
) -> None:
    """Reports rows that agree in ``name`` and ``rest``, but not in one more column.

    The ratings would refuse or average them, without knowing of the ``spare`` columns.
    """

    def count(*columns: int) -> int:
        return sheet.groups([*name, *rest, *columns]).max() + 1

    def may_name(column: int) -> bool:
        # Runs are numbered: 1, 2 or run_1, run_2.
        words = {re.sub(r"[\W\d]", "", cell) for cell in sheet.values(column)}
        text = len(words) > 1 and any(map(is_text, sheet.values(column)))
        recur = len(sheet.values(column)) < len(sheet)
        return recur and (text or is_fact(sheet.header[column]))

    if choices.repeated == "mean":
        spare = [c for c in spare if may_name(c)]
    if not spare or count() == len(sheet):
        return
    # The column that leaves the fewest repeats, and of those the plainest.
    best = max(spare, key=lambda c: (count(c), -len(sheet.values(c))))
    if count(best) == count():
        return
    row = sheet.row(pd.Index(sheet.groups(name + rest)).duplicated().argmax())
    keyword = "task_column" if choices.transpose else "agent_column"
    apart, mean = sheet.select(keyword, *name, best), option("repeated", "mean")
    if count(best) < len(sheet) and choices.repeated == "error":
        apart += f" {mean}"
    message = (
        f"several rows are all {listing(row[c] for c in name + rest)}, and the column "
        f"{sheet.quoted(best)} tells such rows apart. If it is part of the name, "
        f"give {apart}. If it names the task, give "
        f"{column_options('agent', 'task', 'score')}."
    )
    if choices.repeated != "mean":
        message += f" If the rows are runs, give {mean}."
    if choices.repeated == "error":
        raise ValueError(f"{sheet.source}: {message}")
    sheet.warn(message)


def check_facts(sheet: Sheet, table: pd.DataFrame, choices: Choices) -> None:
    """Warns of the rows and columns of an (agents, tasks) table that are no results."""
    if choices.transpose and (facts := [*filter(is_fact, table.index)]):
        sheet.warn(
            "these look like facts about the tasks, but count as agents: "
            f"{listing(facts)}. Delete such columns."
        )
    if choices.tasks is not None or table.shape[1] == 1:
        return
    if facts := table.columns[_no_results(table) | [*map(is_fact, table)]].tolist():
        sheet.warn(
            "these look like facts about the agents, not results, but count as "
            f"tasks: {listing(facts, 30)}. Choose the tasks with {option('tasks')}."
        )


def _no_results(table: pd.DataFrame) -> np.ndarray:
    """Marks years, numbers of runs, means, mean ranks and wins, by their values.

    Those that are named like an average or a count have a warning of their own.
    """
    scores, agents = table.to_numpy(), len(table)
    derived = table.columns.map(is_derived).to_numpy(bool)
    years = (np.isin(scores, range(1950, 2051)) | np.isnan(scores)).all(axis=0)
    run = table.groupby(level=0).cumcount().to_numpy()[:, None]
    runs = run.any() & ((scores == run).all(axis=0) | (scores == run + 1).all(axis=0))
    # Places average the middle one, but for rounding to two decimals.
    ranks = np.abs(scores.mean(axis=0) - (agents + 1) / 2) < 0.0051
    ranks &= (scores.min(axis=0) >= 1) & (scores % 1).any(axis=0) & (agents > 2)
    marked = (years & table.notna().any().to_numpy()) | runs | ranks
    others = scores.shape[1] - 1
    if min(agents, others) > 2:
        rest = scores.sum(axis=1, keepdims=True) - scores
        marked |= _equal(scores, rest) | _equal(scores, rest / others)
    for extreme in table.max(), table.min():
        best = (scores == extreme.to_numpy()) & ~(derived | ranks)
        wins = best.sum(axis=1, keepdims=True) - best
        counted = (scores == wins).all(axis=0)
        rated = _equal(scores, wins / others) | _equal(scores, 100 * wins / others)
        marked |= (counted | rated) & (wins.sum(axis=0) > 2)
    return marked & ~derived


def _equal(shown: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Returns which columns vary, and agree but for rounding."""
    return np.abs(shown - exact).max(axis=0) < 0.02 * np.ptp(exact, axis=0)


def task_names(table: pd.DataFrame) -> list[str]:
    """Returns the tasks of a table of scores, be it wide or of records."""
    return list((table.columns if table.columns.name else table["task"]).unique())


def check_tasks(sheet: Sheet, table: pd.DataFrame, choices: Choices) -> None:
    """Says which tasks a table of scores has, and warns of doubtful names."""
    tasks = task_names(table)
    sheet.note(f"the tasks are {listing(tasks, 200)}.")
    derived = [task for task in tasks if is_derived(task) and not is_fact(task)]
    if choices.tasks is None and 0 < len(derived) < len(tasks):
        sheet.warn(
            "these look like averages, counts or intervals, but count as tasks: "
            f"{listing(derived, 30)}. Choose the tasks with {option('tasks')}."
        )
    check_direction(sheet, choices, tasks)


def check_players(sheet: Sheet, table: pd.DataFrame) -> None:
    """Warns of subtotals among the records of a league."""
    names = pd.unique(table.iloc[:, :2].to_numpy().ravel())
    if totals := [*filter(is_summary, names)]:
        sheet.warn(
            f"these look like summaries, but count as players: {listing(totals)}. "
            "Delete the rows of any that is none."
        )


def check_runs(sheet: Sheet, table: pd.DataFrame) -> None:
    """Warns of cells whose mean leaves out runs, which may be the ones that failed."""
    if table.columns.name == "task" and not table.index.is_unique:
        table = table.melt(ignore_index=False, value_name=None).reset_index()
    if table.columns.name or "agent" not in table:
        return
    side = table.columns[1]
    runs = table.groupby(["agent", side], sort=False)[table.columns[-1]]
    runs = runs.agg(["count", "size"])
    if side == "task" and "seed" in table:
        # A run that failed often leaves no row at all.
        usual = runs["size"].groupby("task").transform(lambda n: n.mode().max())
        runs["size"] = runs["size"].clip(lower=usual)
    lost = runs[(runs["count"] > 0) & (runs["count"] < runs["size"])]
    if lost.empty:
        return
    agent, other = worst = (lost["count"] / lost["size"]).idxmin()
    count, size = lost.loc[worst]
    agents = listing(lost.index.unique("agent"))
    others = f" ({len(lost)} cells lack runs, those of {agents})" * (len(lost) > 1)
    sheet.warn(
        f"{quote(agent)} has no result in {size - count} of {size} runs "
        f"{'on' if side == 'task' else 'against'} {quote(other)}, and is rated on the "
        f"other {count}{others}. If they diverged, this flatters the agent: give them "
        "the result that a failure deserves."
    )
