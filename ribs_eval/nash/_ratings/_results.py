"""The results of Nash averaging."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from ribs_eval._stored import Stored
from ribs_eval.nash._game import Floats
from ribs_eval.nash._inputs._cells import named
from ribs_eval.nash._inputs._pair_results import PairResults
from ribs_eval.nash._inputs._scores import TaskRuns
from ribs_eval.nash._intervals._bounds import Rated, intervals
from ribs_eval.nash._intervals._leagues import league_draws, why_no_league_draws
from ribs_eval.nash._intervals._tasks import task_draws, why_no_task_draws
from ribs_eval.nash._solver._copies import Originals, near_originals

from ._averaging import Averages, dense_ranks
from ._decomposition import Decomposition, decompose
from ._league_model import LeagueModel, fit_league

Groups: TypeAlias = list[list[Hashable]]


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Stored):
    """What `AgentRatings` and `TaskRatings` have in common.

    Series are labelled by name and keep the order of the input.

    Attributes:
        payoffs: The game that was solved, with a row for each agent: scaled scores,
            log-odds of winning, or antisymmetric payoffs.
    """

    payoffs: pd.DataFrame
    _averages: Averages = field(kw_only=True)

    @cached_property
    def ratings(self) -> pd.Series:
        """Each agent's expected payoff against the equilibrium; higher is better."""
        return pd.Series(self._averages.ratings, self.payoffs.index, name="rating")

    @cached_property
    def agent_weights(self) -> pd.Series:
        """Each agent's share of the equilibrium. It is not a measure of skill."""
        return pd.Series(self._averages.row, self.payoffs.index, name="weight")

    @cached_property
    def means(self) -> pd.Series:
        """Each agent's plain mean payoff, with copies, without uninformative tasks."""
        return pd.Series(self._averages.means, self.payoffs.index, name="mean")

    @property
    def value(self) -> float:
        """The value of the game, which is the rating of every agent with weight."""
        return self._averages.value

    @property
    def gap(self) -> float:
        """The exploitability of the equilibrium, in the units of the ratings."""
        return self._averages.gap

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The agents, best first, indexed by name.

        The columns are ``rank``, ``rating``, ``weight``, ``tie_break``, ``mean`` and
        ``mean_rank``. Agents with equal ratings are ordered by ``tie_break``, their
        mean payoff with copies counted once. Agents equal in both share a rank, and
        the next agent takes the next rank.
        """
        found = self._averages
        columns = {
            "rank": dense_ranks(found.tie, found.ratings, found.distinct_means),
            "rating": found.ratings,
            "weight": found.row,
            "tie_break": found.distinct_means,
            "mean": found.means,
            "mean_rank": dense_ranks(found.tie, found.means),
        }
        table = pd.DataFrame(columns, self.payoffs.index)
        return table.sort_values("rank", kind="stable")

    @property
    def agent_copies(self) -> Groups:
        """Groups of agents whose payoffs are equal up to rounding error."""
        return groups(self.payoffs.index, self._averages.row_originals)

    def near_agent_copies(self, tolerance: float = 0.05) -> Groups:
        """Returns groups of agents with nearly the same payoffs, copies included.

        Args:
            tolerance: The most by which any payoff may differ from that of the
                group's first member, as a share of the range of all payoffs.

        Raises:
            ValueError: ``tolerance`` is not between 0 and 1.
        """
        game = self.payoffs.to_numpy()[:, self._averages.used]
        return _near_groups(self.payoffs.index, game, tolerance)

    def bootstrap(
        self, resamples: int = 1000, *, confidence: float = 0.95, seed: int | None = 0
    ) -> pd.DataFrame:
        """Returns intervals for the ratings, from the spread of runs or games.

        Tables that could be the true one are drawn, scaled and solved: half around the
        observed table, and half with differences that may be noise pulled together. An
        interval spans the percentiles of both, and is wider the more often the
        equilibrium changes its support. It is meant to hold even the hardest agent's
        true rating at about the stated rate, so for most agents it does more often.

        Args:
            resamples: How many tables to draw.
            confidence: How often an interval should hold the true rating.
            seed: Seeds the draws; None gives fresh ones.

        Returns:
            A row for each agent, with ``rating``, ``low``, ``high`` and ``support``,
            the share of tables around the observed one in which the agent has weight.

        Raises:
            ValueError: No cell has more than one run, or an option is out of range.
        """
        if not isinstance(resamples, int | np.integer) or resamples < 2:
            raise ValueError(
                f"{named('resamples')} is {resamples!r}. Give an integer above 1."
            )
        if not 0 < confidence < 1:
            raise ValueError(f"confidence is {confidence!r}. Give a share like 0.95.")
        if reason := self._why_no_draws():
            raise ValueError(reason)
        draws = resamples // 2
        kinds = self._draws(draws, np.random.default_rng(seed))
        low, high, support = intervals(self._averages, kinds, draws, confidence)
        low, high = np.clip([low, high], *self._limits())
        return self.ratings.to_frame().assign(low=low, high=high, support=support)

    def _draws(self, count: int, rng: np.random.Generator) -> list[Iterator[Rated]]:
        """Rates drawn tables, ``count`` or more in each of two ways."""
        raise NotImplementedError

    def _why_no_draws(self) -> str | None:
        """Says why the table cannot be resampled, if it cannot."""
        raise NotImplementedError

    def _limits(self) -> tuple[float, float]:
        """Returns the least and greatest rating that any table can give."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}(value={self.value:.6g})\n{self.ranking!r}"


