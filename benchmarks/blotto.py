"""How exploitable an archive of Blotto strategies is, by whom its elites play."""

import _blotto
import _seed_means as report
import numpy as np
import pandas as pd
from _common import publish
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive, nash, study

ITERATIONS, BATCH = 120, 30
# (opponents, parents): (rule, exploration, join)
METHODS = {
    ("all elites equally", "uniform"): ("uniform", 1.0, False),
    ("the best elite", "uniform"): ("greedy", 1.0, False),
    ("the best elite, `join=True`", "uniform"): ("greedy", 1.0, True),
    ("equilibrium", "uniform"): ("nash", 1.0, False),
    ("equilibrium", "equilibrium, 30% uniform"): ("nash", 0.3, False),
    ("equilibrium, `join=True`", "equilibrium, 30% uniform"): ("nash", 0.3, True),
}
ALL, BEST, *_, OURS = METHODS


def run(seed, rule, exploration, join, small):
    seeds = study.spawn_seeds(seed, 3, "blotto")
    archive = NashArchive(
        _blotto.grid(seeds[0]),
        payoff=_blotto.play,
        tie=0,
        rule=rule,
        exploration=exploration,
        seed=seeds[1],
    )
    scheduler = Scheduler(archive, [_blotto.CoinMover(archive, BATCH, seeds[2], small)])
    curve = []
    for _ in range(ITERATIONS):
        armies = scheduler.ask()
        scheduler.tell(archive.evaluate(armies, join=join), armies[:, :2])
        # Every method is judged alike, on the whole table and apart from its own games.
        elites = archive.data("solution")
        mix = nash.maxent_nash(_blotto.play(elites, elites)).row
        curve.append(_blotto.exploitability(elites, mix))
    return {"mean": np.mean(curve), "end": curve[-1], "games": archive.games_played}


def compare(seeds, small):
    runs = {
        method: pd.DataFrame([run(seed, *options, small) for seed in seeds])
        for method, options in METHODS.items()
    }
    methods = report.table(
        ["Opponents", "Parents", "Over the run", "At the end", "Evaluations", "Games"],
        [
            [
                *method,
                report.mean(r["mean"]),
                report.mean(r["end"]),
                f"{ITERATIONS * BATCH:,}",
                f"{r['games'].mean():,.0f}",
            ]
            for method, r in runs.items()
        ],
    )
    ours = runs[OURS]["mean"]
    rows = [["Exploitability", report.mean(ours), "at most 0.25", ours.mean() <= 0.25]]
    for baseline in (ALL, BEST):
        theirs = runs[baseline]["mean"]
        met = ours.mean() <= 0.6 * theirs.mean()
        name = f"Over that of {baseline[0]}"
        rows.append([name, report.ratio(ours, theirs), "at most 0.6", met])
    targets = report.table(
        ["The last row, over the run", "Result", "Target", "Met by the mean"],
        [[*row, "yes" if met else "**no**"] for *row, met in rows],
    )
    return f"{methods}\n\n{targets}"


def main():
    seeds = report.seeds(__doc__)
    publish(
        __file__,
        f"""
# Self-play in Colonel Blotto

Exploitability is what the best of all {len(_blotto.STRATEGIES):,} strategies wins
against the equilibrium of the archive's elites. Lower is better: 0 cannot be beaten,
and 1 always is. It is measured after every iteration. Figures are means over seeds
{seeds[0]} to {seeds[-1]}, with 95% bootstrap intervals; those of ratios are paired.

## A mutation moves any part of one field

{compare(seeds, small=False)}

## A mutation moves one to three coins

{compare(seeds, small=True)}

## Method

Two players share {_blotto.COINS} coins each among {_blotto.FIELDS} fields. Whoever has
more coins on more fields gets 1, and the other -1. The archive has a cell for each way
to fill the first two fields. A run is {ITERATIONS} iterations of {BATCH} solutions,
the first of them random. In every method the elites are rescored in each iteration,
and known results are reused. The best elite is the one with the best mean against all.

A game is one pair of strategies, played in one order (`tie=0`). Budgets are equal in
evaluations, not in games.

`join=True` and the larger mutation were chosen on seeds from 1000, as the best of those
tried for the last row. The smaller mutation shows how much that choice matters.
""",
    )


if __name__ == "__main__":
    main()
