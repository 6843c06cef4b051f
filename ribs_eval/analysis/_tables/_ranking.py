"""Everything that ``ribs-eval rank`` finds out about a table."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval import nash
from ribs_eval._messages import option, quote
from ribs_eval.nash._ratings._agent_vs_agent import rate_league
from ribs_eval.nash._ratings._agent_vs_task import rate_scores
from ribs_eval.nash._ratings._elo import elo_of, melo_of
from ribs_eval.nash._ratings._lottery import hold_votes

from ._checks import task_names
from ._choices import split_names

# A resample is a solve, so larger tables are resampled only on request.
_MOST_CELLS_RESAMPLED = 2_500
_RESAMPLES = 1_000
_CONFIDENCE = 0.95


@dataclass
class Ranking:
    """The ratings of one table.

    Attributes:
        agents: A row for each agent, best first.
        fields: The same and more by name, for JSON.
        notes: Sentences that explain the tables. They hold no user's text.
        remarks: What the user must be warned of.
        tasks: A row for each task, heaviest first; None without tasks.
        contributions: What each task with weight adds to each agent's rating.
    """

    agents: pd.DataFrame
    fields: dict[str, Any]
    notes: list[str]
    remarks: list[str]
    tasks: pd.DataFrame | None = None
    contributions: pd.DataFrame | None = None


def rank(
    table: pd.DataFrame, *, kind: str, resamples: int | None, seed: int, **options: Any
) -> Ranking:
    """Rates a table from `read_table`, with ``options`` for `ribs_eval.nash`."""
    remarks: list[str] = []
    result: nash.TaskRatings | nash.AgentRatings
    if kind == "scores":
        result = rate_scores(table, remarks, **options)
        ranking = _agents(result, remarks)
        _add_tasks(ranking, result)
    else:
        result = rate_league(table, remarks, kind, **options)
        ranking = _agents(result, remarks)
        _add_cycles(ranking, result)
        if kind == "win_rate" and options.pop("clip", None):  # It is not for mElo.
            _add_elo(ranking, rate_league(table, [], kind, **options))
        elif kind != "payoff":
            _add_elo(ranking, result)
    _add_intervals(ranking, result, resamples, seed)
    return _arranged(ranking)


def rank_by_lottery(table: pd.DataFrame, **options: Any) -> Ranking:
    """Ranks a table from `read_table`, with ``options`` for `nash.maximal_lottery`."""
    remarks: list[str] = []
    result = hold_votes(table, remarks, **options)
    fields = {
        "agent_weights": result.agent_weights,
        "agent_copies": result.agent_copies,
        "task_copies": result.task_copies,
    }
    voters = "tasks" if options["kind"] == "scores" else "games"
    notes = [
        "Level 1 is the maximal lottery: the mix of agents that no agent beats in a "
        "vote.",
        "Each further level is the lottery of the rest; weight is the share of it.",
        f"votes counts the {voters} that compare the agent with another.",
    ]
    if merged := sum(len(group) - 1 for group in result.task_copies):
        notes.append(
            f"Tasks that copy another share its vote (here {merged}). Give "
            f"{option('keep_copies', True)} to let each vote."
        )
    agents = _add_likeness(result.ranking, result.agent_copies, [])
    return _arranged(Ranking(agents, fields, notes, remarks))


def _arranged(ranking: Ranking) -> Ranking:
    """Puts the agents' names and columns in the order in which they are printed."""
    agents = ranking.agents.reset_index()
    first = [c for c in ("rank", "agent", "rating", "low", "high") if c in agents]
    last = [c for c in ("copy_of", "close_to") if c in agents]
    middle = [c for c in agents if c not in first + last]
    ranking.agents = agents[first + middle + last]
    ranking.fields["ranking"] = ranking.agents.to_dict("records")
    return ranking


def lower_tasks(table: pd.DataFrame, given: Sequence[str]) -> list[str] | bool:
    """Expands "all" and lists such as "a,b", unless a task has just that name."""
    tasks = task_names(table)
    if "all" in given and "all" not in tasks:
        return True
    return split_names(given, tasks)


def task_bounds(
    table: pd.DataFrame,
    common: tuple[float, float] | None,
    own: Sequence[tuple[str, float, float]],
) -> dict[str, tuple[float, float]]:
    """Gives each task its own bounds if it has any, and otherwise the common ones."""
    tasks = task_names(table)
    for task, *_ in own:
        if task not in tasks:
            raise ValueError(
                f"{option('task_bounds')} names {quote(task)}, which is not a task."
            )
    bounds = dict.fromkeys(tasks, common) if common else {}
    return bounds | {task: (low, high) for task, low, high in own}


