"""Tells an edit of an algorithm from the order of a set, which each process picks."""

import contextlib

from ribs_eval.study._execution._workers import LocalProcesses, do_all
from ribs_eval.study._user_code._pickling import dumps

from ._agreement import unlike
from ._observe import Replay

# Two would give a small set the same order too often.
_OTHER_PROCESSES = 3


def follows_sets(
    replay: Replay, old: dict[str, str], new: dict[str, str], *, unedited: bool
) -> bool:
    """Whether a search depends on how its process hashes strings.

    Args:
        replay: That of the search, with the caller's own job.
        old: The ``Variables.string_order`` of the stored run.
        new: That of the replay which differed from it.
        unedited: Whether the source is that of the last call.
    """
    moved = {contents for contents in {*old} & {*new} if old[contents] != new[contents]}
    if "sets" not in moved:
        return False
    # A list that the script has made of a set keeps its order in any copy.
    if len(moved) > 1 and unedited:
        return True
    try:
        replay = replay._replace(job=dumps(replay.job))
    except Exception:  # No other process can have it.
        return False
    with contextlib.closing(LocalProcesses(_OTHER_PROCESSES, None)) as workers:
        outcomes = do_all([replay] * _OTHER_PROCESSES, workers)
    searches = [o.observed["parts"][None] for o in outcomes if not o.error]
    return any(unlike(searches[0], search) for search in searches[1:])
