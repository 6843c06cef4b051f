"""Maximal lotteries, which rank agents by votes on pairs and so need no full table."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ribs_eval._stored import Stored
from ribs_eval.nash._feedback import remarks_as_warnings
from ribs_eval.nash._game import TIE, Floats, check_choice, check_size
from ribs_eval.nash._inputs._cells import MEAN_ROUNDING, listed, named, quoted
from ribs_eval.nash._inputs._graph import Graph
from ribs_eval.nash._inputs._pairs import read_matches, remarks_on_groups
from ribs_eval.nash._inputs._scores import read_scores, task_signs
from ribs_eval.nash._solver._copies import (
    Originals,
    distinct,
    exact_originals,
    near_originals,
)
from ribs_eval.nash._solver._max_entropy_nash import maxent_nash

from ._averaging import ROUNDING, dense_ranks
from ._results import Groups, groups

# How many agents a level's first game has. It at most doubles in each round.
_CANDIDATES = 16


@dataclass(frozen=True, eq=False, repr=False)
class Lottery(Stored):
    """The result of `maximal_lottery`.

    Attributes:
        agent_weights: The maximal lottery: the mix of agents that no agent beats in
            a vote. It keeps the order of the input.
        ranking: The agents, best first. ``level`` is 1 for those with weight, 2 for
            those with weight in the lottery of the rest, and so on. ``weight`` is the
            share of that level's lottery, and ``rank`` orders by level and then by
            weight, with copies' weights added up. ``votes`` counts the tasks or games
            that compare the agent with another.
        margins: (n, n) votes for the row over the column, less those against.
        agent_copies: Groups of agents with the same margins; they share their weight.
        task_copies: Groups of tasks that voted as one.
    """

    agent_weights: pd.Series
    ranking: pd.DataFrame
    margins: pd.DataFrame
    agent_copies: Groups
    task_copies: Groups

    def __repr__(self) -> str:
        return f"Lottery\n{self.ranking!r}"


def maximal_lottery(
    table: pd.DataFrame | ArrayLike,
    *,
    kind: Literal["scores", "matches"] = "scores",
    lower_is_better: Collection[Hashable] | bool = False,
    repeated: Literal["error", "mean"] = "error",
    keep_copies: bool = False,
) -> Lottery:
    """Ranks agents by iterated maximal lotteries; cells may be missing.

    Each task votes on every pair of agents that it has scores for. The max-entropy
    equilibrium of the margins is the first level, that of the remaining agents the
    second, and so on (Lanctot et al., "Evaluating Agents using Social Choice Theory").
    Only the order of a task's scores counts, so they need no scaling.

    Args:
        table: Scores, laid out as for `agent_vs_task`, or match records, as for
            `agent_vs_agent`. At most 2,500 agents. One that is compared with no other
            is dropped, with a warning.
        kind: Which of the two the table holds. In matches, each game is a vote.
        lower_is_better: As for `agent_vs_task`.
        repeated: As for `agent_vs_task`.
        keep_copies: Whether every task votes. By default, tasks that have the same
            agents and the same min-max scaled scores share one vote. Tasks with only
            two different scores do so only if one is a multiple of the other.

    Returns:
        The lottery, the ranking and the margins.

    Raises:
        ValueError: The table is too large or ambiguous, or compares no two agents, or
            an option is invalid.
        SolverError: A game could not be solved.

    Example:
        >>> scores = pd.DataFrame(
        ...     {"maze": [9, 3, None], "arm": [None, 8, 6], "walk": [5, None, 1]},
        ...     index=["ash", "birch", "cedar"],
        ... )
        >>> maximal_lottery(scores).ranking["level"].to_dict()
        {'ash': 1, 'birch': 2, 'cedar': 3}
    """
    with remarks_as_warnings() as remarks:
        return hold_votes(table, remarks, kind, lower_is_better, repeated, keep_copies)


def hold_votes(
    table: pd.DataFrame | ArrayLike,
    remarks: list[str],
    kind: str,
    lower_is_better: Collection[Hashable] | bool = False,
    repeated: str = "error",
    keep_copies: bool = False,
) -> Lottery:
    """Does the work of `maximal_lottery`, and adds its warnings to ``remarks``."""
    check_choice("kind", kind, "scores", "matches")
    if kind == "scores":
        cells = read_scores(table, repeated, remarks)
        check_size(len(cells.rows), len(cells.rows))
        scores = cells.means() * task_signs(lower_is_better, cells.cols)
        voting = (~np.isnan(scores)).sum(axis=0) > 1
        scores, task_copies = scores[:, voting], []
        if voting.any() and not keep_copies:
            originals = _task_originals(scores)
            task_copies = groups(cells.cols[voting], originals)
            scores = scores[:, distinct(originals)]
        present = (~np.isnan(scores)).astype(float)
        margins, votes = _margins(scores), present.sum(axis=1).astype(int)
        met = present @ present.T > 0
    else:
        if lower_is_better is not False:
            raise ValueError(f"{named('lower_is_better')} does not apply to matches.")
        cells, wins, draws = read_matches(table, remarks)
        games = wins + wins.T + draws
        margins, met, task_copies = wins - wins.T, games > 0, []
        votes = np.ceil(games.sum(axis=1)).astype(int)

    kept = _compared(cells.rows, votes, remarks)
    names, pairs = cells.rows[kept].rename("agent"), np.ix_(kept, kept)
    margins, met = margins[pairs], met[pairs]
    copies = exact_originals(margins)
    ranking = _ranking(margins, copies).set_axis(names).assign(votes=votes[kept])
    weights = ranking["weight"].where(ranking["level"] == 1, 0.0)
    apart = remarks_on_groups(names, Graph.of(met))
    remarks += apart or _on_unmet_winners(names, met, weights.to_numpy() > 0)
    return Lottery(
        weights,
        ranking.sort_values("rank", kind="stable"),
        pd.DataFrame(margins, names, names.rename("opponent")),
        groups(names, copies),
        task_copies,
    )


def _task_originals(scores: Floats) -> Originals:
    """Groups the tasks that are the same in other units, gaps included."""
    worst = np.nanmin(scores, axis=0)
    spread = np.nanmax(scores, axis=0) - worst
    scaled = (scores - worst) / np.where(
        spread > MEAN_ROUNDING * np.abs(worst), spread, np.inf
    )
    # One huge penalty can squeeze tasks with different orders to within rounding error.
    places = _places(scores)
    # Any two scores scale to 0 and 1, so tasks with just two must be in proportion.
    size = np.nanmax(np.abs(scores), axis=0)
    two = np.nanmax(places, axis=0) == 1
    ends = np.array([worst, worst + spread]) / np.where(two, size, np.inf)
    keys = np.nan_to_num(np.vstack([scaled, places, ends]), nan=-1.0)
    return near_originals(keys.T, ROUNDING)


def _places(scores: Floats) -> Floats:
    """Numbers each task's distinct scores from the worst up; gaps stay NaN."""
    order = np.argsort(scores, axis=0)
    ascending = np.take_along_axis(scores, order, axis=0)
    steps = np.diff(ascending, axis=0, prepend=ascending[:1])
    places = np.empty_like(scores)
    counted = np.cumsum(steps > MEAN_ROUNDING * np.abs(ascending), axis=0)
    np.put_along_axis(places, order, counted, axis=0)
    return np.where(np.isnan(scores), np.nan, places)


