import csv
import io
import itertools

import numpy as np
import pandas as pd
import pytest

from ribs_eval.analysis._csv._numbers import parse_number


def cells(table):
    """Returns a table's numbers by name, in a form that ignores order."""
    if table.columns.name:
        rows = table.to_dict("index").items()
        return {(a, b): v for a, row in rows for b, v in row.items() if v == v}
    names = [c for c in table if table[c].dtype != float]
    return {key: row.tolist() for key, row in table.set_index(names).iterrows()}


LAYOUTS = {
    "wide": (
        "scores",
        [["agent", "maze run", "2048"], ["a, b", 1200.5, -3], ["7", 13000, 0.25]],
        {
            ("a, b", "maze run"): 1200.5,
            ("a, b", "2048"): -3,
            ("7", "maze run"): 13000,
            ("7", "2048"): 0.25,
        },
    ),
    "one task": (
        "scores",
        [["agent", "maze"], ["run 1", 1.5], ["run 2", 5.25]],
        {("run 1", "maze"): 1.5, ("run 2", "maze"): 5.25},
    ),
    "long": (
        "scores",
        [["Agent", "Task", "Seed", "Score"], ["NA", "t", 0, 1.5], ["#2", "t", 1, 2]],
        {("NA", "t", "0"): [1.5], ("#2", "t", "1"): [2]},
    ),
    "square": (
        "win_rate",
        [["", "rock", "paper"], ["rock", "", 0.25], ["paper", 0.75, ""]],
        {("rock", "paper"): 0.25, ("paper", "rock"): 0.75},
    ),
    "payoffs": (
        "payoff",
        [["agent", "opponent", "payoff"], [1, 2, -0.5], [2, 1, 0.75]],
        {("1", "2"): [-0.5], ("2", "1"): [0.75]},
    ),
    "matches": (
        "matches",
        [["player", "opponent", "wins", "losses"], ["a", "b", 3, 1], ["b", "c", 0, 2]],
        {("a", "b"): [3, 1], ("b", "c"): [0, 2]},
    ),
}
TITLES = ["", "\ufeff", "Results\n\n", "Table 6, final; 2024\n", "# by 5 seeds\n"]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_reads_the_same_however_it_was_saved(read, layout, separator):
    kind, rows, expected = LAYOUTS[layout]
    for title, step, mark in itertools.product(TITLES, (1, -1), ".,"):
        text = io.StringIO()
        quoting = csv.QUOTE_ALL if separator == " " else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=separator, quoting=quoting).writerows(
            [str(cell).replace(".", mark) for cell in row[::step]] for row in rows
        )
        saved = title + text.getvalue().replace("\r\n", "\r\n\r\n", 2)
        table, said = read(saved, kind=kind)
        assert (cells(table), said) == (expected, ""), saved


WIDE = {("a", "s"): 1486.5, ("a", "t"): 2, ("b", "s"): 3, ("b", "t"): 4}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# a source, table 6\n# agent s t\na 1,486.5 2\nb 3 4\n", ""),
        ("Our best runs\n#agent\xa0s t\na 1\xa0486,5 2\nb   3\t4\n", ""),
        ("s t\na 1486.5 2\nb 3 4\n", ""),
        ("agent, s, t\na, 1486.5, 2\nb, 3, 4\n", ""),
        ("Sphere, arm, maze\nagent,s,t\na,1486.5,2\nb,3,4\n", ""),
        ("Who,Tasks,\nagent,s,t\na,1486.5,2\nb,3,4\n", ""),
        (",agent,s,t\n0,a,1486.5,2\n1,b,3,4\n", ""),
        ("agent,s,,t,\na,1486.5,,2,\nb,3,,4,\n,,,,\n", ""),
        ("agent;s;t\na;1.486,5;2\nb;3;4\n", ""),
        ("```\n| agent | s | t |\n|-|--:|---|\n| a | 1486.5 | 2 |\n|b|3|4|\n```", ""),
        ("agent s t\na 1486.5 ± 3 2±1\nb 3 +/- 1 4\n", "count as their mean"),
        ("agent,s,t,note\na,1486.5,2,good\nb,3,4,\n", "text are left out: 'note'"),
        ("Rank,agent,s,t,Mean\n1,a,1486.5,2,9\n2,b,3,4,9\n", "'Rank', 'Mean'"),
        ("agent,s,t\na,1486.5,2\nb,3,4\nAverage,9,9\n", "line 4: left out as summ"),
        ("agent,s,t\na,1486.5,2\n# c,9,9\nb,3,4\n", "# are left out: line 3"),
        ("game,s,t\na,1486.5,2\nb,3,4\n", "Give transpose=True to rank the columns"),
    ],
)
def test_wide_scores_as_people_write_them(read, text, words):
    table, said = read(text)
    assert cells(table) == WIDE
    assert words in said if words else not said


