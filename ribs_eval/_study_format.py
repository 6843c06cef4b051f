"""What ``study`` writes and ``analysis`` reads; see docs/study-folder.md."""

import ast
import contextlib
import hashlib
import io
import itertools
import json
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ribs_eval import _typed_json
from ribs_eval._metrics import ARCHIVE_METRICS, METRICS

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
RUNS = "runs"
KINDS = ("domains", "algorithms", "metrics")

# Format 1 did not note which definition of a name a result came from.
FORMAT_1_REVISION = "format 1"
CURVES = ("evaluations", *ARCHIVE_METRICS)
# The columns of a table of runs, after the key. An own metric cannot have these names.
COLUMNS = (
    "auc",
    *CURVES,
    "iterations",
    "cells",
    "archive",
    "qd_score_offset",
    "seconds",
    "wall_seconds",
    "function",
)
CORRECTED_CURVES = tuple(f"corrected_{name}" for name in ARCHIVE_METRICS)
CORRECTED_COLUMNS = (
    *CORRECTED_CURVES,
    "objective_std",
    "measures_std",
    "reevaluations",
    "extra_evaluations",
)
# What repeats give, with a row for each elite. Format 2 has only the first three.
REPEAT_ARRAYS = (
    *("mean_objective", "mean_measures", "squared_deviations", "successes"),
    *("median_objective", "median_measures"),
)
PARAMETER_PREFIX = "param_"
# Compressing random numbers is slow, and saves next to nothing.
_UNCOMPRESSED = {"elite_solution", "former_solution", "repeat_values"}

Summary = dict[str, Any]
Arrays = dict[str, np.ndarray]


class Contents(NamedTuple):
    """What every result file of one format holds. A released list never changes.

    Attributes:
        curves: The arrays with a value for each iteration. The summary has the last.
        figures: The other keys of the summary.
        corrected_arrays: What reevaluations add, with a row for each elite.
        corrected_figures: What they add to the summary.
    """

    curves: tuple[str, ...]
    figures: tuple[str, ...]
    corrected_arrays: tuple[str, ...] = ()
    corrected_figures: tuple[str, ...] = ()


_FORMAT_1 = Contents(
    curves=("evaluations", "qd_score", "coverage", "num_elites", "obj_max"),
    figures=(
        *("domain", "algorithm", "seed", "auc", "iterations", "cells", "archive"),
        *("qd_score_offset", "seconds", "versions"),
    ),
)
_FORMAT_2 = _FORMAT_1._replace(
    curves=(*_FORMAT_1.curves, "wall_seconds"),
    corrected_arrays=("mean_objective", "mean_measures", "squared_deviations"),
    corrected_figures=(
        *("corrected_qd_score", "corrected_coverage", "corrected_num_elites"),
        *("corrected_obj_max", "objective_std", "measures_std", "reevaluations"),
        "extra_evaluations",
    ),
)
# Its array "replay", and those of former elites, are read only by a study.
_FORMAT_3 = _FORMAT_2._replace(
    corrected_arrays=(*_FORMAT_2.corrected_arrays, "successes"),
    corrected_figures=(*_FORMAT_2.corrected_figures, "own_cell_share"),
)
CONTENTS = {1: _FORMAT_1, 2: _FORMAT_2, 3: _FORMAT_3}


class RunKey(NamedTuple):
    """Identifies one run of a study."""

    domain: str
    algorithm: str
    seed: int

    def __str__(self) -> str:
        return f"{self.algorithm!r} on {self.domain!r}, seed {self.seed}"


def file_stem(*names: str) -> str:
    """Returns a portable file name that is different for different names."""
    # The hash separates names that differ in case, in punctuation or only at the end.
    digest = hashlib.sha256(json.dumps(names).encode()).hexdigest()[:10]
    readable = [re.sub(r"[^a-z0-9]+", "_", name.lower())[:40] for name in names]
    return "-".join([*readable, digest])


def result_path(folder: Path, key: RunKey) -> Path:
    """Returns the file of a finished run."""
    return folder / RUNS / f"{file_stem(key.domain, key.algorithm)}-{key.seed}.npz"


