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

from benchmarks.common.publish import publish
from ribs_eval.analysis import format_table, read_table
from ribs_eval.cli import main

GAMES, PLAYERS, REPEATS = 1_000_000, 50, 3
WAYS = ["read_table", "rank, no intervals", "rank"]


def tables(games):
    """Yields the same games in each layout."""
    rng = np.random.default_rng(0)
    names = np.array([f"player-{k}" for k in range(PLAYERS)], dtype=object)
    skills = rng.normal(0, 0.3, PLAYERS)
    first = rng.integers(PLAYERS, size=games)
    second = (first + rng.integers(1, PLAYERS, size=games)) % PLAYERS
    own, other = rng.poisson(1.4 * np.exp([skills[first], skills[second]]))
    a, b, outcome = names[first], names[second], np.sign(own - other)
    yield (
        "Arena: a side as the winner",
        {
            "question": np.arange(games),
            "model_a": a,
            "model_b": b,
            "winner": np.array(["tie", "model_a", "model_b"])[outcome],
            "turn": rng.integers(1, 4, games),
        },
    )
    days = pd.date_range("1950", "2024").strftime("%Y-%m-%d").to_numpy()
    yield (
        "Football: two scores",
        {
            "date": np.sort(rng.choice(days, games)),
            "home_team": a,
            "away_team": b,
            "home_score": own,
            "away_score": other,
            "neutral": rng.random(games) < 0.2,
        },
    )
    result = np.array(["½-½", "1-0", "0-1"])[outcome]
    yield "Chess: 1-0, ½-½", {"White": a, "Black": b, "Result": result}
    won = outcome + rng.uniform(-0.5, 0.5, games) > 0
    yield (
        "Winner and loser",
        {"winner": np.where(won, a, b), "loser": np.where(won, b, a)},
    )


def rank(path, options=()):
    arguments = ["rank", str(path), "--kind", "games", *options]
    result = CliRunner().invoke(main, arguments)
    if result.exit_code:
        raise RuntimeError(result.stderr)


def seconds(path):
    """Returns the best time of each way to read a file; the ways take turns."""
    ways = [pd.read_csv, partial(read_table, kind="games")]
    ways += [partial(rank, options=["--resamples", "0"]), rank]
    times = np.empty((REPEATS, len(ways)))
    for repeat, way in np.ndindex(times.shape):
        start = time.perf_counter()
        ways[way](path)
        times[repeat, way] = time.perf_counter() - start
    return times.min(axis=0)


def measure():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.csv")
        for layout, columns in tables(GAMES):
            pd.DataFrame(columns).to_csv(path, index=False)
            peer, *ours = seconds(path)
            row = {"Layout": layout, "read_csv": f"{peer:.2f} s"}
            for way, time_taken in zip(WAYS, ours, strict=True):
                row[way] = f"{time_taken:.2f} s ({time_taken / peer:.1f}×)"
            rows.append(row)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        table = measure()
    publish(
        __file__,
        f"""# Reading games

{GAMES:,} simulated games among {PLAYERS} players, in four layouts. Each time is the
best of {REPEATS}, and leaves out Python's start and imports. In brackets is its ratio
to `read_csv`.

- `read_csv` is pandas {pd.__version__} with no options.
- `read_table` also checks the games and adds them up by pair.
- `rank, no intervals` is the whole of `ribs-eval rank --kind games --resamples 0`:
  reading, the Nash averages, Elo, mElo and the test for cycles.
- `rank` adds the intervals from 1,000 resamples, which is the default for up to 50
  players. Their time depends on the number of players, not of games.

{format_table(table, "markdown")}""",
    )
