"""A run uses exactly what the script made, and gives solutions back as they were."""

import collections
import dataclasses
import enum
import json
import time
from pathlib import Path

import numpy as np
import pytest
from ribs.archives import GridArchive

from ribs_eval import _bytecode, _typed_json, analysis, study
from ribs_eval.tracking import Checkpoint, TrackedArchive, load_checkpoint

# Like gymnasium's, its pickle keeps only the constructor's arguments.
SIMULATOR = """
class Simulator(dict):
    gravity = 10
    def __reduce__(self): return Simulator, ()
"""
GRAVITY = """
import helpers
ENV = helpers.Simulator()
ENV.gravity = 2
def evaluate(x):
    return np.full(len(x), ENV.gravity), x[:, :2]
"""
COUNTERS = """
COUNT, SIZES = 0, []
plain = evaluate
def evaluate(x):
    global COUNT
    COUNT += len(x)
    SIZES.append(len(x))
    return plain(x)

class Watcher:
    def __init__(self, sizes): self.sizes = sizes
    def __call__(self, event): assert sum(self.sizes) == COUNT == event.evaluations

class Scheduler(Scheduler):
    def metrics(self): return {"in the algorithm": COUNT}

def callbacks(*key):
    def stop(event):
        assert COUNT == event.evaluations
        if COUNT == 40 and os.path.exists("stop"): raise KeyboardInterrupt
    return [Watcher(SIZES), stop]

metrics = {"count": lambda event: (COUNT + sum(SIZES)) / 2}
OPTIONS = dict(metrics=metrics, callbacks=callbacks, checkpoint_seconds=0)
"""


def test_a_run_in_this_process_has_the_scripts_own_objects(script):
    Path("helpers.py").write_text(SIMULATOR)
    for budget in [30, 60]:
        script(GRAVITY, evaluations=budget)
        assert set(analysis.read_elites("out", "d", "a", 0)["objective"]) == {2}


def test_a_copy_that_gives_other_results_is_refused(script):
    Path("helpers.py").write_text(SIMULATOR)
    with pytest.raises(ValueError, match=r"gives \[10.0.*original gives \[2.0.*setup"):
        script(GRAVITY, jobs=2)
    assert not list(Path("out").glob("runs/*"))


def test_mujoco_keeps_the_gravity_that_the_script_set(script):
    pytest.importorskip("mujoco")
    source = """
        ENV = study.half_cheetah().evaluate.setup()
        ENV.unwrapped.model.opt.gravity[2] = -1
        def rollout(x):
            ENV.reset(seed=0)
            ENV.step(np.tile(x, 2))
            return -ENV.unwrapped.model.opt.gravity[2], x[:2]
        evaluate = study.Evaluator(rollout)
    """
    for budget in [30, 60]:
        script(source, evaluations=budget)
        assert set(analysis.read_elites("out", "d", "a", 0)["objective"]) == {1}


@pytest.mark.parametrize("jobs", [1, 2])
def test_all_parts_of_a_run_share_the_scripts_globals(script, jobs):
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        script(COUNTERS)
    Path("stop").unlink()
    script(COUNTERS, jobs=jobs, seeds=3)
    curves = analysis.read_study("out", curves=True)
    for name in ["count", "in the algorithm"]:
        assert curves[name].tolist() == [10, 20, 30, 40, 50, 60] * 3
    (remark,) = script.said
    assert "metric 'count' are kept, but it reads '__main__.COUNT'" in remark


@dataclasses.dataclass(frozen=True, slots=True)
class Gene:
    size: int
    parts: tuple = ()


class Colour(enum.Enum):
    RED = 1


class Opaque:
    def __init__(self, size):
        self.size = size


class Tree(Opaque):
    def to_plain(self):
        return self.size

    @classmethod
    def from_plain(cls, size):
        return cls(size)

    def __repr__(self):
        return f"Tree({self.size})"


Point = collections.namedtuple("Point", "x y")
SOLUTIONS = [
    {1: 5, (2, 3): {"a": None}},
    ("+", ("x", 1.5), [2]),
    Gene(1, (Gene(2), Colour.RED)),
    {"tuple": [1]},
    Point(np.float32(0.1), b"\xff"),
    [{1}, frozenset("a"), 1j, float("inf"), np.int8(3), True],
    np.arange(6, dtype=np.uint8).reshape(2, 3),
    Tree(3),
]


def run_with(run, solutions, **options):
    def evaluate(batch):
        places = [list(map(repr, solutions)).index(repr(item)) for item in batch]
        return np.ones(len(batch)), np.array(places)[:, None] + 0.5

    class Listed:
        def __init__(self, domain, seed):
            self.result_archive = GridArchive(
                solution_dim=(), dims=[9], ranges=[(0, 9)], solution_dtype=object
            )

        def step(self, evaluate):
            batch = np.fromiter(solutions, object)
            self.result_archive.add(batch, *evaluate(batch))

    domain = study.Domain(evaluate, solution_dim=1, ranges=[(0, 9)], dims=[9])
    return run([Listed], {"d": domain}, seeds=1, evaluations=len(solutions), **options)


@pytest.mark.filterwarnings("error", "ignore:.*less than two batches")
def test_object_solutions_come_back_as_they_were(run, tmp_path):
    assert [run_with(run, SOLUTIONS, reevaluations=n) for n in [0, 2]] == [1, 1]
    elites = analysis.read_elites(tmp_path, "d", "Listed", 0)
    assert list(map(repr, elites["solution"])) == list(map(repr, SOLUTIONS))
    assert analysis.read_study(tmp_path)["corrected_qd_score"][0] == len(SOLUTIONS)
    with np.load(next(tmp_path.glob("runs/*")), allow_pickle=False) as stored:
        assert not any(stored[name].dtype.hasobject for name in stored)


