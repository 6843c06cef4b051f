"""Measures how well the league model predicts held-out games, and the test for cycles.

Takes a folder with four data sets of the R package BradleyTerry2, as CSV files with a
row for each game and the columns player, opponent and points (1, 0.5 or 0):

    icehockey.csv     visitor, opponent and result of `icehockey`
    football.csv      home, away and (result + 1) / 2 of `football`
    CEMS.csv          school1, school2 and win1.adj of `CEMS$preferences`, without NA
    flatlizards.csv   winner, loser and 1 of `flatlizards$contests`
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common.publish import publish
from ribs_eval import nash

from ._simulated_leagues import even_schedule, play, regional_schedule, true_odds

PRIORS = [1, 0.1, 4, 16]
REAL = {
    "icehockey": "US college ice hockey, 2009–10",
    "football": "English Premier League, 2008–13",
    "CEMS": "Students' choices among management schools",
    "flatlizards": "Contests of flat lizards",
}


def even(agents, games, met=1.0, draws=0.0, **sizes):
    def league(rng):
        odds = true_odds(rng, agents, **sizes)
        return odds, even_schedule(rng, agents, games, met), draws

    return league


def regional(agents, **sizes):
    def league(rng):
        odds = true_odds(rng, agents, **sizes)
        return odds, regional_schedule(rng, odds), 0.28

    return league


def neighbours(rng):
    odds = true_odds(rng, 30, skill=2)
    order = odds.mean(axis=1).argsort()
    schedule = 10 * (np.tri(30, k=3, dtype=int) - np.tri(30, dtype=int))
    return odds[np.ix_(order, order)], schedule, 0.0


# How to make a league, and how many to make.
SIMULATED = {
    "10 agents, 10 games a pair, Elo": (even(10, 10), 40),
    "40 agents, 20% of pairs, 3 games, Elo": (even(40, 3, 0.2), 20),
    "40 agents far apart, 30% of pairs, 1 game, Elo": (even(40, 1, 0.3, skill=3), 20),
    "30 agents, each meets its 6 nearest, Elo": (neighbours, 20),
    "200 agents in regions, draws, nearly Elo": (regional(200, skill=1.3, own=0.2), 5),
    "40 agents, 30% of pairs, 10 games, one cycle": (even(40, 10, 0.3, cycle=1), 20),
    "40 agents, 30% of pairs, 10 games, many cycles": (even(40, 10, 0.3, own=1), 20),
}
CYCLES = {
    "10 close agents, 10 games a pair, Elo": (even(10, 10, skill=0.3), 400),
    "10 agents far apart, 10 games a pair, Elo": (even(10, 10, skill=2.5), 200),
    "10 agents, 2 games a pair, draws, Elo": (even(10, 2, draws=0.4), 200),
    "60 agents in regions, draws, Elo": (regional(60, skill=1.3), 100),
    "10 agents, 10 games a pair, one cycle": (even(10, 10, cycle=0.7), 50),
    "10 agents, 100 games a pair, one cycle": (even(10, 100, cycle=0.7), 50),
}


def losses(train, test):
    """Returns the mean log loss of the model, of draws, and of Elo with each prior."""
    predictions = [
        nash.agent_vs_agent(train, kind="matches", missing=missing).payoffs
        for missing in ("model", "draw")
    ]
    names = predictions[0].index
    for prior in PRIORS:
        elo = nash.elo(train, kind="matches", prior=prior).to_numpy() * np.log(10) / 400
        predictions.append(elo[:, None] - elo)
    test = test[test["player"].isin(names) & test["opponent"].isin(names)]
    pairs = names.get_indexer(test["player"]), names.get_indexer(test["opponent"])
    won, lost = (test[side] + test["draws"] / 2 for side in ("wins", "losses"))
    odds = np.array([np.asarray(each)[pairs] for each in predictions])
    total = np.logaddexp(0, -odds) @ won + np.logaddexp(0, odds) @ lost
    return total / (won + lost).sum()


def row(name, results):
    model, draw, *elos = np.transpose(results)
    gain = elos[0] - model
    error = gain.std(ddof=1) / np.sqrt(len(gain))
    return (
        f"| {name} | {model.mean():.4f} | {elos[0].mean():.4f} "
        f"| {gain.mean():+.4f} ± {error:.4f} | {np.mean(elos, axis=1).min():.4f} "
        f"| {draw.mean():.4f} |"
    )


def prediction(folder, rng):
    yield "## Held-out games\n"
    yield '| League | Model | Elo | Gain | Elo, best prior | `missing="draw"` |'
    yield "| --- |" + " ---: |" * 5
    for file, name in REAL.items():
        games = pd.read_csv(folder / f"{file}.csv")
        points = games.pop("points")
        games = games.assign(wins=points == 1, losses=points == 0, draws=points == 0.5)
        games = games.astype({"wins": int, "losses": int, "draws": int})
        folds = rng.permutation(len(games)) % 10
        results = [losses(games[folds != k], games[folds == k]) for k in range(10)]
        agents = len({*games["player"], *games["opponent"]})
        yield row(f"{name}: {agents} agents, {len(games):,} games", results)
    for name, (league, count) in SIMULATED.items():
        results = []
        for _ in range(count):
            odds, schedule, draws = league(rng)
            test = play(rng, odds, even_schedule(rng, len(odds), 100), draws)
            results.append(losses(play(rng, odds, schedule, draws), test))
        yield row(name, results)
    yield (
        "\nThe figures are mean log losses; lower is better, and a coin scores 0.6931. "
        'Model is `missing="model"`, and Elo is `elo(prior=1)`. Gain is the loss of '
        "Elo less that of the model, with its standard error. The best prior is "
        "whichever of 0.1, 1, 4 and 16 did best on the held-out games themselves, "
        "which no user could know."
        "\n\nThe first four rows are real, with 10-fold cross-validation over games. "
        "They come from the R package "
        "[BradleyTerry2](https://github.com/hturner/BradleyTerry2) 1.1-2, by Heather "
        "Turner and David Firth; the script says how to lay them out. The others are "
        "5 to 40 simulated leagues each, whose held-out games are 100 for every pair, "
        "met or not. Their names end with the form of the true log-odds."
    )


def cycles(rng):
    yield "\n## Cycles or chance\n"
    yield "| League | Leagues | True share | Share | Corrected | `cyclic_p` < 0.05 |"
    yield "| --- |" + " ---: |" * 5
    for name, (league, count) in CYCLES.items():
        results = []
        for _ in range(count):
            odds, schedule, draws = league(rng)
            table = play(rng, odds, schedule, draws)
            seen = nash.agent_vs_agent(
                table, kind="matches", missing="draw"
            ).decompose()
            true = nash.agent_vs_agent(odds, kind="payoff").decompose().cyclic_share
            shares = true, seen.cyclic_share, seen.corrected_cyclic_share
            results.append([*shares, seen.cyclic_p < 0.05])
        *shares, alarms = np.mean(results, axis=0)
        shown = " | ".join(f"{share:.2f}" for share in shares)
        yield f"| {name} | {count} | {shown} | {alarms:.1%} |"
    yield (
        "\nThe shares are means of the cyclic share over simulated leagues. In an Elo "
        "league, a `cyclic_p` below 0.05 is a false alarm, which should come at most "
        "5% of the time."
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder, rng = parser.parse_args().folder, np.random.default_rng(2027)
    lines = ["# Sparse and noisy leagues\n", *prediction(folder, rng), *cycles(rng)]
    sys.argv[1] = "FOLDER"
    publish(__file__, "\n".join(lines))


if __name__ == "__main__":
    # These leagues have shutouts and pairs that never met, on purpose.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
