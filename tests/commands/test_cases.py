"""Files that are easy to misread, and the advice that their errors give."""

import json
import re
import shlex

import pytest
from click.testing import CliRunner

from ribs_eval.cli import main

WIDE = "agent,maze,arm,hill\noak,9,8,9\nelm,5,6,4\nash,2,1,3\n"
MINUTES = "agent,minutes\noak,10\nelm,35\nash,90\n"
BY_TASK = (
    ",oak,elm,ash,fir\nmaze,91.0,88.5,70.2,20.0\narm,80.1,84.0,75.5,18.3\n"
    "hill,77.7,70.3,79.9,25.1\npond,66.0,61.2,58.8,10.4\n"
)
RANKS, WINS = "Average_Rank,1.5,2.25,2.25,4.0\n", "Wins,2,1,1,0\n"
TOTALS = (
    "a,b,a_wins,b_wins,draws,mean_plies\noak,elm,21,19,0,31.5\noak,ash,30,8,2,28.0\n"
    "oak,fir,38,2,0,22.4\nelm,ash,17,21,2,35.1\nelm,fir,18,22,0,30.2\n"
    "ash,fir,20,19,1,33.3\n"
)
TOTALS_COLUMNS = "--score-column 3 --opponent-score-column 4"
RUNS = "model,dataset,iteration,accuracy\n" + "".join(
    f"{model},{task},{run},{score - run / 10}\n"
    for model, scores in {"oak": (0.9, 0.6), "elm": (0.7, 0.8)}.items()
    for task, score in zip(("maze", "GrainSizeSort"), scores, strict=True)
    for run in (0, 1)
)
GAMES = "model_a,model_b,winner\noak,elm,model_a\nelm,oak,model_a\noak,elm,{}\n"
METRICS = "agent,task,metric,value\na,s,f_1,1\na,s,ms,5\nb,s,f_1,2\nb,s,ms,4\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command on text; "scores" and the other kinds stand for ``rank``."""
    monkeypatch.chdir(tmp_path)

    def run(text, arguments):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        first, *rest = shlex.split(arguments)
        start = (
            ["auc"] if first == "auc" else ["rank", "--resamples=0", "--kind", first]
        )
        return CliRunner().invoke(main, [*start, "t.csv", "--format=json", *rest])

    return run


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"{WIDE}\n{MINUTES}", (1, 4, 6)),
        (f"{MINUTES}\n{WIDE}", (1, 4, 6)),
        (",a,b\na,,6\nb,4,\n\n,a,b,c\na,,6,5\nb,4,,5\nc,5,5,\n", (1, 3, 5)),
        (WIDE + MINUTES, (1, 4, 5)),
        (f"{WIDE}\nTimes\n{MINUTES}", (1, 4, 7)),
        (f"{WIDE}\n{MINUTES}".replace("agent", "lib").replace(",", ";"), (1, 4, 6)),
        (f"{WIDE}\n{MINUTES}".replace(",", " "), (1, 4, 6)),
        (f"{WIDE},,,\nagent,minutes,,\noak,10,,\nelm,35,,\n", (1, 4, 6)),
        (f"{WIDE}\nagent,x1,x2,x3\noak,1,2,3\nelm,3,2,1\n", (1, 4, 6)),
        (f"{WIDE}\nagent,2019,2020,2021\noak,1,2,3\nelm,3,2,1\n", (1, 4, 6)),
        (f"{WIDE}\ntool,cost\n" + "".join(f"t{k},{k}\n" for k in range(80)), (1, 4, 6)),
        (
            WIDE + "".join(f"t{k},1,2,3\n" for k in range(80)) + f"\n{MINUTES}",
            (1, 84, 86),
        ),
    ],
)
def test_two_tables_are_refused_with_their_lines(run, text, lines):
    result = run(text, "scores")
    expected = "two tables: one on lines {} to {}, and one from line {} on"
    assert result.exit_code == 2 and expected.format(*lines) in result.stderr


