"""Nash averaging of the results of agents against each other."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ribs_eval._messages import option
from ribs_eval.nash._feedback import remarks_as_warnings
from ribs_eval.nash._game import Floats, check_choice
from ribs_eval.nash._inputs._cells import Cells, listed, named
from ribs_eval.nash._inputs._pair_results import (
    Matches,
    PairResults,
    clipped,
    read_results,
)
from ribs_eval.nash._inputs._pairs import first_pair, remarks_on_groups

from ._averaging import nash_averages
from ._league_model import fit_league
from ._results import AgentRatings

# An agent is hardly tested with less than this share of the median agent's results.
_FEW = 0.2


def agent_vs_agent(
    table: pd.DataFrame | ArrayLike,
    *,
    kind: Literal["win_rate", "payoff", "matches"] = "win_rate",
    clip: float | None = None,
    unbalanced: Literal["error", "average", "rescale"] = "error",
    missing: Literal["error", "model", "draw"] = "error",
    repeated: Literal["error", "mean"] = "error",
) -> AgentRatings:
    """Rates agents against the mix of agents that nothing beats.

    Ratings are 0 for the agents in that mix and at most 0 for the rest: log-odds of
    winning, or for ``kind="payoff"`` payoffs. Copies of an agent change no rating.

    Args:
        table: For win rates and payoffs, a square DataFrame or array of the row's
            result against the column; an (agents, agents, runs) array; or a DataFrame
            of records with the columns ``agent``, ``opponent``, ``payoff`` (or
            ``win_rate``) and optionally ``seed``. Columns are matched to rows by name,
            the diagonal is ignored, and a missing cell follows from its reverse.
            For matches, a DataFrame with the columns ``player``, ``opponent``,
            ``wins``, ``losses`` and optionally ``draws``, which count half each. The
            records of a pair are added up, in whichever order they name it.
        kind: "win_rate" takes fractions or percentages. "payoff" rates half the
            difference of each cell and its reverse. "matches" takes counts of games.
        clip: Limits win rates to ``[clip, 1 - clip]``, as 0 and 1 have infinite
            log-odds. By default only those two change, with a warning: to 0.001 from
            the end (or as close as any other rate is), or for matches by adding one
            drawn game.
        unbalanced: What to do about two win rates that miss a sum of 1 by more than
            0.01: raise, count the rest as draws, or divide both by their sum.
        missing: What to do about a pair that never met. "error" raises. "model" is
            recommended: it fits Elo, with as many mElo cycles as the results support,
            fills such pairs from the fit, and shrinks pairs with few games or runs
            towards it. "draw" counts them as even.
        repeated: What to do about a repeated name, or about records of one cell that
            no seed tells apart: raise, or average them as runs.

    Returns:
        Ratings, weights, the ranking and the groups of copies.

    Raises:
        ValueError: The table is empty, too large or ambiguous, or an option is invalid.
        SolverError: The game could not be solved.

    Example:
        >>> names = ["rock", "paper", "scissors"]
        >>> rates = [[0.5, 0.1, 0.9], [0.9, 0.5, 0.1], [0.1, 0.9, 0.5]]
        >>> result = agent_vs_agent(pd.DataFrame(rates, names, names))
        >>> result.agent_weights.round(2).to_dict()
        {'rock': 0.33, 'paper': 0.33, 'scissors': 0.33}
    """
    with remarks_as_warnings() as remarks:
        return rate_league(table, remarks, kind, clip, unbalanced, missing, repeated)


def rate_league(
    table: Any,
    remarks: list[str],
    kind: str,
    clip: float | None = None,
    unbalanced: str = "error",
    missing: str = "error",
    repeated: str = "error",
) -> AgentRatings:
    """Does the work of `agent_vs_agent`, and adds its warnings to ``remarks``."""
    check_choice("kind", kind, "win_rate", "payoff", "matches")
    check_choice("missing", missing, "error", "model", "draw")
    if clip is not None and not 0 < clip < 0.5:
        raise ValueError(
            f"{named('clip')} is {clip!r}. Give a win rate between 0 and 0.5."
        )
    if clip is not None and kind == "payoff":
        raise ValueError(
            f"{named('clip')} limits win rates and does not apply to payoffs."
        )
    cells, results = read_results(table, kind, clip, unbalanced, repeated, remarks)
    names, game = cells.rows.rename("agent"), results.payoffs()
    np.fill_diagonal(game, 0.0)
    unmet, model = np.isnan(game), None
    if missing == "error" and unmet.any():
        raise ValueError(
            f"The pair {first_pair(cells, unmet)} never met (pairs with no result: "
            f"{unmet.sum() // 2}). Use {option('missing', 'model')} to estimate such "
            f"results from the others, or {option('missing', 'draw')} to call them "
            "even."
        )
    shrunk = missing == "model" and results.binomial
    if kind != "payoff" and clip is None and not shrunk:
        remarks += _on_shutouts(cells, results)
    if missing == "model":
        remarks += remarks_on_groups(names, results.graph)
        model = fit_league(results)
        game = clipped(model.payoffs, clip)
    elif unmet.sum() // 2 > (pairs := len(names) * (len(names) - 1) // 2) / 2:
        remarks.append(
            f"{unmet.sum() // 2:,} of {pairs:,} pairs never met and count as even, "
            "which flatters agents that met few strong ones. Use "
            f"{option('missing', 'model')} to estimate those results from the others."
        )
    game = np.nan_to_num(game)
    averages = nash_averages(game)
    if model is not None:
        remarks += _on_untested(names, results, averages.row)
    return AgentRatings(
        pd.DataFrame(game, names, names.rename("opponent")),
        _averages=averages,
        _results=results,
        _model=model,
    )


def _on_untested(names: pd.Index, results: PairResults, weights: Floats) -> list[str]:
    if isinstance(results, Matches):
        counts, unit = results.games.sum(axis=1), "games"
    else:
        counts, unit = np.isfinite(results.payoffs()).sum(axis=1), "opponents"
    typical = np.median(counts)
    if not (untested := (weights > 0) & (counts < _FEW * typical)).any():
        return []
    return [
        f"The weight of {listed(names[untested])} rests on few {unit} "
        f"({counts[untested].min():g}, against a median of {typical:g}), and every "
        f"rating rests on the weights. Add {unit}, or rate without such agents."
    ]


def _on_shutouts(cells: Cells, results: PairResults) -> list[str]:
    if not (shut := results.rates() == 0).any():
        return []
    remedy = "one drawn game is added"
    if results.clip is not None:
        remedy = f"it is read as {results.clip:g}"
    return [
        f"The win rate {first_pair(cells, shut)} is 0, which has infinite "
        f"log-odds, so {remedy} (such pairs: {shut.sum()}). "
        f"Use {option('clip', 0.01)}, say, to set the limit yourself."
    ]
