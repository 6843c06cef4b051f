import csv
import io
from collections import Counter

import numpy as np
import pytest

from ribs_eval import nash

# The first player's points: a win, a loss, a draw, and a win from the other side.
GAMES = [("oak", "yew", 1), ("oak", "fir", 0), ("fir", "yew", 0.5), ("yew", "oak", 0)]
RESULTS = {("oak", "yew"): 2, ("fir", "oak"): 1, ("fir", "=", "yew"): 1}


def results(table):
    """Returns the wins by (winner, loser) and the draws by (name, "=", name)."""
    found = Counter()
    for player, opponent, wins, losses, draws in table.itertuples(index=False):
        found[player, opponent] += wins
        found[opponent, player] += losses
        found[min(player, opponent), "=", max(player, opponent)] += draws
    return +found


def spelled(header, win, loss, draw):
    outcome = {1: win, 0: loss, 0.5: draw}
    rows = [f"{a},{b},{outcome[points].format(a, b)}" for a, b, points in GAMES]
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture
def games(read):
    def games(text, **options):
        table, said = read(text, kind="games", **options)
        return results(table), said

    return games


SPELLINGS = [
    ("model_a,model_b,winner", "model_a", "model_b", "tie (bothbad)"),
    ("model_a,model_b,winner", "A", "B", "both_bad"),
    ("Model A,Model B,Winner", "{0}", "{1}", "Tie"),
    ("model_a,model_b,winner", "{0}", "model_b", "½-½"),
    ("model_a,model_b,winner_model_a,winner_model_b", "1,0", "0,1", "0,0"),
    ("left,right,winner", "left", "right", "tie"),
    ("White,Black,Result", "1-0", "0-1", "½-½"),
    ("White,Black,Result", "1–0", "0 - 1", "1/2-1/2"),
    ("White,Black,Result", "1:0", "0:1", "0.5-0.5"),
    ("white_id,black_id,winner", "white", "black", "draw"),
    ("HomeTeam,AwayTeam,FTR", "H", "A", "D"),
    ("HomeTeam,AwayTeam,FTHG,FTAG", "10,9", "0,1", "2,2"),
    ("home,visitor,hgoal,vgoal", "2,1", "0,1", "0,0"),
    ("home_team,away_team,home_score,away_score,winner", "1,1,{0}", "0,1,{1}", "2,2,"),
    ("home,away,result", "1", "2", "X"),
    ("Team 1,Team 2,FT", "10-9", "2-3", "1-1"),
    ("team1,team2,score1,score2", "-0.5,-2", "1e2,1e3", "3,3.0"),
    ("player1,player2,result", "1", "0", "0.5"),
    ("player_0,player_1,winner", "0", "1", "draw"),
    ("player_0,player_1,winner", "0", "1", "-1"),
    ("player,opponent,result", "W", "L", "D"),
    ("player,opponent,outcome", "1", "-1", "0"),
    ("team,opponent,points", "3", "0", "1"),
    ("team,opponent,home,away,result", "True,False,W", "True,False,L", "False,True,D"),
    ("home,away,winner_name,loser_name", "{0},{1}", "{1},{0}", "draw,"),
    ("agent,opponent,score", "1.0", "0.0", "½"),
    ("agent,opponent,score,opponent_score", "1,0", "1,3", "1,1"),
]


@pytest.mark.parametrize("spelling", SPELLINGS, ids=" ".join)
def test_the_usual_headers_and_outcomes(games, spelling):
    assert games(spelled(*spelling)) == (RESULTS, "")


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("spelling", [SPELLINGS[0], SPELLINGS[6], SPELLINGS[11]])
def test_games_read_the_same_however_they_were_saved(games, spelling, separator, step):
    text = io.StringIO()
    rows = [row[::step] for row in csv.reader(spelled(*spelling).splitlines())]
    csv.writer(text, delimiter=separator).writerows(rows)
    header, first, rest = text.getvalue().split("\r\n", 2)
    for title in ("", "\ufeff", "Home games, by winner; 2024\n\n", '"Cup\n', "# a b\n"):
        saved = f"{title}{header}\r\n{first}\n\n# later\n{header}\n{rest}\n"
        assert games(saved) == (RESULTS, ""), saved


