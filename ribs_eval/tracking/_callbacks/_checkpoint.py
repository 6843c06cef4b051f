"""Atomic checkpoints of a tracked run."""

import json
import os
import warnings
from importlib import metadata
from pathlib import Path
from typing import Any

import cloudpickle
import ribs

from ribs_eval._atomic import remove_leftovers, write_atomically
from ribs_eval._bytecode import PYTHON, OtherPython, Unpickler
from ribs_eval._stored import Stored
from ribs_eval.tracking._checks import count
from ribs_eval.tracking._event import Event

# A checkpoint is this mark, a line of JSON with the versions, and a pickle.
_MARK = b"ribs_eval checkpoint "
_VERSION = 2


class Checkpoint(Stored):
    """A callback that saves the tracked scheduler or archive, with its callbacks.

    It runs after the other callbacks, wherever it stands in the list. It saves at the
    first event, so that a run that cannot be saved fails early; at every ``every``-th
    iteration; and when a stopping rule is met. A failed save leaves the last one whole.

    Args:
        path: The file, which each save replaces. Missing folders are created.
        every: Iterations between saves.
        state: Anything else that the run depends on, such as the random generator of
            a noisy evaluation. It is saved too, and is the ``state`` attribute of the
            restored callback.
        overwrite: Whether a new run may replace a file that is already there.

    Raises:
        FileExistsError: At the first event, if the file exists and ``overwrite`` is
            false.
        ValueError: ``every`` is not a positive whole number.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        every: int = 100,
        state: Any = None,
        overwrite: bool = False,
    ) -> None:
        self.path = path
        self.state = state
        self._every = count("every", every)
        self._overwrite = overwrite
        self._begun = False

    def __call__(self, event: Event) -> None:
        """Saves the run, if a save is due."""
        due = not self._begun or event.iteration % self._every == 0
        if not (due or event.source.should_stop()):
            return
        path = Path(self.path)
        if not (self._begun or self._overwrite) and path.exists():
            raise FileExistsError(
                f"{path} already exists. Resume that run with load_checkpoint, choose "
                "another path, or pass overwrite=True."
            )
        versions = {"format": _VERSION, "python": PYTHON, "ribs": ribs.__version__}
        versions["ribs_eval"] = metadata.version("ribs_eval")
        header = _MARK + json.dumps(versions).encode() + b"\n"
        # The saved copy must know that the file is its own.
        begun, self._begun = self._begun, True
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            remove_leftovers(path.resolve().parent, path.resolve().name)
            write_atomically(path, header + cloudpickle.dumps(event.source))
        except BaseException:
            self._begun = begun
            raise


def load_checkpoint(path: str | os.PathLike[str]) -> Any:
    """Returns the ``TrackedScheduler`` or ``TrackedArchive`` that was saved.

    Take the restored callbacks from its ``callbacks``. A checkpoint is a pickle, which
    can run code: load only files that you trust. One written under another version of
    ribs gives a warning.

    Args:
        path: A file written by ``Checkpoint``.

    Raises:
        ValueError: The file is no checkpoint, is in a newer format, holds a script's
            functions from another version of Python, or cannot be restored with the
            installed packages.
        OSError: The file cannot be opened.

    Example:
        >>> import tempfile
        >>> from ribs.archives import GridArchive
        >>> from ribs_eval import QDScoreAUC, TrackedArchive
        >>> grid = GridArchive(solution_dim=1, dims=[4], ranges=[(0, 1)])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = Path(folder, "checkpoint")
        ...     archive = TrackedArchive(grid, [QDScoreAUC(), Checkpoint(path)])
        ...     info = archive.add_single([0.0], 2.5, [0.1])
        ...     restored = load_checkpoint(path)
        >>> restored.callbacks[0]
        QDScoreAUC(value=2.5, evaluations=1)
    """
    with Path(path).open("rb") as file:
        if file.read(len(_MARK)) != _MARK:
            raise ValueError(f"{path} is not a file written by Checkpoint.")
        try:
            versions = json.loads(file.readline())
        except ValueError as error:
            raise ValueError(f"{path} is damaged: its header is cut short.") from error
        if versions["format"] > _VERSION:
            raise ValueError(
                f"{path} is in checkpoint format {versions['format']}, but this "
                f"ribs_eval reads formats up to {_VERSION}. Upgrade ribs_eval."
            )
        mismatch = (
            f" It was written with ribs {versions['ribs']}, but {ribs.__version__} is "
            f"installed. Install ribs=={versions['ribs']} to resume exactly."
            if versions["ribs"] != ribs.__version__
            else ""
        )
        try:
            tracked = Unpickler(file, versions.get("python")).load()
        except OtherPython as error:
            raise ValueError(
                f"{path} cannot be restored: {error}. Resume it with the Python that "
                "wrote it."
            ) from None
        except Exception as error:
            raise ValueError(
                f"{path} cannot be restored: {error!r}.{mismatch}"
            ) from error
    if mismatch:
        warnings.warn(f"{path} may not resume as it ran.{mismatch}", stacklevel=2)
    return tracked
