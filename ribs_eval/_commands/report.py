"""``ribs-eval report``."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ._options import format_option
from ._study_output import baseline_option, default_pairs, echo_comparison


def _by_domain(parse: Callable[[str], Any], example: str) -> Callable[..., Any]:
    """Returns a callback for an option that is VALUE, or DOMAIN=VALUE repeated."""

    def callback(_context: Any, _option: Any, texts: tuple[str, ...]) -> Any:
        values = {}
        for domain, sign, text in (text.rpartition("=") for text in texts):
            if len(texts) > 1 and (not sign or domain in values):
                raise click.BadParameter("Give one value, or one for each DOMAIN=.")
            try:
                values[domain] = parse(text)
            except ValueError:
                raise click.BadParameter(f"{text!r} is not like {example}.") from None
            if not sign:
                return values[domain]
        return values or None

    return callback


def _cells(text: str) -> list[int]:
    return [int(part) for part in text.lower().split("x")]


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
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="A column to compare. May be repeated; the first ranks the algorithms. "
    "[default: any corrected scores, then auc, qd_score and coverage]",
)
@click.option(
    "--lower-is-better",
    multiple=True,
    metavar="NAME",
    help="A metric that is a cost. May be repeated.",
)
@click.option(
    "--test",
    type=click.Choice(["t", "rank"]),
    default="t",
    show_default=True,
    help="The t test, paired by seed, or the Mann-Whitney U test.",
)
@click.option(
    "--reach",
    multiple=True,
    metavar="[DOMAIN=]SCORE",
    callback=_by_domain(str, "5000 or 90%"),
    help="Compare the evaluations needed to reach this score, or a share of the "
    "baseline's final score such as 90%.",
)
@click.option(
    "--reach-metric",
    metavar="NAME",
    default="qd_score",
    show_default=True,
    help="The curve that --reach refers to.",
)
@click.option(
    "--budget",
    metavar="N",
    type=click.IntRange(min=1),
    help="Count only the first N evaluations of each run.",
)
@click.option(
    "--offset",
    multiple=True,
    metavar="[DOMAIN=]NUMBER",
    callback=_by_domain(float, "-100"),
    help="Score as if this had been the archives' qd_score_offset.",
)
@click.option(
    "--reference",
    multiple=True,
    metavar="[DOMAIN=]CELLS",
    callback=_by_domain(_cells, "20x20 or 500"),
    help="Score all final elites on one archive: a grid such as 20x20, or a number of "
    "CVT cells.",
)
@click.option(
    "--curve",
    "curves",
    multiple=True,
    metavar="NAME",
    help="Draw the curves of only this metric. May be repeated.",
)
@click.option(
    "--against",
    metavar="NAME",
    default="evaluations",
    show_default=True,
    help="The curves' x axis, such as wall_seconds.",
)
@click.option(
    "--sweep", metavar="NAME", help="Plot each metric against this algorithm parameter."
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
    fmt: str,
    **options: Any,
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
    # Collecting garbage would scan the libraries as they load, and again at exit.
    gc.disable()
    import matplotlib.backends.backend_pdf  # noqa: F401

    from ribs_eval.analysis import write_report
    from ribs_eval.analysis._study_reader import StudyFolder

    gc.freeze()
    gc.set_threshold(100_000)  # Figures are many small objects that live on.
    gc.enable()
    study = StudyFolder(folder)
    chosen = dict(pairs) or baseline
    if chosen is None:
        finished = dict.fromkeys(key.algorithm for key in study.keys)
        chosen = default_pairs(list(finished))
    target = out or folder / "report"
    options |= {name: options[name] or None for name in ["metrics", "curves"]}
    echo_comparison(lambda: write_report(study, target, chosen, **options), fmt)
    click.echo(f"Report: {click.format_filename(target / 'report.html')}", err=True)
