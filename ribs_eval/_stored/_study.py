"""The tags of ``ribs_eval.study``."""

import numpy as np

from ._entry import Entry, State, public

ALGORITHMS_OF_0_1 = [
    "cma_mae",
    "cma_me_imp",
    "line_map_elites",
    "map_elites",
    "me_map_elites",
    "nash_cma_mae",
    "nash_emitters",
    "nash_parents",
]
_DOMAINS = ["arm", "plateau", "rastrigin", "sphere"]
DOMAIN_FIELDS_SINCE_0_1 = {
    "centroids": None,
    "measure_names": None,
    "stochastic": False,
}


def _with_recorder(state: State) -> State:
    """Moves what a search had recorded into a recorder."""
    from . import new

    recorder = new("RunRecorder")
    moved = "_watched archive_identity emitters curves own_curves effort"
    vars(recorder).update(
        {name: state.pop(name) for name in moved.split()},
        _scheduler=state["scheduler"],
        limit=state.pop("_limit"),
        metric_names=list(state.pop("metrics")),
        seconds=np.array([state.pop("seconds"), state.pop("_wall")]),
        overspent=False,
    )
    state.pop("callbacks_revision", None)
    snapshots = new("RunSnapshots")
    snapshots.__init__()
    return state | {"recorder": recorder, "snapshots": snapshots}


ENTRIES = {
    "Domain": Entry(
        "study:Domain",
        "study._domain.Domain",
        (lambda state: DOMAIN_FIELDS_SINCE_0_1 | state,),
    ),
    **public(
        "study",
        FailedRuns="_study",
        run_study="_study",
        spawn_seeds="_seeds",
        **dict.fromkeys([*ALGORITHMS_OF_0_1, "emitter_pool"], "_algorithms"),
        **dict.fromkeys(_DOMAINS, "_domains"),
    ),
    # The parts of a run's saved state.
    "RunIteration": Entry("study._run._iteration:Iteration"),
    "RunSearch": Entry("study._run._search:Search", None, (_with_recorder,)),
    "RunRecorder": Entry("study._run._recorder:Recorder"),
    "RunSource": Entry("study._run._recorder:Watched"),
    "RunTrace": Entry("study._replay._trace:Trace"),
    "RunTracedCalls": Entry("study._replay._trace:TracedCalls"),
    "RunTracedJacobian": Entry("study._replay._trace:TracedJacobian"),
    # The functions of the simulator domains.
    "make_lander": Entry("study._bundled._control:_make_lander"),
    "make_cheetah": Entry("study._bundled._control:_make_cheetah"),
    "evaluate_lander": Entry("study._bundled._control:_land"),
    "evaluate_lander_on_terrain": Entry("study._bundled._control:_land_on"),
    "evaluate_cheetah": Entry("study._bundled._control:_run"),
    # The functions that a bundled Domain holds.
    **{
        f"evaluate{name}": Entry(
            f"study._bundled._test_functions:{name}", f"study._domains.{name}"
        )
        for domain in _DOMAINS
        for name in [f"_{domain}", f"_{domain}_jacobian"]
    },
}
