"""The portfolio against pyribs' algorithms. Resumable; DMS needs torch."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.common.publish import RESULTS, RUNS, publish
from benchmarks.common.tables import markdown, ratio
from ribs_eval import analysis, study

from ._ablations import ABLATIONS, wrong_sigma
from ._dms import dms
from ._suite import FULL, ROTATED, SHORT, Group, groups

OURS = "nash_portfolio"
RIVALS = ["map_elites", "line_map_elites", "me_map_elites", "cma_mae"]
FACTORS = {"σ / 10": 0.1, "σ × 10": 10}
MANY = "sphere, 10 measures"
# Final QD score per cell at full length: pyribs' sphere table, and the DMS paper.
PUBLISHED_DMS = {"sphere": 70.1, MANY: 64.1}
PLOTTED = ["sphere", MANY, "maze", "half_cheetah"]
ONE_SEED = range(100, 101)


def plan():
    """Returns the studies, each a group of domains with its algorithms, by purpose."""
    suite = groups()
    domains = {name: d for group in suite for name, d in group.domains.items()}
    domains["rotated sphere"] = ROTATED

    def some(*names):
        return {name: domains[name] for name in names}

    def sized(group, names):
        size = {} if group.batch_size == 540 else {"batch_size": group.batch_size}
        bundled = {name: study.ALGORITHMS[name] for name in names}
        return {
            n: partial(make, **size) if size else make for n, make in bundled.items()
        }

    def other_sigmas(group):
        return {
            name: partial(wrong_sigma, factor=factor, batch_size=group.batch_size)
            for name, factor in FACTORS.items()
        }

    parts = Group(
        "portfolio_parts",
        some("sphere", "rotated sphere", "maze"),
        108_000,
        seeds=ONE_SEED,
    )
    return {
        "rivals": [(group, sized(group, RIVALS)) for group in suite],
        "ours": [(group, sized(group, [OURS])) for group in suite],
        "sigma": [
            (group._replace(seeds=ONE_SEED), other_sigmas(group)) for group in suite
        ],
        "dms": [
            (Group(folder, some(name), seeds=ONE_SEED), {"dms": dms})
            for folder, name in [("portfolio_dms", "sphere"), ("portfolio_10", MANY)]
        ],
        "parts": [(parts, {"`cma_mae`": study.cma_mae, **ABLATIONS})],
        "full": [
            (Group(f"portfolio_full_{i}", some(name), FULL, seeds=ONE_SEED), [OURS])
            for i, name in enumerate(PUBLISHED_DMS)
        ],
    }


def run(group, algorithms, **options):
    study.run_study(
        RUNS / group.folder,
        group.domains,
        algorithms,
        seeds=group.seeds,
        evaluations=group.evaluations,
        reevaluations=group.reevaluations,
        keep_solutions=bool(group.reevaluations),
        **options,
    )


def read(studies, **options):
    folders = dict.fromkeys(group.folder for group, _ in studies)
    begun = [RUNS / name for name in folders if any((RUNS / name).glob("runs/*.npz"))]
    return pd.concat(analysis.read_study(folder, **options) for folder in begun)


def scores(runs, domain, algorithm, metric="auc"):
    chosen = runs[(runs["domain"] == domain) & (runs["algorithm"] == algorithm)]
    return chosen.sort_values("seed")[metric].to_numpy()


def best_rival(runs, domain, metric="auc"):
    return max(RIVALS, key=lambda name: scores(runs, domain, name, metric).mean())


def over(ours, theirs):
    """Words a ratio of means; from three seeds on, with its interval."""
    if not len(ours):
        return ""
    return (
        ratio(ours, theirs) if len(ours) > 2 else f"{ours.mean() / theirs.mean():.2f}"
    )


def headline(runs, studies):
    rows, leads = [], []
    for group, _ in studies:
        for name, domain in group.domains.items():
            rival = best_rival(runs, name)
            ours, theirs = scores(runs, name, OURS), scores(runs, name, rival)
            if len(domain.ranges) == 2:
                leads.append(ours.mean() / theirs.mean())
            rows.append(
                {
                    "Domain": name,
                    "Evaluations": f"{group.evaluations:,}",
                    "Seeds": str(len(ours)),
                    "Best rival": f"`{rival}`",
                    "AUC over the best rival's": over(ours, theirs),
                    **{
                        f"with {k}": over(scores(runs, name, k), theirs)
                        for k in FACTORS
                    },
                }
            )
    return markdown(rows), len(leads), np.exp(np.mean(np.log(leads)))


def per_cell(runs, domain, algorithm, evaluations):
    values = scores(runs, domain, algorithm) / scores(runs, domain, algorithm, "cells")
    return f"{values.mean() / evaluations:.1f}" if len(values) else ""


def corrected(runs):
    return markdown(
        [
            {"Algorithm": f"`{name}`"}
            | {
                title: f"{values.mean():,.0f} ± {values.std(ddof=1):,.0f}"
                for title, values in [
                    ("QD score", scores(runs, "lunar_lander", name, "qd_score")),
                    (
                        "Corrected",
                        scores(runs, "lunar_lander", name, "corrected_qd_score"),
                    ),
                ]
            }
            for name in [OURS, *RIVALS]
        ]
    )


def against_dms(runs, full):
    final = (full["qd_score"] / full["cells"]).groupby(full["domain"].to_numpy()).mean()
    return markdown(
        [
            {
                "Domain": name,
                "Short: portfolio": per_cell(runs, name, OURS, SHORT),
                "Short: DMS": per_cell(runs, name, "dms", SHORT),
                "Full: portfolio": f"{final[name]:.1f}" if name in final else "",
                "Full: DMS, published": f"{published}",
            }
            for name, published in PUBLISHED_DMS.items()
        ]
    )


def parts_table(runs, group, algorithms):
    return markdown(
        [
            {"Search": name}
            | {d: per_cell(runs, d, name, group.evaluations) for d in group.domains}
            for name in algorithms
        ]
    )


def draw(curves):
    figure = Figure(figsize=(10, 3), layout="constrained")
    axes = figure.subplots(1, len(PLOTTED))
    colours = {OURS: "C3", "cma_mae": "C0", "me_map_elites": "C2"}
    colours |= {"line_map_elites": "C4", "map_elites": "0.5"}
    for ax, domain in zip(axes, PLOTTED, strict=True):
        for name, colour in colours.items():
            points = curves[
                (curves["domain"] == domain) & (curves["algorithm"] == name)
            ]
            score = (
                points.groupby("evaluations")["qd_score"].agg(["mean", "min", "max"])
                / 1e3
            )
            x, width = score.index / 1e3, 2.2 if name == OURS else 1.2
            ax.plot(x, score["mean"], color=colour, lw=width, label=name)
            ax.fill_between(
                x, score["min"], score["max"], color=colour, alpha=0.15, lw=0
            )
        title = "half cheetah (MuJoCo)" if domain == "half_cheetah" else domain
        ax.set(title=title, xlabel="Evaluations (thousands)", xlim=0, ylim=0)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("QD score (thousands)")
    figure.legend(
        handles=axes[0].lines, loc="outside lower center", ncols=5, frameon=False
    )
    figure.savefig(RESULTS / "portfolio.png", dpi=110)


def write(studies):
    runs = read(studies["ours"] + studies["dms"])
    table, count, mean = headline(runs, studies["ours"])
    draw(read(studies["ours"], curves=True))
    publish(
        __file__,
        f"""
