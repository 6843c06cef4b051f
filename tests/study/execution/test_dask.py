import contextlib
import dataclasses
import importlib
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest

from ribs_eval import study
from ribs_eval.study import FailedRuns
from ribs_eval.study._run._saved_state import FileChannel

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")

LOOPBACK = "127.0.0.1"
MODULE = """
import os, signal, time
import numpy as np
from ribs_eval import study

def noisy(x, seeds):
    # Each worker has a folder of its own.
    with open("paid", "a") as file:
        if len(x) > 12:  # Smaller batches are replays.
            print(seeds[0], file=file)
    if os.environ.get("DOOMED") == "yes" and os.path.getsize("paid") > 25:
        os.kill(os.getpid(), signal.SIGKILL)
    return x[:, 2] + 50 + np.random.rand(len(x)) + np.array(seeds) % 3, x[:, :2]

def stuck(domain, seed):
    time.sleep(9999)

def fragile(domain, seed):
    if seed == 5:
        raise RuntimeError("no licence")
    return study.map_elites(domain, seed)
"""


def in_threads():
    return distributed.Client(
        processes=False,
        protocol="tcp",
        scheduler_port=0,
        worker_dashboard_address=f"{LOOPBACK}:0",
        n_workers=1,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        set_as_default=False,
    )


@pytest.fixture
def cluster():
    with distributed.LocalCluster(
        n_workers=0,
        host=LOOPBACK,
        scheduler_port=0,
        dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster


@pytest.fixture
def workers(cluster, tmp_path):
    """Two workers, each in a folder of its own. The first dies in its first run."""
    processes = []
    for doomed in ["yes", "no"]:
        (tmp_path / doomed).mkdir()
        command = [sys.executable, "-m", "distributed.cli.dask_worker"]
        command += [cluster.scheduler_address, "--nthreads=1", "--no-nanny"]
        command += [f"--host={LOOPBACK}", f"--dashboard-address={LOOPBACK}:0"]
        command += ["--no-dashboard", "--local-directory=scratch"]
        environment = os.environ | {"DOOMED": doomed}
        processes.append(
            subprocess.Popen(command, cwd=tmp_path / doomed, env=environment)
        )
    try:
        cluster.wait_for_workers(2, timeout=300)
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_figures(
    cluster, workers, run, figures, tmp_path, monkeypatch
):
    # The workers can find neither this module nor, by its relative path, the study.
    (tmp_path / "only_here.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module("only_here")
    domain = dataclasses.replace(
        study.sphere(6, (8, 8)), evaluate=module.noisy, stochastic=True
    )
    run = partial(
        run, domains={"noisy": domain}, evaluations=2400, checkpoint_seconds=0
    )
    remote = {"folder": "remote", "jobs": None, "dask": cluster.scheduler_address}

    def paid():
        return sum(len(path.read_text().split()) for path in tmp_path.glob("*/paid"))

    assert run([module.fragile], seeds=3, **remote) == 3
    assert [worker.poll() for worker in workers] == [-signal.SIGKILL, None]
    assert paid() == 3 * 5 + 1  # Only the batch that the worker died in was repeated.
    assert run([module.fragile], seeds=3, evaluations=2800, **remote) == 3
    assert paid() == 3 * 7 + 1
    assert not list(tmp_path.glob("*/remote"))
    run([module.fragile], seeds=3, evaluations=2800, folder="local")
    assert figures("remote") == figures("local")

    with distributed.Client(cluster, set_as_default=False) as client:
        remote["dask"] = client
        with pytest.raises(FailedRuns, match=r"(?s)1 of 2.*no licence"):
            run([module.fragile], seeds=[4, 5], evaluations=2800, **remote)
        with pytest.raises(FailedRuns, match=r"timeout of 0\.5 seconds") as failure:
            run([module.stuck], seeds=1, evaluations=2800, timeout=0.5, **remote)
        assert "in stuck" in failure.value.errors["noisy", "stuck", 0]
        assert client.status == "running"
        held = cluster.scheduler.extensions["variables"].variables
        deadline = time.monotonic() + 60
        while held and time.monotonic() < deadline:  # Deleting waits for no answer.
            time.sleep(0.02)
        assert not held


def test_the_state_reaches_the_caller_while_a_run_is_under_way(
    run, notes, figures, tmp_path, monkeypatch
):
    def slow(x, seeds):
        notes.add(seeds)
        while len(notes.seeds()) == 1620 and not resumed.exists():
            time.sleep(0.02)
        return x[:, 2] + 50 + np.array(seeds) % 3, x[:, :2]

    def interrupt(self, state, save=FileChannel.save):
        save(self, state)
        if b'"evaluations": 1080' in state[:99]:
            raise KeyboardInterrupt

    resumed = tmp_path / "resumed"
    domain = dataclasses.replace(
        study.sphere(6, (8, 8)), evaluate=slow, stochastic=True
    )
    run = partial(
        run, domains={"d": domain}, seeds=1, evaluations=2700, checkpoint_seconds=0
    )
    with in_threads() as client:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(FileChannel, "save", interrupt)
            run(jobs=None, dask=client)
        while any(client.processing().values()):
            time.sleep(0.02)
        resumed.touch()
        client.submit(int).result()
        assert len(notes.seeds()) == 1620  # The worker gave up the abandoned run.
        assert run(jobs=None, dask=client) == 1
    assert len(notes.seeds()) == 2700 + 540
    run(folder=tmp_path / "unbroken")
    assert figures(tmp_path) == figures(tmp_path / "unbroken")


def test_a_client_evaluates_single_solutions(notes):
    @contextlib.contextmanager
    def setup():
        notes.add([1])
        yield 10
        notes.add([0])

    def rollout(x, seed, simulator):
        return seed + simulator, x

    with in_threads() as client:
        with study.Evaluator(rollout, setup=setup, executor=client) as evaluate:
            for _ in range(2):
                assert evaluate(np.eye(3), [1, 2, 3])[0].tolist() == [11, 12, 13]
        assert notes.seeds() == [1, 0]
        assert client.status == "running"


def test_losing_the_scheduler_ends_the_study_resumably(cluster, run, monkeypatch):
    monkeypatch.setattr("ribs_eval.study._execution._dask._PATIENCE_SECONDS", 0)
    closer = threading.Thread(target=cluster.close)
    seen = []

    def close_on_warning(message, *_):
        seen.append(str(message))
        closer.start()

    with (
        pytest.MonkeyPatch.context() as patch,
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
    ):
        patch.setattr("warnings.showwarning", close_on_warning)
        with pytest.raises(ConnectionError, match="run the study again"):
            run(jobs=None, dask=cluster.scheduler_address)
    closer.join()
    assert "no workers" in seen[0]
    assert run() == 2
