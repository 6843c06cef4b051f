"""pyribs' published sphere table, with AUC and our algorithms added. Resumable."""

from benchmarks.common.publish import RUNS, publish, ratio_cell
from benchmarks.common.tables import markdown
from ribs_eval import analysis, study

FOLDER = RUNS / "full"
SEEDS = range(100, 105)
SCHEDULERS = ["me_map_elites", "nash_emitters"]
EVALUATIONS = 5_400_000
# From pyribs' sphere example: mean and standard deviation of the QD score over 20
# trials, and mean coverage.
PUBLISHED = {
    "map_elites": (416_112, 2_681, 50.72),
    "line_map_elites": (491_014, 1_119, 60.44),
    "cma_me_imp": (456_678, 2_882, 55.84),
    "me_map_elites": (533_478, 15_042, 65.28),
    "cma_mae": (633_369, 1_504, 81.02),
}
PAIRS = [
    ("nash_emitters", "me_map_elites"),
    ("nash_parents", "map_elites"),
    ("nash_cma_mae", "cma_mae"),
]


def row(name, runs):
    score, auc = runs["qd_score"], runs["auc"] / 1e12
    cells = {
        "Algorithm": f"`{name}`",
        "Seeds": str(len(runs)),
        "AUC / 10¹²": f"{auc.mean():.3f} ± {auc.std():.3f}",
        "QD score": f"{score.mean():,.0f} ± {score.std():,.0f}",
        "Coverage": f"{runs['coverage'].mean():.2%}",
    }
    published = ["", "", ""]
    if name in PUBLISHED:
        mean, deviation, coverage = PUBLISHED[name]
        distance = (score.mean() - mean) / deviation
        published = [f"{mean:,} ± {deviation:,}", f"{coverage}%", f"{distance:+.1f}"]
    heads = ["Published QD score", "Published coverage", "Distance"]
    return cells | dict(zip(heads, published, strict=True))


if __name__ == "__main__":
    names = [*PUBLISHED, "nash_parents", "nash_emitters", "nash_cma_mae"]
    for some, seeds in [(names, SEEDS[:3]), (SCHEDULERS, SEEDS)]:
        study.run_study(FOLDER, ["sphere"], some, seeds=seeds, evaluations=EVALUATIONS)
    runs = analysis.read_study(FOLDER)
    ratios = [
        {
            "Ours": f"`{ours}`",
            "over": f"`{baseline}`",
            "AUC": ratio_cell(runs, ours, baseline),
            "Final QD score": ratio_cell(runs, ours, baseline, metric="qd_score"),
        }
        for ours, baseline in PAIRS
    ]
    publish(
        __file__,
        f"""
# The sphere at full length

Each run has {EVALUATIONS:,} evaluations (10,000 iterations). Seeds count from
{SEEDS[0]}, and ± is the standard deviation over seeds. The published
figures are those of pyribs' sphere example, over 20 trials. Distance is our mean QD
score less the published one, in published standard deviations.

{markdown([row(name, runs[runs["algorithm"] == name]) for name in names])}

Ratios of means have a 95% interval. The first rests on 5 seeds, and the
others on 3. The portfolio is on [its own page](portfolio.md).

{markdown(ratios)}
""",
    )