# The portfolio against pyribs

![QD score against evaluations: the mean, and the range over seeds](portfolio.png)

The [portfolio](../../docs/portfolio.md) has its default options. The best rival on a domain is
the one with the greatest mean AUC of `{"`, `".join(RIVALS)}`.
Brackets hold [95% intervals](../../docs/comparisons.md). The last two columns give the portfolio a
wrong σ, on one seed, while the rival keeps the right one.

{table}

Over the {count} domains with two measures, the geometric mean is {mean:.2f}.

Seeds count from 100. The portfolio was tuned on seeds from 1,000 up, and never on valley or
lunar_lander. Batches have 540 solutions, and 108 on the two simulators, where CMA-MAE and the
bandit run 3 emitters in place of 15. The simulators' budgets are small, so their figures describe
the start of a search.

| Domain | What it is |
| --- | --- |
| sphere, rastrigin, plateau, arm, maze | the [bundled domains](../../docs/studies.md) |
| valley | [three measures](../_valley.py) in very unlike units, and a tiny negative objective |
| half_cheetah | the bundled MuJoCo task, with episodes of 50 steps from a random pose |
| lunar_lander | the bundled Box2D task, with a new terrain in each episode |
| sphere, 10 measures | each measure sums a tenth of the parameters; 10,000 CVT cells |

## Corrected scores on the noisy lander

Each final elite is evaluated 4 more times, and placed in an empty archive by its means. ± is the
standard deviation over seeds.

{corrected(runs)}

## Against Discount Model Search

Short runs give the mean QD score per cell (AUC / evaluations / cells) over {SHORT:,} evaluations.
DMS is pyribs' own, with [the settings](../_dms.py) of pyribs' sphere example, on one seed. Full runs
give the final QD score per cell after {FULL:,} evaluations, on one seed. The published figure for
10 measures comes from other k-means cells than ours.

{against_dms(runs, read(studies["full"]))}

## What each part adds

Mean QD score per cell over 108,000 evaluations, on one seed. The rotated sphere is the sphere
after a random rotation, so that no parameter acts apart from the others. The ranker is no equilibrium. Equal
weights (`rule="uniform"`) ignore the operators' gains. Greedy choice (`rule="greedy"`) uses the same
gains without the two equilibria, so that row shows what the equilibria add.

{parts_table(read(studies["parts"]), *studies["parts"][0])}
""",  # noqa: E501
    )


if __name__ == "__main__":
    studies = plan()
    for purpose in studies.values():
        for group, algorithms in purpose:
            run(group, algorithms)
    write(studies)