def test_a_markdown_table(games):
    rows = spelled(*SPELLINGS[6]).replace(",", " | ").splitlines()
    text = "".join(f"| {row} |\n" for row in [rows[0], "--- | :-: | -", *rows[1:]])
    assert games(text) == (RESULTS, "")
    assert games(text, agent_column=1, opponent_column=2, winner_column=3)[0] == RESULTS


def test_cells_that_hold_long_texts(games):
    prompt = '"Fix ""this"",\n# title ""x\n```\n' + "word " * 40_000 + '\n```"'
    text = spelled("model_a,model_b,winner,prompt", *(f"{w},{prompt}" for w in "abx"))
    assert games(text) == (RESULTS, "")
    with pytest.raises(ValueError, match="line 22, column 'winner': 'c'"):
        games(text + "oak,yew,c,\n")


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("winner,loser", {}),
        ("winner_name,loser_name", {}),
        ("winner,loser", {"agent_column": "loser"}),
        ("home,away", {"agent_column": "away", "winner_column": "home"}),
        ("away,home", {"agent_column": "away", "winner_column": "away"}),
        (
            "by,of",
            {"agent_column": "by", "opponent_column": "of", "winner_column": "by"},
        ),
    ],
)
def test_winners_and_losers(games, header, options):
    found, said = games(f"{header}\noak,yew\nfir,oak\noak,yew\n", **options)
    assert (found, said) == ({("oak", "yew"): 2, ("fir", "oak"): 1}, "")


def test_a_flag_for_draws_beside_winner_and_loser(games):
    text = "winner,loser,draw\noak,yew,False\nfir,oak,\nfir,yew,True\noak,yew,0\n"
    assert games(text) == (RESULTS, "")


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        (("x,y,z", "x", "y", "tie"), {"winner_column": "z"}),
        (("x,y,z", "1-0", "0-1", "="), {"winner_column": 3}),
        (
            ("x,y,s,t", "2,1", "1,2", "0,0"),
            {"score_column": "s", "opponent_score_column": 4},
        ),
        (("x,y,x_score,y_score", "2,1", "1,2", "0,0"), {}),
    ],
)
def test_options_name_any_columns(games, spelling, options):
    text = spelled(*spelling)
    with pytest.raises(ValueError, match=r"agent_column= and opponent_column="):
        games(text)
    assert games(text, agent_column="x", opponent_column="y", **options) == (
        RESULTS,
        "",
    )


@pytest.mark.parametrize(
    "spelling", [SPELLINGS[k] for k in (1, 6, 10, 11, 14, 16, 18, 19)]
)
def test_which_side_is_the_agent_changes_nothing(games, spelling):
    assert games(spelled(*spelling), agent_column=2, opponent_column=1) == (RESULTS, "")


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        (SPELLINGS[11], {"score_column": "FTAG", "opponent_score_column": "FTHG"}),
        (
            ("home,away,homeRuns,awayRuns", "2,1", "1,2", "0,0"),
            {"score_column": 4, "opponent_score_column": 3},
        ),
        (("white,black,black_won", "0", "1", "0.5"), {"winner_column": "black_won"}),
    ],
)
def test_a_result_of_the_second_side_is_not_given_to_the_first(
    games, spelling, options
):
    assert games(spelled(*spelling), **options) == (RESULTS, "")
    with pytest.raises(ValueError, match="named like a result of the opponent"):
        games(spelled(*spelling), agent_column=1, **options)


def test_no_header(games):
    text = spelled("", "{0}", "{1}", "draw").lstrip()
    found = games(text, agent_column=1, opponent_column=2, winner_column=3)
    assert found == (RESULTS, "")


