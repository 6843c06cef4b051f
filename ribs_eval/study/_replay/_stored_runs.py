"""Chooses the stored run that a name is checked by."""

from collections.abc import Iterable, Iterator
from typing import Any

from ribs_eval._study_format import RunKey
from ribs_eval.study._folder._files import RunFiles
from ribs_eval.study._folder._names import Name, Names

Chosen = tuple[RunKey | None, dict[str, Any]]


def _runs(names: Names, name: Name, domain: str) -> Iterator[RunFiles]:
    """Yields a name's runs on a domain, and last those that an edit was kept for."""
    vouched = []
    keys = [key for key in names.planned if key.domain == domain]
    for files, counts in names.runs(name, keys):
        if counts and names.is_vouched(name, files.key):
            vouched.append(files)
        elif counts:
            yield files
    yield from vouched


def probed_run(names: Names, domain: str) -> Chosen:
    """Returns the run to check a domain by, if any, and its trace."""
    name = "domains", domain
    readers = [RunFiles.trace]
    if not names.definition(name).value.stochastic:  # Elites have no seeds.
        readers.append(RunFiles.trace_of_elites)
    for read in readers if names.is_checked(name) else []:
        for files in _runs(names, name, domain):
            if (trace := read(files)).get("probes"):
                return files.key, trace
    return None, {}


def traced_run(
    names: Names, domain: str, algorithm: str, metrics: Iterable[str]
) -> Chosen:
    """Returns the run to check an algorithm and the metrics by, and its trace."""
    name = "algorithms", algorithm
    wanted = any(map(names.is_checked, [name, *(("metrics", m) for m in metrics)]))
    if wanted and not names.changed_setting(("domains", domain)):
        for files in _runs(names, name, domain):
            if (trace := files.trace()).get("batches") or trace.get("iterations"):
                return files.key, trace
    return None, {}