def test_transpose(read):
    table, said = read("task,a,b\ns,1486.5,3\nt,2,4\n", transpose=True)
    assert (cells(table), said) == (WIDE, "")
    table, _ = read(",a,b\na,0,1\nb,-1,0\n", kind="payoff", transpose=True)
    assert table.loc["b", "a"] == 1


@pytest.mark.parametrize("kind", ["scores", "payoff"])
@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2], [100, 200, 50]])
@pytest.mark.parametrize("corner", [None, "agent"])
def test_what_pandas_writes(read, kind, names, corner):
    frame = pd.DataFrame(np.arange(9.0).reshape(3, 3) - 4.5, names, names)
    table, _ = read(frame.to_csv(index_label=corner), kind=kind)
    assert table.index.tolist() == table.columns.tolist() == list(map(str, names))
    np.testing.assert_equal(table.to_numpy(), frame.to_numpy())


@pytest.mark.parametrize(
    "text",
    [
        ",40,60\n60,,55\n40,45,\n",
        "- 40 60\n60 - 55\n40 45 -\n",
        "Win rates\nx 40 60\n60 x 55\n40 45 x\n",
        "0,1,2\n,40,60\n60,,55\n40,45,\n",
    ],
)
def test_a_bare_table_keeps_its_first_row(read, text):
    table, _ = read(text, kind="win_rate")
    assert table.index.tolist() == table.columns.tolist() == ["0", "1", "2"]
    np.testing.assert_equal(
        table.to_numpy(), [[np.nan, 40, 60], [60, np.nan, 55], [40, 45, np.nan]]
    )


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0.5,0.2\n0.8,0.5\n",
        "a,0.5,0.2\nb,0.8,0.5\n",
        "vs,B,A\na,20%,50%\nb,50%,80%\n",
    ],
)
def test_a_square_table_may_name_one_side_or_both(read, text):
    table, _ = read(text, kind="win_rate")
    assert table.index.tolist() == table.columns.tolist() == ["a", "b"]
    assert table.to_numpy().tolist() == [[0.5, 0.2], [0.8, 0.5]]


def test_bare_scores(read):
    table, said = read("# two agents\n1 2 3\n4 5 6\n")
    assert (table.to_numpy().tolist(), said) == ([[1, 2, 3], [4, 5, 6]], "")
    table, said = read(",40,60\n1,2,3\n2,4,5\n")
    assert table.loc["2", "60"] == 5
    assert "line 1: the row holds only numbers, but is taken for the header" in said


def test_a_name_that_is_a_number_does_not_move_the_header(read):
    table, _ = read("what s t\na 1 2\nb 3 4\n2048 5 6\n")
    assert table["t"].to_dict() == {"a": 2, "b": 4, "2048": 6}


