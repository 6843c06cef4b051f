"""What each kind of pyribs archive can do."""

from typing import Any

import numpy as np
from ribs.archives import CategoricalArchive, CVTArchive, GridArchive


def stores_elites(archive: Any) -> bool:
    """Whether the archive holds elites, as Density and Discount archives do not."""
    try:
        return archive.stats is not None
    except (NotImplementedError, AttributeError):
        return False


def has_numeric_measures(archive: Any) -> bool:
    """Whether elites have distances, as those of a Categorical archive do not."""
    return np.dtype(archive.dtypes["measures"]).kind in "iufb"


def is_categorical(archive: Any) -> bool:
    """Whether measures name categories, which may be numbers too."""
    return isinstance(archive, CategoricalArchive)


def has_cells(archive: Any) -> bool:
    """Whether ``index_of`` names a cell, and not the nearest elite (Proximity, DNS)."""
    return not hasattr(archive, "k_neighbors")


def has_fixed_cells(archive: Any) -> bool:
    """Whether numeric measures stay in the same cell as elites are added."""
    return isinstance(archive, GridArchive | CVTArchive)


def remaps_from_buffer(archive: Any) -> bool:
    """Whether the archive adds old solutions again, as SlidingBoundaries does."""
    return hasattr(archive, "remap_frequency")


def has_thresholds(archive: Any) -> bool:
    """Whether a cell accepts solutions by a threshold of its own, as in CMA-MAE."""
    return bool(getattr(archive, "threshold_min", -np.inf) != -np.inf)


def derived_fields(archive: Any) -> list[str]:
    """Returns the fields of ``data()`` that ``add`` works out and does not accept."""
    return ["index", "threshold"] if hasattr(archive, "threshold_min") else ["index"]


def has_exact_running_sum(archive: Any) -> bool:
    """Whether ``stats.qd_score`` sums, in float64, objectives that can only rise."""
    return (
        # A subclass may keep its statistics in another way.
        type(archive) in (GridArchive, CVTArchive, CategoricalArchive)
        and archive.dtypes["objective"] == np.float64
        and not has_thresholds(archive)
    )
