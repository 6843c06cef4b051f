"""How a study scales with workers, and its report with runs. Needs POSIX."""

import io
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from _common import publish

from ribs_eval import _study_format as layout
from ribs_eval import analysis, study

DOMAINS = ["sphere", "rastrigin", "plateau", "arm"]
ALGORITHMS = ["map_elites", "line_map_elites", "cma_me_imp", "me_map_elites", "cma_mae"]
BATCH = 540
SHORT, FULL = 1_000, 10_000
# A child's peak memory starts at its parent's, so a small process goes between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_report(folder):
    """Returns the wall seconds and the peak memory in MB of `ribs-eval report`."""
    command = [sys.executable, "-m", "ribs_eval.cli", "report", folder]
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", METER, *command]))
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, peak * unit / 1e6


def throughput(scratch):
    rows, results = [], []
    for jobs in [1, 2]:
        folder = scratch / f"jobs-{jobs}"
        start = time.perf_counter()
        count = study.run_study(
            folder, DOMAINS, ALGORITHMS, seeds=1, evaluations=BATCH * SHORT, jobs=jobs
        )
        seconds = time.perf_counter() - start
        cpu = analysis.read_study(folder)["seconds"].sum()
        rows.append({"Workers": jobs, "Runs": count, "CPU s": cpu, "Seconds": seconds})
        results.append(analysis.read_study(folder, curves=True))
    pd.testing.assert_frame_equal(*results, check_exact=True)
    table = pd.DataFrame(rows)
    table["Throughput"] = table["Seconds"][0] / table["Seconds"]
    return table.round(2)


def synthetic_arrays(rng):
    """Returns the compressed curves and elites of a made-up run, and its summary."""
    coverage = np.sort(rng.uniform(size=FULL)) ** rng.uniform(0.2, 0.4)
    curves = {
        "evaluations": BATCH * np.arange(1, FULL + 1),
        "qd_score": 8e5 * coverage,
        "coverage": coverage,
        "num_elites": (1e4 * coverage).astype(int),
        "obj_max": np.full(FULL, 100.0),
    }
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        elite_objective=rng.uniform(0, 100, 10_000).astype(np.float32),
        elite_measures=rng.uniform(-100, 100, (10_000, 2)),
        **curves,
    )
    summary = {name: values[-1].item() for name, values in curves.items()}
    summary.update(iterations=FULL, auc=BATCH * curves["qd_score"].sum())
    return buffer.getvalue(), summary


def synthetic_study(folder, seeds):
    """Writes a study of full-length runs, which would take days to carry out."""
    rng = np.random.default_rng(0)
    # Compressing is slow, so runs draw their arrays from a stock.
    stock = [synthetic_arrays(rng) for _ in range(50)]
    # One real evaluation gives each kind of run its settings.
    study.run_study(
        folder, DOMAINS, ALGORITHMS, seeds=1, evaluations=1, jobs=1, progress=False
    )
    manifest = layout.read_manifest(folder)
    for key in layout.planned_runs(manifest):
        settings, _ = layout.read_run(layout.result_path(folder, key))
        for seed in range(seeds):
            data, summary = stock[rng.integers(len(stock))]
            text = json.dumps(settings | summary | {"seed": seed}).encode()
            rest = {
                "summary": np.frombuffer(text, dtype=np.uint8),
                "emitter_effort": rng.uniform(size=(100, len(settings["emitters"]))),
            }
            path = layout.result_path(folder, key._replace(seed=seed))
            path.write_bytes(data)
            with zipfile.ZipFile(path, "a") as archive:
                for name, values in rest.items():
                    with archive.open(f"{name}.npy", "w") as file:
                        np.save(file, values)
    manifest["evaluations"] = BATCH * FULL
    manifest["plans"][0]["seeds"] = list(range(seeds))
    (folder / layout.MANIFEST).write_text(json.dumps(manifest))


def report_cost(scratch):
    rows = []
    for seeds in [5, 50]:
        folder = scratch / f"seeds-{seeds}"
        synthetic_study(folder, seeds)
        seconds, memory = measure_report(folder)
        runs = seeds * len(DOMAINS) * len(ALGORITHMS)
        rows.append({"Runs": runs, "Seconds": seconds, "Peak MB": round(memory)})
    table = pd.DataFrame(rows)
    table["Time ratio"] = table["Seconds"] / table["Seconds"][0]
    return table.round(2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        # Workers first: one worker is this process, which must not have compiled yet.
        workers, reports = throughput(Path(name)), report_cost(Path(name))
    publish(
        __file__,
        f"""
# Scaling of studies

## Workers

One seed of the short suite: the five pyribs algorithms on the four domains, for
{SHORT:,} iterations. Seconds are wall time, and include starting the
workers and numba's compilation in each. The two studies gave identical curves.

{analysis.format_table(workers, "markdown")}

## Report

`ribs-eval report` in a new process, on 4 domains × 5 algorithms with 5 and 50 seeds.
The runs are synthetic, with {FULL:,} iterations and 10,000 elites each. Time that grew
in proportion to the runs would have a ratio of 10.

{analysis.format_table(reports, "markdown")}
""",
    )
