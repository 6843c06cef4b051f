"""Tables of scores with more in them than scores."""

import pytest

CLEAN = {"oak": {"s": 1, "t": 4}, "yew": {"s": 3, "t": 2}}


def scores(table):
    if table.columns.name != "task":
        table = table.pivot_table("score", "agent", "task")
    return table.to_dict("index")


RECORDS = "who,what,acc,secs\noak,s,1,9\noak,t,4,8\nyew,s,3,7\nyew,t,2,6\n"
WIDE = "Org,Entry,Size,s,t,Avg\nX,oak,7B,1,4,2.5\nY,yew,13B,3,2,2.5\n"
BY_NUMBER = {"agent_column": 1, "task_column": "2", "score_column": 3}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            RECORDS,
            {"agent_column": "who", "task_column": "What", "score_column": "acc"},
        ),
        (RECORDS, BY_NUMBER),
        (RECORDS.partition("\n")[2], BY_NUMBER),
        (RECORDS + "oak,u,fail,0\n", BY_NUMBER | {"tasks": "s, t"}),
        (WIDE, {"agent_column": "Entry", "tasks": ["s", "t"]}),
        (WIDE, {"agent_column": 2, "tasks": "4-5"}),
        (WIDE, {"agent_column": 2, "tasks": range(4, 6)}),
        ("model,dataset,s,t\noak,web,1,4\nyew,web,3,2\n", {"tasks": "s,t"}),
        ("game,oak,yew\ns,1,3\nu,0,x1\nt,4,2\n", {"transpose": True, "tasks": "s,t"}),
        ("g,n,oak,yew\nA,s,1,3\nB,t,4,2\n", {"transpose": True, "task_column": "n"}),
        ("model,s,t\noak,1,**4**\nyew,**3**,2\n", {}),
        ("model,s,t,link\noak,1,4\nyew,3,2,here\n", {}),
        ("model,s,t,link,remark\noak,1,4,here,new\nyew,3,2\n", {}),
        ("model,s,t,Notes\noak,1,4\nyew,3,2\n", {}),
        ('"Best of 3\nmodel,s,t\n"oak",1,4\n# 12" arm,"\nyew,3,2\n', {}),
        ('model,s,t,notes\noak,1,4,"a\n# 12"" arm"\nyew,3,2,\n', {}),
    ],
)
def test_the_options_choose_the_scores(read, text, options):
    assert scores(read(text, **options)[0]) == CLEAN


def test_a_name_comes_before_a_number_or_a_list(read):
    text = 'agent,"a,b",2,1-2,a,b\noak,10,20,30,40,50\n'
    table, _ = read(text, tasks=["a,b", "2", "1-2", 6])
    assert table.loc["oak"].to_dict() == {"a,b": 10, "2": 20, "1-2": 30, "b": 50}


