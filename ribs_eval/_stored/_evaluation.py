"""The tags of evaluators and corrected scores."""

from collections import Counter

import numpy as np

from ._entry import Entry, State


def _with_running_means(state: State) -> State:
    """Repeats went round by round, and kept their own sums."""
    from . import new

    count, following = len(state["_mean"]), state["_next"]
    means = new("RunningMeans")
    vars(means).update(
        count=state["rounds"] + (np.arange(count) < following),
        mean=state["_mean"],
        squares=state["_squares"],
        _in_use=np.ones(count, dtype=bool),
    )
    return {
        "solutions": state["elites"]["solution"],
        "wanted": state["wanted"],
        "average": "mean",
        "done": state["rounds"] * count + following,
        "means": means,
        "values": None,
        "_first": 2**30,
    }


def _with_timeout(state: State) -> State:
    state.pop("_session", None)
    return state | {"timeout": None}


ENTRIES = {
    "CorrectedScore": Entry("study._correction._own_loop:CorrectedScore"),
    "Evaluator": Entry(
        "study._evaluation._evaluator:Evaluator",
        migrations=(_with_timeout,),
    ),
    "reevaluate": Entry("study:reevaluate", "study._evaluation._reevaluate.reevaluate"),
    "RunningMeans": Entry("_running_means:RunningMeans"),
    # The parts of a run's saved state. A run that goes on makes its calls anew.
    "RunCalls": Entry("study._evaluation._calls:Calls"),
    "RunEvaluate": Entry(
        "study._run._budget:CountedEvaluate",
        migrations=(lambda state: state | {"sizes": Counter()},),
    ),
    "RunExtraFields": Entry("study._run._extra_fields:ExtraFields"),
    "RunFailureLog": Entry("study._evaluation._failures:FailureLog"),
    "RunRepeats": Entry(
        "study._correction._repeats:Repeats", migrations=(_with_running_means,)
    ),
    "RunSnapshots": Entry("study._correction._points:Snapshots"),
}
