"""The files of single runs: result, saved state and failure."""

import contextlib
import json
import uuid
from pathlib import Path
from typing import Any

from ribs_eval import _study_format as layout
from ribs_eval._atomic import write_atomically
from ribs_eval._study_format import RunKey, Summary
from ribs_eval.study._evaluation._results import Batch
from ribs_eval.study._replay._trace import probes_of
from ribs_eval.study._run._saved_state import read_header

STATE = "state"
REPLACED = "replaced"


def some(keys: list[RunKey]) -> str:
    """Names the first run, and counts the others."""
    return f"{keys[0]}" + (f", and {len(keys) - 1} more" if keys[1:] else "")


def write(path: Path, data: bytes) -> None:
    """Writes a whole file or nothing, and explains a failure."""
    try:
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)
    except OSError as error:
        raise OSError(
            error.errno,
            f"Cannot write {path}: {error.strerror}. Stored runs are safe; mend "
            "this and run the study again to do the rest.",
        ) from error


class RunFiles:
    """What a folder holds of one run.

    Attributes:
        running: The state of a run that is under way.
        final: The state from which a larger budget goes on.
    """

    def __init__(self, folder: Path, key: RunKey) -> None:
        self.key = key
        self.result = layout.result_path(folder, key)
        self.failure = layout.failure_path(folder, key)
        self.running = folder / STATE / f"{self.result.stem}.running"
        self.final = self.running.with_suffix(".final")
        self._folder = folder
        self._read: tuple[Any, bool, Summary | None] = None, False, None

    def summary(self, *, verified: bool = False) -> Summary | None:
        """Returns the result's summary; None if it is missing or damaged.

        Args:
            verified: Whether to test all of the file, and not the summary alone.
        """
        try:
            status = self.result.stat()
            stamp = status.st_ino, status.st_mtime_ns, status.st_size
            if stamp != self._read[0] or verified > self._read[1]:
                self._read = stamp, True, None
                summary, _ = layout.read_run(self.result, None if verified else ())
                if layout.run_key(summary) == self.key:
                    self._read = stamp, verified, summary
        except (FileNotFoundError, ValueError):
            return None
        return self._read[2]

    def state(self) -> Path | None:
        """Returns the file from which to go on, if there is one."""
        # Deleting a result is a way to have it redone, so its state must not return.
        if self.final.exists() and not self.result.exists():
            return None
        return next((p for p in [self.running, self.final] if p.exists()), None)

    def records(self) -> list[dict[str, Any]]:
        """Returns the summary and the state's first line, as far as they exist."""
        path = self.state()
        return list(filter(None, [self.summary(), read_header(path) if path else None]))

    def trace(self) -> dict[str, Any]:
        """Returns what the run has noted for replays; nothing in formats 1 and 2."""
        summary = self.summary(verified=True)
        if summary and "replay" in summary["arrays"]:
            return json.loads(
                layout.read_run(self.result, ["replay"])[1]["replay"].tobytes()
            )
        return next(filter(None, (r.get("replay") for r in self.records())), {})

    def trace_of_elites(self) -> dict[str, Any]:
        """Returns probes without seeds from the elites of a run that has no trace."""
        summary = self.summary(verified=True)
        if not summary or "solution" not in summary["fields"]:
            return {}
        elites = layout.decode_elites(*layout.read_run(self.result, None))
        if layout.altered_solutions(summary, elites):
            return {}
        batch = Batch(elites["solution"], elites["objective"], elites["measures"], {})
        probes = probes_of(batch, [None] * len(batch.solutions))
        return {"probes": probes, "with": summary["versions"], "of_elites": True}

    def drop_state(self) -> None:
        """Deletes the saved state."""
        self.running.unlink(missing_ok=True)
        self.final.unlink(missing_ok=True)

    def set_aside(self, *, only_unfinished: bool = False) -> None:
        """Moves the result and any later state out of the way, under new names."""
        self.failure.unlink(missing_ok=True)
        if not only_unfinished:
            self.final.unlink(missing_ok=True)
        mark = uuid.uuid4().hex[:6]
        for path in [self.running] if only_unfinished else [self.running, self.result]:
            if path.exists():
                target = self._folder / REPLACED / f"{path.stem}-{mark}{path.suffix}"
                target.parent.mkdir(exist_ok=True)
                # Another shard may be quicker.
                with contextlib.suppress(FileNotFoundError):
                    path.rename(target)
