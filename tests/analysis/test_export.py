import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from ribs_eval.analysis import format_table

FORMATS = ["table", "csv", "json", "markdown", "latex"]


def named(*names):
    return pd.DataFrame({"name": names, "value": -1.5})


@pytest.mark.parametrize("fmt", FORMATS)
def test_no_format_passes_on_terminal_escapes(fmt):
    name = "a\x1b[2J\x9b\r\n\u202eb"
    text = format_table(pd.DataFrame({name: [name]}), fmt)
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("fmt", FORMATS)
def test_a_table_without_rows(fmt):
    text = format_table(named("a").iloc[:0], fmt)
    assert text == "[]" if fmt == "json" else "value" in text


def test_csv_defuses_formulas_but_not_negative_numbers():
    text = format_table(named("=1+1", "+a", "-a", "@a", " =a", 'a,"b"'), "csv")
    _, *rows = csv.reader(io.StringIO(text))
    assert [r[0] for r in rows] == ["'=1+1", "'+a", "'-a", "'@a", "' =a", 'a,"b"']
    assert {r[1] for r in rows} == {"-1.5"}
    assert format_table(pd.DataFrame({"=a": [1]}), "csv") == "'=a\n1"


def test_csv_and_json_keep_every_digit():
    frame = pd.DataFrame({"x": [1 / 3], "n": [2**60 + 1], "ok": [True]})
    assert format_table(frame, "csv") == f"x,n,ok\n{1 / 3},{2**60 + 1},true"
    assert json.loads(format_table(frame, "json")) == [
        {"x": 1 / 3, "n": 2**60 + 1, "ok": True}
    ]


def test_json_has_null_for_what_it_cannot_hold():
    frame = pd.DataFrame({"x": [np.nan, np.inf], "n": pd.array([None, 1], "Int64")})
    assert json.loads(format_table(frame, "json")) == [
        {"x": None, "n": None},
        {"x": None, "n": 1},
    ]


def test_markdown_renders_names_as_they_are():
    names = ["a|b", "*a*", "_a_", "__a__", "a_b_c", "<b>", "[a](b)", "`a`", "&lt;"]
    names += ["a\\|", "~~a~~"]
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(format_table(named(*names), "markdown"))
    cells = [token.children for token in tokens if token.type == "inline"][2::2]
    assert [[(t.type, t.content) for t in cell] for cell in cells] == [
        [("text", name)] for name in names
    ]


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("a_b&c%$#", r"a\_b\&c\%\$\#"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("~^<", r"\textasciitilde{}\textasciicircum{}\textless{}"),
        ("[1]", "{[}1{]}"),
        ("a--b", "a-{}-b"),
    ],
)
def test_latex_escapes(name, escaped):
    row = format_table(named(name), "latex").splitlines()[4]
    assert row.rpartition(" & ")[0].strip() == escaped


def test_plain_table_is_aligned_and_never_cut(monkeypatch):
    monkeypatch.setenv("COLUMNS", "10")
    names = ["[bold]a[/bold] :smile:", "算法", "x" * 200]
    lines = format_table(named(*names)).splitlines()
    assert [line.removesuffix("-1.5").strip() for line in lines[2:]] == names
    assert len({cell_len(line) for line in lines}) == 1


def test_small_values_are_not_shown_as_zero_beside_large_ones():
    frame = pd.DataFrame({"x": [123456789.4, 0.00123, -0.0, np.nan, 1e300]})
    shown = format_table(frame).split()[2:]
    assert shown == ["123456789", "0.00123", "0", "-", "1e+300"]


def test_unknown_format():
    with pytest.raises(ValueError, match="Unknown format 'html'"):
        format_table(named("a"), "html")
