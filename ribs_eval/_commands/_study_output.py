"""What ``bench`` and ``report`` share: their options and their output."""

from collections.abc import Callable
from typing import Any

import click

from ._stderr import say_once

baseline_option = click.option(
    "--baseline", metavar="NAME", help="The algorithm to compare the others with."
)

# Each bundled Nash algorithm is compared with the first of these that is present.
_COUNTERPARTS = {
    "nash_parents": ["map_elites"],
    "nash_emitters": ["me_map_elites"],
    "nash_cma_mae": ["cma_mae"],
    "nash_portfolio": ["cma_mae", "map_elites"],
    "nash_surrogate": ["map_elites"],
    "nash_noisy": ["extract_me", "me_sampling", "map_elites"],
}
# More of them side by side would wrap in a terminal.
_MOST_METRICS = 3


def default_pairs(algorithms: list[str]) -> dict[str, str]:
    """Pairs each Nash selector with its counterpart, and the rest with the first."""
    pairs = {
        name: present[0]
        for name in algorithms
        if (present := [b for b in _COUNTERPARTS.get(name, []) if b in algorithms])
    }
    rest = [name for name in algorithms if name not in {*pairs, *pairs.values()}]
    return dict.fromkeys(rest, pairs.get(algorithms[0], algorithms[0])) | pairs


def echo_comparison(analyse: Callable[[], Any], fmt: str) -> None:
    """Prints the comparison that ``analyse`` returns, and then its findings."""
    from ribs_eval._messages import command_line
    from ribs_eval.analysis import format_table
    from ribs_eval.analysis._compare._remarks import verdict
    from ribs_eval.analysis._compare._wording import worded_tables
    from ribs_eval.analysis._report._latex import paper_floats

    with command_line():
        comparison = analyse()
    tables = worded_tables(comparison)
    if fmt in ("csv", "json"):
        click.echo(format_table(_flat_table(comparison), fmt))
    elif fmt == "latex":
        click.echo(paper_floats(tables))
    else:
        if "overall" not in tables:
            tables.pop("improvement", None)  # On one domain, the ratios say more.
        shown = [tables[name] for name in sorted(tables, key=lambda n: n != "settings")]
        if fmt == "table":
            shown = [part for table in shown for part in table.parts(_MOST_METRICS)]
        click.echo("\n\n".join(format_table(table.frame(), fmt) for table in shown))
    for remark in comparison.remarks:
        say_once("Note", remark)
    if sentence := verdict(comparison):
        say_once("Verdict", sentence)


def _flat_table(comparison: Any) -> Any:
    """Returns the summary, with the ratios as columns such as ``auc_ratio_low``."""
    keys = ["domain", "algorithm"]
    baselines = comparison.ratios[[*keys, "baseline", "pairs"]].drop_duplicates()
    table = comparison.summary.merge(baselines.astype({"pairs": "Int64"}), "left", keys)
    for metric, rows in comparison.ratios.groupby("metric", sort=False):
        names = {"ratio": "ratio", "low": "ratio_low", "high": "ratio_high"}
        names |= {name: name for name in ["p", "p_holm", "p_holm_all"]}
        names |= {"remark": "remark"} if (rows["remark"] != "").any() else {}
        renamed = {old: f"{metric}_{new}" for old, new in names.items()}
        table = table.merge(rows[[*keys, *names]].rename(columns=renamed), "left", keys)
    if len(comparison.reach):
        # An algorithm that is also a baseline has two rows; keep its comparison.
        reach = comparison.reach
        own = reach["algorithm"] == reach["baseline"]
        reach = reach.loc[own.sort_values(kind="stable").index].drop_duplicates(keys)
        reach = reach.drop(columns=["baseline", "runs"]).set_index(keys)
        table = table.join(reach.add_prefix("reach_"), keys)
    return table