def _margins(scores: Floats) -> Floats:
    wins = np.zeros((len(scores), len(scores)), dtype=np.int16)
    for task in _places(scores).T.astype(np.float32, order="C"):
        wins += task[:, None] > task
    return (wins - wins.T).astype(float)


def _compared(
    names: pd.Index, votes: NDArray[np.intp], remarks: list[str]
) -> NDArray[np.bool_]:
    """Marks the agents with votes. One without would win, as nothing beats it."""
    if len(names) == 1:
        return np.array([True])
    if not votes.any():
        raise ValueError(
            "No task or game compares two agents, so there is nothing to vote on. "
            "Check that the agents' tasks have the same names."
        )
    if not votes.all():
        remarks.append(
            f"Dropped {listed(names[votes == 0])}, as nothing compares them."
        )
    return votes > 0


def _on_unmet_winners(
    names: pd.Index, met: NDArray[np.bool_], top: NDArray[np.bool_]
) -> list[str]:
    if not (unmet := np.triu(~met & top & top[:, None], 1)).any():
        return []
    first, second = names[np.argwhere(unmet)[0]]
    return [
        f"{quoted(first)} and {quoted(second)} share the first level but were "
        f"never compared (such pairs: {unmet.sum()}). An agent with few votes can "
        "get there by meeting no strong one."
    ]


def _ranking(margins: Floats, copies: Originals) -> pd.DataFrame:
    """Returns each agent's rank, level and weight."""
    levels, weights = np.zeros(len(margins), dtype=int), np.zeros(len(margins))
    rest, level = distinct(copies), 0
    net_wins = np.sign(margins[:, rest]).sum(axis=1)
    while len(rest):
        level += 1
        winners, mix = _lottery(margins, rest[np.argsort(-net_wins[rest])])
        levels[winners], weights[winners] = level, mix
        net_wins -= np.sign(margins[:, winners]).sum(axis=1)
        rest = rest[levels[rest] == 0]
    levels, weights = levels[copies], weights[copies]
    return pd.DataFrame(
        {
            "rank": dense_ranks(TIE, -1.0 * levels, weights),
            "level": levels,
            "weight": weights / np.bincount(copies)[copies],
        }
    )


def _lottery(
    margins: Floats, agents: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Floats]:
    """Returns the winners among agents that come likeliest first, and their weights.

    Few agents win, so only the likeliest play. An agent that loses to their lottery is
    in no equilibrium, so once all the others lose, it is the whole game's lottery.
    """
    playing = np.arange(len(agents)) < _CANDIDATES
    while True:
        players = agents[playing]
        mix = maxent_nash(margins[np.ix_(players, players)]).row
        winners, mix = players[mix > 0], mix[mix > 0]
        against = margins[np.ix_(agents, winners)]
        earned = np.where(playing, -np.inf, against @ mix)
        unbeaten = np.count_nonzero(earned >= -100 * TIE * np.abs(against).max())
        if unbeaten == 0:
            return winners, mix
        playing[np.argsort(-earned)[: min(unbeaten, len(players))]] = True
