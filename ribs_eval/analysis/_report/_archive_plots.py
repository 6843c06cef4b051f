"""Draws final archives: as cells, as points, or on parallel axes."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from ribs_eval.analysis._compare._elites import Elites, spanning

from ._bands import LOWEST_QUANTILE
from ._figure import label, panels, wrapped

_MOST_PIXELS = 500
# Up to this many measures, each pair gets a panel: six for four measures.
_MOST_PAIRED = 4
_MOST_LINES = 500
_MOST_NAMED_AXES = 12
_LONGEST_ROW = 36  # Characters; the names of the axes then stand upright.
# Beyond this many shapes, vector files grow large and slow.
_MOST_SHAPES = 1000


def best_in_cells(elites: Elites, pair: tuple[int, ...]) -> np.ndarray:
    """Returns a grid's best objective along one or two measures; NaN where empty."""
    dims = np.minimum(elites.dims, _MOST_PIXELS)
    best = np.full(dims[[*pair]], np.nan)
    np.fmax.at(best, tuple(elites.grid_cells(dims).T[[*pair]]), elites.objective)
    return best


def _draw_cvt(axes: Axes, elites: Any, norm: Normalize) -> None:
    from ribs.archives import CVTArchive
    from ribs.visualize import cvt_archive_heatmap

    archive = CVTArchive(
        solution_dim=0, centroids=elites.centroids, ranges=elites.ranges
    )
    archive.add(np.empty((len(elites.objective), 0)), elites.objective, elites.measures)
    many = elites.cells > _MOST_SHAPES
    colours: Any = {"cmap": "viridis", "vmin": norm.vmin, "vmax": norm.vmax}
    edges: Any = {"lw": 0 if many else 0.15, "ec": "white", "rasterized": many}
    cvt_archive_heatmap(archive, axes, aspect="auto", cbar=None, **colours, **edges)


def _draw_pair(
    axes: Axes, elites: Elites, pair: tuple[int, ...], norm: Normalize
) -> None:
    """Draws the archive as seen along two measures, or its only one."""
    axes.locator_params(nbins=3, min_n_ticks=2)
    xlim, ylim, *_ = *elites.ranges[[*pair]], (0, 1)
    if elites.dims:
        best = np.atleast_2d(best_in_cells(elites, pair).T)
        place: Any = {"extent": (*xlim, *ylim), "origin": "lower", "aspect": "auto"}
        axes.imshow(best, norm=norm, interpolation="nearest", **place)
    elif elites.centroids is not None and len(elites.ranges) <= 2:
        _draw_cvt(axes, elites, norm)
    else:
        order = np.argsort(elites.objective)  # The best on top.
        x, y, *_ = *elites.measures[order].T[[*pair]], np.full(len(order), 0.5)
        size, many = np.clip(2000 / len(order), 0.6, 12), len(order) > _MOST_SHAPES
        axes.scatter(
            x, y, size, elites.objective[order], norm=norm, lw=0, rasterized=many
        )
    axes.set(xlim=xlim, ylim=ylim, facecolor="#eeeeee")
    axes.yaxis.set_visible(len(pair) > 1)
    for axis, measure in zip([axes.xaxis, axes.yaxis], pair, strict=False):
        label(axis, elites.names[measure], always=len(elites.ranges) > 2)


def _draw_parallel(axes: Axes, elites: Elites, norm: Normalize) -> None:
    """Draws a line for each of an even sample of the elites, the best on top."""
    order = np.argsort(elites.objective)
    order = order[np.unique(np.linspace(0, len(order) - 1, _MOST_LINES).astype(int))]
    low, high = elites.ranges.T
    heights = ((elites.measures[order] - low) / (high - low)).clip(0, 1)
    places = np.arange(len(low))
    lines = LineCollection([np.c_[places, line] for line in heights], norm=norm)
    lines.set(array=elites.objective[order], alpha=0.55, lw=0.4, rasterized=True)
    axes.vlines(places, 0, 1, "grey", lw=0.4)
    axes.add_collection(lines)
    named = places[:: math.ceil(len(places) / _MOST_NAMED_AXES)]
    names = [elites.names[i].removeprefix("Measure ") for i in named]
    upright = max(map(len, names)) * len(names) > _LONGEST_ROW
    axes.set_xticks(named, [wrapped(n, 0.9) for n in names], rotation=90 * upright)
    axes.set(xlabel="Measure", ylim=(0, 1), yticks=[0, 0.5, 1])
    label(axes.yaxis, "Place in its range", percent=True)


def plot_archives(
    archives: Mapping[tuple[str, str], Elites], colour_title: str
) -> Figure:
    """Draws an archive under each title and subtitle, all on one colour scale."""
    every = list(archives.values())
    objectives = np.concatenate([elites.objective for elites in every])
    low, high = np.quantile(objectives, [LOWEST_QUANTILE, 1])
    norm = Normalize(low if high - low > 1e-9 * abs(high) else low - 1, high)
    count, *others = {len(elites.ranges) for elites in every}
    if not others:
        # Archives without bounds would otherwise each have their own scale.
        whole = spanning([elites.ranges for elites in every])
        every = [e._replace(ranges=whole) if e.cells is None else e for e in every]
    if others or count > _MOST_PAIRED:
        figure = panels([*archives], 2, 0.55, sharey=True)
        for axes, elites in zip(figure.axes, every, strict=True):
            _draw_parallel(axes, elites, norm)
    else:
        pairs = list(itertools.combinations(range(count), min(count, 2)))
        figure = panels(
            [title for title in archives for _ in pairs],
            len(pairs) if count > 2 else 5,
            0.8 if count > 1 else 0.2,
            sharey=count == 2 and all((e.ranges == whole).all() for e in every),
        )
        views = itertools.product(every, pairs)
        for axes, (elites, pair) in zip(figure.axes, views, strict=True):
            _draw_pair(axes, elites, pair, norm)
    corner: Any = max(figure.axes, key=lambda axes: axes.get_position().x1)
    # Inches to the right of the first row, and as high as it.
    right = figure.dpi_scale_trans + ScaledTranslation(1, 0, corner.transAxes)
    place = blended_transform_factory(right, corner.transAxes)
    bar = corner.inset_axes((0.08, 0, 0.09, 1), transform=place)
    figure.colorbar(ScalarMappable(norm), bar, label=colour_title)
    return figure
