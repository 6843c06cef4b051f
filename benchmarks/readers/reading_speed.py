"""How long a million games take to read and rank, beside ``pandas.read_csv``."""

import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from benchmarks.common import harness
from benchmarks.common.tables import markdown
from ribs_eval.analysis import read_table
from ribs_eval.cli import main

GAMES, PLAYERS, REPEATS = 1_000_000, 50, 3
LAYOUTS = {
    "arena": "Arena: a side as the winner",
    "football": "Football: two scores",
    "chess": "Chess: 1-0, ½-½",
    "tennis": "Winner and loser",
}
PLAN = harness.cases(layout=LAYOUTS, games=[GAMES], seed=range(100, 105))


def simulated(layout, games, seed):
    """Returns the columns of a league's games in one layout."""
    rng = np.random.default_rng(seed)
    names = np.array([f"player-{k}" for k in range(PLAYERS)], dtype=object)
    skills = rng.normal(0, 0.3, PLAYERS)
    first = rng.integers(PLAYERS, size=games)
    second = (first + rng.integers(1, PLAYERS, size=games)) % PLAYERS
    own, other = rng.poisson(1.4 * np.exp([skills[first], skills[second]]))
    a, b, outcome = names[first], names[second], np.sign(own - other)
    if layout == "arena":
        return {
            "question": np.arange(games),
            "model_a": a,
            "model_b": b,
            "winner": np.array(["tie", "model_a", "model_b"])[outcome],
            "turn": rng.integers(1, 4, games),
        }
    if layout == "football":
        days = pd.date_range("1950", "2024").strftime("%Y-%m-%d").to_numpy()
        return {
            "date": np.sort(rng.choice(days, games)),
            "home_team": a,
            "away_team": b,
            "home_score": own,
            "away_score": other,
            "neutral": rng.random(games) < 0.2,
        }
    if layout == "chess":
        result = np.array(["½-½", "1-0", "0-1"])[outcome]
        return {"White": a, "Black": b, "Result": result}
    won = outcome + rng.uniform(-0.5, 0.5, games) > 0
    return {"winner": np.where(won, a, b), "loser": np.where(won, b, a)}


def rank(path, options=()):
    arguments = ["rank", str(path), "--kind", "games", *options]
    result = CliRunner().invoke(main, arguments)
    if result.exit_code:
        raise RuntimeError(result.stderr)


WAYS = {
    "read_csv": pd.read_csv,
    "read_table": partial(read_table, kind="games"),
    "rank, no intervals": partial(rank, options=["--resamples", "0"]),
    "rank": rank,
}


def measure(layout, games, seed):
    """Returns the least CPU time of each way to read a file; the ways take turns."""
    times = {name: [] for name in WAYS}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder, "games.csv")
        pd.DataFrame(simulated(layout, games, seed)).to_csv(path, index=False)
        for name, way in list(WAYS.items()) * REPEATS:
            start = time.process_time()
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                way(path)
            times[name].append(time.process_time() - start)
    return {name: min(seconds) for name, seconds in times.items()}


def page(rows):
    table = []
    for layout, title in LAYOUTS.items():
        own = rows[rows["layout"] == layout]
        row = {"Layout": title, "read_csv": f"{own['read_csv'].median():.2f} s"}
        for way in list(WAYS)[1:]:
            ratios = own[way] / own["read_csv"]
            row[way] = f"{ratios.median():.1f}× ({ratios.min():.1f}–{ratios.max():.1f})"
        table.append(row)
    return f"""
# Reading games

{GAMES:,} simulated games among {PLAYERS} players, in four layouts. Each time is the
least CPU time of {REPEATS}, and leaves out Python's start and imports. The table gives
its ratio to `read_csv` on the same file: the median and the range over
{rows["seed"].nunique()} leagues.

- `read_csv` is pandas with no options.
- `read_table` also checks the games and adds them up by pair.
- `rank, no intervals` is the whole of `ribs-eval rank --kind games --resamples 0`:
  reading, the Nash averages, Elo, mElo and the test for cycles.
- `rank` adds the intervals from 1,000 resamples, which is the default for up to 50
  players. Their time depends on the players, not on the number of games.

{markdown(table)}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page, packages=["pandas", "highspy"])
