"""Pickles a run so that it goes on with the script's own objects.

A plain pickle would give the saved scheduler copies of the script's globals, which the
domain's function would not share, and a copy of a simulator may lose its settings.
"""

import contextlib
import io
from types import FunctionType, ModuleType
from typing import Any

from ribs_eval._bytecode import Unpickler

from ._ownership import names_in
from ._pickling import Pickler, dumps
from ._variables import Variables


def _outline(value: Any) -> list[str]:
    """Returns what an edit must leave alone for saved objects to suit the new code."""
    code = (
        value
        if issubclass(type(value), FunctionType | type | ModuleType)
        else type(value)
    )
    setup = getattr(code.__init__, "__code__", None)
    return [code.__name__, *sorted({*names_in(setup)} if setup else [])]


class _Referring(Pickler):
    """Stores an object of the script as its path, and a copy in case it goes."""

    def __init__(self, file: io.BytesIO, variables: Variables, saved: Any) -> None:
        super().__init__(file)
        copied = {id(value) for value in saved.values() if variables.is_plain(value)}
        self._paths = {
            id(value): path
            for path, value in variables.objects.items()
            # Equal constants, such as dtypes, may be one object by chance.
            if id(value) not in copied
            and type(value).__hash__ in (None, object.__hash__)
        }
        self._keys: dict[int, Any] = {}
        for name, namespace in variables.namespaces.items():
            # cloudpickle makes this the globals of the functions that it stores whole.
            stand_in = self.globals_ref[id(namespace)] = {"__name__": name}
            self._keys[id(stand_in)] = name

    def persistent_id(self, obj: Any) -> Any:
        if (path := self._paths.pop(id(obj), None)) is not None:
            try:
                copy = dumps(obj)
            except Exception:
                copy = None
            self._keys[id(obj)] = path, _outline(obj), copy
        return self._keys.get(id(obj))


class _Resolving(Unpickler):
    def __init__(self, data: bytes, python: str | None, variables: Variables) -> None:
        super().__init__(io.BytesIO(data), python)
        self._objects = variables.objects
        self._namespaces = dict(variables.namespaces)
        self._copies: dict[str, Any] = {}

    def persistent_load(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._namespaces.setdefault(key, {"__name__": key})
        path, outline, copy = key
        if path in self._objects and _outline(self._objects[path]) == outline:
            return self._objects[path]
        if copy is None:
            raise ValueError(f"it needs {path}, which the script no longer has")
        if path not in self._copies:
            self._copies[path] = Unpickler(io.BytesIO(copy), self._python).load()
        return self._copies[path]


def save(values: list[Any], variables: Variables) -> bytes:
    """Pickles values, and the variables that the run has changed."""
    buffer, saved = io.BytesIO(), variables.to_save()
    _Referring(buffer, variables, saved).dump({"values": values, "variables": saved})
    return buffer.getvalue()


def load(
    data: bytes, python: str | None, variables: Variables, stack: contextlib.ExitStack
) -> list[Any]:
    """Returns the values that were saved, and sets the variables until the run ends."""
    before = [(scope, dict(scope)) for scope in variables.namespaces.values()]
    try:
        loaded = _Resolving(data, python, variables).load()
    finally:  # Loading a function sets the globals that it was saved with.
        for namespace, values in before:
            namespace.update(values)
    if not isinstance(loaded, dict):  # State format 1 had only the values.
        return list(loaded)
    variables.restore(loaded["variables"], stack)
    return loaded["values"]
