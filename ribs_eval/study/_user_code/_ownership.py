"""Tells the user's code from installed code, and notes its source text."""

import contextlib
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_INSTALLED = [
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
    Path(__file__).parents[1],
]


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """Returns the files and folders that pip has put in a folder."""
    records = map(metadata.PathDistribution, folder.glob("*.dist-info"))
    lines = (
        line
        for record in records
        for line in (record.read_text("RECORD") or "").splitlines()
    )
    return {line.partition(",")[0].partition("/")[0] for line in lines}


@functools.cache
def _is_own_file(file: str) -> bool:
    """Whether a module's file is the user's rather than installed."""
    if any(Path(file).is_relative_to(str(folder)) for folder in _INSTALLED):
        return False
    # Clusters often keep packages in folders of their own, on PYTHONPATH.
    places = [Path(file), *Path(file).parents]
    return not any(place.name in _installed_in(place.parent) for place in places)


def _file_of(module: Any) -> str | None:
    # Not getattr, which makes some modules load.
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return file if isinstance(file, str) else None


def module_name(code: Any) -> str:
    """Returns the name of a module, or of the one that defined a function or class."""
    if isinstance(code, FunctionType):  # A decorator may have changed __module__.
        return str(code.__globals__.get("__name__"))
    return str(code.__name__ if isinstance(code, ModuleType) else code.__module__)


def is_own(code: Any) -> bool:
    """Whether a function, class or module is the user's rather than installed."""
    name = module_name(code)
    if name.partition(".")[0] in sys.stdlib_module_names:
        return False
    if name == "__main__" or name not in sys.modules:
        return True
    file = _file_of(sys.modules[name])
    return file is not None and _is_own_file(file)


def names_in(code: CodeType) -> list[str]:
    """Returns the globals, attributes and modules that compiled code names."""
    inner = [names_in(part) for part in code.co_consts if isinstance(part, CodeType)]
    return [*code.co_names, *(name for names in inner for name in names)]


def digest(data: str | bytes) -> str:
    """Returns a short hash."""
    data = data.encode(errors="backslashreplace") if isinstance(data, str) else data
    return hashlib.sha256(data).hexdigest()[:12]


def text_digest(function: Any) -> str:
    """Returns a hash of a function's source, or of its names if it has none."""
    try:
        return digest(inspect.getsource(function))
    except (OSError, TypeError):
        code = getattr(function, "__code__", None)
        return digest(" ".join(names_in(code) if code else []))


def source_digests(functions: Iterable[FunctionType]) -> dict[str, str]:
    """Returns a hash of each file of the user's that is loaded, by its module.

    Those of ``functions`` that have no file, as in a notebook, are hashed one by one.
    """
    files = {name: _file_of(module) for name, module in list(sys.modules.items())}
    digests: dict[str, str] = {}
    for function in functions:
        path = Path(function.__code__.co_filename)
        if "__file__" in function.__globals__ and path.is_file():
            files[module_name(function)] = str(path)
            # What a function imports in its body is not loaded yet.
            for name in names_in(function.__code__):
                files.setdefault(name, str(path.parent / f"{name}.py"))
        else:
            name = f"{function.__qualname__}()"
            digests[name] = digest(digests.get(name, "") + text_digest(function))
    for name, file in files.items():
        with contextlib.suppress(OSError):
            if file and name != "__mp_main__" and _is_own_file(file):
                digests[name] = digest(Path(file).read_bytes())
    return digests