@pytest.mark.parametrize(
    ("above", "said"),
    [
        ("Seed,42\n", "Note: .*line 1 .'Seed,42'"),
        ("# 5 seeds,3\n", "Note: .*line 1"),
        ("Seed,42\nRuns,5\n\n", "Warning: .*line 1 .* up to line 2"),
        ("yew,1,2,3\n", "Warning: .*line 1 .'yew,1,2,3'"),
    ],
)
def test_skipped_numbers_are_named(run, above, said):
    result = run(above + WIDE, "scores")
    assert result.stdout == run(WIDE, "scores").stdout
    assert re.search(said, result.stderr)
    log = run(above + "iteration,qd_score\n1,2\n2,3\n", "auc --batch-size 1")
    assert json.loads(log.stdout)[0]["auc"] == 5 and re.search(said, log.stderr)


@pytest.mark.parametrize(
    "foot",
    [
        RANKS + WINS,
        WINS + RANKS,
        "Average,78.7,76.0,71.1,18.45\n1st Count,2,1,1,0\n",
        RANKS + "p-value,0.5,0.1,0.1,0.01\n",
        RANKS + "W/T/L,2/0/2,1/0/3,1/0/3,0/0/4\n",
        "Mean score,78.7,76.0,71.1,18.45\nTop places,2,1,1,0\n",
    ],
)
def test_what_stands_with_a_summary_is_no_task(run, foot):
    result = run(BY_TASK + foot, "scores --transpose")
    assert json.loads(result.stdout)["value"] == pytest.approx(0.94651, abs=1e-5)
    labels = ", ".join(repr(line.split(",")[0]) for line in foot.splitlines())
    assert f"line 6: left out as summaries: {labels}" in result.stderr


@pytest.mark.parametrize("name", ["Wins", "Siege", "1st count"])
def test_a_lone_count_of_wins_is_reported(run, name):
    said = run(BY_TASK + WINS.replace("Wins", name), "scores --transpose").stderr
    assert f"count as tasks: '{name}'" in said


@pytest.mark.parametrize("rank", ["Friedman rank", "Rang moyen", "Place"])
def test_wins_beside_a_mean_rank_are_reported_under_any_names(run, rank):
    foot = WINS.replace("Wins", "Times best") + RANKS.replace("Average_Rank", rank)
    said = run(BY_TASK + foot, "scores --transpose").stderr
    warnings = " ".join(re.findall("Warning.*count as tasks.*", said))
    assert "'Times best'" in warnings and repr(rank) in warnings


def test_losses_are_reported_with_wins(run):
    said = run(BY_TASK + WINS + "Losses,2,3,3,4\n", "scores --transpose").stderr
    assert "count as tasks: 'Wins', 'Losses'" in said


@pytest.mark.parametrize("first", [0, 1])
def test_numbers_of_runs_in_a_wide_table_are_reported(run, first):
    rows = [
        f"{a},{first + k},{x + k},{9 - x}\n"
        for a, x in [("a", 8), ("b", 2)]
        for k in (0, 1)
    ]
    said = run("model,rep,maze,arm\n" + "".join(rows), "scores --repeated mean").stderr
    assert "count as tasks: 'rep'." in said


def test_totals_beside_a_number_of_games_are_reported(run):
    text = "p1,p2,score1,score2,games\noak,elm,21,19,40\nelm,oak,30,8,38\n"
    assert "whatever is under 'games'" in run(text, "games").stderr


def test_pairs_with_no_outcome_are_not_advised_to_be_games(run):
    text = "a,b,wins,played_in\noak,elm,21,40\nelm,oak,30,38\n"
    said = run(text, "matches").stderr
    assert "no column 'losses'" in said and "--kind games" not in said


def test_wins_are_reported_where_less_is_better(run):
    said = run(BY_TASK + "Top,0,0,0,4\n", "scores --transpose --lower-is-better all")
    assert "count as tasks: 'Top'" in said.stderr


