"""Refuses pickled code from another version of Python, which would crash this one."""

import dis
import pickle
import sys
from types import CodeType
from typing import Any, BinaryIO

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_OPCODES = {*dis.opmap.values()}


class OtherPython(ValueError):
    """A pickle holds compiled code that this Python cannot run."""


class Unpickler(pickle.Unpickler):
    """Loads what cloudpickle wrote. It stores a script's functions as bytecode.

    Args:
        file: The pickle.
        python: The version that wrote it. None for files that did not note it.
    """

    def __init__(self, file: BinaryIO, python: str | None) -> None:
        super().__init__(file)
        self._python = python

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if "cloudpickle" in module and name == "_builtin_type":
            return lambda kind: self._code if kind == "CodeType" else found(kind)
        return found

    def _code(self, *parts: Any) -> CodeType:
        if self._python is None:
            opcodes = {*next(part for part in parts if isinstance(part, bytes))[::2]}
            runs = dis.opmap["RESUME"] in opcodes and opcodes <= _OPCODES
        else:
            runs = self._python == PYTHON
        if not runs:
            writer = f"Python {self._python}" if self._python else "another Python"
            raise OtherPython(
                f"it holds functions compiled by {writer}, which Python {PYTHON} "
                "cannot run"
            )
        return CodeType(*parts)
