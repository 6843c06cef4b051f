"""The games of the self-play benchmark, and the methods that play each."""

import time
from functools import cache, partial

import numpy as np
from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive, nash, study
from ribs_eval.selection import AntitheticEmitter, SelfPlayProgress, nash_portfolio

from . import _blotto, _poker
from ._psro import cma_oracle, coin_oracle, psro

kuhn, leduc = cache(_poker.Kuhn), cache(_poker.Leduc)


class Counted:
    """A payoff function that counts its games, and the CPU seconds that they take."""

    def __init__(self, play):
        self.play, self.games, self.seconds = play, 0, 0.0

    def __call__(self, solutions, opponents):
        start = time.process_time()
        payoffs = self.play(solutions, opponents)
        self.seconds += time.process_time() - start
        self.games += payoffs.size
        return payoffs


# A method takes a game, its payoff function and a seed. After each iteration it yields
# a function that returns its mix, as solutions and weights; given ``every``, a second
# returns the average of its mixes.


def self_play(game, play, seed, search, every=None, join=False, grid=None, **options):
    seeds = study.spawn_seeds(seed, 3, "self-play")
    cells = game.grid(seeds[0], **grid or {})
    archive = NashArchive(cells, payoff=play, tie=0, seed=seeds[1], **options)
    scheduler = search(game, archive, seeds[2])
    progress = SelfPlayProgress(archive, game.exploitability, every=every or 1)
    average = None
    while True:
        solutions = scheduler.ask()
        scheduler.tell(archive.evaluate(solutions, join=join), game.measures(solutions))
        if "rule" in options:
            yield [partial(_equilibrium, archive.game, archive.data())]
        elif every:
            average = progress.average_mix() if progress.update() else average
            yield [partial(tuple, archive.mix()), partial(tuple, average)]
        else:
            yield [partial(tuple, archive.mix())]


def _equilibrium(game, elites):
    """Gives a rival the equilibrium of its elites, who have all played each other."""
    solution_at = dict(zip(elites["index"], elites["solution"], strict=True))
    solutions = np.array([solution_at[index] for index in game.players])
    return solutions, nash.maxent_nash(game.payoff).row


def poker_psro(game, play, seed, repeats=1, every=None, **options):
    oracle, history = cma_oracle(game.x0, **options), []
    for mix in psro(play, game.x0, oracle, np.random.default_rng(seed), repeats):
        history.append((play.games, mix))
        later = [mix for games, mix in history if games >= play.games / 2]
        yield [partial(tuple, mix), *([partial(_average, later)] if every else [])]


def _average(mixes):
    solutions, weights = map(np.concatenate, zip(*mixes, strict=True))
    return solutions, weights / len(mixes)


def blotto_psro(game, play, seed):
    rng = np.random.default_rng(seed)
    for mix in psro(play, rng.choice(game.STRATEGIES), coin_oracle(10, 3), rng):
        yield [partial(tuple, mix)]


def gaussian(game, archive, seed, sigma=0.3):
    emitter = GaussianEmitter(
        archive, x0=game.x0, sigma=sigma, batch_size=16, seed=seed
    )
    return Scheduler(archive, [emitter])


def portfolio(game, archive, seed, sigma):
    return nash_portfolio(archive, x0=game.x0, sigma=sigma, batch_size=16, seed=seed)


def coins(game, archive, seed):
    return Scheduler(archive, [_blotto.CoinMover(archive, 30, seed)])


def antithetic(game, archive, seed):
    emitter = AntitheticEmitter(archive, x0=game.x0, sigma=1, seed=seed)
    return Scheduler(archive, [emitter])


def cma(game, archive, seed, ranker="obj"):
    emitter = EvolutionStrategyEmitter(
        archive,
        x0=game.x0,
        sigma0=0.5,
        es="sep_cma_es",
        ranker=ranker,
        selection_rule="mu",
        restart_rule="basic",
        batch_size=200,
        seed=seed,
    )
    return Scheduler(archive, [emitter])


def _with(search, **options):
    return partial(self_play, search=search, **options)


def _shared(search):
    return {
        "all elites equally": _with(search, rule="uniform", exploration=1),
        "the best elite": _with(search, rule="greedy", exploration=1),
        "equilibrium": _with(search),
    }


def _exact(game, seed):
    return game.play


def _dealt(game, seed):
    return game.dealer(100, study.spawn_seeds(seed, 1, "cards")[0])


# For each benchmark: its game, its payoff function, its budgets of games, its methods.
BENCHMARKS = {
    "Leduc poker": (
        leduc,
        _exact,
        [10_000, 30_000],
        {
            "PSRO": partial(
                poker_psro,
                sigma=1,
                batch_size=32,
                generations=15,
                separable=True,
                every=1,
            ),
            **_shared(antithetic),
            "`memory=True`": _with(antithetic, memory=True, every=500),
            "`memory=True`, CMA-ES": _with(cma, memory=True, every=500),
            "`memory=True`, CMA-MAE": _with(
                partial(cma, ranker="imp"),
                memory=True,
                every=500,
                grid={"learning_rate": 0.01, "threshold_min": -3},
            ),
        },
    ),
    "Kuhn poker, 100 hands a game": (
        kuhn,
        _dealt,
        [30_000, 100_000, 400_000],
        {
            "PSRO": partial(
                poker_psro,
                sigma=0.5,
                batch_size=32,
                generations=15,
                repeats=50,
                every=1,
            ),
            **_shared(gaussian),
            "`noisy=True`": _with(gaussian, noisy=True, every=2000),
            "`noisy=True`, σ = 1": _with(
                partial(gaussian, sigma=1), noisy=True, every=2000
            ),
            "`noisy=True`, portfolio": _with(
                partial(portfolio, sigma=0.3), noisy=True, every=2000
            ),
            "`noisy=True`, portfolio, σ = 1": _with(
                partial(portfolio, sigma=1), noisy=True, every=2000
            ),
        },
    ),
    "Colonel Blotto": (
        lambda: _blotto,
        _exact,
        [30_000, 100_000, 290_000],
        {
            "PSRO": blotto_psro,
            **_shared(coins),
            "`join=True`": _with(coins, join=True),
            "`memory=True`": _with(coins, memory=True),
        },
    ),
    "Kuhn poker, exact": (
        kuhn,
        _exact,
        [3_000, 10_000, 30_000],
        {
            "PSRO": partial(poker_psro, sigma=0.5, batch_size=12, generations=10),
            **_shared(gaussian),
            "`join=True`": _with(gaussian, join=True),
            "`memory=True`": _with(gaussian, memory=True),
        },
    ),
}


def run(benchmark, method, seed):
    """Returns the exploitability of the last mixes within each budget of games."""
    make, payoff, budgets, methods = BENCHMARKS[benchmark]
    game = make()
    play, curve, last = Counted(payoff(game, seed)), [], None
    for mixes in methods[method](game, play, seed):
        while play.games > budgets[len(curve)]:
            curve.append([game.exploitability(*mix()) for mix in last])
            if len(curve) == len(budgets):
                return curve
        last = mixes


def overhead(benchmark, method, seed, games):
    """Returns the CPU seconds outside the payoff function for so many games."""
    make, payoff, _, methods = BENCHMARKS[benchmark]
    game = make()
    play, start = Counted(payoff(game, seed)), time.process_time()
    for _ in methods[method](game, play, seed, every=None):  # No exploitability.
        if play.games >= games:
            break
    return (time.process_time() - start - play.seconds) * games / play.games
