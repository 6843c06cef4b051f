"""The time and memory of `ribs-eval report`, beside another version's. Needs POSIX."""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from benchmarks.common.publish import publish
from benchmarks.common.tables import markdown
from ribs_eval import _study_format as layout

ROOT = Path(__file__).parents[2]
DOMAINS = ["sphere", "rastrigin", "plateau", "arm"]
# The number of emitters of each algorithm, and of their kinds.
ALGORITHMS = {"a": (1, 1), "b": (1, 1), "c": (15, 1), "d": (60, 4), "e": (15, 1)}
BATCH, ITERATIONS, CELLS = 540, 10_000, 10_000
# A child's peak memory starts at its parent's, so a small process goes between.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def made_up_run(rng):
    """Returns the compressed curves and elites of a run, and its summary."""
    coverage = np.sort(rng.uniform(size=ITERATIONS)) ** rng.uniform(0.2, 0.4)
    curves = {
        "evaluations": BATCH * np.arange(1, ITERATIONS + 1),
        "qd_score": 8e5 * coverage,
        "coverage": coverage,
        "num_elites": (CELLS * coverage).astype(int),
        "obj_max": np.full(ITERATIONS, 100.0),
    }
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        elite_objective=rng.uniform(0, 100, CELLS).astype(np.float32),
        elite_measures=rng.uniform(-100, 100, (CELLS, 2)),
        **curves,
    )
    summary = {name: values[-1].item() for name, values in curves.items()}
    summary.update(iterations=ITERATIONS, auc=BATCH * curves["qd_score"].sum())
    summary.update(archive="GridArchive 100 x 100 [-256, 256] [-256, 256]", cells=CELLS)
    summary.update(dims=[100, 100], ranges=[[-256, 256]] * 2, qd_score_offset=0.0)
    return buffer.getvalue(), summary | {"seconds": 1.0, "versions": {}}


def made_up_study(folder, seeds):
    """Writes full-length runs in format 1, which every version reads."""
    rng = np.random.default_rng(0)
    # Compressing is slow, so runs draw their arrays from a stock.
    stock = [made_up_run(rng) for _ in range(50)]
    plan = {"domains": DOMAINS, "algorithms": [*ALGORITHMS], "seeds": [*range(seeds)]}
    manifest = {"format_version": 1, "evaluations": BATCH * ITERATIONS, "versions": {}}
    manifest |= {kind: {name: {} for name in plan[kind]} for kind in [*plan][:2]}
    manifest["plans"] = [plan]
    (folder / layout.RUNS).mkdir(parents=True)
    (folder / layout.MANIFEST).write_text(json.dumps(manifest))
    for key in layout.planned_runs(manifest):
        data, summary = stock[rng.integers(len(stock))]
        count, kinds = ALGORITHMS[key.algorithm]
        emitters = [f"kind {i % kinds}" for i in range(count)]
        text = json.dumps(summary | key._asdict() | {"emitters": emitters}).encode()
        rest = {
            "summary": np.frombuffer(text, dtype=np.uint8),
            "emitter_effort": rng.uniform(size=(100, count)),
        }
        path = layout.result_path(folder, key)
        path.write_bytes(data)
        with zipfile.ZipFile(path, "a") as archive:
            for name, values in rest.items():
                with archive.open(f"{name}.npy", "w") as file:
                    np.save(file, values)


def measure(source, folder):
    """Returns wall seconds, CPU seconds, peak MB and the number of figures."""
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "ribs_eval.cli", "report", folder, "--out", out]
        text = subprocess.check_output(
            [sys.executable, "-c", METER, sys.executable, *command],
            env=os.environ | {"PYTHONPATH": str(source)},
            cwd=out,
        )
        wall, cpu, peak = map(float, text.split())
        unit = 1 if sys.platform == "darwin" else 1024
        return wall, cpu, peak * unit / 1e6, len([*Path(out).glob("*.pdf")])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path, help="A checkout of commit 79af865.")
    earlier = parser.parse_args().earlier
    versions = {"79af865": earlier.resolve()} if earlier else {}
    versions["this one"] = ROOT
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for seeds, repeats in [(5, 2), (50, 1)]:
            folder = Path(scratch, str(seeds))
            made_up_study(folder, seeds)
            rounds = [
                [measure(source, folder) for source in versions.values()]
                for _ in range(repeats)
            ]
            means = np.mean(rounds, axis=0)
            for name, (wall, cpu, peak, figures) in zip(versions, means, strict=True):
                row = {"Runs": f"{seeds * len(DOMAINS) * len(ALGORITHMS):,}"}
                row |= {"Version": name, "Figures": f"{figures:.0f}"}
                row |= {"Seconds": f"{wall:.1f}", "CPU seconds": f"{cpu:.1f}"}
                row |= {"Speed": f"{means[0, 0] / wall:.1f}×"} if earlier else {}
                rows.append(row | {"Peak MB": f"{peak:.0f}"})
    publish(
        __file__,
        f"""
# The cost of a report

`ribs-eval report` in a new process, imports included, on {len(DOMAINS)} domains ×
{len(ALGORITHMS)} algorithms with 5 and 50 seeds. The runs are made up, with
{ITERATIONS:,} iterations and {CELLS:,} elites each. The versions take turns on the same
folder; the figures for 100 runs are means of two turns.

{markdown(rows)}
""",
    )
