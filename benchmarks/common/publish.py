"""Writes a benchmark's results with the command and machine that produced them."""

import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "results"
RUNS = Path(__file__).parents[1] / "runs"


def _processor():
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def publish(script, text):
    """Prints ``text`` and saves it as the current results of ``script``."""
    name = Path(script).stem
    module = f"benchmarks.{Path(script).parent.name}.{name}"
    command = " ".join([f"python -m {module}", *sys.argv[1:]])
    packages = ", ".join(
        f"{p} {version(p)}" for p in ["ribs", "numpy", "highspy", "cvxpy"]
    )
    page = (
        f"{text.strip()}\n\n"
        f"Command: `{command}`. Machine: {_processor()}, {os.cpu_count()} cores, "
        f"{platform.system()}. Python {platform.python_version()}, {packages}.\n"
    )
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.md").write_text(page, encoding="utf-8")
    print(page)
