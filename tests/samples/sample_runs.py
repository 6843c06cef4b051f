"""Small runs and results of every kind that users pickle.

``python tests/samples/sample_runs.py FOLDER`` saves them as the installed ribs_eval
does, which is how each ``pickles_v*`` folder was made. The pickles name this module
and its functions, so those keep their names.
"""

import contextlib
import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import ribs
from ribs.archives import GridArchive, ProximityArchive
from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter, IsoLineEmitter
from ribs.schedulers import Scheduler

from ribs_eval import analysis, nash, selection, study, tracking

ITERATIONS = 7


def duel(a, b):
    return a[:, None, 0] * b[:, 1] - a[:, None, 1] * b[:, 0]


def three_tasks(x):
    return np.column_stack([x[:, 0], x[:, 1], -x[:, 0] - x[:, 1]])


def solves(agents, tasks):
    return -np.square(agents[:, None] - tasks).sum(axis=2)


def ignore(metrics, step):
    pass


def grid(**options):
    return GridArchive(
        solution_dim=2,
        dims=[4, 4],
        ranges=[(-1, 1)] * 2,
        qd_score_offset=-100,
        seed=1,
        **options,
    )


def gaussian(archive, sigma=0.4, seed=2):
    return GaussianEmitter(archive, x0=[0, 0], sigma=sigma, batch_size=4, seed=seed)


def alone(archive):
    return Scheduler(archive, [gaussian(archive)])


def pooled(archive):
    shared = {"x0": [0, 0], "batch_size": 4}
    pool = [
        gaussian(archive),
        gaussian(archive, seed=3),
        gaussian(archive, 0.01, seed=4),
        IsoLineEmitter(archive, seed=5, **shared),
        EvolutionStrategyEmitter(archive, sigma0=0.3, seed=6, **shared),
    ]
    return selection.NashScheduler(archive, pool, num_active=2, seed=7)


def ranked(archive):
    ranker = selection.SmoothImprovementRanker(archive)
    emitter = EvolutionStrategyEmitter(
        archive, x0=[0, 0], sigma0=0.3, ranker=ranker, batch_size=4, seed=11
    )
    return Scheduler(archive, [emitter])


def antithetic(archive):
    emitter = selection.AntitheticEmitter(
        archive, x0=[0.1, 0], sigma=0.3, batch_size=5, seed=12
    )
    return Scheduler(archive, [emitter])


def jitter(parent, mate, rng):
    return parent + rng.normal(0, 0.3, 2)


def portfolio(**options):
    return selection.nash_portfolio(grid(), batch_size=6, seed=13, **options)


def proximity():
    return ProximityArchive(
        solution_dim=2,
        measure_dim=2,
        k_neighbors=2,
        novelty_threshold=0.2,
        local_competition=True,
        seed=1,
    )


def wrapped(archive=None, **options):
    archive = grid() if archive is None else archive
    return selection.NashArchive(archive, seed=8, **options)


# Each returns the scheduler to track, and that of a second archive if there is one.
RUNS = {
    "parents": lambda: [alone(wrapped())],
    "emitters": lambda: [pooled(grid())],
    "both_on_proximity": lambda: [pooled(wrapped(proximity()))],
    "payoff": lambda: [alone(wrapped(payoff=duel))],
    "payoff_with_tie": lambda: [alone(wrapped(payoff=duel, tie=0))],
    "scores": lambda: [alone(wrapped(scores=three_tasks))],
    "agents_and_tasks": lambda: [
        alone(side)
        for side in selection.agents_and_tasks(grid(), grid(), solves, seed=9)
    ],
    # These are in format 2 and later.
    "portfolio": lambda: [
        selection.nash_portfolio(grid(), x0=0, sigma=0.4, batch_size=12, seed=10)
    ],
    "smooth_ranker": lambda: [ranked(grid())],
    "noisy": lambda: [antithetic(wrapped(payoff=duel, tie=0, noisy=True, memory=True))],
    "two_populations": lambda: [
        alone(side) for side in selection.two_populations(grid(), grid(), duel, seed=9)
    ],
    # These are in the third set and later.
    "own_operators": lambda: [
        portfolio(initial_solutions=[[0, 0]], operators={"jitter": jitter})
    ],
    "noisy_portfolio": lambda: [portfolio(x0=0, sigma=0.4, noisy=True)],
    "surrogate": lambda: [
        portfolio(
            lower_bounds=-3,
            upper_bounds=3,
            kinds=["real", "integer"],
            surrogate=True,
            on_failure="skip",
        )
    ],
}
OWN_GAMES = {"payoff", "payoff_with_tie", "scores", "agents_and_tasks"}
OWN_GAMES |= {"noisy", "two_populations"}


