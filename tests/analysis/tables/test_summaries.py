"""Summaries and second tables are known by their values, whatever their names."""

import pytest

from ribs_eval.analysis import read_table

SCORES = "agent,a,b,c,{}\noak,90,20,70,{}\nelm,50,80,30,{}\nash,10,40,21,{}\n"


@pytest.mark.parametrize(
    "column",
    [
        ["Score", 60, 53.3, 23.7],
        ["Points", 180, 160, 71],
        ["Best on", 0.67, 0.33, 0],
        ["Best on", 66.7, 33.3, 0],
    ],
)
def test_a_column_that_sums_up_the_others_is_named(tmp_path, column):
    (tmp_path / "t.csv").write_text(SCORES.format(*column))
    with pytest.warns(UserWarning, match=f"count as tasks: '{column[0]}'"):
        read_table(tmp_path / "t.csv", kind="scores")


@pytest.mark.filterwarnings("error")
def test_another_task_is_not(tmp_path):
    (tmp_path / "t.csv").write_text(SCORES.format("d", 62, 51, 27))
    assert read_table(tmp_path / "t.csv", kind="scores").shape == (3, 4)


def test_a_second_table_with_numbers_for_names_is_refused(tmp_path):
    text = (
        "agent,10,20,30\noak,1,2,3\nelm,3,2,1\n\ntime,10,20,30\nfir,5,6,7\nash,7,6,9\n"
    )
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ValueError, match="two tables"):
        read_table(tmp_path / "t.csv", kind="scores")
