"""Executes runs on a Dask cluster, which needs no disk in common with this process."""

import contextlib
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import Future

from ribs_eval.study._processes import Abandoned
from ribs_eval.study._run._saved_state import FileChannel

from ._work import Outcome, Work, execute
from ._workers import Workers

try:
    from distributed import Client, Queue, Variable, get_client, get_worker
except ImportError as error:
    raise ValueError(
        "Running on a cluster needs Dask: pip install 'ribs_eval[dask]'."
    ) from error

_PATIENCE_SECONDS = 10


class _SchedulerChannel:
    """Keeps a run's state on the Dask scheduler, and tells the study to fetch it."""

    def __init__(self, name: str, news: str) -> None:
        self._client = get_client()
        self._worker = get_worker().address
        self._key = get_worker().get_current_task()
        self._news = news
        self.variable = Variable(name, self._client)

    def load(self) -> bytes | None:
        # If Dask repeats the run of a dead worker, this is what that one saved.
        return self.variable.get(timeout=_PATIENCE_SECONDS) or None

    def save(self, state: bytes) -> None:
        # Dask cannot interrupt a call, even when the study has been killed.
        if self._key not in self._client.processing([self._worker])[self._worker]:
            raise Abandoned
        self.variable.set(state)
        Queue(self._news, self._client).put(self.variable.name)


def _execute(task: Work, name: str, news: str, timeout: float | None) -> Outcome:
    channel = _SchedulerChannel(name, news)
    try:
        return execute(task, channel, timeout)
    except Abandoned:
        channel.variable.delete()
        return Outcome(error="The study no longer waits for this run.")


@contextlib.contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ConnectionError(
            "Lost the connection to the Dask scheduler. Finished runs are stored; "
            "run the study again to resume."
        ) from error


class DaskWorkers(Workers):
    """A cluster. Dask itself repeats the calls of a worker that dies."""

    are_remote = True

    def __init__(self, cluster: str | Client, timeout: float | None) -> None:
        super().__init__(timeout)
        self._borrowed = isinstance(cluster, Client)
        if not isinstance(cluster, Client):
            cluster = Client(cluster, set_as_default=False)
        self._client = cluster
        self._executor = cluster.get_executor(pure=False)
        self._news = Queue(f"ribs-eval-{uuid.uuid4().hex}", cluster)
        self._files: dict[str, FileChannel] = {}
        self._names: dict[Future, str] = {}
        self._warn_at = time.monotonic() + _PATIENCE_SECONDS
        if any(threads > 1 for threads in cluster.nthreads().values()):
            warnings.warn(
                "A Dask worker does one run at a time, whatever its threads. To use "
                "all cores, start the workers with --nworkers auto --nthreads 1.",
                stacklevel=4,
            )

    def capacity(self) -> int:
        with _connected():
            count = len(self._client.nthreads())
        if not count and time.monotonic() > self._warn_at:
            self._warn_at = float("inf")
            warnings.warn("The Dask cluster has no workers. Waiting.", stacklevel=4)
        # An adaptive cluster starts workers only while it has work.
        return max(count, 1)

    def submit(self, task: Work, files: FileChannel) -> Future:
        name = f"ribs-eval-{uuid.uuid4().hex}"
        state = files.load() or b""
        with _connected():
            Variable(name, self._client).set(state)
            future = self._executor.submit(
                _execute, task, name, self._news.name, self._timeout
            )
        self._files[name], self._names[future] = files, name
        return future

    def collect_states(self) -> None:
        with _connected():
            names = {*self._news.get(batch=True)} & self._files.keys()
            states = {name: Variable(name, self._client).get() for name in names}
        for name, state in states.items():
            self._files[name].save(state)

    def outcome(self, future: Future) -> Outcome:
        self._forget(self._names.pop(future))
        return super().outcome(future)

    def _forget(self, name: str) -> None:
        del self._files[name]
        if self._client.status == "running":
            Variable(name, self._client).delete()

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        for name in list(self._files):
            self._forget(name)
        if not self._borrowed:
            self._client.close()