def test_tasks_may_be_numbers_or_named_like_summaries(read):
    table, _ = read("agent,task,score\noak,1,5\noak,2,6\noak,3,7\n", tasks=[2, 3])
    assert scores(table) == {"oak": {"2": 6, "3": 7}}
    table, said = read("agent,Sum,Year\noak,1,2\n", tasks="Sum,Year")
    assert (scores(table), said) == ({"oak": {"Sum": 1, "Year": 2}}, "")


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("model,shots,s\noak,0,1\noak,5,2\n", "shots"),
        ("model,prompt,s\noak,cot,1\noak,plain,2\n", "prompt"),
        ("model,task,k,secs,score\noak,s,0,7,1\noak,s,5,8,2\noak,t,5,9,2\n", "k"),
    ],
)
def test_an_entry_named_by_two_columns(read, text, column):
    assert f"agent_column='model,{column}'" in read(text)[1]
    table, said = read(text, agent_column=f"model,{column}")
    assert len(scores(table)) == 2 and not said
    assert all(name.startswith("oak / ") for name in scores(table))


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("payoff", "me,you,gain\na,b,2\n", "gain"),
        ("matches", "me,you,won,lost\na,b,2,1\n", None),
    ],
)
def test_pairs_under_other_names(read, kind, text, value):
    table, _ = read(
        text, kind=kind, agent_column=1, opponent_column="you", score_column=value
    )
    assert table.iloc[0, :3].tolist() == ["a", "b", 2]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("who,task,score\na,s,1\nb,s,2\n", {}, "no column 'agent'.*agent_column="),
        (RECORDS, {"task_column": "what"}, "no column 'agent'.*agent_column="),
        (RECORDS, {"agent_column": 1, "task_column": 2}, "no column 'score'"),
        (RECORDS, BY_NUMBER | {"task_column": 1}, "each need their own column"),
        (RECORDS, BY_NUMBER | {"tasks": "s,v"}, "names 'v'.*The tasks are 's', 't'"),
        (RECORDS, BY_NUMBER | {"metric": "f1"}, "has no column 'metric'"),
        (WIDE, {"agent_column": "Name"}, "no column 'Name'.*from 1 to 6"),
        (WIDE, {"agent_column": 2, "tasks": "2-4"}, "'Entry' names the agents"),
        (WIDE, {"tasks": []}, "tasks= is empty"),
        (WIDE, {"agent_column": 2, "transpose": True}, "chosen with task_column="),
        (WIDE, {"winner_column": 2}, "does not apply to kind='scores'"),
        ("agent,s,CI\na,1,+2/-1\n", {}, "'CI'.*choose the tasks with tasks="),
    ],
)
def test_an_error_names_the_option_that_settles_it(read, text, options, words):
    with pytest.raises(ValueError, match=words):
        read(text, **options)


@pytest.mark.parametrize(
    "text",
    [
        "agent,s,t,Mean\na,1,2,1.5\nb,3,,\n",
        "agent,s,t,notes\na,1,2,new\nb,3,,\n",
        'agent;s;t\na;1;2\n"b";3;\n',
    ],
)
def test_cells_that_a_row_omits_are_missing_and_reported(read, text):
    table, said = read(text.rstrip(",;\n"))
    assert table.equals(read(text)[0]) and table.isna().sum().tolist() == [0, 1]
    assert "line 3 has 2 cells" in said and "has 2" not in read(text)[1]


@pytest.mark.parametrize(
    "name",
    [
        "Year",
        "#Params (M)",
        "n_shots",
        "Model size",
        "Context length",
        "Cost ($)",
        "FLOPs",
    ],
)
def test_facts_are_reported(read, name):
    table, said = read(f"agent,{name},s\noak,7,1\nyew,8,2\n")
    assert f"count as tasks: {name!r}. Choose the tasks with tasks=" in said
    assert name in table
    _, said = read(f"task,{name},oak\ns,7,1\nt,8,2\n", transpose=True)
    assert f"count as agents: {name!r}" in said


@pytest.mark.parametrize("name", ["score", "value", "agent"])
def test_a_task_may_be_named_like_a_column_of_records(read, name):
    table, said = read(f"model,{name},t\noak,1,4\noak,3,2\n", agent_column=1)
    assert (table[name].tolist(), said) == ([1, 3], "")


def test_years_are_known_by_their_values(read):
    assert "tasks: 'Jahr'" in read("agent,Jahr,s\noak,2019,1\nyew,2024,2\n")[1]
    assert not read("agent,pong,s\noak,2019.5,1\nyew,2024,2\n")[1]


@pytest.mark.parametrize(
    "name",
    ["time_pilot", "MMLU (5-shot)", "GSM8K 8 shots", "0-shot", "date understanding"],
)
def test_tasks_that_only_resemble_facts_are_not(read, name):
    assert not read(f"agent,{name},s\noak,7,1\nyew,8,2\n")[1]


METRICS = "agent,task,metric,value\n" + "".join(
    f"{agent},{task},{metric},{value * factor}\n"
    for agent, row in CLEAN.items()
    for task, value in row.items()
    for metric, factor in (("f1", 1), ("ms", 100))
)


