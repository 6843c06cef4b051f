"""Draws leagues that could be the true one.

Each way to draw yields batches of payoffs, of shape (leagues, pairs).
"""

from collections.abc import Iterator

import numpy as np

from ribs_eval._messages import option
from ribs_eval.nash._game import Floats
from ribs_eval.nash._inputs._graph import Graph
from ribs_eval.nash._inputs._pair_results import Matches, PairResults, PairRuns, clipped
from ribs_eval.nash._ratings._averaging import nash_averages
from ribs_eval.nash._ratings._league_model import LeagueModel
from ribs_eval.nash._solver._batch import solve_alike

from ._bounds import Rated
from ._noise import CellNoise, draw_effects

_ENTRIES_AT_ONCE = 2_000_000


def why_no_league_draws(results: PairResults, *, modelled: bool) -> str | None:
    """Says why a league cannot be resampled, if it cannot."""
    if isinstance(results, Matches):
        games = results.graph.take(results.games)
        if not np.allclose(games, games.round()):
            return "Resampling needs whole numbers of games. Give counts."
        if not modelled and games.max(initial=0) < 2:
            return (
                "No pair has more than one game, so there is nothing to resample. Use "
                f"{option('missing', 'model')}, which pools the pairs."
            )
    elif results.freedom == 0:
        return (
            "Every cell has one run, so there is nothing to resample. Give match "
            "records, or records with a seed column."
        )
    return None


def league_draws(
    results: PairResults,
    model: LeagueModel,
    count: int,
    rng: np.random.Generator,
    *,
    modelled: bool,
) -> list[Iterator[Rated]]:
    """Rates leagues drawn around the observed one, and leagues that are pooled.

    Pairs that never met have nothing to be drawn around. So for ratings that rest on a
    model, the other kind is pooled too, but lets pairs stray twice as far from it.
    """
    graph = Graph.of(np.ones_like(model.payoffs)) if modelled else results.graph
    batch = max(min(count, _ENTRIES_AT_ONCE // graph.n**2), 1)
    pooled = _pooled(model, graph, batch, rng)
    if modelled:
        kinds = [pooled, _pooled(model, graph, batch, rng, widen=2.0)]
    elif isinstance(results, PairRuns) and not results.binomial:
        kinds = [_around_payoffs(results, batch, rng), pooled]
    else:
        kinds = [_around_rates(results, batch, rng), pooled]
    return [_rated(kind, graph, results.clip) for kind in kinds]


def _rated(kind: Iterator[Floats], graph: Graph, clip: float | None) -> Iterator[Rated]:
    for payoffs in kind:
        games = graph.matrix(clipped(payoffs, clip), sign=-1)
        mixes = solve_alike(games, lambda game: nash_averages(game).row)
        ratings = np.where(mixes > 0, 0.0, (games @ mixes[:, :, None])[:, :, 0])
        yield from map(Rated, ratings, mixes, mixes)


def _around_payoffs(
    results: PairRuns, batch: int, rng: np.random.Generator
) -> Iterator[Floats]:
    cells = results.independent()
    means, noise = cells.means(), CellNoise(cells)
    while True:
        tables = (results.payoffs(means + noise.draw(rng)) for _ in range(batch))
        yield np.array([results.graph.take(table) for table in tables])


def _around_rates(
    results: PairResults, batch: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Draws each win rate from its posterior under a uniform prior."""
    rates = results.pair_rates
    trials = results.trials(results.graph.take(results.payoffs()))
    while True:
        # The size of the noise is itself an estimate, unless games were counted.
        sureness = np.ones((batch, 1))
        if np.isfinite(freedom := results.freedom):
            sureness = rng.chisquare(freedom, (batch, 1)) / freedom
        won = rng.standard_gamma(1 + sureness * (trials * rates))
        lost = rng.standard_gamma(1 + sureness * (trials * (1 - rates)))
        yield np.log(won / lost)


def _pooled(
    model: LeagueModel,
    graph: Graph,
    batch: int,
    rng: np.random.Generator,
    widen: float = 1.0,
) -> Iterator[Floats]:
    """Draws the model's skills and cycles, and then each pair's own part."""
    targets, variances = graph.take(model.targets), graph.take(model.variances)
    for fitted in model.plausible_terms(graph, batch, rng):
        own, _ = draw_effects(targets - fitted, variances, rng, widen)
        yield np.where(variances > 0, fitted + own, targets)
