"""The final elites of a study's runs, in their own cells or in a reference archive."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ribs_eval._messages import option, quote

_MOST_GRID_CELLS = 10**7
# k-means takes about a minute for this many.
_MOST_CENTROIDS = 10**4


class Elites(NamedTuple):
    """One run's final archive.

    Attributes:
        objective: (elites,)
        measures: (elites, measures); no columns if the measures are categories.
        cells: The number of cells; None if the archive grows with its elites.
        ranges: (measures, 2); the extent of the elites if the archive has no bounds.
        dims: The cells along each measure of a grid; empty for other archives.
        centroids: (cells, measures) for a CVT archive whose centroids are known.
        names: The name of each measure.
    """

    objective: np.ndarray
    measures: np.ndarray
    cells: int | None
    ranges: np.ndarray
    dims: tuple[int, ...]
    centroids: np.ndarray | None
    names: list[str]

    def grid_cells(self, dims: Any) -> np.ndarray:
        """Returns each elite's cell along each measure, in a grid over ``ranges``."""
        low, high = self.ranges.T
        # GridArchive's nudge, so that an elite on a boundary keeps its cell.
        cells = (dims * (self.measures - low) + 1e-6) / (high - low)
        return np.clip(cells, 0, np.subtract(dims, 1)).astype(int)

    def best_in_each_cell(self) -> "Elites":
        """Returns the best elites of a grid's or CVT's cells, and all of any other."""
        if self.dims and self.measures.size:
            cells = np.ravel_multi_index(self.grid_cells(self.dims).T, self.dims)
        elif self.centroids is not None and self.measures.size:
            from scipy.spatial import KDTree

            cells = KDTree(self.centroids).query(self.measures)[1]
        else:
            return self
        order = np.argsort(-self.objective, kind="stable")
        best = order[np.unique(cells[order], return_index=True)[1]]
        return self._replace(
            objective=self.objective[best], measures=self.measures[best]
        )


def spanning(ranges: list[np.ndarray]) -> np.ndarray:
    """Returns the ranges that hold all of several, each of shape (measures, 2)."""
    lows, highs = np.transpose(ranges)
    return np.stack([lows.min(axis=1), highs.max(axis=1)], axis=1)


def final_elites(read: Callable[[list[str]], Any], *, corrected: bool) -> Elites:
    """Returns a run's elites, with their mean results over repeats if ``corrected``."""
    prefix = "mean" if corrected else "elite"
    summary, arrays = read([f"{prefix}_objective", f"{prefix}_measures"])
    # An elite whose every repeat failed has no mean.
    known = ~np.isnan(arrays[f"{prefix}_objective"])
    objective, measures = (array[known].astype(float) for array in arrays.values())
    ranges = np.array(summary["ranges"], dtype=float).reshape(-1, 2)
    if not ranges.size and measures.size:
        ranges = np.stack([measures.min(axis=0), measures.max(axis=0)], axis=1)
        ranges += np.outer(ranges[:, 0] == ranges[:, 1], [-0.5, 0.5])
    centroids = None
    if "centroids" in summary["arrays"]:
        centroids = read(["centroids"])[1]["centroids"]
    return Elites(
        objective,
        measures,
        None if summary["archive"].startswith("Proximity") else summary["cells"],
        ranges,
        tuple(summary["dims"]),
        centroids,
        summary["measure_names"] or [f"Measure {i}" for i in range(measures.shape[1])],
    )


def reference_cells(given: Any, extents: list[Any], domain: str) -> dict[str, Any]:
    """Returns the attributes of :class:`Elites` on a domain's reference archive."""
    from ribs_eval._pyribs import has_fixed_cells

    name, extents = option("reference"), [ranges for ranges in extents if ranges.size]
    if given is None:
        raise ValueError(f"{name} has no entry for {quote(domain)}.")
    if len({*map(len, extents)}) != 1:
        raise ValueError(
            f"The runs on {quote(domain)} do not have the same numeric measures, so "
            f"{name} cannot score them."
        )
    ranges = spanning(extents)
    archive = given if has_fixed_cells(given) else _new_archive(given, ranges)
    if archive.measure_dim != len(ranges):
        raise ValueError(
            f"{name} has {archive.measure_dim} measures, but {quote(domain)} has "
            f"{len(ranges)}."
        )
    return {
        "cells": int(archive.cells),
        "ranges": np.stack([archive.lower_bounds, archive.upper_bounds], axis=1),
        "dims": tuple(getattr(archive, "dims", ())),
        "centroids": getattr(archive, "centroids", None),
    }


def _new_archive(cells: Any, ranges: np.ndarray) -> Any:
    """Returns a grid with ``cells`` along the measures, or that many CVT cells."""
    from ribs.archives import CVTArchive, GridArchive

    sizes = np.atleast_1d(np.asarray(cells, dtype=object))
    if not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
        raise ValueError(
            f"{option('reference')} takes the cells along each measure, a number of "
            f"CVT cells, or a GridArchive or CVTArchive; not {quote(cells)}."
        )
    grid = len(sizes) != 1 or len(ranges) == 1
    if sizes.prod() > (most := _MOST_GRID_CELLS if grid else _MOST_CENTROIDS):
        raise ValueError(f"{option('reference')} can have at most {most:,} such cells.")
    if grid:
        # Too few or too many measures are for the caller to refuse.
        ranges = np.resize(ranges, (len(sizes), 2))
        return GridArchive(solution_dim=0, dims=sizes.tolist(), ranges=ranges)
    return CVTArchive(solution_dim=0, centroids=int(sizes[0]), ranges=ranges, seed=0)


def scores_on_cells(read: Callable[..., Any], row: int, run: Any) -> dict[str, Any]:
    """Returns a run's scores; ``read`` gives its elites on the reference archive."""
    scores: dict[str, Any] = {}
    for prefix in ["", "corrected_"] if run.get("reevaluations", 0) > 0 else [""]:
        elites = read(row, corrected=bool(prefix))
        objective, count = elites.objective, len(elites.objective)
        scores[f"{prefix}qd_score"] = (objective - run["qd_score_offset"]).sum()
        scores[f"{prefix}coverage"] = count / elites.cells
        scores[f"{prefix}num_elites"] = count
        scores[f"{prefix}obj_max"] = objective.max() if count else np.nan
    size = " x ".join(map(str, elites.dims)) or elites.cells
    spans = " ".join(f"[{low:.6g}, {high:.6g}]" for low, high in elites.ranges)
    archive = f"Reference {'Grid' if elites.dims else 'CVT'}Archive {size} {spans}"
    return scores | {"archive": archive, "cells": elites.cells}