def failure_path(folder: Path, key: RunKey) -> Path:
    """Returns the file that holds the error of a failed run."""
    return result_path(folder, key).with_suffix(".failed.txt")


def planned_runs(manifest: dict[str, Any]) -> list[RunKey]:
    """Returns every run that was ever asked of the folder."""
    keys = (
        RunKey(*key)
        for plan in manifest["plans"]
        for key in itertools.product(plan["domains"], plan["algorithms"], plan["seeds"])
    )
    return list(dict.fromkeys(keys))


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    keys = planned_runs(manifest)
    parameters: dict[str, dict[str, Any]] = {}
    for name, description in manifest["algorithms"].items():
        parameters[name] = {}
        # Without a partial, a default cannot be told from a global.
        wrapped = any(path.startswith("<function>") for path in description)
        for path, text in description.items():
            with contextlib.suppress(ValueError, SyntaxError):
                value = ast.literal_eval(text)
                if (
                    wrapped
                    and path.isidentifier()
                    and isinstance(value, float | int | str)
                ):
                    parameters[name][path] = value
    return manifest | {
        "evaluations": {key.domain: manifest["evaluations"] for key in keys},
        "metrics": {},
        "parameters": parameters,
        "functions": {},
        "revisions": {
            "domains": {key.domain: [FORMAT_1_REVISION] for key in keys},
            "algorithms": {key.algorithm: [FORMAT_1_REVISION] for key in keys},
            "metrics": {},
        },
    }


def foreign_names(manifest: dict[str, Any], summary: Summary) -> list[tuple[str, str]]:
    """Returns each ``(kind, name)`` that meant something else when a run was made."""
    return [
        (kind, name)
        for kind, revisions in summary["revisions"].items()
        for name, revision in revisions.items()
        if revision not in manifest["revisions"][kind].get(name, [revision])
    ]


def check_metric_name(name: Any) -> str:
    """Returns the name of an own metric, unless a table has another use for it."""
    taken = {*RunKey._fields, *COLUMNS, *CORRECTED_COLUMNS, *METRICS}
    taken |= {"auc_common_grid", "elites_auc"}
    if not isinstance(name, str) or name in taken or name.startswith(PARAMETER_PREFIX):
        raise ValueError(
            f"A metric cannot be named {name!r}. Choose text that is no column of "
            f"read_study and does not start with {PARAMETER_PREFIX!r}."
        )
    return name


def _check_tables(path: Path, manifest: dict[str, Any]) -> None:
    for name in [
        "evaluations",
        "versions",
        "parameters",
        "functions",
        "revisions",
        *KINDS,
    ]:
        parts = KINDS if name == "revisions" else ()
        if not isinstance(manifest.get(name), dict) or {*parts} - {*manifest[name]}:
            raise ValueError(
                f"{path} is damaged ({name!r} is missing, or not as a study writes "
                "it). Restore it."
            )


def read_manifest(folder: Path) -> dict[str, Any]:
    """Returns the manifest in today's format.

    Raises:
        ValueError: This version cannot use it.
    """
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format_version"]
        if version in CONTENTS:
            manifest = _from_format_1(manifest) if version == 1 else manifest
            planned_runs(manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is not the manifest of a study ({cause}). Restore it, or use "
            "another folder."
        ) from error
    if version not in CONTENTS:
        raise ValueError(
            f"{path} has format version {version}, and this ribs_eval reads up to "
            f"{FORMAT_VERSION}. Upgrade ribs_eval."
        )
    _check_tables(path, manifest)
    return manifest | {"format_version": FORMAT_VERSION}


def as_json(value: Any) -> np.ndarray:
    """Returns an array of the bytes of a value's JSON."""
    text = json.dumps(value, default=lambda item: item.tolist())
    return np.frombuffer(text.encode(), dtype=np.uint8)


