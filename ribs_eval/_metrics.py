"""The metrics of a run: the one list that events, logs, studies and reports share."""

from typing import NamedTuple


class Metric(NamedTuple):
    """How one metric is shown and stored.

    Attributes:
        title: Its name in a table's header or on an axis.
        dtype: ``int`` or ``float``.
        of_archive: Whether it describes the archive at one moment, rather than the
            course of the run.
        is_share: Whether it lies between 0 and 1, and is shown as a percentage.
        lower_is_better: Whether it is a cost.
        from_zero: Whether it starts at 0, and with a sound offset is never below.
        compared: Whether comparisons include it unless told otherwise.
    """

    title: str
    dtype: type
    of_archive: bool = False
    is_share: bool = False
    lower_is_better: bool = False
    from_zero: bool = True
    compared: bool = False


# In the order of a CSV log's columns.
METRICS = {
    "iteration": Metric("Iteration", int),
    "evaluations": Metric("Evaluations", int),
    "batch_size": Metric("Batch size", int),
    "qd_score": Metric("QD score", float, of_archive=True, compared=True),
    "coverage": Metric(
        "Coverage", float, of_archive=True, is_share=True, compared=True
    ),
    "num_elites": Metric("Elites", int, of_archive=True),
    "obj_max": Metric("Best objective", float, of_archive=True, from_zero=False),
    "auc": Metric("AUC", float, compared=True),
}
ARCHIVE_METRICS = tuple(name for name, m in METRICS.items() if m.of_archive)

# What only a study or a comparison works out.
_DERIVED = {
    "corrected_qd_score": Metric("Corrected QD score", float, compared=True),
    "corrected_coverage": Metric(
        "Corrected coverage", float, is_share=True, compared=True
    ),
    "corrected_num_elites": Metric("Corrected elites", int),
    "corrected_obj_max": Metric("Corrected best objective", float, from_zero=False),
    "corrected_auc": Metric("Corrected AUC", float, compared=True),
    "own_cell_share": Metric("Elites in their own cell", float, is_share=True),
    "failures": Metric("Failures", int, lower_is_better=True),
    "auc_common_grid": Metric("Common-grid AUC", float),
    "seconds": Metric("CPU seconds", float, lower_is_better=True),
    "wall_seconds": Metric("Wall-clock seconds", float, lower_is_better=True),
}
# The AUC leads, as the first metric is the one that is summed up across domains.
COMPARED = tuple(
    dict.fromkeys(["auc", *(n for n, m in (METRICS | _DERIVED).items() if m.compared)])
)


def is_known(name: str) -> bool:
    """Whether a column is one of ours, rather than a user's own."""
    return name in METRICS or name in _DERIVED


def metric(name: str) -> Metric:
    """Returns what is known of a column. A user's own has its name as its title."""
    return (
        METRICS.get(name) or _DERIVED.get(name) or Metric(name, float, from_zero=False)
    )
