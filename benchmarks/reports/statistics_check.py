"""How often a comparison finds a difference that is not there, or misses the truth."""

import functools
import tempfile
import warnings

import numpy as np
import pandas as pd
from ribs.archives import GridArchive
from scipy import stats

from benchmarks.common import harness
from benchmarks.common.tables import markdown
from ribs_eval import analysis, study
from ribs_eval.analysis._compare import _statistics as statistics
from ribs_eval.analysis._compare._remarks import verdict

SEEDS = [3, 5, 10]
TRIALS, SLOW_TRIALS, WHOLE_TRIALS = 4_000, 1_000, 200
DOMAINS, ALGORITHMS, METRICS = 4, 3, 3
POOL, BUDGET = 60, 2160
rng = np.random.default_rng()  # Each case seeds it.

LAWS = {
    "Normal": lambda size: rng.normal(100, 10, size),
    "Log-normal, σ = 0.5": lambda size: rng.lognormal(0, 0.5, size),
    "Exponential": lambda size: rng.exponential(1, size),
    "Ceiling minus exponential": lambda size: 100 - rng.exponential(5, size),
    "Log-normal, σ = 1": lambda size: rng.lognormal(0, 1, size),
    "One seed in five fails": lambda size: (
        rng.normal(100, 3, size) - 50 * (rng.uniform(size=size) < 0.2)
    ),
}


def percent(flags):
    return round(100 * np.mean(flags), 2)


def covers(estimates, truth):
    _, low, high = np.transpose(estimates)
    # Too few runs for an interval: none is printed, so none is wrong.
    return None if np.isnan(low).all() else percent((low <= truth) & (truth <= high))


def false_findings(law, seeds):
    draw = LAWS[law]
    pairs = draw((TRIALS, 2, seeds))
    row = {
        title: percent([statistics.t_test(*x, paired=paired) < 0.05 for x in pairs])
        for title, paired in [("Paired t", True), ("Welch", False)]
    }
    ranks = [statistics.rank_test(*x) < 0.05 for x in pairs[:SLOW_TRIALS]]
    found = []
    for runs in draw((SLOW_TRIALS, DOMAINS * METRICS, ALGORITHMS, seeds)):
        p = [statistics.t_test(x, base, paired=True) for base, *xs in runs for x in xs]
        found.append(statistics.holm(np.array(p)).min() < 0.05)
    return row | {"Rank": percent(ranks), "Whole comparison": percent(found)}


def coverage(law, seeds):
    draw = LAWS[law]
    many = draw(2_000_000)
    levels = np.linspace(0.7, 1, DOMAINS)[:, None]
    iqm = stats.trim_mean(levels * many[:500_000], 0.25, axis=None)
    pairs = draw((TRIALS, 2, seeds))
    ratios = {
        title: [statistics.ratio_interval(1.2 * x, y, paired=paired) for x, y in pairs]
        for title, paired in [("Ratio, paired", True), ("Ratio, unpaired", False)]
    }
    domains = draw((SLOW_TRIALS, DOMAINS, 2, seeds))
    gain = np.array([[1 + 0.5 * many.std() / many.mean()], [1]])
    chance = np.mean(gain[0] * many[::2] > many[1::2])
    budget = np.quantile(many, 0.9)
    costs = pairs[:SLOW_TRIALS] / [[1.2], [1]]
    costs = np.stack(
        [costs.clip(max=budget), np.where(costs > budget, np.inf, costs)], -1
    )
    return {
        "Mean": covers(
            np.transpose(statistics.mean_interval(pairs[:, 0])), many.mean()
        ),
        **{title: covers(found, 1.2) for title, found in ratios.items()},
        "IQM": covers(
            [statistics.iqm_interval(levels * x[:, 0]) for x in domains], iqm
        ),
        "Improvement": covers(
            [statistics.improvement_interval(gain * x) for x in domains], chance
        ),
        "Speedup": covers([(0, *statistics.speedup_interval(*x)) for x in costs], 1.2),
    }


