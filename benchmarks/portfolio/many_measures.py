"""The portfolio at full length with many measures, against DMS's published scores."""

from benchmarks.common import harness
from benchmarks.common.search import search
from benchmarks.common.tables import markdown
from ribs_eval import study

from ._suite import many_measures

EVALUATIONS = 5_400_000
# By the number of measures: the final QD score per cell and the coverage in the paper
# on Discount Model Search (ICLR 2026).
PUBLISHED = {50: (69.9, 0.87)}
PLAN = harness.cases(measures=PUBLISHED, evaluations=[EVALUATIONS], seed=[100])


def measure(measures, evaluations, seed):
    domain = many_measures(measures)
    return search(domain, study.nash_portfolio(domain, seed), evaluations, seed)


def page(rows):
    def line(row):
        score, coverage = PUBLISHED[row.measures]
        return {
            "Measures": str(row.measures),
            "Portfolio after a tenth": f"{row.curve[len(row.curve) // 10 - 1]:.1f}",
            "Portfolio": f"{row.qd_score:.1f} ({row.coverage:.0%})",
            "DMS, published": f"{score} ({coverage:.0%})",
        }

    return f"""
# Many measures at full length

The final QD score per cell, and in parentheses the coverage, after {EVALUATIONS:,}
evaluations of the sphere with 100 parameters. Each measure sums an equal part of the
parameters, and there are 10,000 k-means cells.

{markdown([line(row) for row in rows.itertuples()])}

The portfolio's figures are from one seed. Those of Discount Model Search (DMS) are from
its paper (ICLR 2026), whose k-means placed other cells than ours. For both searches on
the same cells, in shorter runs, see [the portfolio's page](portfolio.md).
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
