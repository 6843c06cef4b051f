"""The snippets of the manual run, each page's in order in one namespace."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(page, count=None):
        text = (ROOT / page).read_text(encoding="utf-8")
        names = {"__name__": "__main__"}
        for snippet in re.findall(r"```python\n(.*?)```", text, re.S)[:count]:
            exec(snippet, names)
        return names

    yield run
    plt.close("all")


@pytest.mark.filterwarnings("error")
def test_readme(run, capsys):
    auc = run("README.md")["auc"]
    history = auc.history()
    assert auc.evaluations == 100 * 2 * 64
    assert auc.value == pytest.approx(128 * history["qd_score"].sum())
    assert capsys.readouterr().out.split() == [str(auc.value), "12800"]


def test_selection(run):
    names = run("docs/selection.md")
    assert len(plt.gca().collections[0].get_offsets()) > 0
    assert names["scheduler"].active.sum() == 2


@pytest.mark.filterwarnings("error")
def test_portfolio(run):
    names = run("docs/portfolio.md")
    assert names["mixed"].ask().shape == (10, 3)
    assert len(names["texts"]) > 20
    assert not names["budget"] and not names["scheduler"].pending


@pytest.mark.filterwarnings("error")
def test_noise(run):
    assert run("docs/noise.md")["known"]["count"].mean() > 1


@pytest.mark.filterwarnings("error")
def test_small_budgets(run):
    assert run("docs/small-budgets.md")["scheduler"].shares["surrogate"] > 0.5


def test_ratings(run, capsys):
    run("docs/ratings.md")
    shown = re.search(
        r"```text\n(.*?)```", (ROOT / "docs/ratings.md").read_text("utf-8"), re.S
    )
    assert shown[1].split() == capsys.readouterr().out.split()[: len(shown[1].split())]


def test_studies(run):
    run("docs/studies.md", count=1)  # The second snippet reads the user's own logs.
    assert Path("results/report/report.html").stat().st_size > 0
