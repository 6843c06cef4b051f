"""Pickles and checkpoints of every release open whole, and new ones survive a move."""

import copy
import importlib.util
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import ribs

import ribs_eval
from ribs_eval import _stored, analysis, nash
from ribs_eval._stored._entry import renamed
from ribs_eval.tracking import Checkpoint, StopAtBudget, load_checkpoint

SAMPLES = Path(__file__).parent / "samples"
FOLDERS = sorted(folder.name for folder in SAMPLES.glob("pickles_v*"))

spec = importlib.util.spec_from_file_location("sample_runs", SAMPLES / "sample_runs.py")
sample_runs = sys.modules["sample_runs"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sample_runs)


every_format = pytest.mark.parametrize("stored", FOLDERS, indirect=True)


@pytest.fixture
def stored(request, tmp_path, monkeypatch):
    """Goes to a copy of a sample folder, and returns the figures that were noted."""
    shutil.copytree(SAMPLES / request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    noted = json.loads(Path("figures.json").read_text())
    if noted["ribs"] != ribs.__version__:
        assert not os.environ.get("REQUIRE_SAMPLES"), f"needs ribs {noted['ribs']}"
        pytest.skip(f"pyribs' own objects in the samples need ribs {noted['ribs']}")
    return noted


def unpickle(path):
    return pickle.loads(Path(path).read_bytes())


def modules_named(value):
    seen = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            seen.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(value))).load()
    return {module for module in seen if module.startswith("ribs_eval")}


@pytest.mark.parametrize(
    ("stored", "name"),
    [(p.parent.name, p.stem) for p in sorted(SAMPLES.glob("pickles_v*/*.checkpoint"))],
    indirect=["stored"],
)
@pytest.mark.parametrize(
    ("suffix", "load"), [("pickle", unpickle), ("checkpoint", load_checkpoint)]
)
def test_a_stored_run_opens_with_its_state_and_goes_on(stored, name, suffix, load):
    run = load(f"{name}.{suffix}")
    figures = sample_runs.figures(name, run)
    assert figures.keys() == stored[name].keys()
    for key, value in figures.items():
        np.testing.assert_allclose(value, stored[name][key], atol=1e-9, err_msg=key)

    twin = copy.deepcopy(run)
    sample_runs.advance(name, run, 7)
    history = run.callbacks[0].history()
    assert history["iteration"].tolist() == list(range(1, 15))
    np.testing.assert_allclose(pd.read_csv(f"{name}.csv")["auc"], history["auc"])
    assert load_checkpoint(f"{name}.checkpoint").iteration == 14
    sample_runs.advance(name, twin, 7)
    assert sample_runs.figures(name, twin) == sample_runs.figures(name, run)


@pytest.mark.parametrize("stored", ["pickles_v2"], indirect=True)
def test_a_portfolio_saved_between_ask_and_tell_takes_its_batch(stored):
    scheduler, asked = unpickle(SAMPLES / "portfolio_asked_v2.pickle")
    scheduler.tell(np.arange(5) + 1000.0, asked[:, 0])
    np.testing.assert_array_equal(scheduler.archive.best_elite["solution"], asked[-1])
    for _ in range(20):
        asked = scheduler.ask()
        assert (asked.shape, asked.dtype) == ((5, 1, 2), np.float32)
        assert asked.min() >= -0.5
        scheduler.tell(np.ones(5), asked[:, 0])


@pytest.mark.parametrize("stored", ["pickles_v2"], indirect=True)
def test_so_does_its_emitter_in_a_loop_of_the_users(stored):
    scheduler, asked = unpickle(SAMPLES / "portfolio_asked_v2.pickle")
    emitter, results = scheduler.emitters[0], (np.ones(5), asked[:, 0])
    scheduler.abandon(*scheduler.pending)  # As if it had been saved alone.
    emitter.tell(asked, *results, scheduler.archive.add(asked, *results))
    assert emitter.ask().shape == asked.shape


