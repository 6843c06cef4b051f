"""Folders of every format open whole, and their studies go on."""

import pickle
import runpy
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import ribs

from ribs_eval import _study_format as layout
from ribs_eval import analysis
from ribs_eval.study._evaluation._calls import Calls

SAMPLES = Path(__file__).parents[2] / "samples"

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(was started with|different versions)"
)

loads_state = pytest.mark.skipif(
    ribs.__version__ != "0.12.2" or sys.version_info[:2] != (3, 11),
    reason="its state holds pyribs objects and compiled code",
)


@pytest.fixture
def sample(tmp_path):
    def sample(folder, script):
        run = runpy.run_path(str(SAMPLES / script))["run"]
        return shutil.copytree(SAMPLES / folder, tmp_path / folder), run

    return sample


def test_format_1_goes_on_with_the_users_own_functions(sample, tmp_path):
    folder, run = sample("study_v1_own", "sample_study_v1.py")
    with pytest.raises(ValueError, match=r"sigma was 0\.5 and is now 0\.6"):
        run(folder, sigma=0.6)
    with pytest.warns(UserWarning, match="'bump', the algorithm 'mine' could not be"):
        assert run(folder, seeds=3) == 1
    run(tmp_path / "today", seeds=3)
    old, new = (analysis.read_study(path) for path in [folder, tmp_path / "today"])
    np.testing.assert_allclose(old["auc"], new["auc"], rtol=1e-12)
    assert old["param_sigma"].tolist() == [0.5] * 3
    assert analysis.compare(folder).summary["runs"].tolist() == [3]
    assert run(folder, seeds=3, evaluations=60) == 3


