import json
import warnings

import numpy as np
import pandas as pd
import pytest

from ribs_eval.analysis import compare, read_logs
from ribs_eval.analysis._csv import _delimited
from ribs_eval.analysis._logs._auc import auc_table

CLEAN = "iteration,qd_score,coverage\n1,1200.5,0.25\n2,2400.25,0.5\n3,13000,0.75\n"
CLEAN_AUC = 10 * (1200.5 + 2400.25 + 13000)
OWN = (
    "iteration,evaluations,batch_size,qd_score,coverage,num_elites,obj_max,auc,"
    "log_version\n"
    "1,6,6,0.0,0.0,0,,0.0,1\n"
    "2,12,6,12.5,0.125,5,9.5,75.0,1\n"
    "3,15,3,24.25,0.25,10,9.75,147.75,1\n"
)


@pytest.fixture
def read(tmp_path):
    """Reads text as a log; gives the points, the AUC table and the warnings."""

    def read(text, name="log.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            logs = read_logs(tmp_path / name, **options)
            table = auc_table(logs)
        return logs, table, " ".join(str(w.message) for w in caught)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "comma and space": CLEAN.replace(",", ", "),
    "header in a comment": "# run 7 of 9\n# " + CLEAN.replace(",", " "),
    "letter case": CLEAN.replace("qd_score", "QD Score ").upper(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Sphere, 100 dimensions, final\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "settings above": "sep=,\nSeed,42\nMachine,one\n" + CLEAN,
    "group names above": "Count,Scores,\n" + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("13000", '"13,000"'),
    "percent": CLEAN.replace(",0.25", ",25%").replace(",0.5", ",50%")[:-5] + "75%\n",
    "repeated header": CLEAN.replace("2,24", "iteration,qd_score,coverage\n2,24"),
    "repeated row": CLEAN + "3,13000,0.75\n",
    "empty archive first": CLEAN.replace("\n1,", "\n0,0,0\n1,"),
    "markdown": "| iteration | qd_score | coverage |\n|--:|--:|--:|\n"
    "| 1 | 1200.5 | .25 |\n| 2 | 2400.25 | .5 |\n| 3 | 1.3e4 | .75 |\n",
    "index and other order": ",coverage,note,qd_score,iteration\n"
    "0,0.25,ok,1200.5,1.0\n1,0.5,,2400.25,2.0\n2,0.75,a b,13000,3.0\n",
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_log_reads_the_same_however_it_was_saved(read, text):
    logs, table, said = read(text, batch_size=10)
    assert logs["evaluations"].tolist()[-3:] == [10, 20, 30]
    assert logs["coverage"].tolist()[-3:] == [0.25, 0.5, 0.75]
    assert table[["run", "auc", "exact"]].values.tolist() == [["log", CLEAN_AUC, True]]
    assert not said


def test_own_log_needs_no_options(read):
    _, table, said = read(OWN)
    assert table[["auc", "exact"]].values.tolist() == [[147.75, True]]
    assert not said


def test_own_log_cut_anywhere_in_its_last_line(read):
    start = OWN.index("3,15")
    for end in range(start, len(OWN)):
        _, table, said = read(OWN[:end])
        whole = OWN[start:end].count(",") == 8
        assert table["auc"].item() == (147.75 if whole else 75)
        assert ("cut short" in said) == (end > start and not whole)


def test_own_batch_sizes_win_over_the_option(read):
    _, table, said = read(OWN, batch_size=100)
    assert table["auc"].item() == 147.75
    assert "own batch sizes" in said


def test_an_iteration_without_evaluations_adds_nothing(read):
    _, table, _ = read(OWN + "4,15,0,30.0,0.25,10,9.75,147.75,1\n")
    assert table[["auc", "exact"]].values.tolist() == [[147.75, True]]


def test_a_real_tracked_run_gives_the_callbacks_auc(tmp_path):
    from ribs.archives import GridArchive

    from ribs_eval import QDScoreAUC, TrackedArchive
    from ribs_eval.tracking import CSVLog

    auc, rng = QDScoreAUC(), np.random.default_rng(0)
    grid = GridArchive(solution_dim=1, dims=[9], ranges=[(0, 1)])
    archive = TrackedArchive(grid, callbacks=[auc, CSVLog(tmp_path / "log.csv")])
    for size in (3, 7, 1, 4):
        archive.add(rng.random((size, 1)), rng.random(size), rng.random((size, 1)))
    logs = read_logs(tmp_path / "log.csv")
    assert auc_table(logs)["auc"].item() == pytest.approx(auc.value, rel=1e-12)
    cut = auc_table(logs, budget=8)
    assert cut["auc"].item() == pytest.approx(auc.area(budget=8), rel=1e-12)
    assert cut["exact"].item()


@pytest.mark.parametrize("coverage", ["Coverage", "Archive Coverage"])
def test_pyribs_metrics(read, coverage):
    metrics = {
        "QD Score": {"x": [0, 1, 2], "y": [0.0, 5.0, 8.0]},
        coverage: {"x": [0, 2], "y": [0.0, 0.5]},
    }
    logs, table, said = read(json.dumps(metrics), "metrics.json", batch_size=30)
    assert table[["auc", "exact"]].values.tolist() == [[390, True]]
    np.testing.assert_equal(logs["coverage"].to_numpy(), [0, np.nan, 0.5])
    assert not said


def test_sparse_pyribs_metrics_are_an_estimate(read):
    text = '{"QD Score": {"x": [0, 250, 500], "y": [0, 250, 500]}}'
    _, table, said = read(text, "metrics.json", batch_size=2)
    assert table["auc"].item() == pytest.approx(2 * sum(range(501)))
    assert table["auc_lower"].item() == 2 * (250 * 250 + 500)
    assert table["auc_upper"].item() == 2 * 250 * (250 + 500)
    assert not table["exact"].item()
    assert "is an estimate" in said


def test_merged_dqd_summary(read):
    logs, table, said = read(
        "Algorithm,Trial,Iteration,QD-Score,Coverage,Maximum,Average\n"
        "CMA-ME,0,1,0.25,0.5,80,50\nCMA-ME,1,1,0.1,0.2,80,50\n"
        "CMA-ME,0,2,0.5,1.0,90,50\nCMA-ME,1,2,0.4,0.8,90,50\n",
        batch_size=36,
    )
    assert table[["run", "algorithm", "seed", "auc"]].values.tolist() == [
        ["CMA-ME/0", "CMA-ME", 0, 27],
        ["CMA-ME/1", "CMA-ME", 1, 18],
    ]
    assert logs["coverage"].tolist() == pytest.approx([0.005, 0.01, 0.002, 0.008])
    assert "per cell" in said


QDAX = "iteration,qd_score,coverage,max_fitness,time\r\n"
QDAX_ROWS = "0.0,1,0.5,-3,0\r\n1.0,2,0.75,-2,1\r\n2.0,4,1,-1,1\r\n"


@pytest.mark.parametrize(("initial", "counted"), [(None, 10), (100, 100), (0, 0)])
def test_qdax_row_zero_is_the_initial_population(read, initial, counted):
    logs, table, said = read(
        QDAX + QDAX_ROWS, batch_size=10, initial_evaluations=initial
    )
    assert table[["auc", "exact"]].values.tolist() == [[counted + 60, True]]
    assert logs["evaluations"].tolist() == [counted, counted + 10, counted + 20]
    assert logs["coverage"].tolist() == [0.005, 0.0075, 0.01]
    assert ("initial population" in said) == (initial is None)


@pytest.mark.parametrize("labels", [(1, 11, 21), (10, 20, 30)])
def test_older_qdax_rows_are_the_ends_of_loops(read, labels):
    rows = "".join(f"{i},{at},{i},0,1,1\n" for i, at in enumerate(labels, start=1))
    header = "loop,iteration,qd_score,max_fitness,coverage,time\n"
    logs, _, said = read(header + rows, batch_size=2)
    assert logs["evaluations"].tolist() == [20, 40, 60]
    assert ("older QDax" in said) == (labels[0] == 1)


TENSORBOARD = "Wall time,Step,Value\n1.7e9,10,1\n1.8e9,20,2\n"


def test_a_step_may_count_iterations_or_evaluations(read):
    logs, _, said = read(TENSORBOARD, batch_size=10)
    assert logs["evaluations"].tolist() == [100, 200]
    assert "'Step' is taken to count iterations" in said
    _, table, said = read(TENSORBOARD, x_unit="evaluations")
    assert not table["exact"].item()
    assert "batch size is unknown" in said
    _, table, said = read(TENSORBOARD, x_unit="evaluations", batch_size=10)
    assert (table["auc"].item(), table["exact"].item(), said) == (30, True, "")


def test_a_total_row_is_no_point(read):
    logs, _, said = read(TENSORBOARD + "Total,30,3\n", batch_size=1)
    assert logs["qd_score"].tolist() == [1, 2]
    assert "left out as summaries: 'Total'" in said


def test_weights_and_biases_export(read):
    runs = ["a - 1", "b"]
    names = [
        f"{r} - qd/qd_score{twin}" for r in runs for twin in ("", "__MIN", "__MAX")
    ]
    header = ",".join(f'"{name}"' for name in ["Step", *names, "b - loss"])
    rows = '"1","1","1","1","","","","9"\n"2","3","3","3","4","4","4","9"\n'
    _, table, said = read(f"{header}\n{rows}", batch_size=10)
    assert table[["run", "auc", "exact"]].values.tolist() == [
        ["a - 1", 40, True],
        ["b", 60, False],
    ]
    assert "__MIN" not in said
    _, _, said = read(f"{header}\n{rows}".replace('"4","4",', '"4","2",'), batch_size=1)
    assert "__MIN and __MAX differ" in said


def test_chosen_columns(read):
    _, table, _ = read(
        "t,fit,qd_score\n1,2,9\n2,3,9\n", x_column="T", score_column="fit", batch_size=2
    )
    assert table["auc"].item() == 10


def test_iterations_and_evaluations_together_give_the_batches(read):
    _, table, said = read("iteration,evals,qd_score\n0,100,1\n1,130,2\n2,150,3\n")
    assert (table["auc"].item(), table["exact"].item(), said) == (220, True, "")


def test_a_column_of_batch_sizes_needs_no_option(read):
    _, table, _ = read("iteration,batch_size,qd_score\n1,100,1\n2,30,2\n")
    assert table["auc"].item() == 160


@pytest.mark.parametrize(
    ("rows", "auc", "words"),
    [
        ("1,1\n2,\n3,3\n", 6, "no score are left out: 1, from line 3"),
        ("2,2\n1,1\n", 3, "out of order"),
        ("0,5\n1,6\n", 11, "Iteration 0 has a score"),
        ("1,5\n3,1\n", 9, "may lie outside the bounds"),
    ],
)
def test_what_changes_the_meaning_is_said(read, rows, auc, words):
    _, table, said = read("iteration,qd_score\n" + rows, batch_size=1)
    assert table["auc"].item() == auc
    assert words in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        (QDAX, "no rows"),
        ("iteration,loss\n1,2\n", "no QD score column; the columns are 'iteration'"),
        ("time,qd_score\n1,2\n", "no column of iterations.*x_column="),
        ("1,2\n2,3\n", "no header"),
        ("iteration,qd_score\n1,\n", "no rows with a score"),
        ("iteration,qd_score\n0,0\n", "no rows after iteration 0"),
        ("iteration,qd_score,QD Score\n1,2,3\n", "columns: 'qd_score', 'QD Score'"),
        (CLEAN + "1,5,0.1\n", "line 5, column 'iteration': the count goes back to 1"),
        (CLEAN + "4.5,5,0.1\n", "line 5, column 'iteration': expected a count"),
        (CLEAN + ",5,0.1\n", "line 5, column 'iteration': expected a count"),
        (CLEAN + "4,inf,0.1\n", "line 5, column 'qd_score': 'inf' is not a finite"),
        (CLEAN + "4,1e999,0.1\n", "too large"),
        (CLEAN + "4,1_0,0.1\n", "'1_0' is not a finite number"),
        (CLEAN + "4,14,000.5,0.8\n", "line 5 has 4 cells"),
        (CLEAN + "4,14\n", "line 5 has 2 cells"),
        (CLEAN + '4,5,"0.8\n5,6,0.9\n', "line 5: .*quotes"),
        ("iteration;qd_score\n1;1,200\n", "may be 1.2 or 1200. Give decimal=','"),
        ("evals,qd_score\n10,1\n12,2\n30,3\n", "line 3 comes 2 evaluations after"),
        ("loop,iteration,qd_score,max_fitness\n1,1,5,0\n", "one loop"),
        (OWN.replace(",1\n", ",2\n"), "newer ribs_eval"),
        ('{"Archive Size": {"x": [0], "y": [0]}}', "no QD score.*'Archive Size'"),
        ('{"QD Score": {"x": [0, 1], "y": [0]}}', "2 values of x and 1 of y"),
        ('{"QD Score": {"x": [], "y": []}}', "no rows"),
        ('{"QD Score": {"x": [1], "y": [true]}}', "point 1.*not a finite number"),
        ('{"QD Score": [1, 2]}', "holds no metrics"),
        ('{"QD Score": ', "line 1, column 14: not valid JSON"),
    ],
)
def test_faults_are_named(read, text, words):
    with pytest.raises(ValueError, match=f"log.csv.*{words}"):
        read(text, batch_size=10)


