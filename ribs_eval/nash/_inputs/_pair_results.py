"""The results of a league, and how much noise is in each pair's.

Matrices are (n, n), of the row against the column. Payoffs are antisymmetric, and are
log-odds of winning unless the table held payoffs. Expected payoffs, and what follows
from them, have an entry for each pair of the ``graph`` of those that met.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ribs_eval._messages import option
from ribs_eval._stored import Stored
from ribs_eval.nash._game import Floats

from ._cells import Cells, as_records
from ._graph import Graph
from ._pairs import antisymmetric, balanced, read_matches, read_payoffs, read_win_rates

_DEFAULT_CLIP = 0.001


@dataclass(frozen=True, eq=False)
class Matches(Stored):
    """Counts of games, with the limit that the user set on win rates."""

    wins: Floats
    draws: Floats
    clip: float | None

    # Whether the noise is that of a win rate, which is least near 0 and 1.
    binomial: ClassVar[bool] = True
    # The degrees of freedom with which the size of the noise is known.
    freedom: ClassVar[float] = np.inf

    @cached_property
    def games(self) -> Floats:
        """The number of games of each pair."""
        return self.wins + self.wins.T + self.draws

    @cached_property
    def graph(self) -> Graph:
        """The pairs that met."""
        return Graph.of(self.games)

    @cached_property
    def pair_rates(self) -> Floats:
        """The win rate of each pair that met."""
        return self.graph.take(self.rates())

    def rates(self) -> Floats:
        """Returns the win rates, with a draw as half; NaN for pairs that never met."""
        with np.errstate(invalid="ignore"):
            return (self.wins + self.draws / 2) / self.games

    def payoffs(self) -> Floats:
        """Returns the observed payoffs, NaN for pairs that never met."""
        graph, points = self.graph, self.wins + self.draws / 2
        payoffs = self._odds(graph.take(points), graph.take(points.T))
        return graph.matrix(payoffs, sign=-1, fill=np.nan)

    def linearised(self, expected: Floats) -> tuple[Floats, Floats]:
        """Returns results as payoffs near those expected, and their variances."""
        return _linearised_rates(self.pair_rates, self.trials(expected), expected)

    def trials(self, expected: Floats) -> Floats:
        """Returns how many games without draws would give a win rate as precise."""
        return self.graph.take(self.games) / (1 - self._even_draws(expit(expected)))

    def simulate(self, expected: Floats, rng: np.random.Generator) -> Floats:
        """Returns the observed payoffs if the same pairs played as often again."""
        p, games = expit(expected), self.graph.take(self.games)
        drawn = np.minimum(
            4 * p * (1 - p) * self._even_draws(p), 2 * np.minimum(p, 1 - p)
        )
        chances = np.column_stack([p - drawn / 2, 1 - p - drawn / 2, drawn])
        wins, losses, draws = rng.multinomial(np.ceil(games).astype(int), chances).T
        return self._odds(wins + draws / 2, losses + draws / 2)

    def _odds(self, won: Floats, lost: Floats) -> Floats:
        """Returns log-odds. Without a limit, a shutout gets one drawn game."""
        added = ((won == 0) | (lost == 0)) / 2 if self.clip is None else 0.0
        return _log_odds(won + added, lost + added, self.clip)

    def _even_draws(self, rates: Floats) -> float:
        """Estimates how often equal agents draw, which takes that share of the noise.

        At a win rate of p, draws are taken to be ``4 * p * (1 - p)`` times as common.
        """
        closeness = 4 * rates * (1 - rates) @ self.graph.take(self.games)
        return min(float(self.graph.take(self.draws).sum() / (closeness + 1)), 0.99)


@dataclass(frozen=True, eq=False)
class PairRuns(Stored):
    """Runs of win rates, with the options that they were read by, or of payoffs."""

    cells: Cells
    unbalanced: str | None = None
    clip: float | None = None

    @property
    def binomial(self) -> bool:
        """Whether the noise is that of a win rate, which is least near 0 and 1."""
        return self.unbalanced is not None and self._noise[1] > 0

    @property
    def freedom(self) -> float:
        """The degrees of freedom with which the size of the noise is known."""
        return self._noise[2]

    @cached_property
    def graph(self) -> Graph:
        """The pairs that met."""
        return Graph.of(self._noise[0])

    @cached_property
    def pair_rates(self) -> Floats:
        """The win rate of each pair that met."""
        return self.graph.take(self.rates())

    def rates(self) -> Floats:
        """Returns the win rates, NaN for pairs that never met."""
        return balanced(self.cells.means(), str(self.unbalanced))

    def payoffs(self, means: Floats | None = None) -> Floats:
        """Returns the payoffs for the cells' means, NaN for pairs that never met."""
        means = self.cells.means() if means is None else means
        if self.unbalanced is None:
            return antisymmetric(means)
        rates = balanced(means, self.unbalanced)
        return _log_odds(rates, rates.T, self.clip)

    def linearised(self, expected: Floats) -> tuple[Floats, Floats]:
        """As for `Matches`. Without repeated runs, results count as exact."""
        if self.binomial:
            return _linearised_rates(self.pair_rates, self.trials(expected), expected)
        runs, dispersion, _ = self._noise
        return self.graph.take(self.payoffs()), dispersion / self.graph.take(runs)

    def trials(self, expected: Floats) -> Floats:
        """As for `Matches`, if the noise is binomial."""
        runs, dispersion, _ = self._noise
        return self.graph.take(runs) / dispersion

    def simulate(self, expected: Floats, rng: np.random.Generator) -> Floats:
        """Returns the observed payoffs if the same pairs had as many runs again."""
        if not self.binomial:
            return rng.normal(expected, np.sqrt(self.linearised(expected)[1]))
        trials = np.clip(self.trials(expected), 1, 1e15).round().astype(int)
        rates = rng.binomial(trials, expit(expected)) / trials
        return _log_odds(rates, 1 - rates, self.clip)

    def independent(self) -> Cells:
        """Returns the sorted runs, less the cells that only mirror their reverse.

        Those are the same games, and counting them twice would understate the noise.
        """
        cells = self.cells.sorted()
        return cells.where(~_mirrored(cells)[cells.i, cells.j])

    @cached_property
    def _noise(self) -> tuple[Floats, float, float]:
        """Each pair's runs, a run's variance, and its degrees of freedom.

        The variance of a win rate p is given as a multiple of ``p * (1 - p)``.
        """
        cells = self.independent()
        counts = cells.totals()
        total, both = counts + counts.T, counts * counts.T
        # The two orders of a pair weigh the same, however many runs each has.
        runs = np.where(both > 0, 4 * both / np.maximum(total, 1), total)
        means, variances = (x[counts > 1] for x in (cells.means(), cells.variances()))
        counts = counts[counts > 1]
        if len(counts) == 0:
            return runs, 0.0, 0.0
        unit = np.ones(len(counts))
        if self.unbalanced is not None:
            unit = means * (1 - means) + variances / counts
        # Where every run is a win or every run a loss, each may be a single game.
        scale = unit @ (counts - 1)
        dispersion = variances @ (counts - 1) / scale if scale > 0 else 1.0
        return runs, float(dispersion), float((counts - 1).sum())


