"""A model of a league, which fills the pairs that never met and shrinks the others.

A pair's payoff is a difference of skills (Elo), plus cycles (mElo), plus a part of its
own. All are Gaussian a priori, and their sizes are those that make the results
likeliest. They are fitted by variational Bayes, on results that are linearised anew in
each round, so a cycle that the results do not support shrinks to nothing.

Skills and cycles are all terms ``a[i] * b[j] - a[j] * b[i]``; for skills, b is 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from ribs_eval._stored import Stored
from ribs_eval.nash._feedback import progress
from ribs_eval.nash._game import Floats
from ribs_eval.nash._inputs._graph import Graph
from ribs_eval.nash._inputs._pair_results import PairResults

from ._cycles import strongest_cycles

_MOST_CYCLES = 3
# A round's time grows with the cube of the agents, so past this many the rounds are cut
# to take no longer. In simulations, ten came within 0.003 of the final log loss.
_LARGE = 1000
_MOST_ROUNDS, _FEWEST_ROUNDS = 100, 10
# The rest are in log-odds, or for payoffs in their root mean square.
# A round that moves no payoff by more ends the fit. Later ones change no prediction.
_CONVERGED = 1e-4
# A cycle whose payoffs all fall below this does not recover.
_NEGLIGIBLE = 1e-2
# The least prior variance. It keeps the weights of exact results finite.
_LEAST_VARIANCE = 1e-8
# The mean of an exponential prior on the variance of skills in log-odds. A league
# without upsets would otherwise drive it up without end.
_SKILL_VARIANCE = 10.0


@dataclass(frozen=True, eq=False)
class Factor(Stored):
    """The posterior of a number for each agent."""

    mean: Floats
    covariance: Floats

    @property
    def squares(self) -> Floats:
        """The expected square of each agent's number."""
        return self.mean**2 + self.covariance.diagonal()

    def products(self, graph: Graph) -> Floats:
        """Returns the expected product of each pair's numbers."""
        return self.mean[graph.i] * self.mean[graph.j] + graph.take(self.covariance)


Term: TypeAlias = tuple[Factor, Factor]


