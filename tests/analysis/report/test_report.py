import base64
import re
import shutil
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from ribs_eval import study
from ribs_eval.analysis import read_study, write_report
from ribs_eval.analysis._compare._runs import Runs
from ribs_eval.analysis._report._bands import mean_shares

SAMPLE = Path(__file__).parents[2] / "samples" / "study_v1"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [v for k, v in attributes if k in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    def figures(self):
        """Returns the texts in each figure."""
        images = [a.partition(",")[2] for a in self.addresses if "svg" in a[:20]]
        roots = (ElementTree.fromstring(base64.b64decode(image)) for image in images)
        return [{*root.itertext()} for root in roots]


def test_a_studys_report_has_everything_and_loads_nothing(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "study")
    lost = min(folder.glob("runs/*"))
    lost.unlink()
    lost.with_suffix(".failed.txt").write_text("OSError: no licence\n\nTraceback")
    with pytest.warns(UserWarning, match="failed|shared seeds"):
        result = write_report(folder, tmp_path / "out")

    page = Page(tmp_path / "out")
    assert all(address.startswith("data:") for address in page.addresses)
    assert any("no licence" in text for text in page.texts)
    text = "".join(page.texts)
    assert all(cell in text for cell in result.tables()["summary"]["AUC"])
    assert (
        text.index("has the best mean AUC")
        < text.index("curves.pdf")
        < text.index("no licence")
    )
    curves, coverage, *_, archives, emitters = page.figures()
    assert "Coverage" in coverage
    assert {"1,200", "540", "0-1", "Offset"} <= {*page.texts}
    assert {"map_elites", "me_map_elites"} <= curves & archives
    assert "CMA-ES obj" in emitters

    for suffix, start in {"pdf": b"%PDF", "png": b"\x89PNG"}.items():
        files = tmp_path.glob(f"out/*.{suffix}")
        assert [file.read_bytes()[:4] for file in files] == [start] * 8
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    pd.testing.assert_frame_equal(summary, result.summary)
    ends = pd.read_csv(tmp_path / "out/curves.csv").query("evaluations == 1200")
    np.testing.assert_allclose(ends["qd_score"], summary["qd_score"])
    np.testing.assert_allclose(ends["high"], summary["qd_score_high"])


def test_names_stay_text(tmp_path):
    names = ["<script>x()</script>", r"$\oops{$", "_hidden", "=1+1", "{{ 7*7 }}", "球"]
    curves = pd.DataFrame(
        {"domain": '"><i>', "algorithm": name, "evaluations": 5, "batch_size": 5}
        for name in [*names, "a\x1b\0b"]
    ).assign(qd_score=1.0)
    with pytest.warns(UserWarning, match="font lacks") as caught:
        write_report(curves, tmp_path)
    assert len(caught) == 1
    page = Page(tmp_path)
    assert not {"script", "i"} & page.tags
    assert {*names, '"><i>', r"a\x1b\x00b"} <= {*page.texts} & page.figures()[0]
    assert ",'=1+1," in (tmp_path / "summary.csv").read_text(encoding="utf-8")
    assert r"\oops" not in (tmp_path / "summary.tex").read_text(encoding="utf-8")


def test_the_same_runs_give_the_same_files(tmp_path):
    for name in "ab":
        write_report(SAMPLE, tmp_path / name)
    a, b = ({p.name: p.read_bytes() for p in tmp_path.glob(f"{n}/*")} for n in "ab")
    assert a == b


def test_a_table_of_runs_gives_no_curves(tmp_path):
    runs = read_study(SAMPLE)
    write_report(pd.concat([runs, runs.assign(domain="again")]), tmp_path)
    assert "Across domains" in Page(tmp_path).texts
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {"profile", "improvement"}
    assert {path.stem for path in tmp_path.glob("*.tex")} == {
        "summary",
        "ratios",
        "overall",
        "domain_weights",
        "improvement",
        "settings",
        "tables",
    }


def test_shares_start_as_the_bandit_does():
    source = Runs(SAMPLE)
    (_, single), (_, pool) = source.table.groupby("algorithm")
    assert mean_shares(source, single).empty
    shares = mean_shares(source, pool)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares.iloc[0]["CMA-ES obj"] == 1


def test_the_profile_counts_runs_relative_to_each_domains_best_mean(tmp_path):
    runs = pd.DataFrame({"algorithm": [*"aabb"], "auc": [9, 11, 4, 6], "domain": "x"})
    write_report(
        pd.concat([runs, runs.assign(domain="y", auc=[4, 8, 19, 21])]), tmp_path
    )
    profile = pd.read_csv(tmp_path / "profile.csv").query("algorithm == 'a'")
    expected = (profile[["relative_score"]].to_numpy() <= [0.9, 1.1, 0.2, 0.4]).mean(1)
    np.testing.assert_allclose(profile["share_of_runs"], expected)


def test_own_curves_against_time(tmp_path):
    curves = pd.DataFrame({"evaluations": [1, 2, 3], "batch_size": 1, "qd_score": 1})
    curves = curves.assign(algorithm="a", **{"my/loss": [8, np.nan, 2]})
    curves = pd.concat(
        curves.assign(seed=seed, wall_seconds=pace * curves["evaluations"])
        for seed, pace in enumerate([2, 1])
    )
    write_report(curves, tmp_path, curves=["my/loss"], against="wall_seconds")
    (file,) = tmp_path.glob("curves*.csv")
    table = pd.read_csv(file)
    # Both runs have a value from 2 to 3 seconds, when they are at 6.5 and 2.
    assert table["wall_seconds"].between(2, 3).all()
    assert table["my/loss"].iloc[-1] == 4.25
    assert {"Wall-clock seconds", "my/loss"} <= Page(tmp_path).figures()[0]
    with pytest.raises(ValueError, match="'my/loss' falls"):
        write_report(curves, tmp_path, against="my/loss")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "wall_seconds"}, "no curve of 'wall_seconds'"),
        ({"curves": ["los"]}, "no curve of 'los'.*'coverage'"),
        ({"sweep": "sigma"}, "no algorithm has"),
        ({"sweep": "seed"}, "several values"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused_first(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        write_report(SAMPLE, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_sweep_has_a_line_for_each_function_and_other_parameter(tmp_path):
    def wide(domain, seed, sigma, elitist=False):
        return study.map_elites(domain, seed)

    def narrow(domain, seed, sigma):
        return study.map_elites(domain, seed)

    algorithms = {f"w{s}": partial(wide, sigma=s) for s in [1, 0.01]}
    algorithms |= {"e": partial(wide, sigma=1, elitist=True), "plain": "map_elites"}
    algorithms |= {"n": partial(narrow, sigma=0.1)}
    options = {"seeds": 2, "evaluations": 20, "jobs": 1, "progress": False}
    study.run_study(
        tmp_path, {"d": study.sphere(4, dims=(5, 5))}, algorithms, **options
    )
    runs = read_study(tmp_path)
    result = write_report(runs, tmp_path / "out", metrics=["auc"], sweep="sigma")
    (file,) = tmp_path.glob("out/sweep-auc-*.csv")
    table = pd.read_csv(file)
    lines = [*["wide elitist=False"] * 2, "wide elitist=True", "plain", "narrow"]
    assert table["line"].tolist() == lines
    np.testing.assert_equal([*table["sigma"]], [1, 0.01, 1, np.nan, 0.1])
    np.testing.assert_equal([*table["sigma"]], [*result.summary["param_sigma"]])
    np.testing.assert_allclose(table["auc"], result.summary["auc"])
    assert {"sigma", "0.01", *lines} <= Page(tmp_path / "out").figures()[-1]


def test_the_manuals_snippets_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs/comparisons.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert "Speedup" in capsys.readouterr().out
    assert Path("results/report/curves-by-wall_seconds.pdf").exists()
