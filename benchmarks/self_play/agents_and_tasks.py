"""The worst held-out score of agents, by how their training tasks are chosen."""

from functools import partial

import numpy as np
import pandas as pd
from ribs.emitters import GaussianEmitter, IsoLineEmitter
from ribs.schedulers import Scheduler

from benchmarks.common import harness, tables
from ribs_eval import nash, selection, study

from . import _cannon

ITERATIONS, AGENTS, TASKS = 200, 24, 6
FRESH_TASKS = 30
_drawn = _cannon.random_tasks(np.random.default_rng(0), 1000)
HELD_OUT = _drawn[_cannon.reachable(_drawn)]


def agent_scheduler(archive, batch_size, seed):
    emitter = IsoLineEmitter(
        archive,
        x0=np.zeros(_cannon.AGENT_DIM),
        iso_sigma=0.02,
        line_sigma=0.3,
        batch_size=batch_size,
        seed=seed,
    )
    return Scheduler(archive, [emitter])


def evolved_tasks(seed, rule, exploration, join=False):
    seeds = study.spawn_seeds(seed, 6, "cannon")
    agents, tasks = selection.agents_and_tasks(
        _cannon.agent_grid(seeds[0]),
        _cannon.task_grid(seeds[1]),
        _cannon.play,
        rule=rule,
        exploration=exploration,
        seed=seeds[2],
    )
    trainer = agent_scheduler(agents, AGENTS, seeds[3])
    emitter = GaussianEmitter(
        tasks,
        sigma=0.3,
        initial_solutions=_cannon.random_tasks(np.random.default_rng(seeds[4]), TASKS),
        bounds=[(-1, 1)] * 2,
        batch_size=TASKS,
        seed=seeds[5],
    )
    setter = Scheduler(tasks, [emitter])
    for _ in range(ITERATIONS):
        batch = setter.ask()
        setter.tell(tasks.evaluate(batch, join=join), batch)
        batch = trainer.ask()
        trainer.tell(agents.evaluate(batch, join=join), _cannon.measures(batch))
    agents.rescore()
    elites = agents.data()
    if rule == "nash":
        game = agents.game
        mix = pd.Series(game.weights, game.players).reindex(elites["index"]).fillna(0)
    else:
        mix = np.arange(len(agents)) == elites["objective"].argmax()
    far = ~_cannon.reachable(tasks.data("solution"))
    unreachable = np.isin(tasks.game.players, tasks.data("index")[far])
    wasted = tasks.game.weights[unreachable].sum()
    return judge(elites["solution"], mix, agents.games_played, wasted)


def random_tasks(seed, fresh):
    """Trains on tasks drawn anew in each iteration, or on one draw of 100."""
    seeds = study.spawn_seeds(seed, 6, "cannon")
    rng = np.random.default_rng(seeds[4])
    archive = _cannon.agent_grid(seeds[0])
    # No evaluations go to tasks here, so the agents get them.
    trainer = agent_scheduler(archive, AGENTS + TASKS, seeds[3])
    tasks, games, wasted = _cannon.random_tasks(rng, 100), 0, []
    for _ in range(ITERATIONS):
        batch = trainer.ask()
        if fresh:
            tasks = _cannon.random_tasks(rng, FRESH_TASKS)
        if fresh and not archive.empty:  # Or those with an easy draw would stay.
            elites, measures = archive.data(["solution", "measures"], "tuple")
            archive.clear()
            archive.add(elites, _cannon.play(elites, tasks).mean(axis=1), measures)
            games += len(elites) * len(tasks)
        trainer.tell(_cannon.play(batch, tasks).mean(axis=1), _cannon.measures(batch))
        games += len(batch) * len(tasks)
        wasted.append(1 - _cannon.reachable(tasks).mean())
    elites, objective = archive.data(["solution", "objective"], "tuple")
    mix = np.arange(len(elites)) == objective.argmax()
    return judge(elites, mix, games, np.mean(wasted))


def judge(elites, mix, games, wasted):
    scores = _cannon.play(elites, HELD_OUT)
    delivered = np.asarray(mix, dtype=float) @ scores
    return {
        "worst": delivered.min(),
        "mean": delivered.mean(),
        "agent": scores.min(axis=1).max(),
        "mix": nash.maxent_nash(scores).value,
        "wasted": wasted,
        "games": games,
    }


METHODS = {
    "random, drawn once": partial(random_tasks, fresh=False),
    "random, drawn anew": partial(random_tasks, fresh=True),
    "evolved, weighted equally": partial(evolved_tasks, rule="uniform", exploration=1),
    "evolved, equilibrium": partial(evolved_tasks, rule="nash", exploration=0.3),
    "evolved, equilibrium, `join=True`": partial(
        evolved_tasks, rule="nash", exploration=0.3, join=True
    ),
}


PLAN = harness.cases(method=METHODS, seed=harness.SEEDS)


def measure(method, seed):
    return METHODS[method](seed)


def page(rows):
    runs, seeds = dict(list(rows.groupby("method", sort=False))), rows["seed"].unique()
    delivered = tables.markdown(
        [
            {
                "Training tasks": method,
                "Worst score": tables.mean(run["worst"]),
                "Mean score": tables.mean(run["mean"]),
                "Out of reach": f"{run['wasted'].mean():.0%}",
                "Games": f"{run['games'].mean():,.0f}",
            }
            for method, run in runs.items()
        ]
    )
    hindsight = tables.markdown(
        [
            {
                "Training tasks": method,
                "Worst score of the best agent": tables.mean(run["agent"]),
                "Of the best mix": tables.mean(run["mix"]),
            }
            for method, run in runs.items()
        ]
    )
    return f"""
# Agents and tasks

Scores run from 0 to 1 on {len(HELD_OUT)} held-out tasks, all within reach; higher is
better. Every method has {ITERATIONS * (AGENTS + TASKS):,} evaluations. Figures are
means over seeds {seeds[0]} to {seeds[-1]}, with 95% intervals.

## What each method delivers

The equilibrium methods deliver their mix of agents, whose score on a task is the mean
over the mix. The others deliver their best elite. "Out of reach" is the share of
training weight on tasks that no agent can hit; for evolved tasks, at the run's end.
A near miss still scores, so those just out of reach do tell agents apart.

{delivered}

## What each archive holds

Here the held-out tasks themselves pick from the final archive, alike for every method.
This tells a better archive from a better way to pick.

{hindsight}

## Method

An agent aims a cannon: its elevation is a cubic in the target's distance and the wind,
with {_cannon.AGENT_DIM} coefficients. A task is a distance and a wind, and
{1 - len(HELD_OUT) / len(_drawn):.0%} of random tasks are out of reach. A hit scores 1,
and the score falls by a factor of e for each tenth of the range that a shot is off.
A game is one shot. Both archives have 10 × 10 cells.

Each of {ITERATIONS} iterations evaluates {AGENTS} agents and {TASKS} tasks or, where
tasks are random, {AGENTS + TASKS} agents. Random tasks are 100 drawn once, or
{FRESH_TASKS} drawn in each iteration, on which the elites are rescored too. Parents are
uniform, except in the equilibrium methods, where 30% are.
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