@pytest.mark.parametrize("text", [CLEAN, TENSORBOARD])
def test_the_batch_size_is_never_guessed(read, text):
    with pytest.raises(ValueError, match="batch_size="):
        read(text)


@pytest.mark.parametrize("batch_size", [0, -1, 2.5, np.nan, 10**30])
def test_bad_batch_sizes(read, batch_size):
    with pytest.raises(ValueError, match="whole number"):
        read(CLEAN, batch_size=batch_size)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_refused(tmp_path, encoding):
    (tmp_path / "log.csv").write_text("Résumé\n" + CLEAN, encoding=encoding)
    with pytest.raises(ValueError, match="not UTF-8"):
        read_logs(tmp_path / "log.csv", batch_size=1)


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(_delimited, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="the limit is 10"):
        read(CLEAN)


def test_runs_are_named_by_what_tells_their_paths_apart(tmp_path):
    paths = [tmp_path / folder / "log.csv" for folder in ("a", "b")]
    for path in paths:
        path.parent.mkdir()
        path.write_text(OWN)
    assert read_logs(paths)["run"].unique().tolist() == ["a/log", "b/log"]
    for path in paths:
        path.write_text("run,evaluations,qd_score\nx,1,1\n")
    assert read_logs(iter(paths))["run"].tolist() == ["a/log/x", "b/log/x"]
    with pytest.raises(ValueError, match="given 2 times"):
        read_logs([paths[0], paths[0]])
    with pytest.raises(ValueError, match="No log"):
        read_logs([])


