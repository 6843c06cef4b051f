"""The page and the plot of the benchmark of small budgets."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common.tables import (
    best,
    geometric_mean,
    markdown,
    mean,
    ratio,
    select,
    values,
)

from ._problems import HELD_OUT, PROBLEMS
from ._rivals import BATCH, RIVALS

OURS, PLAIN = "nash_surrogate", "nash_portfolio"
ABLATED = ["cantilever", "maze", "half_cheetah"]
ABLATIONS = {
    "model_alone": "The model alone",
    "game_alone": "The equilibrium alone",
    "no_game": "Equal weights",
}


def _name(problem):
    return f"`{problem}`" + " (held out)" * (problem in HELD_OUT)


def _searches(rows):
    return rows[rows["test"].isna()]


def _main_table(rows):
    table, ratios = [], []
    for name, problem in PROBLEMS.items():
        rival = best(rows, "auc", RIVALS, problem=name)
        ours, plain, theirs = (
            values(rows, "auc", problem=name, algorithm=a) for a in [OURS, PLAIN, rival]
        )
        pairs = {
            "Surrogate / rival": (ours, theirs),
            "Plain / rival": (plain, theirs),
            "Surrogate / plain": (ours, plain),
        }
        ratios.append([a.mean() / b.mean() for a, b in pairs.values()])
        share = values(rows, "share", problem=name, algorithm=OURS).mean()
        table.append(
            {
                "Problem": _name(name),
                "Parameters": str(problem.domain.solution_dim),
                "Evaluations": f"{problem.budget:,}",
                "Best rival": f"`{rival}`",
                **{title: ratio(*pair) for title, pair in pairs.items()},
                "The model's share": f"{share:.0%}",
            }
        )
    means = [f"**{geometric_mean(column):.2f}**" for column in np.transpose(ratios)]
    last = ["Geometric mean", "", "", "", *means, ""]
    return markdown([*table, dict(zip(table[0], last, strict=True))])


def _final_table(rows):
    table, searches = [], _searches(rows)
    for name, problem in PROBLEMS.items():
        long = select(rows, test="reach", problem=name)
        rival, counts = long["rival"].iloc[0], long["counts"].iloc[0]
        ours, plain, theirs = (
            values(searches, "qd_score", problem=name, algorithm=a)
            for a in [OURS, PLAIN, rival]
        )
        curve = values(long, "scores").mean(axis=0)
        needed = np.interp(ours.mean(), curve, counts)
        over = "over " * bool(curve[-1] < ours.mean())
        digits = 1 if ours.mean() < 1000 else 0
        table.append(
            {
                "Problem": _name(name),
                "Surrogate": mean(ours, digits),
                "Plain": mean(plain, digits),
                "Best rival": f"{mean(theirs, digits)}, `{rival}`",
                "It needs": f"{over}{round(needed, -1):,.0f}",
                "Times the budget": f"{over}{needed / problem.budget:.1f}",
            }
        )
    return markdown(table)


def _ablation_table(rows):
    def cell(name, algorithm):
        variant = values(rows, "auc", problem=name, algorithm=algorithm)
        whole = values(rows, "auc", problem=name, algorithm=OURS)
        return ratio(variant, whole[: len(variant)])

    return markdown(
        [
            {"Problem": _name(name)}
            | {title: cell(name, variant) for variant, title in ABLATIONS.items()}
            for name in ABLATED
        ]
    )


def _race_table(rows):
    table, races = [], select(rows, test="race")
    for _, theirs in select(races, algorithm="bop_elites").iterrows():
        count, seconds = theirs["counts"][-1], theirs["seconds"][-1]
        ours = select(races, problem=theirs["problem"], algorithm=OURS)
        score, time = (values(ours, f)[:, count - 1] for f in ["scores", "seconds"])
        table.append(
            {
                "Problem": _name(theirs["problem"]),
                "Evaluations": str(count),
                "Its QD score": f"{theirs['scores'][-1]:,.1f}",
                "Ours": mean(score, 1),
                "Its seconds": f"{seconds:.0f}",
                "Ours, slowest seed": f"{time.max():.1f}",
                "Ratio of times": f"{seconds / time.max():.0f}",
            }
        )
    return markdown(table)


def _cost_table(rows):
    cells = {"sphere": "100 × 100 grid", "sphere_cvt": "10,000 CVT cells, 10 measures"}
    return markdown(
        [
            {
                "Archive": cells[row["problem"]],
                "Evaluations": f"{1000 * (i + 1):,}",
                "Milliseconds for each": f"{row['milliseconds'][i]:.1f}",
                "State, MB": f"{row['megabytes'][i]:.1f}",
            }
            for _, row in select(rows, test="cost").iterrows()
            for i in [1, 4, 9, 19]
            if i < len(row["milliseconds"])
        ]
    )


def page(rows):
    searches = _searches(rows)
    sphere = [
        values(searches, "auc", problem="sphere", algorithm=a) for a in [OURS, PLAIN]
    ]
    return f"""