def test_other_objects_are_refused_at_the_first_batch(run):
    with pytest.raises(study.FailedRuns, match=r"class Opaque.*to_plain"):
        run_with(run, [Opaque(1)])
    assert run_with(run, [Opaque(1)], keep_solutions=False) == 1


def test_reading_neither_imports_nor_calls_a_class():
    with pytest.warns(UserWarning, match="this.Gene is not loaded"):
        assert _typed_json.decode({"instance": ["this", "Gene", 5]}) == 5
    with pytest.raises(ValueError, match="not the class that was stored"):
        _typed_json.decode({"instance": [__name__, "Opaque", 5]})


def test_seconds_leave_out_imports_and_compilation(script, monkeypatch):
    # A clock that only the import and the compiler move.
    now = [0]
    monkeypatch.setattr(time, "process_time", lambda: sum(now))
    monkeypatch.setattr(time, "now", now, raising=False)
    Path("helpers.py").write_text("import time; time.now.append(100)")
    Path("lazily.py").write_text("import time; time.now.append(1000)")
    script("""
        import importlib, numba.extending
        def slow_to_compile(): pass
        @numba.extending.overload(slow_to_compile)
        def compiled():
            time.now.append(10)
            return lambda: None
        plain = mine
        def mine(domain, seed):
            import helpers
            importlib.import_module('lazily')
            numba.njit(lambda: slow_to_compile())()
            time.now.append(1)
            return plain(domain, seed)
    """)
    assert {*now} == {0, 1, 10, 100, 1000}
    assert analysis.read_study("out")["seconds"][0] == pytest.approx(1)


OWN_CALLBACK = "OPTIONS = dict(callbacks=lambda *key: [lambda event: None])"


def test_state_from_another_python_is_refused_or_redone(script, monkeypatch):
    script(OWN_CALLBACK)
    (state,) = Path("out").glob("state/*")
    saved = state.read_bytes()
    monkeypatch.setattr(_bytecode, "PYTHON", "3.99")
    with pytest.raises(study.FailedRuns, match=r"by Python 3\.\d+, which Python 3.99"):
        script(OWN_CALLBACK, evaluations=90)
    assert [path.read_bytes() for path in Path("out").glob("state/*")] == [saved]
    assert script(OWN_CALLBACK, evaluations=90, on_change="redo") == 1
    assert "starts over" in script.said[0]


@pytest.mark.parametrize("noted", [True, False])
def test_a_checkpoint_from_another_python_is_refused(tmp_path, monkeypatch, noted):
    path = tmp_path / "run"
    archive = study.sphere(2).archive()
    TrackedArchive(archive, [lambda event: None, Checkpoint(path)]).add_single(
        [0, 0], 1, [0, 0]
    )
    if not noted:
        head, _, body = path.read_bytes().partition(b"\n")
        mark, _, versions = head.partition(b"{")
        versions = json.loads(b"{" + versions)
        del versions["python"]
        path.write_bytes(mark + json.dumps(versions).encode() + b"\n" + body)
    assert load_checkpoint(path).iteration == 1
    monkeypatch.setattr(_bytecode, "PYTHON", "3.99")
    monkeypatch.setattr(_bytecode, "_OPCODES", set())
    with pytest.raises(ValueError, match=r"Python 3\.99 cannot run"):
        load_checkpoint(path)


EVOLVED = """
@dataclasses.dataclass(frozen=True)
class Gene:
    size: int
def rollout(gene):
    return gene.size, [gene.size % 4 - 2, gene.size % 3 - 2], {"twice": 2 * gene.size}
def grow(parent, mate, rng):
    return Gene(parent.size + int(rng.integers(5)))
evaluate, mine = study.Evaluator(rollout), functools.partial(study.map_elites, batch_size=10)
DOMAIN = dict(solution_dim=(), solution_dtype=object, initial_solutions=[Gene(1)], operators={"grow": grow})
OPTIONS = dict(reevaluations=2, corrected_points=2)
"""  # noqa: E501


def test_a_worker_knows_the_scripts_solutions_again(script):
    script(EVOLVED, evaluations=30)
    script(EVOLVED, jobs=2)
    script(EVOLVED, folder="here")
    columns = ["auc", "corrected_auc", "extra_evaluations"]
    there, here = (analysis.read_study(name)[columns] for name in ["out", "here"])
    assert there.equals(here)
    elites = analysis.read_elites("out", "d", "a", 0)
    assert [2 * gene.size for gene in elites["solution"]] == elites["twice"].tolist()


def test_a_counter_of_episodes_is_whole_after_a_failure_within_a_batch(script):
    source = """
        STEPS = 0
        def rollout(x):
            global STEPS
            if STEPS == 35 and os.path.exists("stop"): raise OSError
            STEPS += 1
            return 1, x[:2]
        evaluate = study.Evaluator(rollout)
        OPTIONS = dict(metrics={"steps": lambda event: STEPS}, checkpoint_seconds=0)
    """
    Path("stop").touch()
    with pytest.raises(study.FailedRuns):
        script(source)
    Path("stop").unlink()
    script(source)
    assert "last 5 evaluations again" in script.said[-1]
    steps = analysis.read_study("out", curves=True)["steps"]
    assert steps.tolist() == [10, 20, 30, 40, 50, 60]
