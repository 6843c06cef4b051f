"""How a study scales with workers, and its report with runs. Needs POSIX."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from _common import publish

from ribs_eval import _study_format as layout
from ribs_eval import analysis, study

DOMAINS = ["sphere", "rastrigin", "plateau", "arm"]
SLICE = ["cma_me_imp", "line_map_elites", "map_elites"]
ALGORITHMS = [*SLICE, "me_map_elites", "cma_mae"]
BATCH = 540
SHORT, FULL = 1_000, 10_000
COMMAND = [sys.executable, "-m", "ribs_eval.cli"]


def measure(command):
    """Returns the wall seconds and the peak memory in MB of a new process."""
    start = time.perf_counter()
    process = subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e6


def throughput(scratch):
    rows, results = [], []
    for jobs in [1, 2]:
        folder = scratch / f"jobs-{jobs}"
        start = time.perf_counter()
        count = study.run_study(
            folder, DOMAINS, SLICE, seeds=1, evaluations=BATCH * SHORT, jobs=jobs
        )
        seconds = time.perf_counter() - start
        rows.append({"Workers": jobs, "Runs": count, "Seconds": seconds})
        results.append(analysis.read_study(folder, curves=True))
    pd.testing.assert_frame_equal(*results, check_exact=True)
    table = pd.DataFrame(rows)
    table["Throughput"] = table["Seconds"][0] / table["Seconds"]
    return table.round(2)


def synthetic_study(folder, seeds):
    """Plans a study, and fills it with made-up runs of full length and full archives."""
    rng = np.random.default_rng(0)
    # One real iteration gives each file its settings.
    study.run_study(
        folder, DOMAINS, ALGORITHMS, seeds=seeds, evaluations=1, jobs=1, progress=False
    )
    for key in layout.planned_runs(layout.read_manifest(folder)):
        path = layout.result_path(folder, key)
        summary, _ = layout.read_run(path)
        coverage = np.sort(rng.uniform(size=FULL)) ** rng.uniform(0.2, 0.4)
        low, high = np.transpose(summary["ranges"])
        arrays = {
            "evaluations": BATCH * np.arange(1, FULL + 1),
            "qd_score": 8e5 * coverage,
            "coverage": coverage,
            "num_elites": (1e4 * coverage).astype(int),
            "obj_max": np.full(FULL, 100.0),
            "elite_objective": rng.uniform(0, 100, 10_000).astype(np.float32),
            "elite_measures": rng.uniform(low, high, (10_000, 2)),
            "emitter_effort": rng.uniform(size=(100, len(summary["emitters"]))),
        }
        summary |= {name: arrays[name][-1].item() for name in summary.keys() & arrays}
        summary.update(iterations=FULL, auc=BATCH * arrays["qd_score"].sum())
        path.write_bytes(layout.encode_run(summary, arrays))


def report_cost(scratch):
    rows = []
    for seeds in [5, 50]:
        folder = scratch / f"seeds-{seeds}"
        synthetic_study(folder, seeds)
        seconds, memory = measure([*COMMAND, "report", folder])
        runs = seeds * len(DOMAINS) * len(ALGORITHMS)
        rows.append({"Runs": runs, "Seconds": seconds, "Peak MB": round(memory)})
    table = pd.DataFrame(rows)
    table["Time ratio"] = table["Seconds"] / table["Seconds"][0]
    return table.round(2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        workers, reports = throughput(Path(name)), report_cost(Path(name))
    publish(
        __file__,
        f"""
# Scaling of studies

## Workers

A slice of the short suite: {", ".join(SLICE)} on the four domains, with one seed and
{SHORT:,} iterations. Wall time includes starting the workers and numba's compilation.
The two studies gave identical curves.

{analysis.format_table(workers, "markdown")}

## Report

`ribs-eval report` in a new process, on 4 domains × 5 algorithms with 5 and 50 seeds.
The runs are synthetic, with {FULL:,} iterations and 10,000 elites each. Time that grew
in proportion to the runs would have a ratio of 10.

{analysis.format_table(reports, "markdown")}
""",
    )
