"""The portfolio with 50 measures, against the published score of DMS."""

from benchmarks.common import harness
from benchmarks.common.search import search
from benchmarks.common.tables import markdown, mean
from ribs_eval import study

from ._suite import many_measures

MEASURES, EVALUATIONS = 50, 108_000
# From the paper on Discount Model Search (ICLR 2026).
PUBLISHED = {
    "Search": "DMS, published",
    "Evaluations": "5,400,000",
    "QD score per cell": "69.9",
    "Coverage": "87%",
}
PLAN = harness.cases(measures=[MEASURES], evaluations=[EVALUATIONS], seed=harness.SEEDS)


def measure(measures, evaluations, seed):
    domain = many_measures(measures)
    return search(domain, study.nash_portfolio(domain, seed), evaluations, seed)


def page(rows):
    ours = {
        "Search": "`nash_portfolio`",
        "Evaluations": f"{EVALUATIONS:,}",
        "QD score per cell": mean(rows["qd_score"], 1),
        "Coverage": f"{rows['coverage'].mean():.0%}",
    }
    return f"""
# {MEASURES} measures

The sphere has 100 parameters, each measure sums an equal part of them, and there are
10,000 k-means cells. The portfolio's figures are means over {len(rows)} seeds, with a
95% interval. A QD score cannot fall, so a longer run would end at least as high.

{markdown([ours, PUBLISHED])}

The figures of Discount Model Search (DMS) are from its paper (ICLR 2026), whose k-means
placed other cells than ours. For both searches on the same cells, with 10 measures, see
[the portfolio's page](portfolio.md). The portfolio was tuned on this sphere, with seeds
from 1,000 up. Its measures are linear in the parameters over much of their range, which
suits the portfolio's inverse regression.
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
