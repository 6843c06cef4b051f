"""Pickles domains and algorithms for their journey to a run."""

import contextlib
import io
import pkgutil
import sys
import warnings
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import cloudpickle

from ribs_eval.study._processes import global_generator_name

from ._ownership import is_own


class Pickler(cloudpickle.Pickler):
    """Refers to the global generators by name, as no run could seed a copy of one.

    Whatever ``from numpy.random import normal`` gives holds one, as do scipy's
    distributions.
    """

    def reducer_override(self, obj: Any) -> Any:
        if name := global_generator_name(obj):
            return pkgutil.resolve_name, (name,)
        return super().reducer_override(obj)


def _dumps(item: Any) -> bytes:
    buffer = io.BytesIO()
    Pickler(buffer).dump(item)
    return buffer.getvalue()


def _with_own_modules(item: Any) -> bytes:
    """Includes the code from the user's loose .py files, which a cluster lacks."""
    registered = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            # Packages can be large, and are for the user to install.
            loose = type(module) is ModuleType and not module.__package__
            if loose and module.__name__ == name not in registered and is_own(module):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return _dumps(item)


def dumps(item: Any, *, remote: bool = False) -> bytes:
    """Pickles for another process, which if ``remote`` lacks the user's files."""
    if remote:
        # A module that cannot be sent may still be importable on the workers.
        with contextlib.suppress(Exception):
            return _with_own_modules(item)
    return _dumps(item)


def warn_of_twins(algorithms: Mapping[str, Any]) -> None:
    """Points out different functions that will do the same."""
    first: dict[bytes, str] = {}
    for name, algorithm in algorithms.items():
        try:
            twin = first.setdefault(dumps(algorithm), name)
        except Exception:
            continue
        if algorithms[twin] is not algorithm:
            warnings.warn(
                f"The algorithms {twin!r} and {name!r} are the same. Functions made in "
                "a loop all see its last value; use functools.partial.",
                stacklevel=3,
            )
