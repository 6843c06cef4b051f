"""Writes a comparison as a web page, tables and figures."""

import base64
import itertools
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from ribs_eval._atomic import write_atomically
from ribs_eval._messages import printable, warn
from ribs_eval.analysis._compare._compare import compare
from ribs_eval.analysis._compare._comparison import Comparison
from ribs_eval.analysis._compare._pairs import Baseline
from ribs_eval.analysis._compare._remarks import verdict
from ribs_eval.analysis._compare._runs import Results, Runs, names
from ribs_eval.analysis._compare._wording import worded_tables
from ribs_eval.analysis._export import format_table

from ._contents import Contents
from ._figure import lacks_characters, render, style
from ._latex import paper_floats, paper_table

_SCORING = ["metrics", "budget", "offset", "reference"]
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, ""), autoescape=True, trim_blocks=True
)
_PAGES.filters["text"] = lambda value: printable(str(value))


def write_report(
    results: Results,
    out: str | os.PathLike[str],
    baseline: Baseline = None,
    *,
    curves: Iterable[str] | None = None,
    against: str = "evaluations",
    sweep: str | None = None,
    **options: Any,
) -> Comparison:
    """Compares algorithms, and writes ``report.html`` with its tables and figures.

    The page is one file that loads nothing. Beside it, each table is saved as CSV,
    Markdown and LaTeX, and each figure as PDF, PNG and SVG.

    Args:
        results: What :func:`compare` takes. Curves need a folder or a table of
            curves; archives and emitters need a folder.
        out: The folder to write to. Files of the same names there are replaced.
        baseline: As for :func:`compare`.
        curves: The metrics to draw curves of. By default QD score, coverage, best
            objective, the metrics compared and a study's own, as far as they have any.
        against: The curves' x axis: ``"evaluations"``, ``"wall_seconds"``, or another
            curve that never falls.
        sweep: A parameter of the algorithms, to plot each metric against.
        **options: The keyword arguments of :func:`compare`, such as ``metrics``,
            ``budget`` and ``allow_unlike``.

    Returns:
        The comparison that the report shows.

    Raises:
        ValueError: :func:`compare` refuses the results, or they lack a curve or
            parameter that is asked for. Nothing is written then.
        OSError: A file cannot be written.

    Example:
        >>> import tempfile
        >>> import pandas as pd
        >>> runs = pd.DataFrame({"algorithm": ["old", "new"] * 3, "auc": range(1, 7)})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result = write_report(runs.assign(seed=[0, 0, 1, 1, 2, 2]), folder)
        ...     Path(folder, "report.html").exists()
        True
        >>> result.summary["auc"].tolist()
        [3.0, 4.0]
    """
    scoring = {name: options.pop(name) for name in _SCORING if name in options}
    source = Runs(results, **scoring)
    comparison = compare(source, baseline, **options)
    contents, tables = Contents(comparison, source), worded_tables(comparison)
    parts = [] if sweep is None else [contents.sweeps(sweep)]
    asked = None if curves is None else names(curves)
    parts += [contents.curves(asked, against), contents.overall()]
    if source.has_elites:
        parts += [contents.ccdfs(), contents.emitters()]
        parts.append(contents.archives("corrected", "Corrected objective"))
        parts.append(contents.archives("archives", "Objective"))

    files: dict[str, str | bytes] = {"runs.csv": format_table(comparison.runs, "csv")}
    figures, lacking = [], False
    with style():
        for section, stem, title, figure, data in itertools.chain(*parts):
            images = render(figure)
            files |= {f"{stem}.{fmt}": image for fmt, image in images.items()}
            if data is not None:
                files[f"{stem}.csv"] = format_table(data, "csv")
            lacking = lacking or lacks_characters(figure)
            svg = base64.b64encode(images["svg"]).decode()
            figures.append((section, stem, title, svg, figure.get_figwidth()))
    for name, table in tables.items():
        files[f"{name}.csv"] = format_table(table.data, "csv")
        files[f"{name}.md"] = format_table(table.frame(), "markdown")
        files[f"{name}.tex"] = paper_table(table)
    files["tables.tex"] = paper_floats(tables)
    files["report.html"] = _PAGES.get_template("_report.html").render(
        comparison=comparison,
        verdict=verdict(comparison),
        lead=contents.lead.title,
        tables=tables,
        figures=figures,
        versions=source.study.manifest["versions"] if source.study else {},
        own_version=version("ribs_eval"),
    )

    folder = Path(out).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        encoded = text if isinstance(text, bytes) else f"{text}\n".encode()
        write_atomically(folder / name, encoded)
    if lacking:
        warn(
            "The font lacks characters of some names, so the PDF and PNG figures show "
            "boxes. Name a font that has them in matplotlib's font.family."
        )
    return comparison