def test_a_seed_column_is_no_task(read):
    table, _ = read("agent,seed,s,t\na,0,1,2\na,1,3,4\n")
    assert cells(table) == {
        ("a", "s", "0"): [1],
        ("a", "t", "0"): [2],
        ("a", "s", "1"): [3],
        ("a", "t", "1"): [4],
    }
    table, _ = read("agent,walk,run\na,1,2\nb,3,4\n")
    assert table.columns.tolist() == ["walk", "run"]


def test_records_under_other_names(read):
    text = "algorithm,domain,trial,auc,qd_score\na,s,0,1,2\n"
    assert cells(read(text)[0]) == {("a", "s", "0"): [1]}
    assert cells(read(text, score_column="QD Score")[0]) == {("a", "s", "0"): [2]}


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "-", "—", "#N/A"])
def test_a_missing_cell_is_nan(read, cell):
    table, _ = read(f"agent,s,t\na,{cell},{cell}\nb,3,4\n")
    assert cells(table) == {("b", "s"): 3, ("b", "t"): 4}
    assert table.shape == (2, 2)


def test_names_that_differ_in_case_are_reported(read):
    _, said = read("agent,task,score\ndqn,s,1\nDQN,t,2\n")
    assert "line 3, column 'agent': 'DQN' and 'dqn' are taken as different" in said


@pytest.mark.parametrize(
    ("cells_", "options", "value"),
    [
        ("1,486\t2.5", {}, 1486),
        ("1,486\t2,5", {}, 1.486),
        ("1,486\t0,250", {}, 1.486),
        ("1.486\t2,5", {}, 1486),
        ("1.486\t2", {}, 1.486),
        ("1,486\t2", {"decimal": "."}, 1486),
        ("1,486\t2", {"decimal": ","}, 1.486),
        ("1.486\t2", {"decimal": ","}, 1486),
    ],
)
def test_other_cells_or_the_option_settle_the_decimal_mark(
    read, cells_, options, value
):
    table, _ = read(f"agent\ts\tt\na\t{cells_}\n", **options)
    assert table.loc["a", "s"] == value


@pytest.mark.parametrize("cell", ["10²", "1_0", "1,23,456", "1.2.3", "0x10", "1±a"])
def test_what_only_looks_like_a_number(cell):
    assert parse_number(cell, ".") is None


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("agent s\na 1,486\nb 3\n", {}, "line 2, column 's': '1,486' may be 1.486 or"),
        ("agent;s\na;1.486\nb;3\n", {}, "'1.486' may be 1486 or 1.486"),
        ("agent;s\na;1,5\nb;2.5\n", {}, "line 3.*'1,5' has a decimal comma"),
        ("agent;s\na;1,5\n", {"decimal": "."}, "but decimal='.' was given"),
        ("agent,s,t\na,1,5,2,5\nb,3,5,4,5\n", {}, "3 cells, and the rows below have 5"),
        ("agent,s,t\na,1,5,2\nb,3,5,4\n", {}, "3 cells, and the rows below have 4"),
        ("about 1,2\n3,4\n", {"kind": "payoff"}, "line 1, column 1: 'about 1'"),
        ("agent s t\na 1 2\nb 3\nc 4 5\n", {}, "line 3 has 2 cells, where 3"),
        ("agent,s,t\na,1,(2)\nb,3,(4)\n", {}, r"column 't': '\(2\)' is not a finite"),
        ("agent,s,t\na,1,fail\nb,3,4\n", {}, "line 2, column 't': 'fail'"),
        ("agent,s,t\nunit,pt,pt\na,1,2\nb,3,4\n", {}, "line 2, column 's': 'pt'"),
        ("agent,s,\na,1,2\nb,3,4\n", {}, "column 3 has numbers but no name"),
        ("agent,s,t\na,1,2\n,3,4\n", {}, "line 3, column 'agent': the name is empty"),
        ("a,1,2\nb,3,4\n", {}, "does not name its columns"),
        ("# so, table 6\n# agent my task t\na 1 2\nb 3 4\n", {}, "line 2 is no header"),
        ("agent,s,t\n", {}, "no rows"),
        ("agent,task,steps\na,s,1\n", {}, "no column 'score'.*score_column="),
        ("agent,task,score,Score\na,s,1,2\n", {}, "columns 3 and 4 are both called"),
        ("agent,task,score\na,s,1\n", {"transpose": True}, "holds records"),
        (
            "agent,s\na,1\n",
            {"score_column": "s"},
            "no column 'task' for records.*task_column=",
        ),
        ("agent,task,score\na,s,1\n", {"kind": "payoff"}, "fit kind='scores'"),
        ("agent,opponent,payoff\na,b,1\n", {}, "fit kind='payoff'"),
        ("player,opponent,wins,losses\na,b,1,2\n", {"kind": "win_rate"}, "'matches'"),
        ("player,opponent,wins\na,b,1\n", {"kind": "matches"}, "no column 'losses'"),
        ("0,1,2\n1,0,3\n", {"kind": "matches"}, "no column 'player'.*no header"),
        (",a,b\na,0,1\n", {"kind": "payoff"}, "1 rows and 2 columns"),
    ],
)
def test_faults_are_named(read, text, options, words):
    with pytest.raises(ValueError, match=f"table.csv.*{words}"):
        read(text, **options)