def test_json_may_count_evaluations(read):
    text = json.dumps({"QD Score": {"x": [0, 10, 20], "y": [0, 1, 3]}})
    _, table, _ = read(text, "m.json", x_unit="evaluations", batch_size=10)
    assert table["auc"].item() == 40


@pytest.mark.parametrize("counts", [(50, 50, 50), (50, 31, 44)])
def test_evaluations_of_single_generations_are_no_running_total(read, counts):
    rows = "".join(f"{i},{n},{i}\n" for i, n in enumerate(counts, start=1))
    with pytest.raises(ValueError, match="call the column 'batch_size'"):
        read(f"gen,nevals,qd_score\n{rows}")
    _, table, _ = read(f"gen,batch_size,qd_score\n{rows}")
    assert table["auc"].item() == np.dot(counts, [1, 2, 3])


@pytest.mark.parametrize("tag", ["tag", "key"])
def test_a_row_for_each_metric(read, tag):
    text = f"step,{tag},value\n1,a/qd_score,2\n1,loss,9\n2,a/qd_score,5\n2,loss,8\n"
    assert read(text, batch_size=10)[1]["auc"].item() == 70
    assert read(text, batch_size=10, score_column="loss")[1]["auc"].item() == 170
    with pytest.raises(ValueError, match="holds the metrics 'loss'"):
        read(f"step,{tag},value\n1,loss,9\n", batch_size=10)


