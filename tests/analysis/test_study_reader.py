import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ribs_eval.analysis import compare, read_elites, read_study

SAMPLE = Path(__file__).parents[1] / "samples" / "study_v1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "study")


@pytest.mark.filterwarnings("error")
def test_format_1_keeps_opening():
    runs = read_study(SAMPLE)
    assert runs["algorithm"].tolist() == ["map_elites"] * 2 + ["me_map_elites"] * 2
    assert runs["seed"].tolist() == [0, 1, 0, 1]
    assert runs["auc"].round(2).tolist() == [666792.15, 717277.86, 670404.1, 484983.03]
    assert set(runs["archive"]) == {"GridArchive 8 x 8 [-15.36, 15.36] [-15.36, 15.36]"}


def test_curves_and_runs_tell_the_same_story():
    runs, curves = read_study(SAMPLE), read_study(SAMPLE, curves=True)
    assert curves["batch_size"].tolist() == [540, 540, 120] * 4
    areas = (curves["batch_size"] * curves["qd_score"]).to_numpy().reshape(4, 3).sum(1)
    np.testing.assert_allclose(areas, runs["auc"])
    pd.testing.assert_frame_equal(compare(curves).summary, compare(runs).summary)


@pytest.mark.parametrize("keep", [0, 10, -100])
def test_a_truncated_file_is_named(folder, keep):
    path = min(folder.glob("runs/*"))
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        read_study(folder)


@pytest.mark.parametrize("whole_file", [False, True])
def test_nothing_is_unpickled(folder, tmp_path, whole_file):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    path = min(folder.glob("runs/*"))
    if whole_file:
        path.write_bytes(pickle.dumps(Touch()))
    else:
        np.savez(path, summary=np.array([Touch()]))
    with pytest.raises(ValueError, match="damaged"):
        read_study(folder)
    assert not (tmp_path / "unpickled").exists()


def test_a_copied_file_does_not_pass_for_another_seed(folder):
    first, second, *_ = sorted(folder.glob("runs/*"))
    shutil.copy(first, second)
    with pytest.raises(ValueError, match=r"should hold.*seed 1 but holds.*seed 0"):
        read_study(folder)


def test_unlisted_results_are_pointed_out_and_leftovers_are_not(folder):
    (folder / "runs" / "other-9.npz").touch()
    for leftover in ["._small.npz", ".123.tmp"]:
        (folder / "runs" / leftover).touch()
    with pytest.warns(UserWarning, match="left out: 'other-9.npz'\\.") as caught:
        assert len(read_study(folder)) == 4
    assert len(caught) == 1


def test_a_newer_format_is_refused(folder):
    (folder / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        read_study(folder)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a study"):
        read_study(tmp_path)


@pytest.fixture
def second(tmp_path):
    return shutil.copytree(SAMPLE.with_name("study_v2"), tmp_path / "second")


def save_again(folder, edit):
    """Edits the arrays and the summary of a run, with sound checksums."""
    path = min(folder.glob("runs/grid*"))
    with np.load(path) as stored:
        arrays = dict(stored)
    summary = json.loads(arrays["summary"].tobytes())
    edit(arrays, summary)
    arrays["summary"] = np.frombuffer(json.dumps(summary, indent=1).encode(), np.uint8)
    np.savez(path, **arrays)
    return path


EDITS = {
    "no curve": lambda a, s: a.pop("qd_score"),
    "no times": lambda a, s: a.pop("wall_seconds"),
    "no field": lambda a, s: a.pop("field_3"),
    "one point": lambda a, s: a.update(obj_max=a["obj_max"][-1:]),
    "short curve": lambda a, s: a.update(coverage=a["coverage"][:-1]),
    "scaled curve": lambda a, s: a.update(metric_0=2 * a["metric_0"]),
    "early point": lambda a, s: a["qd_score"].put(0, 0),
    "final figure": lambda a, s: s.update(qd_score=2 * s["qd_score"]),
    "auc": lambda a, s: s.update(auc=1.001 * s["auc"]),
    "text": lambda a, s: s.update(auc="high"),
    "no figure": lambda a, s: s.pop("corrected_qd_score"),
    "no seed": lambda a, s: s.pop("seed"),
    "fewer solutions": lambda a, s: a.update(elite_solution=a["elite_solution"][1:]),
    "fewer means": lambda a, s: a.update(mean_objective=a["mean_objective"][1:]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_file_that_contradicts_itself_is_named(second, edit):
    path = save_again(second, EDITS[edit])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        read_elites(second, "grid", "sigma 0.2", 0)
    if not edit.startswith("fewer"):
        with pytest.raises(ValueError, match=f"{path.name} is damaged"):
            read_study(second, curves=True)


@pytest.mark.filterwarnings("error")
def test_files_that_were_only_saved_again_read_the_same(second):
    before = read_study(second)
    save_again(second, lambda arrays, summary: None)
    path = second / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text())), encoding="utf-8-sig")
    pd.testing.assert_frame_equal(read_study(second), before)


def edit_manifest(folder, **values):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


@pytest.mark.parametrize("key", ["evaluations", "parameters", "functions", "revisions"])
def test_a_damaged_manifest_is_named(second, key):
    edit_manifest(second, **{key: {} if key == "revisions" else None})
    with pytest.raises(ValueError, match=f"manifest.json is damaged \\('{key}'"):
        read_study(second)


def test_a_larger_budget_that_no_run_has_reached_is_pointed_out(second):
    edit_manifest(second, evaluations={"grid": 90, "cvt": 30})
    with pytest.warns(UserWarning, match="'grid' has reached the latest budget of 90"):
        read_study(second)
