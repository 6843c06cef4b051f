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


def career_schedule(rng, odds, games, divisions=10):
    """Gives a few agents dozens of games and most a handful, as in a fighting sport.

    Strong agents play more. All meet their like in skill, division and time.
    """
    n, skills = len(odds), odds.mean(axis=1)
    division, era = rng.integers(divisions, size=n), rng.random(n)
    activity = rng.lognormal(0.4 * skills / skills.std(), 0.9)
    # Everyone has a game, or would not be in the league.
    players = np.r_[:n, rng.choice(n, games - n, p=activity / activity.sum())]
    schedule = np.zeros((n, n), dtype=int)
    for i in players:
        distance = 10 * np.abs(era - era[i]) + np.abs(odds[i])
        chances = (
            activity * np.where(division == division[i], 1, 0.01) / np.exp(distance)
        )
        chances[i] = 0
        schedule[i, rng.choice(n, p=chances / chances.sum())] += 1
    return np.triu(schedule + schedule.T)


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