def test_metrics_are_chosen_or_kept_apart(read):
    with pytest.raises(ValueError, match=r"'f1', 'ms'.*metric='f1'.*'task,metric'"):
        read(METRICS)
    table, said = read(METRICS, metric="f1")
    assert (scores(table), said) == (CLEAN, "")
    table, _ = read(METRICS, task_column="task,metric")
    assert scores(table)["yew"] == {
        "s / f1": 3,
        "s / ms": 300,
        "t / f1": 2,
        "t / ms": 200,
    }
    with pytest.raises(ValueError, match=r"'acc', but .* has 'f1', 'ms'"):
        read(METRICS, metric="acc")


def test_a_melted_table_does_not_mix_its_variables(read):
    with pytest.raises(ValueError, match="task_column='task,variable'"):
        read(METRICS.replace("metric", "variable"))


def test_metrics_in_a_wide_table(read):
    text = "agent,metric,s,t\noak,f1,1,4\nelm,ms,9,9\nyew,f1,3,2\n"
    with pytest.raises(ValueError, match="'ms' would be ranked against 'f1'"):
        read(text)
    assert scores(read(text, metric="f1")[0]) == CLEAN


def test_each_task_may_have_its_own_metric(read):
    table, said = read("task,metric,oak,yew\ns,f1,1,3\nt,ms,4,2\n", transpose=True)
    assert scores(table) == CLEAN and "different metrics: 'f1', 'ms'" in said


@pytest.mark.parametrize(
    "text",
    [
        "agent,task,seed,score\noak,s,0,9\noak,s,1,nan\noak,s,2,\nyew,s,0,1\n",
        "agent,seed,s\noak,0,9\noak,1,NaN\noak,2,NaN\nyew,0,1\n",
        "agent,s\noak,9\noak,NaN\noak,NaN\nyew,1\n",
        "agent,task,seed,score\noak,s,0,9\nyew,s,0,1\nyew,s,1,1\nyew,s,2,1\n",
    ],
)
def test_runs_that_diverged_are_reported(read, text):
    assert "'oak' has no result in 2 of 3 runs on 's'" in read(text)[1]


@pytest.mark.parametrize("cell", ["{}(0.5)", "{} (2)", "{} (± 0.5)", "{}.0 (3%)"])
def test_a_bracket_behind_each_score(read, cell):
    rows = [",".join([n, *map(cell.format, s.values())]) for n, s in CLEAN.items()]
    table, said = read("\n".join([",s,t", *rows]))
    assert scores(table) == CLEAN and "without the part in brackets" in said


def test_a_column_of_dates_is_left_out(read):
    table, said = read("model,s,t,added\noak,1,4,2023-06-08 12:24\nyew,3,2,2024-01-02")
    assert scores(table) == CLEAN and "left out: 'added'" in said


@pytest.mark.parametrize("name", ["avg_length", "n_wins", "s_ci", "s_q975", "Mean HNS"])
def test_a_task_that_looks_derived_is_reported(read, name):
    text = f"model,s,{name}\noak,1,4\nyew,3,2\n"
    assert f"count as tasks: '{name}'" in read(text)[1]
    assert not read(text, tasks="2-3")[1]


@pytest.mark.parametrize(
    ("text", "options", "name"),
    [
        ("model,s,Time to goal ↓\noak,1,4\n", {}, "Time to goal ↓"),
        ("model,s,test_RMSE\noak,1,4\n", {}, "test_RMSE"),
        ("model,task,logloss\noak,s,4\n", {"score_column": 3}, "logloss"),
        ("model,task,metric,value\noak,s,wer,4\n", {}, "wer"),
        (
            "model,task,metric,value\noak,s,mae,4\noak,s,r2,1\n",
            {"metric": "mae"},
            "mae",
        ),
    ],
)
def test_an_error_is_not_ranked_as_a_score_in_silence(read, text, options, name):
    assert f"less is usually better for '{name}'" in read(text, **options)[1]
