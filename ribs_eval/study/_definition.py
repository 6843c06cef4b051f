"""Describes a domain or algorithm, to tell when a name has changed its meaning."""

import dis
import functools
import hashlib
import inspect
import numbers
import sys
from collections.abc import Iterator, Mapping
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from ._domain import Domain

# Bytecode is comparable only within one version of Python.
_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}: "
_DEPTH = 8
_LENGTH = 80


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _literal(value: Any) -> str | None:
    """Returns text that identifies plain data, and None for anything else."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, numbers.Number | str | bytes | range):
        return repr(value)
    if isinstance(value, PurePath | Enum):
        return str(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"array{value.shape} {_digest(value.tobytes())}"
    if isinstance(value, list | tuple | set | frozenset):
        parts = [text for item in value if (text := _literal(item)) is not None]
        if len(parts) == len(value):
            ordered = parts if isinstance(value, list | tuple) else sorted(parts)
            return f"[{', '.join(ordered)}]"
    return None


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Yields what the code does, without its comments, docstring or line numbers."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        elif step.opname not in ("NOP", "EXTENDED_ARG"):
            jumps = step.opcode in dis.hasjrel
            yield step.opname, None if jumps else step.argval


def _function_parts(function: FunctionType) -> dict[str, Any]:
    steps = list(_instructions(function.__code__))
    code = _digest(repr([(op, _literal(arg)) for op, arg in steps]).encode())
    parts: dict[str, Any] = {"<code>": _PYTHON + code}
    for op, name in steps:
        if op == "LOAD_GLOBAL" and name in function.__globals__:
            value = function.__globals__[name]
            # What was imported is known by the name in the code.
            imported = callable(value) and not isinstance(value, functools.partial)
            if not imported or getattr(value, "__module__", "") == function.__module__:
                parts[name] = value
    cells = function.__closure__ or ()
    for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
        try:
            parts[name] = cell.cell_contents
        except ValueError:  # Not assigned yet.
            continue
    signature = inspect.signature(function, follow_wrapped=False)
    for name, parameter in signature.parameters.items():
        if parameter.default is not parameter.empty:
            parts[name] = parameter.default
    return parts


def _parts(value: Any) -> dict[str, Any]:
    """Returns the named values that decide what ``value`` does."""
    if isinstance(value, functools.partial):
        positional = {f"<argument {i}>": arg for i, arg in enumerate(value.args)}
        return {"<function>": value.func, **positional, **value.keywords}
    if isinstance(value, MethodType):
        return {"<function>": value.__func__, "self": value.__self__}
    if isinstance(value, FunctionType) and not _is_bundled(value):
        return _function_parts(value)
    if isinstance(value, Mapping):
        return {k if isinstance(k, str) else f"{_literal(k)}": value[k] for k in value}
    if isinstance(value, list | tuple):
        return {str(i): item for i, item in enumerate(value)}
    if isinstance(value, Domain):
        return vars(value)
    if hasattr(value, "__name__"):  # A class, a module or a compiled function.
        return {}
    state = getattr(value, "__dict__", {})
    parts = {name: state[name] for name in state if not name.startswith("_")}
    if callable(value) and isinstance(type(value).__call__, FunctionType):
        parts["<function>"] = type(value).__call__
    return parts


def _is_bundled(function: FunctionType) -> bool:
    # The package's version stands for their code.
    return (function.__module__ or "").startswith("ribs_eval.")


def _walk(value: Any, path: str, above: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    text = value if path.endswith("<code>") else _literal(value)
    if text is not None:
        long = len(text) > _LENGTH
        yield path, f"{text[:40]}... {_digest(text.encode())}" if long else text
    elif len(above) < _DEPTH and id(value) not in above and (parts := _parts(value)):
        for name, part in parts.items():
            yield from _walk(part, f"{path}.{name}".lstrip("."), (*above, id(value)))
    else:
        yield (
            path or "<function>",
            str(getattr(value, "__name__", type(value).__name__)),
        )


def describe(value: Any) -> dict[str, str]:
    """Returns the code and the parameters of a domain or algorithm, as flat text."""
    return dict(_walk(value, "", ()))


def difference(stored: dict[str, str], given: dict[str, str]) -> str | None:
    """Names a way in which two descriptions differ, if there is one."""
    for path in sorted({*stored, *given}, key=lambda p: (p.endswith(">"), p)):
        old, new = stored.get(path, "not set"), given.get(path, "not set")
        if old == new:
            continue
        if not path.endswith("<code>"):
            return f"{path} was {old} and is now {new}"
        if path not in stored or path not in given or old[:-12] == new[:-12]:
            owner = path.removesuffix("<code>").rstrip(".")
            return f"the code of {owner} differs" if owner else "its code differs"
    return None
