"""Measures how well the league model predicts games, its time, and the cycle test.

--data takes a folder with four data sets of the R package BradleyTerry2, as CSV files
with a row for each game and the columns player, opponent and points (1, 0.5 or 0):

    icehockey.csv     visitor, opponent and result of `icehockey`
    football.csv      home, away and (result + 1) / 2 of `football`
    CEMS.csv          school1, school2 and win1.adj of `CEMS$preferences`, without NA
    flatlizards.csv   winner, loser and 1 of `flatlizards$contests`
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from benchmarks.common import harness, tables
from ribs_eval import nash
from ribs_eval.cli import main

from ._simulated_leagues import (
    career_schedule,
    even_schedule,
    play,
    regional_schedule,
    true_odds,
)

LARGE_AGENTS, LARGE_GAMES = 2241, 7174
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


def careers(rng, agents=300, games=960):
    odds = true_odds(rng, agents, skill=0.8, own=0.2)
    return odds, career_schedule(rng, odds, games), 0.0


# How to make a league, and how many to make.
SIMULATED = {
    "10 agents, 10 games a pair, Elo": (even(10, 10), 40),
    "40 agents, 20% of pairs, 3 games, Elo": (even(40, 3, 0.2), 20),
    "40 agents far apart, 30% of pairs, 1 game, Elo": (even(40, 1, 0.3, skill=3), 20),
    "30 agents, each meets its 6 nearest, Elo": (neighbours, 20),
    "200 agents in regions, draws, nearly Elo": (regional(200, skill=1.3, own=0.2), 5),
    "300 agents, 960 games, most with few, nearly Elo": (careers, 5),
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


PLAN = [
    *harness.cases(part=["real"], league=REAL, seed=[100]),
    *harness.cases(part=["simulated"], league=SIMULATED, seed=[100]),
    *harness.cases(part=["cycles"], league=CYCLES, seed=[100]),
    *harness.cases(part=["large"], league=["careers"], seed=range(100, 103)),
]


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


def real(folder, league, rng):
    if folder is None:
        sys.exit("The real leagues need --data; see --help.")
    games = pd.read_csv(folder / f"{league}.csv")
    points = games.pop("points")
    games = games.assign(wins=points == 1, losses=points == 0, draws=points == 0.5)
    games = games.astype({"wins": int, "losses": int, "draws": int})
    folds = rng.permutation(len(games)) % 10
    agents = len({*games["player"], *games["opponent"]})
    return {
        "name": f"{REAL[league]}: {agents} agents, {len(games):,} games",
        "losses": [losses(games[folds != k], games[folds == k]) for k in range(10)],
    }


def simulated(league, rng):
    (make, count), results = SIMULATED[league], []
    for _ in range(count):
        odds, schedule, draws = make(rng)
        test = play(rng, odds, even_schedule(rng, len(odds), 100), draws)
        results.append(losses(play(rng, odds, schedule, draws), test).round(6))
    return {"name": league, "losses": results}


def cycles(league, rng):
    (make, count), results = CYCLES[league], []
    for _ in range(count):
        odds, schedule, draws = make(rng)
        table = play(rng, odds, schedule, draws)
        seen = nash.agent_vs_agent(table, kind="matches", missing="draw").decompose()
        true = nash.agent_vs_agent(odds, kind="payoff").decompose().cyclic_share
        results.append(
            [true, seen.cyclic_share, seen.corrected_cyclic_share, seen.cyclic_p]
        )
    return {"shares_and_p": np.round(results, 4)}


def large(league, rng):
    odds, schedule, _ = careers(rng, LARGE_AGENTS, LARGE_GAMES)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matches.csv")
        play(rng, odds, schedule).to_csv(path, index=False)
        arguments = ["rank", str(path), "--kind", "matches", "--missing", "model"]
        start = time.process_time()
        result = CliRunner().invoke(main, arguments)
        ranked = time.process_time()
    if result.exit_code:
        raise RuntimeError(result.stderr)
    np.linalg.inv(odds + np.eye(len(odds)))
    games = (schedule + schedule.T).sum(axis=1)
    return {
        "seconds": ranked - start,
        "inverse_seconds": time.process_time() - ranked,
        "median_games": np.median(games),
        "most_games": games.max(),
    }


def measure(folder, part, league, seed):
    parts = {
        "real": partial(real, folder),
        "simulated": simulated,
        "cycles": cycles,
        "large": large,
    }
    # These leagues have shutouts and pairs that never met, on purpose.
    with warnings.catch_warnings(action="ignore"):
        return parts[part](league, np.random.default_rng(seed))


def prediction_line(row):
    model, draw, *elos = np.transpose(row["losses"])
    gain = elos[0] - model
    return {
        "League": row["name"],
        "Model": f"{model.mean():.4f}",
        "Elo": f"{elos[0].mean():.4f}",
        "Gain": f"{gain.mean():+.4f} ± {gain.std(ddof=1) / np.sqrt(len(gain)):.4f}",
        "Elo, best prior": f"{np.mean(elos, axis=1).min():.4f}",
        '`missing="draw"`': f"{draw.mean():.4f}",
    }


def cycles_line(row):
    true, share, corrected, p = np.transpose(row["shares_and_p"])
    return {
        "League": row["league"],
        "Leagues": str(len(p)),
        "True share": f"{true.mean():.2f}",
        "Share": f"{share.mean():.2f}",
        "Corrected": f"{corrected.mean():.2f}",
        "`cyclic_p` < 0.05": f"{(p < 0.05).mean():.1%}",
    }


def large_line(row):
    return {
        "Seed": str(row["seed"]),
        "Median games a player": f"{row['median_games']:g}",
        "Most": f"{row['most_games']:g}",
        "CPU seconds": f"{row['seconds']:.1f}",
        "Over one matrix inverse": f"{row['seconds'] / row['inverse_seconds']:.0f}×",
    }


def page(rows):
    def table(line, *parts):
        chosen = rows[rows["part"].isin(parts)].to_dict("records")
        return tables.markdown(list(map(line, chosen)))

    return f"""
# Sparse and noisy leagues

## Held-out games

{table(prediction_line, "real", "simulated")}

The figures are mean log losses; lower is better, and a coin scores 0.6931. Model is
`missing="model"`, and Elo is `elo(prior=1)`. Gain is the loss of Elo less that of the
model, with its standard error. The best prior is whichever of 0.1, 1, 4 and 16 did best
on the held-out games themselves, which no user could know.

The first four rows are real, with 10-fold cross-validation over games. They come from
the R package [BradleyTerry2](https://github.com/hturner/BradleyTerry2) 1.1-2, by
Heather Turner and David Firth; the script's `--help` says how to lay them out. The
others are 5 to 40 simulated leagues each, whose held-out games are 100 for every pair,
met or not. Their names end with the form of the true log-odds.

## Cycles or chance

{table(cycles_line, "cycles")}

The shares are means of the cyclic share over simulated leagues. In an Elo league, a
`cyclic_p` below 0.05 is a false alarm, which should come at most 5% of the time.

## A large league

{table(large_line, "large")}

The time is that of `ribs-eval rank --missing model` on one thread, for {LARGE_GAMES:,}
simulated games among {LARGE_AGENTS:,} players: the ratings, Elo, mElo and the test for
cycles. The last column divides it by that of `numpy.linalg.inv` on a matrix of the
league's size, in the same run.
"""


if __name__ == "__main__":
    parser = harness.parser()
    parser.add_argument("--data", type=Path, help="the folder of the real leagues")
    options = parser.parse_args()
    harness.run(__file__, PLAN, partial(measure, options.data), page, options=options)
