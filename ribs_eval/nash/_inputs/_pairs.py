"""Reads what happened between pairs of agents: win rates, payoffs or matches."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ribs_eval._messages import option
from ribs_eval.nash._game import Floats, check_choice

from ._cells import Cells, as_records, listed, read_cells, record_cells
from ._graph import Graph

# Two win rates that were rounded or cut to two decimals miss a sum of 1 by this much.
_ROUNDING = 0.0101


def first_pair(cells: Cells, found: NDArray[np.bool_]) -> str:
    """Names the first cell that is marked."""
    return cells.name(*np.argwhere(found)[0])


def remarks_on_groups(names: pd.Index, graph: Graph) -> list[str]:
    """Remarks if no chain of results links all agents."""
    labels = graph.groups()
    if not (apart := labels != np.bincount(labels).argmax()).any():
        return []
    return [
        f"No chain of results links {listed(names[apart])} to the other agents, so "
        "their place among those is arbitrary. Rank each group on its own."
    ]


def read_payoffs(table: Any, repeated: str, remarks: list[str]) -> Cells:
    """Returns the runs off the diagonal."""
    cells = read_cells(table, ("agent", "opponent", "payoff"), repeated, square=True)
    cells = cells.where(cells.i != cells.j)
    means = cells.means()
    shared, opposed = np.abs(means + means.T), np.abs(means - means.T)
    if np.nansum(shared) > 0.25 * np.nansum(opposed):
        i, j = np.argwhere(shared == np.nanmax(shared))[0]
        remarks.append(
            f"The payoffs are far from zero-sum: {cells.name(i, j)} is {means[i, j]:g} "
            f"and its reverse is {means[j, i]:g}. Only half of each such difference "
            f"is rated. For win rates, use {option('kind', 'win_rate')}."
        )
    return cells


def antisymmetric(means: Floats) -> Floats:
    """Averages each payoff with minus its reverse; NaN where neither is known."""
    means = np.where(np.isnan(means), -means.T, means)
    return means / 2 - means.T / 2


def read_win_rates(table: Any, unbalanced: str, repeated: str) -> Cells:
    """Returns the runs off the diagonal, as fractions."""
    check_choice("unbalanced", unbalanced, "error", "average", "rescale")
    if as_records(table, "agent", "opponent", "payoff") is not None:
        raise ValueError(
            f"The table has a payoff column. Use {option('kind', 'payoff')}."
        )
    cells = read_cells(table, ("agent", "opponent", "win_rate"), repeated, square=True)
    cells = cells.where(cells.i != cells.j)
    rates = cells.values
    # One stray 55 among fractions is a mistake, not a table of percentages.
    whole = 100 if (rates > 1).sum() >= max(1, (rates > 0).sum() / 2) else 1
    if (outside := (rates < 0) | (rates > whole * (1 + 1e-12))).any():
        k = outside.argmax()
        raise ValueError(
            f"The win rate {cells.name(cells.i[k], cells.j[k])} is {rates[k]:g}, "
            f"outside 0 to {whole}. Give all as fractions or all as percentages, "
            f"or use {option('kind', 'payoff')}."
        )
    fractions = np.minimum(rates / whole, 1.0)
    cells = Cells(cells.rows, cells.cols, cells.i, cells.j, fractions)
    means = cells.means()
    off = np.abs(means + means.T - 1) > _ROUNDING
    if unbalanced == "error" and off.any():
        total = whole * (means + means.T)[off][0]
        raise ValueError(
            f"The win rate {first_pair(cells, off)} and its reverse sum to {total:g}, "
            f"not {whole}. Use {option('unbalanced', 'average')} to count the rest as "
            f"draws, or {option('unbalanced', 'rescale')} to leave it out."
        )
    return cells


def balanced(rates: Floats, unbalanced: str) -> Floats:
    """Makes each pair of win rates sum to 1; NaN where neither is known."""
    rates = np.where(np.isnan(rates), 1 - rates.T, rates)
    total = rates + rates.T
    if unbalanced == "rescale":
        return np.divide(rates, total, out=np.full_like(rates, 0.5), where=total != 0)
    # Rounding error must not turn a win rate of 0 into one of 1e-16.
    return np.where(np.abs(1 - total) < 1e-12, rates, rates + (1 - total) / 2)


def read_matches(table: Any, remarks: list[str]) -> tuple[Cells, Floats, Floats]:
    """Returns the players, the (n, n) wins of row over column, and the draws."""
    records = as_records(table, "player", "opponent", "wins", "losses")
    if records is None:
        found = list(table.columns[:8]) if isinstance(table, pd.DataFrame) else "none"
        raise ValueError(
            "Match records need the columns player, opponent, wins and losses; "
            f"found {found}."
        )
    if alike := [c for c in ("draw", "drawn", "tie", "ties", "tied") if c in records]:
        raise ValueError(
            f"The table has a column called {alike[0]!r}. Call it 'draws' if it counts "
            "drawn games, or else drop it."
        )
    counts = {}
    for column in ("wins", "losses", *(["draws"] if "draws" in records else [])):
        cells = record_cells(records, "player", "opponent", column, square=True)
        if (bad := ~(cells.values >= 0)).any():
            k = bad.argmax()
            count = "missing" if np.isnan(cells.values[k]) else f"{cells.values[k]:g}"
            raise ValueError(
                f"The number of {column} of {cells.name(cells.i[k], cells.j[k])} is "
                f"{count}. Give a count of 0 or more."
            )
        counts[column] = cells.totals(cells.values)
        np.fill_diagonal(counts[column], 0.0)
    wins, losses = counts["wins"], counts["losses"]
    draws = counts.get("draws", np.zeros_like(wins))
    if wins.any() and (wins == losses.T).all() and (draws == draws.T).all():
        remarks.append(
            "Every match is listed from both sides, so each is counted once."
        )
        return cells, wins, draws
    return cells, wins + losses.T, draws + draws.T
