"""``ribs-eval auc``."""

from typing import Any

import click

from ._file_options import decimal_option, print_remarks
from ._options import format_option


@click.command()
@click.argument("logs", nargs=-1, required=True, metavar="LOG...")
@click.option(
    "--batch-size",
    type=int,
    help="Solutions evaluated in one iteration, over all emitters. Needed for logs "
    "that count only iterations.",
)
@click.option(
    "--budget", type=int, help="Count only this many evaluations of each run."
)
@click.option(
    "--initial-evaluations",
    type=int,
    help="Evaluations before iteration 1. [default: one batch if a CSV log has a "
    "score at iteration 0]",
)
@click.option(
    "--x-column",
    metavar="COLUMN",
    help="The column of iterations or evaluations: a name, or a number from 1.",
)
@click.option(
    "--x-unit",
    type=click.Choice(["iterations", "evaluations"], case_sensitive=False),
    help="What --x-column, or a column called Step, counts.",
)
@click.option(
    "--score-column", metavar="COLUMN", help="The column or metric of the QD score."
)
@decimal_option
@format_option
def command(
    logs: tuple[str, ...], budget: int | None, fmt: str, **options: Any
) -> None:
    """Compute the QD score AUC from run logs.

    Reads ribs_eval's CSV log, pyribs' metrics.json, the summary.csv of DQD,
    CMA-MAE and PPGA, the CSV of QDax and qdpy, and exports from TensorBoard and
    Weights & Biases. A log that skips iterations gives an estimate with bounds.
    """
    from ribs_eval._messages import command_line
    from ribs_eval.analysis import format_table
    from ribs_eval.analysis._logs._auc import run_aucs
    from ribs_eval.analysis._logs._log import LogOptions
    from ribs_eval.analysis._logs._reader import load_logs

    with command_line():
        points, remarks = load_logs(logs, LogOptions(**options))
        table, limits = run_aucs(points, budget)
    print_remarks("Warning", remarks.warnings + limits)
    print_remarks("Note", remarks.notes)
    table = table.drop(columns=["num_elites", "obj_max"], errors="ignore")
    if table["exact"].all() and fmt not in ("csv", "json"):
        table = table.drop(columns=["auc_lower", "auc_upper"])
    click.echo(format_table(table, fmt))
