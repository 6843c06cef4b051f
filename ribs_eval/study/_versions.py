"""The versions that a study notes."""

import contextlib
import functools
import platform
import sys
from importlib import metadata
from pathlib import Path

from ._user_code._ownership import is_own

# Reading them takes longer than a small run, and every save notes them.
_installed = functools.cache(metadata.version)


def package_versions() -> dict[str, str]:
    """Returns the versions of what decides a run's numbers."""
    packages = ["ribs_eval", "ribs", "numpy", "scipy", "numba", "highspy", "cvxpy"]
    versions = {package: _installed(package) for package in packages}
    return {"python": platform.python_version()} | versions


@functools.cache
def _version_of(package: str) -> str | None:
    module = sys.modules[package]
    if isinstance(version := getattr(module, "__dict__", {}).get("__version__"), str):
        return None if is_own(module) else version
    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


@functools.cache
def _processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def environment() -> dict[str, str]:
    """Returns this process's CPU, and the versions of the packages it has loaded."""
    loaded = {name.partition(".")[0] for name in list(sys.modules)} & {*sys.modules}
    names = sorted(n for n in loaded - sys.stdlib_module_names if n[:1].isalpha())
    versions = {name: version for name in names if (version := _version_of(name))}
    return {"CPU": _processor()} | versions | package_versions()


def upgrades(old: dict[str, str], new: dict[str, str]) -> list[str]:
    """Names what both have in different versions, as ``numpy 2.0 (now 2.1)``."""
    return [f"{n} {v} (now {new[n]})" for n, v in old.items() if new.get(n, v) != v]
