"""What a name declares: its settings, and the source text behind it."""

import ast
import contextlib
import dataclasses
import functools
import inspect
import json
import math
import re
from pathlib import PurePath
from types import FunctionType
from typing import Any

import numpy as np

from ribs_eval._typed_json import NotStorable, encode
from ribs_eval.study._bundled._algorithms import ALGORITHMS
from ribs_eval.study._domain import Domain
from ribs_eval.study._evaluation._evaluator import Evaluator
from ribs_eval.study._revisions import REVISIONS
from ribs_eval.study._user_code._ownership import digest, module_name, source_digests
from ribs_eval.study._user_code._variables import Variables

_LENGTH = 80
# They cannot change a result, or a replay judges them.
_NO_SETTINGS = {"measure_names", "evaluate", "jacobian", "operators", "on_failure"}
FUNCTION = "bundled function"
REVISION = "revision of the bundled code"

Settings = dict[str, str]


def _text(value: Any) -> str | None:
    """Returns text that identifies plain data, and None for anything else."""
    kind = type(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return repr(value.item())
    if value is None or kind in (bool, int, float, complex, str, bytes, range):
        return repr(value)
    if isinstance(value, PurePath | np.dtype):
        return str(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return f"array{value.shape} {digest(value.tobytes())}"
    if kind is np.ndarray:
        with contextlib.suppress(NotStorable):
            return f"array{value.shape} {digest(json.dumps(encode(value)))}"
    if kind in (type, FunctionType) and module_name(value).startswith(
        ("ribs", "numpy")
    ):
        return f"<{value.__name__}>"
    if kind in (list, tuple, set, frozenset, dict):
        parts: list[Any] = list(map(_text, value.items() if kind is dict else value))
        if None not in parts:
            return f"[{', '.join(parts if kind in (list, tuple) else sorted(parts))}]"
    return None


def _texts(values: dict[str, Any]) -> Settings:
    texts = {}
    for name, value in values.items():
        with contextlib.suppress(RecursionError):
            # An empty collection is most likely a log or a cache, which runs fill.
            if (text := _text(value)) and (text != "[]" or type(value) is tuple):
                long = len(text) > _LENGTH
                texts[name] = f"{text[:40]}... {digest(text)}" if long else text
    return texts


def _keywords(value: Any) -> dict[str, Any]:
    """Returns the arguments that ``partial`` gives a function, and its defaults."""
    if isinstance(value, Evaluator):
        setup = {f"setup's {n}": v for n, v in _keywords(value.setup).items()}
        return _keywords(value.function) | setup
    if isinstance(value, functools.partial):
        given = {f"argument {i + 1}": v for i, v in enumerate(value.args)}
        return _keywords(value.func) | given | value.keywords
    if isinstance(value, type):
        return _keywords(inspect.getattr_static(value, "__init__"))
    if not isinstance(value, FunctionType):
        return {}
    parameters = inspect.signature(value, follow_wrapped=False).parameters
    return {n: p.default for n, p in parameters.items() if p.default is not p.empty}


def _function(value: Any) -> Any:
    """Returns the function under any ``Domain``, ``Evaluator`` and ``partial``."""
    inner = {Domain: "evaluate", Evaluator: "function", functools.partial: "func"}
    for kind, name in inner.items():
        if isinstance(value, kind):
            return _function(getattr(value, name))
    return value


def _is_same(old: str, new: str) -> bool:
    with contextlib.suppress(ValueError, SyntaxError):
        return old == new or bool(ast.literal_eval(old) == ast.literal_eval(new))
    return False


def difference(old: Settings, new: Settings) -> str | None:
    """Names a setting that both have, with different values."""
    for name in new:
        if name in old and not _is_same(old[name], new[name]):
            return f"{name} was {old[name]} and is now {new[name]}"
    return None


class Definition:
    """A domain, an algorithm or a metric.

    Attributes:
        settings: What is compared exactly: a domain's fields, or else the keywords.
        keywords: Those of a domain's function. They count where a replay cannot.
        source: A hash of each of the user's files; none for bundled code.
        is_bundled: Whether it reaches no code but ours.
        function: Its own name, under any ``partial``.
        parameters: Its keywords and defaults that are numbers or text.
        generators: The paths of the random generators that it holds.
    """

    def __init__(self, value: Any) -> None:
        self.value = value
        function, variables = _function(value), Variables({"": value})
        self.function = str(getattr(function, "__name__", type(function).__name__))
        self.generators = [path.lstrip(".") for path in variables.generators]
        self.keywords: Settings = {}
        if isinstance(value, Domain):
            self.settings = _texts(
                {f.name: getattr(value, f.name) for f in self._fields()}
            )
            self.keywords = _texts(_keywords(value.evaluate))
        else:
            self.settings = _texts(_keywords(value))
        ours = isinstance(function, FunctionType) and module_name(function).startswith(
            "ribs_eval."
        )
        if ours:
            self.settings[FUNCTION] = self.function
            module = module_name(function).rpartition(".")[2]
            key = (
                f"{module}.{self.function}"
                if isinstance(value, Domain)
                else self.function
            )
            self.settings[REVISION] = str(REVISIONS.get(key, 1))
        self.is_bundled = ours and not variables.functions
        self.source = {} if self.is_bundled else source_digests(variables.functions)
        given = {
            name: v.item() if isinstance(v, np.generic) else v
            for name, v in _keywords(value).items()
            if name.isidentifier()
        }
        self.parameters = {
            name: v
            for name, v in given.items()
            if type(v) in (bool, int, str) or (type(v) is float and not math.isnan(v))
        }

    def _fields(self) -> list[dataclasses.Field]:
        fields = (
            dataclasses.fields(self.value) if isinstance(self.value, Domain) else ()
        )
        return [f for f in fields if f.name[0] != "_" and f.name not in _NO_SETTINGS]

    def revision(self, generation: int) -> str:
        """Returns what runs note. Separate folders of one study must agree on it."""
        return digest(json.dumps([self.settings, generation], sort_keys=True))

    def stored_settings(self, entry: dict[str, Any], function: str | None) -> Settings:
        """Returns the settings of a manifest's entry, of any format.

        Args:
            entry: What the manifest has for the name.
            function: The name of an algorithm's function, if the manifest has it.
        """
        defaults = _texts({field.name: field.default for field in self._fields()})
        if not is_old(entry):
            settings = defaults | entry["settings"]
            if isinstance(self.value, Domain):  # Its function is private, and may move.
                settings.pop(FUNCTION, None)
            return settings
        # Formats 1 and 2 described all that a function reached, by paths.
        plain = r"None|True|False|[-\d'\"[].*|array\(.*"
        settings = {
            name: re.sub(r"^(array\(.*\)) \S+ ", r"\1 ", text)
            for name, text in entry.items()
            if re.fullmatch(plain, text)
            and not (text[0] in "['" and "..." in text and "<format>" not in entry)
        }
        # What format 1 could not shorten as we do must not count as left out.
        defaults = {name: text for name, text in defaults.items() if name not in entry}
        function = function or entry.get("<function>") or entry.get("evaluate", "")
        if function in ALGORITHMS or function.startswith("_"):
            settings[FUNCTION] = function
        return defaults | settings


def is_old(entry: dict[str, Any]) -> bool:
    """Whether a manifest's entry is the description of format 1 or 2."""
    return not isinstance(entry.get("settings"), dict)