def _add_likeness(
    table: pd.DataFrame, copies: list[list[Hashable]], near: list[list[Hashable]]
) -> pd.DataFrame:
    """Names the first of each row's copies, or failing that of its near copies."""
    copy_of = {name: first for first, *rest in copies for name in rest}
    close_to = {n: first for first, *rest in near for n in rest if n not in copy_of}
    for column, found in (("copy_of", copy_of), ("close_to", close_to)):
        if found:
            table = table.assign(**{column: [found.get(name) for name in table.index]})
    return table


def _agents(result: nash.Ratings, remarks: list[str]) -> Ranking:
    copies, near = result.agent_copies, result.near_agent_copies()
    fields = {
        "ratings": result.ratings,
        "agent_weights": result.agent_weights,
        "means": result.means,
        "value": result.value,
        "gap": result.gap,
        "agent_copies": copies,
        "near_agent_copies": near,
    }
    notes = [
        "Agents with weight all have the top rating; weight is not skill.",
        "Ties are ordered by tie_break, the mean with copies counted once.",
    ]
    return Ranking(_add_likeness(result.ranking, copies, near), fields, notes, remarks)


def _add_tasks(ranking: Ranking, result: nash.TaskRatings) -> None:
    copies, near = result.task_copies, result.near_task_copies()
    ranking.fields |= {
        "task_weights": result.task_weights,
        "task_difficulty": result.task_difficulty,
        "task_copies": copies,
        "near_task_copies": near,
        "uninformative_tasks": result.uninformative_tasks,
    }
    tasks = pd.concat([result.task_weights, result.task_difficulty], axis=1)
    tasks = tasks.sort_values(["weight", "difficulty"], ascending=False, kind="stable")
    ranking.tasks = _add_likeness(tasks, copies, near).reset_index()
    weighty = tasks.index[tasks["weight"] > 0]
    parts = result.contributions.loc[ranking.agents.index, weighty]
    ranking.contributions = parts.reset_index(allow_duplicates=True)
    ranking.fields["contributions"] = dict(result.contributions.iterrows())
    ranking.notes.append(f"The ratings rest on {len(weighty)} of {len(tasks)} tasks.")


def _add_cycles(ranking: Ranking, result: nash.AgentRatings) -> None:
    parts = result.decompose()
    ranking.fields |= {n: v for n, v in vars(parts).items() if isinstance(v, float)}
    share = f"{parts.cyclic_share:.1%} of the game is cyclic, which Elo cannot express"
    if np.isnan(parts.cyclic_p):
        ranking.notes.append(f"{share}. The table does not show how much is chance.")
    else:
        ranking.notes.append(
            f"{share}; corrected for chance, {parts.corrected_cyclic_share:.1%}."
        )
        ranking.notes.append(
            f"Chance alone gives as much with probability {parts.cyclic_p:.2g} "
            "(cyclic_p)."
        )


def _add_elo(ranking: Ranking, result: nash.AgentRatings) -> None:
    names = result.payoffs.index
    try:
        elo = elo_of(names, result._results, prior=0)
    except ValueError:
        elo = elo_of(names, result._results, prior=1)
        ranking.remarks.append(
            "Some agents never lost to the rest, or never met them, so Elo has no "
            "best fit. It is shown with one drawn game added for each agent."
        )
    ranking.notes.append("rating and mean are log-odds of winning; elo is in points.")
    fits = [elo]
    # Two agents form no cycle.
    if len(elo) > 2:
        melo = melo_of(names, result._fitted.payoffs, cycles=1)
        fits.append(melo.ratings)
        ranking.fields["melo_vectors"] = melo.vectors.to_dict("index")
        ranking.notes.append(
            "melo is Elo fitted beside one cycle, and nearer 0 where games are few."
        )
    for fit in fits:
        ranking.agents = ranking.agents.join(fit.round(9))
        ranking.fields[str(fit.name)] = fit


def _add_intervals(
    ranking: Ranking, result: nash.Ratings, resamples: int | None, seed: int
) -> None:
    # A table with one run in each cell is an error only if intervals were asked for.
    if resamples == 0 or (resamples is None and result._why_no_draws()):
        return
    if resamples is None and np.size(result.payoffs) > _MOST_CELLS_RESAMPLED:
        ranking.remarks.append(
            f"Intervals are left out above {_MOST_CELLS_RESAMPLED:,} cells. Give "
            f"{option('resamples', _RESAMPLES)} to wait for them."
        )
        return
    count = resamples or _RESAMPLES
    found = result.bootstrap(count, confidence=_CONFIDENCE, seed=seed)
    intervals = found[["low", "high", "support"]]
    ranking.agents = ranking.agents.join(intervals)
    ranking.fields["intervals"] = intervals.to_dict("index")
    ranking.notes.append(
        f"low and high are a {_CONFIDENCE:.0%} interval from {count} resamples; "
        "support is how often the agent had weight."
    )