def start(name):
    scheduler, *others = RUNS[name]()
    callbacks = [
        tracking.QDScoreAUC(),
        tracking.CSVLog(f"{name}.csv"),
        tracking.MetricsLogger(ignore, every=2, prefix="qd/"),
        tracking.ProgressBar(),
        tracking.StopAtBudget(1000),
        tracking.StopAtScore(1e6),
        tracking.StopOnPlateau(500, min_gain=0.5),
        tracking.Checkpoint(f"{name}.checkpoint", every=ITERATIONS, state=others),
    ]
    return tracking.TrackedScheduler(scheduler, callbacks)


def schedulers(run):
    return [*run.callbacks[-1].state, run]


def advance(name, run, iterations):
    for _ in range(iterations):
        for scheduler in schedulers(run):
            x = scheduler.ask()
            if name in OWN_GAMES:
                scheduler.tell(scheduler.archive.evaluate(x), x)
            else:
                scheduler.tell(10 / (1 + np.square(x - 0.3).sum(axis=1)), x)
    run.callbacks[3].close()


def figures(name, run):
    """What a user can see of a run's state, as lists of numbers."""
    seen = {"history": run.callbacks[0].history().to_numpy(float)}
    for side, scheduler in enumerate(schedulers(run)):
        archive = scheduler.archive
        seen[f"solutions {side}"] = archive.data("solution")
        seen[f"objectives {side}"] = archive.data("objective")
        if name in OWN_GAMES:
            seen[f"games before {side}"] = archive.games_played
            seen[f"probabilities {side}"] = archive.probabilities
            seen[f"games after {side}"] = archive.games_played
        elif hasattr(archive, "game"):
            seen["parents"] = [archive.game.players, archive.game.weights]
    if isinstance(getattr(run, "shares", None), dict):
        seen["shares"] = list(run.shares.values())
    elif hasattr(run, "shares"):
        seen["emitters"] = [run.shares, run.active, run.probabilities]
    return {key: np.asarray(value, float).tolist() for key, value in seen.items()}


def results():
    """One of each public object that is no part of a run."""
    rng = np.random.default_rng(0)
    records = pd.DataFrame(
        [(a, t, rng.random()) for a in "abc" for t in "xyz" for _ in range(3)],
        columns=["agent", "task", "score"],
    )
    rates = np.array([[0.5, 0.7, 0.4], [0.3, 0.5, 0.8], [0.6, 0.2, 0.5]])
    matches = pd.DataFrame(
        [("a", "b", 7, 3), ("b", "c", 8, 2), ("c", "a", 6, 4)],
        columns=["player", "opponent", "wins", "losses"],
    )
    payoffs = records.set_axis(["agent", "opponent", "payoff"], axis=1).replace(
        {"opponent": dict(zip("xyz", "abc", strict=True))}
    )
    payoffs = payoffs[payoffs["agent"] < payoffs["opponent"]]
    runs = analysis.read_study(Path(__file__).parent / "study_v1")
    return {
        "equilibrium": nash.maxent_nash(rates),
        "task ratings": nash.agent_vs_task(records, repeated="mean"),
        "win rates": nash.agent_vs_agent(rates, kind="win_rate"),
        "matches": nash.agent_vs_agent(matches, kind="matches"),
        "payoffs": nash.agent_vs_agent(payoffs, kind="payoff", repeated="mean"),
        "decomposition": nash.agent_vs_agent(rates, kind="win_rate").decompose(),
        "lottery": nash.maximal_lottery(records, repeated="mean"),
        "melo": nash.melo(rates),
        "solver error": nash.SolverError("no answer"),
        "domains": [
            make(4, (3, 3))
            for make in [study.sphere, study.rastrigin, study.plateau, study.arm]
        ],
        "comparison": analysis.compare(runs, "map_elites"),
    }


def public_names():
    return {
        (package.__name__, name): getattr(package, name)
        for package in [analysis, nash, selection, study, tracking]
        for name in package.__all__
        if callable(getattr(package, name))
    }


def save(folder):
    warnings.simplefilter("ignore")
    others = {"results": results(), "names": public_names()}
    Path(folder).mkdir()
    with contextlib.chdir(folder):
        for name, value in others.items():
            Path(f"{name}.pickle").write_bytes(pickle.dumps(value))
        seen = {"ribs": ribs.__version__, "pandas": pd.__version__}
        for name in RUNS:
            run = start(name)
            advance(name, run, ITERATIONS)
            Path(f"{name}.pickle").write_bytes(pickle.dumps(run))
            seen[name] = figures(name, run)
        Path("figures.json").write_text(json.dumps(seen) + "\n")


if __name__ == "__main__":
    import sample_runs  # Under this name, not as __main__, for the pickles' sake.

    sample_runs.save(sys.argv[1])
