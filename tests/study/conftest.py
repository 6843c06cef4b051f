import dataclasses
import runpy
import sys
import textwrap
import traceback
import warnings

import numpy as np
import pytest

from ribs_eval import analysis, study


@pytest.fixture
def run(tmp_path):
    """Runs a tiny study, in this process and into tmp_path unless told otherwise."""

    def run(algorithms=("map_elites",), domains=None, folder=tmp_path, **options):
        defaults = {"seeds": 2, "evaluations": 1200, "jobs": 1, "progress": False}
        domains = domains or {"small": study.sphere(6, (8, 8))}
        return study.run_study(folder, domains, algorithms, **defaults | options)

    return run


@pytest.fixture
def figures():
    """Reads everything of a study that must not depend on how it was run."""

    def figures(folder):
        curves = analysis.read_study(folder, curves=True)
        runs = analysis.read_study(folder).drop(columns=["seconds", "wall_seconds"])
        rows = [*curves.itertuples(index=False), *runs.itertuples(index=False)]
        for key in runs[["domain", "algorithm", "seed"]].itertuples(index=False):
            elites = analysis.read_elites(folder, *key)
            rows.append((key, {name: v.tolist() for name, v in elites.items()}))
        return sorted(map(repr, rows))

    return figures


SCRIPT_START = """
import dataclasses, functools, os, pathlib, time
import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler
from ribs_eval import analysis, study

def evaluate(x):
    return 50 - np.abs(x).sum(axis=1), x[:, :2]

def mine(domain, seed, sigma=0.5):
    archive = domain.archive(seed)
    emitter = GaussianEmitter(archive, x0=domain.x0, sigma=sigma, batch_size=10,
                              seed=seed)
    return Scheduler(archive, [emitter])

DOMAIN, OPTIONS = {}, {}
"""
SCRIPT_END = """
cells = dict(solution_dim=3, ranges=[(-2, 2)] * 2, dims=[6, 6])
options = dict(folder="out", seeds=1, evaluations=60, jobs=1, progress=False)
done = study.run_study(
    domains={"d": study.Domain(evaluate, **cells | DOMAIN)}, algorithms={"a": mine},
    **options | OPTIONS | GIVEN,
)
"""


class Script:
    """Runs a user's script, of which a test gives the middle, as ``__main__``.

    Attributes:
        said: The warnings of the last call.
        names: Its globals.
    """

    def __init__(self, folder):
        self.file = folder / "script.py"

    def __call__(self, middle="", **options):
        self.file.write_text(SCRIPT_START + textwrap.dedent(middle) + SCRIPT_END)
        sys.modules.pop("helpers", None)
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                given = {"GIVEN": options}
                self.names = runpy.run_path(str(self.file), given, "__main__")
            finally:
                self.said = [str(warning.message) for warning in caught]
        return self.names["done"]


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Script(tmp_path)
    sys.modules.pop("helpers", None)


class Notes:
    """What a run's copy of a function writes down, and when it should break."""

    def __init__(self, folder):
        self.file, self._limit = folder / "notes", folder / "limit"
        self.clear()

    def clear(self, limit=10**9):
        self.file.write_text("")
        self._limit.write_text(str(limit))

    def add(self, seeds):
        """Notes the evaluations of runs. Those of replays have tests of their own."""
        frames = traceback.walk_stack(None)
        if any(frame.f_code.co_filename.endswith("_replays.py") for frame, _ in frames):
            return
        if len(self.seeds()) + len(seeds) > int(self._limit.read_text()):
            raise KeyboardInterrupt
        with self.file.open("a") as file:
            print(*seeds, file=file)

    def seeds(self):
        return list(map(int, self.file.read_text().split()))


@pytest.fixture
def notes(tmp_path_factory, recwarn):
    return Notes(tmp_path_factory.mktemp("notes"))


@pytest.fixture
def noisy(notes):
    """A domain with noise from its seeds, from np.random and from its own generator."""
    small, rng, add = study.sphere(6, (8, 8)), np.random.default_rng(0), notes.add

    def evaluate(x, seeds):
        add(seeds)
        objective, measures = small.evaluate(x)
        noise = np.array(seeds) % 7 + np.random.rand(len(x)) + rng.random(len(x))  # noqa: NPY002
        drift = np.random.randn(len(x), 2)  # noqa: NPY002
        return objective + noise, measures + drift, {"seed": seeds}

    return {"noisy": dataclasses.replace(small, evaluate=evaluate, stochastic=True)}
