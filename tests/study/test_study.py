import dataclasses
import errno
import json
import os
import pickle
import random
import shutil
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from ribs_eval import analysis, study
from ribs_eval._atomic import remove_leftovers, write_atomically

BOTH = ["map_elites", "line_map_elites"]


def contents(folder):
    paths = [folder / "manifest.json", *folder.glob("runs/*")]
    return {path.name: path.read_bytes() for path in paths}


def test_failed_runs_are_pickled_by_their_public_name():
    data = pickle.dumps(study.FailedRuns("text", {("d", "a", 0): "traceback"}))
    assert b"ribs_eval.study._" not in data
    assert pickle.loads(data).errors == {("d", "a", 0): "traceback"}


def test_seeds_and_algorithms_can_be_added_later(run, figures, tmp_path):
    assert run(BOTH, folder=tmp_path / "at once", seeds=3) == 6
    later = partial(run, folder=tmp_path / "later")
    assert [later(), later(seeds=3), later(BOTH[::-1], seeds=3), later()] == [
        2,
        1,
        3,
        0,
    ]
    assert figures(tmp_path / "later") == figures(tmp_path / "at once")


@pytest.mark.filterwarnings("ignore:.*(was started with|different versions)")
def test_a_folder_of_format_1_can_be_continued(run, tmp_path):
    sample = Path(__file__).parents[1] / "samples" / "study_v1"
    folder = shutil.copytree(sample, tmp_path / "study")
    algorithms = ["map_elites", "me_map_elites"]
    assert run(algorithms, folder=folder, seeds=2) == 0
    assert run(algorithms, folder=folder, seeds=3) == 2
    assert len(analysis.read_study(folder)) == 6


def test_shards_divide_the_study(run, figures, tmp_path):
    run(BOTH, folder=tmp_path / "whole", seeds=4)
    parts = partial(run, folder=tmp_path / "parts", seeds=4)
    assert parts(BOTH, shard=(2, 3)) == 2
    with pytest.warns(UserWarning, match="not finished.*and 3 more"):
        analysis.read_study(tmp_path / "parts")
    assert [parts(BOTH[::-1], shard=(i, 3)) for i in range(3)] == [3, 3, 0]
    assert figures(tmp_path / "parts") == figures(tmp_path / "whole")


def test_noise_does_not_depend_on_the_order_of_runs(run, figures, tmp_path):
    small, rng = study.sphere(6, (8, 8)), np.random.default_rng(0)

    def noisy(x):
        objective, measures = small.evaluate(x)
        noise = np.random.rand(len(x)) + rng.random(len(x))  # noqa: NPY002
        return objective + noise + random.random(), measures

    domains = {"noisy": dataclasses.replace(small, evaluate=noisy)}
    before = random.getstate()
    run(domains=domains, folder=tmp_path / "a", seeds=[0, 1])
    assert random.getstate() == before
    for seed in [1, 0]:
        run(domains=domains, folder=tmp_path / "b", seeds=[seed])
    assert figures(tmp_path / "a") == figures(tmp_path / "b")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"evaluations": 1100}, "1,200 evaluations, not 1,100"),
        ({"domains": {"small": study.sphere(6, (9, 9))}}, "another domain.*dims was"),
        ({"domains": {"small": study.plateau(6, (8, 8))}}, "another domain"),
        ({"algorithms": {"map_elites": "line_map_elites"}}, "another algorithm"),
    ],
)
def test_conflicting_settings_change_nothing(run, tmp_path, change, message):
    run()
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        run(seeds=3, **change)
    assert contents(tmp_path) == before