def test_players_named_by_two_columns(games):
    text = "a,va,b,vb,result\noak,1,oak,2,1-0\noak,2,oak,1,1-0\noak,1,oak,2,1-0\n"
    found, _ = games(text, agent_column="a,va", opponent_column=["b", "vb"])
    assert found == {("oak / 1", "oak / 2"): 2, ("oak / 2", "oak / 1"): 1}


def test_names_come_before_sides_and_points(games):
    found, _ = games("player1,player2,winner\n1,2,1\n2,1,1\n2,3,2\n")
    assert found == {("1", "2"): 2, ("2", "3"): 1}
    found, _ = games("player1,player2,winner\n1,2,1\n2,1,1\n7,3,2\n")
    assert found == {("1", "2"): 1, ("2", "1"): 1, ("3", "7"): 1}
    found, _ = games("home,away,winner\nNA,x,x\nNA,x,NA\n007,x,007\n")
    assert found == {("x", "NA"): 1, ("NA", "x"): 1, ("007", "x"): 1}


@pytest.mark.parametrize(
    ("spelling", "row", "words"),
    [
        (SPELLINGS[11], "fir,elm,NA,NA", "line 6: the game has no result"),
        (SPELLINGS[11], "fir,,-,", "line 6: the game has no result"),
        (SPELLINGS[11], "fir,elm,2", "line 6 has 3 cells, where 4"),
        (SPELLINGS[11], "Total,,12,9", "line 6: left out as summaries: 'Total'"),
        (SPELLINGS[6], "fir,elm,*", "no result and is left out (such games: 1)"),
        (SPELLINGS[6], "fir,fir,1-0", "same player on both sides"),
        (SPELLINGS[6], "# fir,elm,1-0", "# are left out: line 6"),
    ],
)
def test_rows_that_are_left_out_are_reported(games, spelling, row, words):
    found, said = games(spelled(*spelling) + row + "\n")
    assert found == RESULTS and words in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "model_a,model_b,winner\na1,a2,0\na1,a2,1\n",
            "'0' is read as a win for 'model_b'",
        ),
        ("player1,player2,winner\na,b,0\na,b,1\na,b,2\n", "'0' is read as a draw"),
        ("white,black,result\n**a**,b,1-0\nb,a,1-0\n", "'a' and '**a**' are taken as"),
        ("winner,loser\n1,2\n2,1.0\n", "'1.0' and '1' are taken as"),
        ("away,home,score\na,b,2-1\n", "'2-1' is read as a win for 'home'"),
        (
            "home,away,result\nOak,b,H\nb,oak,H\n",
            "'oak' and 'Oak' are taken as different",
        ),
        ("home,away,result\n" + "a,b,H\nb,a,H\nb,a,D\n" * 20, "'home' took 83%"),
    ],
)
def test_a_doubtful_reading_is_reported(games, text, words):
    assert words in games(text)[1]


