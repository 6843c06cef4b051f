"""Checks a folder against one call of ``run_study``, and lists the runs left to do."""

import warnings
from pathlib import Path
from typing import NamedTuple

from ribs_eval._study_format import RunKey

from ._execution._work import Job
from ._execution._workers import ThisProcess, Workers
from ._folder._names import Definitions
from ._folder._store import Store
from ._replay._review import Review
from ._run._attempt import RunOptions, Task
from ._run._search import with_fields
from ._user_code._ownership import text_digest
from ._user_code._pickling import pack
from ._user_code._variables import Variables


def _packed(job: Job, name: str, *, remote: bool) -> bytes:
    """Pickles a job for workers, or names the part that cannot be."""
    try:
        return pack("The metrics or callbacks", job, remote=remote)
    except ValueError:
        pack(f"The domain {name!r}", job.domain, remote=remote)
        for algorithm, function in job.algorithms.items():
            pack(f"The algorithm {algorithm!r}", function, remote=remote)
        raise


def _warn_of_generators(definitions: Definitions, due: list[RunKey]) -> None:
    for name in dict.fromkeys(key.domain for key in due):
        for path in definitions["domains", name].generators[:1]:
            warnings.warn(
                f"The domain {name!r} holds a random generator, {path}, which no run "
                "can seed, so all runs may get the same noise. Pass "
                "stochastic=True, and draw the noise from the seeds that it gives.",
                stacklevel=4,
            )


class Call(NamedTuple):
    """The checked arguments of one call."""

    folder: Path
    jobs: dict[str, Job]
    definitions: Definitions
    seeds: list[int]
    keys: list[RunKey]
    budgets: dict[str, int]
    policy: dict[str, str]
    options: RunOptions


def prepare(call: Call, workers: Workers, *, remote: bool) -> tuple[Store, list[Task]]:
    """Checks the folder against a call, and returns the runs that are left to do."""
    jobs, sent = dict(call.jobs), dict[str, Job | bytes]()
    here = isinstance(workers, ThisProcess)
    reset = (
        Variables(dict(next(iter(jobs.values())).metrics)).snapshot() if here else None
    )

    def send(name: str) -> None:
        job = jobs[name]
        sent[name] = (
            job._replace(reset=reset) if here else _packed(job, name, remote=remote)
        )

    # Now, so that what cannot be sent is refused before the folder is made.
    for name in jobs:
        send(name)
    store = Store(
        call.folder,
        call.budgets,
        call.definitions,
        call.policy,
        call.options,
    )
    store.names().refuse_changed_settings()
    for name, job in call.jobs.items():
        if isinstance(job.domain.centroids, int):
            placed = with_fields(job.domain, centroids=store.centroids(job.domain))
            jobs[name] = job._replace(domain=placed)
            send(name)
    # Before any replay here changes them.
    constants = {
        pair: {} if here else jobs[pair[0]].variables(pair[1]).module_constants()
        for pair in {key[:2] for key in call.keys}
    }
    redo = {key for key in call.keys if "redo" in map(call.policy.get, key[:2])}
    unfinished = [key for key in call.keys if key in redo or not store.is_finished(key)]
    store.register(
        call.seeds, call.keys, Review(store, jobs, sent, workers).findings(unfinished)
    )
    for remark in store.remarks:
        warnings.warn(remark, stacklevel=3)

    # Seed by seed, so that an unfinished study can already be compared.
    due = [
        k for k in sorted(call.keys, key=lambda k: k.seed) if not store.is_finished(k)
    ]
    _warn_of_generators(call.definitions, due)
    callbacks = text_digest(next(iter(jobs.values())).callbacks)
    return store, [
        Task(
            key,
            call.budgets[key.domain],
            sent[key.domain],
            store.revisions(key),
            call.options,
            callbacks,
            key in redo,
            constants[key[:2]],
        )
        for key in due
    ]
