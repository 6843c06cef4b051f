"""The folder that ``study`` writes and ``analysis`` reads; see docs/studies.md."""

import hashlib
import io
import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
RUNS = "runs"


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


def read_manifest(folder: Path) -> dict[str, Any]:
    """Returns the manifest, or raises ValueError if this version cannot use it."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format_version"]
        if version == FORMAT_VERSION:
            planned_runs(manifest)
            return manifest
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is not the manifest of a study ({error!r}). Restore it, or use "
            "another folder."
        ) from error
    raise ValueError(
        f"{path} has format version {version}, and this ribs_eval reads version "
        f"{FORMAT_VERSION}. Upgrade ribs_eval."
    )


def encode_run(summary: dict[str, Any], arrays: dict[str, Any]) -> bytes:
    """Returns the contents of a result file."""
    buffer = io.BytesIO()
    text = np.frombuffer(json.dumps(summary).encode(), dtype=np.uint8)
    np.savez_compressed(buffer, summary=text, **arrays)
    return buffer.getvalue()


def read_run(
    path: Path, names: Iterable[str] = ()
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Returns a result file's summary and the named arrays, without unpickling."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            summary = json.loads(stored["summary"].tobytes())
            return summary, {name: stored[name] for name in names}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged ({error}). Delete it and run the study again."
        ) from error
