import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from ribs_eval.analysis import compare
from ribs_eval.analysis._compare._wording import worded_tables
from ribs_eval.analysis._report._latex import paper_floats, paper_table

NAMES = ["map_elites", r"[x] 50% \input{y} & σ=0.1", "A long name, " * 4]
METRICS = ["auc", "qd_score", "coverage", "obj_max", "seconds", "my_$ metric #2"]


def tables(metrics):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(
        {"domain": domain, "algorithm": name, "seed": seed}
        | {m: (1 + i + rng.uniform(0, 0.1)) * 123456 for m in METRICS}
        for domain in ["hill", "a_maze"]
        for i, name in enumerate(NAMES)
        for seed in range(5)
    )
    archive = "GridArchive 10 x 10 x 10" + " [-256.5, 256.5]" * 3
    runs = runs.assign(evaluations=5_400_000, archive=archive, qd_score_offset=-300)
    runs = runs.assign(coverage=runs["coverage"] / 1e6, obj_max=-runs["obj_max"])
    return worded_tables(compare(runs, metrics=metrics))


def test_the_best_of_each_domain_is_bold():
    text = paper_table(tables(["auc", "seconds"])["summary"])
    rows = [line.split(" & ")[2:] for line in text.splitlines() if " & 5 & " in line]
    bold = [[cell.startswith(r"\textbf") for cell in row] for row in rows]
    assert bold == [[False, True], [False, False], [True, False]] * 2
    assert r"\toprule" in text
    assert r"\hline" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_fit_a_two_column_page_without_shrinking(tmp_path):
    floats = "\n".join(paper_floats(tables(m)) for m in [METRICS[:3], METRICS])
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    # Without the shrinking, a table that is too wide overflows its line.
    preamble += r"\renewcommand{\resizebox}[3]{#3}"
    source = f"{preamble}\\begin{{document}}Text.\n{floats}\n\\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)


@pytest.mark.parametrize("name", ["top p", "Seeds", "Domain", "x (lower is better)"])
def test_a_metrics_name_is_never_read_for_its_meaning(name):
    runs = pd.DataFrame({"algorithm": [*"aaabbb"], name: [1, 2, 3, 5, 6, 8]})
    found = worded_tables(compare(runs, metrics=[name]))
    plain = worded_tables(compare(runs.rename(columns={name: "x"}), metrics=["x"]))
    for table in ["summary", "ratios"]:
        ours, theirs = (
            paper_table(t[table]).split(r"\midrule") for t in (found, plain)
        )
        assert name in ours[0].replace(r"\\", " ")
        assert ours[1:] == theirs[1:]
    assert paper_table(found["ratios"]).count(r"& p \\") == 1
