"""Draws the tables of :mod:`_bands` and of a comparison."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.ticker import FixedLocator

from ribs_eval._metrics import metric

from ._figure import add_legend, label, panels, wrapped

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_DASHES = ["-", "--", ":", "-."]
_ASPECT = 0.65


def _style(name: str, order: Sequence[str]) -> dict[str, Any]:
    dash, colour = divmod(order.index(name), len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[dash % len(_DASHES)]}


def _by_domain(figure: Figure, table: pd.DataFrame) -> Iterable[tuple[Axes, Any]]:
    groups = (rows for _, rows in table.groupby("domain", sort=False))
    return zip(figure.axes, groups, strict=True)


def _scale_values(axes: Axes, rows: np.ndarray, title: str, share: bool) -> None:
    """Shows all means; the intervals of two or three runs would dwarf them."""
    least, most = rows[:, 0].min(), rows[:, 0].max()
    room = 0.3 * (most - least) or np.inf
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, least - room) if least else 0, min(high, most + room))
    axes.grid(axis="y")
    label(axes.yaxis, title, percent=share and most <= 1)


def plot_bands(
    table: pd.DataFrame, order: Sequence[str], x_title: str, y_title: str
) -> Figure:
    """Draws a panel for each domain, with each algorithm's line and band."""
    figure, lines = panels(table["domain"].unique(), 4, _ASPECT), {}
    for axes, group in _by_domain(figure, table):
        points = group.iloc[:, -4:].to_numpy()
        algorithms = group.groupby("algorithm", sort=False).indices
        # Many bands must not add up to a colour that hides the lines.
        alpha = min(0.17, 0.6 / len(algorithms))
        for name, rows in algorithms.items():
            (x, mean, low, high), style = points[rows].T, _style(name, order)
            axes.fill_between(x, low, high, color=style["color"], alpha=alpha, lw=0)
            (lines[name],) = axes.plot(x, mean, marker="o" * (len(x) == 1), **style)
        axes.margins(x=0)
        label(axes.xaxis, x_title)
        _scale_values(axes, points[:, 1:], y_title, metric(table.columns[-3]).is_share)
    add_legend(figure, {name: lines[name] for name in order if name in lines})
    return figure