# Small budgets

`nash_portfolio` with `surrogate=True` and without ("plain"), against a Sobol sample and
pyribs' MAP-Elites, Iso+LineDD, CMA-ME and CMA-MAE. All have batches of {BATCH}. Where a
problem has bounds, pyribs' four start with a Sobol sample of a tenth of the budget.
Each also runs with three times the step size (`_wide`), and the best of all nine
counts. No choice in the surrogate's design was made on the problems marked as held out.
The limits of its share were revised once after a loss on these seeds of the maze.
The [problems](../small_budgets/_problems.py) and the
[rivals](../small_budgets/_rivals.py) are described in their code.

## AUC

Ratios of the mean QD score AUC over seeds 100 to 109, with 95% intervals. The last
ratio is what the model adds.

{_main_table(searches)}

On the sphere with 100 parameters and 10,000 evaluations, the surrogate has
{ratio(*sphere)} times the AUC of the plain portfolio, over three seeds.

![QD score against evaluations on each problem](small_budgets.png)

## Final QD score, and the evaluations that a rival needs for it

The rival with the best final score runs on, with five seeds. It needs the evaluations
at which its mean passes the surrogate's final one.
"Over" means that it had not done so when it was stopped.

{_final_table(rows)}

## What the equilibrium adds

The surrogate's share of a batch follows the equilibrium, within limits that
follow its lead over the other sources. These variants give it the whole batch, or widen
those limits to their whole range, or also replace every equilibrium by equal weights.
The figures are their AUC over that of the whole method, on five seeds.

{_ablation_table(searches)}

## Against BOP-Elites

pyribs' `BayesianOptimizationEmitter` runs for ten minutes of CPU time, on one seed,
with its default options and a start of ten solutions for each parameter. The surrogate
gets as many evaluations, also one at a time, on three seeds.

{_race_table(rows)}

## Cost

The sphere with 100 parameters, in batches of {BATCH}. The time is CPU time on one
thread over the last thousand evaluations, with the archive's. The state is the pickle
of the scheduler, less that of its archive.

{_cost_table(rows)}
"""


def plot(rows):
    rows, figure = _searches(rows), Figure(figsize=(12, 5.5), layout="constrained")
    panels = figure.subplots(2, len(PROBLEMS) // 2).ravel()
    for axes, (name, problem) in zip(panels, PROBLEMS.items(), strict=True):
        rival = best(rows, "auc", RIVALS, problem=name)
        for label, algorithm in {
            "surrogate": OURS,
            "plain": PLAIN,
            "best rival": rival,
        }.items():
            curves = values(rows, "curve", problem=name, algorithm=algorithm)
            counts = np.linspace(0, problem.budget, curves.shape[1] + 1)[1:]
            axes.plot(counts, curves.mean(axis=0), label=label)
            axes.fill_between(
                counts, *np.percentile(curves, [25, 75], axis=0), alpha=0.2
            )
        axes.set_title(name)
    panels[0].legend()
    figure.supxlabel("Evaluations")
    figure.supylabel("QD score: mean and quartiles")
    return figure
