"""Python objects as JSON that gives them back as they were, without a pickle.

JSON's own numbers, text and lists stand for themselves. Anything else is an object
with one key, which names its kind.
"""

import base64
import dataclasses
import functools
import io
import json
import sys
import warnings
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np


class NotStorable(ValueError):
    """A value is of a kind that only a pickle could hold."""


def encode(value: Any) -> Any:
    """Returns what ``json.dumps`` can write, or raises :class:`NotStorable`."""
    try:
        return _encode(value)
    except RecursionError:
        raise NotStorable("an object that holds itself") from None


def _encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [_encode(item) for item in value]
    if kind is tuple:
        return {"tuple": _encode(list(value))}
    if kind in (set, frozenset):
        return {kind.__name__: sorted(map(_encode, value), key=json.dumps)}
    if kind is dict:
        return {"dict": [_encode(list(pair)) for pair in value.items()]}
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if kind is complex:
        return {"complex": [value.real, value.imag]}
    if isinstance(value, np.generic) and type(value.item()) in (bool, int, float, str):
        return {"scalar": [value.dtype.str, value.item()]}
    if kind is np.ndarray and value.dtype == object:
        return {"objects": [list(value.shape), _encode(list(value.flat))]}
    if kind is np.ndarray and not value.dtype.hasobject:
        buffer = io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        return {"array": base64.b64encode(buffer.getvalue()).decode()}
    return {"instance": [kind.__module__, kind.__name__, _encode(_contents(value))]}


def _converts_itself(kind: type) -> bool:
    return hasattr(kind, "to_plain") and hasattr(kind, "from_plain")


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def _contents(value: Any) -> Any:
    kind = type(value)
    if _converts_itself(kind):
        return value.to_plain()
    if issubclass(kind, Enum):
        return value.value
    if _is_named_tuple(kind):
        return value._asdict()
    if dataclasses.is_dataclass(kind):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(kind)}
        return fields | getattr(value, "__dict__", {})
    raise NotStorable(f"an object of the class {kind.__qualname__}")


def decode(data: Any) -> Any:
    """Returns the value that :func:`encode` was given.

    An instance of a class that is not loaded comes back as its contents, with a
    warning.
    """
    return _decode(data, functools.cache(_loaded_class))


def _decode(data: Any, find: Callable[[str, str], Any]) -> Any:
    if isinstance(data, list):
        return [_decode(item, find) for item in data]
    if not isinstance(data, dict):
        return data
    ((kind, body),) = data.items()
    body = _decode(body, find)
    match kind:
        case "bytes":
            return base64.b64decode(body)
        case "complex":
            return complex(*body)
        case "scalar":
            return np.array(body[1], dtype=body[0])[()]
        case "objects":
            return np.fromiter(body[1], object, len(body[1])).reshape(body[0])
        case "array":
            return np.load(io.BytesIO(base64.b64decode(body)), allow_pickle=False)
        case "instance":
            return _instance(find(body[0], body[1]), body[2])
    return {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict}[kind](
        body
    )


def _loaded_class(module: str, name: str) -> type | None:
    """Finds a class without importing anything, as that could run a stranger's code."""
    named = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    # No module has the class of a function's body, or of a script on a worker.
    classes: list[type] = [] if isinstance(named, type) else [object]
    for kind in classes:
        classes += type.__subclasses__(kind)
        if kind.__name__ == name and kind.__module__ == module:
            named = kind
    if isinstance(named, type):
        return named
    warnings.warn(
        f"The class {module}.{name} is not loaded, so its instances come back as their "
        "contents. Define or import it first.",
        stacklevel=1,
    )
    return None


def _instance(kind: Any, contents: Any) -> Any:
    if kind is None:
        return contents
    if _converts_itself(kind):
        return kind.from_plain(contents)
    if issubclass(kind, Enum):
        return kind(contents)
    if _is_named_tuple(kind):
        return kind(**contents)
    if not hasattr(kind, "__dataclass_fields__"):
        raise ValueError(f"{kind.__qualname__} is not the class that was stored.")
    # __post_init__ has had its say already.
    instance: Any = object.__new__(kind)
    for name, value in contents.items():
        object.__setattr__(instance, name, value)
    return instance
