"""Times a run without what a process does only once: importing and compiling."""

import builtins
import contextlib
import importlib
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core import event


def _now() -> np.ndarray:
    return np.array([time.process_time(), time.perf_counter()])


class _StartUp(event.Listener):
    """Adds up the time within imports and numba's compiler, which may be nested."""

    def __init__(self) -> None:
        self.seconds = np.zeros(2)
        self._depth = 0
        self._lock = threading.Lock()

    def on_start(self, _: Any = None) -> None:
        with self._lock:
            if not self._depth:
                self._since = _now()
            self._depth += 1

    def on_end(self, _: Any = None) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self.seconds = self.seconds + _now() - self._since


_START_UP = _StartUp()


def clock() -> np.ndarray:
    """Returns CPU and wall-clock seconds. They stand still while the process starts."""
    return _now() - _START_UP.seconds


def _left_out(function: Any) -> Any:
    def timed(*arguments: Any, **options: Any) -> Any:
        _START_UP.on_start()
        try:
            return function(*arguments, **options)
        finally:
            _START_UP.on_end()

    return timed


@contextlib.contextmanager
def start_up_left_out() -> Iterator[None]:
    """Stops :func:`clock` for each import and compilation within."""
    # Python has no event for the end of an import. These are its two ways to start one.
    plain = builtins.__import__, importlib.import_module
    builtins.__import__, importlib.import_module = map(_left_out, plain)
    try:
        with event.install_listener("numba:compiler_lock", _START_UP):
            yield
    finally:
        builtins.__import__, importlib.import_module = plain