def said(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call()
    return [text for w in caught if "was started with" not in (text := str(w.message))]


@loads_state
def test_a_portfolio_of_format_2_goes_on_from_mid_run(sample):
    folder, run = sample("study_v2_interrupted", "sample_study_interrupted.py")
    with pytest.warns(UserWarning, match="not finished"):
        before = analysis.read_study(folder)
    sizes, bump = [], run.__globals__["bump"]
    run.__globals__["bump"] = lambda x: (sizes.append(len(x)), bump(x))[1]
    revised, unchecked = said(lambda: run(folder))
    assert "'portfolio' are kept, but this ribs_eval has revision" in revised
    assert "the metric 'spent' could not be checked" in unchecked
    assert "domain" not in unchecked
    assert "map_elites" not in unchecked
    assert sizes[2:] == [20] * 4  # After two batches of elites.
    after = analysis.read_study(folder)
    assert after["evaluations"].tolist() == [20, 200, 200, 200, 200]
    assert after["auc"][:4].tolist() == before["auc"].tolist()
    assert after["spent"][1:].tolist() == [200] * 4
    (short,) = said(lambda: run(folder, seeds=3, evaluations=260))
    assert short.startswith("'map_elites'") and "less than two batches" in short


def test_the_elites_of_format_2_show_an_edit(sample):
    folder, run = sample("study_v2_interrupted", "sample_study_interrupted.py")
    names = run.__globals__
    names["HEIGHT"] = 3.0
    with pytest.raises(ValueError, match="another domain named 'bump'"):
        run(folder)
    assert "'Words' could not be" in said(lambda: names["run_words"](folder))[0]
    assert not said(lambda: names["run_words"](folder))
    names["letters"] = lambda words: (np.ones(len(words)), np.ones((len(words), 2)))
    with pytest.raises(ValueError, match="another domain named 'words'"):
        names["run_words"](folder)


def test_a_new_built_in_metric_leaves_old_runs_whole(monkeypatch):
    monkeypatch.setattr(layout, "CURVES", (*layout.CURVES, "novelty"))
    monkeypatch.setattr(layout, "COLUMNS", (*layout.COLUMNS, "novelty"))
    for name in ["study_v1", "study_v2"]:
        assert analysis.read_study(SAMPLES / name)["novelty"].isna().all()
        assert analysis.read_study(SAMPLES / name, curves=True)["novelty"].isna().all()


def test_a_run_has_the_curves_that_its_format_lists():
    listed = layout.CONTENTS[layout.FORMAT_VERSION].curves
    assert {*listed} == {*layout.CURVES, "wall_seconds"}, "Start a new format."


@pytest.mark.filterwarnings("error")
def test_format_2_opens():
    folder = SAMPLES / "study_v2"
    runs = analysis.read_study(folder)
    assert runs["evaluations"].tolist() == [45] * 4 + [30] * 4
    assert runs["corrected_qd_score"].round(2).tolist() == [
        19.24,
        39.59,
        81.63,
        136.25,
        9.59,
        19.65,
        63.68,
        47.26,
    ]
    assert runs["param_sigma"].tolist() == [0.2, 0.2, 1, 1] * 2
    np.testing.assert_allclose(runs["mean"], runs["qd_score"] / runs["num_elites"])
    elites = analysis.read_elites(folder, "cvt", "sigma 1.0", 1)
    noise = (elites["seed"] % 11 - 5) / 10
    np.testing.assert_allclose(
        elites["objective"], 10 - np.abs(elites["solution"]).mean(axis=1) + noise
    )


@loads_state
def test_format_2_goes_on_from_its_saved_state(sample, figures, tmp_path, recwarn):
    folder, run = sample("study_v2", "sample_study.py")
    assert run(folder) == 0
    shutil.copytree(folder / "centroids", tmp_path / "today" / "centroids")
    assert run(folder, evaluations=60) == run(tmp_path / "today", evaluations=60) == 8
    assert not [w for w in recwarn if "starts over" in str(w.message)]
    assert figures(folder) == figures(tmp_path / "today")
    # The time of the first iteration shows that it was not made again.
    old, new = (
        analysis.read_study(path, curves=True, wall_clock=True)["wall_seconds"][0]
        for path in [SAMPLES / "study_v2", folder]
    )
    assert old == new


def test_format_3_opens_whole():
    runs = analysis.read_study(SAMPLES / "study_v3")
    assert runs["failures"].tolist() == [10, 6]
    assert runs["failed_reevaluations"].tolist() == [4, 7]
    np.testing.assert_allclose(runs["corrected_auc"], [2052.266539, 2853.619247])
    np.testing.assert_allclose(runs["own_cell_share"], [5 / 7, 7 / 8])
    points = analysis.read_study(SAMPLES / "study_v3", curves=True).dropna()
    assert points["evaluations"].tolist() == [20, 40] * 2
    elites = analysis.read_elites(SAMPLES / "study_v3", "grid", "gaussian", 1)
    assert elites["median_measures"].shape == (8, 2) and (elites["seed"] % 7).all()


@loads_state
@pytest.mark.parametrize("more", [{"reevaluations": 5}, {"evaluations": 80}])
def test_format_3_goes_on(sample, figures, tmp_path, more):
    folder, run = sample("study_v3", "sample_study_v3.py")
    (moved,) = said(lambda: run(folder, **more))  # It was written as __main__.
    assert "Replays give the stored results" in moved
    run(tmp_path / "today", **more)
    assert figures(folder) == figures(tmp_path / "today")


def test_repeats_that_the_release_saved_within_a_round_go_on():
    repeats = pickle.loads((SAMPLES / "repeats_v1.pickle").read_bytes())
    seen = []

    def evaluate(x):
        seen.extend(x[:, 0])
        return x[:, 0] + 3, x

    with Calls(evaluate, False, 0).opened() as calls:
        while not repeats.finished:
            repeats.step(calls, 100)
    # Before the save, the objective was x: once for all, and twice for the first 256.
    assert seen == [*range(256, 300), *range(300)]
    gain = repeats.arrays()["mean_objective"] - np.arange(300)
    np.testing.assert_allclose(gain, [1] * 256 + [2] * 44)
