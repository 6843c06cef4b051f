"""``ribs-eval rank``."""

from typing import TYPE_CHECKING, Any

import click

from ._file_options import decimal_option, print_remarks
from ._options import format_option

if TYPE_CHECKING:
    import pandas as pd

    from ribs_eval.analysis._tables._ranking import Ranking

_KINDS = ["scores", "win-rate", "payoff", "matches", "games"]
_FOR_SCORES = ["drop-tasks", "drop-agents", "worst"]
_FOR_PAIRS = ["draw", "model"]
_FOR_READING = ["transpose", "agent_column", "task_column", "opponent_column"]
_FOR_READING += ["score_column", "opponent_score_column", "winner_column"]
_FOR_READING += ["outcomes", "tasks", "metric", "decimal"]
# The options that only some kinds of table take. `read_table` checks its own.
_APPLIES_TO = {
    "scaling": ["scores"],
    "bounds": ["scores"],
    "task_bounds": ["scores"],
    "lower_is_better": ["scores"],
    "keep_copies": ["scores"],
    "unbalanced": ["win-rate"],
    "clip": ["win-rate", "matches", "games"],
    "repeated": ["scores", "win-rate", "payoff"],
}
_FOR_LOTTERY = [*_FOR_READING, "lower_is_better", "repeated", "keep_copies"]


def _choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


def _columns(flag: str, text: str) -> Any:
    return click.option(flag, metavar="COLUMNS", multiple=True, help=text)


@click.command()
@click.argument("path", metavar="TABLE")
@click.option("--kind", type=_choice(*_KINDS), required=True, help="What it holds.")
@click.option(
    "--method",
    type=_choice("nash", "lottery"),
    default="nash",
    show_default=True,
    help="Nash averaging, or maximal lotteries, which need no full table and no scale.",
)
@click.option("--transpose", is_flag=True, help="The agents are the columns.")
@_columns("--agent-column", "The column that names the agent, or several: A,B.")
@_columns("--task-column", "The same for the task.")
@_columns("--opponent-column", "The same for the opponent.")
@click.option(
    "--score-column",
    metavar="COLUMN",
    help="The results in records; the agent's score in games; its wins in matches.",
)
@click.option(
    "--opponent-score-column", metavar="COLUMN", help="The same for the opponent."
)
@click.option("--winner-column", metavar="COLUMN", help="In games, who won.")
@click.option(
    "--outcomes",
    metavar="CELL=RESULT,...",
    help="What that column's cells mean for the agent: win, draw, loss or skip.",
)
@click.option(
    "--tasks",
    metavar="TASKS",
    multiple=True,
    help="The tasks to rank on: A,B or, for columns, numbers such as 3-7.",
)
@click.option(
    "--metric", metavar="NAME", help="Use only the rows with this under 'metric'."
)
@decimal_option
@click.option(
    "--missing",
    type=_choice("error", *_FOR_SCORES, *_FOR_PAIRS),
    help="What to do about a missing score, or about a pair that never met "
    "(model predicts it from the other results). [default: error]",
)
@click.option(
    "--repeated",
    type=_choice("error", "mean"),
    help="What to do about a repeated name or cell. [default: error]",
)
@click.option(
    "--lower-is-better",
    metavar="TASKS",
    multiple=True,
    help="Tasks on which a lower score is better: names with commas, or 'all'.",
)
@click.option(
    "--scaling",
    type=_choice("minmax", "none"),
    help="How to scale each task's scores. [default: minmax]",
)
@click.option(
    "--bounds",
    type=(float, float),
    metavar="LOW HIGH",
    help="Scale by these scores, not the worst and best.",
)
@click.option(
    "--task-bounds",
    type=(str, float, float),
    metavar="TASK LOW HIGH",
    multiple=True,
    help="The same for one task; may be repeated.",
)
@click.option(
    "--unbalanced",
    type=_choice("error", "average", "rescale"),
    help="What to do about two win rates that do not sum to 1. [default: error]",
)
@click.option(
    "--keep-copies", is_flag=True, help="In a lottery, let each copy of a task vote."
)
@click.option("--clip", type=float, metavar="P", help="Limit win rates to [P, 1 - P].")
@click.option(
    "--resamples",
    type=click.IntRange(0, 100_000),
    help="Bootstrap resamples; 0 for no intervals. [default: 1000, if cells have "
    "several runs]",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Seeds the resampling.",
)
@click.option(
    "--only",
    type=_choice("agents", "tasks", "contributions"),
    help="Print one table and no notes. [default for csv: agents]",
)
@format_option
def command(
    path: str,
    kind: str,
    method: str,
    resamples: int | None,
    seed: int,
    only: str | None,
    fmt: str,
    **options: Any,
) -> None:
    """Rank agents by Nash averaging, which copies cannot sway.

    \b
    scores     agents in rows and tasks in columns, or agent,task,[seed,]score
    win-rate   a square table, or agent,opponent,[seed,]win_rate
    payoff     a square table, or agent,opponent,[seed,]payoff
    matches    player,opponent,wins,losses[,draws]
    games      a row for each game: two players, and a winner or two scores

    A column is given by its name, or by its number from 1.
    """  # noqa: D301 (click's mark for lines that it must not wrap)
    from ribs_eval._messages import command_line

    options = {
        k: v for k, v in options.items() if v is not None and v is not False and v != ()
    }
    _check_options(kind, only, options)
    _check_method(kind, method, only, options | ({"resamples": 1} if resamples else {}))
    with command_line():
        table, notes = _read(path, kind.replace("-", "_"), options)
        kind = "matches" if kind == "games" else kind.replace("-", "_")
        ranking = _rank(table, path, kind, method, resamples, seed, options)
    print_remarks("Warning", [f"{path}: {remark}" for remark in ranking.remarks])
    print_remarks("Note", notes)
    click.echo(_text(ranking, only, fmt))


