"""The selectors against pyribs and other rivals, in short runs. Resumable."""

from matplotlib.figure import Figure

from benchmarks.common.publish import RESULTS, RUNS, publish, ratio_cell
from benchmarks.common.tables import markdown
from benchmarks.common.valley import VALLEY
from ribs_eval import analysis, study

from ._variants import PYRIBS, RIVALS, VARIANTS

FOLDER = RUNS / "short"
SEEDS = range(100, 110)
EVALUATIONS = 540_000
TUNED_ON = ["sphere", "rastrigin", "arm", "plateau"]
DOMAINS = [*TUNED_ON, "valley"]

# Each row is an algorithm and its baseline.
TABLES = {
    "Headline": [
        ("nash_emitters", "me_map_elites"),
        ("nash_parents", "map_elites"),
        ("nash_cma_mae", "cma_mae"),
    ],
    "Nash parents against other parent selectors": [
        (ours, f"{name}+{rival.__name__}")
        for ours, name in [
            ("nash_parents", "map_elites"),
            ("line_map_elites+nash", "line_map_elites"),
        ]
        for rival in RIVALS
    ],
    "Nash parents under the other pyribs algorithms": [
        (f"{name}+nash", name) for name in PYRIBS[1:]
    ],
    "A flooded pool": [
        ("nash_emitters+useless", "nash_emitters"),
        ("nash_emitters+harmful", "nash_emitters"),
        ("me_map_elites+useless", "me_map_elites"),
    ],
    "What the equilibrium adds": [
        ("nash_emitters", "uniform_emitters"),
        ("nash_emitters", "greedy_emitters"),
        ("nash_parents", "equal_parents"),
    ],
}
ON_VALLEY = {
    name: VARIANTS[name]
    for row in TABLES["Headline"] + TABLES["What the equilibrium adds"]
    for name in row
}


def ratio_table(runs, rows):
    table = []
    for ours, baseline in rows:
        row = {"AUC of": f"`{ours}`", "over": f"`{baseline}`"}
        for domain in DOMAINS:
            on_domain = runs[runs["domain"] == domain]
            if {ours, baseline} <= set(on_domain["algorithm"]):
                row[domain] = ratio_cell(on_domain, ours, baseline)
        table.append(row)
    return markdown(table)


def means_table(runs):
    per_cell = runs["auc"] / EVALUATIONS / runs["cells"]
    per_cell[runs["domain"] == "valley"] *= 1e5
    means = per_cell.groupby([runs["algorithm"], runs["domain"]]).mean().unstack()
    means = means[DOMAINS].sort_values("sphere", ascending=False)
    return markdown(
        [
            {"Algorithm": f"`{name}`", **row.map("{:.1f}".format).replace("nan", "")}
            for name, row in means.iterrows()
        ]
    )


def draw(curves):
    figure = Figure(figsize=(10, 3.1), layout="constrained")
    axes = figure.subplots(1, len(TUNED_ON))
    for ax, domain in zip(axes, TUNED_ON, strict=True):
        on_domain = curves[curves["domain"] == domain]
        for colour, (ours, baseline) in enumerate(TABLES["Headline"]):
            for name, style in [(ours, "-"), (baseline, "--")]:
                points = on_domain[on_domain["algorithm"] == name]
                mean = points.groupby("evaluations")["qd_score"].mean()
                ax.plot(mean.index / 1e3, mean / 1e3, f"C{colour}{style}", label=name)
        ax.set(title=domain, xlabel="Evaluations (thousands)", xlim=0, ylim=0)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("QD score (thousands)")
    figure.legend(
        handles=axes[0].lines, loc="outside lower center", ncols=6, frameon=False
    )
    figure.savefig(RESULTS / "selection.png", dpi=110)


if __name__ == "__main__":
    for domains, variants in [(TUNED_ON, VARIANTS), ({"valley": VALLEY}, ON_VALLEY)]:
        study.run_study(FOLDER, domains, variants, seeds=SEEDS, evaluations=EVALUATIONS)
    runs = analysis.read_study(FOLDER)
    # The rivals' subclass has the cells and scores of the others' grid.
    runs["archive"] = runs["archive"].str.replace("Bookkeeper", "GridArchive")
    draw(analysis.read_study(FOLDER, curves=True))
    tables = "\n\n".join(
        f"## {title}\n\n{ratio_table(runs, rows)}" for title, rows in TABLES.items()
    )
    publish(
        __file__,
        f"""
# The selectors in short runs

Each run has {EVALUATIONS:,} evaluations (1,000 iterations) and default options. The
seeds are {SEEDS[0]} to {SEEDS[-1]}; the defaults were chosen on seeds from 1,000 up. A
cell is the ratio of the mean AUCs, with its 95% interval. Nothing was tuned on
[valley](../_valley.py), which runs the headline and the ablations.

![Mean QD score against evaluations](selection.png)

{tables}

## Names

| Name | Set-up |
| --- | --- |
| no `+` | a [bundled algorithm](../../docs/studies.md#bundled-domains-and-algorithms), but for the last three rows |
| `+nash` | on a `NashArchive` |
| `+monte_carlo`, `+least_picked`, `+curiosity` | with [that rule](../_rivals.py) for parents; the first two take the top 540, and Iso+LineDD mates are uniform |
| `+useless` | 120 Gaussian and 60 CMA-ES emitters with a millionth of the domain's σ, put in front of the pool of 60. The scheduler sees that the Gaussian ones have equal settings, and must find the others out one by one. |
| `+harmful` | the same, but 60 of the Gaussian ones have 50 times the domain's σ |
| `uniform_emitters`, `greedy_emitters` | `nash_emitters` with that `rule`: the same gains, trials, pauses and exploration, and no equilibrium |
| `equal_parents` | `nash_parents` with `rule="uniform"`: the same players, with equal weights |

## Mean QD score per cell

This is AUC / evaluations / cells. Figures for valley are multiplied by 100,000, so that
the greatest possible is 100 everywhere.

{means_table(runs)}
""",  # noqa: E501
    )
