"""The selectors against pyribs and other rivals.

The runs of pyribs' own algorithms are those of benchmarks.portfolio.portfolio.
"""

import pandas as pd

from benchmarks.common import harness, plots
from benchmarks.common.search import search
from benchmarks.common.tables import markdown, ratio, values
from benchmarks.common.valley import VALLEY
from ribs_eval import study

from ._variants import RIVALS, VARIANTS

EVALUATIONS = 270_000
DOMAINS = {"sphere": study.sphere(), "arm": study.arm(), "valley": VALLEY}
BORROWED = ["map_elites", "line_map_elites", "me_map_elites", "cma_mae"]

# By title: the domains, and a row for each algorithm and its baseline.
TABLES = {
    "Against their counterparts": (
        DOMAINS,
        [
            ("nash_emitters", "me_map_elites"),
            ("nash_parents", "map_elites"),
            ("nash_cma_mae", "cma_mae"),
            ("line_map_elites+nash", "line_map_elites"),
        ],
    ),
    "Nash parents against other parent selectors": (
        DOMAINS,
        [("nash_parents", f"map_elites+{rival.__name__}") for rival in RIVALS],
    ),
    "What the equilibrium adds": (
        DOMAINS,
        [
            ("nash_emitters", "uniform_emitters"),
            ("nash_emitters", "greedy_emitters"),
            ("nash_parents", "equal_parents"),
        ],
    ),
    "Nash parents under evolution strategies": (
        ["valley"],
        [("me_map_elites+nash", "me_map_elites"), ("cma_mae+nash", "cma_mae")],
    ),
    "A flooded pool": (
        ["valley"],
        [
            ("nash_emitters+useless", "nash_emitters"),
            ("nash_emitters+harmful", "nash_emitters"),
            ("me_map_elites+useless", "me_map_elites"),
        ],
    ),
}
_RUNS = dict.fromkeys(
    (domain, name)
    for domains, pairs in TABLES.values()
    for domain in domains
    for pair in pairs
    for name in pair
    if name not in BORROWED
)
PLAN = [
    {"domain": domain, "algorithm": name, "evaluations": EVALUATIONS, "seed": seed}
    for domain, name in _RUNS
    for seed in harness.SEEDS
]


def measure(domain, algorithm, evaluations, seed):
    problem = DOMAINS[domain]
    return search(problem, VARIANTS[algorithm](problem, seed), evaluations, seed)


def with_borrowed(rows):
    theirs = harness.stored_rows("portfolio")
    wanted = theirs["algorithm"].isin(BORROWED) & (theirs["evaluations"] == EVALUATIONS)
    return pd.concat([rows, theirs[wanted]])


def ratio_table(rows, domains, pairs):
    def cell(pair, domain):
        return ratio(*(values(rows, "auc", algorithm=a, domain=domain) for a in pair))

    return markdown(
        [
            {"AUC of": f"`{pair[0]}`", "over": f"`{pair[1]}`"}
            | {domain: cell(pair, domain) for domain in domains}
            for pair in pairs
        ]
    )


def draw(rows):
    styles = {}
    for i, (ours, baseline) in enumerate(TABLES["Against their counterparts"][1][:3]):
        styles[ours] = {"color": f"C{i}"}
        styles[baseline] = {"color": f"C{i}", "ls": "--"}
    return plots.curves(with_borrowed(rows), DOMAINS, styles)


def page(rows):
    tables = "\n\n".join(
        f"## {title}\n\n{ratio_table(with_borrowed(rows), *table)}"
        for title, table in TABLES.items()
    )
    return f"""
# The selectors

Each run has {EVALUATIONS:,} evaluations in batches of 540, and default options. The
seeds are {rows["seed"].min()} to {rows["seed"].max()}; the defaults were chosen on seeds from 1,000 up. A
cell is the ratio of the mean AUCs, with its 95% interval. Nothing was tuned on
[valley](../common/valley.py). The runs of pyribs' own algorithms are those of [the portfolio's page](portfolio.md).

![QD score against evaluations: the mean, and the range over seeds](selection.png)

{tables}

## Names

| Name | Set-up |
| --- | --- |
| no `+` | a [bundled algorithm](../../docs/studies.md#bundled-domains-and-algorithms), but for the last two rows |
| `+nash` | on a `NashArchive` |
| `+monte_carlo`, `+least_picked`, `+curiosity` | with [that rule](../selection/_rivals.py) for parents; the first two take the top 540 |
| `+useless` | 120 Gaussian and 60 CMA-ES emitters with a millionth of the domain's σ, put in front of the pool of 60. The scheduler sees that the Gaussian ones have equal settings, and must find the others out one by one. |
| `+harmful` | the same, but 60 of the Gaussian ones have 50 times the domain's σ |
| `uniform_emitters`, `greedy_emitters` | `nash_emitters` with that `rule`: the same gains, trials, pauses and exploration, and no equilibrium |
| `equal_parents` | `nash_parents` with `rule="uniform"`: the same players, with equal weights |
"""  # noqa: E501


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page, plot=draw)
