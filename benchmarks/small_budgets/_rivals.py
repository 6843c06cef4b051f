"""pyribs' algorithms and a Sobol sample, set up for small budgets.

Each is a generator that yields the QD score after every batch. They search the unit
box of a bounded problem, with log parameters on a log scale, so kinds cost them
nothing. A failed solution is ranked last and never stored.
"""

import functools
import warnings

import numpy as np
from ribs import emitters
from scipy.stats import qmc

from ribs_eval.selection._geometry import reflect

BATCH = 10
# A bounded problem starts with a Sobol sample of this share of its budget.
START = 0.1
# Without bounds, the Sobol sample fills x0 ± so many sigma.
SOBOL_REACH = 10


def from_unit_box(problem, points):
    """Returns the solutions that points in the unit box stand for."""
    kinds = np.array(problem.kinds or ["real"] * len(problem.low))
    whole, log = np.isin(kinds, ["integer", "category"]), kinds == "log"
    low, high = problem.low - whole / 2, problem.high + whole / 2
    low[log], high[log] = np.log(low[log]), np.log(high[log])
    values = low + reflect(points, 0.0, 1.0) * (high - low)
    values[:, log] = np.exp(values[:, log])
    values[:, whole] = values[:, whole].round()
    return np.clip(values, problem.low, problem.high)


def _sobol_batches(size, seed):
    sample = qmc.Sobol(size, seed=seed)
    while True:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The balance properties")
            points = sample.random(BATCH)
        yield points


def _add(archive, points, objective, measures):
    """Adds the solutions that worked, and returns pyribs' add_info for all."""
    worked = ~np.isnan(objective)
    info = {"status": np.zeros(len(points), int), "value": np.full(len(points), -1e9)}
    if worked.any():
        added = archive.add(points[worked], objective[worked], measures[worked])
        for name, values in info.items():
            values[worked] = added[name]
    return info


def sobol(problem, seed):
    domain, evaluate = problem.domain, problem.evaluator(seed)
    archive = domain.archive(seed)
    for points in _sobol_batches(domain.solution_dim, seed):
        if problem.low is None:
            solutions = domain.x0 + SOBOL_REACH * domain.sigma * (2 * points - 1)
        else:
            solutions = from_unit_box(problem, points)
        _add(archive, points, *evaluate(solutions))
        yield float(archive.stats.qd_score)


def _emitter(name, archive, x0, sigma, seed, **bounds):
    common = {"x0": x0, "batch_size": BATCH, "seed": seed}
    if name == "map_elites":
        return emitters.GaussianEmitter(archive, sigma=sigma, **common, **bounds)
    if name == "line_map_elites":
        return emitters.IsoLineEmitter(
            archive, iso_sigma=sigma / 2, line_sigma=0.2, **common, **bounds
        )
    rules = {
        "cma_me_imp": {"ranker": "2imp"},
        "cma_mae": {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"},
    }
    # pyribs' strategies resample until within bounds, so these are mirrored instead.
    return emitters.EvolutionStrategyEmitter(
        archive, sigma0=sigma, **rules[name], **common
    )


def pyribs(problem, seed, name, step=1):
    """Runs one of pyribs' four, with its step size multiplied by ``step``."""
    domain, evaluate = problem.domain, problem.evaluator(seed)
    archive = results = domain.archive(seed)
    if name == "cma_mae":
        archive = domain.archive(
            seed, learning_rate=0.01, threshold_min=domain.qd_score_offset
        )
    size, bounded = domain.solution_dim, problem.low is not None

    def run(points):
        objective, measures = evaluate(
            from_unit_box(problem, points) if bounded else points
        )
        if results is not archive:
            _add(results, points, objective, measures)
        info = _add(archive, points, objective, measures)
        return np.nan_to_num(objective, nan=-1e9), np.nan_to_num(measures), info

    if bounded:
        for done, points in enumerate(_sobol_batches(size, seed)):
            if done * BATCH >= START * problem.budget and not archive.empty:
                break
            run(points)
            yield float(results.stats.qd_score)
        x0 = results.best_elite["solution"]
        emitter = _emitter(name, archive, x0, 0.1 * step, seed, bounds=[(0, 1)] * size)
    else:
        emitter = _emitter(name, archive, domain.x0, domain.sigma * step, seed)
    while True:
        points = emitter.ask()
        emitter.tell(points, *run(points))
        yield float(results.stats.qd_score)


# A small budget may call for longer steps than usual, so each runs with two sizes.
RIVALS = {"sobol": sobol} | {
    name + suffix: functools.partial(pyribs, name=name, step=step)
    for name in ["map_elites", "line_map_elites", "cma_me_imp", "cma_mae"]
    for suffix, step in [("", 1), ("_wide", 3)]
}


def bop_elites(problem, seed):
    """Runs pyribs' BOP-Elites, which needs pymoo. Yields evaluations and QD score.

    As in its paper, it starts with ten solutions for each parameter, and then proposes
    one at a time.
    """
    from ribs.schedulers import BayesianOptimizationScheduler

    domain, evaluate = problem.domain, problem.evaluator(seed)
    archive = domain.archive(seed)
    emitter = emitters.BayesianOptimizationEmitter(
        archive,
        bounds=[(0, 1)] * domain.solution_dim,
        num_initial_samples=10 * domain.solution_dim,
        min_obj=domain.qd_score_offset,
        seed=seed,
    )
    scheduler = BayesianOptimizationScheduler(archive, [emitter])
    while True:
        scheduler.tell(*evaluate(from_unit_box(problem, scheduler.ask())))
        yield emitter.num_evals, float(archive.stats.qd_score)
