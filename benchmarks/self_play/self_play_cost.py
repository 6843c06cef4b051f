"""The time that self-play spends outside the payoff function, beside PSRO's."""

import time

import numpy as np

from benchmarks.common.publish import publish

from . import _seed_means as report
from ._self_play_methods import BENCHMARKS, Counted

GAMES, SEEDS = 30_000, range(100, 105)
EXACT, NOISY = "Kuhn poker, exact", "Kuhn poker, 100 hands a game"
METHODS = {
    EXACT: ["PSRO", "equilibrium", "`join=True`", "`memory=True`"],
    NOISY: ["PSRO", "`noisy=True`"],
}


def seconds(benchmark, method, seed, games=GAMES):
    make, payoff, _, methods = BENCHMARKS[benchmark]
    game = make()
    play, start = Counted(payoff(game, seed)), time.perf_counter()
    plain = {} if method == "PSRO" else {"every": None}  # No exploitability.
    for _ in methods[method](game, play, seed, **plain):
        if play.games >= games:
            break
    return (time.perf_counter() - start - play.seconds) * games / play.games


def main():
    rows = []
    for benchmark, methods in METHODS.items():
        for method in methods:  # Imports and compiles.
            seconds(benchmark, method, 0, games=2000)
        times = [[seconds(benchmark, m, seed) for m in methods] for seed in SEEDS]
        means = np.mean(times, axis=0)
        rows += [
            [benchmark, method, f"{mean:.2f}", f"{mean / means[0]:.1f}×"]
            for method, mean in zip(methods, means, strict=True)
        ]
    publish(
        __file__,
        f"""
# The cost of self-play

Seconds outside the payoff function for {GAMES:,} games, as the mean of {len(SEEDS)}
seeds after a warm-up. They include the emitter or evolution strategy, the archive and
the solver. The methods are those of the [self-play benchmark](self_play.md).

{report.table(["Game", "Method", "Seconds", "Over PSRO's"], rows)}
""",
    )


if __name__ == "__main__":
    main()
