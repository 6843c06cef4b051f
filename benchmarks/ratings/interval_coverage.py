"""Measures how often the ratings' 95% intervals hold the truth, and their width."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from benchmarks.common import harness, tables
from ribs_eval import nash

from ._simulated_leagues import even_schedule, play, true_odds

RESAMPLES = 200
REPEATS, PERCENTILE_REPEATS = 50, 10


@dataclass
class Table:
    """True scores are an agent's skill plus a cell's own part; a run's noise is 1."""

    agents: int
    tasks: int
    runs: int
    skill: float
    own: float
    scaling: str = "minmax"
    noise: str = "normal"

    def draw_truth(self, rng):
        self.means = self.skill * rng.normal(size=(self.agents, 1))
        self.means = self.means + self.own * rng.normal(size=(self.agents, self.tasks))
        self.spread = np.ones_like(self.means)
        if self.noise == "uneven":
            self.spread = rng.lognormal(0, 0.7, self.tasks) * rng.lognormal(
                0, 0.4, self.means.shape
            )
        if self.noise == "success":
            self.means = expit(self.means)
        return nash.agent_vs_task(self.means, scaling=self.scaling).ratings

    def observe(self, rng):
        """Returns the ratings of new runs, and a function that resamples their game."""
        shape = (*self.means.shape, self.runs)
        if self.noise == "success":
            runs = 1.0 * (rng.random(shape) < self.means[..., None])
        elif self.noise == "uneven":
            errors = 2 - rng.gamma(4, 0.5, shape)
            runs = self.means[..., None] + self.spread[..., None] * errors
        else:
            runs = self.means[..., None] + rng.normal(size=shape)

        def resample():
            picks = rng.integers(self.runs, size=shape)
            game = np.take_along_axis(runs, picks, axis=2).mean(axis=2)
            if self.scaling == "minmax":
                game = game[:, np.ptp(game, axis=0) > 0]
                game = (game - game.min(axis=0)) / np.ptp(game, axis=0)
            return game

        return nash.agent_vs_task(runs, scaling=self.scaling), resample


@dataclass
class League:
    """True log-odds are as in `true_odds`."""

    agents: int
    games: int
    skill: float
    own: float = 0.0
    met: float = 1.0
    missing: str = "error"

    def draw_truth(self, rng):
        self.odds = true_odds(rng, self.agents, skill=self.skill, own=self.own)
        self.schedule = even_schedule(rng, self.agents, self.games, self.met)
        # Everyone also meets the next agent, so that the league is connected.
        self.schedule |= self.games * np.eye(self.agents, k=1, dtype=int)
        return nash.agent_vs_agent(self.odds, kind="payoff").ratings

    def observe(self, rng):
        table = play(rng, self.odds, self.schedule)

        def resample():
            wins = np.zeros_like(self.odds)
            won = rng.binomial(self.games, table["wins"] / self.games)
            pairs = table["player"], table["opponent"]
            wins[pairs], wins.T[pairs] = won, self.games - won
            wins += ((wins == 0) != (wins.T == 0)) / 2
            logs = np.log(np.where(wins > 0, wins, 1))
            return logs - logs.T

        found = nash.agent_vs_agent(table, kind="matches", missing=self.missing)
        return found, resample if self.met == 1 else None


CASES = {
    "5 × 12, 10 runs, close agents": Table(5, 12, 10, 0.15, 0.15),
    "5 × 12, 10 runs, less close": Table(5, 12, 10, 0.3, 0.5),
    "5 × 12, 10 runs, far apart": Table(5, 12, 10, 1, 1.5),
    "5 × 12, 10 runs, close, not scaled": Table(5, 12, 10, 0.1, 0.1, "none"),
    "5 × 12, 3 runs, skewed and uneven noise": Table(5, 12, 3, 1, 1, noise="uneven"),
    "8 × 40, 5 runs": Table(8, 40, 5, 0.3, 0.45),
    "10 × 4, 20 successes or failures": Table(10, 4, 20, 0.7, 0.7, "none", "success"),
    "league of 6, 10 games a pair, close": League(6, 10, 0.2),
    "league of 10, 10 games a pair, Elo": League(10, 10, 1),
    "league of 8, 40 games a pair, cyclic": League(8, 40, 0.25, 0.5),
    'league of 15, 40% of pairs, 10 games, `missing="model"`': League(
        15, 10, 0.8, 0.3, 0.4, "model"
    ),
}


PLAN = harness.cases(table=CASES, seed=range(100, 102))


def measure(table, seed):
    """Returns each agent's coverage and mean width, by our and by plain intervals."""
    case, rng = CASES[table], np.random.default_rng(seed)
    # Simulated tables often have a shutout, or a task that all agents solve.
    with warnings.catch_warnings(action="ignore"):
        truth = case.draw_truth(rng).to_numpy()
        observations = [case.observe(rng) for _ in range(REPEATS)]
    ends = {"ours": [], "percentile": []}
    for repeat, (found, resample) in enumerate(observations):
        ours = found.bootstrap(RESAMPLES, seed=repeat).sort_index()
        ends["ours"].append(ours[["low", "high"]].to_numpy().T)
        if resample is not None and repeat < PERCENTILE_REPEATS:
            games = (resample() for _ in range(RESAMPLES))
            ratings = [game @ nash.maxent_nash(game).col for game in games]
            ends["percentile"].append(np.quantile(ratings, [0.025, 0.975], axis=0))
    return {method: _judged(found, truth) for method, found in ends.items()}


def _judged(ends, truth):
    if not ends:
        return None
    low, high = np.swapaxes(ends, 0, 1)
    covered = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
    return np.round([covered.mean(axis=0), (high - low).mean(axis=0)], 4)


def _cells(results, headers):
    """Words one method's (tables, 2, agents) coverages and widths."""
    if results[0] is None:
        return dict.fromkeys(headers, "")
    coverage, width = np.swapaxes(results, 0, 1)
    cells = f"{coverage.mean():.1%}", f"{coverage.min():.0%}", f"{width.mean():.2f}"
    return dict(zip(headers, cells, strict=True))


def page(rows):
    lines = [
        {"Agents × tasks, or league": table}
        | _cells(run["ours"].tolist(), ["Coverage", "Worst agent", "Width"])
        | _cells(run["percentile"].tolist(), ["Percentile: coverage", "worst", "width"])
        for table, run in rows.groupby("table", sort=False)
    ]
    return f"""
# Coverage of the ratings' intervals

{tables.markdown(lines)}

Each row has {rows["seed"].nunique()} true tables. Each is observed {REPEATS} times with
new noise, and each time `bootstrap({RESAMPLES})` gives a 95% interval for every agent.
Coverage is how often the interval holds that agent's true rating. Worst agent is the
lowest coverage of any one agent in any of the row's tables; near 95%, each agent's
coverage has a standard error of {np.sqrt(0.95 * 0.05 / REPEATS):.1%}. Width is the mean
of `high - low`: min-max scaled ratings lie between 0 and 1, and a league's are
log-odds. The last three columns are for the plain percentile bootstrap, which redraws
runs or games with replacement, on the first {PERCENTILE_REPEATS} of the same
observations. The intervals were tuned on other tables than these.
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