def quiet_compare(*arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return analysis.compare(*arguments, **options)


def verdicts(algorithms, tied, seeds):
    """The first ``tied`` algorithms are equally good, and the others far worse."""
    labels = pd.MultiIndex.from_product([range(algorithms), range(seeds)])
    runs = labels.to_frame(index=False, name=["algorithm", "seed"])
    level = np.where(runs["algorithm"] < tied, 200, 100)
    results = (
        quiet_compare(runs.assign(auc=rng.normal(level, 10)))
        for _ in range(WHOLE_TRIALS)
    )
    return {"False winners": percent(["but is not" not in verdict(r) for r in results])}


@functools.cache
def real_pool():
    domain = study.rastrigin(10, dims=(30, 30))
    options = {"seeds": POOL, "evaluations": 2700, "jobs": 1, "progress": False}
    with tempfile.TemporaryDirectory() as folder:
        study.run_study(folder, {"rastrigin": domain}, ["cma_me_imp"], **options)
        return analysis.read_study(folder)[["auc", "qd_score", "coverage", "obj_max"]]


def real_runs(seeds):
    pool = real_pool()
    labels = {"algorithm": ["a", "b"] * seeds, "seed": np.arange(2 * seeds) // 2}
    found, means, ratios = [], [], []
    for _ in range(WHOLE_TRIALS):
        runs = pool.sample(2 * seeds, replace=True, random_state=rng)
        result = quiet_compare(runs.assign(**labels), metrics=[*pool])
        found.append(result.ratios["p_holm_all"].min() < 0.05)
        ratios += result.ratios[["ratio", "low", "high"]].to_numpy().tolist()
        for name in pool:
            columns = [name, f"{name}_low", f"{name}_high"]
            means += (result.summary[columns] / pool[name].mean()).values.tolist()
    return {
        "False findings": percent(found),
        "Means covered": covers(means, 1),
        "Ratios covered": covers(ratios, 1),
        "Greatest skewness": pool.skew().abs().max(),
    }


def random_search(batch):
    archive = GridArchive(solution_dim=0, dims=(30, 30), ranges=[(0, 1)] * 2)
    ends = np.unique([*range(batch, BUDGET, batch), BUDGET])
    sizes, scores = np.diff(ends, prepend=0), []
    for size in sizes:
        x = rng.uniform(size=(size, 3))
        archive.add(np.empty((size, 0)), x[:, 0], x[:, 1:])
        scores.append(archive.stats.qd_score)
    return pd.DataFrame({"evaluations": ends, "batch_size": sizes, "qd_score": scores})


def batch_sizes(batch):
    pools = {size: [random_search(size) for _ in range(400)] for size in [batch, 540]}
    results = [
        quiet_compare(
            pd.concat(
                pool[run].assign(algorithm=str(size), seed=seed)
                for size, pool in pools.items()
                for seed, run in enumerate(rng.choice(len(pool), 10, replace=False))
            )
        ).ratios
        for _ in range(WHOLE_TRIALS)
    ]
    every = pd.concat(results).groupby("metric")
    auc, grid = every.get_group("auc"), every.get_group("auc_common_grid")
    return {
        "AUC ratio": auc["ratio"].mean(),
        "Its p below 0.05": percent(auc["p"] < 0.05),
        "Remarked on": percent(auc["remark"] != ""),
        "Common-grid ratio": grid["ratio"].mean(),
        "False findings": percent([r["p_holm_all"].min() < 0.05 for r in results]),
    }


PARTS = {
    f.__name__: f for f in [false_findings, coverage, verdicts, real_runs, batch_sizes]
}
PLAN = [
    *harness.cases(part=["false_findings", "coverage"], law=LAWS, seeds=SEEDS),
    *harness.cases(part=["verdicts"], algorithms=[2, 7], tied=[2], seeds=[5]),
    *harness.cases(part=["verdicts"], algorithms=[7], tied=[7], seeds=[5]),
    *harness.cases(part=["real_runs"], seeds=SEEDS),
    *harness.cases(part=["batch_sizes"], batch=[30, 700]),
]


def measure(part, **case):
    rng.bit_generator.state = np.random.PCG64([*f"{part}{case}".encode()]).state
    return {"figures": PARTS[part](**case)}


def page(rows):
    def table(part, **titles):
        return markdown(
            [
                {title: text(row[key], 0) for key, title in titles.items()}
                | {
                    k: text(v, 3 if k.endswith("ratio") else 1)
                    for k, v in row["figures"].items()
                }
                for _, row in rows[rows["part"] == part].iterrows()
            ]
        )

    def text(value, digits):
        return f"{value:.{digits}f}" if isinstance(value, float) else value or "-"

    return f"""
# How often the statistics are wrong

The methods are described in [Comparisons and reports](../../docs/comparisons.md). All
figures but ratios and skewness are percentages.
Chance moves one near 5% or 95% by up to 0.7 points
with {TRIALS:,} trials, 1.4 with {SLOW_TRIALS:,}, and 3 with {WHOLE_TRIALS}.

## False findings

Both sides draw their scores from one distribution, so every p below 0.05 is a false
finding. The t tests have {TRIALS:,} trials, and the others {SLOW_TRIALS:,}. A whole
comparison has {ALGORITHMS} algorithms, {DOMAINS} domains and {METRICS} independent
metrics, and counts if any of its corrected paired t tests finds a difference.

{table("false_findings", law="Scores", seeds="Seeds")}

## Coverage of the 95% intervals

The share of intervals that hold the true value. Means and ratios have {TRIALS:,}
trials, and the others {SLOW_TRIALS:,}. The true ratio and speedup are 1.2. The
interquartile mean (IQM) and the probability of improvement span {DOMAINS} domains. For
the speedup, the scores stand for costs, and a tenth of the baseline's runs never
arrive. With 3 seeds it has no interval.

{table("coverage", law="Scores", seeds="Seeds")}

## The verdict

How often the verdict calls one algorithm significantly ahead of all others, although
several tie for the best. Scores are normal, on one domain; {WHOLE_TRIALS} trials.

{table("verdicts", algorithms="Algorithms", tied="Tied for the best", seeds="Seeds")}

## Real runs

`compare` on two groups drawn from {POOL} runs of `cma_me_imp` on a Rastrigin function
of 10 variables, with 2,700 evaluations; {WHOLE_TRIALS} trials. The metrics are AUC, QD
score, coverage and best objective.

{table("real_runs", seeds="Seeds")}

## Batch sizes

`compare` on one random search with two batch sizes: {BUDGET:,} evaluations, 10 seeds
and {WHOLE_TRIALS} trials. Ratios are means over the trials. A false finding is any
printed p below 0.05.

{table("batch_sizes", batch="Batch size beside 540")}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
