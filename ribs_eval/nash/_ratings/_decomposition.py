"""Splits a league's payoffs into a transitive and a cyclic part."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.special import chdtrc, expit, fdtrc

from ribs_eval._stored import Stored
from ribs_eval.nash._feedback import progress
from ribs_eval.nash._game import Floats
from ribs_eval.nash._inputs._graph import Graph
from ribs_eval.nash._inputs._pair_results import PairResults

from ._league_model import LeagueModel, fit_league

# Leagues are simulated until about this many pairs have been, as their sums of squares
# vary less the more pairs they have.
_SIMULATED_PAIRS = 20_000
_MOST_SIMULATIONS = 200
# A skill of 10 log-odds costs as much as one standard error. Only that of an agent
# that never lost or never won is changed by it, from infinite.
_SKILL_PRECISION = 0.01
# Log-odds known to 0.5 count half in the test. A rare upset in a lopsided pair would
# otherwise pass for a cycle.
_HALF_WEIGHT = 4.0
# Above this p-value the corrected share is 0. Where noise is nearly all there is, the
# correction divides one accident by another.
_NO_EVIDENCE = 0.1


@dataclass(frozen=True, eq=False)
class Decomposition(Stored):
    """The observed payoffs as the sum of two orthogonal parts.

    Both parts are 0 for a pair that never met.

    Attributes:
        transitive: (n, n) differences ``r[i] - r[j]`` that fit the payoffs best. If all
            pairs met, r is the agents' mean payoff. One rating for each agent, such as
            Elo, can express this part.
        cyclic: (n, n) remainder, whose rows sum to 0.
        transitive_share: The transitive part's share of the sum of squared payoffs.
        cyclic_share: The cyclic part's share. The two sum to 1, except that both are 0
            if all payoffs are. Noise is mostly cyclic, and so raises this share.
        corrected_cyclic_share: The cyclic share without what noise alone would give.
            It is 0 if ``cyclic_p`` is above 0.1.
        cyclic_p: The chance of results that are this far from transitive, if the true
            payoffs are transitive. This and the corrected share are NaN if the table
            has neither counts of games nor repeated runs to show its noise.
    """

    transitive: pd.DataFrame
    cyclic: pd.DataFrame
    transitive_share: float
    cyclic_share: float
    corrected_cyclic_share: float
    cyclic_p: float


def decompose(
    results: PairResults, names: pd.Index, model: LeagueModel | None
) -> Decomposition:
    """Returns the two parts of the results, and compares the cyclic one with chance."""
    graph = results.graph
    root = cho_factor(_anchored_laplacian(graph, np.ones(len(graph))).T)

    def cyclic_part(payoffs: Floats) -> Floats:
        skills = cho_solve(root, graph.totals(payoffs, -payoffs), check_finite=False)
        return payoffs - graph.differences(skills)

    observed = graph.take(results.payoffs())
    cyclic = cyclic_part(observed)
    total = np.linalg.norm(observed) or 1.0
    share = float(np.linalg.norm(cyclic) / total) ** 2
    if results.freedom == 0:
        corrected = p = np.nan
    elif share < 1e-20:
        corrected, p = 0.0, 1.0
    elif not results.linearised(observed)[1].any():  # Runs that all agree.
        corrected, p = share, 0.0
    elif (p := _lack_of_fit(results)) > _NO_EVIDENCE:
        corrected = 0.0
    else:
        if model is None or len(model.terms) > 1:
            model = fit_league(results, cycles=0)
        rng = np.random.default_rng(0)
        count = min(_SIMULATED_PAIRS // len(graph) + 1, _MOST_SIMULATIONS)
        leagues = next(model.plausible_terms(graph, count, rng))
        noise = [cyclic_part(results.simulate(league, rng)) for league in leagues]
        chance = float(np.linalg.norm(noise) / total) ** 2 / count
        corrected = (share - chance) / (1 - chance) if share > chance else 0.0
    labels = names, names.rename("opponent")
    return Decomposition(
        pd.DataFrame(graph.matrix(observed - cyclic, sign=-1), *labels),
        pd.DataFrame(graph.matrix(cyclic, sign=-1), *labels),
        float(np.linalg.norm(observed - cyclic) / total) ** 2,
        share,
        corrected,
        p,
    )


def _anchored_laplacian(graph: Graph, weights: Floats) -> Floats:
    """Holds one agent of each linked group at 0, which changes no pair's difference."""
    laplacian = graph.laplacian(weights)
    anchors = np.unique(graph.groups(), return_index=True)[1]
    laplacian[anchors, anchors] += weights.max(initial=0.0) or 1.0
    return laplacian


def _lack_of_fit(results: PairResults) -> float:
    """Returns the p-value of the misfit of the likeliest transitive payoffs.

    The statistic is a weighted sum of squared standardised residuals. It is compared
    with the multiple of an F distribution that has its mean and variance. For payoffs,
    that is the usual F test of a linear model against repeated runs.
    """
    graph = results.graph
    skills = np.zeros(graph.n)
    for _ in progress(range(100), "Testing for cycles", np.inf):
        targets, variances = results.linearised(graph.differences(skills))
        weights = 1 / variances
        if results.binomial:
            precision = graph.laplacian(weights)
            precision[np.diag_indices(graph.n)] += _SKILL_PRECISION
        else:
            precision = _anchored_laplacian(graph, weights)
        pull = graph.totals(weights * targets, -weights * targets)
        root = cho_factor(precision.T, overwrite_a=True, check_finite=False)
        step = cho_solve(root, pull, check_finite=False) - skills
        if not results.binomial or np.ptp(step) < 1e-6:
            skills += step
            break
        skills += step / max(1.0, np.ptp(step) / 2)

    expected, inverse = graph.differences(skills), cho_solve(root, np.eye(graph.n))
    counted = weights / (weights + _HALF_WEIGHT * results.binomial)
    own = inverse.diagonal()
    leverages = weights * (own[graph.i] + own[graph.j] - 2 * graph.take(inverse))
    misfit = counted * weights @ (targets - expected) ** 2
    mean = counted @ (1 - leverages)
    if results.binomial:  # With few games, the fit also understates the variances.
        mean += counted * leverages * expit(expected) * expit(-expected) @ variances
    fitted = inverse @ graph.laplacian(counted * weights)
    half_variance = counted**2 @ (1 - 2 * leverages) + (fitted * fitted.T).sum()
    freedom = mean**2 / half_variance
    if np.isinf(results.freedom):
        return float(chdtrc(freedom, freedom * misfit / mean))
    return float(fdtrc(freedom, results.freedom, misfit / mean))