def plot_profile(table: pd.DataFrame, order: Sequence[str], title: str) -> Figure:
    """Draws performance profiles, each with its interval where it is nearest a half.

    As bands, the intervals would overlap wherever the lines are at 0 or 1.
    """
    figure, lines = panels([""], 1, _ASPECT), {}
    axes = figure.axes[0]
    for name, rows in table.groupby("algorithm", sort=False):
        x, share, low, high = rows.iloc[:, -4:].to_numpy().T
        style = _style(name, order)
        (lines[name],) = axes.step(x, share, **style)
        nearest = np.flatnonzero(abs(share - 0.5) == abs(share - 0.5).min())
        i = nearest[len(nearest) // 2]
        axes.plot([x[i]] * 2, [low[i], high[i]], color=style["color"], lw=4, alpha=0.25)
    axes.margins(x=0)
    label(axes.xaxis, f"{title} / best mean")
    label(axes.yaxis, "Runs at least this good", percent=True)
    add_legend(figure, lines)
    return figure


def plot_sweep(table: pd.DataFrame) -> Figure:
    """Draws a metric against a parameter; an algorithm without it is a level line."""
    parameter, known = table.columns[3], metric(table.columns[4])
    table = table.set_axis(["domain", "_", "line", "x", "mean", "low", "high"], axis=1)
    values = table["x"].dropna().unique().tolist()
    numeric = all(type(v) in (int, float) and np.isfinite(v) for v in values)
    places = dict(zip(values, values if numeric else range(len(values)), strict=True))
    table = table.assign(x=table["x"].map(places).astype(float))
    order = list(table["line"].unique())
    figure, lines = panels(table["domain"].unique(), 3, _ASPECT), {}
    for axes, group in _by_domain(figure, table):
        for name, rows in group.sort_values("x").groupby("line", sort=False):
            x, mean, low, high = rows.iloc[:, 3:].to_numpy().T
            colour = _style(name, order)["color"]
            if np.isnan(x).all():
                lines[name] = axes.axhline(mean[0], color=colour, linestyle="--")
                axes.axhspan(low[0], high[0], color=colour, alpha=0.17, lw=0)
            else:
                (lines[name],) = axes.plot(x, mean, marker="o", **_style(name, order))
                axes.vlines(x, low, high, colour, lw=0.7)
        label(axes.xaxis, parameter)
        if not numeric:
            texts = [wrapped(str(value), 1.8 / len(values)) for value in values]
            axes.set_xticks(range(len(values)), texts)
        elif 0 < 10 * min(values) <= max(values):
            axes.set_xscale("log")
            axes.minorticks_off()
            axes.xaxis.set_major_locator(FixedLocator(sorted(values), nbins=5))
            axes.xaxis.set_major_formatter("{x:g}")
        _scale_values(axes, group.iloc[:, 4:].to_numpy(), known.title, known.is_share)
    if len(lines) > 1:
        add_legend(figure, {name: lines[name] for name in order})
    return figure


def _draw_intervals(
    axes: Axes, rows: pd.DataFrame, names: Iterable[str], order: Sequence[str]
) -> None:
    """Draws each row's estimate as a dot on its interval, in its algorithm's colour."""
    y, (estimate, low, high) = range(len(rows)), rows.iloc[:, -3:].to_numpy(float).T
    colours = [_style(name, order)["color"] for name in rows["algorithm"]]
    axes.hlines(y, low, high, colours, lw=6, alpha=0.4)
    axes.scatter(estimate, y, c=colours)
    axes.set_yticks(y, [wrapped(name, 1.3) for name in names])
    axes.set_ylim(len(rows) - 0.5, -0.5)


def plot_means(table: pd.DataFrame, order: Sequence[str], title: str) -> Figure:
    """Draws a panel for each domain, with each algorithm's mean and its interval."""
    figure = panels(table["domain"].unique(), 2, 0.08 * table["algorithm"].nunique())
    for axes, rows in _by_domain(figure, table):
        _draw_intervals(axes, rows, rows["algorithm"], order)
        label(axes.xaxis, title)
    return figure


def plot_improvement(table: pd.DataFrame, order: Sequence[str]) -> Figure:
    """Draws each algorithm's probability of beating its baseline."""
    several = table["baseline"].nunique() > 1
    title = "" if several else f"Against {table['baseline'].iloc[0]}"
    names = table["algorithm"] + (" vs " + table["baseline"] if several else "")
    lines = max(wrapped(name, 1.3).count("\n") for name in names) + 1
    figure = panels([title], 1, len(table) * (0.03 + 0.04 * lines))
    _draw_intervals(figure.axes[0], table, names, order)
    figure.axes[0].axvline(0.5, color="grey", linestyle="--", lw=0.6)
    figure.axes[0].set(xlim=(-0.03, 1.03), xlabel="Probability of improvement")
    return figure


def plot_shares(shares: Mapping[str, pd.DataFrame]) -> Figure:
    """Draws each algorithm's use of its kinds of emitter, as stacked shares."""
    kinds = list(dict.fromkeys(kind for table in shares.values() for kind in table))
    palette: Any = _COLOURS[:-1]
    if len(kinds) > len(palette):
        palette = mpl.colormaps["turbo"](np.linspace(0, 1, len(kinds)))
    figure, areas = panels([*shares], 3, 0.5, sharey=True), {}
    for axes, table in zip(figure.axes, shares.values(), strict=True):
        edges = np.append(table.index, table.index[-1] + table.index[1])
        # Each area reaches down to 0 behind the lower ones, which leaves no seams.
        for kind, top in reversed([*table.cumsum(axis=1).items()]):
            colour = palette[kinds.index(kind)]
            areas[kind] = axes.add_artist(StepPatch(top, edges, fc=colour, lw=0))
        axes.set(xlim=(0, edges[-1]), ylim=(0, 1), yticks=[0, 0.5, 1])
        label(axes.xaxis, "Evaluations")
        label(axes.yaxis, "Share of evaluations", percent=True)
    add_legend(figure, {kind: areas[kind] for kind in kinds})
    return figure
