"""What pickles call our classes and functions, so that the code can move.

A pickle names each by a *tag*, which never changes, and holds a version with each
object's state. One table for each package says where a tag's class is now, where
version 0.1.0 had it, and how to bring older states up to date.
"""

import functools
import pkgutil
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

from . import (
    _analysis,
    _bundled,
    _evaluation,
    _nash,
    _selection,
    _self_play,
    _study,
    _surrogate,
    _tracking,
)
from ._entry import Entry, State

_TABLES = [
    _analysis,
    _bundled,
    _evaluation,
    _nash,
    _selection,
    _self_play,
    _study,
    _surrogate,
    _tracking,
]
ENTRIES: dict[str, Entry] = {
    tag: entry for table in _TABLES for tag, entry in table.ENTRIES.items()
}
_TAG_AT_OLD_PATH = {f"ribs_eval.{e.old}": tag for tag, e in ENTRIES.items() if e.old}
_OLD_MODULES = {path.rpartition(".")[0] for path in _TAG_AT_OLD_PATH}
_VERSION = "_state_version"

Function = TypeVar("Function", bound=Callable[..., Any])


def __getattr__(tag: str) -> Any:
    """Returns the class or function that has a tag."""
    if tag not in ENTRIES:
        raise AttributeError(
            f"This ribs_eval has nothing called {tag!r}. If a newer one wrote the "
            "pickle, upgrade ribs_eval."
        )
    return pkgutil.resolve_name(f"ribs_eval.{ENTRIES[tag].path}")


@functools.lru_cache(maxsize=256)
def _tag_of(value: Any) -> str | None:
    """Returns the tag of one of our classes or functions, and None for a user's."""
    for tag, entry in ENTRIES.items():
        # The name comes first, so that no other package is imported.
        if entry.path.endswith(f":{value.__name__}") and __getattr__(tag) is value:
            return tag
    return None


def new(tag: str | type) -> Any:
    """Returns an object without state. Pickles call this function by name."""
    return object.__new__(__getattr__(tag) if isinstance(tag, str) else tag)


def stored_as(tag: str) -> Callable[[Function], Function]:
    """Makes pickles name a private function, which some object holds, by its tag."""

    def rename(function: Function) -> Function:
        function.__module__, function.__qualname__ = __name__, tag
        return function

    return rename


class Stored:
    """The base of every class that can end up in a user's pickle."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A subclass that restores itself must still be given a migrated state.
        if restore := vars(cls).get("__setstate__"):
            cls.__setstate__ = lambda self, state: restore(self, _current(self, state))  # type: ignore[method-assign]

    def __reduce__(self) -> tuple[Any, ...]:
        cls: Any = type(self)
        state: Any = self.__getstate__()
        # Here, since a subclass may have a __getstate__ of its own.
        if isinstance(state, dict):
            state = {**state, _VERSION: len(_migrations(cls)) + 1}
        default = object.__getstate__(self)
        if isinstance(default, tuple) and cls.__getstate__ is Stored.__getstate__:
            state = state, default[1]  # The values of a subclass's __slots__.
        return new, (_tag_of(cls) or cls,), state

    def __getstate__(self) -> State:
        return dict(vars(self))

    def __setstate__(self, state: Any) -> None:
        state, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(_current(self, state or {}))
        del vars(self)[_VERSION]
        for name, value in slots.items():
            object.__setattr__(self, name, value)


def _current(obj: Stored, state: Any) -> Any:
    """Returns a state in today's version. One of a user's own design is left alone."""
    cls = type(obj)
    migrations = _migrations(cls)
    if isinstance(state, dict):
        state = dict(state)
        version = state.pop(_VERSION, 1)
    elif cls.__setstate__ is Stored.__setstate__:  # A dataclass that had slots.
        version = 1
    else:
        return state
    if version > len(migrations) + 1:
        raise ValueError(
            f"This {cls.__name__} was saved with state version {version}, but this "
            f"ribs_eval reads up to {len(migrations) + 1}. Upgrade ribs_eval."
        )
    for migrate in migrations[version - 1 :]:
        state = migrate(state)
    return {**state, _VERSION: len(migrations) + 1}


def _migrations(cls: type) -> tuple[Callable[[Any], State], ...]:
    """Returns those of ``cls``, or of the class of ours that a user derived it from."""
    tag = next(filter(None, map(_tag_of, cls.__mro__)), None)
    return ENTRIES[tag].migrations if tag else ()


def old_names(module: str) -> Callable[[str], Any]:
    """Returns a module's ``__getattr__``, which finds what 0.1.0 had in it."""

    def find(name: str) -> Any:
        if tag := _TAG_AT_OLD_PATH.get(f"{module}.{name}"):
            return __getattr__(tag)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _OldModules(MetaPathFinder, Loader):
    """Stands in for the modules of 0.1.0 that are gone, as ``pickle`` imports them."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _OLD_MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = old_names(module.__name__)


# Last, so that it is asked only about modules that have no file.
sys.meta_path.append(_OldModules())
