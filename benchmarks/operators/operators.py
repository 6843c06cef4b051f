"""The portfolio with a domain's own operators, against uniform choices and a bandit."""

from functools import partial

import numpy as np
from ribs.schedulers import BanditScheduler

from benchmarks.common import harness, plots, search
from benchmarks.common.tables import best, markdown, ratio, select, values
from ribs_eval import selection, study
from ribs_eval.study._bundled._emitters import Emitters

OURS, UNIFORM = "nash_portfolio", "map_elites"
BANDITS = ["me_map_elites", "bandit, one operator a batch"]
DOMAINS = {"tile_map": study.tile_map(), "pangram": study.pangram()}
SHORT, LONG, BATCH = 500, 5000, 10


def one_operator_a_batch(domain, seed, *, batch_size):
    archive, make = domain.archive(seed), Emitters(domain, seed)
    seeds = study.spawn_seeds(seed, len(domain.operators))
    pool = [
        make.operators(archive, name, batch_size=batch_size, seed=own)
        for name, own in zip(domain.operators, seeds, strict=True)
    ]
    return BanditScheduler(archive, pool, num_active=1)


def portfolio(domain, seed, **options):
    return selection.nash_portfolio(
        domain.archive(seed),
        initial_solutions=domain.initial_solutions,
        operators=domain.operators,
        seed=study.spawn_seeds(seed, 1)[0],
        **options,
    )


ALGORITHMS = {
    UNIFORM: study.map_elites,
    BANDITS[0]: study.me_map_elites,
    BANDITS[1]: one_operator_a_batch,
    "nash_parents": study.nash_parents,
    "the portfolio with equal weights": partial(portfolio, rule="uniform"),
    OURS: study.nash_portfolio,
}
PLAN = harness.cases(
    domain=DOMAINS, algorithm=ALGORITHMS, evaluations=[LONG], seed=range(100, 110)
)


def measure(domain, algorithm, evaluations, seed):
    domain = DOMAINS[domain]
    scheduler = ALGORITHMS[algorithm](domain, seed, batch_size=BATCH)
    counts, scores = [], []
    for done in search.iterations(domain, scheduler, evaluations, seed):
        counts.append(done)
        scores.append(search.qd_score(scheduler.result_archive))
    return search.summary(counts, scores, evaluations) | {
        "short_auc": search.summary(counts, scores, SHORT)["auc"],
        "shares": getattr(scheduler, "shares", {}),
    }


def gain(rows, figure, domain, ours, theirs):
    pair = (values(rows, figure, domain=domain, algorithm=a) for a in [ours, theirs])
    return ratio(*pair)


BUDGETS = {"short_auc": SHORT, "auc": LONG}


def headline(rows):
    table = []
    for domain in DOMAINS:
        for figure, budget in BUDGETS.items():
            bandit = best(rows, figure, BANDITS, domain=domain)
            table.append(
                {
                    "Domain": domain,
                    "Evaluations": f"{budget:,}",
                    "AUC over uniform choices'": gain(
                        rows, figure, domain, OURS, UNIFORM
                    ),
                    "AUC over the better bandit's": gain(
                        rows, figure, domain, OURS, bandit
                    ),
                }
            )
    return markdown(table)


def others(rows):
    return markdown(
        [
            {"Search": name}
            | {
                f"{domain}, {budget:,}": gain(rows, figure, domain, name, UNIFORM)
                for domain in DOMAINS
                for figure, budget in BUDGETS.items()
            }
            for name in ALGORITHMS
            if name != UNIFORM
        ]
    )


def shares(rows):
    def worded(domain):
        runs = select(rows, domain=domain, algorithm=OURS)["shares"].tolist()
        means = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
        ranked = sorted(means, key=means.get, reverse=True)
        return ", ".join(f"{name} {means[name]:.0%}" for name in ranked)

    return markdown([{"Domain": d, "Mean shares": worded(d)} for d in DOMAINS])


def draw(rows):
    styles = {
        OURS: {"color": "C3", "lw": 2.2},
        BANDITS[0]: {"color": "C2"},
        BANDITS[1]: {"color": "C0"},
        UNIFORM: {"color": "0.5"},
    }
    return plots.curves(rows, DOMAINS, styles)


def page(rows):
    return f"""
# The portfolio with your own operators

The bundled `tile_map` and `pangram` each have four useful operators and two useless
ones. Batches have {BATCH} solutions, and the seeds are {rows["seed"].min()} to
{rows["seed"].max()}. Brackets hold 95% intervals. The portfolio was tuned on these two
domains, with seeds from 1,000 up.

![QD score against evaluations: the mean, and the range over seeds](operators.png)

{headline(rows)}

*Uniform choices* is `map_elites`, which draws parents and operators evenly. The bandit
is pyribs' `BanditScheduler`: `me_map_elites` chooses five emitters of two solutions for
each batch, and the other chooses one of {BATCH}.

## Each search over uniform choices

The ratio of AUCs; each column gives the domain and the evaluations. Equal weights is
the portfolio on the domain's operators alone, with `rule="uniform"`, which ignores what
each of them gains.

{others(rows)}

## Where the portfolio spends its evaluations

{shares(rows)}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page, plot=draw)