@pytest.mark.parametrize(
    ("spelling", "row", "words"),
    [
        (SPELLINGS[2], "oak,yew,fir", "line 6, column 'Winner': 'fir' does not say"),
        (SPELLINGS[17], "oak,yew,2", "line 6, column 'result': '2' does not say"),
        (SPELLINGS[11], "oak,yew,2,two", "line 6, column 'FTAG': 'two' is not a"),
        (SPELLINGS[11], "oak,yew,2,inf", "line 6, column 'FTAG': 'inf' is not a"),
        (SPELLINGS[6], '"oak,yew,1-0\n"oak",yew,1-0', "line 6: .* Check the quotes"),
        (SPELLINGS[6], "oak,,1-0", "line 6: a player's name is empty"),
        (SPELLINGS[6], "oak, red,yew,1-0", "line 6 has 4 cells, where 3"),
        (SPELLINGS[6], 'oak,"yew,1-0\noak,yew,1-0', "line 6: .*quotes"),
    ],
)
def test_faults_are_named(games, spelling, row, words):
    with pytest.raises(ValueError, match=f"table.csv, {words}"):
        games(spelled(*spelling) + row + "\n")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("white,black,result\n", {}, "no rows of data"),
        ('{"model_a": "a", "model_b": "b"}\n', {}, "looks like JSON or PGN"),
        ('[Event "Cup"]\n[White "a"]\n', {}, "looks like JSON or PGN"),
        ("white\nblack\n", {}, "no rows of data"),
        ("white,black,result\na,b,*\n", {}, "no game between two players"),
        ("white,black,moves\na,b,7\n", {}, "no column for the winner.*winner_column="),
        ("player,opponent,wins,losses\na,b,1,0\n", {}, "kind='matches'"),
        ("white,black,s\na,b,1\n", {"score_column": "s"}, "opponent_score_column="),
        ("white,black,s\na,b,1\n", {"agent_column": 1, "opponent_column": 1}, "same"),
        ("white,black,s\na,b,1\n", {"winner_column": 4}, "a number from 1 to 3"),
        ("white,black,s\na,b,1\n", {"transpose": True}, "does not apply"),
    ],
)
def test_a_table_that_does_not_fit_names_the_remedy(games, text, options, words):
    with pytest.raises(ValueError, match=words):
        games(text, **options)


@pytest.mark.parametrize("kind", ["scores", "win_rate", "matches"])
@pytest.mark.parametrize("spelling", [SPELLINGS[0], SPELLINGS[11]])
def test_other_kinds_point_to_games(read, kind, spelling):
    with pytest.raises(ValueError, match="kind='games'"):
        read(spelled(*spelling), kind=kind)


def test_home_and_away_games_are_not_one_game_listed_twice(read):
    table, _ = read("home,away,result\na,b,H\nb,a,A\na,b,A\nb,a,H\n", kind="games")
    assert table.values.tolist() == [["a", "b", 2, 2, 0]]
    text = "team,opp_team,result\na,b,W\nb,a,L\na,b,L\nb,a,W\n"
    table, _ = read(text, kind="games", agent_column=1, opponent_column=2)
    with pytest.warns(UserWarning, match="listed from both sides"):
        nash.agent_vs_agent(table, kind="matches")


@pytest.mark.parametrize("separator", [",", ";"])
def test_many_games_add_up_as_counted_one_by_one(games, separator):
    rng = np.random.default_rng(0)
    lines, expected = ["home,away,home_score,away_score"], Counter()
    for a, b, own, other in rng.integers(0, [30, 30, 4, 4], (5000, 4)):
        a, b = f"t{a}", f"t{b}"
        lines.append(f"{a},{b},{own},{other}")
        if a != b and own == other:
            expected[min(a, b), "=", max(a, b)] += 1
        elif a != b:
            expected[(a, b) if own > other else (b, a)] += 1
    assert games("\n".join(lines).replace(",", separator))[0] == expected


WIN, DRAW = {("a", "b"): 1}, {("a", "=", "b"): 1}
SCORED = "home,away,home_score,away_score,"


