"""Time and memory of `ribs-eval report`, beside an earlier commit's. Needs POSIX."""

import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import harness
from benchmarks.common.tables import markdown
from ribs_eval import _study_format as layout

ROOT = Path(__file__).parents[2]
DOMAINS = ["sphere", "rastrigin", "plateau", "arm"]
# The number of emitters of each algorithm, and of their kinds.
ALGORITHMS = {"a": (1, 1), "b": (1, 1), "c": (15, 1), "d": (60, 4), "e": (15, 1)}
BATCH, ITERATIONS, CELLS = 540, 10_000, 10_000
EARLIER = "5cea8d9"
REAL = "map_elites,line_map_elites,cma_me_imp,cma_mae,me_map_elites,nash_parents"
REAL += ",nash_portfolio"
PLAN = [
    {"study": "real", "seeds": 5, "turns": 3, "earlier": EARLIER},
    {"study": "made up", "seeds": 5, "turns": 3, "earlier": EARLIER},
    {"study": "made up", "seeds": 50, "turns": 1, "earlier": EARLIER},
]
# A child's peak memory starts at its parent's, so a small process goes between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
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


def command(source, *arguments):
    """Runs `ribs-eval` of one checkout. Returns its CPU seconds and peak MB."""
    call = [sys.executable, "-m", "ribs_eval.cli", *map(str, arguments)]
    text = subprocess.check_output(
        [sys.executable, "-c", METER, *call],
        env=os.environ | {"PYTHONPATH": str(source)},
        cwd=source,
    )
    seconds, peak = map(float, text.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(checkout, study, seeds, turns, earlier):
    if checkout is None:
        sys.exit(f"Give --earlier, with a checkout of commit {earlier}.")
    sources = {"then": checkout.resolve(), "now": ROOT}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        if study == "real":
            # The earlier commit writes it, as it cannot read later formats.
            plan = f"--domains arm --algorithms {REAL} --seeds {seeds} --jobs 1"
            plan += " --evaluations 2700 --reevaluations 2"
            command(sources["then"], "bench", *plan.split(), "--out", folder)
        else:
            made_up_study(folder, seeds)
        figures = {"runs": len([*folder.glob("runs/*.npz")])}
        for _, (name, source) in itertools.product(range(turns), sources.items()):
            out = Path(scratch, name)
            seconds, peak = command(source, "report", folder, "--out", out)
            figures.setdefault(f"seconds_{name}", []).append(round(seconds, 2))
            figures[f"mb_{name}"] = round(peak)
            figures[f"figures_{name}"] = len([*out.glob("*.pdf")])
    return figures


def page(rows):
    table = []
    for row in rows.itertuples():
        then, now = np.mean(row.seconds_then), np.mean(row.seconds_now)
        table.append(
            {
                "Study": row.study,
                "Runs": f"{row.runs:,}",
                "Figures": f"{row.figures_now} ({row.figures_then})",
                "CPU seconds": f"{now:.1f} ({then:.1f})",
                "Ratio of times": f"{now / then:.2f}",
                "Peak MB": f"{row.mb_now} ({row.mb_then})",
            }
        )
    return f"""
# The cost of a report

`ribs-eval report` in a new process, imports included. In brackets is commit {EARLIER},
which drew its own axes and ticks in place of matplotlib's. The two take turns on the
same folder, and times are means of three turns, or one for the largest study.
To measure, add `--earlier PATH` to the command, with a checkout of it.

The real study has seven algorithms on the arm, with reevaluations. The made-up ones
have {len(DOMAINS)} domains × {len(ALGORITHMS)} algorithms, and {ITERATIONS:,}
iterations and {CELLS:,} elites in each run.

{markdown(table)}
"""


if __name__ == "__main__":
    parser = harness.parser()
    parser.add_argument("--earlier", type=Path, help=f"a checkout of commit {EARLIER}")
    options = parser.parse_args()
    timed = partial(measure, options.earlier)
    harness.run(__file__, PLAN, timed, page, packages=["matplotlib"], options=options)
