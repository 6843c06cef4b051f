"""The variables of the user's script, which all parts of a run share.

They are found so that a run can save those that it changes, such as a counter. They
say nothing about whether code has changed: replays do.
"""

import contextlib
import copy
import functools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

from ribs_eval.study._domain import Domain
from ribs_eval.study._evaluation._evaluator import Evaluator

from ._hashing import CODE, Hash, generator_state, is_generator, is_opaque
from ._ownership import digest, is_own, names_in
from ._scope import Scope, is_small_container, refill

# Larger dicts, and objects beyond so many, are saved whole.
_SMALL_DICT = 50
_MOST_SCOPES = 2_000
_MISSING = object()


def _label(path: str, name: Any) -> str:
    return path if name == "cell_contents" else f"{path}.{name}"


class Variables:
    """What some functions and objects can reach of the user's code and data.

    Attributes:
        functions: The user's functions among it.
        generators: The random generators that these hold, by path.
        objects: All that was reached, by a path such as ``__main__.ENV``.
        namespaces: The globals of the user's functions, by module.
    """

    def __init__(self, roots: dict[str, Any]) -> None:
        self.functions: list[FunctionType] = []
        self.generators: dict[str, Any] = {}
        self._all_generators: list[Any] = []
        self._scopes: dict[str, Scope] = {}
        self._scope_paths: dict[int, str] = {}
        self.namespaces: dict[str, dict[str, Any]] = {}
        self.objects: dict[str, Any] = {}
        self._seen: set[int] = set()
        # The hash of each plain value at the start. The rest is never saved.
        self._hashes: dict[int, bytes] = {}
        self._restored: set[tuple[str, Any]] = set()
        self._queue = deque(roots.items())
        while self._queue:
            self._visit(*self._queue.popleft())
        self._start = {path: scope.read() for path, scope in self._scopes.items()}

    def _scope(
        self,
        path: str,
        holder: Any,
        names: Iterable[str] | None,
        imported: bool = False,
    ) -> str:
        """Notes variables and queues their values. Returns the holder's path."""
        if id(holder) not in self._scope_paths:
            while path in self._scopes:
                path += "'"
            self._scope_paths[id(holder)] = path
            self._scopes[path] = Scope(holder, None if names is None else {}, imported)
        path = self._scope_paths[id(holder)]
        scope = self._scopes[path]
        if scope.names is not None:
            scope.names.update(dict.fromkeys(names or ()))
        for name, value in scope.read().items():
            if id(value) not in self._seen:
                self._queue.append((_label(path, name), value))
        return path

    def _visit(self, path: str, value: Any) -> None:
        kind = type(value)
        if id(value) in self._seen or kind in (type(None), bool, int, float, str):
            return
        if issubclass(kind, CODE) and not is_own(value):
            if kind is FunctionType and id(value) not in self._scope_paths:
                self._scope(path, value, ())
                self._closure(path, value)  # It may wrap a function of the user's.
            return
        while path in self.objects:
            path += "'"
        self.objects[path] = value
        self._seen.add(id(value))
        if kind is FunctionType:
            self._function(path, value)
        elif issubclass(kind, type):
            self._class(path, value)
        elif kind is not ModuleType and not self._parts(path, value):
            self._plain_value(path, value)

    def _closure(self, path: str, function: FunctionType) -> None:
        cells = function.__closure__ or ()
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
            self._scope(f"{path}.{name}", cell, ["cell_contents"])
            with contextlib.suppress(ValueError):
                self._module(cell.cell_contents, names_in(function.__code__))

    def _function(self, path: str, function: FunctionType) -> None:
        self.functions.append(function)
        self._scope(path, function, ["__defaults__", "__kwdefaults__"])
        self._scope(f"{path}.__dict__", vars(function), None)
        self._closure(path, function)
        names = names_in(function.__code__)
        self._namespace(function.__globals__, names)
        for name in names:
            self._module(function.__globals__.get(name), names)

    def _module(self, value: Any, names: list[str]) -> None:
        if type(value) is ModuleType and is_own(value):
            self._namespace(vars(value), names)

    def _namespace(self, namespace: dict[str, Any], names: list[str]) -> None:
        name = str(namespace.get("__name__"))
        imported = getattr(sys.modules.get(name), "__dict__", None) is namespace
        path = self._scope(name, namespace, names, imported and name != "__main__")
        self.namespaces[path] = namespace

    def _class(self, path: str, cls: type) -> None:
        home = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        imported = cls.__module__ != "__main__" and home.get(cls.__name__) is cls
        data = [n for n in vars(cls) if not (n.startswith("_") and n.endswith("_"))]
        self._scope(path, cls, data, imported)
        self._queue += [(f"{path}.{base.__name__}", base) for base in cls.__bases__]
        for name, member in vars(cls).items():
            code = getattr(member, "__func__", getattr(member, "fget", member))
            if type(code) is FunctionType:
                self._queue.append((f"{path}.{name}", code))

    def _parts(self, path: str, value: Any) -> bool:
        """Notes the variables that a value consists of; False if it is saved whole."""
        kind = type(value)
        if len(self._scopes) > _MOST_SCOPES:
            return False
        if kind is functools.partial:
            self._scope(path, value, ["func", "args", "keywords"])
        elif kind is dict and len(value) <= _SMALL_DICT:
            self._scope(path, value, None)
        elif issubclass(kind, Evaluator):
            self._scope(path, value, ["function", "setup"])
        elif kind is MethodType and is_own(type(value.__self__)):
            self._queue += [(path, value.__self__), (path, value.__func__)]
        elif issubclass(kind, Domain) or (
            is_own(kind) and kind.__new__ is object.__new__ and kind.__dictoffset__
        ):
            self._scope(path, vars(value), None)
            self._queue.append((f"{path}.{kind.__name__}", kind))
        else:
            return False
        return True

    def _plain_value(self, path: str, value: Any) -> None:
        hashed = Hash(value)
        if hashed.digest is not None and not is_opaque(value):
            self._hashes[id(value)] = hashed.digest
        for i, part in enumerate(hashed.met):
            if is_generator(part):
                self._all_generators.append(part)
                # An archive or a simulator seeds its own.
                if part is value or type(value).__module__ == "builtins":
                    self.generators[path] = part
            else:
                self._queue.append((f"{path}.{i}", part))

    def _has_changed(self, path: str, name: Any, value: Any) -> bool:
        before = self._start[path].get(name, _MISSING)
        if value is before and id(value) not in self._hashes:
            return False
        hashed = Hash(value)
        # What the run has opened, it must open again.
        opened = any(is_opaque(p) and id(p) not in self._seen for p in hashed.met)
        if opened or hashed.digest is None:
            return False
        return value is not before or hashed.digest != self._hashes[id(value)]

    def _changed(self) -> dict[tuple[str, Any], Any]:
        """Returns the variables that the run has changed, by scope and name."""
        return {
            (path, name): value
            for path, scope in self._scopes.items()
            for name, value in scope.read().items()
            if (path, name) in self._restored or self._has_changed(path, name, value)
        }

    def changed_labels(self) -> list[str]:
        """Returns the paths of the variables that the run has changed."""
        changed = [key for key in self._changed() if isinstance(key[1], str)]
        return [_label(*key) for key in changed][:_MOST_SCOPES]

    def places(self) -> dict[str, tuple[int, Any]]:
        """Returns what identifies each variable in this process, by its path."""
        return {
            _label(path, name): (id(scope.holder), name)
            for path, scope in self._scopes.items()
            for name in (scope.holder if scope.names is None else scope.names)
        }

    def module_constants(self) -> dict[str, str]:
        """Returns the numbers and text that the code reads from imported modules."""
        return {
            _label(path, name): repr(value)
            for path in self.namespaces
            for name, value in self._start[path].items()
            if self._scopes[path].is_imported and type(value) in (bool, int, float, str)
        }

    def string_order(self) -> dict[str, str]:
        """Returns the order of each collection of strings, by its contents.

        The key ``"sets"`` stands for the order that this process gives to sets.
        """
        return {"sets": str(hash("sets"))} | {
            digest(repr(sorted(value))): digest(repr(list(value)))
            for value in self.objects.values()
            if type(value) in (list, tuple, dict) and {*map(type, value)} == {str}
        }

    def may_be_lost(self) -> bool:
        """Whether they hold an object that pickles itself, or a module's own data."""
        imported = [p for p in self.namespaces if self._scopes[p].is_imported]
        values = [value for path in imported for value in self._start[path].values()]
        data = [v for v in values if not (callable(v) or type(v) is ModuleType)]
        return bool(data) or any(map(is_opaque, self.objects.values()))

    @contextlib.contextmanager
    def generators_rewound(self) -> Iterator[None]:
        """Keeps one run's random numbers from depending on the runs before it."""
        with contextlib.ExitStack() as stack:
            for generator in self._all_generators:
                stack.callback(generator_state(generator), generator)
            yield

    def snapshot(self) -> Callable[[], None]:
        """Returns a function that gives the script's variables their present values."""
        scopes = {p: s for p, s in self._scopes.items() if not s.is_imported}
        values = [value for path in scopes for value in self._start[path].values()]
        contents = [
            (v, copy.copy(v))
            for v in values
            if self.is_plain(v) and is_small_container(v)
        ]

        def reset() -> None:
            for path, scope in scopes.items():
                present, start = scope.read(), self._start[path]
                for name in {*present} - {*start} if scope.names is None else ():
                    del scope.holder[name]
                for name, value in start.items():
                    if present.get(name, _MISSING) is not value:
                        scope.write(name, value)
            for container, items in contents:
                refill(container, items)

        return reset

    def is_plain(self, value: Any) -> bool:
        """Whether one of ``objects`` is data, of which a copy is as good."""
        return id(value) in self._hashes

    def to_save(self) -> dict[tuple[str, Any, str], Any]:
        """Returns the script's changed variables, by scope, name and first type."""
        return {
            (path, name, type(self._start[path].get(name)).__name__): value
            for (path, name), value in self._changed().items()
            if not self._scopes[path].is_imported or is_generator(value)
        }

    def restore(self, saved: dict[Any, Any], stack: contextlib.ExitStack) -> None:
        """Sets what :meth:`to_save` returned, until ``stack`` closes."""
        for (path, name, kind), value in saved.items():
            start = self._start.get(path)
            if start is not None and type(start.get(name)).__name__ == kind:
                scope = self._scopes[path]
                if name in (present := scope.read()):
                    stack.callback(scope.write, name, present[name])
                scope.write(name, value)
                self._restored.add((path, name))