@pytest.mark.filterwarnings("ignore")
@every_format
def test_stored_results_keep_their_values_and_methods(stored):
    old, new = unpickle("results.pickle"), sample_runs.results()
    np.testing.assert_allclose(old["equilibrium"].row, new["equilibrium"].row)
    np.testing.assert_allclose(old["melo"].ratings, new["melo"].ratings)
    assert old["decomposition"].cyclic_share == pytest.approx(
        new["decomposition"].cyclic_share
    )
    assert isinstance(old["solver error"], nash.SolverError)
    for key in ["task ratings", "win rates", "matches", "payoffs"]:
        np.testing.assert_allclose(old[key].agent_weights, new[key].agent_weights)
    for key in ["task ratings", "matches", "payoffs"]:
        pd.testing.assert_frame_equal(
            old[key].bootstrap(20, seed=0), new[key].bootstrap(20, seed=0)
        )
    x = np.linspace(-1, 1, 8).reshape(2, 4)
    for before, now in zip(old["domains"], new["domains"], strict=True):
        np.testing.assert_equal(before.evaluate(x), now.evaluate(x))
        np.testing.assert_equal(before.jacobian(x), now.jacobian(x))
    assert "me_map_elites" in str(old["comparison"])
    assert "me_map_elites" in analysis.format_table(old["comparison"].summary)


@every_format
def test_every_stored_public_name_is_todays(stored):
    names = unpickle("names.pickle")
    assert len(names) > 50
    for (package, name), value in names.items():
        assert value is getattr(importlib.import_module(package), name)


@every_format
def test_plain_pickle_needs_no_import_of_ours(stored):
    code = "import pickle; print(pickle.load(open('emitters.pickle', 'rb')).iteration)"
    path = os.pathsep.join([str(SAMPLES), *sys.path])
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "7\n", done.stderr


@pytest.mark.parametrize("name", sample_runs.RUNS)
def test_a_new_pickle_of_a_run_names_tags_only(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = sample_runs.start(name)
    sample_runs.advance(name, run, 3)
    assert modules_named(run) == {"ribs_eval._stored"}


@pytest.mark.filterwarnings("ignore")
def test_a_new_pickle_of_results_names_no_private_module():
    assert modules_named(sample_runs.results()) == {
        "ribs_eval._stored",
        "ribs_eval.nash",
    }


def test_every_tag_is_in_one_table_and_leads_somewhere():
    assert len(_stored.ENTRIES) == sum(len(t.ENTRIES) for t in _stored._TABLES)
    for tag in _stored.ENTRIES:
        assert callable(getattr(_stored, tag))


def test_a_state_is_migrated_forwards_and_never_backwards(monkeypatch):
    old = pickle.dumps(StopAtBudget(5))
    entry = _stored.ENTRIES["StopAtBudget"]
    later = entry._replace(migrations=(renamed(evaluations="budget"),))
    with monkeypatch.context() as patch:
        patch.setitem(_stored.ENTRIES, "StopAtBudget", later)
        rule = pickle.loads(old)
        assert vars(rule) == {"budget": 5}
        new = pickle.dumps(rule)
    with pytest.raises(ValueError, match="Upgrade ribs_eval"):
        pickle.loads(new)


class Noted(ribs_eval.NashArchive):
    pass


class SavesItself(ribs_eval.NashArchive):
    def __getstate__(self):
        return dict(self.__dict__)

    def __setstate__(self, state):
        self.__dict__.update(state)


class Slotted(StopAtBudget):
    __slots__ = ("note",)


@pytest.mark.parametrize("cls", [Noted, SavesItself])
def test_a_users_subclass_comes_back_as_itself(cls):
    archive = cls(sample_runs.grid())
    archive.add_single([1, 2], 3, [0, 0])
    restored = copy.deepcopy(pickle.loads(pickle.dumps(archive)))
    assert type(restored) is cls
    assert restored.sample_elites(1)["objective"] == 3


def test_a_subclass_that_restores_itself_is_migrated(monkeypatch):
    old = pickle.dumps(SavesItself(sample_runs.grid(), exploration=0.25))
    entry = _stored.ENTRIES["NashArchive"]
    migrations = (*entry.migrations, renamed(_exploration="_share"))
    later = entry._replace(migrations=migrations)
    monkeypatch.setitem(_stored.ENTRIES, "NashArchive", later)
    assert pickle.loads(old)._share == 0.25


def test_a_subclass_keeps_its_slots():
    rule = Slotted(5)
    rule.note = "kept"
    restored = pickle.loads(pickle.dumps(rule))
    assert (restored.note, restored.evaluations) == ("kept", 5)


def test_a_checkpoint_names_the_versions_that_wrote_it(tmp_path):
    saver = Checkpoint(tmp_path / "run")
    ribs_eval.TrackedArchive(sample_runs.grid(), [saver]).add_single([0, 0], 1, [0, 0])
    header = (tmp_path / "run").read_bytes().partition(b"\n")[0]
    assert json.loads(header.removeprefix(b"ribs_eval checkpoint ")) == {
        "format": 2,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "ribs": ribs.__version__,
        "ribs_eval": importlib.metadata.version("ribs_eval"),
    }
