"""Elo ratings, and mElo, which adds cycles to them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from ribs_eval._messages import option
from ribs_eval._stored import Stored
from ribs_eval.nash._feedback import progress, remarks_as_warnings
from ribs_eval.nash._game import Floats, SolverError, check_choice
from ribs_eval.nash._inputs._cells import listed
from ribs_eval.nash._inputs._pair_results import Matches, PairResults, read_results

from ._cycles import strongest_cycles
from ._league_model import fit_league

_POINTS_PER_LOGIT = 400 / np.log(10)
# The penalty on mElo's vectors, for each game of the average pair. It keeps them
# finite where a cycle is won without a loss.
_RIDGE = 1e-4


@dataclass(frozen=True, eq=False)
class MElo(Stored):
    """The result of `melo`.

    The log-odds that agent i beats agent j are ``(r[i] - r[j]) * ln(10) / 400`` plus,
    for each cycle, ``x[i] * y[j] - y[i] * x[j]``.

    Attributes:
        ratings: The transitive ratings r, in Elo points with mean 0.
        vectors: Each agent's place in the cycles, strongest cycle first, in the
            columns ``x1``, ``y1``, ``x2`` and so on. Each column has mean 0.
        win_rates: (n, n) predicted win rates of the row against the column.
    """

    ratings: pd.Series
    vectors: pd.DataFrame
    win_rates: pd.DataFrame


def elo(
    table: pd.DataFrame | ArrayLike,
    *,
    kind: Literal["win_rate", "matches"] = "win_rate",
    prior: float = 0.0,
    unbalanced: Literal["error", "average", "rescale"] = "error",
    repeated: Literal["error", "mean"] = "error",
) -> pd.Series:
    """Returns maximum-likelihood Elo ratings, with mean 0.

    A lead of 400 points means odds of 10 to 1. The order of games has no effect, and
    pairs need not all have met. Unlike Nash averages, Elo is swayed by copies.

    Args:
        table: Win rates or match records, laid out as for `agent_vs_agent`. A win rate
            counts as one game.
        kind: Which of the two the table holds.
        prior: Drawn games to add for each agent, spread evenly over its opponents. Any
            positive number gives finite ratings to agents that never lost or never won.
        unbalanced: As for `agent_vs_agent`.
        repeated: As for `agent_vs_agent`.

    Raises:
        ValueError: The table is ambiguous, or ``prior`` is 0 and some agents never lost
            to the others.
        SolverError: The fit did not converge.

    Example:
        >>> elo([[0.5, 10 / 11], [1 / 11, 0.5]]).round().tolist()
        [200.0, -200.0]
    """
    with remarks_as_warnings() as remarks:
        names, results = _read(table, kind, prior, unbalanced, repeated, remarks)
    return elo_of(names, results, prior)


def elo_of(names: pd.Index, results: PairResults, prior: float) -> pd.Series:
    """Does the work of `elo`, on results that have been read."""
    ratings = _fit_elo(_wins(names, results, prior))
    return pd.Series(_POINTS_PER_LOGIT * ratings, names, name="elo")


def melo(
    table: pd.DataFrame | ArrayLike,
    *,
    kind: Literal["win_rate", "matches"] = "win_rate",
    cycles: int = 1,
    prior: float = 0.0,
    shrink: bool = False,
    unbalanced: Literal["error", "average", "rescale"] = "error",
    repeated: Literal["error", "mean"] = "error",
) -> MElo:
    """Fits multidimensional Elo, which can predict rock-paper-scissors.

    The fit climbs the likelihood from the strongest cycles in what Elo leaves
    unexplained. It is deterministic, and the maximum that it finds is a local one.

    Args:
        table: As for `elo`.
        kind: As for `elo`.
        cycles: How many cycles to fit; the paper's mElo with 2k dimensions has k. At
            most ``(agents - 1) // 2``, which can express any table.
        prior: As for `elo`.
        shrink: Whether to fit, by least squares, the log-odds that `agent_vs_agent`
            estimates with ``missing="model"``. Use it where pairs have few games or
            none, as the likelihood alone then finds cycles in noise. It needs no prior.
        unbalanced: As for `agent_vs_agent`.
        repeated: As for `agent_vs_agent`.

    Raises:
        ValueError: As for `elo`, or ``cycles`` is out of range.
        SolverError: The fit did not converge.

    Example:
        >>> rates = [[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]]
        >>> melo(rates).win_rates.iloc[0].round(2).tolist()
        [0.5, 0.9, 0.1]
    """
    if shrink and prior:
        raise ValueError("shrink chooses its own prior. Give one of the two.")
    with remarks_as_warnings() as remarks:
        names, results = _read(table, kind, prior, unbalanced, repeated, remarks)
    most = (len(names) - 1) // 2
    if not isinstance(cycles, int | np.integer) or not 1 <= cycles <= most:
        advice = f"Give an integer from 1 to {most}" if most else "Use elo"
        raise ValueError(f"cycles is {cycles!r} for {len(names)} agents. {advice}.")
    if shrink:
        return melo_of(names, fit_league(results).payoffs, cycles)
    return melo_of(names, _fit_melo(_wins(names, results, prior), cycles), cycles)


def melo_of(names: pd.Index, odds: Floats, cycles: int) -> MElo:
    """Returns the mElo that fits (n, n) log-odds best, by least squares."""
    ratings = odds.mean(axis=1)
    x, y = strongest_cycles(odds, cycles)
    odds = ratings[:, None] - ratings + x @ y.T - y @ x.T
    axes = [f"{axis}{k + 1}" for k in range(cycles) for axis in "xy"]
    return MElo(
        pd.Series(_POINTS_PER_LOGIT * ratings, names, name="melo"),
        pd.DataFrame(np.dstack([x, y]).reshape(len(names), -1), names, axes),
        pd.DataFrame(expit(odds), names, names.rename("opponent")),
    )


def _read(
    table: Any,
    kind: str,
    prior: float,
    unbalanced: str,
    repeated: str,
    remarks: list[str],
) -> tuple[pd.Index, PairResults]:
    check_choice("kind", kind, "win_rate", "matches")
    if not 0 <= prior < np.inf:
        raise ValueError(f"prior is {prior!r}. Give a number of games, 0 or more.")
    cells, results = read_results(table, kind, None, unbalanced, repeated, remarks)
    return cells.rows.rename("agent"), results


def _wins(names: pd.Index, results: PairResults, prior: float) -> Floats:
    """Returns the wins of row over column, if they bound all ratings."""
    from scipy.sparse.csgraph import connected_components

    if isinstance(results, Matches):
        wins = results.wins + results.draws / 2
    else:
        wins = np.nan_to_num(results.rates())
    wins += prior / 2 / max(len(names) - 1, 1)
    np.fill_diagonal(wins, 0.0)
    if prior > 0:
        return wins

    count, groups = connected_components(wins > 0, connection="strong")
    if count > 1:
        lost = ((wins > 0) & (groups[:, None] != groups)).any(axis=0)
        top = groups == np.setdiff1d(groups, groups[lost])[0]
        fact = "lost to" if wins[top][:, ~top].any() else "met"
        raise ValueError(
            f"{listed(names[top])} never {fact} the other agents, so no Elo ratings "
            f"fit best. Add games, or use {option('prior', 1)} to give each agent one "
            "drawn game."
        )
    return wins


def _loss(odds: Floats, wins: Floats) -> tuple[float, Floats]:
    """Returns minus the log likelihood, and each pair's predicted less real wins."""
    surprise = np.logaddexp(0.0, -odds)
    upsets = wins * np.exp(-surprise).T
    return float((wins * surprise).sum()), upsets.T - upsets


