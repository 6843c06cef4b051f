"""Reads and writes variables, be they in a dict, a class, a cell or a function."""

import contextlib
import functools
from collections import deque
from typing import Any, NamedTuple

import numpy as np


class Scope(NamedTuple):
    """Variables: the items of a dict, or some attributes of an object."""

    holder: Any
    names: dict[str, None] | None
    is_imported: bool = False

    def read(self) -> dict[Any, Any]:
        if isinstance(self.holder, dict):
            names = self.holder if self.names is None else self.names
            return {name: self.holder[name] for name in names if name in self.holder}
        if isinstance(self.holder, type):
            return {name: vars(self.holder).get(name) for name in self.names or ()}
        with contextlib.suppress(ValueError):  # A cell that is not assigned yet.
            return {name: getattr(self.holder, name) for name in self.names or ()}
        return {}

    def write(self, name: Any, value: Any) -> None:
        holder: Any = self.holder
        if isinstance(holder, dict):
            holder[name] = value
        elif type(holder) is functools.partial:
            parts = self.read() | {name: value}
            holder.__setstate__((*parts.values(), vars(holder)))  # type: ignore[attr-defined]
        else:
            setattr(holder, name, value)


def is_small_container(value: Any) -> bool:
    """Whether its contents can be put back in place at little cost."""
    if type(value) is np.ndarray:
        return value.ndim > 0 and value.flags.writeable and value.size < 1_000_000
    return isinstance(value, list | dict | set | deque)


def refill(container: Any, items: Any) -> None:
    """Gives a container the contents of a copy of it."""
    if isinstance(container, list | np.ndarray):
        container[:] = items
    else:
        container.clear()
        (container.extend if isinstance(container, deque) else container.update)(items)
