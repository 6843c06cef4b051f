"""How exploitable the mix of each self-play method is, at equal numbers of games."""

import numpy as np

from benchmarks.common import harness, tables

from ._methods import BENCHMARKS, overhead, run

NOISY = "Kuhn poker, 100 hands a game"
SEEDS = dict.fromkeys(BENCHMARKS, harness.SEEDS) | {NOISY: range(100, 110)}
TIMED_GAMES = 30_000
TIMED = {
    "Kuhn poker, exact": ["PSRO", "equilibrium", "`join=True`", "`memory=True`"],
    NOISY: ["PSRO", "`noisy=True`"],
}
PLAN = [
    case
    for game, (*_, methods) in BENCHMARKS.items()
    for case in harness.cases(game=[game], method=methods, seed=SEEDS[game])
] + harness.cases(game=TIMED, method=["timing"], seed=harness.SEEDS)


def measure(game, method, seed):
    if method != "timing":
        return {"exploitability": run(game, method, seed)}
    for each in TIMED[game]:  # Imports and compiles.
        overhead(game, each, seed, 2000)
    return {"seconds": [overhead(game, m, seed, TIMED_GAMES) for m in TIMED[game]]}


def exploitabilities(rows, game):
    *_, budgets, methods = BENCHMARKS[game]
    lines = []
    for method in methods:
        # Seeds, budgets, and the last mix with any average.
        runs = tables.values(rows, "exploitability", game=game, method=method)
        for name, curves in zip([method, f"{method}, averaged"], runs.T, strict=False):
            cells = zip(budgets, np.round(curves, 9) + 0.0, strict=True)
            means = {f"{games:,} games": tables.mean(x, 4) for games, x in cells}
            lines.append({"Method": name} | means)
    seeds = f"Seeds {SEEDS[game][0]} to {SEEDS[game][-1]}."
    return f"## {game}\n\n{seeds}\n\n{tables.markdown(lines)}"


def times(rows):
    lines = []
    for game, methods in TIMED.items():
        seconds = tables.values(rows, "seconds", game=game, method="timing").T
        lines += [
            {
                "Game": game,
                "Method": method,
                "Seconds": f"{own.mean():.2f}",
                "Over PSRO's": f"{own.mean() / seconds[0].mean():.1f}×",
            }
            for method, own in zip(methods, seconds, strict=True)
        ]
    return tables.markdown(lines)


def page(rows):
    results = "\n\n".join(exploitabilities(rows, game) for game in BENCHMARKS)
    return f"""
# Self-play

Each figure is an *exploitability*: what the best of all strategies wins against a
method's mix, computed exactly. Lower is better, and 0 cannot be beaten. A game is one
entry of a payoff table, and every game counts, also those that only keep the table up
to date or check the tie. Figures are means over seeds, with
[95% intervals](../../docs/comparisons.md), for the last mix within each budget.

{results}

## Time outside the payoff function

CPU seconds for {TIMED_GAMES:,} games, after a warm-up, with a seed's methods timed in one
run. They include the emitter or evolution strategy, the archive and the solver.

{times(rows)}

## Methods

| Method | What it does |
| --- | --- |
| PSRO | policy-space response oracles: an evolution strategy finds a best response to the equilibrium of the earlier responses, and the response joins them |
| all elites equally, the best elite | score against those opponents (`rule="uniform"`, `"greedy"`), with uniform parents. Their mix is the equilibrium of their elites |
| equilibrium | `NashArchive(payoff=play, tie=0)` in a plain loop of `ask`, `evaluate` and `tell` |
| averaged | the same runs, judged by `SelfPlayProgress.average_mix()` in place of `archive.mix()`. For PSRO too, it is the average of the mixes in the later half of the games |
| portfolio | `nash_portfolio` on the archive in place of the Gaussian emitter, with the same σ and batch size |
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
The Gaussian σ was not tuned: 0.3 is a first guess, and 1 is a parameter's whole range.
The larger reaches Kuhn's pure strategies sooner, as PSRO's adaptive steps do.
"""  # noqa: E501


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
