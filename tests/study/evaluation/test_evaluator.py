import contextlib
import dataclasses
import multiprocessing
import os
import pickle
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from ribs_eval import analysis, study
from ribs_eval.study._arguments import with_executor


class Simulator:
    """Cannot be pickled, and notes its process on opening and minus that on closing."""

    def __init__(self, notes):
        self.notes, self.lock = notes, threading.Lock()
        notes.add([os.getpid()])

    def close(self):
        self.notes.add([-os.getpid()])


def rollout(x, seed, simulator):
    with simulator.lock:
        return 50 + x[2] + seed % 5, x[:2], {"path": [1] * (1 + seed % 2)}


def domain_of(evaluate, stochastic=True):
    small = study.sphere(6, (8, 8))
    return {"d": dataclasses.replace(small, evaluate=evaluate, stochastic=stochastic)}


@pytest.mark.parametrize(
    "executor",
    [
        2,
        partial(ThreadPoolExecutor, 2),
        partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn")),
    ],
)
def test_each_worker_opens_and_closes_once_and_changes_nothing(
    run, notes, figures, tmp_path, executor, recwarn
):
    path = notes.file

    # Local, so that they travel by value to processes that cannot import this file.
    def note(ids):
        with path.open("a") as file:
            print(*ids, file=file)

    @contextlib.contextmanager
    def setup():
        note([os.getpid()])
        yield threading.Lock()
        note([-os.getpid()])

    def rollout(x, seed, lock):
        with lock:
            return 50 + x[2] + seed % 5, x[:2]

    options = {"seeds": 1, "evaluations": 1100, "reevaluations": 2}
    for name, where in [("here", None), ("spread", executor)]:
        notes.clear()
        evaluate = study.Evaluator(rollout, setup=setup, executor=where)
        run(domains=domain_of(evaluate), folder=tmp_path / name, **options)
        opened = [pid for pid in notes.seeds() if pid > 0]
        assert 1 <= len(opened) <= (1 if where is None else 2)
        assert sorted(notes.seeds()) == sorted([*opened, *(-pid for pid in opened)])
    assert (os.getpid() in opened) == (
        getattr(executor, "func", 0) is ThreadPoolExecutor
    )
    assert figures(tmp_path / "here") == figures(tmp_path / "spread")
    assert not [str(w.message) for w in recwarn if w.category is UserWarning]


def test_an_open_executor_is_used_and_left_open(run, notes):
    with ThreadPoolExecutor(1) as executor:
        evaluate = study.Evaluator(
            rollout, setup=partial(Simulator, notes), executor=executor
        )
        assert run(domains=domain_of(evaluate), evaluations=20, jobs=None) == 2
        assert executor.submit(int).result() == 0
        with pytest.raises(ValueError, match="serves only this process"):
            run(domains=domain_of(evaluate), jobs=2)
    assert np.sign(notes.seeds()).tolist() == [1, -1] * 2


def test_more_cores_for_each_run_keep_the_timeout():
    (domain,) = with_executor(domain_of(study.Evaluator(print, timeout=5)), 2).values()
    assert (domain.evaluate.executor, domain.evaluate.timeout) == (2, 5)


def test_the_simulator_is_closed_after_an_error(run, notes):
    evaluate = study.Evaluator(
        lambda x, simulator: 1 / 0, setup=partial(Simulator, notes)
    )
    with pytest.raises(study.FailedRuns, match="ZeroDivisionError"):
        run(domains=domain_of(evaluate, stochastic=False), seeds=1)
    assert np.sign(notes.seeds()).tolist() == [1, -1]


def test_a_function_of_batches_can_have_a_simulator(run, notes, recwarn):
    class Own:
        def __enter__(self):
            self.simulator = Simulator(notes)

        def __exit__(self, *_):
            self.simulator.close()

        def __call__(self, x, seeds):
            return batch(x, seeds, self.simulator)

    def batch(x, seeds, simulator):
        return np.array(seeds) % 5 + simulator.lock.locked(), x[:, :2]

    ours = study.Evaluator(batch, setup=partial(Simulator, notes), batch=True)
    for name, evaluate in {"own": Own(), "ours": ours}.items():
        for budget in [1100, 1700]:
            notes.clear()
            domains = {name: domain_of(evaluate)["d"]}
            run(domains=domains, seeds=1, evaluations=budget, reevaluations=1)
            assert np.sign(notes.seeds()).tolist() == [1, -1]
    assert not [w for w in recwarn if "pickled" in str(w.message)]


