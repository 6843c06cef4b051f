import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from ribs_eval.cli import main


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full.csv").write_text("iteration,qd_score\n1,1\n2,2\n")
    (tmp_path / "thin.json").write_text('{"QD Score": {"x": [0, 4], "y": [0, 4]}}')
    (tmp_path / "header.csv").write_text("iteration,qd_score\n")
    (tmp_path / "loss.csv").write_text("iteration,loss\n1,1\n")


def auc(arguments):
    return CliRunner().invoke(main, ["auc", *arguments.split()])


def test_json_marks_estimates_and_warnings_stay_off_standard_output():
    result = auc("full.csv thin.json --batch-size 10 --format json")
    rows = json.loads(result.stdout)
    assert [(r["run"], r["auc"], r["exact"]) for r in rows] == [
        ("full", 30, True),
        ("thin", 100, False),
    ]
    assert (rows[1]["auc_lower"], rows[1]["auc_upper"]) == (40, 160)
    assert "estimate for 'thin'" in result.stderr
    assert "from 20 to 40 evaluations" in result.stderr


def test_a_budget_makes_runs_comparable():
    result = auc("full.csv thin.json --batch-size 10 --budget 20 --format json")
    assert [row["auc"] for row in json.loads(result.stdout)] == [30, 30]
    assert "cannot be compared" not in result.stderr


def test_the_table_shows_bounds_only_for_estimates():
    assert "auc_lower" not in auc("full.csv --batch-size 10").stdout
    assert "auc_lower" in auc("thin.json --batch-size 10").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("full.csv", ["full.csv", "--batch-size"]),
        ("full.csv --batch-size 0", ["--batch-size"]),
        ("full.csv header.csv --batch-size 1", ["header.csv", "no rows"]),
        ("loss.csv --batch-size 1", ["loss.csv", "no QD score", "--score-column"]),
        ("absent.csv", ["absent.csv", "No such file"]),
        ("full.csv --batch-size 1 --budget 3", ["'full'", "--budget", "is 2"]),
    ],
)
def test_an_input_error_is_one_line_and_exit_2(arguments, words):
    result = auc(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert all(word in line for word in words)


def test_the_commands_that_read_files_load_nothing_heavy(tmp_path):
    (tmp_path / "scores.csv").write_text("agent,x,y\na,1,0\nb,0,1\n")
    script = (
        "import sys; from ribs_eval.cli import main\n"
        "main('auc full.csv --batch-size 1'.split(), standalone_mode=False)\n"
        "main('rank scores.csv --kind scores'.split(), standalone_mode=False)\n"
        "print({'ribs', 'matplotlib', 'cvxpy'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "Error" not in result.stderr
    assert result.stdout.splitlines()[-1] == "set()"
