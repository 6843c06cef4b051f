import dataclasses
import json

import pytest
from click.testing import CliRunner

from ribs_eval import analysis, study
from ribs_eval.cli import main


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(study.DOMAINS, "sphere", study.sphere(6, (8, 8)))

    def bench(arguments=""):
        small = "bench --evaluations 1200 --seeds 2 --jobs 1"
        return CliRunner().invoke(main, f"{small} {arguments}", catch_exceptions=False)

    return bench


def test_the_demo_pairs_each_selector_with_its_counterpart(bench, tmp_path):
    result = bench()
    assert result.exit_code == 0
    rows = [line.split()[1:3] for line in result.stdout.splitlines()]
    assert rows[-3:] == [
        ["nash_parents", "map_elites"],
        ["nash_emitters", "me_map_elites"],
        ["nash_portfolio", "cma_mae"],
    ]
    assert all(word in result.stdout for word in ["AUC", "QD score", "Coverage"])
    assert "Warning" not in result.stderr
    assert "12/12" in result.stderr
    for name in ["report.html", "curves.csv", "curves.png"]:
        assert (tmp_path / "ribs-eval-results/report" / name).stat().st_size

    # The same folder again, asking for a part of what it holds.
    again = bench("--algorithms nash_parents,map_elites --seeds 1 --format json")
    assert "done" not in again.stderr
    theirs, ours = json.loads(again.stdout)
    assert (ours["domain"], ours["algorithm"], ours["runs"]) == (
        "sphere",
        "nash_parents",
        1,
    )
    assert ours["auc_ratio"] == pytest.approx(ours["auc"] / theirs["auc"])
    assert (theirs["baseline"], theirs["auc_low"]) == (None, None)


def test_default_algorithms_that_cannot_use_operators_are_left_out(bench):
    result = bench("--domains pangram --batch-size 10 --evaluations 60 --format json")
    assert result.exit_code == 0
    assert "cma_mae is left out. On pangram" in result.stderr
    ran = {row["algorithm"] for row in json.loads(result.stdout)}
    assert len(ran) == 5
    assert "cma_mae" not in ran
    curves = analysis.read_study("ribs-eval-results", curves=True)
    assert set(curves.groupby(["algorithm", "seed"]).size()) <= {6, 7}


def test_a_noisy_domain_is_corrected_during_its_runs(bench):
    noisy = "--domains noisy_arm --algorithms extract_me --batch-size 20 --seeds 1"
    options = "--evaluations 100 --reevaluations 3 --corrected-points 2"
    result = bench(f"{noisy} {options} --corrected-by median --shard 0/1")
    assert result.exit_code == 0
    run = analysis.read_study("ribs-eval-results").iloc[0]
    assert (run["corrected_points"], run["corrected_by"]) == (2, "median")
    assert run["corrected_auc"] > 0


def test_shards_then_one_algorithm(bench):
    for index in range(3):
        result = bench(f"--algorithms map_elites --shard {index}/3")
        assert (result.exit_code, result.stdout) == (0, "")
        assert result.stderr.count("done") == (index < 2)
    (row,) = json.loads(bench("--algorithms map_elites --format json").stdout)
    assert row["runs"] == 2
    assert 0 < row["auc"] < 1200 * row["qd_score"]


def test_a_study_can_be_lengthened_corrected_and_redone(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "ribs_eval.analysis.write_report",
        lambda out, _, *a, **k: analysis.compare(out, *a, **k),
    )
    bench("--algorithms map_elites,line_map_elites --no-solutions")
    assert not list(tmp_path.glob("*/state/*"))
    longer = (
        "--algorithms map_elites --evaluations 1700 --reevaluations 2 --format json"
    )
    (row,) = json.loads(bench(longer).stdout)
    assert row["corrected_qd_score"] == pytest.approx(row["qd_score"])

    monkeypatch.setitem(study.ALGORITHMS, "map_elites", study.line_map_elites)
    refused = bench(longer)
    assert refused.exit_code == 2
    assert "--on-change redo" in refused.stderr
    assert (
        json.loads(bench(f"{longer} --on-change redo").stdout)[0]["auc"] != row["auc"]
    )


def test_an_elite_below_a_bundled_offset_gives_no_warning(bench, monkeypatch):
    low = dataclasses.replace(study.DOMAINS["sphere"], qd_score_offset=200)
    monkeypatch.setitem(study.DOMAINS, "sphere", low)
    result = bench("--algorithms map_elites --shard 0/2")
    assert "done" in result.stderr
    assert "Warning" not in result.stderr


def test_a_failed_run_exits_with_1_after_the_others(bench, tmp_path, monkeypatch):
    monkeypatch.setitem(study.ALGORITHMS, "broken", lambda domain, seed: 1 / 0)
    result = bench("--algorithms broken,map_elites")
    assert result.exit_code == 1
    assert "2 of 4 runs failed" in result.stderr
    assert "seed 1: ZeroDivisionError" in result.stderr
    assert len(list(tmp_path.glob("*/runs/*.npz"))) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--domains cube", "Unknown domain 'cube'"),
        ("--algorithms ,", "at least one algorithm"),
        ("--shard 3", "not i/n"),
        ("--shard 3/3", "no shard 3/3"),
        ("--timeout -1", "timeout must be"),
        ("--cores-per-run 0", "--cores-per-run"),
        ("--seeds 0", "seeds must be"),
        ("--baseline cma_me_imp", "not among"),
        ("--domains pangram --algorithms cma_mae", "On pangram, cma_mae makes its own"),
        ("--domains pangram --baseline cma_mae", "On pangram, cma_mae makes its own"),
        ("--algorithms me_map_elites --batch-size 10", "me_map_elites has emitters"),
        ("--batch-size 0", "--batch-size"),
        ("--corrected-points 4", "reevaluations"),
    ],
)
def test_an_input_error_is_one_line(bench, tmp_path, arguments, message):
    result = bench(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