def test_global_noise_is_fresh_for_each_solution_and_repeatable():
    evaluate = study.Evaluator(lambda x, seed: (np.random.rand(), x))  # noqa: NPY002
    first, again = (evaluate(np.eye(3), seeds)[0] for seeds in [[1, 2, 3], [3, 2, 1]])
    assert len(set(first)) == 3
    assert first.tolist() == again[::-1].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"setup": object()}, "what makes the simulator"),
        ({"executor": 0}, "executor must be"),
        ({"executor": "many"}, "executor must be"),
        ({"executor": 2, "batch": True}, "leave out batch"),
        ({"timeout": 1, "batch": True}, "leave out batch"),
        ({"timeout": 0}, "positive number of seconds"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        study.Evaluator(print, **arguments)


@pytest.mark.parametrize(
    ("evaluate", "message"),
    [
        (study.Evaluator(lambda x: (1.0, x[0], x[1])), "all measures in one list"),
        (lambda x: (x.sum(), x[:2]), r"use Evaluator\(function\)"),
        (lambda x: (x[:, 0], x[:, :2], {"steps": 3}), "a single value for 'steps'"),
        (lambda x: (x[:, 0], x[:, :2], {"index": x}), "cannot be named 'index'"),
    ],
)
def test_wrong_results_are_explained(run, evaluate, message):
    with pytest.raises(study.FailedRuns, match=message):
        run(domains=domain_of(evaluate, stochastic=False), seeds=1)


@pytest.mark.parametrize("executor", [None, partial(ThreadPoolExecutor, 1), 2])
def test_views_of_the_simulator_keep_each_episodes_values(executor):
    def rollout(x, state):
        state[:] = x
        x[:] = -1
        return state[:1].reshape(()), state[:2], {"pose": state, "log": {"end": state}}

    solutions = np.arange(600.0).reshape(200, 3)
    evaluate = study.Evaluator(rollout, setup=partial(np.zeros, 3), executor=executor)
    objective, measures, fields = evaluate(solutions)
    assert solutions.ravel().tolist() == list(range(600))
    assert np.array_equal(objective, solutions[:, 0])
    assert np.array_equal(measures, solutions[:, :2])
    assert np.array_equal(fields["pose"], solutions)
    assert np.array_equal([log["end"] for log in fields["log"]], solutions)


def test_a_function_of_batches_may_reuse_its_arrays(run, tmp_path):
    buffer = np.zeros((10, 3))

    def reusing(x):
        buffer[:] = x[:, :3]
        return buffer[:, 2], buffer[:, :2], {"log": [{"end": row} for row in buffer]}

    class TwoBatches:
        def __init__(self, domain, seed):
            self.result_archive = domain.archive()
            self.rng = np.random.default_rng(seed)

        def step(self, evaluate):
            batches = self.rng.uniform(0, 15, (2, 10, 6))
            for x, result in [(x, evaluate(x)) for x in batches]:
                self.result_archive.add(x, *result[:2])

    domains = domain_of(reusing, stochastic=False)
    run({"a": TwoBatches}, domains, seeds=1, evaluations=60, on_change="keep")
    elites = analysis.read_elites(tmp_path, "d", "a", 0)
    assert np.array_equal(elites["measures"], elites["solution"][:, :2])
    assert np.array_equal([e["end"] for e in elites["log"]], elites["solution"][:, :3])


def test_a_large_function_is_not_sent_with_every_solution():
    sent, weights = [], np.ones(100_000)

    class Counting(ThreadPoolExecutor):
        def submit(self, *call):
            sent.append(len(pickle.dumps(call)))
            return super().submit(*call)

    def rollout(x):
        time.sleep(0.001)
        return x[0] * weights[0], x

    solutions = np.arange(200.0)[:, None]
    with study.Evaluator(rollout, executor=partial(Counting, 3)) as evaluate:
        for _ in range(3):
            assert evaluate(solutions)[0].tolist() == list(range(200))
    assert sum(sent) < 30 * weights.nbytes


def test_workers_that_remember_nothing_get_the_function_each_time():
    class Forgetful:
        def submit(self, *call):
            # Each stays alive, so that no thread gets the identity of another.
            return stack.enter_context(ThreadPoolExecutor(1)).submit(*call)

    weights = np.ones(100_000)
    evaluate = study.Evaluator(lambda x: (x[0] * weights[0], x), executor=Forgetful())
    with contextlib.ExitStack() as stack:
        assert evaluate(np.arange(30.0)[:, None])[0].tolist() == list(range(30))