def _check_options(kind: str, only: str | None, options: dict[str, Any]) -> None:
    unfit = [
        _flag(name) for name in options if kind not in _APPLIES_TO.get(name, _KINDS)
    ]
    if options.get("missing") in (_FOR_PAIRS if kind == "scores" else _FOR_SCORES):
        unfit.append(f"--missing {options['missing']}")
    if only not in (None, "agents") and kind != "scores":
        unfit.append(f"--only {only}")
    if unfit:
        raise click.UsageError(f"{unfit[0]} does not apply to --kind {kind}.")


def _check_method(
    kind: str, method: str, only: str | None, options: dict[str, Any]
) -> None:
    if method == "nash":
        unfit = ["--keep-copies"] if "keep_copies" in options else []
    else:
        unfit = [_flag(name) for name in options if name not in _FOR_LOTTERY]
        unfit += [f"--only {only}"] if only not in (None, "agents") else []
        unfit += [f"--kind {kind}"] if kind in ("win-rate", "payoff") else []
    if unfit:
        raise click.UsageError(f"{unfit[0]} does not apply to --method {method}.")


def _flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


def _read(
    path: str, kind: str, options: dict[str, Any]
) -> tuple["pd.DataFrame", list[str]]:
    """Prints the reader's warnings, and returns the table and its notes."""
    from ribs_eval.analysis._tables._choices import Choices
    from ribs_eval.analysis._tables._reader import load_table

    names = [*_FOR_READING, "lower_is_better", "repeated"]
    given = {name: options[name] for name in names if name in options}
    given.setdefault("repeated", "error")
    table, remarks = load_table(path, Choices(kind, **given))
    print_remarks("Warning", remarks.warnings)
    return table, remarks.notes


def _rank(
    table: "pd.DataFrame",
    path: str,
    kind: str,
    method: str,
    resamples: int | None,
    seed: int,
    options: dict[str, Any],
) -> "Ranking":
    from ribs_eval.analysis._tables import _ranking
    from ribs_eval.nash import SolverError

    options = {k: v for k, v in options.items() if k not in _FOR_READING}
    if "missing" in options:
        options["missing"] = options["missing"].replace("-", "_")
    if lower := options.get("lower_is_better"):
        options["lower_is_better"] = _ranking.lower_tasks(table, lower)
    if own := options.pop("task_bounds", None):
        options["bounds"] = _ranking.task_bounds(table, options.get("bounds"), own)
    try:
        if method == "lottery":
            return _ranking.rank_by_lottery(table, kind=kind, **options)
        return _ranking.rank(
            table, kind=kind, resamples=resamples, seed=seed, **options
        )
    except (ValueError, SolverError) as error:
        raise ValueError(f"{path}: {error}") from error


def _text(ranking: "Ranking", only: str | None, fmt: str) -> str:
    from ribs_eval.analysis._export import format_json, format_notes, format_table

    if only or fmt == "csv":
        return format_table(getattr(ranking, only or "agents"), fmt)
    if fmt == "json":
        return format_json(ranking.fields)
    parts = [format_table(ranking.agents, fmt), format_notes(ranking.notes, fmt)]
    if ranking.tasks is not None and ranking.contributions is not None:
        parts.append(format_table(ranking.tasks, fmt))
        parts.append(format_notes(["What each task adds to each rating:"], fmt))
        parts.append(format_table(ranking.contributions, fmt))
    return "\n\n".join(parts)
