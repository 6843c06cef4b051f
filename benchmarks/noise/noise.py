"""Corrected scores under noise: the noisy portfolio against the rivals.

To tune, add --seeds 1000 1002 --only problem=arm_both,maze, and leave out the problems
that are held out.
"""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import harness, search
from benchmarks.common.tables import best, geometric_mean, markdown, ratio, values
from ribs_eval import study

from ._problems import BATCH, PROBLEMS, WITHOUT_NOISE

OURS, PLAIN = "nash_noisy", "nash_portfolio"
POINTS = ["tenth", "short", "long"]


def rivals(problem):
    """Returns the rivals by name, each with its function and options."""
    by_line = {
        "line_map_elites": (study.line_map_elites, {}),
        **{
            f"me_sampling_{count}": (study.me_sampling, {"samples": count})
            for count in problem.samples
        },
        "extract_me": (study.extract_me, {}),
    }
    return {"cma_mae": (study.cma_mae, {})} | {
        f"{name}{suffix}": (make, options | {"iso_sigma": iso, "line_sigma": line})
        for name, (make, options) in by_line.items()
        for suffix, (iso, line) in zip(["", "_b"], problem.steps, strict=False)
    }


PLAN = [
    case
    for name, problem in (PROBLEMS | WITHOUT_NOISE).items()
    for case in harness.cases(
        problem=[name],
        algorithm=[*(rivals(problem) if name in PROBLEMS else []), PLAIN, OURS],
        evaluations=problem.budgets[-1:],
        seed=problem.seeds,
    )
]


def corrected(domain, archive, repeats, seed):
    """Returns the corrected QD score, and the share of elites in their own cell."""
    if archive.empty:
        return 0.0, 0.0
    solutions, cells = archive.data(["solution", "index"], "tuple")
    # Another seed than the search's, whose luck must not come again.
    with search.evaluation(domain, seed + 10**6) as evaluate:
        results = np.column_stack(evaluate(solutions.repeat(repeats, axis=0)))
    means = results.reshape(len(solutions), repeats, -1).mean(axis=1)
    empty = domain.archive()
    empty.add(solutions, means[:, 0], means[:, 1:])
    return search.qd_score(empty), np.mean(empty.index_of(means[:, 1:]) == cells)


