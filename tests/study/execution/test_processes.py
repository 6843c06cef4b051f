import importlib
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest
import threadpoolctl

from ribs_eval import analysis, study

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")

# Each run leaves a note as it starts, and waits while a file hold-<seed> exists.
SCRIPT = """
import os, pathlib, sys, time
from ribs_eval import study

def noted(domain, seed):
    pathlib.Path(f"started-{seed}-{os.getpid()}").touch()
    while pathlib.Path(f"hold-{seed}").exists():
        time.sleep(0.02)
    return study.map_elites(domain, seed)

done = study.run_study(
    "study", {"small": study.sphere(6, (8, 8))}, {"map_elites": noted},
    seeds=4, evaluations=1200, jobs=int(sys.argv[1]), progress=False,
)
print(done)
"""


@pytest.fixture
def start(tmp_path):
    processes = []

    def start(jobs):
        command = [sys.executable, "-c", SCRIPT, str(jobs)]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_give_the_same_figures_and_outlive_a_death(run, figures, tmp_path):
    parent, notes = os.getpid(), tmp_path / "notes"
    notes.mkdir()

    def noted(domain, seed):
        (notes / f"{seed}-{os.getpid()}").touch()
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
        if seed == 2 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return study.map_elites(domain, seed)

    with pytest.raises(study.FailedRuns, match=r"seed 2: The worker died") as failure:
        run([noted], folder=tmp_path / "two", seeds=8, jobs=2)
    assert list(failure.value.errors) == [("small", "noted", 2)]
    seeds, workers = zip(*(n.name.split("-") for n in notes.iterdir()), strict=True)
    assert sorted(seeds) == list("01234567")  # No run was paid for twice.
    assert len(set(workers)) in (2, 3)

    assert run([noted], folder=tmp_path / "two", seeds=8) == 1
    run([noted], folder=tmp_path / "one", seeds=8)
    assert figures(tmp_path / "two") == figures(tmp_path / "one")


def test_a_second_process_shares_the_work_and_takes_over_after_kill_9(
    start, run, figures, tmp_path
):
    for seed in [1, 2]:
        (tmp_path / f"hold-{seed}").touch()
    first = start(jobs=2)
    wait_until(lambda: len(list(tmp_path.glob("started-*"))) == 3)
    workers = psutil.Process(first.pid).children()

    # Seed 0 is stored, and the first process is busy with 1 and 2.
    second = start(jobs=1)
    wait_until(lambda: len(list(tmp_path.glob("study/runs/*.npz"))) == 2)
    started = {p.name[8] for p in tmp_path.glob(f"started-*-{second.pid}")}
    assert started == {"0", "3"}  # The first is the replay of a stored run.
    with pytest.warns(UserWarning, match="not finished"):
        assert analysis.read_study(tmp_path / "study")["seed"].tolist() == [0, 3]

    first.kill()
    wait_until(lambda: all(map(has_ended, workers)))
    for hold in tmp_path.glob("hold-*"):
        hold.unlink()
    assert second.communicate(timeout=300)[0].strip() == b"3"

    def noted(domain, seed):  # A study also stores the name of the function.
        return study.map_elites(domain, seed)

    run({"map_elites": noted}, folder=tmp_path / "unbroken", seeds=4)
    assert figures(tmp_path / "study") == figures(tmp_path / "unbroken")


NOISY = """
import dataclasses, os, signal, sys, traceback
import numpy as np
from ribs_eval import study

def evaluate(x, seeds):
    with open("paid", "a") as file:
        if not any("_replays" in f.filename for f in traceback.extract_stack()):
            print(len(x), file=file)  # Not in a replay.
    if os.path.exists("doomed") and os.path.getsize("paid") > 8:
        os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)
    return x[:, 2] + 50 + np.random.rand(len(x)) + np.array(seeds) % 3, x[:, :2]

small = study.sphere(6, (8, 8))
domain = dataclasses.replace(small, evaluate=evaluate, stochastic=True)
study.run_study(
    sys.argv[1], {"noisy": domain}, ["map_elites"], seeds=1, evaluations=2400,
    checkpoint_seconds=0, jobs=int(sys.argv[2]), progress=False,
)
"""


def test_a_run_goes_on_after_kill_9(figures, tmp_path):
    def script(folder, jobs):
        (tmp_path / "paid").write_text("")
        command = [sys.executable, "-c", NOISY, folder, str(jobs)]
        status = subprocess.run(
            command, cwd=tmp_path, stderr=subprocess.DEVNULL
        ).returncode
        return status, (tmp_path / "paid").read_text().split()

    # The worker kills the script, whose child it is, and itself.
    (tmp_path / "doomed").touch()
    assert script("killed", jobs=2) == (-signal.SIGKILL, ["540"] * 3)
    (tmp_path / "doomed").unlink()
    assert script("killed", jobs=1) == (0, ["540", "540", "240"])
    script("unbroken", jobs=1)
    assert figures(tmp_path / "killed") == figures(tmp_path / "unbroken")


def test_a_run_that_hangs_in_c_code_is_stopped(run, tmp_path, monkeypatch):
    # A worker imports this module afresh, and does not see this.
    (tmp_path / "settings.py").write_text("DIVISOR = 0")
    monkeypatch.syspath_prepend(tmp_path)
    settings = importlib.import_module("settings")
    settings.DIVISOR = 1

    def stuck(domain, seed):
        return re.match("(a*)*b", "a" * 99) if seed == 0 else 1 / settings.DIVISOR

    with (
        pytest.raises(study.FailedRuns, match="seed 0: TimeoutError") as failure,
        pytest.warns(UserWarning, match="DIVISOR is 0 and not 1"),
    ):
        run([stuck], timeout=3)
    assert "in stuck" in failure.value.errors["small", "stuck", 0]
    assert "ZeroDivisionError" in failure.value.errors["small", "stuck", 1]
