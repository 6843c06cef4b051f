"""``ribs-eval report``."""

from pathlib import Path

import click

from ._options import format_option
from ._study_output import baseline_option, default_pairs, echo_comparison


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write the report. [default: DIR/report]",
)
@baseline_option
@click.option(
    "--pair",
    "pairs",
    nargs=2,
    multiple=True,
    metavar="NAME BASELINE",
    help="Compare only these two. May be repeated.",
)
@click.option(
    "--allow-unlike",
    is_flag=True,
    help="Compare runs although their archives or offsets differ.",
)
@format_option
def command(
    folder: Path,
    out: Path | None,
    baseline: str | None,
    pairs: tuple[tuple[str, str], ...],
    allow_unlike: bool,
    fmt: str,
) -> None:
    """Turn a study's folder into tables, figures and an HTML report.

    Brackets are 95% intervals over seeds, and p values have Holm's correction. By
    default each Nash selector is compared with its pyribs counterpart, and any other
    algorithm with the study's first.
    """
    if pairs and baseline is not None:
        raise click.UsageError("Give either --baseline or --pair.")
    if len(dict(pairs)) < len(pairs):
        raise click.UsageError("With --pair, each algorithm can have one baseline.")
    from ribs_eval.analysis import write_report
    from ribs_eval.analysis._study_reader import StudyFolder

    chosen = dict(pairs) or baseline
    if chosen is None:
        finished = dict.fromkeys(key.algorithm for key in StudyFolder(folder).keys)
        chosen = default_pairs(list(finished))
    target = out or folder / "report"
    echo_comparison(
        lambda: write_report(folder, target, chosen, allow_unlike=allow_unlike), fmt
    )
    click.echo(f"Report: {click.format_filename(target / 'report.html')}", err=True)
