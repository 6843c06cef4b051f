"""The portfolio against pyribs' algorithms. DMS needs torch."""

from benchmarks.common import harness, plots
from benchmarks.common.search import search
from benchmarks.common.tables import best, geometric_mean, markdown, ratio, values
from ribs_eval import study

from ._ablations import ABLATIONS
from ._dms import dms
from ._suite import MANY, PROBLEMS, SUITE

OURS = "nash_portfolio"
RIVALS = ["map_elites", "line_map_elites", "me_map_elites", "cma_mae"]
ALGORITHMS = study.ALGORITHMS | ABLATIONS | {"dms": dms}
ABLATED = {"sphere": 54_000, "rotated sphere": 54_000, "maze": 54_000}
ABLATION_SEEDS = harness.SEEDS[:3]


def _cases():
    plan = []
    for name, problem in SUITE.items():
        plan += harness.cases(
            domain=[name],
            algorithm=[*(["cma_mae", "dms"] if name == MANY else RIVALS), OURS],
            evaluations=[problem.evaluations],
            seed=problem.seeds,
        )
    for name, budget in ABLATED.items():
        more = harness.cases(
            domain=[name],
            algorithm=[OURS, *ABLATIONS],
            evaluations=[budget],
            seed=ABLATION_SEEDS,
        )
        plan += [case for case in more if case not in plan]
    return plan


def measure(domain, algorithm, evaluations, seed):
    problem = PROBLEMS[domain]
    made = problem.make()
    scheduler = ALGORITHMS[algorithm](made, seed, batch_size=problem.batch_size)
    return search(made, scheduler, evaluations, seed)


def headline(rows):
    table, leads = [], []
    for name, problem in SUITE.items():
        case = {"domain": name, "evaluations": problem.evaluations}
        line = {
            "Domain": name,
            "Evaluations": f"{problem.evaluations:,}",
            "Seeds": str(len(values(rows, "auc", algorithm=OURS, **case))),
        }
        for figure, title in [("auc", "AUC"), ("qd_score", "Final QD score")]:
            rival = best(rows, figure, [*RIVALS, "dms"], **case)
            pair = [values(rows, figure, algorithm=a, **case) for a in [OURS, rival]]
            line[f"{title} over the best rival's"] = f"{ratio(*pair)} (`{rival}`)"
            if figure == "auc" and name != MANY:
                leads.append(pair[0].mean() / pair[1].mean())
        table.append(line)
    return markdown(table), leads


def ablations(rows):
    def cell(name, domain):
        case = {"domain": domain, "evaluations": ABLATED[domain]}
        part, whole = (values(rows, "auc", algorithm=a, **case) for a in [name, OURS])
        return ratio(part, whole[: len(part)])

    return markdown(
        [
            {"Search": name}
            | {f"{d}, {budget:,}": cell(name, d) for d, budget in ABLATED.items()}
            for name in ABLATIONS
        ]
    )


def draw(rows):
    styles = {
        OURS: {"color": "C3", "lw": 2.2},
        "cma_mae": {"color": "C0"},
        "dms": {"color": "C1"},
        "me_map_elites": {"color": "C2"},
        "line_map_elites": {"color": "C4"},
        "map_elites": {"color": "0.5"},
    }
    return plots.curves(rows, ["sphere", MANY, "maze", "half_cheetah"], styles)


def page(rows):
    table, leads = headline(rows)
    return f"""
# The portfolio against pyribs

![QD score against evaluations: the mean, and the range over seeds](portfolio.png)

The [portfolio](../../docs/portfolio.md) has its default options. The rivals are
`{"`, `".join(RIVALS)}`, at pyribs' published settings. With 10 measures they are `cma_mae` and pyribs'
[Discount Model Search](../portfolio/_dms.py) (`dms`), which is made for many measures.
Each cell names the rival with the greatest mean. Brackets hold [95% intervals](../../docs/comparisons.md).

{table}

Over the {len(leads)} domains with two or three measures, the geometric mean of the AUC ratios is {geometric_mean(leads):.2f}.

These runs are short: pyribs' own table has 5,400,000 evaluations, and `cma_mae` and `dms` are slow
starters, so expect smaller ratios in longer runs. The half cheetah's figures describe the very start of a search.
For 50 measures see [many measures](many_measures.md), and for luck in a simulator's scores see [noise](noise.md).

Seeds count from {rows["seed"].min()}. The portfolio was tuned on seeds from 1,000 up, and never on valley. Batches have
540 solutions, and 108 on the half cheetah, where CMA-MAE and the bandit run 3 emitters in place of 15.

| Domain | What it is |
| --- | --- |
| sphere, rastrigin, plateau, arm, maze | the [bundled domains](../../docs/studies.md) |
| valley | [three measures](../common/valley.py) in very unlike units, and a tiny negative objective |
| half_cheetah | the bundled MuJoCo task, with episodes of 50 steps from a random pose |
| sphere, 10 measures | each measure sums a tenth of the parameters; 10,000 CVT cells |
| rotated sphere | the sphere after a random rotation, so that no parameter acts apart from the others |

## What each part adds

The AUC of a changed search over that of the whole portfolio, on {len(ABLATION_SEEDS)} seeds. Each column gives the domain
and the evaluations. Equal weights (`rule="uniform"`) ignore what each source of solutions gains. Greedy choice
(`rule="greedy"`) uses the same gains without an equilibrium. The last two rows start from a wrong step size.

{ablations(rows)}
"""  # noqa: E501


if __name__ == "__main__":
    harness.run(__file__, _cases(), measure, page, plot=draw)