def measure(problem, algorithm, evaluations, seed):
    problem = (PROBLEMS | WITHOUT_NOISE)[problem]
    domain = problem.make()
    make, options = rivals(problem).get(algorithm) or (study.ALGORITHMS[algorithm], {})
    scheduler = make(domain, seed, batch_size=BATCH, **options)
    archive, counts, scores, figures = scheduler.result_archive, [], [], {}
    due = [evaluations // 10, problem.budgets[0], evaluations]
    for done in search.iterations(domain, scheduler, evaluations, seed):
        counts.append(done)
        scores.append(search.qd_score(archive))
        for point, count in zip(POINTS, due, strict=True):
            if done >= count and point not in figures:
                found = corrected(domain, archive, problem.reevaluations, seed)
                figures[point], figures["in_own_cell"] = found
                figures[f"claimed_{point}"] = scores[-1]
    kept = [*POINTS, "claimed_short", "claimed_long", "in_own_cell"]
    auc = search.summary(counts, scores, evaluations)["auc"]
    return {name: figures[name] for name in kept} | {"auc": auc}


def headline(rows):
    table, leads = [], {"short": [], "long": []}
    for name, problem in PROBLEMS.items():
        for point, budget in zip(leads, problem.budgets, strict=True):
            rival = best(rows, point, rivals(problem), problem=name)
            ours, plain, theirs = (
                values(rows, point, problem=name, algorithm=algorithm)
                for algorithm in [OURS, PLAIN, rival]
            )
            leads[point].append(ours.mean() / theirs.mean())
            table.append(
                {
                    "Problem": name + " (held out)" * problem.held_out,
                    "Evaluations": f"{budget:,}",
                    "Seeds": str(len(ours)),
                    "Best rival": f"`{rival}`",
                    f"`{OURS}` over it": ratio(ours, theirs),
                    f"`{PLAIN}` over it": ratio(plain, theirs),
                }
            )
    return markdown(table), leads


def honesty(rows):
    def line(name):
        def of(figure, algorithm=OURS):
            return values(rows, figure, problem=name, algorithm=algorithm)

        return {
            "Problem": name,
            "Claimed over corrected": ratio(of("claimed_long"), of("long")),
            f"The same for `{PLAIN}`": ratio(
                of("claimed_long", PLAIN), of("long", PLAIN)
            ),
            "Elites in their own cell": f"{of('in_own_cell').mean():.0%}",
            "Corrected: the end over a tenth": ratio(of("long"), of("tenth")),
        }

    return markdown([line(name) for name in PROBLEMS])


def without_noise(rows):
    return markdown(
        [
            {
                "Problem": problem.about,
                "Evaluations": f"{problem.budgets[-1]:,}",
                f"AUC of `{OURS}` over `{PLAIN}`": ratio(
                    *(
                        values(rows, "auc", problem=name, algorithm=a)
                        for a in [OURS, PLAIN]
                    )
                ),
            }
            for name, problem in WITHOUT_NOISE.items()
        ]
    )


def draw(rows):
    figure = Figure(figsize=(9, 7.5), layout="constrained")
    axes = figure.subplots(3, 3).ravel()
    for ax, (name, problem) in zip(axes, PROBLEMS.items(), strict=True):
        x = np.array([problem.budgets[1] / 10, *problem.budgets]) / 1e3
        rival = best(rows, "long", rivals(problem), problem=name)
        for algorithm, colour in [(OURS, "C3"), (PLAIN, "0.5"), (rival, "C0")]:
            case = {"problem": name, "algorithm": algorithm}
            y = np.array([values(rows, point, **case) for point in POINTS])
            label = "the best rival at the end" if algorithm == rival else algorithm
            ax.plot(x, y.mean(axis=1), "o-", color=colour, ms=3, label=label)
            ax.fill_between(x, y.min(1), y.max(1), color=colour, alpha=0.15, lw=0)
        ax.set(title=name, xlim=0)
        ax.spines[["top", "right"]].set_visible(False)
    for ax in axes[-3:]:
        ax.set_xlabel("Evaluations (thousands)")
    figure.supylabel("Corrected QD score per cell", fontsize="medium")
    figure.legend(
        handles=axes[0].lines, loc="outside lower center", ncols=3, frameon=False
    )
    return figure


def page(rows):
    table, leads = headline(rows)
    both = leads["short"] + leads["long"]
    problems = [
        {
            "Problem": name,
            "What it is": problem.about,
            "Reevaluations": str(problem.reevaluations),
            "Iso+LineDD steps": "; ".join(f"{a}, {b}" for a, b in problem.steps),
        }
        for name, problem in PROBLEMS.items()
    ]
    return f"""
# Searches under noise

`{OURS}` is the portfolio with `noisy=True`. Scores here are *corrected*: each elite is evaluated several more
times, outside the budget, and placed in an empty archive by its means. The budget counts a search's own repeats.
Brackets hold 95% intervals.

![Corrected QD score against evaluations: the mean, and the range over seeds](noise.png)

{table}

The geometric mean of `{OURS}` over the best rival is {geometric_mean(both):.2f}: {geometric_mean(leads["short"]):.2f} at the short budgets, and
{geometric_mean(leads["long"]):.2f} at the long ones. The least ratio is {min(both):.2f}.

The rivals are CMA-MAE, MAP-Elites with Iso+LineDD, ME-sampling with 8 samples and (but on the lander) with 32, and Extract-ME. All but the first
run with each pair of step sizes below; `_b` marks the second. On the arm, the first pair is the published one. The best
rival is the one with the greatest mean, chosen anew for each row. Batches have {BATCH} evaluations, and seeds count from {rows["seed"].min()}.
The portfolio was tuned on seeds from 1,000 up, and never on the problems that are held out. The lander is not one of
them: two rules were added after a loss on these seeds of it. These budgets are far
below those of the papers on uncertain QD, which favours searches that repeat little.

## What the archive claims

Figures of `{OURS}` at the long budget. The *claimed* score is the QD score of the search's own archive.

{honesty(rows)}

## Without noise

What it costs to ask for `noisy=True` where results do not vary. Time and memory are [measured apart](noise_cost.md).

{without_noise(rows)}

## The problems

The arm is the bundled `noisy_arm` on 1,024 CVT cells. Noise is Gaussian, and given by its standard deviation.

{markdown(problems)}
"""  # noqa: E501


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page, plot=draw)
