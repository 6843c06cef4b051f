"""Reads the final elites of one run of a study."""

import os
import warnings

import numpy as np

from ribs_eval import _study_format as layout
from ribs_eval._messages import listing
from ribs_eval._study_format import RunKey

from ._study_reader import open_manifest, read_result


def read_elites(
    folder: str | os.PathLike[str], domain: str, algorithm: str, seed: int
) -> dict[str, np.ndarray]:
    """Returns a run's final elites, as ``archive.data()`` does. Nothing is unpickled.

    Args:
        folder: What ``run_study`` or ``ribs-eval bench`` wrote.
        domain: The domain's name in the study.
        algorithm: The algorithm's name.
        seed: The run's seed.

    Returns:
        Arrays with a row for each elite: ``solution``, ``objective``, ``measures``,
        the archive's other fields, and the extra fields of the domain's function. A
        reevaluated run also has ``mean_objective``, ``mean_measures``,
        ``objective_std`` and ``measures_std``, and if it was corrected by medians,
        ``median_objective`` and ``median_measures``. If the run kept no solutions, a
        warning says so.

    Raises:
        ValueError: The study has no such run, or its file is damaged.
    """
    path, manifest = open_manifest(folder)
    key, planned = RunKey(domain, algorithm, seed), layout.planned_runs(manifest)
    for i, kind in enumerate(RunKey._fields):
        known = list(dict.fromkeys(run[i] for run in planned if run[:i] == key[:i]))
        if key[i] not in known:
            choices = ", ".join(map(str, known)) if kind == "seed" else listing(known)
            raise ValueError(f"{path} has no {kind} {key[i]!r}. Choose from {choices}.")
    key = planned[planned.index(key)]
    if not layout.result_path(path, key).exists():
        raise ValueError(f"The run of {key} has not finished. Run the study again.")
    summary, arrays = read_result(path, key, None)
    for kind, name in layout.foreign_names(manifest, summary):
        raise ValueError(
            f"The run of {key} was made with another {kind[:-1]} {name!r}."
        )
    elites = layout.decode_elites(summary, arrays)
    if "solution" not in elites:
        warnings.warn(
            f"The run of {key} kept no solutions: it was made with "
            "keep_solutions=False, or in format 1.",
            stacklevel=2,
        )
    if summary["reevaluations"]:
        # The user's own field of the same name comes first.
        elites = layout.repeat_statistics(summary["reevaluations"], arrays) | elites
    return elites