@dataclass(frozen=True, eq=False)
class LeagueModel(Stored):
    """A fitted model.

    Attributes:
        payoffs: (n, n) expected payoffs, or the log-odds of the expected win rates.
        targets: (n, n) results, as noisy measurements of the true payoffs.
        variances: (n, n) variances of those, infinite for pairs that never met.
        terms: The skills, then the cycles, in multiples of ``unit``.
        unit: 1 for log-odds with noise, and otherwise the size of a typical payoff.
    """

    payoffs: Floats
    targets: Floats
    variances: Floats
    terms: list[Term]
    unit: float

    def plausible_terms(
        self, graph: Graph, batch: int, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Draws (batch, pairs) payoffs of the skills and cycles, without end."""
        roots = [[(f.mean, _root(f.covariance)) for f in term] for term in self.terms]
        while True:
            payoffs = np.zeros((batch, len(graph)))
            for term in roots:
                a, b = (m + rng.normal(size=(batch, graph.n)) @ r.T for m, r in term)
                payoffs += _wedge(self.unit * a, b, graph)
            yield payoffs


def fit_league(results: PairResults, cycles: int = _MOST_CYCLES) -> LeagueModel:
    """Fits skills, and then one cycle after another while the results support it."""
    n, pairs = results.graph.n, len(results.graph)
    if results.freedom == 0 and pairs == n * (n - 1) // 2:
        # There is no gap to fill, and no noise to shrink.
        observed = np.nan_to_num(results.payoffs())
        return LeagueModel(observed, observed, np.zeros_like(observed), [], 1.0)
    fit = _Fit(results)
    fit.converge()
    model = fit.model()
    # Skills take one number for each agent and a cycle two; the pairs must have more.
    for _ in range(min(cycles, (pairs - n) // (2 * n))):
        fit.add_cycle()
        if not fit.converge():
            break
        model = fit.model()
    return model


class _Fit:
    """The state of a fit: each part's posterior, and the variance of its prior.

    Results, payoffs and weights have an entry for each pair that met.
    """

    def __init__(self, results: PairResults) -> None:
        self.results, self.graph, self.unit = results, results.graph, 1.0
        n, observed = self.graph.n, self.graph.take(results.payoffs())
        if not results.binomial and observed.any():
            self.unit = float(np.sqrt(np.mean(observed[observed != 0] ** 2)))
        self.payoffs, self.own_variance = np.zeros(len(observed)), 0.1
        self.damping = np.ones(len(observed))
        self.skills = _known(np.zeros(n)), _known(np.ones(n))
        self.cycles: list[tuple[Term, float]] = []

        # Agents often play their like: in a division, a region or a run's checkpoints.
        # Independent skills would pull such groups together, so a second component
        # lets each skill scatter about the mean of its opponents' skills.
        weights = self.graph.matrix(self._linearised()[1], sign=1)
        shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        scatter = np.eye(n) - shares
        roughness, self.axes = np.linalg.eigh(scatter.T @ scatter)
        alike = 1 / np.where(roughness > 1e-14 * roughness[-1], roughness, np.inf)
        self.components = np.array([np.ones(n), alike / (alike.mean() or 1.0)])
        self.skill_variances = np.ones(2)

    def converge(self) -> bool:
        """Updates each part in turn until none moves; False if a cycle vanishes."""
        cycles = len(self.cycles)
        title = f"Fitting cycle {cycles}" if cycles else "Fitting skills"
        rounds = int(_MOST_ROUNDS * min(_LARGE / self.graph.n, 1) ** 3)
        rounds = max(rounds, _FEWEST_ROUNDS)
        for _ in progress(range(rounds), title, rounds):
            if self._round() < _CONVERGED or len(self.cycles) < cycles:
                break
        return len(self.cycles) == cycles

    def model(self) -> LeagueModel:
        """Returns the fit, with the terms' prediction for the pairs that never met."""
        met, terms = self.graph, self._terms()
        everyone = Graph.of(np.ones((met.n, met.n), dtype=bool))
        damping = self._damping(_doubt(terms, everyone) + self.own_variance)
        payoffs = everyone.matrix(damping * _payoffs(terms, everyone), sign=-1)
        payoffs[met.i, met.j] = self.damping * self.payoffs
        payoffs[met.j, met.i] = -self.damping * self.payoffs
        targets, variances = self._measurements()
        return LeagueModel(
            self.unit * payoffs,
            met.matrix(targets, sign=-1),
            met.matrix(variances, sign=1, fill=np.inf),
            terms,
            self.unit,
        )

    def add_cycle(self) -> None:
        """Adds the strongest cycle in what the terms leave unexplained."""
        targets, weights = self._linearised()
        rest = weights * (targets - _payoffs(self._terms(), self.graph))
        unexplained = self.graph.matrix(rest, sign=-1)
        x, y = (axis[:, 0] for axis in strongest_cycles(unexplained, 1))
        # Of the cycle's multiples, start from the one that fits best.
        cycle = _wedge(x, y, self.graph)
        size = np.sqrt(abs(rest @ cycle) / (weights @ cycle**2 or 1.0))
        variance = float(size**2 * np.mean(x**2 + y**2) / 2) + _LEAST_VARIANCE
        self.cycles.append(((_known(size * x), _known(size * y)), variance))

    def _terms(self) -> list[Term]:
        return [self.skills, *(term for term, _ in self.cycles)]

    def _damping(self, variances: Floats) -> Floats:
        """Returns the factor by which doubt about log-odds evens the expected rate."""
        return (1 + self.results.binomial * np.pi / 8 * variances) ** -0.5

    def _measurements(self) -> tuple[Floats, Floats]:
        """Linearises the results over the whole posterior, not at its peak.

        At the peak, single games would make the skills seem closer than they are.
        """
        expected = self.unit * self.damping * self.payoffs
        targets, variances = self.results.linearised(expected)
        return targets / self.damping, variances / self.damping

    def _linearised(self) -> tuple[Floats, Floats]:
        """Returns the results as payoffs, and their weights in fitting the terms."""
        targets, noise = self._measurements()
        return targets / self.unit, 1 / (noise / self.unit**2 + self.own_variance)

    def _round(self) -> float:
        """Updates everything once, and returns how far it moved."""
        graph, (targets, weights) = self.graph, self._linearised()
        rest = targets - _payoffs(self._terms()[1:], graph)
        self._fit_skills(rest, weights)
        rest -= _payoffs([self.skills], graph)
        cycles, self.cycles = self.cycles, []
        for term, variance in cycles:
            rest += _payoffs([term], graph)
            term, variance = self._fit_cycle(term[1], variance, rest, weights)
            if np.abs(cycle := _payoffs([term], graph)).max() > _NEGLIGIBLE:
                self.cycles.append((term, variance))
                rest -= cycle

        own = self.own_variance
        doubt, shrinkage = _doubt(self._terms(), graph), 1 - own * weights
        change = targets - rest * shrinkage - self.payoffs
        if self.results.binomial:
            change = np.clip(change, -1, 1)  # The likelihood is linear only nearby.
        self.payoffs += change
        self.damping = self._damping(shrinkage**2 * doubt + shrinkage * own)

        # A step of Fisher scoring. The 2 is an exponential prior of mean 1, which
        # decides for the terms where the results cannot tell.
        slope = weights**2 @ (rest**2 + doubt) - weights.sum() - 2
        step = slope / (weights @ weights or 1.0)
        self.own_variance = max(own + step, own / 4, _LEAST_VARIANCE)

        return np.abs(change).max(initial=abs(self.own_variance - own))

    def _fit_skills(self, target: Floats, weights: Floats) -> None:
        prior, ones = self.skill_variances @ self.components, self.skills[1]
        axes = self.axes / np.sqrt(prior)
        skills, root = self._fit_factor(ones, axes @ axes.T, target, weights)
        self.skills = skills, ones
        # MacKay's update. One imagined agent of skill 1 keeps the prior from 0.
        shares = self.skill_variances[:, None] * self.components / prior
        whitened = solve_triangular(root, axes, lower=True, check_finite=False)
        left = np.einsum("ij,ij->j", whitened, whitened)
        squares = shares @ (skills.mean @ axes) ** 2
        imagined = np.array([1.0, _LEAST_VARIANCE])
        determined = shares @ np.maximum(1 - left, 0) + imagined
        if self.results.binomial:
            determined += 2 * self.skill_variances / _SKILL_VARIANCE
        self.skill_variances = (self.skill_variances * squares + imagined) / determined

    def _fit_cycle(
        self, y: Factor, variance: float, target: Floats, weights: Floats
    ) -> tuple[Term, float]:
        precision = np.eye(self.graph.n) / variance
        x, _ = self._fit_factor(y, precision, target, weights)
        y, _ = self._fit_factor(x, precision, -target, weights)
        left = (x.covariance.trace() + y.covariance.trace()) / variance
        determined = max(2 * self.graph.n - left, _LEAST_VARIANCE)
        squares = x.mean @ x.mean + y.mean @ y.mean
        return (x, y), float(squares / determined) + _LEAST_VARIANCE

    def _fit_factor(
        self, b: Factor, prior_precision: Floats, target: Floats, weights: Floats
    ) -> tuple[Factor, Floats]:
        """Returns the posterior of a, and the Cholesky factor of its precision."""
        graph, i, j = self.graph, self.graph.i, self.graph.j
        precision = graph.matrix(-weights * b.products(graph), sign=1)
        own = graph.totals(weights * b.squares[j], weights * b.squares[i])
        np.fill_diagonal(precision, own)
        precision += prior_precision
        # It is symmetric, and its transpose is in LAPACK's order.
        root = cholesky(precision.T, lower=True, overwrite_a=True, check_finite=False)
        lower = lapack.dpotri(root, lower=True)[0]
        covariance = lower + lower.T
        np.fill_diagonal(covariance, lower.diagonal())
        pull = graph.totals(weights * target * b.mean[j], -weights * target * b.mean[i])
        return Factor(lapack.dpotrs(root, pull, lower=True)[0], covariance), root


def _known(values: Floats) -> Factor:
    return Factor(values, np.zeros((len(values), len(values))))


def _root(covariance: Floats) -> Floats:
    if not covariance.any():
        return covariance
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(np.maximum(variances, 0))


def _wedge(a: Floats, b: Floats, graph: Graph) -> Floats:
    i, j = graph.i, graph.j
    return a.take(i, -1) * b.take(j, -1) - a.take(j, -1) * b.take(i, -1)


def _payoffs(terms: list[Term], graph: Graph) -> Floats:
    return sum((_wedge(a.mean, b.mean, graph) for a, b in terms), np.zeros(len(graph)))


def _doubt(terms: list[Term], graph: Graph) -> Floats:
    """Returns the posterior variance of the terms' payoffs."""
    doubt, i, j = np.zeros(len(graph)), graph.i, graph.j
    for a, b in terms:
        doubt += a.squares[i] * b.squares[j] + a.squares[j] * b.squares[i]
        doubt -= 2 * a.products(graph) * b.products(graph)
        doubt -= _wedge(a.mean, b.mean, graph) ** 2
    return doubt