@pytest.mark.parametrize("column", ["max_fitness", "average"])
def test_one_column_does_not_make_a_log_another_programs(read, column):
    text = f"iteration,qd_score,coverage,{column}\n1,5,0.25,3\n"
    _, table, said = read(text, batch_size=10)
    assert table["coverage"].item() == 0.25 and not said


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (CLEAN, {"x_unit": "evaluations"}, "'iteration' is taken to count iterations"),
        ("evals,qd_score\n10,1\n", {"initial_evaluations": 5}, "is not used"),
        ("iteration,qd_score\n1,1200\n2,13", {}, "cut short there"),
    ],
)
def test_an_unused_option_or_a_torn_score_is_reported(read, text, options, words):
    assert words in read(text, batch_size=10, **options)[2]


def test_own_logs_of_unlike_archives_are_not_compared(read):
    small = read(OWN)[0]
    large = read(OWN.replace(",0.125,5,", ",0.05,5,").replace(",0.25,10", ",0.1,10"))[0]
    assert (small["cells"][0], large["cells"][0]) == (40, 100)
    logs = pd.concat([small.assign(algorithm="a"), large.assign(algorithm="b")])
    with pytest.raises(ValueError, match="unlike numbers of cells"):
        compare(logs)
    alike = compare(logs.drop(columns="cells"))
    assert any("offsets agree" in remark for remark in alike.remarks)


def test_auc_table_needs_no_run_column():
    points = pd.DataFrame({"evaluations": [2, 4], "batch_size": 2, "qd_score": [1, 3]})
    assert auc_table(points)["auc"].item() == 8
    seeds = pd.concat([points.assign(seed=0), points.assign(seed=1)])
    assert auc_table(seeds)["auc"].tolist() == [8, 8]
    with pytest.raises(ValueError, match="must rise"):
        auc_table(seeds.drop(columns="seed"))
    with pytest.raises(ValueError, match="lacks 'batch_size'"):
        auc_table(points.drop(columns="batch_size"))
