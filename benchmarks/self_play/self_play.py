"""How exploitable the mix of each self-play method is, at equal numbers of games."""

import json
import re

import numpy as np

from benchmarks.common.publish import RUNS, publish

from . import _seed_means as report
from ._self_play_methods import BENCHMARKS, run


def curve(benchmark, method, seed):
    """Returns a run's figures, from the last time if the script was interrupted."""
    name = re.sub(r"\W+", "-", f"{benchmark} {method} {seed}")
    path = RUNS / "self_play" / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run(benchmark, method, seed)))
    return json.loads(path.read_text())


def table(benchmark, seeds):
    *_, budgets, methods = BENCHMARKS[benchmark]
    rows = []
    for method in methods:
        # Seeds, budgets, and the last mix with any average.
        runs = np.array([curve(benchmark, method, seed) for seed in seeds])
        for name, figures in zip([method, f"{method}, averaged"], runs.T, strict=False):
            rows.append([name, *map(report.mean, figures)])
    return report.table(["Method", *(f"{games:,} games" for games in budgets)], rows)


def main():
    seeds = report.seeds(__doc__)
    tables = "\n\n".join(
        f"## {benchmark}\n\n{table(benchmark, seeds)}" for benchmark in BENCHMARKS
    )
    publish(
        __file__,
        f"""
# Self-play

Each figure is an *exploitability*: what the best of all strategies wins against a
method's mix, computed exactly. Lower is better, and 0 cannot be beaten. A game is one
entry of a payoff table, and every game counts, also those that only keep the table up
to date. Figures are means over seeds {seeds[0]} to {seeds[-1]}, with
[95% intervals](../../docs/comparisons.md), for the last mix within each budget.

{tables}

## Methods

| Method | What it does |
| --- | --- |
| PSRO | policy-space response oracles: an evolution strategy finds a best response to the equilibrium of the earlier responses, and the response joins them |
| all elites equally, the best elite | score against those opponents (`rule="uniform"`, `"greedy"`), with uniform parents. Their mix is the equilibrium of their elites |
| equilibrium | `NashArchive(payoff=play, tie=0)` in a plain loop of `ask`, `evaluate` and `tell` |
| averaged | the same runs, judged by `SelfPlayProgress.average_mix()` in place of `archive.mix()` |
| the others | the same, with the option or emitter named |

## Games and settings

| Game | Solution | Archive and emitter | PSRO's evolution strategy |
| --- | --- | --- | --- |
| Kuhn poker; playing at random has 0.458 | 12 chances to bet or call, clipped to [0, 1] | 8 × 8 cells; Gaussian, σ = 0.3, batches of 16 | CMA-ES, σ = 0.5, 10 generations of 12. With noise, 15 of 32, and two responses play 50 games |
| Leduc poker; playing at random has 2.374 | 672 logits, for 288 states without suits | 8 × 8 cells; `AntitheticEmitter`, σ = 1. CMA rows: separable, σ = 0.5, batches of 200 | separable CMA-ES, σ = 1, 15 generations of 32 |
| Colonel Blotto; a single strategy has 1 | 20 coins on 5 fields; more fields won gives 1, fewer -1 | a cell for each filling of the first two fields; batches of 30 that move part of one field | (1 + 10) with the same moves, 3 generations |

A poker payoff is in chips a hand, as the mean over both seats: exact, or from 100 dealt
hands. The measures are the mean chances to bet and to call. The tests check payoffs and
exploitability against OpenSpiel's. In poker, PSRO starts each search from the random
player and returns the mean of its last generation.

Settings were chosen on seeds from 1000: for PSRO, as the best of two to four a game;
for `AntitheticEmitter`, from several dozen on Leduc.
The Gaussian σ of 0.3 was not tuned. A larger one reaches Kuhn's pure strategies sooner,
as PSRO's adaptive steps do.
""",  # noqa: E501
    )


if __name__ == "__main__":
    main()
