import re
from pathlib import Path

import pandas as pd

PAGE = Path(__file__).parents[2] / "docs" / "tracking.md"


def test_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = PAGE.read_text(encoding="utf-8")
    first, resuming = re.findall(r"```python\n(.*?)```", page, re.S)
    names = {}
    for example in (first, resuming, resuming):
        exec(example, names)
        assert names["auc"].evaluations == 2016
    assert list(pd.read_csv("run/log.csv")["iteration"]) == list(range(1, 64))
