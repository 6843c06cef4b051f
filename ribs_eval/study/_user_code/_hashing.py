"""Hashes the value of a variable, and finds the code and generators within it."""

import functools
import hashlib
import pickle
import random
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ribs_eval.study._processes import global_generator_name

_PICKLING = {"__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"}
# Their pickles are known to lose nothing. Gymnasium's keep only the arguments.
_EXACT = {"numpy", "scipy", "pandas", "sklearn", "torch", "ribs", "ribs_eval"}
_EXACT |= sys.stdlib_module_names
CODE = FunctionType | type | ModuleType


def is_generator(value: Any) -> bool:
    """Whether it is a random generator, and none of the global ones."""
    kinds = np.random.Generator, np.random.RandomState, random.Random
    return type(value) in kinds and not global_generator_name(value)


def generator_state(generator: Any) -> Callable[[Any], None]:
    """Returns a function that gives a generator the present state of this one."""
    state = getattr(generator, "bit_generator", generator).__getstate__()
    return lambda other: getattr(other, "bit_generator", other).__setstate__(state)


def is_opaque(value: Any) -> bool:
    """Whether an object has its own way to be pickled, which may lose something."""
    kind: Any = type(value)
    return _pickles_itself(kind)


@functools.lru_cache(maxsize=1024)
def _pickles_itself(kind: Any) -> bool:
    return any(
        _PICKLING & {*vars(base)} and base.__module__.partition(".")[0] not in _EXACT
        for base in kind.__mro__
    )


class Hash(pickle.Pickler):
    """Hashes a value within this process.

    Attributes:
        digest: None if the value cannot be pickled.
        met: The code, generators and opaque objects in it.
    """

    def __init__(self, value: Any) -> None:
        self.met: list[Any] = []
        hasher = hashlib.sha256()
        super().__init__(SimpleNamespace(write=hasher.update), protocol=5)
        try:
            self.dump(value)
            self.digest: bytes | None = hasher.digest()
        except Exception:
            self.digest = None

    def reducer_override(self, obj: Any) -> Any:
        whole = issubclass(type(obj), CODE) or is_opaque(obj)
        if whole or is_generator(obj):
            self.met.append(obj)
        return (
            (id, (id(obj),)) if whole or global_generator_name(obj) else NotImplemented
        )