@pytest.mark.parametrize(
    ("text", "expected", "words"),
    [
        ("winner,loser,winner_score,loser_score a,b,2,0 a,b,1,1", WIN | DRAW, "equal"),
        ("winner,loser,WPts,LPts a,b,5,9 a,b,7,7", {("a", "b"): 2}, ""),
        ("winner,loser,result a,b,win a,b,draw", WIN | DRAW, ""),
        ("winner,loser,result a,b,1-0 a,b,½-½", WIN | DRAW, ""),
        (
            SCORED + "result a,b,3,1,2 b,a,1,1,0 b,a,1,8,-7",
            {("a", "b"): 2} | DRAW,
            "by",
        ),
        (SCORED + "winner a,b,3,1,a a,b,0,1,a", {("a", "b"): 2}, "different winners"),
        (SCORED + "winner a,b,250/6,99/10,a", WIN, ""),
        (SCORED + "status a,b,2,0,FINISHED a,b,0,0,SCHEDULED", WIN, "no result"),
        ("white,black,result a,b,1-0 a,b,0-0", WIN, "no result"),
        ("home,away,result a,b,1:0 a,b,0:0 a,b,-:-", WIN | DRAW, "no result"),
        (
            "player,opponent,color,result a,b,white,1-0 a,b,black,0-1",
            {("a", "b"): 2},
            "win for White",
        ),
        ("player,opponent,color,result a,b,black,W", WIN, ""),
        ("model_a,model_b,winner,count a,b,a,90", WIN, "under 'count'"),
        ("model_a,model_b,preference a,b,1 b,a,0", {("a", "b"): 2}, "'0' is read as"),
        (SCORED + "metric a,b,2,1,f1 a,b,9,9,ms", WIN | DRAW, "metrics 'f1', 'ms'"),
    ],
)
def test_other_columns_that_bear_on_the_outcome(games, text, expected, words):
    found, said = games(text.replace(" ", "\n"))
    assert found == expected
    assert words in said if words else not said


def test_a_winner_column_that_the_scores_mostly_contradict(games):
    text = SCORED + "result\na,b,2,0,0\na,b,3,1,0\na,b,0,1,1\n"
    with pytest.raises(ValueError, match=r"line 2: .* different winners .*games: 3"):
        games(text)
    found, _ = games(text, score_column=3, opponent_score_column=4)
    assert found == {("a", "b"): 2, ("b", "a"): 1}


def test_the_games_of_one_metric(games):
    text = SCORED + "metric\nc,b,9,9,ms\na,b,2,1,f1\n"
    assert games(text, metric="f1") == (WIN, "")


@pytest.mark.parametrize("last", ["", "\n\n# the end", '\n200,007,7,a,"two\nlines"'])
def test_a_long_file_keeps_names_that_are_numbers(games, last):
    rows = [f"{k},007,{k + 1000},a," for k in range(200)]
    found, _ = games("\n".join(["id,model_a,model_b,winner,text", *rows]) + last)
    expected = {("007", str(k + 1000)): 1 for k in range(200)}
    assert found == expected | ({("007", "7"): 1} if "007" in last else {})


def test_games_as_programs_write_them(games):
    text = "p1,p2,winner_1,winner_2\n#1 seed,oak,True,False\noak,elm,False,False\n"
    assert games(text) == ({("#1 seed", "oak"): 1, ("elm", "=", "oak"): 1}, "")
    found, said = games("a,b,a_score,b_score\noak,elm,2,1\nTotal,,2,1\nelm,oak,3,0\n")
    assert found == {("oak", "elm"): 1, ("elm", "oak"): 1} and "'Total'" in said
    assert games("a,b,winner\nelm,oak,tie (inconsistent)\n")[0] == {
        ("elm", "=", "oak"): 1
    }


@pytest.mark.parametrize(
    "name",
    ["OAK", "Oak.", "Ｏａｋ", "**Oak**", "<b>Oak</b>&nbsp;", "\x1b[32mOak\x1b[0m"],
)
def test_a_decorated_name_is_another_player_with_a_warning(read, name):
    table, said = read(f"winner,loser\nOak,Elm\nElm,Oak\n{name},Elm\n", kind="games")
    assert {*table["player"], *table["opponent"]} == {"Oak", "Elm", name}
    assert "are taken as different names" in said


@pytest.mark.parametrize(
    "names", ["C,C++", "x=1,x=-1", "v1.1,v11", "list<int>,list<str>", "A,A*"]
)
def test_names_that_differ_in_meaningful_signs_get_no_warning(read, names):
    assert not read(f"winner,loser\n{names}\n", kind="games")[1]
