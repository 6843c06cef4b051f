"""Simulated leagues, for the benchmarks of the ratings."""

import numpy as np
import pandas as pd
from scipy.special import expit


def true_odds(rng, agents, *, skill=1.0, cycle=0.0, own=0.0):
    """Returns log-odds whose three parts have about these standard deviations."""
    skills, x, y = rng.normal(size=(3, agents))
    half = skill * skills[:, None] + np.sqrt(0.5) * (
        cycle * np.outer(x, y) + own * rng.normal(size=(agents, agents))
    )
    return half - half.T


def even_schedule(rng, agents, games, met=1.0):
    """Gives a random share of the pairs the same number of games."""
    return games * np.triu(rng.random((agents, agents)) < met, 1)


def regional_schedule(rng, odds, regions=6):
    """Gives neighbours of like skill many games, and most other pairs none."""
    region = rng.integers(regions, size=len(odds))
    activity = rng.lognormal(-0.3, 0.8, len(odds))
    rate = np.where(region[:, None] == region, 6, 0.2) * np.outer(activity, activity)
    return np.triu(rng.poisson(rate * np.exp(-np.abs(odds) / 2)), 1)


def play(rng, odds, schedule, draws=0.0):
    """Returns match records. Equal agents draw a share ``draws`` of their games."""
    i, j = np.nonzero(schedule)
    p = expit(odds[i, j])
    drawn = 4 * p * (1 - p) * draws
    counts = rng.multinomial(
        schedule[i, j], np.column_stack([p - drawn / 2, 1 - p - drawn / 2, drawn])
    )
    table = pd.DataFrame(counts, columns=["wins", "losses", "draws"])
    return table.assign(player=i, opponent=j)
