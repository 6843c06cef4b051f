"""Scores elites by the averages of their repeats, in an archive with their cells."""

import copy
from typing import Any

import numpy as np
from ribs.archives import CVTArchive, GridArchive

from ribs_eval._metrics import ARCHIVE_METRICS
from ribs_eval._pyribs import derived_fields, has_fixed_cells, has_thresholds
from ribs_eval._study_format import Arrays, repeat_statistics
from ribs_eval.study._domain import Domain
from ribs_eval.study._evaluation._results import STANDARD_FIELDS
from ribs_eval.tracking._qd_score import ScoreReader


def _averages(repeated: Arrays) -> tuple[np.ndarray, np.ndarray]:
    by = "median" if "median_objective" in repeated else "mean"
    return repeated[f"{by}_objective"], repeated[f"{by}_measures"]


def corrected_figures(empty: Any, elites: Arrays, repeated: Arrays) -> dict[str, Any]:
    """Adds elites to an archive by their averages, and returns its figures.

    Args:
        empty: The archive. It gets zeros for the extra fields that ``elites`` lacks.
        elites: At least the solutions.
        repeated: The elites' rows of :meth:`Repeats.arrays`.
    """
    objective, measures = _averages(repeated)
    known = ~np.isnan(objective)
    if known.any():
        data = {
            name: np.zeros((len(known), *nothing.shape[1:]), nothing.dtype)
            for name, nothing in empty.data().items()
            if name not in derived_fields(empty)
        }
        data |= {name: elites[name] for name in data if name in elites}
        data |= {"objective": objective, "measures": measures}
        empty.add(**{name: values[known] for name, values in data.items()})
    reading = zip(ARCHIVE_METRICS, ScoreReader(empty).read(), strict=True)
    return {f"corrected_{name}": value for name, value in reading}


def noise_figures(
    archive: Any, claimed: np.ndarray, repeated: Arrays
) -> dict[str, float]:
    """Returns how much elites vary, and how many stay where their measures claimed."""
    figures = dict.fromkeys(["objective_std", "measures_std", "own_cell_share"], np.nan)
    fixed = has_fixed_cells(archive)
    if (twice := repeated["successes"] > 1).any():
        std = repeat_statistics(0, repeated)
        corners = [archive.lower_bounds, archive.upper_bounds] if fixed else claimed
        widths = np.ptp(corners, axis=0)
        shares = std["measures_std"] / np.where(widths > 0, widths, 1)
        figures["objective_std"] = float(std["objective_std"][twice].mean())
        figures["measures_std"] = float(shares[twice].mean())
    if fixed and len(claimed):
        cells = archive.index_of(np.nan_to_num(_averages(repeated)[1]))
        stays = (cells == archive.index_of(claimed)) & (repeated["successes"] > 0)
        figures["own_cell_share"] = float(stays.mean())
    return figures


def plain_archive(data: Arrays, **cells: Any) -> Any:
    """Returns an empty archive for fields like ``data``, with a domain's ``cells``."""
    typed = [name for name in ["solution", "objective", "measures"] if name in data]
    dtypes: dict[str, Any] = {f"{name}_dtype": data[name].dtype for name in typed}
    return Domain(print, solution_dim=data["solution"].shape[1:], **cells).archive(
        extra_fields={
            name: (values.shape[1:], values.dtype)
            for name, values in data.items()
            if name not in STANDARD_FIELDS
        },
        **dtypes,
    )


def emptied(archive: Any) -> Any:
    """Returns an empty archive with the same cells, which take the best solution."""
    if not has_thresholds(archive):
        empty = copy.deepcopy(archive)
        empty.clear()
        return empty
    # CMA-MAE's cells would refuse a mean below threshold_min.
    if type(archive) not in (GridArchive, CVTArchive):
        raise ValueError(
            f"A {type(archive).__name__} with thresholds cannot be corrected. Use a "
            "result archive that has no threshold_min."
        )
    cells = "dims" if type(archive) is GridArchive else "centroids"
    return plain_archive(
        archive.data(),
        ranges=list(zip(archive.lower_bounds, archive.upper_bounds, strict=True)),
        qd_score_offset=archive.qd_score_offset,
        **{cells: getattr(archive, cells)},
    )