def test_deleting_an_entry_accepts_a_new_definition(run, tmp_path):
    run()
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["algorithms"]["map_elites"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert run({"map_elites": lambda d, s: study.map_elites(d, s)}, seeds=3) == 1
    with pytest.raises(ValueError, match="another algorithm"):
        run({"map_elites": "line_map_elites"})


def test_a_result_is_not_stored_under_a_name_redefined_meanwhile(run, tmp_path):
    folder = str(tmp_path)

    def overtaken(domain, seed):
        rival = {"mine": "line_map_elites"}
        study.run_study(
            folder,
            {"small": study.sphere(6, (8, 8))},
            rival,
            seeds=[1],
            evaluations=9,
            jobs=1,
            progress=False,
        )
        return study.map_elites(domain, seed)

    with pytest.raises(ValueError, match="redefined the algorithm 'mine'"):
        run({"mine": overtaken}, seeds=[0], evaluations=9)
    assert [path.name[-5:] for path in tmp_path.glob("runs/*")] == ["1.npz"]


def test_other_versions_are_pointed_out(run, tmp_path, monkeypatch):
    run()
    monkeypatch.setattr("platform.python_version", lambda: "9.9")
    with pytest.warns(UserWarning, match=r"python .* \(now 9.9\)"):
        run(seeds=3)
    with pytest.warns(UserWarning, match="different versions of python"):
        analysis.read_study(tmp_path)


@pytest.mark.parametrize("text", ["", '{"name": "a web app"}', "[]"])
def test_a_foreign_manifest_is_left_alone(run, tmp_path, text):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(ValueError, match="not the manifest of a study"):
        run()
    assert (tmp_path / "manifest.json").read_text() == text


def test_a_manifest_that_lacks_a_key_is_named(run, tmp_path):
    run(seeds=1, evaluations=10)
    path = tmp_path / "manifest.json"
    whole = json.loads(path.read_text())
    for key in whole.keys() - {"measure_names"}:
        path.write_text(json.dumps({k: v for k, v in whole.items() if k != key}))
        for call in [run, partial(analysis.read_study, tmp_path)]:
            with pytest.raises(ValueError, match=f"manifest.json.*'{key}' is missing"):
                call()


def test_what_killed_saves_leave_is_removed(run, tmp_path):
    run(seeds=1, evaluations=10)
    for part in ["", "runs", "state"]:
        (tmp_path / part).mkdir(exist_ok=True)
        (tmp_path / part / f".{'a' * 32}.tmp").touch()
        (tmp_path / part / f".file.{'b' * 32}.tmp").touch()
    (tmp_path / ".mine.tmp").touch()
    run(seeds=1, evaluations=10)
    assert [path.name for path in tmp_path.rglob("*.tmp")] == [".mine.tmp"]


def test_a_save_survives_another_process_tidying_up(tmp_path, monkeypatch):
    tidy = iter([remove_leftovers])
    monkeypatch.setattr(os, "fsync", lambda _: next(tidy, str)(tmp_path))
    write_atomically(tmp_path / "file", b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


def test_an_installed_subclass_of_domain_may_count_centroids(run, tmp_path):
    subclass = type("Suite", (study.Domain,), {"__module__": "numpy"})
    small = study.sphere(6)
    domain = subclass(small.evaluate, solution_dim=6, ranges=small.ranges, centroids=4)
    assert [run(domains={"d": domain}, evaluations=10) for _ in "12"] == [2, 0]
    assert analysis.read_study(tmp_path)["cells"].tolist() == [4, 4]


def test_results_without_a_manifest_are_not_adopted(run, tmp_path):
    run()
    (tmp_path / "manifest.json").unlink()
    with pytest.raises(ValueError, match="settings are unknown"):
        run(evaluations=99)


@pytest.mark.parametrize(
    "error", [RuntimeError("no\nlicence"), SystemExit("no licence")]
)
def test_a_failed_run_is_reported_and_tried_again(run, tmp_path, error):
    mended = tmp_path / "mended"

    def flaky(domain, seed):
        if seed == 0 and not mended.exists():
            raise error
        return study.map_elites(domain, seed)

    with pytest.raises(study.FailedRuns, match=r"(?s)1 of 3.*no licence") as failure:
        run([flaky], seeds=3)
    assert "in flaky" in failure.value.errors["small", "flaky", 0]
    with pytest.warns(UserWarning, match="failed.*seed 0.*no licence"):
        assert analysis.read_study(tmp_path)["seed"].tolist() == [1, 2]
    mended.touch()
    assert run([flaky], seeds=3) == 1
    assert {path.suffix for path in tmp_path.glob("runs/*")} == {".npz"}


def test_a_function_that_has_only_failed_can_be_mended(run, tmp_path):
    with pytest.raises(study.FailedRuns, match="ZeroDivisionError"):
        run({"mine": lambda domain, seed: 1 / 0})
    with pytest.raises(ValueError, match=r"no finished run.*ZeroDivisionError"):
        analysis.read_study(tmp_path)
    assert run({"mine": lambda domain, seed: study.map_elites(domain, seed)}) == 2


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_full_disk_loses_nothing(run, figures, tmp_path, monkeypatch, writes):
    run(folder=tmp_path / "roomy", seeds=3)
    room = iter(range(writes))

    def fsync(descriptor):
        if next(room, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match=r"No space.*run the study again"):
            run(folder=tmp_path / "full", seeds=3)
    assert run(folder=tmp_path / "full", seeds=3) == 3 - max(0, writes - 1)
    assert figures(tmp_path / "full") == figures(tmp_path / "roomy")


def test_any_names_get_their_own_portable_files(run, tmp_path):
    names = [
        "a b",
        "a_b",
        "A_B",
        "../../up",
        "CON",
        "球",
        "x" * 300,
        "x" * 301,
        "a\n\0",
    ]
    run(dict.fromkeys(names, "map_elites"), seeds=1, evaluations=10)
    assert analysis.read_study(tmp_path)["algorithm"].tolist() == names
    files = {path.name.lower() for path in tmp_path.glob("runs/*")}
    assert len(files) == len(names)
    assert all(name.isascii() and name.isprintable() for name in files)


def test_functions_that_a_loop_made_alike_are_pointed_out(run):
    variants = {}
    for make in [study.map_elites, study.line_map_elites]:
        variants[make.__name__] = lambda d, s: make(d, s)  # noqa: B023
    with pytest.warns(UserWarning, match="are the same"):
        run(variants)


def test_a_warning_in_many_runs_is_given_once(run):
    small = study.sphere(6, (8, 8))
    with pytest.warns(UserWarning, match="seed 0.*qd_score_offset") as caught:
        run(domains={"low": dataclasses.replace(small, qd_score_offset=200)})
    assert len(caught) == 1


def test_progress_goes_to_standard_error(run, capsys):
    run()
    assert capsys.readouterr() == ("", "")
    run(seeds=3, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "3/3 'map_elites' on 'small', seed 2: done" in err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"algorithms": ["map-elites"]}, "Unknown algorithm.*map_elites"),
        ({"algorithms": []}, "at least one algorithm"),
        ({"algorithms": BOTH * 2}, "Two algorithms"),
        ({"algorithms": [lambda d, s: 0]}, "needs a name"),
        ({"algorithms": {"a": 3}}, "Pass a function"),
        (
            {"algorithms": {"a": partial(print, threading.Lock())}, "jobs": 2},
            "'a' cannot be copied",
        ),
        ({"domains": [study.sphere()]}, "needs a name"),
        ({"domains": {"a": study.sphere}}, "Pass Domain"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": 10**9}, "pass a list"),
        ({"seeds": [1, 1]}, "only once"),
        ({"seeds": [-1]}, "Each seed"),
        ({"evaluations": 0.5}, "evaluations must be"),
        ({"evaluations": float("inf")}, "evaluations must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"evaluations": {"big": 5}}, "no budget for 'small'"),
        ({"domains": ["lunar_lander"], "evaluations": 2**31}, "has seeds for"),
        ({"reevaluations": -1}, "reevaluations must be"),
        ({"checkpoint_seconds": -1}, "checkpoint_seconds must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"timeout": float("nan")}, "timeout must be"),
        ({"timeout": "1h"}, "timeout must be"),
        ({"on_change": "ignore"}, "'redo' or 'keep'"),
        ({"on_change": {"other": "keep"}}, "names 'other'"),
        ({"metrics": [len]}, "dict from names"),
        ({"metrics": {"auc": len}}, "cannot be named 'auc'"),
        ({"callbacks": [print]}, "callbacks of its own"),
        ({"dask": object()}, "leave it out"),
        ({"shard": (4, 4)}, "no shard 4/4"),
        ({"shard": "0/4"}, "must be a pair"),
    ],
)
def test_wrong_arguments_are_refused_before_any_writing(run, tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        run(**change)
    assert not list(tmp_path.iterdir())