@pytest.mark.parametrize("title", ["{}\n", "{},,,\n", "## {}\n\n"])
def test_a_header_that_recurs_under_another_title_is_reported(run, title):
    def joined(*titles):
        text = "\n".join(title.format(each) + WIDE for each in titles)
        return run(text, "scores --repeated mean")

    assert "under the title" in joined("Accuracy", "Runtime").stderr
    runs = joined("Run 1", "Run 2")
    assert runs.stdout == run(WIDE, "scores").stdout and "Warning" not in runs.stderr


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("matches", "black,white,wins,losses\noak,elm,30,10\n"),
        ("win-rate", "away,home,win_rate\noak,elm,0.75\nelm,oak,0.25\n"),
    ],
)
def test_results_of_no_side_are_reported_if_the_second_side_stands_first(
    run, kind, text
):
    (advice,) = re.findall(r"give (--agent-column \w+)", run(text, kind).stderr)
    result = run(text, f"{kind} {advice}")
    assert json.loads(result.stdout)["agent_weights"] == {"oak": 1, "elm": 0}
    assert "is read as the result" not in result.stderr


def test_subtotals_among_matches_are_reported(run):
    text = "player,opponent,wins,losses\na,b,3,1\na,Total,3,1\nb,c,4,1\nb,Total,5,4\n"
    assert "count as players: 'Total'" in run(text, "matches --missing draw").stderr


def test_a_baseline_called_mean_is_no_footer(run):
    result = run(WIDE + "Mean,1,1,1\nDrift,2,2,2\n", "scores")
    assert len(json.loads(result.stdout)["ratings"]) == 5
    assert "line 5: these count as data: 'Mean', 'Drift'" in result.stderr


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("a,b,a_wins,b_wins,draws", ""),
        (
            "a,b,a_wins,b_wins,draws",
            "--score-column a_wins --opponent-score-column b_wins",
        ),
        ("a,b,a_wins,b_wins,draws", "--score-column 4 --opponent-score-column 3"),
        ("model_a,model_b,wins_a,wins_b,n_ties", ""),
        ("p1,p2,p1_wins,p2_wins,draw_count", ""),
        ("White,Black,White won,Black won,Drawn", ""),
        ("p,q,up,down,ties", f"--agent-column p --opponent-column q {TOTALS_COLUMNS}"),
    ],
)
def test_totals_of_pairs_count_every_game(run, header, options):
    text = TOTALS.replace("a,b,a_wins,b_wins,draws", header)
    ratings = json.loads(run(text, f"matches {options}").stdout)["ratings"]
    expected = {"oak": 0, "elm": -0.10008, "ash": -1.23676, "fir": -2.94444}
    assert ratings == pytest.approx(expected, abs=1e-5)
    options = options or TOTALS_COLUMNS
    assert "look like a pair's totals" in run(text, f"games {options}").stderr


@pytest.mark.parametrize("options", ["--tasks quiz,code", "--missing drop-tasks"])
def test_rows_may_end_early(run, options):
    rows = ["oak,71,55", "elm,64,58,40,80", "ash,60,49,47", "fir,52,61"]
    text = "model,quiz,code,maths,prose\n" + "\n".join(rows)
    padded = re.sub(r"(?m)^.+$", lambda m: m[0] + "," * (4 - m[0].count(",")), text)
    result = run(text, f"scores {options}")
    assert list(json.loads(result.stdout)["task_weights"]) == ["quiz", "code"]
    assert result.stdout == run(padded, f"scores {options}").stdout


def test_a_triangle_of_short_rows(run):
    short = run(",oak,elm,ash\noak\nelm,40\nash,30,45\n", "win-rate")
    full = run(",oak,elm,ash\noak,,60,70\nelm,40,,55\nash,30,45,\n", "win-rate")
    ratings = [json.loads(result.stdout)["ratings"] for result in (short, full)]
    assert ratings[0] == pytest.approx(ratings[1]) and len(ratings[0]) == 3


@pytest.mark.parametrize("kind", ["win-rate", "payoff", "scores"])
@pytest.mark.parametrize("cell", ["[60, 4]", "60-40-2", "6/10", "good"])
def test_a_table_with_no_number_is_refused_with_a_cell(run, kind, cell):
    text = ",oak,elm,ash\noak,,C,C\nelm,C,,C\nash,C,C,\n".replace("C", f'"{cell}"')
    assert f"{cell!r} is not a finite number" in run(text, kind).stderr


