import dataclasses
import errno
import json
import shutil
from functools import partial

import numpy as np
import pytest
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import analysis, study
from ribs_eval.analysis._study_reader import StudyFolder

CACHE = {}


def gaussian(domain, seed, sigma=1.0, label="plain"):
    archive = domain.archive(seed)
    emitter = GaussianEmitter(
        archive, x0=domain.x0, sigma=sigma, batch_size=10, seed=seed
    )
    return Scheduler(archive, [emitter])


def cached(domain, seed):
    return gaussian(domain, seed, CACHE.setdefault(seed, 1.0))


@pytest.fixture
def mine(run):
    def mine(sigma, **options):
        algorithms = {"mine": partial(gaussian, sigma=sigma), "other": gaussian}
        return run(algorithms, **{"evaluations": 50} | options)

    return mine


@pytest.mark.parametrize("on_change", ["redo", {"mine": "redo"}])
def test_redo_replaces_the_runs_of_a_changed_name_once(
    mine, figures, tmp_path, on_change
):
    mine(2, folder=tmp_path / "fresh")
    mine(1)
    with pytest.raises(ValueError, match=r"sigma was 1 and is now 2.*on_change='redo'"):
        mine(2)
    with pytest.warns(UserWarning, match="Set aside.*2 runs with 100 eval.*sigma was"):
        assert mine(2, on_change=on_change, seeds=1) == 1
    with pytest.warns(UserWarning, match="not finished.*'mine' on 'small', seed 1"):
        analysis.read_study(tmp_path)
    assert [mine(2, on_change=on_change), mine(2)] == [1, 0]
    assert figures(tmp_path) == figures(tmp_path / "fresh")
    assert len(list(tmp_path.glob("replaced/*"))) == 2


def test_keep_accepts_the_new_definition(mine, tmp_path):
    mine(1)
    assert [mine(2, on_change="keep"), mine(2, seeds=3)] == [0, 2]
    assert len(analysis.read_study(tmp_path)) == 6
    with pytest.raises(ValueError, match="sigma was 2 and is now 1"):
        mine(1)


def test_a_refusal_sets_nothing_aside(mine, tmp_path):
    mine(1)
    with pytest.raises(ValueError, match="budget can only grow"):
        mine(2, on_change="redo", evaluations=20)
    assert len(list(tmp_path.glob("runs/*"))) == 4


def test_a_result_copied_from_another_definition_does_not_count(mine, tmp_path):
    mine(1, folder=tmp_path / "a")
    mine(2, folder=tmp_path / "b")
    shutil.copytree(tmp_path / "b/runs", tmp_path / "a/runs", dirs_exist_ok=True)
    with pytest.warns(UserWarning, match="another definition"):
        assert set(analysis.read_study(tmp_path / "a")["algorithm"]) == {"other"}
    with pytest.raises(ValueError, match="was made with another definition"):
        mine(1, folder=tmp_path / "a")
    assert mine(1, folder=tmp_path / "a", on_change="redo") == 2


def test_saved_state_does_not_outlive_its_definition(run, noisy, notes):
    options = {"seeds": 1, "evaluations": 50, "checkpoint_seconds": 0}
    notes.clear(limit=30)
    with pytest.raises(KeyboardInterrupt):
        run({"a": gaussian}, noisy, **options)
    notes.clear()
    with pytest.raises(ValueError, match="another algorithm"):
        run({"a": partial(gaussian, sigma=2)}, noisy, **options)
    run({"a": partial(gaussian, sigma=2)}, noisy, on_change="redo", **options)
    assert len(notes.seeds()) == 50


def test_a_changed_or_new_metric_is_noticed(mine, tmp_path):
    mine(1, metrics={"m": lambda event: 1})
    with pytest.raises(ValueError, match="another metric named 'm'"):
        mine(1, metrics={"m": lambda event: 2})
    with pytest.warns(UserWarning, match="lack the metric 'new'"):
        assert mine(1, metrics={"new": lambda event: 3}) == 0
    assert mine(1, metrics={"new": lambda event: 3}, on_change="redo") == 4
    assert set(analysis.read_study(tmp_path)["new"]) == {3}


@pytest.mark.filterwarnings("error", "ignore:.*less than two batches")
def test_what_runs_write_to_a_module_is_no_edit(run):
    CACHE.clear()
    assert [run([cached], evaluations=10, seeds=n) for n in [1, 2, 2]] == [1, 1, 0]
    CACHE[0] = 2.0
    with pytest.raises(ValueError, match="differs at batch 1"):
        run([cached], evaluations=10)


