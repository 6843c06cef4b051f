"""What belongs to a process: its global random generators, and its worker processes."""

import contextlib
import os
import pkgutil
import random
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from ._seeds import spawn_seeds

_ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ],
    "1",
)
_GENERATORS = {
    id(pkgutil.resolve_name(name)): name
    for name in ["random:random.__self__", "numpy.random:rand.__self__"]
}


def _exit_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # After kill -9, nobody would collect this worker's result.
    threading.Thread(target=watch, daemon=True).start()


def process_pool(count: int) -> ProcessPoolExecutor:
    """Returns workers that have one BLAS thread each, and end with this process."""
    return ProcessPoolExecutor(
        max_workers=count,
        env=_ONE_THREAD,
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
    )


def global_generator_name(value: Any) -> str | None:
    """Returns where any process finds a global generator; None for another value."""
    return _GENERATORS.get(id(value))


def global_random_state() -> dict[str, Any]:
    """Returns the states of ``random``, ``np.random`` and, if it is loaded, torch."""
    state = {"python": random.getstate(), "numpy": np.random.get_state()}  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        state["torch"] = torch.get_rng_state().numpy()
    return state


def set_global_random_state(state: dict[str, Any]) -> None:
    """Restores what :func:`global_random_state` returned, or some of it."""
    if "python" in state:
        random.setstate(state["python"])
    if "numpy" in state:
        np.random.set_state(state["numpy"])  # noqa: NPY002
    if "torch" in state and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.as_tensor(state["torch"]))


def seed_globals(seed: int) -> None:
    """Makes code that draws from the global generators repeatable."""
    random.seed(seed)
    # Both are Mersenne Twisters, so they should not share a seed.
    np.random.seed((seed + 1) % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def seed_run(seed: int) -> None:
    """Seeds the global generators as at the start of a run."""
    seed_globals(spawn_seeds(seed, 1, "globals")[0])


class Abandoned(BaseException):
    """Ends a run that nobody waits for any more."""


@contextlib.contextmanager
def globals_restored() -> Iterator[None]:
    """Leaves the global generators as they were."""
    state = global_random_state()
    try:
        yield
    except Abandoned:
        raise  # By now the generators may be another run's.
    except BaseException:
        set_global_random_state(state)
        raise
    set_global_random_state(state)
