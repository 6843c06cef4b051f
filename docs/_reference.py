"""Writes reference.md from the docstrings and the commands' help."""

import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ribs_eval.cli import main

PAGE = Path(__file__).with_name("reference.md")
MODULES = ["tracking", "selection", "nash", "study", "analysis"]
METHODS = (property, functools.cached_property, classmethod, staticmethod)

HEAD = """\
# Reference

Look up a public name or a command here. `help(name)` and `ribs-eval COMMAND --help` say
more, and `make docs` builds a site with every option of every function. A name or
module that starts with `_` is private. `make reference` writes this page.

## Python
"""
COMMANDS = """\
## Commands

Results go to standard output; progress, warnings and errors go to standard error. The
exit status is 1 if a run failed or the command was interrupted, and 2 for a wrong
option or input.
"""


def first_sentence(text: str | None) -> str:
    """Returns the start of a docstring or a help text, as Markdown for a table."""
    text = " ".join((text or "").strip().split("\n\n")[0].split())
    text = re.sub(r":\w+:`", "`", text).replace("``", "`").replace("|", r"\|")
    return re.split(r"(?<=\.) (?=[A-Z])", text)[0]


def members(cls: type) -> Iterator[str]:
    """Yields the public methods and properties, inherited ones too."""
    for owner in cls.__mro__:
        if owner.__module__.startswith("ribs_eval."):
            for name, member in vars(owner).items():
                is_method = inspect.isfunction(member) or isinstance(member, METHODS)
                if is_method and not name.startswith("_"):
                    yield name


def described(value: Any) -> str:
    """Returns what a public name is."""
    if isinstance(value, dict):
        return f"By name: {', '.join(value)}."
    names = dict.fromkeys(members(value)) if inspect.isclass(value) else {}
    listed = ", ".join(f"`.{name}`" for name in names)
    return f"{first_sentence(value.__doc__)} {listed}".strip()


def table(title: str, summary: str, column: str, rows: dict[str, str]) -> str:
    """Returns a section with one table."""
    lines = [f"| {name} | {text} |" for name, text in rows.items()]
    head = [f"### `{title}`", "", summary, "", f"| {column} | Meaning |", "|-|-|"]
    return "\n".join([*head, *lines, ""])


def package_section() -> str:
    """Returns the section on the top-level names."""
    names = importlib.import_module("ribs_eval").__all__
    rows = {
        ", ".join(f"`{n}`" for n in names if (n in MODULES) == are_modules): meaning
        for are_modules, meaning in [
            (True, "The modules."),
            (False, "Their main names."),
        ]
    }
    return table("ribs_eval", "Each name is loaded on first use.", "Name", rows)


def module_section(name: str) -> str:
    """Returns the section on a module."""
    module = importlib.import_module(f"ribs_eval.{name}")
    rows = {f"`{each}`": described(getattr(module, each)) for each in module.__all__}
    return table(module.__name__, first_sentence(module.__doc__), "Name", rows)


def command_section(name: str) -> str:
    """Returns the section on a command."""
    command = main.get_command(click.Context(main), name)
    assert command is not None
    rows = {}
    for option in command.params:
        if isinstance(option, click.Option):
            flags = ", ".join(f"`{flag}`" for flag in option.opts)
            rows[flags] = first_sentence(option.help)
            if isinstance(option.type, click.Choice):
                rows[flags] += f" ({', '.join(map(str, option.type.choices))})"
            if type(option.default) in (str, int, float):
                rows[flags] += f" Default: {option.default}."
    return table(f"ribs-eval {name}", first_sentence(command.help), "Option", rows)


def page() -> str:
    """Returns the whole page."""
    commands = map(command_section, main.list_commands(click.Context(main)))
    modules = map(module_section, MODULES)
    return "\n".join([HEAD, package_section(), *modules, COMMANDS, *commands])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
