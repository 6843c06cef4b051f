"""Chooses and draws the figures of a report."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from ribs_eval._messages import listing, quote
from ribs_eval._metrics import is_known, metric
from ribs_eval._study_format import file_stem
from ribs_eval.analysis._compare import _overall
from ribs_eval.analysis._compare._comparison import Comparison
from ribs_eval.analysis._compare._pairs import by_algorithm
from ribs_eval.analysis._compare._ratios import interval_columns
from ribs_eval.analysis._compare._runs import Runs

from . import _bands as bands
from . import _line_plots as lines
from ._archive_plots import plot_archives

_USUAL_CURVES = ["qd_score", "coverage", "obj_max"]


class Plot(NamedTuple):
    """A figure, with its section of the page, its files' name, and its numbers."""

    section: str
    stem: str
    title: str
    figure: Figure
    table: pd.DataFrame | None = None


def _stem(name: str) -> str:
    return name if is_known(name) else file_stem(name)


class Contents:
    """Draws one figure at a time, in which each algorithm keeps its colour."""

    def __init__(self, comparison: Comparison, source: Runs) -> None:
        self.comparison, self.source = comparison, source
        self.lead = _overall.lead_of(comparison)
        self.order = list(source.table["algorithm"].unique())

    def curves(self, asked: list[str] | None, against: str) -> Iterator[Plot]:
        """Yields mean curves. Two figures open the page; the first shows what ranks."""
        source, lead = self.source, self.lead
        known = [name for name in source.curve_names if name in self.comparison.runs]
        needed = [*(asked or []), *([] if against == "evaluations" else [against])]
        if lacking := [name for name in needed if name not in known]:
            raise ValueError(
                f"The runs have no curve of {quote(lacking[0])} to draw. They "
                f"have: {listing(known, 20) or 'none'}."
            )
        if asked is None:
            own = source.study.own_metrics if source.study else []
            compared = _overall.compared_metrics(self.comparison)
            usual = dict.fromkeys([lead.name, *_USUAL_CURVES, *compared, *own])
            asked = [n for n in usual if n in known and n not in ("auc", against)]
        tables = bands.mean_curves(source, asked, against) if asked else {}
        sections = iter(["main", "main"])
        if lead.name == _overall.CORRECTED and lead.name not in tables:
            columns = ["domain", "algorithm", *interval_columns(lead.name)]
            means = self.comparison.summary[columns].dropna(subset=lead.name)
            figure = lines.plot_means(means, self.order, lead.title)
            yield Plot(next(sections), f"final-{lead.name}", lead.title, figure)
        for name, table in tables.items():
            stem = "curves" if name == "qd_score" else f"curves-{_stem(name)}"
            stem += "" if against == "evaluations" else f"-by-{_stem(against)}"
            title = metric(name).title
            figure = lines.plot_bands(table, self.order, metric(against).title, title)
            yield Plot(next(sections, "curves"), stem, title, figure, table)

    def overall(self) -> Iterator[Plot]:
        """Yields the performance profile and the probability of improvement."""
        if len(table := bands.performance_profile(self.lead)):
            figure = lines.plot_profile(table, self.order, self.lead.title)
            yield Plot("overall", "profile", "Performance profile", figure, table)
        if len(table := self.comparison.improvement):
            figure = lines.plot_improvement(table, self.order)
            yield Plot("overall", "improvement", "Probability of improvement", figure)

    def sweeps(self, parameter: str) -> Iterator[Plot]:
        """Yields each metric against a parameter."""
        swayed = (self.comparison.ratios["remark"] != "").any()
        for name, table in bands.sweeps(self.comparison, parameter):
            # A swayed AUC would show what the batches gain; the common grid's follows.
            if not (swayed and name == "auc"):
                stem = f"sweep-{_stem(name)}-by-{file_stem(parameter)}"
                figure = lines.plot_sweep(table)
                yield Plot("sweeps", stem, metric(name).title, figure, table)

    def ccdfs(self) -> Iterator[Plot]:
        """Yields the CCDF of the corrected archives, if any, and of those found."""
        corrected = _overall.is_corrected(self.source.table)
        kinds = {"Corrected objective": corrected} if corrected.any() else {}
        kinds["Objective"] = corrected & False
        for stem, x in zip(["ccdf", "ccdf-claimed"], kinds, strict=False):
            if len(table := bands.archive_ccdf(self.source, kinds[x])):
                y = f"{'Cells' if 'coverage' in table else 'Elites'} at least this good"
                figure = lines.plot_bands(table, self.order, x, y)
                yield Plot("ccdf", stem, x, figure, table)

    def archives(self, stem: str, colour: str) -> Iterator[Plot]:
        """Yields the archive of each algorithm's median run."""
        corrected = stem == "corrected"
        repeated = self.source.table.filter(["reevaluations"]).sum(axis=1) > 0
        for domain, algorithms in by_algorithm(self.lead.runs):
            archives = {}
            for name, runs in algorithms.items():
                row = runs.sort_values(["score", "seed"]).index[(len(runs) - 1) // 2]
                if repeated[row] or not corrected:
                    elites = self.source.elites(row, corrected=corrected)
                    archives[name, f"seed {runs['seed'][row]}"] = elites
            if shown := {run: e for run, e in archives.items() if e.measures.size}:
                figure = plot_archives(shown, colour)
                title = domain + ", corrected" * corrected
                yield Plot("archives", f"{stem}-{file_stem(domain)}", title, figure)

    def emitters(self) -> Iterator[Plot]:
        """Yields the shares of emitters, for the algorithms that mix or choose them."""
        for domain, algorithms in by_algorithm(self.source.table):
            tables = {
                a: bands.mean_shares(self.source, r) for a, r in algorithms.items()
            }
            if shares := {name: table for name, table in tables.items() if len(table)}:
                figure = lines.plot_shares(shares)
                yield Plot("emitters", f"emitters-{file_stem(domain)}", domain, figure)
