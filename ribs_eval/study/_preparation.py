"""Checks a folder against one call of ``run_study``, and lists the runs left to do."""

import warnings
from typing import Any

from ._call import Call
from ._domain import with_fields
from ._execution._workers import ThisProcess, Workers
from ._folder._store import Store
from ._replay._algorithm_check import check_algorithms
from ._replay._domain_check import check_domains
from ._run._attempt import Task
from ._user_code._code import UserCode
from ._user_code._ownership import text_digest
from ._user_code._pickling import dumps
from ._user_code._variables import Variables


def _pickled(what: str, item: Any, workers: Workers) -> bytes:
    try:
        return dumps(item, remote=workers.are_remote)
    except Exception as error:
        raise ValueError(
            f"{what} cannot be copied for workers ({error}). Open files, locks and "
            "simulators in the function that uses them, or in an Evaluator's setup. "
            "Or pass jobs=1 and no timeout."
        ) from error


def _ready(domain: str, code: UserCode, workers: Workers) -> UserCode:
    """Notes the code as it is before any run or replay can change its variables."""
    if isinstance(workers, ThisProcess):
        return code._replace(reset=Variables(dict(code.metrics)).snapshot())
    constants = Variables(code._asdict()).module_constants()
    code = code._replace(constants=constants)
    try:
        return code._replace(
            pickled=_pickled("The metrics or callbacks", code, workers)
        )
    except ValueError:  # Another part may be at fault.
        _pickled(f"The domain {domain!r}", code.domain, workers)
        for name, algorithm in code.algorithms.items():
            _pickled(f"The algorithm {name!r}", algorithm, workers)
        raise


def prepare(
    call: Call, given: dict[str, UserCode], workers: Workers
) -> tuple[Store, list[Task]]:
    """Checks the folder against a call, and returns the runs that are left to do."""
    # First, so that what cannot be sent is refused before the folder is made.
    code = {name: _ready(name, each, workers) for name, each in given.items()}
    store = Store(call)
    names = store.names()
    for name in names.values():  # Before anything is spent on replays.
        if name.changed_setting:
            name.refuse(name.changed_setting, name.runs)
    for domain, each in given.items():
        if isinstance(each.domain.centroids, int):
            placed = with_fields(each.domain, centroids=store.centroids(each.domain))
            code[domain] = _ready(domain, each._replace(domain=placed), workers)
    unfinished = [k for k in call.keys if call.redoes(k) or not store.is_finished(k)]
    check_domains(names, code, unfinished, workers)
    check_algorithms(names, code, workers)
    store.register(call.keys, names)

    # Seed by seed, so that an unfinished study can already be compared.
    keys = sorted(call.keys, key=lambda key: key.seed)
    due = [key for key in keys if not store.is_finished(key)]
    for remark in store.remarks:
        warnings.warn(remark, stacklevel=3)
    for domain in dict.fromkeys(key.domain for key in due):
        for path in call.definitions["domains"][domain].generators[:1]:
            warnings.warn(
                f"The domain {domain!r} holds a random generator, {path}, which no run "
                "can seed, so all runs may get the same noise. Pass "
                "stochastic=True, and draw the noise from the seeds that it gives.",
                stacklevel=3,
            )
    callbacks = text_digest(next(iter(code.values())).callbacks)
    return store, [
        Task(
            key,
            call.budgets[key.domain],
            code[key.domain].pickled or code[key.domain],
            store.revisions(key),
            call.options,
            callbacks,
            call.redoes(key),
        )
        for key in due
    ]
