"""Measures the cases of a benchmark once, and builds its page from the stored rows.

A *case* is a dict of strings and numbers that says what to measure, such as a domain,
an algorithm, a budget and a seed. A *row* is a case with its figures, the machine and
the versions. The rows of ``benchmarks/SUBJECT/NAME.py`` are the lines of
``benchmarks/results/NAME.jsonl``.
"""

import argparse
import itertools
import json
import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

RESULTS = Path(__file__).parents[1] / "results"
RUNS = Path(__file__).parents[1] / "runs"  # Git ignores it.
SEEDS = range(100, 105)
_PACKAGES = ["ribs", "numpy", "scipy"]


def cases(**axes):
    """Returns a case for each combination of the values of ``axes``."""
    combinations = itertools.product(*axes.values())
    return [dict(zip(axes, values, strict=True)) for values in combinations]


def parser():
    """Returns the parser of the options that every benchmark has."""
    options = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    options.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="KEY=A,B",
        help="measure only these cases, such as algorithm=cma_mae seed=100,101",
    )
    options.add_argument(
        "--redo", action="store_true", help="measure the chosen cases even if stored"
    )
    options.add_argument(
        "--page", action="store_true", help="measure nothing; only rebuild the page"
    )
    options.add_argument(
        "--seeds",
        type=int,
        nargs=2,
        metavar=("FIRST", "LAST"),
        help="use these seeds, for tuning; rows and page then go to benchmarks/runs",
    )
    return options


def run(script, plan, measure, page, *, plot=None, packages=(), options=None):
    """Measures the cases that have no row yet, then writes the page if none is missing.

    Args:
        script: The benchmark's ``__file__``.
        plan: Its cases. Put into a case whatever should void its row when it changes,
            such as the budget. Rows of other cases are dropped with the next page.
        measure: Called as ``measure(**case)``, with BLAS on one thread. Returns a dict
            of figures: numbers, strings, or lists and dicts of them.
        page: Turns a DataFrame with a row for each case, in the order of ``plan``, into
            Markdown. Its columns are the cases' keys, the figures and ``cpu_seconds``,
            the CPU time that this process spent in ``measure``.
        plot: Turns the same DataFrame into a matplotlib figure, for ``NAME.png``.
        packages: Further packages whose versions matter to the figures.
        options: Parsed options, where the script adds its own to :func:`parser`.
    """
    options = options or parser().parse_args()
    script = Path(script)
    if options.seeds:
        plan = _with_seeds(plan, range(options.seeds[0], options.seeds[1] + 1))
    path = (RUNS if options.seeds else RESULTS) / f"{script.stem}.jsonl"
    path.parent.mkdir(exist_ok=True)
    chosen = _chosen(plan, options.only)
    for case in [] if options.page else chosen:
        # Read anew each time, since another process may be measuring too.
        if options.redo or _key(case) not in _read(path):
            row = _measured(case, measure, packages)
            with path.open("a", encoding="utf-8") as file:
                file.write(_line(row))

    stored = _read(path)
    if missing := sum(_key(case) not in stored for case in plan):
        _print_means([stored[_key(case)] for case in chosen if _key(case) in stored])
        print(f"No page yet: {missing} of {len(plan)} rows are missing.")
        return
    rows = [stored[_key(case)] for case in plan]
    if not options.seeds:
        path.write_text("".join(map(_line, rows)), encoding="utf-8")
    if plot:
        plot(_frame(rows)).savefig(path.with_suffix(".png"), dpi=110)
    text = f"{page(_frame(rows)).strip()}\n\n{_origin(script, rows)}\n"
    path.with_suffix(".md").write_text(text, encoding="utf-8")
    print(text)


def stored_rows(name):
    """Returns the rows of the benchmark ``name``, as its ``page`` gets them."""
    return _frame(_read(RESULTS / f"{name}.jsonl").values())


def _key(case):
    return json.dumps(case, sort_keys=True)


def _with_seeds(plan, seeds):
    changed = (
        case | {"seed": seed} if "seed" in case else case
        for case in plan
        for seed in seeds
    )
    return list({_key(case): case for case in changed}.values())


def _chosen(plan, conditions):
    chosen = plan
    for condition in conditions:
        key, _, text = condition.partition("=")
        known = {str(case[key]) for case in plan if key in case}
        # Some names hold a comma themselves.
        wanted = {text} if text in known else set(text.split(","))
        if unknown := wanted - known:
            sys.exit(f"No case has {key}={min(unknown)}. There are: {sorted(known)}.")
        chosen = [case for case in chosen if str(case.get(key)) in wanted]
    return chosen


def _measured(case, measure, packages):
    print(*(f"{k}={v}" for k, v in case.items()), end=" ", file=sys.stderr, flush=True)
    with threadpool_limits(1):
        start = time.process_time()
        figures = measure(**case)
        seconds = time.process_time() - start
    print(f"({seconds:.1f} s)", file=sys.stderr)
    versions = [f"{name} {version(name)}" for name in [*_PACKAGES, *packages]]
    return {
        "case": case,
        "figures": {**figures, "cpu_seconds": round(seconds, 2)},
        "machine": f"{_processor()}, {os.cpu_count()} cores, {platform.system()}",
        "versions": ", ".join([f"Python {platform.python_version()}", *versions]),
    }


def _processor():
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def _line(row):
    return json.dumps(row, ensure_ascii=False, default=lambda x: x.tolist()) + "\n"


def _read(path):
    """Returns the stored rows by case. Of two rows of one case, the later counts."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {_key(row["case"]): row for row in map(json.loads, lines)}


def _frame(rows):
    return pd.DataFrame([row["case"] | row["figures"] for row in rows])


def _print_means(rows):
    if not rows:
        return
    keys = dict.fromkeys(key for row in rows for key in row["case"] if key != "seed")
    frame = _frame(rows).drop(columns="seed", errors="ignore")
    if keys:
        groups = frame.groupby(list(keys), sort=False, dropna=False)
        frame = groups.mean(numeric_only=True)
    print(frame.to_string(float_format="{:.5g}".format))


def _origin(script, rows):
    settings = dict.fromkeys(f"{row['machine']}; {row['versions']}" for row in rows)
    return (
        f"Command: `python -m benchmarks.{script.parent.name}.{script.stem}`. "
        f"Each measurement is a line of [{script.stem}.jsonl]({script.stem}.jsonl). "
        f"Measured on: {'. And on: '.join(settings)}."
    )