BARE = {("a", "s"): 1, ("a", "t"): 4, ("b", "s"): 3, ("b", "t"): 2}


@pytest.mark.parametrize(
    "name", ["index", "ID", "model_id", "No.", "s_std", "Std (t)", "Avg Rank", "IQM"]
)
def test_a_column_that_is_no_task_is_left_out(read, name):
    table, said = read(f"agent,s,{name},t\na,1,1,4\nb,3,2,2\n")
    assert cells(table) == BARE
    assert repr(name) in said


@pytest.mark.parametrize(
    "foot", [["Rank"], ["All"], ["Average rank"], ["Mean", "Std. dev.", "Min", "Max"]]
)
def test_rows_that_are_no_agents_are_left_out(read, foot):
    lines = "".join(f"{name},9,9\n" for name in foot)
    table, said = read(f"agent,s,t\na,1,4\nb,3,2\n{lines}")
    assert cells(table) == BARE
    assert all(repr(name) in said for name in foot)


@pytest.mark.parametrize("name", ["Max", "Mean Teacher", "rank-based", "Gini index"])
def test_names_that_only_resemble_summaries_stay(read, name):
    table, said = read(f"agent,s,{name}\na,1,0.5\n{name},3,0.25\n")
    assert table.loc[name, name] == 0.25 and not said


def test_seed_id_is_a_seed(read):
    table, _ = read("agent,seed_id,s\na,0,1\na,1,3\n")
    assert cells(table) == {("a", "s", "0"): [1], ("a", "s", "1"): [3]}


@pytest.mark.parametrize("name", ["draw", "Tie", "tied"])
def test_draws_by_other_names(read, name):
    table, said = read(f"player,opponent,win,loss,{name}\na,b,3,1,6\n", kind="matches")
    assert cells(table) == {("a", "b"): [3, 1, 6]} and not said


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("player,opponent,wins,losses,remis\na,b,3,1,6\n", "matches", "not 'remis'"),
        ("agent,task,reward,score\na,s,1,2\n", "scores", "from 'score', not 'reward'"),
        ("agent,task,auc,evaluations\na,s,1,10\nb,s,2,20\n", "scores", "unlike budg"),
        ("agent,s,t\na,55%,1\nb,60,2\n", "scores", "'60' is read as it stands"),
    ],
)
def test_a_doubtful_reading_is_reported(read, text, kind, words):
    assert words in read(text, kind=kind)[1]


def test_tasks_may_have_their_own_budgets_and_units(read):
    assert not read("agent,task,auc,evaluations\na,s,1,10\na,t,2,20\n")[1]
    assert not read("agent,s,t\na,55%,100\nb,60%,200\n")[1]