def test_a_global_that_a_method_reads_can_be_edited_in_a_notebook(run):
    scope = {"__name__": "__main__", "gaussian": gaussian, "SIGMA": 1}
    exec("class A:\n def __call__(self, d, s): return gaussian(d, s, SIGMA)", scope)
    run({"a": scope["A"]()}, evaluations=10)
    scope["SIGMA"] = 2
    with pytest.raises(ValueError, match="another algorithm"):
        run({"a": scope["A"]()}, evaluations=10)


def test_a_description_deleted_from_the_manifest_keeps_runs_with_a_warning(
    mine, tmp_path
):
    mine(1)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["algorithms"]["mine"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.warns(UserWarning, match="'mine' are kept unchecked"):
        assert mine(2) == 0


def test_a_kept_edit_reaches_a_state_that_was_saved_again_in_between(run, notes):
    def evaluate(x, version):
        notes.add([version] * len(x))
        return np.ones(len(x)), x[:, :2]

    for version, evaluations in [(1, 20), (2, 25), (2, 40)]:
        notes.clear()
        function = partial(evaluate, version=version)
        domains = {"d": dataclasses.replace(study.sphere(6, (8, 8)), evaluate=function)}
        metrics = {"m": lambda event: 1} if version == 1 else {}
        options = {"evaluations": evaluations, "metrics": metrics, "on_change": "keep"}
        run([gaussian], domains, seeds=1, **options)
    assert notes.seeds() == [2] * 20


def test_a_run_that_goes_on_without_a_metric_drops_it(mine, figures, tmp_path):
    mine(1, folder=tmp_path / "at once", evaluations=90)
    mine(1, metrics={"spent": lambda event: event.evaluations})
    mine(1, evaluations=90)
    assert figures(tmp_path) == figures(tmp_path / "at once")


def test_a_metric_added_in_mid_run_is_pointed_out(run, noisy, notes):
    options = {"seeds": 1, "evaluations": 50, "checkpoint_seconds": 0}
    notes.clear(limit=30)
    with pytest.raises(KeyboardInterrupt):
        run([gaussian], noisy, **options)
    notes.clear()
    with pytest.warns(UserWarning, match="'m' only from where it was saved"):
        run([gaussian], noisy, metrics={"m": lambda event: 1}, **options)


@pytest.mark.parametrize("damage", ["empty", "cut", "a byte", "another seed"])
def test_a_damaged_result_is_redone(mine, figures, tmp_path, damage):
    mine(1)
    before = figures(tmp_path)
    path, other, *_ = sorted(tmp_path.glob("runs/*"))
    data = bytearray(path.read_bytes())
    data[data.index(b"elite_solution") + 300] ^= 1
    cut = path.read_bytes()[:-30]
    path.write_bytes(
        {"empty": b"", "cut": cut, "a byte": data}.get(damage, other.read_bytes())
    )
    with pytest.warns(UserWarning, match="Damaged.*'mine' on 'small', seed 0"):
        assert mine(1) == 1
    assert figures(tmp_path) == before


@pytest.mark.parametrize("code", ["ENOSYS", "ENOLCK", "EOPNOTSUPP", "EACCES"])
def test_shards_work_without_locks(mine, figures, tmp_path, monkeypatch, code):
    mine(1, folder=tmp_path / "locked")

    def flock(*_):
        raise OSError(getattr(errno, code), code)

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    for index in range(2):
        with pytest.warns(UserWarning, match="no working locks") as caught:
            assert mine(1, shard=(index, 2)) == 2
        assert len(caught) == 1
    assert figures(tmp_path) == figures(tmp_path / "locked")


def test_parameters_become_columns(mine, tmp_path):
    mine(np.float64(0.25), seeds=1)
    runs = analysis.read_study(tmp_path)
    assert runs["param_sigma"].tolist() == [0.25, 1]
    assert set(runs["param_label"] + runs["function"]) == {"plaingaussian"}
    assert set(analysis.read_study(tmp_path, curves=True)["param_sigma"]) == {0.25, 1}


def test_measures_can_be_named_afterwards(run, tmp_path):
    run([gaussian], evaluations=10)
    named = dataclasses.replace(study.sphere(6, (8, 8)), measure_names=["x", "y"])
    assert run([gaussian], {"small": named}, evaluations=10) == 0
    folder = StudyFolder(tmp_path)
    assert folder.read(folder.keys[0])[0]["measure_names"] == ["x", "y"]