PairResults: TypeAlias = Matches | PairRuns


def read_results(
    table: Any,
    kind: str,
    clip: float | None,
    unbalanced: str,
    repeated: str,
    remarks: list[str],
) -> tuple[Cells, PairResults]:
    """Returns the agents, and their results in a table of any kind."""
    if kind == "matches":
        cells, wins, draws = read_matches(table, remarks)
        return cells, Matches(wins, draws, clip)
    if as_records(table, "wins", "losses") is not None:
        raise ValueError(
            f"The table has wins and losses. Use {option('kind', 'matches')}."
        )
    if kind == "payoff":
        cells = read_payoffs(table, repeated, remarks)
        return cells, PairRuns(cells)
    cells = read_win_rates(table, unbalanced, repeated)
    if clip is None:
        rates = balanced(cells.means(), unbalanced)
        clip = float(rates[rates > 0].min(initial=_DEFAULT_CLIP))
    return cells, PairRuns(cells, unbalanced, clip)


def clipped(odds: Floats, clip: float | None) -> Floats:
    """Limits log-odds to those of the win rates ``clip`` and ``1 - clip``."""
    if clip is None:
        return odds
    limit = np.log1p(-clip) - np.log(clip)
    return np.clip(odds, -limit, limit)


def _log_odds(won: Floats, lost: Floats, clip: float | None) -> Floats:
    """Returns log-odds that change exactly their sign if the sides are swapped."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return clipped(np.log(won) - np.log(lost), clip)


def _linearised_rates(
    rates: Floats, trials: Floats, expected: Floats
) -> tuple[Floats, Floats]:
    """Returns the working response of a logistic regression, and its variance."""
    limited = np.clip(expected, -30, 30)
    win, loss = expit(limited), expit(-limited)
    surprise, slopes = rates * loss - (1 - rates) * win, win * loss
    return expected + surprise / slopes, 1 / (trials * slopes)


def _mirrored(cells: Cells) -> NDArray[np.bool_]:
    """Marks cells below the diagonal whose sorted runs mirror their reverse's."""
    n, counts = len(cells.rows), cells.totals().astype(int)
    starts = (counts.cumsum() - counts.ravel()).reshape(n, n)
    alike = np.tril(counts == counts.T)
    own = np.flatnonzero(alike[cells.i, cells.j])
    i, j = cells.i[own], cells.j[own]
    reverse = cells.values[starts[j, i] + counts[j, i] - 1 - (own - starts[i, j])]
    mirrored = np.zeros((n, n), dtype=bool)
    for total in (0, 1):  # Payoffs and win rates.
        differs = ~np.isclose(cells.values[own], total - reverse, 1e-9, 0)
        same = alike.copy()
        same[i[differs], j[differs]] = False
        mirrored |= same
    return mirrored
