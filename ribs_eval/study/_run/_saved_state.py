"""Saves a run every so often, so that another process can go on with it.

The state is a line of JSON and then a pickle of three parts: the search after a whole
iteration, the reevaluation if it has begun, and the results of single solutions since.
The line has the ``evaluations`` so far, the ``revisions`` of the names, the ``replay``
trace, and the Python that pickled each part.
"""

import contextlib
import io
import json
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from ribs_eval._atomic import write_atomically
from ribs_eval._bytecode import PYTHON, OtherPython, Unpickler
from ribs_eval._messages import warn
from ribs_eval.study._evaluation._calls import Journal
from ribs_eval.study._processes import global_random_state, set_global_random_state
from ribs_eval.study._seeds import FIRST_REPEAT
from ribs_eval.study._user_code import _saving as references
from ribs_eval.study._user_code._pickling import dumps
from ribs_eval.study._user_code._variables import Variables

_FORMAT = 2


class Channel(Protocol):
    """Where one run's state is kept."""

    def load(self) -> bytes | None:
        """Returns the latest state."""

    def save(self, state: bytes) -> None:
        """Replaces it."""


class FileChannel:
    """Files in the study's folder, for workers that can reach it."""

    def __init__(self, source: Path | None, target: Path) -> None:
        self.source = source
        self.target = target

    def load(self) -> bytes | None:
        return self.source.read_bytes() if self.source else None

    def save(self, state: bytes) -> None:
        self.target.parent.mkdir(exist_ok=True)
        write_atomically(self.target, state)


def read_header(path: Path) -> dict[str, Any] | None:
    """Returns a state's first line; None if it has none."""
    try:
        with path.open("rb") as file:
            return _header(file.readline())
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _header(line: bytes) -> dict[str, Any]:
    header = json.loads(line)
    if header["format"] > _FORMAT or not {"evaluations", "revisions"} <= {*header}:
        raise ValueError("its first line is of another format")
    return header


class Saver:
    """Holds the latest copies of a run's parts, and saves them when it is time.

    Args:
        channel: Where the state is kept.
        period: Seconds between saves; None for none.
        labels: What the first line says of the run.
        variables: Those of the run's functions.
        redo: Whether to start over if the state is from another Python.

    Attributes:
        journal: None if nothing is saved.
        saved: The first line of the state that was loaded.
        trace: Returns the run's trace, once it has one.
    """

    def __init__(
        self,
        channel: Channel,
        period: float | None,
        labels: dict[str, Any],
        variables: Variables,
        *,
        redo: bool,
    ) -> None:
        self.journal: Journal | None = None if period is None else {}
        self.saved: dict[str, Any] = {}
        self.trace: Callable[[], Any] = lambda: self.saved.get("replay")
        self._channel = channel
        self._period = period or 0.0
        self._header = {"format": _FORMAT, "evaluations": 0} | labels
        self._variables = variables
        self._redo = redo
        self._is_outdated = False  # Then even an empty state must replace the last.
        self._parts: dict[str, bytes] = {}
        self._pythons: dict[str, str] = {}
        self._saved_at = self._stepped_at = time.monotonic()

    def load(self) -> None:
        """Reads what an earlier attempt saved."""
        if (state := self._channel.load()) is None:
            return
        line, _, body = state.partition(b"\n")
        try:
            header = _header(line)
            if "checksum" in header and header["checksum"] != zlib.crc32(body):
                raise ValueError("it is damaged")
            self._pythons = header.get("python", {})
            unpickler = Unpickler(io.BytesIO(body), self._pythons.get("journal"))
            self._parts, journal = unpickler.load()
        except Exception as error:
            return self._start_over(error)
        self.saved = header
        self._header["evaluations"] = header["evaluations"]
        if self.journal is not None:
            self.journal.update(journal)

    def restore(self, part: str, stack: contextlib.ExitStack) -> Any:
        """Returns a part as it was saved, if it was, and sets the run's variables."""
        if part not in self._parts:
            return None
        try:
            value, generators = references.load(
                self._parts[part], self._pythons.get(part), self._variables, stack
            )
        except Exception as error:
            del self._parts[part]
            return self._start_over(error)
        set_global_random_state(generators)
        return value

    def drop(self, part: str) -> None:
        """Forgets a part that is out of date."""
        self._parts.pop(part, None)

    def forget(self, numbers: list[int]) -> None:
        """Takes the results of some evaluations out of the journal."""
        for number in numbers:
            (self.journal or {}).pop(number)
            self._is_outdated = True

    def _start_over(self, error: Exception) -> None:
        if isinstance(error, OtherPython) and not self._redo:
            self.journal = None  # So that the state stays as it is.
            raise ValueError(
                f"The run's saved state cannot be loaded: {error}. Go on with the "
                "Python that saved it, or pass on_change='redo' to start the run over."
            )
        warn(f"A run's saved state cannot be loaded ({error}), so it starts over.")

    def is_due(self) -> bool:
        """Whether to save after this step, as the next would end too late."""
        before, self._stepped_at = self._stepped_at, time.monotonic()
        return 2 * self._stepped_at - before - self._saved_at >= self._period

    def copy(self, part: str, value: Any, number: int) -> None:
        """Pickles a part, which has made the evaluations before ``number``."""
        if self.journal is None:
            return
        try:
            self._parts[part] = references.save(
                [value, global_random_state()], self._variables
            )
        except Exception as error:
            return self._give_up(error)
        self._pythons[part] = PYTHON
        start = 0 if part == "search" else FIRST_REPEAT
        if part == "search":
            self._header["evaluations"] = number
        for covered in [n for n in self.journal if start <= n < number]:
            del self.journal[covered]

    def _give_up(self, error: Exception) -> None:
        self.journal = None
        warn(
            f"The run cannot be pickled ({error}), so it is not saved on its way, and "
            "would start over after a kill. Open files and simulators in an "
            "Evaluator's setup, or pass checkpoint_seconds=None."
        )

    def state(self) -> bytes | None:
        """Returns the bytes to keep, if there is anything."""
        needed = self._parts or self.journal or self._is_outdated
        if self.journal is None or not needed:
            return None
        try:
            body = dumps((self._parts, self.journal))
        except Exception as error:
            self._give_up(error)
            return None
        header = self._header | {
            "python": self._pythons | {"journal": PYTHON},
            "replay": self.trace(),
            "checksum": zlib.crc32(body),
        }
        return json.dumps(header).encode() + b"\n" + body

    def save(self) -> None:
        """Sends the state to its channel."""
        if state := self.state():
            self._channel.save(state)
        self._saved_at = self._stepped_at = time.monotonic()

    def save_if_late(self) -> None:
        """Saves within a batch that takes longer than the period."""
        if time.monotonic() - self._saved_at >= self._period:
            stepped_at = self._stepped_at
            self.save()
            self._stepped_at = stepped_at