@dataclass(frozen=True, eq=False, repr=False)
class AgentRatings(Ratings):
    """The result of `agent_vs_agent`; see `Ratings` for most of its attributes."""

    _results: PairResults = field(kw_only=True)
    _model: LeagueModel | None = field(kw_only=True)

    def decompose(self) -> Decomposition:
        """Returns the transitive and cyclic parts of the results, and their shares.

        It uses the pairs that met, as they were observed, whatever ``missing`` was.
        """
        return decompose(self._results, self.payoffs.index, self._model)

    @cached_property
    def _fitted(self) -> LeagueModel:
        """The league's model, whether or not the ratings rest on it."""
        return self._model or fit_league(self._results)

    def _draws(self, count: int, rng: np.random.Generator) -> list[Iterator[Rated]]:
        modelled = self._model is not None
        return league_draws(self._results, self._fitted, count, rng, modelled=modelled)

    def _why_no_draws(self) -> str | None:
        return why_no_league_draws(self._results, modelled=self._model is not None)

    def _limits(self) -> tuple[float, float]:
        return -np.inf, 0.0


@dataclass(frozen=True, eq=False, repr=False)
class TaskRatings(Ratings):
    """The result of `agent_vs_task`; see `Ratings` for the agents' side."""

    _runs: TaskRuns = field(kw_only=True)

    @cached_property
    def task_weights(self) -> pd.Series:
        """Each task's share of the equilibrium, and so of every rating."""
        return pd.Series(self._averages.col, self.payoffs.columns, name="weight")

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """What each task adds to each agent's rating: its weight times the payoff.

        Each row sums to the agent's rating, unless no task is informative.
        """
        return self.payoffs * self._averages.col + 0.0  # No -0.0 for a weight of 0.

    @cached_property
    def task_difficulty(self) -> pd.Series:
        """Minus the equilibrium agents' scaled score on each task.

        Higher is harder. It is NaN for a task that carries no information.
        """
        difficulty = self._averages.difficulty
        return pd.Series(difficulty, self.payoffs.columns, name="difficulty")

    @property
    def uninformative_tasks(self) -> list[Hashable]:
        """The tasks on which all agents score the same. Their weight is 0."""
        return self.payoffs.columns[~self._averages.informative].tolist()

    @property
    def task_copies(self) -> Groups:
        """Groups of informative tasks whose scaled scores are equal up to rounding."""
        names = self.payoffs.columns[self._averages.used]
        found = self._averages
        return groups(names, found.col_originals) if found.informative.any() else []

    def near_task_copies(self, tolerance: float = 0.05) -> Groups:
        """Returns groups of informative tasks with nearly the same scaled scores.

        Args:
            tolerance: The most by which any score may differ from that on the group's
                first task, as a share of the range of all scaled scores.

        Raises:
            ValueError: ``tolerance`` is not between 0 and 1.
        """
        game = self.payoffs.loc[:, self._averages.informative]
        return _near_groups(game.columns, game.to_numpy().T, tolerance)

    def _draws(self, count: int, rng: np.random.Generator) -> list[Iterator[Rated]]:
        return task_draws(self._runs, rng)

    def _why_no_draws(self) -> str | None:
        return why_no_task_draws(self._runs)

    def _limits(self) -> tuple[float, float]:
        return (0.0, 1.0) if self._runs.scale.observed_range else (-np.inf, np.inf)


def groups(names: pd.Index, originals: Originals) -> Groups:
    """Returns the names in each group that has more than one."""
    shared = np.flatnonzero(np.bincount(originals) > 1)
    return [names[originals == first].tolist() for first in shared]


def _near_groups(names: pd.Index, rows: Floats, tolerance: float) -> Groups:
    if not 0 <= tolerance <= 1:
        raise ValueError(f"tolerance is {tolerance!r}. Give a share from 0 to 1.")
    if rows.size == 0:
        return []
    return groups(names, near_originals(rows, (tolerance + 1e-12) * np.ptp(rows)))
