"""Hands the runs of a study to workers, and stores what comes back."""

import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from ribs_eval._study_format import RunKey
from ribs_eval.study._folder._locks import Release
from ribs_eval.study._folder._store import Store
from ribs_eval.study._run._attempt import Task

from ._work import Outcome
from ._workers import POLL_SECONDS, Workers


def run_tasks(
    tasks: Iterable[Task], store: Store, workers: Workers
) -> Iterator[tuple[RunKey, Outcome | None]]:
    """Yields each run as it ends, with None if another process has done it."""
    waiting = deque(tasks)
    running: dict[Future, tuple[RunKey, Release]] = {}
    claims: set[Release] = set()
    warned: set[str] = set()
    try:
        while waiting or running:
            capacity = workers.capacity()
            for _ in range(len(waiting)):
                if len(running) >= capacity:
                    break
                task = waiting.popleft()
                release = store.claim(task.key)
                if release is None:
                    # The process that has it may yet fail or be killed.
                    waiting.append(task)
                elif store.is_finished(task.key):
                    release()
                    yield task.key, None
                else:
                    claims.add(release)
                    task = task._replace(searched=store.searched(task.key))
                    future = workers.submit(task, store.state_files(task.key))
                    running[future] = task.key, release
            if waiting and not running:
                time.sleep(POLL_SECONDS)
            ended = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
            workers.collect_states()
            for future in ended:
                key, release = running.pop(future)
                outcome = workers.outcome(future)
                store.save(key, outcome)
                claims.discard(release)
                release()
                for message in outcome.warnings:
                    if message not in warned:
                        warned.add(message)
                        warnings.warn(f"{key}: {message}", stacklevel=3)
                yield key, outcome
    finally:
        for release in claims:
            release()
