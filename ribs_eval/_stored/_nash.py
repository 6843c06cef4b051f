"""The tags of ``ribs_eval.nash``."""

import math

from ._entry import Entry, State, public

# In 0.1.0, ratings held a partial of a function that resampled. Each such function's
# old name now leads to the class that holds its arguments.


def _task_runs(state: State) -> State:
    resample = state.pop("_resample")
    return state | {"_runs": resample.func(*resample.args)}


def _pair_results(state: State) -> State:
    resample = state.pop("_resample")
    if len(resample.args) == 3:
        results = resample.func(*resample.args)
    else:
        cells, convert = resample.args
        results = resample.func(cells, **getattr(convert, "keywords", {}))
    return state | {"_results": results, "_model": None}


def _unknown_chance(state: State) -> State:
    return state | {"corrected_cyclic_share": math.nan, "cyclic_p": math.nan}


_PAIR_RUNS = "nash._inputs._pair_results:PairRuns"

ENTRIES = {
    **public(
        "nash",
        Equilibrium="_game",
        MElo="_elo",
        Ratings="_results",
        SolverError="_game",
        agent_vs_agent="_agent_vs_agent",
        agent_vs_task="_agent_vs_task",
        elo="_elo",
        maxent_nash="_solver",
        melo="_elo",
    ),
    "AgentRatings": Entry(
        "nash:AgentRatings", "nash._results.AgentRatings", (_pair_results,)
    ),
    "Averages": Entry("nash._ratings._averaging:Averages", "nash._averaging.Averages"),
    "Cells": Entry("nash._inputs._cells:Cells", "nash._cells.Cells"),
    "Decomposition": Entry(
        "nash:Decomposition", "nash._decomposition.Decomposition", (_unknown_chance,)
    ),
    "LeagueFactor": Entry("nash._ratings._league_model:Factor"),
    "LeagueGraph": Entry("nash._inputs._graph:Graph"),
    "LeagueModel": Entry("nash._ratings._league_model:LeagueModel"),
    "Lottery": Entry("nash:Lottery"),
    "Matches": Entry(
        "nash._inputs._pair_results:Matches", "nash._agent_vs_agent._resample_matches"
    ),
    "PairRuns": Entry(_PAIR_RUNS, "nash._agent_vs_agent._resample_runs"),
    "TaskRatings": Entry(
        "nash:TaskRatings", "nash._results.TaskRatings", (_task_runs,)
    ),
    "TaskRuns": Entry("nash._inputs._scores:TaskRuns", "nash._agent_vs_task._resample"),
    "TaskScale": Entry("nash._inputs._scores:Scale", "nash._agent_vs_task._Scale"),
    # These two are named by pickles of 0.1.0, and dropped by the migration.
    "antisymmetric": Entry(
        "nash._inputs._pairs:antisymmetric", "nash._pairs.antisymmetric"
    ),
    "rate_odds": Entry(_PAIR_RUNS, "nash._agent_vs_agent._rate_odds"),
}