@pytest.mark.parametrize("column", ["iteration", "attempt"])
@pytest.mark.parametrize("task", ["GrainSizeSort", "house_price"])
def test_numbered_runs_are_averaged_in_silence(run, column, task):
    text = RUNS.replace("iteration", column).replace("GrainSizeSort", task)
    result = run(text, "scores --repeated mean")
    assert json.loads(result.stdout)["value"] == pytest.approx(0.5)
    assert "Warning" not in result.stderr


def test_a_word_inside_a_task_does_not_make_it_a_fact(run):
    assert "Warning" not in run(WIDE.replace("arm", "GrainSizeSort"), "scores").stderr


@pytest.mark.parametrize("period", [10, 3])
def test_older_qdax_labels_with_a_row_0(run, period):
    rows = [f"{k},{1 + (k - 1) * period},{100 * k + 100},3,20,1\n" for k in (1, 2, 3)]
    text = (
        "loop,iteration,qd_score,max_fitness,coverage,time\n0,0,[100.],[2.],[10.],0\n"
    )
    (found,) = json.loads(run(text + "".join(rows), "auc --batch-size 100").stdout)
    scores = [100 + 100 * iteration / period for iteration in range(3 * period + 1)]
    assert found["auc"] == pytest.approx(100 * sum(scores))
    assert found["evaluations"] == 100 + 300 * period


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (GAMES.format("no_show"), "games"),
        (GAMES.format("-7"), "games"),
        (GAMES.format('''"it's off, rain=true"'''), "games"),
        (GAMES.format("very " * 20 + "late"), "games"),
        (GAMES.format("no_show\nelm,oak,flag_fell"), "games --outcomes flag_fell=loss"),
        ("p1,p2,result\na,b,mate\nb,a,flag\n", "games"),
        (GAMES.format("tie"), "matches"),
        (GAMES.format("tie"), "scores"),
        (GAMES.format("tie"), "win-rate"),
        (TOTALS, "games"),
        (TOTALS, "scores"),
        (TOTALS, "payoff"),
        ("agent,opponent,payoff\na,b,1\n", "scores"),
        ("model_a,model_b,payoff\na,b,1\nb,a,-1\n", "scores"),
        (RUNS, "scores"),
        ("agent,task,score\na,s,1\nb,s,2\n", "payoff"),
        (RUNS + "oak,maze,1,0.3\n", "scores"),
        (RUNS.replace("iteration", '"run, or try"'), "scores"),
        ("model,prompt_style,s\noak,cot,1\noak,plain,2\n", "scores"),
        ("task,split,a,b\ns,dev,1,2\ns,test,4,3\n", "scores --transpose"),
        (METRICS, "scores"),
        ("agent,metric,s,t\na,f_1,1,4\na,ms,9,9\nb,f_1,3,2\n", "scores"),
        ("a,1,2\nb,3,4\n", "scores"),
        ("a,1,2\nb,3,4\n", "scores --transpose"),
        ("agent s\na 1,486\nb 3\n", "scores"),
        ("Step,Value\n10,1\n20,2\n", "auc"),
        ("evals,a/qd_score,b/qd_score\n1,2,3\n", "auc"),
        ("evals,qd_score,qd_score\n1,2,3\n", "auc"),
        (METRICS.replace("f_1", "f\u00a01"), "scores"),
    ],
)
def test_advice_works_when_it_is_pasted(run, text, arguments):
    error = run(text, arguments)
    value = r"""(?!and |or |with |is |\()(?:'[^']*'|"'"|[^\s'"])+"""
    advice = re.findall(rf"--[a-z-]+ {value}(?: --repeated mean)?", error.stderr)
    assert error.exit_code == 2 and advice, error.stderr
    for pasted in advice:
        pasted = pasted[:-1] if pasted[-1] in ".," and pasted[-2] != " " else pasted
        result = run(text, f"{arguments} {pasted}")
        assert result.exit_code == 0, (pasted, result.stderr)