def encode_run(summary: Summary, arrays: Arrays) -> bytes:
    """Returns the contents of a result file, which ``np.load`` can open."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as stored:
        for name, values in {"summary": as_json(summary), **arrays}.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            if name not in _UNCOMPRESSED:
                member.compress_type = zipfile.ZIP_DEFLATED
            with stored.open(member, "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)
    return buffer.getvalue()


def read_run(path: Path, names: Iterable[str] | None = ()) -> tuple[Summary, Arrays]:
    """Returns a result file's summary and the named arrays, without unpickling.

    With ``None`` it reads every array, and so tests every checksum.
    """
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as stored:
                summary = json.loads(stored["summary"].tobytes())
                present = [name for name in stored.files if name != "summary"]
                arrays = {n: stored[n] for n in (present if names is None else names)}
            return with_defaults(summary) | {"arrays": present}, arrays
        except MemoryError:
            raise
        # What zipfile, zlib and NumPy raise depends on which byte is wrong.
        except Exception as error:
            raise ValueError(
                f"{path} is damaged ({error}). Run the study again to redo it."
            ) from error


def with_defaults(summary: Summary) -> Summary:
    """Adds what a run of an older format, or one without repeats, does not say."""
    return {
        "format_version": 2 if "revisions" in summary else 1,
        "revisions": {
            "domains": {summary["domain"]: FORMAT_1_REVISION},
            "algorithms": {summary["algorithm"]: FORMAT_1_REVISION},
            "metrics": {},
        },
        "fields": {"objective": "elite_objective", "measures": "elite_measures"},
        "metrics": {},
        "measure_names": [],
        "reevaluations": 0,
        "extra_evaluations": 0,
        "failed_reevaluations": 0,
        "corrected_points": 0,
        "corrected_by": "mean",
        "failures": 0,
        "first_failure": "",
    } | summary


def run_key(summary: Summary) -> RunKey:
    """Returns the run that a summary says it describes."""
    return RunKey(*(summary[name] for name in RunKey._fields))


def encode_elites(elites: Arrays) -> tuple[dict[str, str], Arrays]:
    """Returns the name of each field's array, and the arrays.

    Python objects are stored as typed JSON. Another field than the solutions may fall
    back on plain JSON, as tensors do. A field that neither can hold is left out.
    """
    fields, arrays = {}, {"elite_measures": np.empty((len(elites["objective"]), 0))}
    for i, (field, values) in enumerate(elites.items()):
        standard = field in ("solution", "objective", "measures")
        name = f"elite_{field}" if standard else f"field_{i}"
        if values.dtype.hasobject:
            try:
                suffix, values = _object_field(values, exact=field == "solution")
            except (AttributeError, TypeError, ValueError):
                continue
            name = f"json_{i}_{suffix}"
        fields[field], arrays[name] = name, values
    return fields, arrays


def _object_field(values: np.ndarray, *, exact: bool) -> tuple[str, np.ndarray]:
    try:
        return "typed", as_json(_typed_json.encode(values))
    except _typed_json.NotStorable:
        if exact:
            raise
        return f"{values.ndim}d", as_json(values.tolist())


def decode_elites(summary: Summary, arrays: Arrays) -> Arrays:
    """Returns the fields that :func:`encode_elites` was given."""
    elites = {}
    for field, name in summary["fields"].items():
        elites[field] = arrays[name]
        if name.startswith("json_"):
            rows = json.loads(arrays[name].tobytes())
            if name.endswith("_typed"):
                elites[field] = _typed_json.decode(rows)
            elif name.endswith("_1d"):
                elites[field] = np.fromiter(rows, object)
            else:
                elites[field] = np.array(rows, object)
    return elites


def altered_solutions(summary: Summary, elites: Arrays) -> bool:
    """Whether format 2 may have made lists of tuples in them, or text of keys."""
    plain = re.fullmatch(r"json_\d+_\d+d", summary["fields"].get("solution", ""))
    return bool(plain) and any(
        isinstance(part, list | dict) for part in elites["solution"].flat
    )


def repeat_statistics(repeats: int, arrays: Arrays) -> Arrays:
    """Returns each elite's averages and standard deviations over its repeats."""
    counts = np.asarray(arrays.get("successes", repeats))[..., None]
    std = np.sqrt(
        arrays["squared_deviations"] / np.where(counts > 1, counts - 1, np.nan)
    )
    averages = [n for n in REPEAT_ARRAYS if n.startswith(("mean", "median"))]
    return {name: arrays[name] for name in averages if name in arrays} | {
        "objective_std": std[:, 0],
        "measures_std": std[:, 1:],
    }
