"""The manual covers the public surface, and its links lead somewhere."""

import functools
import importlib
import inspect
import itertools
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

import ribs_eval
from ribs_eval.cli import main

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference.md"
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("tutorials/*.ipynb")),
]
MODULES = ["ribs_eval"] + [
    f"ribs_eval.{path.parent.name}"
    for path in sorted(ROOT.glob("ribs_eval/[!_]*/__init__.py"))
]
METHODS = (property, functools.cached_property, classmethod, staticmethod)


def exports(module_name):
    module = importlib.import_module(module_name)
    return {name: getattr(module, name) for name in module.__all__}


def members(cls):
    """Yields the public methods and properties, inherited ones too, with names."""
    for owner in cls.__mro__:
        if owner.__module__.startswith("ribs_eval."):
            for name, member in vars(owner).items():
                is_method = inspect.isfunction(member) or isinstance(member, METHODS)
                if is_method and not name.startswith("_"):
                    yield name, member


def section(title):
    """Returns the reference's text from the heading `title` to the next heading."""
    text = REFERENCE.read_text(encoding="utf-8")
    found = re.search(rf"^#+ `{re.escape(title)}`\n(.*?)(?=^#|\Z)", text, re.M | re.S)
    assert found, f"{REFERENCE.name} has no heading `{title}`"
    return found[1]


def rows(text):
    """Maps each name in the first column of a table to its row."""
    return {
        name: row
        for row in text.splitlines()
        if row.startswith("|")
        for name in re.findall(r"`(\w+)", row.split(" | ")[0])
    }


def tokens(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = [c for c in json.loads(text)["cells"] if c["cell_type"] == "markdown"]
        text = "\n\n".join("".join(cell["source"]) for cell in cells)
    return MarkdownIt().enable("table").parse(text)


def links(page):
    for token in tokens(page):
        for child in token.children or []:
            if target := child.attrGet("href") or child.attrGet("src"):
                yield urlsplit(target)


def anchors(page):
    """Yields the anchors that code hosts make of the headings."""
    for before, token in itertools.pairwise(tokens(page)):
        if before.type == "heading_open":
            title = "".join(child.content for child in token.children)
            yield re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")


@pytest.mark.parametrize("module", MODULES)
def test_public_names_have_docstrings(module):
    documented = {module: importlib.import_module(module)}
    for name, value in exports(module).items():
        if callable(value):
            documented[name] = value
        if inspect.isclass(value):
            documented |= {f"{name}.{key}": member for key, member in members(value)}
    # A dataclass with no docstring is given its signature as one.
    assert not [
        name
        for name, value in documented.items()
        if not value.__doc__ or value.__doc__.startswith(f"{name}(")
    ]


@pytest.mark.parametrize("module", MODULES)
def test_reference_lists_exactly_the_public_names(module):
    assert set(rows(section(module))) == set(exports(module))


@pytest.mark.parametrize("module", MODULES[1:])
def test_reference_lists_methods_and_properties(module):
    table = rows(section(module))
    missing = []
    for name, cls in exports(module).items():
        if inspect.isclass(cls):
            # A member may stand in the row of a public base class.
            text = "".join(table.get(base.__name__, "") for base in cls.__mro__)
            listed = re.findall(r"`\.(\w+)", text)
            missing += [f"{name}.{key}" for key, _ in members(cls) if key not in listed]
    assert not missing


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_reference_lists_exactly_the_options(name):
    command = main.get_command(click.Context(main), name)
    options = {
        flag
        for parameter in command.params
        if isinstance(parameter, click.Option)
        for flag in parameter.opts
    }
    assert set(re.findall(r"--[a-z-]*[a-z]", section(f"ribs-eval {name}"))) == options


def test_reference_is_as_make_reference_writes_it():
    page = runpy.run_path(str(ROOT / "docs" / "_reference.py"))["page"]
    assert REFERENCE.read_text(encoding="utf-8") == page()


def test_the_manual_stays_short():
    pages = [page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md")]
    assert sum(len(page.split()) for page in pages) < 22_000


def test_import_loads_neither_cvxpy_nor_matplotlib():
    script = (
        f"import sys, ribs_eval; from ribs_eval import {', '.join(ribs_eval.__all__)}; "
        "print({'cvxpy', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.strip() == "set()"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in links(page):
        if link.scheme:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (
            link.fragment and unquote(link.fragment) not in anchors(target)
        ):
            broken.append(link.geturl())
    assert not broken


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.suffix == ".ipynb"], ids=lambda page: page.name
)
def test_tutorials_are_stored_with_clean_outputs(page):
    cells = json.loads(page.read_text(encoding="utf-8"))["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == [*range(1, len(code) + 1)]
    outputs = [output for cell in code for output in cell["outputs"]]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [
        output
        for output in outputs
        if output["output_type"] == "error" or output.get("name") == "stderr"
    ]
