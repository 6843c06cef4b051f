"""``ribs-eval bench``."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ribs_eval._messages import command_line, printable

from ._options import format_option
from ._study_output import baseline_option, default_pairs, echo_comparison


def _names(_context: click.Context, _option: click.Parameter, text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",") if name.strip()]


def _shard(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    try:
        index, count = map(int, text.split("/"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not i/n, such as 0/4.") from None
    return index, count


def _runnable(
    names: list[str], domains: Mapping[str, Any], batch_size: int | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the algorithms that can search every domain, and the others' reasons."""
    from ribs_eval.study import _arguments
    from ribs_eval.study._bundled._needs import UnsuitedError

    size = {} if batch_size is None else {"batch_size": batch_size}
    algorithms, refusals = {}, {}
    for name, make in _arguments.algorithms(names).items():
        algorithms[name] = partial(make, **size) if size else make
        for domain_name, domain in domains.items():
            try:
                algorithms[name](domain, 0)
            except UnsuitedError as error:
                refusals[name] = f"On {domain_name}, {error}"
            except Exception:
                continue  # Its runs will fail, and be reported with their tracebacks.
    return {n: a for n, a in algorithms.items() if n not in refusals}, refusals


@click.command(context_settings={"show_default": True})
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="ribs-eval-results",
    help="The study's folder. Runs that it already holds are not repeated.",
)
@click.option(
    "--domains",
    metavar="A,B",
    default="sphere",
    callback=_names,
    help="Any of sphere, rastrigin, plateau, arm, maze, small_arm, noisy_arm, tile_map "
    "and pangram; with the extra [sim], also lunar_lander and half_cheetah.",
)
@click.option(
    "--algorithms",
    metavar="A,B",
    default="map_elites, nash_parents, me_map_elites, nash_emitters, cma_mae, "
    "nash_portfolio",
    callback=_names,
    help="The bundled algorithms to compare. Besides the default ones there are "
    "line_map_elites, cma_me_imp and nash_cma_mae; for noise, nash_noisy, "
    "me_sampling and extract_me; and for budgets of a few thousand, "
    "nash_surrogate. Of the default ones, those that cannot run are left out.",
)
@click.option("--seeds", metavar="N", default=5, help="Run the seeds 0 to N - 1.")
@click.option(
    "--evaluations",
    metavar="N",
    default=270_000,
    help="The budget of each run. A larger one continues the stored runs.",
)
@click.option(
    "--batch-size",
    metavar="N",
    type=click.IntRange(min=1),
    help="Evaluations in an iteration; for pyribs' evolution strategies, a multiple "
    "of 36. [default: 540, and 10 for nash_surrogate]",
)
@click.option(
    "--reevaluations",
    metavar="N",
    default=0,
    help="Evaluate each final elite N more times, for corrected scores.",
)
@click.option(
    "--corrected-points",
    metavar="K",
    default=0,
    help="With --reevaluations, also correct the score at K points of each run, for a "
    "corrected AUC.",
)
@click.option(
    "--corrected-by",
    type=click.Choice(["mean", "median"]),
    default="mean",
    help="What places a reevaluated elite.",
)
@click.option(
    "--no-solutions",
    is_flag=True,
    help="Store neither the elites' solutions nor the state of finished runs.",
)
@click.option(
    "--checkpoint-seconds",
    metavar="S",
    default=60.0,
    help="How often a run saves its state; inf for never.",
)
@click.option(
    "--timeout", metavar="S", type=float, help="Stop a run after so many seconds."
)
@click.option(
    "--on-change",
    type=click.Choice(["error", "redo", "keep"]),
    default="error",
    help="What to do with the stored runs of a domain or algorithm that has changed.",
)
@click.option(
    "--cores-per-run",
    metavar="N",
    type=click.IntRange(min=1),
    default=1,
    help="Processes that share the episodes of one run on a simulator.",
)
@click.option(
    "--jobs", metavar="N", type=int, help="Worker processes. [default: one per core]"
)
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
@click.option(
    "--shard",
    metavar="I/N",
    callback=_shard,
    help="Do only part I (from 0) of N, and leave the analysis to `ribs-eval report`.",
)
@baseline_option
@format_option
def command(
    out: Path,
    domains: list[str],
    algorithms: list[str],
    baseline: str | None,
    fmt: str,
    no_solutions: bool,
    cores_per_run: int,
    batch_size: int | None,
    **options: Any,
) -> None:
    """Run algorithms on benchmark domains at equal budgets, and compare them.

    Each Nash algorithm is compared with its pyribs counterpart. Brackets are 95%
    intervals over seeds, and p values have Holm's correction. Curves, figures and an
    HTML report go to DIR/report. The exit status is 1 if a run failed.
    """
    if baseline is not None and baseline not in algorithms:
        raise click.UsageError(f"--baseline {baseline} is not among --algorithms.")
    from ribs_eval import analysis, study
    from ribs_eval.study import _arguments

    chosen = _arguments.with_executor(_arguments.domains(domains), cores_per_run)
    runnable, refusals = _runnable(algorithms, chosen, batch_size)
    source = click.get_current_context().get_parameter_source("algorithms")
    for name, reason in refusals.items():
        if source is not ParameterSource.DEFAULT or name == baseline:
            raise click.UsageError(reason)
        click.echo(f"Note: {name} is left out. {reason}", err=True)
    algorithms = list(runnable)
    try:
        with command_line(), warnings.catch_warnings():
            # Its advice is not for bundled domains, whose offsets are fixed.
            warnings.filterwarnings("ignore", ".*below the archive's qd_score_offset")
            study.run_study(
                out, chosen, runnable, keep_solutions=not no_solutions, **options
            )
    except study.FailedRuns as failure:
        for line in f"Error: {failure}".split("\n"):
            click.echo(printable(line), err=True)
        raise click.exceptions.Exit(1) from None
    if options["shard"]:
        return

    def analyse() -> Any:
        pairs = baseline or default_pairs(algorithms)
        whole = analysis.write_report(out, out / "report", pairs, allow_unlike=True)
        runs = whole.runs
        # The folder may hold more than this command asked for, even at other budgets.
        asked = runs["domain"].isin(domains) & runs["algorithm"].isin(algorithms)
        asked &= runs["seed"].astype(int) < options["seeds"]
        return whole if asked.all() else analysis.compare(runs[asked], pairs)

    echo_comparison(analyse, fmt)
    report = click.format_filename(out / "report")
    click.echo(f"Curves, figures and report.html are in {report}", err=True)