def _fit_elo(wins: Floats) -> Floats:
    """Returns ratings in log-odds, by damped Newton steps on a convex loss."""
    ratings, games = np.zeros(len(wins)), wins + wins.T
    losses = np.ascontiguousarray(wins.T)
    odds = np.zeros_like(wins)
    loss = np.vdot(wins, np.logaddexp(0.0, -odds))
    for _ in progress(range(500), "Fitting Elo", np.inf):
        win, lose = expit(odds), expit(-odds)
        hessian = -games * win * lose
        np.fill_diagonal(hessian, -hessian.sum(axis=1) * (1 + 1e-12))
        surplus = np.vecdot(wins, lose) - np.vecdot(losses, win)
        # Only differences matter, so the first agent stays where it is.
        step = np.r_[0.0, np.linalg.solve(hessian[1:, 1:], surplus[1:])]
        if np.abs(step).max() < 1e-8:
            return ratings + step - (ratings + step).mean()
        step /= max(1.0, np.ptp(step) / 10)
        limit = loss * (1 + 1e-12)
        while True:
            odds = np.subtract.outer(ratings + step, ratings + step)
            if (loss := np.vdot(wins, np.logaddexp(0.0, -odds))) <= limit:
                break
            step /= 2
        ratings += step
    raise SolverError("The Elo fit did not converge. Try a larger prior.")


def _fit_melo(wins: Floats, cycles: int) -> Floats:
    """Returns the (n, n) log-odds of the fitted model."""
    from scipy.optimize import minimize

    n, games = len(wins), wins + wins.T
    ratings = _fit_elo(wins)
    wins = wins / games[games > 0].mean()
    excess = _loss(ratings[:, None] - ratings, wins)[1]
    # At even odds, a win rate moves by a quarter of the change in log-odds.
    start = np.column_stack([ratings, *strongest_cycles(-4 * excess, cycles)])

    def unpack(flat: Floats) -> tuple[Floats, Floats, Floats]:
        r, x, y = np.split(flat.reshape(n, -1), [1, 1 + cycles], axis=1)
        x, y = x - x.mean(axis=0), y - y.mean(axis=0)
        return r - r.T + x @ y.T - y @ x.T, x, y

    def objective(flat: Floats) -> tuple[float, Floats]:
        odds, x, y = unpack(flat)
        loss, excess = _loss(odds, wins)
        slopes = np.hstack([excess @ y + _RIDGE * x, _RIDGE * y - excess @ x])
        gradient = np.column_stack([excess.sum(axis=1), slopes - slopes.mean(axis=0)])
        return loss + _RIDGE * float((x**2 + y**2).sum()) / 2, gradient.ravel()

    options = {"ftol": 1e-14, "gtol": 1e-8, "maxiter": 50_000, "maxfun": 100_000}
    fit = minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", options=options
    )
    if not np.abs(fit.jac).max() < 1e-4 * n:
        raise SolverError("The mElo fit did not converge. Try fewer cycles or a prior.")
    return unpack(fit.x)[0]
